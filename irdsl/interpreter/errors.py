"""Why a run stops: the program is at fault, or it cannot be run."""

from __future__ import annotations

from typing import ClassVar, Self

from irdsl.ir.errors import Diagnostic
from irdsl.ir.node import Node
from irdsl.ir.span import Span


class RunError(Exception):
    """A run that gave no result. `is_fault` says whether the program is to blame.

    `code` names the kind of error. `index` is that of the element in question, if there is one,
    and `variables` holds the values of the loop variables around the statement.
    """

    is_fault: ClassVar[bool] = False

    def __init__(self, message: str, node: Node | None = None, code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.span = node.span if node else None
        self.code = code
        self.index: tuple[int, ...] | None = None
        self.variables: dict[str, int] = {}
        self.notes: list[tuple[str, Span]] = []

    def at(self, node: Node) -> Self:
        """Give it the place of a node, unless it has a place already."""
        self.span = self.span or node.span
        return self

    def note(self, message: str, node: Node | None) -> Self:
        """Point at a further place, such as the call that led here."""
        if node and node.span:
            self.notes.append((message, node.span))
        return self

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def diagnostic(self) -> Diagnostic:
        values = ", ".join(f"{name} = {value}" for name, value in self.variables.items())
        message = f"{self.message}, at {values}" if values else self.message
        return Diagnostic("error", message, self.span, tuple(self.notes), self.code)

    def __str__(self) -> str:
        return str(self.diagnostic)


class Fault(RunError):
    """The program did something that has no defined result, or failed one of its own checks."""

    is_fault = True


class Unsupported(RunError):
    """The program uses something that has no meaning here, or the arguments do not fit it."""


class LimitExceeded(Unsupported):
    """The run needs more steps or memory than its limits allow."""
