"""The intrinsics by script name and by operator, and the spelling of their calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache

from irdsl.dialects import TIR
from irdsl.dialects.tir.nodes.prim import Call, Verbatim, op_name
from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.expr import Expr, GlobalVar, IntImm, Op, StringImm, Variable
from irdsl.ir.fields import IRError

from . import numeric
from .generic import generic_arguments, generic_call
from .intrinsic import (
    WRITES,
    Function,
    Intrinsic,
    as_operands,
    plain,
    python_value,
    same_type,
    to_type,
    type_argument,
)
from .signature import is_name

Spelling = tuple[str, list[object], dict[str, object]]

# TVM 0.27 files these under `prim.`. Nodes say `tirx.` for every intrinsic.
SHARED_WITH_RELAX = ("ceil", "clz", "if_then_else", "likely", "log2", "vscale")
DEVICE_SPACES = ("cuda", "ptx_legacy", "ptx", "s_tir", "nvshmem", "nki")
DEVICE_PREFIXES = (*DEVICE_SPACES, "metal", "webgpu", "cooperative_tensor")

_by_name: dict[str, Function] = {}
_by_op: dict[str, Intrinsic] = {}


def register(*rows: Function) -> None:
    """Add rows to the table. A name that is taken keeps its row."""
    _load_runtime()
    _add(*rows)


def _add(*rows: Function) -> None:
    for row in rows:
        if _by_name.setdefault(row.name, row) is row and isinstance(row, Intrinsic):
            _by_op.setdefault(row.op_name, row)
        outer, _, member = row.name.rpartition(".")
        if outer in _by_name:
            _by_name[outer].members[member] = row


@cache
def _load_runtime() -> None:
    from .runtime import ROWS

    _add(*ROWS)


@cache
def _load_devices() -> None:
    from .devices import ROWS

    register(*ROWS)


def lookup(name: str) -> Callable[..., Expr] | None:
    """The function that a script name, such as `exp` or `cuda.cta_sync`, stands for."""
    if name not in _by_name and name not in TIR.namespaces:  # nearly every block has `T.axis`
        _load_runtime()
        if name.startswith(DEVICE_PREFIXES):
            _load_devices()
    return _by_name.get(name) or _instruction(name)


def _instruction(name: str) -> Intrinsic | None:
    parts = name.split(".")
    if parts[0] != "ptx" or not all(map(is_name, parts)):
        return None
    from .ptx import Instruction

    return Instruction(name)


def names() -> Iterable[str]:
    _load_devices()
    return list(_by_name)


def row_of(op: str) -> Intrinsic | None:
    if op not in _by_op:
        _load_runtime()
    if op not in _by_op:
        _load_devices()
    return _by_op.get(op) or _instruction(op.removeprefix("tirx."))


def is_known(op: str) -> bool:
    row = row_of(op)
    return row.known if row else op == "tirx.buffer_data"


def is_pure(op: str) -> bool:
    """Whether a call changes nothing. It may still read memory."""
    row = row_of(op)
    return row.effect != WRITES if row else op == "tirx.buffer_data"


def fault(call: Call) -> str | None:
    """Why TVM would refuse the call of an intrinsic by its name."""
    row = row_of(call.op.name) if isinstance(call.op, Op) and call.args else None
    return row.fault(call) if row else None


def spell(call: Call, is_free: Callable[[str], bool] = lambda name: True) -> Spelling:
    """The script name, arguments and keywords that read back as a call of an operator.

    An unknown operator goes by its own name only if that means nothing else, as `is_free` says.
    """
    assert isinstance(call.op, Op)
    op, name = call.op.name, call.op.name.removeprefix("tirx.")
    row = row_of(op)
    if (row or is_free(name)) and (spelling := _by_its_name(call, row, name)):
        return spelling
    op = f"prim.{name}" if op != name and name in SHARED_WITH_RELAX else op
    if call.attrs:
        options: dict[str, object] = {"attrs": call.attrs, "ret_ty": type_argument(call.ty)}
        return "Call", [op, list(call.args)], options
    return "call_intrin", [type_argument(call.ty), op, *call.args], {}


def _by_its_name(call: Call, row: Intrinsic | None, name: str) -> Spelling | None:
    try:
        if row:
            args, keywords = row.to_arguments(call)
            usable = row.named and _same_call(row(*args, **keywords), call) and not row.fault(call)
        else:
            args, keywords = generic_arguments(call)
            usable = all(map(is_name, name.split("."))) and name not in _by_name
            usable = usable and _same_call(generic_call(name, args, keywords), call)
    except (TypeError, ValueError):  # IRError is both
        return None
    usable = usable and all(map(is_name, keywords))
    return (row.name if row else name, args, keywords) if usable else None


def _same_call(read: Expr, call: Call) -> bool:
    if not (isinstance(read, Call) and same_type(read.ty, call.ty)):
        return False
    if read.args == call.args and read.attrs == call.attrs:
        return op_name(read) == op_name(call)
    return _outline(read) == _outline(call)


def _outline(call: Call) -> object:
    """A call's parts, with constants by value and other operands by identity."""
    args = [
        (it.dtype, it.value) if isinstance(it, IntImm | StringImm | Verbatim) else it
        for it in call.args
    ]
    return op_name(call), args, call.attrs


def _operator(value: object) -> Expr:
    """An operator by any of its names: `prim.ceil`, or `tirx.cuda_cta_sync` with no dot."""
    if isinstance(value, Op | GlobalVar | Variable):
        return value
    if not isinstance(name := plain(value), str):
        raise IRError(f"expected the name of an operator, got {describe(value)}")
    space, _, member = name.partition(".")
    if space == "prim" and member in SHARED_WITH_RELAX:
        return Op(f"tirx.{member}")
    dotted = [
        f"tirx.{it}.{member[len(it) + 1 :]}"
        for it in DEVICE_SPACES
        if name.startswith(f"tirx.{it}_")
    ]
    return Op(dotted[0] if dotted and row_of(dotted[0]) else name)


def _call(
    op: object, args: object, attrs: object, ty_args: object, span: object, ret_ty: object
) -> Call:
    if not isinstance(args, list | tuple) or ty_args:
        raise IRError("T.Call takes an operator and a list of operands")
    return Call(
        to_type(ret_ty), _operator(op), as_operands(args), Attrs.convert(python_value(attrs))
    )


def _call_intrin(dtype: object, op: object, *args: object, attrs: object) -> Call:
    return _call(op, args, attrs, None, None, dtype)


_add(
    *numeric.ROWS,
    Function("Call", "op, args, attrs=None, ty_args=None, span=None, ret_ty='void'", _call),
    Function("call_intrin", "dtype, func_name, *args, attrs=None", _call_intrin),
)
