"""A function as a flat list of items, each about one line of its script.

An item is a statement without the statements nested in it, a parameter, an attribute, and so on.
In a flat list, a loop that was put around a body is one insertion.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

from irdsl.dialects.relax.nodes import Binding, BindingBlock, DataflowBlock, SeqExpr
from irdsl.dialects.tir.nodes.stmt import SBlock, SBlockRealize, SeqStmt
from irdsl.ir.attrs import Attrs
from irdsl.ir.equality.canonical import Step
from irdsl.ir.expr import BaseFunc, GlobalVar, Statement, Variable
from irdsl.ir.fields import Role
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node

# The kinds of items that are neither a class of statement nor the name of a field.
DEFINITION, RESULT, WHOLE = "<definition>", "<result>", "<whole>"

T = TypeVar("T")


def _cached_by_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """`functools.cache`, under a signature that mypy accepts for classes."""
    return cache(function)


@_cached_by_class
def compared_fields(cls: type) -> list[tuple[str, Role]]:
    """The name and role of each compared field, from the last to the first, to suit a stack."""
    declared = cls.declared if issubclass(cls, Node) else ()
    return [(field.name, field.role) for field in reversed(declared) if field.compared]


@_cached_by_class
def is_statement(cls: type) -> bool:
    """Whether a class's nodes have lines of their own in a script, as opposed to operands."""
    if issubclass(cls, BaseFunc):
        return any(role != "compared" for _, role in compared_fields(cls))
    return issubclass(cls, Statement | Binding | BindingBlock | SeqExpr)


@_cached_by_class
def _has_line_per_field(cls: type) -> bool:
    is_function = issubclass(cls, BaseFunc) and is_statement(cls)
    return is_function or issubclass(cls, IRModule | SBlock | SBlockRealize)


@_cached_by_class
def _is_definition(cls: type) -> bool:
    """Whether a class is a statement that defines a variable for those after it, as a let does."""
    fields = cls.compared if issubclass(cls, Node) and is_statement(cls) else ()
    has_body = any(field.form.item and is_statement(field.form.item) for field in fields)
    return not has_body and any(it.role != "compared" and not it.form.many for it in fields)


class Item:
    """`parts` are the values to compare, and only items of one `kind` can be paired.

    `slot` is the field of the parent that holds it. The integers are hashes that leave out names
    and inferred types: `shape` of the item itself, `inputs` of the items whose variables it uses,
    `origins` of their inputs, `users` of the items that use it, and `inside` of its children.
    """

    __slots__ = (
        *("step", "parts", "role", "kind", "parent", "slot", "children", "partner", "affected"),
        *("defines", "uses", "callees", "shape", "inputs", "origins", "users", "inside"),
    )

    def __init__(self, step: Step, kind: object, role: Role = "compared") -> None:
        self.step = step
        self.parts = [] if _has_line_per_field(type(step.value)) else [step]
        self.role = role
        self.kind = kind
        self.parent: Item | None = None
        self.slot: object = None
        self.children: list[Item] = []
        self.partner: Item | None = None  # the same item on the other side
        self.affected = False  # it differs from its partner, but only because of another change
        self.defines: list[Variable] = []
        self.uses: list[Variable] = []
        self.callees: list[GlobalVar] = []
        self.shape = self.inputs = self.origins = self.users = self.inside = 0

    @property
    def operand(self) -> object:
        """The statement's field `value`, such as what a definition binds."""
        return getattr(self.step.value, "value", None)

    def key(self) -> int:
        """What two items share if neither they nor their surroundings changed."""
        return hash((self.shape, self.inputs, self.origins, self.users, self.inside))

    def pair(self, other: Item) -> None:
        self.partner, other.partner = other, self

    def subtree(self) -> Iterator[Item]:
        """Itself first, and then all the items under it."""
        stack: list[Item] = [self]
        while stack:
            yield (item := stack.pop())
            stack += item.children


class Outline:
    """The items in and under a value, in the order of its script."""

    def __init__(self, root: Step) -> None:
        self.items: list[Item] = []
        self.definers: dict[Variable, Item] = {}
        tops = list(_items(root)) if is_statement(type(root.value)) else [Item(root, "value")]
        stack = tops[::-1]
        while stack:
            self.items.append(item := stack.pop())
            if _scan(item) or not item.parts:
                _adopt_children(item)
                stack += reversed(item.children)
            for variable in item.defines:
                self.definers.setdefault(variable, item)
        self._hash_surroundings()

    def _hash_surroundings(self) -> None:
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


def steps_to(step: Step) -> list[Step]:
    """The steps from the root down to this one."""
    steps = [step]
    while parent := steps[-1].parent:
        steps.append(parent)
    return steps[::-1]


def _inner_steps(step: Step) -> list[Step]:
    """The step to each compared value directly inside a value."""
    value = step.value
    if isinstance(value, tuple):
        return [Step(item, position, step) for position, item in enumerate(value)]
    if isinstance(value, Attrs):
        return [Step(item, key, step) for key, item in value.ordered()]
    fields = reversed(compared_fields(type(value)))
    return [Step(getattr(value, name), name, step) for name, _ in fields]


def _items(step: Step) -> Iterator[Item]:
    """The items that a statement or a sequence stands for."""
    value = step.value
    if _is_definition(type(value)):
        yield Item(step, DEFINITION)  # one kind for all, since a let may become a match_cast
    elif isinstance(value, SeqExpr):
        blocks, result = _inner_steps(step)
        yield from _items(blocks)
        yield Item(result, RESULT)
    elif isinstance(value, tuple | SeqStmt | BindingBlock) and type(value) is not DataflowBlock:
        for inner in _inner_steps(step):
            yield from _items(inner)
    else:
        yield Item(step, type(value))


def _adopt_children(item: Item) -> None:
    for slot, child in (_nested_items if item.parts else _field_items)(item.step):
        child.parent, child.slot = item, slot
        item.children.append(child)


def _nested_items(top: Step) -> Iterator[tuple[object, Item]]:
    """The outermost statements inside a statement, each with the field that holds it."""
    stack = [(step.key, step) for step in reversed(_inner_steps(top))]
    while stack:
        slot, step = stack.pop()
        if is_statement(type(step.value)):
            yield from ((slot, item) for item in _items(step))
        elif not isinstance(step.value, Variable):
            is_field = isinstance(step.value, Node)
            stack += [(it.key if is_field else slot, it) for it in reversed(_inner_steps(step))]


def _field_items(top: Step) -> Iterator[tuple[object, Item]]:
    """The items of a module, a function or a block: its other fields, and then its statements."""
    steps = {step.key: step for step in _inner_steps(top)}
    bodies = []
    for name, role in reversed(compared_fields(type(top.value))):
        step = steps[name]
        first = step.value[0] if isinstance(step.value, tuple) and step.value else step.value
        if isinstance(step.value, SBlock):
            yield from _block_items(step, steps["iter_values"])
        elif is_statement(type(first)) or (name == "body" and step.value == ()):
            bodies.append(step)
        elif step.value is None or name in ("functions", "iter_values"):
            continue
        elif isinstance(step.value, Attrs):
            yield from ((name, Item(entry, (name, entry.key))) for entry in _inner_steps(step))
        elif isinstance(step.value, tuple) and (role != "compared" or name == "iter_vars"):
            yield from ((name, Item(element, name, role)) for element in _inner_steps(step))
        else:
            yield name, Item(step, name, role)
    for step in sorted(bodies, key=lambda it: it.key == "body"):
        yield from ((step.key, item) for item in _items(step))


def _block_items(block: Step, axis_values: Step) -> Iterator[tuple[object, Item]]:
    """An axis and the value that it is bound to are one line, and so one item."""
    remaining = iter(_inner_steps(axis_values))
    for slot, item in _field_items(block):
        if slot == "iter_vars":
            item.parts.append(next(remaining))
        yield slot, item


def _scan(item: Item) -> bool:
    """Find an item's shape and variables, and tell whether statements are nested in it."""
    tokens: list[object] = [item.kind]
    stack = [part.value for part in reversed(item.parts)]
    if item.role != "compared":
        _define(item, stack.pop(), item.role, stack)
    top, has_nested = item.step.value, False
    while stack:
        value = stack.pop()
        tokens.append(cls := type(value))
        if not isinstance(value, Node):
            if isinstance(value, tuple):
                stack += reversed(value)
            elif isinstance(value, Attrs):
                stack += value.ordered()
            else:
                tokens.append(value)
        elif isinstance(value, Variable):
            tokens[-1] = Variable
            item.uses.append(value)
        elif value is not top and is_statement(cls):
            has_nested = True
            tokens.pop()
        else:
            if isinstance(value, GlobalVar):
                item.callees.append(value)
            for name, role in compared_fields(cls):
                if role != "compared":
                    _define(item, getattr(value, name), role, stack)
                elif name != "ty":
                    stack.append(getattr(value, name))
    item.shape = hash(tuple(tokens))
    return has_nested


def _define(item: Item, value: object, role: Role, stack: list[object]) -> None:
    for part in value if isinstance(value, tuple) else (value,):
        if not isinstance(part, Variable):
            stack.append(part)
            continue
        item.defines.append(part)
        if role == "pattern":
            stack.append(part.ty)
