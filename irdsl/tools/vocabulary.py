"""The words of each dialect, as the reader's tables have them, for highlighting and completion."""

from __future__ import annotations

import re
from types import FunctionType
from typing import Literal

from irdsl.ir.fields import IRError
from irdsl.ir.registry import dialects, load_extensions
from irdsl.reader.library import imported_prefixes, libraries, lookup_path, names_under
from irdsl.reader.scope import MISSING, Namespace
from irdsl.versions.differences import NAMES

Kind = Literal["type", "form", "operator"]

DIALECTS = ("I", "R", "T")  # the prefixes that the editors' own grammars know
DTYPE = r"(?:bool|handle|(?:u?int|b?float)[0-9]+(?:_e[0-9]m[0-9][a-z0-9]*)?(?:x[0-9]+)?)"


def prefixes(text: str) -> dict[str, str]:
    """The dialect of each prefix: every dialect's own, and those that the text's imports choose."""
    load_extensions()
    return {it.prefix: it.prefix for it in dialects()} | imported_prefixes(text)


def words_of(dialect: str) -> list[str]:
    return names_under(dialect)


def old_words_of(dialect: str) -> dict[str, str]:
    """Words of earlier TVM versions, such as `block`, with today's."""
    return {row.old[2:]: row.new[2:] for row in NAMES if row.old[0] == dialect}


def meaning_of(dialect: str, word: str) -> object:
    try:
        found = lookup_path(f"{dialect}.{word}")
    except IRError:
        return MISSING
    return MISSING if isinstance(found, Namespace) else found


def kind_of(dialect: str, word: str) -> Kind | None:
    """A form, such as `T.sblock`, gives a function its structure. An unknown word has no kind."""
    if dialect == "T" and re.fullmatch(DTYPE, word):
        return "type"
    if (meaning := meaning_of(dialect, word)) is MISSING:
        new = old_words_of(dialect).get(word)
        return kind_of(dialect, new) if new else None
    if word[0].isupper():
        return "type"
    is_listed = word in libraries(dialect)[0].values
    return "form" if is_listed and type(meaning) is not FunctionType else "operator"
