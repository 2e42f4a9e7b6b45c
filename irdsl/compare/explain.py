"""An edit in words, for the differences that its lines do not show by themselves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from irdsl.dialects.relax.nodes import Constant
from irdsl.dialects.tir.nodes.prim import BinaryOp
from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.equality.canonical import Step
from irdsl.ir.errors import shorten
from irdsl.ir.expr import BaseFunc, FloatImm, GlobalVar, IntImm, Op, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node

from .edits import Edit
from .outline import NESTED
from .pairing import Difference
from .places import Side, fragment

MOST_EXPLAINED = 3
VALUE_WIDTH = 48


def explain(edit: Edit, sides: tuple[Side, Side]) -> list[str]:
    differences = edit.differences
    notes = [_difference(it, sides) for it in differences[:MOST_EXPLAINED]]
    if len(differences) > MOST_EXPLAINED:
        notes.append(f"and {count(len(differences) - MOST_EXPLAINED, 'more difference')} here")
    return list(dict.fromkeys([*notes, *_consequences(edit, sides)]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun[-1] == 's' else 's'}"


def _consequences(edit: Edit, sides: tuple[Side, Side]) -> Iterator[str]:
    if edit.remark:
        yield edit.remark
    if edit.moved:
        yield "it moved"
    if edit.kind != "changed":
        step = edit.item.step
        if step.parent and isinstance(step.parent.value, Attrs) and step.parent.key != "functions":
            yield f"{step.key!r} is {_shown(step.value)} on this side only"
        if kept := sum(
            1
            for it in edit.item.descendants()
            if it.partner and it.parent and not it.parent.partner
        ):
            yield f"both sides have {count(kept, 'statement')} of its body"
    if users := list(dict.fromkeys(edit.rewired)):
        side = sides[edit.kind == "added"]
        lines = ", ".join(
            [*(str(side.span_of(it).line) for it in users[:5]), *["..."] * (len(users) > 5)]
        )
        effect = (
            "it takes the place of another value"
            if edit.kind == "added"
            else "another value takes its place"
        )
        yield f"{effect} on line{'s' * (len(users) > 1)} {lines}"
    if edit.retyped:
        yield f"with it, the type of {count(edit.retyped, 'later variable')} changes"


def _difference(difference: Difference, sides: tuple[Side, Side]) -> str:
    a, b = difference.values
    if isinstance(a, Variable) and isinstance(b, Variable):
        return _variables(difference, sides)
    if isinstance(a, IntImm | FloatImm) and type(a) is type(b) and repr(a.value) == repr(b.value):
        return f"the same number, {a.value}, is {a.dtype} on the left and {b.dtype} on the right"
    field = _subject(difference.step(0))
    subject = field and f"{field}: "
    if isinstance(a, bytes) and isinstance(b, bytes):
        return _contents(difference.trail[3][:2] if difference.trail[3] else ())
    if isinstance(a, Attrs) and isinstance(b, Attrs):
        alone = [("left", [k for k in a if k not in b]), ("right", [k for k in b if k not in a])]
        return "; ".join(f"only the {side} has {_shown(tuple(k))[1:-1]}" for side, k in alone if k)
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) != len(b):
        return f"{subject}{count(len(a), 'element')} on the left, {len(b)} on the right"
    if isinstance(a, BaseFunc | IRModule) or isinstance(b, BaseFunc | IRModule):
        one, other = _kind(a), _kind(b)
    elif type(a) is not type(b) and all(isinstance(it, (BinaryOp, *NESTED)) for it in (a, b)):
        one, other = type(a).__name__, type(b).__name__
    elif (one := _shown(a)) == (other := _shown(b)):
        one, other = _kind(a), _kind(b)
    return f"{subject}{one} becomes {other}"


def _variables(difference: Difference, sides: tuple[Side, Side]) -> str:
    a, b = difference.values
    if difference.nature == "free":
        return f"'{a.name}' has no definition, so it equals only itself; see map_free_vars"
    if difference.nature == "scope":
        side = "right" if a.in_dataflow else "left"
        return f"'{a.name}' is an output of its dataflow block only on the {side}"
    one, other = (_defined(difference.step(n), side) for n, side in enumerate(sides))
    if a.name == b.name:
        return f"one name, two variables: '{a.name}'{one} becomes another '{b.name}'{other}"
    return f"'{a.name}'{one} becomes '{b.name}'{other}"


def _defined(step: Step, side: Side) -> str:
    found = side.spanned(step)
    span = getattr(found and found.value, "span", None)
    return f" (defined at {span.line}:{span.column})" if span else ""


def _contents(holders: tuple[Any, ...]) -> str:
    from irdsl.dialects.relax.constants import tensor_of

    try:
        a, b = ((tensor_of(it) if isinstance(it, Constant) else it).values() for it in holders)
        pairs = enumerate(zip(a, b, strict=True))
        unequal = [at for at, (x, y) in pairs if repr(x) != repr(y)]
        first = f"at flat index {unequal[0]}, {a[unequal[0]]} becomes {b[unequal[0]]}"
    except (IRError, ValueError, AttributeError, IndexError):
        return "the constants hold different data"
    return f"the constants differ in {len(unequal):,} of {count(len(a), 'element')}; {first}"


def _subject(step: Step) -> str:
    """The field that holds a value, where its name says something."""
    if step.key == "op":
        return "operator"
    if isinstance(step.key, int) and step.parent:
        return f"{_subject(step.parent)}[{step.key}]"
    if step.key == "values" and step.parent:
        return "shape"
    return "" if step.key in (None, "a", "b", "value") else str(step.key)


def _shown(value: object) -> str:
    text = value.name if isinstance(value, Op | GlobalVar) else fragment(value)
    return shorten(" ".join(text.split("\n")), VALUE_WIDTH)


def _kind(value: object) -> str:
    """What tells two values apart that print alike."""
    dtype = getattr(value, "dtype", None) if isinstance(value, Node) else None
    return f"{describe(value)}{f' of {dtype}' if dtype else ''}"
