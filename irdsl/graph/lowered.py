"""A graph whose operations have devices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from irdsl.ir.attrs import describe
from irdsl.ir.collector import paused_gc
from irdsl.ir.fields import IRError
from irdsl.ir.module import VDevice

from .devices import Devices
from .graph import Graph
from .model import FORWARDING, Operation, Output
from .placement import HOST, Placement, Rule, chosen_devices, is_transfer, present_device
from .tensors import device_of, leaf_types

Key = TypeVar("Key")
Value = TypeVar("Value")


class _Table(dict[Key, Value]):
    """Lists the parts of the copy, and also answers for their originals."""

    def __init__(self, rows: Mapping[Key, Value], copies: Mapping[Key, Key]) -> None:
        super().__init__(rows)
        self._copies = copies

    def __missing__(self, original: Key) -> Value:
        return self[self._copies[original]]


class Residence(NamedTuple):
    """Where a value is made, and where it is used. None is a device that the IR does not name."""

    made_on: str | None
    used_on: frozenset[str | None]


class LowerInfo(NamedTuple):
    operations: dict[Operation, str | None]
    values: dict[Output, Residence]


def has_dynamic_tensor(op: Operation) -> bool:
    """Whether an input or an output has a shape that is not known to be static."""
    if not isinstance(op, Operation):
        raise IRError(f"expected an Operation, got {describe(op)}")
    return any(value.is_dynamic for value in (*op.results, *op.inputs))


class LoweredGraph:
    """Places a copy of a graph. `by_name` wins over `by_op`, and that over `default`.

    With no rule, the copy keeps the placement that it has. `declared` are the devices of the
    module, which say what a name such as "cuda:1" means.
    """

    def __init__(
        self,
        graph: Graph,
        default: str | VDevice | None = None,
        by_op: Rule | None = None,
        by_name: Rule | None = None,
        *,
        declared: Iterable[VDevice] = (),
    ) -> None:
        if not isinstance(graph, Graph):
            raise IRError(f"expected a Graph, got {describe(graph)}")
        for rule in (by_op, by_name):
            if not isinstance(rule, Mapping | None):
                raise IRError(f"a rule maps names to devices, unlike {describe(rule)}")
        self.graph = Graph(graph.to_function())
        self.pinned: list[Operation] = []
        self._devices = devices = Devices(declared)
        self._overrides: dict[Operation, bool] = {}
        self._copies = _counterparts(graph, self.graph)
        with paused_gc():
            runs_on = {op: present_device(op) for op in self.graph.root.nested()}
            named = (device_of(leaf) for op in runs_on for leaf in leaf_types(op.var.ty))
            for device in sorted(filter(None, named), key=lambda it: it.vdevice_id):
                devices.known(device)
            if default is not None or by_op or by_name:
                base = None if default is None else devices.named(default)
                if not devices.declared:  # TVM takes the first device for the default
                    devices.named(HOST)
                chosen = chosen_devices(self.graph, devices, by_op or {}, by_name or {})
                placement = Placement(self.graph, devices, base, chosen)
                placement.run()
                runs_on, self.pinned = placement.runs_on, placement.pinned
            self.lower_info = self._describe(runs_on)

    def _describe(self, runs_on: dict[Operation, VDevice | None]) -> LowerInfo:
        def name(device: VDevice | None) -> str | None:
            return self._devices.name(device) if device else None

        where = {op: name(runs_on.get(op)) for op in self.graph.root.nested()}
        values = {}
        for op, device in where.items():
            for output in op.results:
                made_on = name(device_of(output.type)) or device
                users = (use.operation for use in output.readers)
                used_on = (made_on if it.name in FORWARDING else where[it] for it in users)
                values[output] = Residence(made_on, frozenset(used_on))
        operations = {op: where[op] for op in self.graph.walk()}
        outputs = {
            old: new
            for op, copy in self._copies.items()
            for old, new in zip(op.results, copy.results, strict=False)
        }
        return LowerInfo(_Table(operations, self._copies), _Table(values, outputs))

    @property
    def devices(self) -> tuple[VDevice, ...]:
        """What a module must declare to hold the placed function."""
        return tuple(self._devices.declared)

    @property
    def transfers(self) -> list[Operation]:
        return [op for op in self.graph.walk() if is_transfer(op)]

    def has_dynamic_tensor(self, op: Operation) -> bool:
        """For an operation of the copy or of the original."""
        flag = self._overrides.get(self._copies.get(op, op))
        return has_dynamic_tensor(op) if flag is None else flag

    def set_has_dynamic_tensor(self, op: Operation, flag: bool | None = True) -> None:
        """Override what the shapes say. None goes back to them."""
        copy = self._copies.get(op, op)
        self.graph.editor_of(copy)
        if flag is None:
            self._overrides.pop(copy, None)
        elif isinstance(flag, bool):
            self._overrides[copy] = flag
        else:
            raise IRError(f"the flag is True, False or None, not {describe(flag)}")


def _counterparts(graph: Graph, copy: Graph) -> dict[Operation, Operation]:
    """The copy may have further operations, which take fields out of tuples."""
    copies, found = copy.walk(), dict(zip(graph.body.parameters, copy.body.parameters, strict=True))
    for op in graph.walk():
        if counterpart := next((it for it in copies if it.var.name == op.var.name), None):
            found[op] = counterpart
    return found
