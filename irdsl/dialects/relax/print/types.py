"""Relax's types, with their dimensions and devices."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.relax.nodes import DTensorType, PrimValueType
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.ir.expr import IntImm, PrimExpr, Variable
from irdsl.ir.module import DeviceMesh, VDevice
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import FuncType, ShapeExpr, ShapeType, TensorType
from irdsl.ir.traverse import walk
from irdsl.ir.types import AnyType, TupleType, Type
from irdsl.printer import EXPRESSIONS, Printer, expression_text, written_once
from irdsl.syntax import tree

from .scope import IN_RELAX, RelaxStyle, State, scope_of


def annotation(p: Printer, ty: Type, advisory: bool = False) -> tree.Expr:
    """TVM leaves a function's `derive_func` out, which is safe only in an advisory annotation."""
    if type(ty) is TensorType or not advisory:
        return p.expr(ty)
    p.state[State].advisory = True
    doc = p.expr(ty)
    p.state[State].advisory = False
    return doc


def dimensions(p: Printer, dims: Sequence[PrimExpr]) -> list[tree.Expr]:
    return [tree.Constant(dim.value) if type(dim) is IntImm else _symbolic(p, dim) for dim in dims]


def _symbolic(p: Printer, dim: PrimExpr) -> tree.Expr:
    """Python evaluates a signature, so what it could not compute there stands in quotes."""
    doc, scope = p.expr(dim), scope_of(p)
    if scope is None or scope.parameters is None:
        return doc
    if isinstance(dim, Variable):
        quoted = dim in scope.introduced and (
            dim in scope.parameters or p.style[RelaxStyle].declared_symbols
        )
    else:
        quoted = any(part in scope.introduced for part in walk(dim))
    return tree.Constant(expression_text(doc)) if quoted else doc


def _tensor_parts(p: Printer, ty: TensorType) -> tuple[list[tree.Expr], dict[str, object]]:
    options: dict[str, object] = {"dtype": ty.dtype} if ty.dtype else {}
    if isinstance(ty.shape, ShapeExpr):
        return [tree.Tuple(dimensions(p, ty.shape.values))], options
    if ty.ndim != (getattr(ty.shape.ty, "ndim", -1) if ty.shape else -1):
        options["ndim"] = ty.ndim
    return [p.expr(ty.shape)] if ty.shape else [], options


@EXPRESSIONS.register(TensorType)
def _tensor(p: Printer, ty: TensorType) -> tree.Expr:
    scope = scope_of(p)
    if scope and ty in scope.types:
        return scope.types[ty]
    args, options = _tensor_parts(p, ty)
    if ty.vdevice:
        options["vdevice"] = device_name(p, ty.vdevice)
    doc = p.call("R.Tensor", *args, **options) if args or options else p.paths["R.Tensor"]
    if scope:
        doc = scope.types[ty] = written_once(doc)
    return doc


@EXPRESSIONS.register(DTensorType)
def _distributed(p: Printer, ty: DTensorType) -> tree.Expr:
    args, options = _tensor_parts(p, ty.tensor_ty)
    place = {"device_mesh": mesh_name(p, ty.device_mesh), "placement": ", ".join(ty.placement)}
    rank = {"ndim": options.pop("ndim")} if "ndim" in options else {}
    if ty.tensor_ty.vdevice:
        return p.call("I.node", ty.type_key, **{name: getattr(ty, name) for name in ty.positional})
    if args and options:
        return p.call("R.DTensor", *args, *options.values(), *place.values(), **rank)
    return p.call("R.DTensor", *args, **options, **place, **rank)


@EXPRESSIONS.register(ShapeType)
def _shape(p: Printer, ty: ShapeType) -> tree.Expr:
    if ty.values is None:
        return p.call("R.Shape", ndim=ty.ndim)
    return p.call("R.Shape", dimensions(p, ty.values))


@EXPRESSIONS.register(PrimValueType)
def _valued(p: Printer, ty: PrimValueType) -> tree.Expr:
    (value,) = dimensions(p, [ty.value]) if ty.dtype == "int64" else [p.expr(ty.value)]
    return p.call("R.Prim", value=value)


@EXPRESSIONS.register(FuncType)
def _callable(p: Printer, ty: FuncType) -> tree.Expr:
    options: dict[str, object] = {}
    if ty.derive_func and not p.state[State].advisory:
        options["derive_func"] = ty.derive_func
    if ty.params is not None:
        return p.call("R.Callable", tree.Tuple(p.exprs(ty.params)), ty.ret, ty.purity, **options)
    if not isinstance(ty.ret, AnyType):
        options["ret"] = ty.ret
    if ty.purity:
        options["purity"] = True
    return p.call("R.Callable", **options) if options else p.paths["R.Callable"]


@IN_RELAX.register(TupleType)
def _tuple(p: Printer, ty: TupleType) -> tree.Expr:
    return p.call("R.Tuple", *ty.fields) if ty.fields else p.paths["R.Tuple"]


@EXPRESSIONS.register(AnyType)
def _any(p: Printer, ty: AnyType) -> tree.Expr:
    return p.paths["R.Any"]


@EXPRESSIONS.register(DeviceMesh)
def _mesh(p: Printer, mesh: DeviceMesh) -> tree.Expr:
    shape = tree.Tuple([tree.Constant(extent) for extent in mesh.shape])
    if mesh.device_range is None:
        return p.call("R.device_mesh", shape, mesh.device_ids)
    ends = (mesh.device_ids[0], mesh.device_ids[-1] + 1) if mesh.device_ids else (0, 0)
    return p.call("R.device_mesh", shape, p.call("I.Range" if p.module else "R.Range", *ends))


def mesh_name(p: Printer, mesh: DeviceMesh) -> str | DeviceMesh:
    for key, infos in p.module.global_infos.items() if p.module else ():
        if (index := _position(mesh, infos)) is not None:
            return f"{key}[{index}]"
    return mesh


def device_name(p: Printer, device: VDevice) -> str | VDevice:
    """The string by which the module knows a device. The index -1 says that it does not."""
    if device.target is None:
        return device
    kind = device.target.kind
    declared = p.module.global_infos.get("vdevice", ()) if p.module else ()
    of_kind = [it for it in declared if getattr(it, "target", None) and it.target.kind == kind]
    if (index := _position(device, of_kind)) is None:
        from irdsl.ir.targets import as_target

        if device.vdevice_id or not alike(device.target, as_target(kind)):
            return device
    return f"{kind}:{-1 if index is None else index}:{device.memory_scope}"


def _position(info: Node, infos: Sequence[Node]) -> int | None:
    if info in infos:
        return infos.index(info)
    return next((n for n, other in enumerate(infos) if alike(info, other)), None)
