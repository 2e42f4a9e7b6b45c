"""How Relax types relate: fitting, joining, erasing, and the result of calling a function."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from enum import IntEnum

from irdsl.dialects.relax.nodes import DTensorType, PrimValueType
from irdsl.ir.display import show
from irdsl.ir.errors import counted
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Var, Variable, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.module import VDevice
from irdsl.ir.tensor_types import FuncType, ShapeExpr, ShapeType, TensorType
from irdsl.ir.traverse import walk
from irdsl.ir.types import ANY, AnyType, PrimType, TupleType, Type, prim_type

from .shapes import UNKNOWN, Dims, alike, same, same_dims, same_shape, simplified

MAX_DIMENSION_NODES = 2000
Bound = dict[Variable, Expr]  # the dimension or the shape that each variable stands for


class Fit(IntEnum):
    """Whether a value of one type can stand where another is expected. Worst first."""

    NEVER = 0
    TOO_VAGUE = 1  # its kind, dtype, rank or device is not known
    UNPROVEN = 2  # it depends on dimensions that are not known
    ALWAYS = 3


def fit(expected: Type, actual: Type) -> Fit:
    return Fit.ALWAYS if expected is actual else _Matcher().types(expected, actual)


class _Matcher:
    """With `bound`, a variable that is a whole dimension or shape takes the value it meets."""

    def __init__(self, bound: Bound | None = None) -> None:
        self.bound = bound

    def types(self, expected: Type, actual: Type) -> Fit:
        if isinstance(expected, AnyType):
            return Fit.ALWAYS
        if isinstance(expected, TensorType) and isinstance(actual, TensorType):
            return self.tensors(expected, actual)
        if isinstance(expected, ShapeType) and isinstance(actual, ShapeType):
            rank = _known(expected.ndim, actual.ndim, UNKNOWN)
            return min(rank, self.dims(expected.values, actual.values))
        if isinstance(expected, TupleType) and isinstance(actual, TupleType):
            return self.each(expected.fields, actual.fields)
        if isinstance(expected, FuncType) and isinstance(actual, FuncType):
            return self.functions(expected, actual)
        if isinstance(expected, DTensorType) and isinstance(actual, DTensorType):
            placed = expected.placement == actual.placement
            placed = placed and alike(expected.device_mesh, actual.device_mesh)
            inner = self.tensors(expected.tensor_ty, actual.tensor_ty)
            return min(inner, Fit.ALWAYS if placed else Fit.TOO_VAGUE)
        if isinstance(expected, PrimType) and isinstance(actual, PrimType):
            return self.scalars(expected, actual)
        if isinstance(actual, AnyType):
            return Fit.TOO_VAGUE
        return Fit.ALWAYS if alike(expected, actual) else Fit.NEVER

    def each(self, expected: Sequence[Type], actual: Sequence[Type]) -> Fit:
        if len(expected) != len(actual):
            return Fit.NEVER
        return min(map(self.types, expected, actual), default=Fit.ALWAYS)

    def scalars(self, expected: PrimType, actual: PrimType) -> Fit:
        if expected.dtype != actual.dtype:
            return Fit.NEVER
        if not isinstance(expected, PrimValueType):
            return Fit.ALWAYS
        if not isinstance(actual, PrimValueType):
            return Fit.UNPROVEN
        return self.dim(expected.value, actual.value)

    def tensors(self, expected: TensorType, actual: TensorType) -> Fit:
        return min(
            _known(expected.dtype, actual.dtype, None),
            _known(expected.ndim, actual.ndim, UNKNOWN),
            _devices(expected.vdevice, actual.vdevice),
            self.shapes(expected.shape, actual.shape),
        )

    def shapes(self, expected: Expr | None, actual: Expr | None) -> Fit:
        if expected is None:
            return Fit.ALWAYS
        if isinstance(expected, ShapeExpr) and isinstance(actual, ShapeExpr):
            return self.dims(expected.values, actual.values)
        if actual is not None and self.bound is not None and isinstance(expected, Variable):
            expected = self.bound.setdefault(expected, actual)
        return Fit.ALWAYS if same_shape(expected, actual) else Fit.UNPROVEN

    def dims(self, expected: Dims | None, actual: Dims | None) -> Fit:
        if expected is None or actual is None:
            return Fit.ALWAYS if expected is None else Fit.UNPROVEN
        if len(expected) != len(actual):
            return Fit.NEVER
        return min(map(self.dim, expected, actual), default=Fit.ALWAYS)

    def dim(self, expected: PrimExpr, actual: PrimExpr) -> Fit:
        if isinstance(expected, IntImm) and isinstance(actual, IntImm):
            return Fit.ALWAYS if expected.value == actual.value else Fit.NEVER
        if self.bound is not None and isinstance(expected, Variable):
            expected = as_prim(self.bound.setdefault(expected, actual))
        return Fit.ALWAYS if same(expected, actual) else Fit.UNPROVEN

    def functions(self, expected: FuncType, actual: FuncType) -> Fit:
        if expected.purity and not actual.purity:
            return Fit.NEVER
        if expected.params is None:
            if expected.derive_func is None:
                return self.types(expected.ret, actual.ret)
            return Fit.ALWAYS if expected.derive_func == actual.derive_func else Fit.UNPROVEN
        if actual.params is None:
            return Fit.UNPROVEN
        if alike(expected, actual):
            return Fit.ALWAYS
        params = _Matcher().each(expected.params, actual.params)
        params = Fit.UNPROVEN if params == Fit.TOO_VAGUE else params
        return min(params, self.types(expected.ret, actual.ret))


def _known(expected: object, actual: object, unknown: object) -> Fit:
    if expected in (actual, unknown):
        return Fit.ALWAYS
    return Fit.TOO_VAGUE if actual == unknown else Fit.NEVER


def _devices(expected: VDevice | None, actual: VDevice | None) -> Fit:
    if expected is None or expected.target is None:
        return Fit.ALWAYS
    if actual is None or actual.target is None:
        return Fit.TOO_VAGUE
    return Fit.ALWAYS if alike(expected, actual) else Fit.NEVER


def join(a: Type, b: Type) -> Type:
    """The most precise type that both always fit: that of an `if`."""
    if a is b:
        return a
    if isinstance(a, TensorType) and isinstance(b, TensorType):
        return TensorType(
            a.shape if same_shape(a.shape, b.shape) else None,
            a.dtype if a.dtype == b.dtype else None,
            a.vdevice if alike(a.vdevice, b.vdevice) else None,
            a.ndim if a.ndim == b.ndim else UNKNOWN,
        )
    if isinstance(a, ShapeType) and isinstance(b, ShapeType):
        ndim = a.ndim if a.ndim == b.ndim else UNKNOWN
        return a if same_dims(a.values, b.values) else ShapeType(None, ndim)
    if isinstance(a, TupleType) and isinstance(b, TupleType) and len(a.fields) == len(b.fields):
        return TupleType(tuple(map(join, a.fields, b.fields)))
    if alike(a, b):
        return a
    if isinstance(a, FuncType) and isinstance(b, FuncType):
        params = None
        if a.params is not None and b.params is not None and len(a.params) == len(b.params):
            params = tuple(map(join, a.params, b.params))
        return FuncType(params, join(a.ret, b.ret), a.purity and b.purity)
    return ANY


def erase(ty: Type, defined: Container[Variable]) -> Type:
    """A type without the shapes that use a variable not in `defined`, as seen from outside."""

    def keep(shape: Expr) -> Expr | None:
        return shape if all(v in defined for v in _variables(shape)) else None

    return _map_shapes(ty, keep)


def defined_by(types: Iterable[Type]) -> list[Variable]:
    """The symbolic variables that parameters or a `match_cast` of these types can define."""
    found: list[Variable] = []

    def note(shape: Expr) -> Expr:
        ty = shape.ty
        values = ty.values if isinstance(ty, ShapeType) else None
        found.extend(value for value in values or () if isinstance(value, Variable))
        return shape

    for ty in types:
        _map_shapes(ty, note)
        if isinstance(ty, PrimValueType) and isinstance(ty.value, Variable):  # of any dtype
            found.append(ty.value)
    return list(dict.fromkeys(found))


def call_result(function: FuncType, args: Sequence[Type]) -> Type:
    """What a function with known parameters returns, in terms of its arguments' dimensions."""
    params = function.params or ()
    if len(params) != len(args):
        raise IRError(f"the function takes {counted(len(params), 'argument')}, not {len(args)}")
    bound: Bound = {}
    matcher = _Matcher(bound)
    for position, (param, arg) in enumerate(zip(params, args, strict=True), 1):
        if matcher.types(param, arg) < Fit.UNPROVEN:
            raise IRError(f"argument {position} must be {show(param)}, but is {show(arg)}")
    return bounded(_map_shapes(function.ret, lambda shape: _substituted(shape, bound)))


def bounded(ty: Type) -> Type:
    """A type without the shapes that have grown too large, as they do in a chain of slices."""

    def keep(shape: Expr) -> Expr | None:
        for dim in shape.values if isinstance(shape, ShapeExpr) else ():
            if not isinstance(dim, IntImm | Variable):
                from irdsl.dialects.tir.arith.simplify import is_larger

                if is_larger(dim, MAX_DIMENSION_NODES):
                    return None
        return shape

    return _map_shapes(ty, keep)


def _substituted(shape: Expr, bound: Bound) -> Expr | None:
    used = _variables(shape)
    if not all(variable in bound for variable in used):
        return None
    if all(bound[variable] is variable for variable in used):
        return shape
    if not isinstance(shape, ShapeExpr):
        return bound[used[0]]
    from irdsl.dialects.tir.arith.refold import substitute

    sizes = {variable: value for variable, value in bound.items() if isinstance(variable, Var)}
    new = [substitute(value, sizes) for value in shape.values]
    return ShapeExpr(
        tuple(
            b if a is b else simplified(b, sizes=False)
            for a, b in zip(shape.values, new, strict=True)
        )
    )


def _variables(shape: Expr) -> list[Variable]:
    if isinstance(shape, Variable):
        return [shape]
    values = shape.values if isinstance(shape, ShapeExpr) else (shape,)
    symbolic = (value for value in values if not isinstance(value, IntImm))
    return [node for value in symbolic for node in walk(value) if isinstance(node, Variable)]


def _map_shapes(ty: Type, change: Callable[[Expr], Expr | None]) -> Type:
    """A shape that becomes None leaves its rank. Shapes in a function type are left alone."""
    if isinstance(ty, TensorType) and ty.shape is not None:
        shape = change(ty.shape)
        return ty if shape is ty.shape else TensorType(shape, ty.dtype, ty.vdevice, ty.ndim)
    if isinstance(ty, ShapeType) and ty.values is not None:
        shape = change(old := ShapeExpr(ty.values))
        return ty if shape is old else ShapeType(None, ty.ndim) if shape is None else shape.ty
    if isinstance(ty, PrimValueType) and ty.dtype == "int64":
        shape = change(old := ShapeExpr((ty.value,)))
        if not isinstance(shape, ShapeExpr):
            return prim_type(ty.dtype)
        return ty if shape is old else ty.replace(value=shape.values[0])
    if isinstance(ty, TupleType):
        fields = tuple([_map_shapes(field, change) for field in ty.fields])
        return ty if fields == ty.fields else TupleType(fields)
    if isinstance(ty, DTensorType):
        inner = _map_shapes(ty.tensor_ty, change)
        return ty if inner is ty.tensor_ty else ty.replace(tensor_ty=inner)
    return ty
