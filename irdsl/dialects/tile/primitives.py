"""The tile primitives: one row each, with the arguments that its node holds, in order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from irdsl.dialects.tir.intrinsics.signature import Signature, is_name
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad, BufferRegion
from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import FloatImm, IntImm, Op, Range
from irdsl.ir.fields import IRError

from .nodes import EXEC_SCOPES, LambdaExpr, TilePrimitiveCall

PREFIX = "tirx.tile."
# The word before a primitive's name says which threads take part. The first of each is printed.
SCOPES = {"tile": "thread", "wg": "warpgroup"} | {name: name for name in EXEC_SCOPES}

UNARY = "dst, src=None"
SCALED = "dst, src=None, bias=None, scale=None"
BINARY = "dst, src1, src2"
REDUCTION = "dst, src, axes=-1, accum=False"

PARAMETERS = {
    **dict.fromkeys(("zero", "reciprocal", "silu", "cast"), UNARY),
    **dict.fromkeys(("copy", "copy_async", "permute_layout"), UNARY),
    **dict.fromkeys(("sqrt", "exp", "exp2", "log2"), SCALED),
    **dict.fromkeys(("add", "sub", "mul", "fdiv", "maximum", "minimum"), BINARY),
    **dict.fromkeys(("sum", "max", "min"), REDUCTION),
    **dict.fromkeys(("fill", "memset"), "dst, value"),
    "fma": "dst, src, scale, bias",
    "select": "dst, true_value, false_value, pred",
    "gemm": "D, A, B, C, transpose_A=False, transpose_B=False, alpha=1.0, beta=0.0",
    "gemm_async": "C, A, B, SFA=None, SFB=None, transA=False, transB=False, accum=False",
    "binary_chain": "output, data, operand0, operand1, op0, op1, reverse1=False",
    "binary_reduce": "binary_output, reduce_output, binary_input1, binary_input2, binary_op, "
    "reduce_op, reduce_axes=-1",
    "unary_reduce": "unary_output, reduce_output, unary_input, unary_op, reduce_op, bias=None, "
    "scale=None, reduce_axes=-1",
    "reduce_negate": "output, input, reduce_axes=-1, accum=False, reduce_op=None",
}
# TVM reads these in a way that its own print of them does not follow.
NEEDS_SOURCE = ("copy", "copy_async", "cast", "silu", "permute_layout")
BY_NAME_FROM = {"gemm_async": 3, "reduce_negate": 2}


def names() -> list[str]:
    return [f"{word}.{name}" for word in SCOPES for name in PARAMETERS]


def region(value: object) -> BufferRegion:
    """A buffer is the whole of itself, and an element a region of one."""
    if isinstance(value, Buffer):
        return BufferRegion(value, tuple(Range(IntImm(it.dtype, 0), it) for it in value.shape))
    if isinstance(value, BufferLoad):
        ranges = (Range(it, IntImm(it.dtype, 1)) for it in value.indices)
        return BufferRegion(value.buffer, tuple(ranges))
    if not isinstance(value, BufferRegion):
        raise IRError(f"expected a buffer or a region, got {describe(value)}")
    return value


def _operand(value: object) -> object:
    if isinstance(value, float):
        return FloatImm("float32", value)
    return region(value) if isinstance(value, Buffer) else value


def _operator(value: object) -> Op:
    if not isinstance(value, Op | str):
        raise IRError(f'expected an operation, such as "add", got {describe(value)}')
    return value if isinstance(value, Op) else Op(PREFIX + value)


def _predicate(value: object) -> LambdaExpr:
    if not isinstance(value, LambdaExpr):
        raise IRError(f"expected a lambda, got {describe(value)}")
    return value


# What a parameter holds follows from its name. Any other is a region or a scalar.
CONVERSIONS: dict[str, Callable[[object], object]] = {
    **dict.fromkeys(("dst", "src", "A", "B", "C", "D", "SFA", "SFB", "data", "input"), region),
    **dict.fromkeys(("output", "binary_output", "unary_output", "reduce_output"), region),
    **dict.fromkeys(("op0", "op1", "binary_op", "unary_op", "reduce_op"), _operator),
    **dict.fromkeys(
        ("axes", "reduce_axes"), lambda it: it if isinstance(it, list | tuple) else [it]
    ),
    "unary_input": region,
    "pred": _predicate,
}


def build(
    name: str, scope: str, args: Sequence[object], kwargs: Mapping[str, object]
) -> TilePrimitiveCall:
    """A call of a primitive. Keywords that are not its parameters configure it."""
    signature = Signature(PARAMETERS.get(name, "*args"))
    config: dict[str, Any] = dict(kwargs)
    workspace, dispatch = config.pop("workspace", None), config.pop("dispatch", None)
    scope = config.pop("scope", None) or scope
    named = {key: config.pop(key) for key in signature.positional if key in config}
    values, _ = signature.bind(_in_node_order(name, list(args)), named)
    held = _converted(signature, values) if name in PARAMETERS else list(map(_operand, values))
    return TilePrimitiveCall(
        Op(PREFIX + name), held, scope, Attrs.convert(workspace), Attrs.convert(config), dispatch
    )


def _in_node_order(name: str, args: list[object]) -> list[object]:
    if name == "gemm_async" and args[3:] and not isinstance(args[3], Buffer | BufferRegion | None):
        args[3:3] = [None, None]
    if name == "reduce_negate" and args[2:] and isinstance(args[2], Op | str):
        args = [*args[:2], *args[3:], *(-1, False)[len(args) - 3 :], args[2]]
    return args


def _converted(signature: Signature, values: list[object]) -> list[object]:
    given = dict(zip(signature.positional, values, strict=True))
    if given.get("src", ...) is None:  # the operation is in place
        given["src"] = given["dst"]
    if given.get("SFA", ...) is None and given["SFB"] is None:
        del given["SFA"], given["SFB"]
    return [CONVERSIONS.get(key, _operand)(value) for key, value in given.items()]


def spell(call: TilePrimitiveCall) -> tuple[str, list[object], dict[str, object]] | None:
    """The script name, arguments and keywords that read back as this call, if any do."""
    name = call.op.name.removeprefix(PREFIX)
    args, keywords = _arguments(name, call)
    if not all(map(is_name, [name, *keywords])) or name in SCOPES:
        return None
    try:
        if not structural_equal(build(name, call.scope, args, keywords), call):
            return None
    except IRError:
        return None
    word = next(word for word, scope in SCOPES.items() if scope == call.scope)
    return f"{word}.{name}", args, keywords


def _arguments(name: str, call: TilePrimitiveCall) -> tuple[list[object], dict[str, object]]:
    args = list(call.args)
    keywords: dict[str, object] = {}
    if name in PARAMETERS:
        args = [it.name.removeprefix(PREFIX) if isinstance(it, Op) else it for it in args]
        while args and args[-1] is None:
            args.pop()
        in_place = len(args) == 2 and PARAMETERS[name].startswith(UNARY) and _same_region(*args)
        if in_place and name not in NEEDS_SOURCE:
            args.pop()
        if name in BY_NAME_FROM and len(args) < 8:
            names, start = list(Signature(PARAMETERS[name]).positional)[-3:], BY_NAME_FROM[name]
            args, keywords = args[:start], dict(zip(names, args[start:], strict=False))
    if call.workspace:
        keywords["workspace"] = call.workspace
    if call.dispatch is not None:
        keywords["dispatch"] = call.dispatch
    return args, keywords | dict(call.config.ordered())


def _same_region(a: object, b: object) -> bool:
    return isinstance(a, BufferRegion) and isinstance(b, BufferRegion) and structural_equal(a, b)
