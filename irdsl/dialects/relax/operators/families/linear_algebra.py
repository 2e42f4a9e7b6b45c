"""Products of matrices and tensors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from math import prod

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, IntImm, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

from ..meaning import Array, CallInfo, np, widened
from ..operator import Mismatch, Parts, abbreviation
from ..parameters import DTYPE, TENSOR, TENSORS, TEXT
from ..shapes import (
    ONE,
    UNKNOWN,
    Dims,
    broadcast,
    common_dtype,
    differ,
    require_rank,
    shared_device,
    shared_dtype,
    tensor,
)
from ..sharding import matmul_axes
from ..table import build, row


def _matmul(x1: TensorType, x2: TensorType, out_dtype: str | None) -> Type:
    dtype, device = out_dtype or common_dtype(x1.dtype, x2.dtype), shared_device(x1, x2)
    if UNKNOWN in (x1.ndim, x2.ndim):
        return tensor(None, dtype, device)
    if 0 in (x1.ndim, x2.ndim):
        raise IRError("a scalar has no matrix product; use R.multiply")
    ndim = max(x1.ndim, x2.ndim, 2) - (x1.ndim == 1) - (x2.ndim == 1)
    a, b = x1.dims, x2.dims
    if a is None or b is None or (batch := broadcast(a[:-2], b[:-2])) is None:
        return tensor(None, dtype, device, ndim)
    inner = b[-2:][0]
    if differ(a[-1], inner):
        raise IRError(f"cannot multiply {show(a)} by {show(b)}: {show(a[-1])} is not {show(inner)}")
    return tensor((*batch, *a[-2:-1], *b[1:][-1:]), dtype, device)


def _outer(x1: TensorType, x2: TensorType) -> Type:
    require_rank(x1, "x1", 1, known=True)
    require_rank(x2, "x2", 1, known=True)
    return tensor(x1.dims and x2.dims and (*x1.dims, *x2.dims), x1.dtype, None, 2)


def _einsum(operands: Sequence[TensorType], subscripts: str) -> Type:
    shared_dtype(*operands)
    dtype, device = operands[0].dtype, shared_device(*operands)
    for x in operands:
        if x.dims is None:
            return tensor(None, dtype, device, x.ndim)
    text, arrow, output = subscripts.replace(" ", "").replace("...", "*").partition("->")
    inputs = text.split(",")
    if len(inputs) != len(operands) or not all(re.fullmatch(_TERM, t) for t in (*inputs, output)):
        raise IRError(f"the subscripts {subscripts!r} do not describe {len(operands)} operands")
    extents: dict[str, Dims] = {}
    for term, x in zip(inputs, operands, strict=True):
        for label, dims in _labelled(term, x.dims or ()):
            extents[label] = _stretched(extents.get(label, ()), dims)
    if not arrow:
        output = "".join(sorted(k for k in extents if k == "*" or text.count(k) == 1))
    if not set(output) <= {*extents, "*"} or len(set(output)) != len(output):
        raise IRError(f"the output of {subscripts!r} must name axes of the inputs, each once")
    return tensor([extent for label in output for extent in extents.get(label, ())], dtype, device)


_TERM = r"[a-zA-Z]*(\*[a-zA-Z]*)?"


def _labelled(term: str, dims: Dims) -> Iterable[tuple[str, Dims]]:
    """Each label with its axes: one, or for an ellipsis all that are left over."""
    spare = len(dims) - len(term)
    if spare < -1 if "*" in term else spare:
        raise IRError(f"the subscript {term.replace('*', '...')!r} does not fit {show(dims)}")
    start = 0
    for label in term:
        end = start + 1 + spare * (label == "*")
        yield label, dims[start:end]
        start = end


def _stretched(a: Dims, b: Dims) -> Dims:
    """As `broadcast`, but of two unrelated symbolic dimensions it takes the larger."""
    a, b = ([ONE] * (max(len(a), len(b)) - len(dims)) + list(dims) for dims in (a, b))
    return [_larger(one, other) for one, other in zip(a, b, strict=True)]


def _larger(a: PrimExpr, b: PrimExpr) -> PrimExpr:
    if found := broadcast([a], [b]):
        return found[0]
    return b if isinstance(a, IntImm) else a if isinstance(b, IntImm) else fold.maximum(a, b)


def _finish_linear(parts: Parts) -> None:
    data, weight, *bias = parts.args
    call = _step("matmul", data, _step("permute_dims", weight), **parts.attrs)
    parts.become(_step("add", call, *bias) if bias else call)


def _step(name: str, *args: Expr, **attrs: object) -> Call:
    """A call that its rule refuses is kept, for `check` to report."""
    try:
        return build(name, *args, **attrs)
    except Mismatch as refusal:
        return refusal.call


def _multiply_matrices(*operands: Array, call: CallInfo) -> object:
    a, b = (widened(x.astype(call.dtype, copy=False)) for x in operands)
    call.charge(prod(call.shape) * a.shape[-1])
    return a @ b


def _contract(operands: Sequence[Array], subscripts: str, call: CallInfo) -> object:
    terms = subscripts.replace(" ", "").partition("->")[0].split(",")
    extents: dict[str, int] = {}
    for term, x in zip(terms, operands, strict=True):
        first, _, last = term.partition("...")
        extents.update(zip(first, x.shape, strict=False))
        extents.update(zip(last[::-1], x.shape[::-1], strict=False))
    call.charge(prod(extents.values()))
    return np.einsum(subscripts, *map(widened, operands), optimize=len(operands) > 1)


row(
    "matmul",
    "The matrix product, with batch axes broadcast as in NumPy.",
    _matmul,
    _multiply_matrices,
    shards=matmul_axes,
    x1=TENSOR,
    x2=TENSOR,
    out_dtype=DTYPE(),
)
row(
    "outer",
    "The outer product of vectors.",
    _outer,
    lambda a, b: a[:, None] * b,
    x1=TENSOR,
    x2=TENSOR,
)
row(
    "einsum",
    "A sum of products, in Einstein notation.",
    _einsum,
    _contract,
    operands=TENSORS,
    subscripts=TEXT,
)
row(
    "linear",
    "Short for the product of data and the transposed weight, plus the bias.",
    abbreviation,
    None,
    data=TENSOR,
    weight=TENSOR,
    bias=TENSOR(),
    out_dtype=DTYPE(),
    finish=_finish_linear,
)
