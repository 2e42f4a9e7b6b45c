"""Parameter lists, written as in Python, and the matching of arguments to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from keyword import iskeyword

from irdsl.ir.fields import REQUIRED, IRError

_WORDS = {"None": None, "True": True, "False": False, "()": ()}


class Signature:
    """Parameters such as `ptr, rows=8, *more, name='x'`. Defaults are simple literals."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.positional: dict[str, object] = {}
        self.keywords: dict[str, object] = {}
        self.variadic = False
        group = self.positional
        for part in filter(None, text.split(", ")):
            name, _, default = part.partition("=")
            if name.startswith("*"):
                group, self.variadic = self.keywords, name != "*"
            else:
                group[name] = _literal(default) if default else REQUIRED

    def bind(
        self, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[list[object], dict[str, object]]:
        """The positional values in order, and the keyword-only ones by name."""
        if len(args) == len(self.positional) and not (kwargs or self.keywords):
            return list(args), {}
        if len(args) > len(self.positional) and not self.variadic:
            raise IRError(f"too many arguments; the parameters are ({self.text})")
        missing = list(self.positional.items())[len(args) :]
        for name in kwargs:
            if name not in self.keywords and name not in dict(missing):
                problem = "repeated" if name in self.positional else "unknown"
                raise IRError(f"{problem} argument `{name}`; the parameters are ({self.text})")
        values = {name: kwargs.get(name, it) for name, it in (*missing, *self.keywords.items())}
        for name, value in values.items():
            if value is REQUIRED:
                raise IRError(f"missing argument `{name}`; the parameters are ({self.text})")
        return [*args, *(values.pop(name) for name, _ in missing)], values


def is_name(word: object) -> bool:
    """Whether a script can have it as a keyword, or as a part of a dotted name."""
    return isinstance(word, str) and word.isidentifier() and not iskeyword(word)


def _literal(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text.startswith("'"):
        return text.strip("'")
    return float(text) if "." in text else int(text)
