"""What type rules share: dimensions, axes, broadcasting, dtypes and devices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextvars import ContextVar

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes.prim import Mul
from irdsl.ir.display import show
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import VDevice
from irdsl.ir.tensor_types import ShapeExpr, ShapeType, TensorType
from irdsl.ir.traverse import bottom_up

Dims = Sequence[PrimExpr]
UNKNOWN = -1
# Whether to take every symbolic size to be at least 1. TVM's rules allow for 0.
NONEMPTY = ContextVar("NONEMPTY", default=False)


def dim(value: int) -> IntImm:
    return IntImm("int64", value)


ZERO, ONE = dim(0), dim(1)


def number(value: object) -> int | None:
    """The value of a constant dimension."""
    return value.value if isinstance(value, IntImm) else None


def simplified(value: PrimExpr, sizes: bool = True) -> PrimExpr:
    """Most of TVM's rules know that variables are `sizes`, and so not negative."""
    if isinstance(value, IntImm | Variable):
        return value
    from irdsl.dialects.tir.arith.simplify import simplify

    return simplify(value, nonnegative=sizes)


def same(a: PrimExpr, b: PrimExpr) -> bool:
    """Whether two dimensions are provably equal."""
    if a is b:
        return True
    if isinstance(a, IntImm) and isinstance(b, IntImm):
        return a.value == b.value
    if isinstance(a, IntImm | Variable) and isinstance(b, IntImm | Variable):
        return False
    from irdsl.dialects.tir.arith.simplify import prove_equal

    return prove_equal(a, b, nonnegative=True)


def differ(a: PrimExpr, b: PrimExpr) -> bool:
    """Whether two dimensions are provably different."""
    if isinstance(a, IntImm) and isinstance(b, IntImm):
        return a.value != b.value
    if isinstance(a, IntImm | Variable) and isinstance(b, IntImm | Variable):
        return False
    from irdsl.dialects.tir.arith.simplify import prove_different, simplify

    if prove_different(a, b, nonnegative=True):
        return True
    if not NONEMPTY.get():
        return False
    left, right = _factors(a), _factors(b)
    unequal = fold.ne(product((left - right).elements()), product((right - left).elements()))
    sizes = (it for it in bottom_up(unequal) if isinstance(it, Var))
    return bool(number(simplify(unequal, True, dict.fromkeys(sizes, (1, 2**31)))))


def _factors(value: PrimExpr) -> Counter[PrimExpr]:
    """Those of a product as `product` builds it, from the left."""
    factors = []
    while isinstance(value, Mul):
        factors.append(value.b)
        value = value.a
    return Counter([value, *reversed(factors)])


def holds(condition: PrimExpr) -> bool:
    """Whether a condition is provably true."""
    return bool(number(simplified(condition)))


def same_dims(a: Dims | None, b: Dims | None) -> bool:
    return a is not None and b is not None and len(a) == len(b) and all(map(same, a, b))


def same_shape(a: Expr | None, b: Expr | None) -> bool:
    if isinstance(a, ShapeExpr) and isinstance(b, ShapeExpr):
        return same_dims(a.values, b.values)
    return a is b and a is not None


def require_same(a: PrimExpr, b: PrimExpr, what: str) -> None:
    if differ(a, b):
        raise IRError(f"{what} differ: {show(a)} and {show(b)}")


def require_multiple(value: PrimExpr, of: PrimExpr | int, what: str) -> None:
    divisor = dim(of) if isinstance(of, int) else of
    if differ(fold.floormod(value, divisor), ZERO):
        raise IRError(f"{what}, {show(value)}, is not a multiple of {show(divisor)}")


def require_same_dims(a: Dims | None, b: Dims | None, what: str) -> None:
    if a is not None and b is not None and (len(a) != len(b) or any(map(differ, a, b))):
        raise IRError(f"{what} differ: {show(a)} and {show(b)}")


def agree(shapes: Sequence[Dims], what: str) -> bool:
    """Whether some shapes are provably one. It refuses those that provably differ."""
    for dims in shapes[1:]:
        require_same_dims(shapes[0], dims, what)
    return all(same_dims(shapes[0], dims) for dims in shapes[1:])


def product(dims: Iterable[PrimExpr]) -> PrimExpr:
    total: PrimExpr = ONE
    for extent in dims:
        total = fold.mul(total, extent)
    return total


def known_dims(x: TensorType) -> Dims | None:
    """The dimensions, also where only the type of a shape variable has them."""
    if isinstance(x.shape, ShapeExpr):
        return x.shape.values
    return None if x.shape is None else shape_type(x.shape).values


def shape_type(shape: Expr) -> ShapeType:
    ty = shape.ty
    if not isinstance(ty, ShapeType):
        raise IRError(f"expected a shape, got {show(ty)}")
    return ty


def shaped(x: TensorType, dims: Dims | Expr | None, ndim: int = UNKNOWN) -> TensorType:
    """A tensor like `x`, with other dimensions, or else only a rank."""
    return tensor(dims, x.dtype, x.vdevice, ndim)


def tensor(
    dims: Dims | Expr | None, dtype: str | None, device: VDevice | None = None, ndim: int = UNKNOWN
) -> TensorType:
    if dims is None:
        return TensorType(None, dtype, device, ndim)
    return TensorType(dims if isinstance(dims, Expr) else ShapeExpr(tuple(dims)), dtype, device)


def with_dtype(x: TensorType, dtype: str | None) -> TensorType:
    return x if dtype == x.dtype else TensorType(x.shape, dtype, x.vdevice, x.ndim)


def without_shape_variable(x: TensorType) -> TensorType:
    """The type itself, or only its rank if a variable holds its shape."""
    return x if x.shape is None or x.dims is not None else shaped(x, None, x.ndim)


def rank_plus(x: TensorType, change: int) -> int:
    return UNKNOWN if x.ndim == UNKNOWN else x.ndim + change


def axis_of(axis: int, ndim: int) -> int:
    """An axis counted from the front."""
    if not -ndim <= axis < ndim:
        raise IRError(f"axis {axis} is out of range for rank {ndim}")
    return axis % ndim


def axes_of(axes: Iterable[int], ndim: int) -> list[int]:
    found = [axis_of(axis, ndim) for axis in axes]
    if len(set(found)) != len(found):
        raise IRError(f"the axes {list(axes)} name an axis twice")
    return found


def permutation(axes: Sequence[int] | None, ndim: int) -> list[int]:
    return list(reversed(range(ndim))) if axes is None else axes_of(axes, ndim)


def check_axis(x: TensorType, axis: int) -> None:
    if x.ndim != UNKNOWN:
        axis_of(axis, x.ndim)


def replaced(dims: Dims, axis: int, *new: PrimExpr) -> Dims:
    """The dimensions with one replaced by any number of others."""
    axis = axis_of(axis, len(dims))
    return (*dims[:axis], *new, *dims[axis + 1 :])


def broadcast(a: Dims | None, b: Dims | None) -> Dims | None:
    """None when a shape is unknown, or only the values of symbolic dimensions can tell."""
    if a is None or b is None:
        return None
    result = []
    for one, other in zip(reversed(a), reversed(b), strict=False):
        if number(one) == 1:
            result.append(other)
        elif number(other) == 1 or same(one, other):
            result.append(one)
        elif isinstance(one, IntImm) and isinstance(other, IntImm):
            raise IRError(
                f"cannot broadcast {show(a)} with {show(b)}: {one.value} is not {other.value}"
            )
        else:
            return None
    longer = a if len(a) > len(b) else b
    return (*longer[: len(longer) - len(result)], *reversed(result))


def common_dtype(a: str | None, b: str | None) -> str | None:
    if a is None or b is None:
        return None
    if a != b and "bool" not in (data_type(a).kind, data_type(b).kind):
        raise IRError(f"the dtypes differ: {a} and {b}; convert one with R.astype")
    return a


def shared_dtype(*tensors: TensorType) -> str | None:
    """The one dtype of some tensors, or None if that of any is unknown."""
    dtypes = list(dict.fromkeys(x.dtype for x in tensors if x.dtype))
    if len(dtypes) > 1:
        raise IRError(f"the dtypes differ: {dtypes[0]} and {dtypes[1]}; convert one with R.astype")
    return dtypes[0] if all(x.dtype for x in tensors) else None


def shared_rank(*tensors: TensorType) -> int:
    ranks = list(dict.fromkeys(x.ndim for x in tensors if x.ndim != UNKNOWN))
    if len(ranks) > 1:
        raise IRError(f"the ranks differ: {ranks[0]} and {ranks[1]}")
    return ranks[0] if ranks else UNKNOWN


def shared_device(*tensors: TensorType) -> VDevice | None:
    """The device of some tensors, or None if they have several."""
    devices = [x.vdevice for x in tensors if x.vdevice is not None]
    return devices[0] if devices and all(alike(devices[0], d) for d in devices) else None


def common_device(a: VDevice | None, b: VDevice | None) -> VDevice | None:
    if a is None or a.target is None:
        return b
    if b is not None and b.target is not None and not alike(a, b):
        raise IRError("the operands are on different devices; move one with R.to_vdevice")
    return a


def alike(a: object, b: object) -> bool:
    if a is b or a is None or b is None:
        return a is b
    from irdsl.ir.equality import structural_equal

    return structural_equal(a, b)


def require_float(x: TensorType, role: str = "the operand") -> None:
    if x.dtype is not None and not data_type(x.dtype).is_float:
        raise IRError(f"{role} must hold floats, not {x.dtype}")


def require_integer(x: TensorType, role: str = "the indices") -> None:
    if x.dtype is not None and not data_type(x.dtype).is_integer:
        raise IRError(f"{role} must hold integers, not {x.dtype}")


def require_dtype(dtype: str | None, role: str, allowed: str) -> None:
    if dtype is not None and dtype not in allowed.split():
        raise IRError(f"{role} must be {' or '.join(allowed.split())}, not {dtype}")


def require_rank(x: TensorType, role: str, *ranks: int, known: bool = False) -> None:
    if x.ndim not in ranks and (known or x.ndim != UNKNOWN):
        has = "an unknown rank" if x.ndim == UNKNOWN else f"rank {x.ndim}"
        raise IRError(f"{role} must have rank {' or '.join(map(str, ranks))}, but has {has}")
