"""What a picture of a graph shows, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from irdsl.ir.errors import shorten
from irdsl.ir.expr import BaseFunc, FloatImm, IntImm
from irdsl.ir.node import Node

from .lowered import LoweredGraph
from .memory import KILLS, Writes
from .model import Operation, Output, Region
from .placement import is_transfer
from .tensors import short_type

COLOURS = ("#cfe2f3", "#d9ead3", "#fce5cd", "#e4d7f5", "#fff2cc", "#f4cccc", "#d0ece7", "#ead1dc")
NO_DEVICE = "#f3f3f3"
LINE_WIDTH = 72
MAX_FIELDS = 6


class Box(NamedTuple):
    """`role` is operation, transfer, or boundary for a parameter or a return."""

    key: str
    lines: list[str]
    role: str
    colour: str = NO_DEVICE
    dynamic: bool = False
    focused: bool = False


class Group(NamedTuple):
    key: str
    title: str
    members: list[Box | Group]


class Arrow(NamedTuple):
    """A dashed arrow leads from a call to the memory that it writes."""

    source: Operation
    target: Operation
    label: str = ""
    dashed: bool = False


class Picture:
    """With `focus`, it has only what lies within `depth` steps before or after that operation."""

    def __init__(
        self,
        lowered: LoweredGraph,
        title: str,
        functions: Mapping[str, BaseFunc],
        focus: Operation | None = None,
        depth: int | None = None,
        with_attrs: bool = False,
    ) -> None:
        self.lowered, self.title, self.focus = lowered, shorten(title, LINE_WIDTH), focus
        self.with_attrs = with_attrs
        ops = [op for op in lowered.graph.root.nested() if op.name not in KILLS]
        self.keys = {op: f"n{number}" for number, op in enumerate(ops)}
        self.colours: dict[str, str] = {}
        arrows = list(_arrows(ops, Writes(functions)))
        self.shown = _neighbourhood(focus, depth, arrows) if focus else set(ops)
        self.arrows = [it for it in arrows if it.source in self.shown and it.target in self.shown]
        self.members = self._contents(lowered.graph.body)
        if self.colours:
            self.members.append(self._legend())

    def _contents(self, region: Region) -> list[Box | Group]:
        found: list[Box | Group] = []
        for op in region.members():
            for inner in op.regions:
                if members := self._contents(inner):
                    title = ("then", "else")[inner.index] if op.name == "if" else op.var.name
                    key = f"{self.keys[op]}_{inner.index}"
                    found.append(Group(key, shorten(title, LINE_WIDTH), members))
            if op in self.shown:
                found.append(self._box(op))
        return found

    def _box(self, op: Operation) -> Box:
        info = self.lowered.lower_info
        lines = [_caption(value) for value in op.results[:MAX_FIELDS]]
        if len(op.results) > MAX_FIELDS:
            lines.append(f"and {len(op.results) - MAX_FIELDS} more")
        if op.name != "parameter":
            lines.insert(0, f"{op.name} {op.callee}" if op.callee else op.name)
        if self.with_attrs:
            lines += [f"{key}={_literal(it)}" for key, it in op.attrs.items() if it is not None]
        device = info.operations.get(op)
        if op.name == "parameter" and op.results:
            device = info.values[op.results[0]].made_on
        if device:
            self.colours.setdefault(device, COLOURS[len(self.colours) % len(COLOURS)])
        boundary = op.name in ("parameter", "return")
        return Box(
            self.keys[op],
            [shorten(line, LINE_WIDTH) for line in lines or [op.var.name]],
            "boundary" if boundary else "transfer" if is_transfer(op) else "operation",
            self.colours.get(device or "", NO_DEVICE),
            any(value.is_dynamic for value in op.results),
            op is self.focus,
        )

    def _legend(self) -> Group:
        """A box for each device's colour."""
        boxes: list[Box | Group] = [
            Box(f"d{number}", [shorten(device, LINE_WIDTH)], "operation", colour)
            for number, (device, colour) in enumerate(self.colours.items())
        ]
        return Group("devices", "devices", boxes)


def _arrows(ops: list[Operation], writes: Writes) -> Iterator[Arrow]:
    for op in ops:
        written = set(writes.written(op)) if not op.results else set()
        for use in op.slots:
            value = use.value
            if value in written and value.node.name != "parameter":
                yield Arrow(op, value.node, "writes", dashed=True)
            else:
                yield Arrow(value.node, op, f"[{value.index}]" if value.node.is_tuple else "")
        for region in op.regions:
            yield Arrow(region.result, op)


def _caption(value: Output) -> str:
    notes = ["dynamic"] * value.is_dynamic + ["quantized"] * (value.node.name == "quantize")
    return f"{value.label}: {short_type(value.type)}" + (f" ({', '.join(notes)})" if notes else "")


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, IntImm | FloatImm):
        return str(value.value)
    return " ".join(value.script().split()) if isinstance(value, Node) else str(value)


def _neighbourhood(focus: Operation, depth: int | None, arrows: list[Arrow]) -> set[Operation]:
    """What leads to an operation, and what it leads to."""
    shown = {focus}
    for forwards in (False, True):
        following: dict[Operation, list[Operation]] = {}
        for source, target, _, _ in arrows:
            start, end = (source, target) if forwards else (target, source)
            following.setdefault(start, []).append(end)
        seen, level, steps = {focus}, {focus}, 0
        while level and steps != depth:
            level = {other for op in level for other in following.get(op, ())} - seen
            seen |= level
            steps += 1
        shown |= seen
    return shown
