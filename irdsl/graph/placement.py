"""Puts the operations of a graph on devices, with a transfer wherever a value must cross."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from irdsl.dialects.relax.nodes import Call, Var
from irdsl.dialects.relax.operators import table
from irdsl.dialects.relax.operators.operator import PREFIX
from irdsl.dialects.relax.operators.shapes import dim, number
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import Expr, Tuple, TupleGetItem
from irdsl.ir.fields import IRError
from irdsl.ir.module import VDevice
from irdsl.ir.tensor_types import FuncType, TensorType
from irdsl.ir.types import TupleType, Type

from .devices import Devices
from .graph import Graph
from .inference import TypeUpdate
from .links import attach, repoint
from .memory import ALLOCATIONS, forwarded, may_share_with, observable_writes, values_in
from .model import FORWARDING, KINDS, Operation, Output, Use, arity
from .tensors import device_of, leaf_types, on_device

Rule = Mapping[str, str | VDevice]
HOST = "llvm"
TRANSFER, VM_TRANSFER = "to_vdevice", "vm.builtin.to_device"


def is_transfer(op: Operation) -> bool:
    return op.name == TRANSFER or op.callee == VM_TRANSFER


def present_device(op: Operation) -> VDevice | None:
    """The device that an operation's result names, or else its first operand that has one."""
    types = (op.var.ty, *(use.value.type for use in op.slots))
    return next(filter(None, map(device_of, types)), None)


def chosen_devices(
    graph: Graph, devices: Devices, by_op: Rule, by_name: Rule
) -> dict[Operation, VDevice]:
    """The operations that a rule names. A callee's name is more specific than an operator's."""
    kinds = {_operator_key(key): devices.named(device) for key, device in by_op.items()}
    present = {name for op in graph.walk() for name in (op.name, op.callee) if name}
    for key in kinds.keys() - present - {*KINDS.values(), *FORWARDING, "call"}:
        if not table.lookup(key):
            hint = suggestion(key, [*sorted(present), *table.script_names()])
            raise IRError(f"there is no operator or callee '{key}'{hint}")
    chosen = {
        op: device
        for op in graph.walk()
        if (device := kinds.get(op.callee or "") or kinds.get(op.name))
    }
    for name, given in by_name.items():
        try:
            named = list(graph.links.names.get(name) or graph.find(str(name))[:1])
        except KeyError as error:
            raise IRError(error.args[0]) from None
        bindings = [op for op in named if op.name != "parameter"]
        if not bindings:
            raise IRError(f"'{name}' is a parameter, and those stay on the default device")
        chosen |= dict.fromkeys(bindings, devices.named(given))
    return chosen


def _operator_key(key: str) -> str:
    return str(key).removeprefix("R.").removeprefix(PREFIX)


class Placement:
    """Edits the graph that it is given. With no `default`, what no rule names stays as it is."""

    def __init__(
        self,
        graph: Graph,
        devices: Devices,
        default: VDevice | None,
        chosen: dict[Operation, VDevice],
    ) -> None:
        self.graph, self.devices, self.default, self.chosen = graph, devices, default, chosen
        self.editor = graph.editor_of(graph.root)
        self.types = TypeUpdate(graph.links)
        self.allocated: set[Output] = set()  # values in memory that the function allocates
        self.runs_on: dict[Operation, VDevice | None] = {}
        self.before = {op: present_device(op) for op in graph.root.nested()}
        self.returned = {use: device_of(use.value.type) for use in graph.body.result.slots}
        self.captures = {op: _captures(op) for op in graph.walk() if op.name == "function"}
        self.pinned: list[Operation] = []  # those that could not follow their rule
        self.origins: dict[Output, Output] = {}
        self.copies: dict[tuple[Output, VDevice], Output] = {}
        self.writes, self.mutable = observable_writes(list(self.before))
        self.writing = {it for op in self.writes for it in op.ancestors()} - {graph.root}
        self.snapshots: dict[Output, list[tuple[Output, VDevice]]] = {}  # the copies of each root

    def run(self) -> None:
        inner = {it for op in self.captures for it in op.nested()}
        with self.types:
            for op in self.before:
                if op not in inner:
                    self._place(op)
            self.types.update(self.graph.root)

    def _device(self, op: Operation) -> VDevice:
        return self.chosen.get(op) or self._default_device(op)

    def _default_device(self, op: Operation) -> VDevice:
        """The device of an operation that no rule names."""
        if self.default:
            return self.default
        index, found = _device_number(op), self.before.get(op)
        if index is not None and index < len(self.devices.declared):
            found = self.devices.declared[index]
        return self.devices.known(found) if found else self.host

    @cached_property
    def host(self) -> VDevice:
        return self.devices.named(HOST)

    def _place(self, op: Operation) -> None:
        if op.name == "parameter":
            device = self.runs_on[op] = self._default_device(op)
            self.types.set(op, on_device(op.var.ty, device, keep=not self.default))
        elif op.name == "function":
            self._place_function(op)
        elif op.name == "return":
            self._place_result(op)
        elif self._is_redundant(op):
            self._remove_transfer(op)
        elif isinstance(op.value, Call) and op.name != "match_cast":
            self._place_call(op, op.value)
        else:
            self._place_other(op)
        for output in op.results:
            if op.name in ALLOCATIONS or self.allocated.intersection(may_share_with(output) or ()):
                self.allocated.add(output)

    def _is_redundant(self, op: Operation) -> bool:
        """Whether it only names a device. A transfer matters if either end is written to."""
        if op.name not in (TRANSFER, "hint_on_device") or not len(op.slots) == len(op.results) == 1:
            return False
        return op.name != TRANSFER or self.mutable.keys().isdisjoint((*op.results, *op.inputs))

    def _remove_transfer(self, op: Operation) -> None:
        """Remove an existing transfer. Its users get new ones where they need them."""
        (old,), source = op.results, op.slots[0].value
        if device := self.chosen.get(op):
            source = self._value_on(source, device, op)
        for use in old.uses:
            self.editor.redirect(use, source)
        self.editor.remove(op)

    def _place_result(self, op: Operation) -> None:
        region, owner = op.region, op.region.owner or op
        branch = owner.name != "function"
        device = self.runs_on[op] = self._device(owner if branch else op)
        for use in op.slots:
            was = None if self.default or branch else self.returned.get(use)
            self._transfer(use, self._known_or(was, device))
        if region.declared_type:
            region.declared_type = on_device(region.declared_type, device, keep=not self.default)
        self.types.update(op)

    def _place_function(self, op: Operation) -> None:
        """TVM cannot read a device inside an inner function, so its types must stay as they are."""
        device = self.runs_on[op] = self._device(op)
        for inner in op.nested():
            self.runs_on[inner] = self.before[inner] or device
            if self.chosen.get(inner, device) is not device:
                self.pinned.append(inner)
        casts: dict[Output, Output] = {}
        for use, ty in self.captures[op].items():
            had = device_of(ty)
            value = self._value_on(use.value, self._known_or(had, device), op)
            if not had and _is_tensor(value) and device_of(value.type) and value not in casts:
                operand = Var(value.name, ty)
                cast = self._insert(operand, f"{value.name}_captured", op, {operand: value})
                cast.name, self.runs_on[cast], casts[value] = "match_cast", device, cast.results[0]
            repoint(use, casts.get(value, value))
            self.editor.promote(use.value.node)

    def _place_call(self, op: Operation, call: Call) -> None:
        device, in_place = self._device(op), self._works_in_place(op)
        fixed = self._default_device(op) if in_place else self._required_device(op, call)
        written = set(self.writes.get(op, ()))
        homes = {self._location(use.value) for use in written if _is_tensor(use.value)}
        is_held = not in_place and bool(homes - {None, device})
        if is_held or (op in self.chosen and fixed not in (None, device)):
            self.pinned.append(op)
        device = fixed or device
        callee = next((it.type for it in values_in(op, call.op)), call.op.ty)
        signature = callee if isinstance(callee, FuncType) else FuncType()
        pairs = zip(call.args, signature.params or (), strict=False)
        asked = {value: device_of(ty) for arg, ty in pairs for value in values_in(op, arg)}
        for use in () if in_place else (it for it in op.slots if it not in written):
            self._transfer(use, self._known_or(asked.get(use.value), device))
        self._invalidate_copies(written)
        given = (is_transfer(op) and device_of(op.var.ty)) or device
        ty_args = tuple([on_device(ty, given) for ty in call.ty_args])
        args = list(call.args)
        if _device_number(op) is not None:
            args[ALLOCATIONS[op.name]] = dim(self.devices.declared.index(given))
        placed = call.replace(args=tuple(args), ty_args=ty_args)
        self.types.set(op, _with_devices_of(op.var.ty, signature.ret, given), placed)
        self.runs_on[op] = given

    def _invalidate_copies(self, written: set[Use]) -> None:
        for root in (root for use in written for root in self.mutable.get(use.value, ())):
            for key in self.snapshots.pop(root, ()):
                self.copies.pop(key, None)

    def _required_device(self, op: Operation, call: Call) -> VDevice | None:
        """The device of what a call cannot take a copy of: a closure, or a tensor it writes."""
        closures = (it.node for it in values_in(op, call.op) if self.captures.get(it.node))
        written = (use.value for use in self.writes.get(op, ()) if _is_tensor(use.value))
        devices = *map(self.runs_on.get, closures), *map(self._location, written)
        return next(filter(None, devices), None)

    def _works_in_place(self, op: Operation) -> bool:
        """Whether a call must have its very operands, since a write into a copy would be lost."""
        if op.name in ALLOCATIONS or is_transfer(op):
            return True
        is_kernel = not op.results and op.name in ("call", "vm.call_tir_dyn")
        return is_kernel or any(use.value in self.allocated for use in op.slots)

    def _place_other(self, op: Operation) -> None:
        """A forwarding operation leaves its values where they are, unless a rule names it."""
        device = self.chosen.get(op)
        if op.name == "if" or isinstance(op.value, Call):  # a match_cast may hold a call
            device = self._device(op)
        if device:
            for use in op.slots:
                self._transfer(use, device)
        elif op.name in FORWARDING:
            device = next(filter(None, (self._location(use.value) for use in op.slots)), None)
        elif op.name != "constant":
            device = self._default_device(op)
        self.runs_on[op] = device
        if op.name == "match_cast" or isinstance(op.value, TupleGetItem):
            given, home = self.editor.current.value(op).ty, device or self._default_device(op)
            self.types.set(op, _with_devices_of(op.var.ty, given, home))
        self.types.update(op)
        for output in op.results if op.name != "match_cast" else ():
            sources = forwarded(output) or ()
            if len(sources) == 1 and all(map(_is_tensor, (output, *sources))):
                self.origins[output] = self.origins.get(sources[0], sources[0])

    def _location(self, value: Output) -> VDevice | None:
        """None for a constant, which every device can read."""
        if found := device_of(value.type):
            return self.devices.known(found)
        return self.runs_on.get(self.origins.get(value, value).node)

    def _transfer(self, use: Use, device: VDevice) -> None:
        if (copy := self._value_on(use.value, device, use.operation)) is not use.value:
            self.editor.redirect(use, copy)

    def _known_or(self, named: VDevice | None, device: VDevice) -> VDevice:
        return self.devices.known(named) if named else device

    def _value_on(self, value: Output, device: VDevice, user: Operation) -> Output:
        """The value itself if it is on the device, or else its one copy there."""
        if isinstance(value.type, TupleType):
            return self._tuple_on(value, device)
        if not _is_tensor(value) or self._location(value) in (None, device):
            return value
        origin = self.origins.get(value, value)
        if self._location(origin) is device:
            return origin
        if copy := self.copies.get((origin, device)):
            if copy.node.precedes(user):
                return copy
            # Hoisting a copy out of a branch must not move it above a write.
            if origin not in self.mutable or self.writing.isdisjoint(copy.node.ancestors()):
                self._hoist(copy.node, origin, user)
                return copy
        if value.node.is_tuple or self._location(value) is not self._location(origin):
            value = origin
        operand = Var(value.name, value.type)
        call = table.build(TRANSFER, operand, device)
        suffix = self.devices.name(device).removesuffix(":0").replace(":", "_")
        name = f"{value.label.replace('[', '_').rstrip(']')}_{suffix}"
        op = self._insert(call, name, user, {operand: value})
        (copy,) = op.results
        self.runs_on[op], self.copies[origin, device], self.origins[copy] = device, copy, origin
        for root in self.mutable.get(origin, ()):
            self.snapshots.setdefault(root, []).append((origin, device))
        return copy

    def _tuple_on(self, value: Output, device: VDevice) -> Output:
        """A tuple inside a tuple is taken apart, and put together from the copies."""
        homes = [device_of(leaf) for leaf in leaf_types(value.type)]
        if all(self.devices.known(home) is device for home in homes if home):
            return value
        if (value, device) not in self.copies:
            source = value.node
            end = (source.region.entry if source.name == "parameter" else source).next
            field = self.editor.current.expression(value)
            parts = self._insert(field, f"{value.name}_part", end, {field: value})
            self.runs_on[parts] = self._location(value)
            # An untyped placeholder fills one slot, even if its value is a tuple.
            moved: dict[Expr, Output] = {
                Var(it.name): self._value_on(it, device, end) for it in parts.results
            }
            nest = self._insert(Tuple((Tuple(tuple(moved)),)), f"{value.name}_moved", end, moved)
            self.types.update(nest)
            self.runs_on[nest], self.copies[value, device] = device, nest.results[0]
        return self.copies[value, device]

    def _insert(
        self, value: Expr, name: str, before: Operation, operands: Mapping[Expr, Output]
    ) -> Operation:
        op = self.editor.insert(value, name, before.previous, before)
        for part, output in operands.items():
            attach(op, part, [output])
            self.editor.promote(output.node, op)
        self.graph.links.refresh(op)
        return op

    def _hoist(self, op: Operation, origin: Output, user: Operation) -> None:
        """Move a transfer out of its branch, to where another user can see it too."""
        regions = {it.region for it in user.ancestors()}
        before = next(it for it in op.ancestors() if it.region in regions)
        op.region.unlink(op)
        before.region.link(op, before.previous)
        op.block = before.block
        self.editor.promote(op)
        (use,) = op.slots
        if not use.value.node.precedes(op):
            repoint(use, origin)
        self.editor.promote(use.value.node, op)


def _captures(function: Operation) -> dict[Use, Type]:
    """The uses of outer tensors in an inner function, with the types that it sees."""
    uses = (use for op in function.nested() for use in op.slots)
    outer = (use for use in uses if not function.holds(use.value.node))
    return {
        use: use.value.type
        for use in outer
        if any(isinstance(leaf, TensorType) for leaf in leaf_types(use.value.type))
    }


def _device_number(op: Operation) -> int | None:
    """The device that an allocation asks for. A negative number, for the host, is left alone."""
    if op.name not in ALLOCATIONS or not isinstance(op.value, Call):
        return None
    found = next(map(number, op.value.args[ALLOCATIONS[op.name] :]), None)
    return found if found is not None and found >= 0 else None


def _is_tensor(value: Output) -> bool:
    return isinstance(value.type, TensorType)


def _with_devices_of(ty: Type, given: Type, device: VDevice) -> Type:
    """A type with each tensor on the device that it has in `given`, or else on `device`."""
    if isinstance(ty, TupleType) and isinstance(given, TupleType) and arity(ty) == arity(given):
        pairs = zip(ty.fields, given.fields, strict=True)
        return TupleType(tuple([_with_devices_of(field, other, device) for field, other in pairs]))
    return on_device(ty, device_of(given) or device)
