"""An edit in words, for the differences that its lines do not show by themselves."""

from __future__ import annotations

from collections.abc import Iterator

from irdsl.dialects.relax.nodes import Constant
from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.elements import Number
from irdsl.ir.equality.canonical import Step
from irdsl.ir.errors import counted, shorten
from irdsl.ir.expr import BaseFunc, Expr, FloatImm, GlobalVar, IntImm, Op, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node

from .edits import Edit
from .outline import Item, is_statement
from .pairing import Difference, Pair, Reason
from .places import Sides, fragment

MOST_EXPLAINED, MOST_USERS = 3, 5
VALUE_WIDTH = 48


def explain(edit: Edit, sides: Sides) -> list[str]:
    """All that there is to say about an edit."""
    notes = [
        _subtle_difference(it, sides) or _plain_difference(it, sides)
        for it in edit.differences[:MOST_EXPLAINED]
    ]
    if (more := len(edit.differences) - MOST_EXPLAINED) > 0:
        notes.append(f"and {counted(more, 'more difference')} here")
    if edit.kind != "changed":
        notes += _contents_of_unmatched(edit.item)
    if edit.rewired:
        notes.append(_rewiring(edit, sides))
    return list(dict.fromkeys([*notes, *_circumstances(edit)]))


def explain_briefly(edit: Edit, sides: Sides) -> list[str]:
    """Only what is easy to miss in an edit's lines."""
    notes = (_subtle_difference(it, sides) for it in edit.differences[:MOST_EXPLAINED])
    return [*filter(None, notes), *_circumstances(edit)]


def _contents_of_unmatched(item: Item) -> Iterator[str]:
    step = item.step
    if step.parent and isinstance(step.parent.value, Attrs) and step.parent.key != "functions":
        yield f"{step.key!r} is {_shown(step.value)} on this side only"
    parents = (it.parent for it in item.subtree() if it.partner)
    if kept := sum(not parent.partner for parent in parents if parent):
        yield f"both sides have {counted(kept, 'statement')} of its body"


def _circumstances(edit: Edit) -> Iterator[str]:
    if edit.other_name:
        yield f"but for its name, it is the other side's '{edit.other_name}'"
    if edit.moved:
        yield "it moved"
    if edit.retyped:
        yield f"with it, the type of {counted(edit.retyped, 'later variable')} changes"


def _rewiring(edit: Edit, sides: Sides) -> str:
    users, side = list(dict.fromkeys(edit.rewired)), sides[edit.kind == "added"]
    lines = [str(side.span_of(it).line) for it in users[:MOST_USERS]]
    listed = ", ".join(lines + ["..."] * (len(users) > MOST_USERS))
    where = f"on line{'s' * (len(users) > 1)} {listed}"
    if edit.kind == "added":
        return f"it takes the place of another value {where}"
    return f"another value takes its place {where}"


def _subtle_difference(difference: Difference, sides: Sides) -> str | None:
    a, b = difference.values
    if isinstance(a, Variable) and isinstance(b, Variable):
        if difference.reason is Reason.FREE:
            return f"'{a.name}' has no definition, so it equals only itself; see map_free_vars"
        if difference.reason is Reason.SCOPE:
            side = "right" if a.in_dataflow else "left"
            return f"'{a.name}' is an output of its dataflow block only on the {side}"
        if a.name == b.name:
            one, other = _definitions(difference, sides)
            return f"one name, two variables: '{a.name}'{one} becomes another '{b.name}'{other}"
    if (
        isinstance(a, IntImm | FloatImm)
        and isinstance(b, IntImm | FloatImm)
        and repr(a.value) == repr(b.value)
    ):
        return f"the same number, {a.value}, is {a.dtype} on the left and {b.dtype} on the right"
    if isinstance(a, bytes) and isinstance(b, bytes):
        return _contents(difference.pair.parent or difference.pair)
    return None


def _plain_difference(difference: Difference, sides: Sides) -> str:
    a, b = difference.values
    if isinstance(a, Variable) and isinstance(b, Variable):
        one, other = _definitions(difference, sides)
        return f"'{a.name}'{one} becomes '{b.name}'{other}"
    field = _field_name(difference.step(0))
    subject = field and f"{field}: "
    if isinstance(a, Attrs) and isinstance(b, Attrs):
        alone = [("left", [k for k in a if k not in b]), ("right", [k for k in b if k not in a])]
        return "; ".join(f"only the {side} has {_shown(tuple(k))[1:-1]}" for side, k in alone if k)
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) != len(b):
        return f"{subject}{counted(len(a), 'element')} on the left, {len(b)} on the right"
    if isinstance(a, BaseFunc | IRModule) or isinstance(b, BaseFunc | IRModule):
        one, other = _kind(a), _kind(b)
    elif type(a) is not type(b) and _is_known_by_class(a) and _is_known_by_class(b):
        one, other = type(a).__name__, type(b).__name__
    elif (one := _shown(a)) == (other := _shown(b)):
        one, other = _kind(a), _kind(b)
    return f"{subject}{one} becomes {other}"


def _is_known_by_class(value: object) -> bool:
    """A statement or a binary operation is long in print, and its class says enough."""
    is_binary = isinstance(value, Node) and value.positional == ("a", "b")
    return is_binary or is_statement(type(value))


def _definitions(difference: Difference, sides: Sides) -> Iterator[str]:
    """Where each of two variables is defined."""
    for n, side in enumerate(sides):
        found = side.located(difference.step(n))
        span = found.value.span if found and isinstance(found.value, Node) else None
        yield f" (defined at {span.line}:{span.column})" if span else ""


def _contents(constants: Pair) -> str:
    a, b = _elements(constants.left), _elements(constants.right)
    pairs = enumerate(zip(a, b, strict=True)) if len(a) == len(b) else ()
    unequal = [at for at, (x, y) in pairs if repr(x) != repr(y)]
    if not unequal:
        return "the constants hold different data"
    first = f"at flat index {unequal[0]}, {a[unequal[0]]} becomes {b[unequal[0]]}"
    return f"the constants differ in {len(unequal)} of {counted(len(a), 'element')}; {first}"


def _elements(constant: object) -> list[Number]:
    from irdsl.dialects.relax.constants import Tensor, tensor_of  # a diff of TIR never loads it

    try:
        tensor = tensor_of(constant) if isinstance(constant, Constant) else constant
        return tensor.values() if isinstance(tensor, Tensor) else []
    except IRError:
        return []


def _field_name(step: Step) -> str:
    """The field that holds a value, where its name says something."""
    if step.key == "op":
        return "operator"
    if isinstance(step.key, int) and step.parent:
        return f"{_field_name(step.parent)}[{step.key}]"
    if step.key == "values" and step.parent:
        return "shape"
    return "" if step.key in (None, "a", "b", "value") else str(step.key)


def _shown(value: object) -> str:
    text = value.name if isinstance(value, Op | GlobalVar) else fragment(value)
    return shorten(" ".join(text.split("\n")), VALUE_WIDTH)


def _kind(value: object) -> str:
    """What tells two values apart that print alike."""
    dtype = value.dtype if isinstance(value, Expr) else None
    return f"{describe(value)}{f' of {dtype}' if dtype else ''}"
