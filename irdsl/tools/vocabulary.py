"""The words of each dialect, as the reader's tables have them, for highlighting and completion."""

from __future__ import annotations

import re
from types import FunctionType
from typing import Literal

from irdsl.reader.library import PATHS, library
from irdsl.reader.scope import MISSING
from irdsl.versions.differences import NAMES

Kind = Literal["type", "form", "operator"]

DIALECTS = ("I", "R", "T")
DTYPE = r"(?:bool|handle|(?:u?int|b?float)[0-9]+(?:_e[0-9]m[0-9][a-z0-9]*)?(?:x[0-9]+)?)"
IMPORT = re.compile(r"from (tvm\.script) import (\w+) as (\w+)")


def prefixes(text: str) -> dict[str, str]:
    """The dialect of each prefix: the usual ones, and those that the text's imports choose."""
    chosen = {alias: PATHS.get(f"{module}.{name}") for module, name, alias in IMPORT.findall(text)}
    return {it: it for it in DIALECTS} | {alias: it for alias, it in chosen.items() if it}


def words_of(dialect: str) -> list[str]:
    names = library(dialect)
    return names.names() if names else []


def old_words_of(dialect: str) -> dict[str, str]:
    """Words of earlier TVM versions, such as `block`, with today's."""
    return {row.old[2:]: row.new[2:] for row in NAMES if row.old[0] == dialect}


def meaning_of(dialect: str, word: str) -> object:
    names = library(dialect)
    return names.lookup(word) if names else MISSING


def kind_of(dialect: str, word: str) -> Kind | None:
    """A form, such as `T.sblock`, gives a function its structure. An unknown word has no kind."""
    names = library(dialect)
    if dialect == "T" and re.fullmatch(DTYPE, word):
        return "type"
    if not names or (meaning := names.lookup(word)) is MISSING:
        new = old_words_of(dialect).get(word)
        return kind_of(dialect, new) if new else None
    if word[0].isupper():
        return "type"
    return "form" if word in names.values and type(meaning) is not FunctionType else "operator"
