"""A function as a flat list of items, each about one line of its script.

An item is a statement without the statements nested in it, a parameter, an attribute, and so on.
In a flat list, a loop that was put around a body is one insertion.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from irdsl.dialects.relax.nodes import Binding, BindingBlock, DataflowBlock, Function, SeqExpr
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    Bind,
    DeclBuffer,
    PrimFunc,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
)
from irdsl.ir.attrs import Attrs
from irdsl.ir.equality.canonical import Step
from irdsl.ir.expr import GlobalVar, Variable
from irdsl.ir.fields import Role
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node

NESTED = (Stmt, Binding, BindingBlock, SeqExpr, Function, PrimFunc)
# Each field of these has lines of its own in a script.
SECTIONS = (IRModule, Function, PrimFunc, SBlock, SBlockRealize)
DEFINITIONS = (Binding, Bind, AllocBuffer, DeclBuffer)  # one may turn into another
DEFINING_FIELDS = ("iter_vars", "match_buffers")


class Item:
    """`parts` are the values to compare, and only items of one `kind` can be paired.

    `slot` is the field of the parent that holds it. The integers are hashes that leave out names
    and inferred types: of the item itself, of what it uses, of what uses it, and of its children.
    """

    __slots__ = (
        *("step", "parts", "role", "kind", "parent", "slot", "children", "partner"),
        *("defines", "uses", "callees", "shape", "inputs", "origins", "users", "inside"),
    )

    def __init__(self, step: Step, kind: object, role: Role = "compared") -> None:
        self.step = step
        self.parts = [] if isinstance(step.value, SECTIONS) else [step]
        self.role = role
        self.kind = kind
        self.parent: Item | None = None
        self.slot: object = None
        self.children: list[Item] = []
        self.partner: Item | None = None
        self.defines: list[Variable] = []
        self.uses: list[Variable] = []
        self.callees: list[GlobalVar] = []
        self.shape = self.inputs = self.origins = self.users = self.inside = 0

    def key(self) -> int:
        """What two items share if neither they nor their surroundings changed."""
        return hash((self.shape, self.inputs, self.origins, self.users, self.inside))

    def descendants(self) -> Iterator[Item]:
        stack = list(self.children)
        while stack:
            yield (item := stack.pop())
            stack += item.children


class Outline:
    """The items in and under a value, in the order of its script."""

    def __init__(self, root: Step) -> None:
        self.items: list[Item] = []
        self.definers: dict[Variable, Item] = {}
        tops = list(_items(root)) if isinstance(root.value, NESTED) else [Item(root, "value")]
        stack = tops[::-1]
        while stack:
            self.items.append(item := stack.pop())
            if _scan(item) or not item.parts:
                _adopt_children(item)
                stack += reversed(item.children)
            for variable in item.defines:
                self.definers.setdefault(variable, item)
        self._relate()

    def _relate(self) -> None:
        ranks: dict[int, int] = {}
        for item in self.items:
            definers = [found for it in item.uses if (found := self.definers.get(it))]
            item.inputs = hash(tuple([it.shape for it in definers]))
            item.origins = hash(tuple([it.inputs for it in definers]))
            if isinstance(item.step.value, Variable) and item.defines:
                # Parameters of one type differ only in their order.
                item.inputs = ranks[item.shape] = ranks.get(item.shape, 0) + 1
            for position, definer in enumerate(definers):
                definer.users += hash((item.shape, position))
        for item in reversed(self.items):
            if item.children:
                item.inside = hash(tuple([(it.shape, it.inside) for it in item.children]))


class _Fields(dict[type, list[tuple[str, Role]]]):
    """The names and roles of the compared fields of each node class, from the last to the first."""

    def __missing__(self, cls: type[Node]) -> list[tuple[str, Role]]:
        fields = self[cls] = [(it.name, it.role) for it in cls.declared if it.compared][::-1]
        return fields


FIELDS = _Fields()


def inner_steps(step: Step) -> list[Step]:
    """The way to each compared value directly inside a value."""
    value = step.value
    if isinstance(value, Node):
        return [Step(getattr(value, name), name, step) for name, _ in FIELDS[type(value)][::-1]]
    if isinstance(value, tuple):
        return [Step(item, position, step) for position, item in enumerate(value)]
    if isinstance(value, Attrs):
        return [Step(item, key, step) for key, item in value.ordered()]
    return []


def _items(step: Step) -> Iterator[Item]:
    """The items that a statement or a sequence stands for."""
    value = step.value
    if isinstance(value, DEFINITIONS):
        yield Item(step, Binding)
    elif isinstance(value, SeqExpr):
        blocks, result = inner_steps(step)
        yield from _items(blocks)
        yield Item(result, "result")
    elif isinstance(value, tuple | SeqStmt | BindingBlock) and type(value) is not DataflowBlock:
        for inner in inner_steps(step):
            yield from _items(inner)
    else:
        yield Item(step, type(value))


def _adopt_children(item: Item) -> None:
    split: Callable[[Step], Iterator[tuple[object, Item]]] = _nested if item.parts else _section
    for slot, child in split(item.step):
        child.parent, child.slot = item, slot
        item.children.append(child)


def _nested(top: Step) -> Iterator[tuple[object, Item]]:
    stack = inner_steps(top)[::-1]
    while stack:
        step = stack.pop()
        if isinstance(step.value, NESTED):
            slot = step.key if isinstance(step.key, str) else None
            yield from ((slot, item) for item in _items(step))
        elif not isinstance(step.value, Variable):
            stack += reversed(inner_steps(step))


def _section(top: Step) -> Iterator[tuple[object, Item]]:
    """The items of a function or a block: first its other fields, and then its statements."""
    node: Any = top.value
    fields = zip(inner_steps(top), FIELDS[type(node)][::-1], strict=True)
    bodies = []
    for step, (name, role) in fields:
        if isinstance(step.value, SBlock):
            yield from _realized(step, Step(node.iter_values, "iter_values", top))
        elif isinstance(step.value, NESTED):
            bodies.append(step)
        elif step.value is None or name in ("functions", "iter_values"):
            continue
        elif isinstance(step.value, Attrs):
            yield from ((name, Item(entry, (name, entry.key))) for entry in inner_steps(step))
        elif role != "compared" or name in DEFINING_FIELDS:
            yield from ((name, Item(element, name, role)) for element in inner_steps(step))
        else:
            yield name, Item(step, name)
    for step in sorted(bodies, key=lambda it: it.key == "body"):
        yield from ((step.key, item) for item in _items(step))


def _realized(block: Step, values: Step) -> Iterator[tuple[object, Item]]:
    """An axis and its value are one line."""
    remaining = iter(inner_steps(values))
    for slot, item in _section(block):
        if slot == "iter_vars":
            item.parts.append(next(remaining))
        yield slot, item


def _scan(item: Item) -> bool:
    """Find an item's shape and variables, and tell whether statements are nested in it."""
    tokens: list[object] = [item.kind]
    stack: list[Any] = [part.value for part in reversed(item.parts)]
    if item.role != "compared":
        _define(item, stack.pop(), item.role, stack)
    top, nests = item.step.value, False
    while stack:
        value = stack.pop()
        tokens.append(cls := type(value))
        if not isinstance(value, Node):
            if cls is tuple:
                stack += reversed(value)
            elif cls is Attrs:
                stack += value.ordered()
            else:
                tokens.append(value)
        elif isinstance(value, Variable):
            tokens[-1] = Variable
            item.uses.append(value)
        elif value is not top and isinstance(value, NESTED):
            nests = True
            tokens.pop()
        else:
            if isinstance(value, GlobalVar):
                item.callees.append(value)
            for name, role in FIELDS[cls]:
                if role != "compared":
                    _define(item, getattr(value, name), role, stack)
                elif name != "ty":
                    stack.append(getattr(value, name))
    item.shape = hash(tuple(tokens))
    return nests


def _define(item: Item, value: object, role: Role, stack: list[Any]) -> None:
    for part in value if isinstance(value, tuple) else (value,):
        if not isinstance(part, Variable):
            stack.append(part)
            continue
        item.defines.append(part)
        if role == "pattern":
            stack.append(part.ty)
