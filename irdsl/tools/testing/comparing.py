"""What both fixtures do with the IR that a test gives them."""

from __future__ import annotations

import warnings

import pytest

from irdsl.api import parse
from irdsl.bridge import from_tvm, is_tvm_object
from irdsl.compare.numbers import Comparison, Options, compare_numbers
from irdsl.compare.places import Side
from irdsl.interpreter.machine import Limits
from irdsl.ir.attrs import describe
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.tools.comparing import NOT_COMPARED, omits_metadata
from irdsl.verify import check

ACTUAL = "<actual>"
ADVICE = "If the change is intended, run pytest with --ir-update."
QUICK = Limits(steps=20_000, memory=256 << 20)


def read_ir(value: object, label: str) -> Side:
    """One side of a comparison, from text, nodes or a TVM object."""
    __tracebackhide__ = True
    if isinstance(value, IRModule | BaseFunc):
        return Side(value, label)
    if is_tvm_object(value):
        unit = from_tvm(value)
        if unit.span:
            unit.span.source.filename = label
        return Side(unit, label, as_read=True)
    if not isinstance(value, str):
        wanted = "a module or a function, as text, as nodes or as a TVM object"
        raise TypeError(f"expected {wanted}, not {describe(value)}")
    return Side(parse(value, label), label, as_read=True)


def read_actual(value: object) -> Side:
    __tracebackhide__ = True
    try:
        side = read_ir(value, ACTUAL)
    except ParseError as error:
        raise AssertionError(f"the IR cannot be read\n{error}") from None
    if not isinstance(side.root, IRModule | BaseFunc):
        raise TypeError(f"expected a module or a function, not {describe(side.root)}")
    if omits_metadata(side.root):
        warnings.warn(NOT_COMPARED, stacklevel=3)
    return side


def numbers_of(old: Side, new: Side, config: pytest.Config) -> Comparison | None:
    """Whether two sides compute the same. Without --ir-numbers, only if that is quick to tell."""
    if config.getoption("ir_numbers"):
        return compare_numbers(old.root, new.root)
    found = compare_numbers(old.root, new.root, Options(limits=QUICK))
    return None if found.verdict == "unknown" else found


def paragraphs(*parts: object) -> str:
    return "\n\n".join(str(it).rstrip() for it in parts if it is not None)


def warn_of_errors(unit: Node, destination: str) -> None:
    """IR that is stored becomes the right answer, so a fault in it would go unnoticed."""
    if errors := [str(it) for it in check(unit) if it.severity == "error"]:
        message = f"--ir-update is storing IR in which `check` finds an error, in {destination}"
        warnings.warn("\n".join([message, *errors[:3]]), stacklevel=3)
