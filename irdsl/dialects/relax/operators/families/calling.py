"""Calls of kernels, packed functions and closures, and operators with effects."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from irdsl.dialects.relax.nodes import Call, DTensorType, ExternFunc, undistributed
from irdsl.ir.attrs import Attrs
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, GlobalVar, Op, StringImm, Tuple
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import FuncType, TensorType
from irdsl.ir.types import ANY, VOID, PrimType, TupleType, Type

from ..algebra import Fit, fit
from ..meaning import Array, BoundFunction, Control, Frame, OperandError, Shape
from ..operator import Parts, Spelling
from ..parameters import FUNCTION, INTS, TEXT, TYPES, VALUE, VALUES, Parameter, attribute, operand
from ..shapes import same_shape
from ..table import from_ty_args, row
from ..values import as_list, as_types, as_value, refuse

DICT_ATTRS = "ir.DictAttrs"


def _as_arguments(value: object) -> Expr:
    """A lone argument needs no tuple around it."""
    found = as_value(value)
    return found if isinstance(found.ty, TupleType) else Tuple((found,))


def _as_outputs(value: object) -> tuple[Type, ...]:
    types = as_types(value)
    return types if len(types) == 1 else (TupleType(types),)


ARGUMENTS = operand(_as_arguments)
OUTPUTS = Parameter("types", _as_outputs)


def anything(*_: object, **__: object) -> Type:
    return ANY


def nothing(*_: object, **__: object) -> Type:
    return VOID


def fields_of(ty: Type) -> tuple[Type, ...]:
    return ty.fields if isinstance(ty, TupleType) else (ty,)


def _outputs(*_: Expr, ty_args: tuple[Type, ...], **__: object) -> Type:
    """The caller allocates the outputs, so it must know their shapes."""
    if len(ty_args) != 1:
        raise IRError("it needs exactly one out_ty")
    for output in fields_of(ty_args[0]):
        inner = undistributed(output)
        if not isinstance(inner, TensorType) or inner.dims is None:
            raise IRError(f"an output must be a tensor of known shape, not {show(output)}")
    return ty_args[0]


def _kernel(callee: Expr, args: Expr, *, ty_args: tuple[Type, ...], **_: object) -> Type:
    if not isinstance(callee, GlobalVar):
        raise IRError("the callee must be a function of the module; others need R.call_dps_packed")
    return _outputs(ty_args=ty_args)


def _kernel_in_place(
    callee: Expr, args: Expr, *, ty_args: tuple[Type, ...], inplace_indices: Sequence[int]
) -> Type:
    result = _kernel(callee, args, ty_args=ty_args)
    _check_in_place(fields_of(result), fields_of(args.ty), inplace_indices, _interchangeable)
    return result


def _interchangeable(a: Type, b: Type) -> bool:
    if not (isinstance(a, TensorType) and isinstance(b, TensorType)):
        return False
    return a.dtype is not None and a.dtype == b.dtype and same_shape(a.shape, b.shape)


def _packed(callee: Expr, *_: Expr, ty_args: tuple[Type, ...], **__: object) -> Type:
    ty = callee.ty
    if not isinstance(ty, FuncType) or ty.params is not None:
        raise IRError(f"the callee must be a packed function, not {show(ty)}")
    return from_ty_args(ty_args=ty_args) if ty.derive_func else ty.ret


def _packed_in_place(
    callee: Expr, *args: Expr, ty_args: tuple[Type, ...], inplace_indices: Sequence[int]
) -> Type:
    result = _packed(callee, ty_args=ty_args)
    outputs = (result,) if len(inplace_indices) == 1 else fields_of(result)
    given = [arg.ty for arg in args]
    _check_in_place(outputs, given, inplace_indices, lambda a, b: fit(a, b) == Fit.ALWAYS)
    return result


def _check_in_place(
    outputs: Sequence[Type],
    args: Sequence[Type],
    indices: Sequence[int],
    fits: Callable[[Type, Type], bool],
) -> None:
    """Each output overwrites the argument at its index, unless that is -1."""
    used = [index for index in indices if index != -1]
    if len(indices) != len(outputs):
        raise IRError(f"there are {len(outputs)} outputs, but {len(indices)} inplace_indices")
    if not used or len(set(used)) != len(used) or not all(0 <= i < len(args) for i in used):
        raise IRError(
            f"inplace_indices must name at least one of the {len(args)} arguments, and none twice"
        )
    for output, i in zip(outputs, indices, strict=True):
        if i != -1 and not fits(output, args[i]):
            raise IRError(f"{show(output)} cannot be written in the place of {show(args[i])}")


def _builtin(*_: Expr, ty_args: tuple[Type, ...]) -> Type:
    if len(ty_args) > 1:
        raise IRError("it takes at most one type in ty_args")
    return ty_args[0] if ty_args else VOID


def _assertion(condition: Expr, *_: Expr) -> Type:
    ty = condition.ty
    scalar = isinstance(ty, PrimType) or (isinstance(ty, TensorType) and ty.ndim <= 0)
    if not scalar or condition.dtype not in ("bool", None):
        raise IRError(f"the condition must be one boolean, not {show(ty)}")
    return VOID


def _finish_packed(parts: Parts) -> None:
    """The function is the callee. Attributes name their class first, as TVM prints them."""
    parts.op = parts.args.pop(0)
    if not isinstance(parts.op, ExternFunc):
        raise refuse("the name of a packed function first", parts.op)
    key = parts.attrs.pop("attrs_type_key") or DICT_ATTRS
    if key != DICT_ATTRS:
        parts.attrs = {"attrs_type_key": key, **parts.attrs}
    elif parts.attrs:
        parts.attrs = {"attrs_type_key": key, **dict(sorted(parts.attrs.items()))}


def _finish_kernel(parts: Parts) -> None:
    parts.op = Op("relax.call_tir")


def _finish_python(parts: Parts) -> None:
    """People write `(name, *args, out_ty=)`; TVM prints `(name, args, ty_args=)`."""
    name, *args = parts.args
    outputs = parts.attrs.pop("out_ty")
    if outputs is not None:
        parts.args, parts.ty_args = [name, Tuple(tuple(args))], outputs


def _finish_assertion(parts: Parts) -> None:
    """People write `(condition, [values], format)`; TVM prints `(condition, *values, format=)`."""
    condition, text, *values = parts.args
    values += parts.attrs.pop("format_args") or ()
    if len(values) == 2 and isinstance(values[1], StringImm) and text is NO_FORMAT:
        text = values.pop()
    if len(values) == 1 and isinstance(values[0], Tuple):
        values = list(values[0].fields)
    parts.args = [condition, text, *values]


def _named_callee(call: Call, spelling: Spelling) -> Spelling:
    if spelling.args and isinstance(callee := spelling.args[0], ExternFunc):
        spelling.args[0] = callee.global_symbol
    return spelling


def _spell_packed(call: Call, spelling: Spelling) -> Spelling:
    spelling.args.insert(0, call.op)
    return _named_callee(call, spelling)


def _spell_outputs(call: Call, spelling: Spelling) -> Spelling:
    name, args, kwargs = _named_callee(call, spelling)
    if len(call.ty_args) != 1:
        return spelling
    del kwargs["ty_args"]
    if not kwargs.get("te_grad_kwargs"):
        kwargs.pop("te_grad_kwargs", None)
    outputs = fields_of(call.ty_args[0])
    if name == "call_tir" and any(isinstance(output, DTensorType) for output in outputs):
        name = "dist.call_tir"
    # A list of one type would read back as that type.
    out_ty = call.ty_args[0] if len(outputs) == 1 else list(outputs)
    return Spelling(name, args, {"out_ty": out_ty, **kwargs})


def _spell_format(call: Call, spelling: Spelling) -> Spelling:
    name, args, kwargs = spelling
    position = 1 if name == "assert_op" else 0
    if len(args) > position:
        kwargs["format"] = args.pop(position)
    if position and len(args) > 1 and isinstance(args[-1], Tuple | StringImm):
        args[1:] = [args[1:]]  # or else they would read back as the list, or as the format
    return spelling


@Control
def _call_with_outputs(frame: Frame, call: Call, callee: object, args: Sequence[object]) -> object:
    """The outputs follow the arguments, apart from those that overwrite one."""
    types = fields_of(call.ty_args[0])
    places = call.attrs.get("inplace_indices") or [-1] * len(types)
    outputs = [frame.allocate(t) if i < 0 else args[i] for t, i in zip(types, places, strict=True)]
    fresh = [output for output, i in zip(outputs, places, strict=True) if i < 0]
    frame.invoke(callee, [*args, *fresh], call)
    return tuple(outputs) if isinstance(call.ty_args[0], TupleType) else outputs[0]


@Control
def _call_with_rest(frame: Frame, call: Call, callee: object, *args: object) -> object:
    return frame.invoke(callee, args, call)


@Control
def _call_with_tuple(frame: Frame, call: Call, callee: object, args: Sequence[object]) -> object:
    return frame.invoke(callee, args, call)


@Control
def _call_with_extents(frame: Frame, call: Call, callee: object, args: Sequence[object]) -> object:
    *tensors, last = args
    return frame.invoke(callee, [*tensors, *(last if isinstance(last, Shape) else [last])], call)


def _formatted(text: str, values: Sequence[object]) -> str:
    """Only empty fields are filled, since `str.format` would let a script read attributes."""
    rest = iter(values)
    filled = re.sub(r"\{\}", lambda field: str(next(rest, field[0])), text)
    return filled if text else " ".join(map(str, values))


@Control
def _print(frame: Frame, call: Call, text: str, *values: object) -> object:
    print(_formatted(text, values))
    return ()


@Control
def _assert(frame: Frame, call: Call, condition: Array, text: str, *values: object) -> object:
    if not condition:
        detail = _formatted(text, values)
        raise OperandError("the condition is false" + (detail and f": {detail}"), "assertion")
    return ()


NO_FORMAT = StringImm("")
_kernel_call = partial(row, gvar=FUNCTION, args=ARGUMENTS, respell=_spell_outputs)
_packed_call = partial(row, func=FUNCTION, args=VALUES, respell=_named_callee)
_closure_call = partial(row, closure=VALUE, args=ARGUMENTS, ty_args=TYPES())

_kernel_call(
    "call_tir",
    "Allocates the outputs, and calls a kernel with the arguments followed by them.",
    _kernel,
    _call_with_outputs,
    out_ty=OUTPUTS,
)
_kernel_call(
    "dist.call_tir_local_view",
    "Calls a kernel on each worker's own shards.",
    _kernel,
    None,
    out_ty=OUTPUTS,
)
row(
    "dist.call_tir",
    "R.call_tir, for distributed tensors.",
    _kernel,
    _call_with_outputs,
    func=FUNCTION,
    args=ARGUMENTS,
    out_ty=OUTPUTS,
    finish=_finish_kernel,
)
_kernel_call(
    "call_tir_inplace",
    "Calls a kernel that writes some of its outputs over its arguments.",
    _kernel_in_place,
    _call_with_outputs,
    inplace_indices=INTS,
    out_ty=OUTPUTS,
)
_kernel_call(
    "call_tir_with_grad",
    "R.call_tir, with the name of a registered gradient.",
    _kernel,
    _call_with_outputs,
    out_ty=OUTPUTS,
    te_grad_name=TEXT,
    te_grad_kwargs=attribute(Attrs.convert)({}),
)
row(
    "call_dps_packed",
    "Allocates the outputs, and calls a packed function with the arguments followed by them.",
    _outputs,
    _call_with_outputs,
    func=FUNCTION,
    args=ARGUMENTS,
    out_ty=OUTPUTS,
    respell=_spell_outputs,
)
row(
    "call_py_func",
    "Calls a registered Python function.",
    _outputs,
    _call_with_tuple,
    py_func_name=VALUE,
    args=VALUES,
    out_ty=Parameter("option", _as_outputs)(),
    ty_args=TYPES(),
    finish=_finish_python,
)
_packed_call(
    "call_packed",
    "Calls a packed function, which may have side effects.",
    from_ty_args,
    _call_with_rest,
    attrs_type_key=TEXT(),
    ty_args=TYPES(),
    pure=False,
    open=True,
    finish=_finish_packed,
    respell=_spell_packed,
)
_packed_call(
    "call_pure_packed",
    "Calls a packed function that has no side effects.",
    _packed,
    _call_with_rest,
    ty_args=TYPES(),
)
_packed_call(
    "call_inplace_packed",
    "Calls a packed function that writes its results over some of its arguments.",
    _packed_in_place,
    _call_with_rest,
    inplace_indices=INTS,
    ty_args=TYPES(),
)
_packed_call(
    "call_builtin_with_ctx",
    "Calls a built-in function of the virtual machine.",
    _builtin,
    _call_with_tuple,
    args=ARGUMENTS,
    ty_args=TYPES(),
    pure=False,
)
row(
    "vm.call_tir_dyn",
    "Calls a kernel, with the last argument, a shape, unpacked into numbers.",
    nothing,
    _call_with_extents,
    func=VALUE,
    args=VALUE,
    pure=False,
)
row(
    "make_closure",
    "A function with its last arguments bound.",
    anything,
    Control(lambda frame, call, callee, args: BoundFunction(callee, args)),
    func=VALUE,
    args=ARGUMENTS,
)
_closure_call("invoke_closure", "Calls a closure.", from_ty_args, _call_with_tuple, pure=False)
_closure_call("invoke_pure_closure", "Calls a pure closure.", from_ty_args, _call_with_tuple)
row("null_value", "The null object.", anything, Control(lambda frame, call: None))
row(
    "print",
    "Prints values when the program runs.",
    nothing,
    _print,
    values=VALUES,
    format=VALUE(NO_FORMAT),
    pure=False,
    order=["format"],
    respell=_spell_format,
)
row(
    "assert_op",
    "Stops the program with a message unless the condition holds.",
    _assertion,
    _assert,
    condition=VALUE,
    values=VALUES,
    format_args=Parameter(
        "option", lambda values: [as_value(value) for value in as_list(values)]
    )(),
    format=VALUE(NO_FORMAT),
    pure=False,
    order=["condition", "format"],
    finish=_finish_assertion,
    respell=_spell_format,
)
