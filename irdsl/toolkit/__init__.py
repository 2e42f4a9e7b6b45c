"""All that the author of a dialect imports. `Dialect` is the place to start."""

from typing import TYPE_CHECKING

from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import BaseFunc, Expr, Statement, Variable
from irdsl.ir.types import Type
from irdsl.printer import Printer
from irdsl.reader.bodies import Body, Header, body_of
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import evaluate
from irdsl.reader.values import Value
from irdsl.syntax import tree

from .dialect import Dialect, Frame

__all__ = [
    "Attrs",
    "BaseFunc",
    "Body",
    "Checker",
    "Dialect",
    "Expr",
    "Frame",
    "Header",
    "Printer",
    "Reader",
    "Statement",
    "Type",
    "Value",
    "Variable",
    "body_of",
    "evaluate",
    "tree",
]

if TYPE_CHECKING:
    from irdsl.verify.checker import Checker
else:

    def __getattr__(name: str) -> object:
        """Only checking needs the checker, and every start loads this package."""
        if name != "Checker":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from irdsl.verify.checker import Checker

        return Checker
