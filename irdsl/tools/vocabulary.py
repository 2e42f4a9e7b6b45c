"""The words of each dialect, for highlighting and completion."""

from __future__ import annotations

import re
from functools import cache

DTYPE = r"(?:bool|handle|(?:u?int|b?float)[0-9]+(?:_e[0-9]m[0-9][a-z0-9]*)?(?:x[0-9]+)?)"
IMPORT = re.compile(r"from tvm\.script import (ir|tirx?|relax) as (\w+)")
DIALECT_OF_MODULE = {"ir": "I", "tir": "T", "tirx": "T", "relax": "R"}


def prefixes(text: str) -> dict[str, str]:
    """The dialect of each prefix: the usual ones, and those that the text's imports choose."""
    chosen = {prefix: DIALECT_OF_MODULE[module] for module, prefix in IMPORT.findall(text)}
    return {"I": "I", "T": "T", "R": "R", **chosen}


@cache
def dialects() -> dict[str, dict[str, str]]:
    """For each usual prefix, the kind of each word: "type", "form" or "operator"."""
    return {"I": {}, "T": {}, "R": {}}
