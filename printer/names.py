"""Valid and unique names for variables."""

from __future__ import annotations

import keyword
import re

RESERVED = (
    "T",
    "R",
    "I",
    "cls",
    "Module",
    "tvm",
    "metadata",
    "Axis",
    "TypeVar",
    "__debug__",
    "float",
)


def identifier(hint: str) -> str:
    """The nearest name that Python accepts."""
    if not (hint.isascii() and hint.isidentifier()):
        from unicodedata import normalize

        if not hint.isidentifier() or normalize("NFKC", hint) != hint:
            hint = re.sub(r"^(?=\d)|[^0-9A-Za-z_]", "_", hint)
    return f"{hint}_" if keyword.iskeyword(hint) else hint


class Names:
    """Gives out `x`, `x_1`, `x_2`: always the first that is free, as TVM does."""

    def __init__(self) -> None:
        self.taken: dict[str, tuple[str, int]] = {name: (name, 0) for name in RESERVED}
        self.first_free: dict[str, int] = {}

    def take(self, hint: str) -> str:
        name = stem = identifier(hint)
        number = 0
        if name in self.taken:
            number = self.first_free.get(stem, 1)
            while (name := f"{stem}_{number}") in self.taken:
                number += 1
            self.first_free[stem] = number + 1
        self.taken[name] = stem, number
        return name

    def release(self, name: str) -> None:
        stem, number = self.taken.pop(name)
        if number and number < self.first_free[stem]:
            self.first_free[stem] = number
