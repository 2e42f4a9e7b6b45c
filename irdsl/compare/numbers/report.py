"""What a comparison of numbers is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import isfinite
from typing import Literal, NamedTuple

from irdsl.interpreter import Limits
from irdsl.ir.errors import MESSAGE_WIDTH, shorten
from irdsl.ir.span import Span

Verdict = Literal["same", "different", "unknown"]
HEADINGS = {"same": "same numbers", "different": "different numbers", "unknown": "cannot tell"}


class Options(NamedTuple):
    """`dims` gives symbolic sizes by name. With no `function`, all entry points are compared.

    Values agree within `atol + rtol * abs(old)`. By default `rtol` suits the narrowest float that
    either program uses, and `atol` is `rtol` times the typical size of the result's elements.
    `progress` gets the steps of the current run now and then, and 0 when that run has ended.
    """

    function: str | None = None
    dims: Mapping[str, int] = {}
    seed: int = 0
    rtol: float | None = None
    atol: float | None = None
    limits: Limits | None = None
    externs: Mapping[str, Callable[..., object]] | None = None
    progress: Callable[[int], None] | None = None


class Difference(NamedTuple):
    """One element that differs, and the places that computed it."""

    name: str
    element: tuple[int, ...]
    old: float
    new: float
    old_span: Span | None = None
    new_span: Span | None = None
    store_span: Span | None = None  # the statement that wrote it, if the new call is of a kernel

    def __str__(self) -> str:
        element = str(list(self.element)) if self.element else ""
        new, old = _number(self.new, self.new_span), _number(self.old, self.old_span)
        store = f" (stored at line {self.store_span.line})" if self.store_span else ""
        return f"{self.name}{element} is {new}{store}, but was {old}"

    def as_json(self) -> dict[str, object]:
        sides = {"old": (self.old, self.old_span), "new": (self.new, self.new_span)}
        return {"name": self.name, "index": list(self.element)} | {
            side: {
                "value": json_number(value),
                "file": span and span.filename,
                "line": span and span.line,
            }
            for side, (value, span) in sides.items()
        }


class FunctionComparison(NamedTuple):
    """`first` is the earliest value on the way to a differing result that differs itself."""

    name: str
    verdict: Verdict
    reason: str
    details: tuple[str, ...] = ()
    first: Difference | None = None
    largest_error: float | None = None

    def __str__(self) -> str:
        first = [f"first differing value: {self.first}"] if self.first else []
        lines = (shorten(line, MESSAGE_WIDTH) for line in (self.summary, *first, *self.details))
        return "\n  ".join(lines)

    @property
    def summary(self) -> str:
        return shorten(f"{self.name}: {HEADINGS[self.verdict]}: {self.reason}", MESSAGE_WIDTH)

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "verdict": self.verdict,
            "reason": self.reason,
            "details": list(self.details),
            "first_difference": self.first and self.first.as_json(),
            "largest_error": json_number(self.largest_error),
        }


class Comparison(NamedTuple):
    """The outcome for each function. If none could be compared, `problem` says why."""

    functions: tuple[FunctionComparison, ...] = ()
    problem: str = ""

    @property
    def verdict(self) -> Verdict:
        verdicts = {function.verdict for function in self.functions}
        if "different" in verdicts:
            return "different"
        return "same" if verdicts == {"same"} else "unknown"

    @property
    def status(self) -> int:
        """The exit status of `diff --numbers`."""
        return ("same", "different", "unknown").index(self.verdict)

    @property
    def summary(self) -> str:
        deciding = (it.summary for it in self.functions if it.verdict == self.verdict)
        return next(deciding, shorten(f"{HEADINGS['unknown']}: {self.problem}", MESSAGE_WIDTH))

    def __str__(self) -> str:
        return "\n".join(map(str, self.functions)) or self.summary

    def as_json(self) -> dict[str, object]:
        functions = [function.as_json() for function in self.functions]
        return {"verdict": self.verdict, "summary": self.summary, "functions": functions}


def place(span: Span | None) -> str:
    return f" at {span.filename}:{span.line}" if span else ""


def _number(value: float, span: Span | None) -> str:
    return (f"{value:.7g}" if isinstance(value, float) else str(value)) + place(span)


def json_number(value: float | None) -> float | str | None:
    """JSON has no NaN and no infinity."""
    return value if value is None or isfinite(value) else str(value)
