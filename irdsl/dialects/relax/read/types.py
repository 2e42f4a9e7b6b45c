"""`R.Tensor(...)` and the other types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from irdsl.dialects import RELAX
from irdsl.dialects.relax.nodes import DTensorType, PrimValueType
from irdsl.dialects.relax.operators.values import as_int, as_ints, as_list, as_scalar, as_value
from irdsl.ir.attrs import describe
from irdsl.ir.expr import Expr, Range, Tuple, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh, VDevice
from irdsl.ir.tensor_types import FuncType, ShapeType, TensorType
from irdsl.ir.types import ANY, VOID, TupleType, Type, prim_type
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import evaluate_text
from irdsl.reader.library import as_type
from irdsl.reader.scope import MISSING
from irdsl.reader.values import Contextual
from irdsl.syntax import tree

from .frame import Body, ReadingContext, new_symbol

MOST_DEVICES = 1 << 20


class TypeName(Contextual):
    """Without a call, it stands for the type that says the least."""

    kind_name = "type"

    def __init__(self, build: Callable[..., object], bare: Type) -> None:
        super().__init__(build)
        self.bare = bare

    def as_type(self) -> Type:
        return self.bare


def dimensions(reader: Reader, shape: object) -> Any:
    """A shape with each string in it read as an expression."""
    if not isinstance(shape, (tuple, list)):
        return shape
    return tuple([_symbolic(reader, dim) if isinstance(dim, str) else dim for dim in shape])


def _symbolic(reader: Reader, text: str, is_dimension: bool = True) -> object:
    """In a signature, a name in quotes is that function's own, whatever it means outside."""
    frame = reader.frame
    known = text in reader.scope.levels[reader.function_level or -1]
    if known or not (isinstance(frame, Body) and frame.declared_later and text.isidentifier()):
        return evaluate_text(reader, text)
    name = tree.Name(text, reader.at.start, reader.at.end)
    found = frame.declared_later(name, is_dimension)
    return new_symbol(reader, name) if found is MISSING else found


def _tensor(
    reader: Reader,
    shape: object = None,
    dtype: str | None = None,
    vdevice: VDevice | str | None = None,
    ndim: int = -1,
) -> TensorType:
    """A model has few distinct types, so one reading shares them."""
    if isinstance(shape, str) and dtype is None:
        shape, dtype = None, shape
    is_plain = type(shape) is tuple and str not in map(type, shape)
    dims: Any = shape if is_plain else dimensions(reader, shape)
    if isinstance(vdevice, str):
        vdevice = ReadingContext(reader).vdevice(vdevice)
    try:
        if type(shape) is tuple:
            return reader.shared(TensorType, dims, dtype, vdevice, ndim)
    except TypeError:  # there is a list among them, or else the error comes again
        pass
    return TensorType(dims.fields if isinstance(dims, Tuple) else dims, dtype, vdevice, ndim)


def _shape(reader: Reader, values: object = None, ndim: int = -1) -> ShapeType:
    return ShapeType(dimensions(reader, values), ndim)


def _tuple(reader: Reader, *fields: object) -> TupleType | Expr:
    """Imported from `tvm.relax`, the same name makes a tuple of values."""
    items = as_list(fields[0]) if len(fields) == 1 else fields
    if items and all(isinstance(item, Expr) and getattr(item, "name", True) for item in items):
        return as_value(tuple(items))
    return TupleType(tuple([as_type(item) for item in items]))


def _callable(
    reader: Reader,
    params: object = None,
    ret: object = None,
    purity: bool | None = None,
    derive_func: str | None = None,
) -> FuncType:
    types = None if params is None else tuple([as_type(param) for param in as_list(params)])
    pure = params is not None if purity is None else purity
    return FuncType(types, ANY if ret is None else as_type(ret), pure, derive_func)


@RELAX.contextual("Prim", "PrimStructInfo")
def _prim(reader: Reader, dtype: str | None = None, value: object = None) -> Type:
    """Up to 0.25 a scalar's type could name its value."""
    if value is not None:
        value = _symbolic(reader, value, is_dimension=False) if isinstance(value, str) else value
        known = as_prim(as_scalar(value))
        return PrimValueType(known.dtype, known)
    if dtype is None:
        raise IRError("R.Prim needs a dtype")
    return prim_type(getattr(dtype, "dtype", dtype))


@RELAX.contextual("DTensor", "dist.DTensor")
def _distributed(
    reader: Reader,
    shape: object = None,
    dtype: str | None = None,
    device_mesh: DeviceMesh | str = "",
    placement: str = "",
    *,
    ndim: int = -1,
) -> DTensorType:
    from irdsl.dialects.relax.operators.families.distributed import as_placement

    mesh = (
        ReadingContext(reader).device_mesh(device_mesh)
        if isinstance(device_mesh, str)
        else device_mesh
    )
    specs = tuple(as_placement(placement).replace(",", "").split())
    return DTensorType(_tensor(reader, shape, dtype, None, ndim), mesh, specs)


@RELAX.function("device_mesh", "dist.device_mesh")
def _device_mesh(shape: object, device_ids: object) -> DeviceMesh:
    extents, count = as_ints(shape), 1
    for extent in extents:
        count = min(count * extent, MOST_DEVICES + 1)
    if not 0 <= count <= MOST_DEVICES:
        raise IRError(f"a mesh has from 0 to {MOST_DEVICES:,} devices")
    ids: Sequence[object]
    if isinstance(device_ids, Range):
        first = as_int(device_ids.min)
        ids, span = range(first, first + as_int(device_ids.extent)), device_ids
    elif isinstance(device_ids, (tuple, list, range)):
        ids, span = device_ids, None
    else:
        raise IRError(f"expected device numbers or an I.Range, got {describe(device_ids)}")
    if len(ids) != count:
        raise IRError(f"a mesh of this shape has {count} devices, not {len(ids)}")
    return DeviceMesh(extents, as_ints(ids), span)


def _tensor_constructor(
    reader: Reader,
    shape: object = None,
    dtype: str = "float32",
    vdevice: VDevice | str | None = None,
    ndim: int = -1,
) -> TensorType:
    """The class in `tvm.relax` has a default dtype, unlike the annotation."""
    return _tensor(reader, shape, dtype, vdevice, ndim)


def _function_constructor(
    reader: Reader, params: object, ret: object, purity: bool = True
) -> FuncType:
    return _callable(reader, params, ret, purity)


OPAQUE_FUNCTION = FuncType(None, ANY, False)
# The annotations, and the classes of `tvm.relax` by their names since 0.26 and before.
TYPE_NAMES = {
    "Any Object AnyType ObjectStructInfo": TypeName(lambda reader: ANY, ANY),
    "Tensor": TypeName(_tensor, TensorType()),
    "TensorType TensorStructInfo": TypeName(_tensor_constructor, TensorType()),
    "Shape ShapeType ShapeStructInfo": TypeName(_shape, ShapeType()),
    "Tuple TupleType TupleStructInfo": TypeName(_tuple, VOID),
    "Callable FuncType": TypeName(_callable, OPAQUE_FUNCTION),
    "FuncStructInfo": TypeName(_function_constructor, OPAQUE_FUNCTION),
}
RELAX.define({name: it for names, it in TYPE_NAMES.items() for name in names.split()})
