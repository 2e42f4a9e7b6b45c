"""Tests that need TVM in their own process. test_bridge.py runs them in TVM_PYTHON."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import tvm
from tvm import relax, tirx

import irdsl

EXAMPLES = Path(__file__).parents[2] / "examples"


def kernel(line):
    return irdsl.parse(f'@T.prim_func\ndef f(A: T.Buffer((4,), "int32")):\n    {line}\n')


@pytest.mark.parametrize("name", ["mlp", "matmul", "gated", "stencil", "swish"])
def test_a_round_trip(name):
    unit = irdsl.load(EXAMPLES / f"{name}.tvms")
    live = irdsl.to_tvm(unit)
    assert type(live).__module__.startswith("tvm.")
    irdsl.assert_structural_equal(live, unit)
    assert irdsl.structural_hash(live) == irdsl.structural_hash(irdsl.from_tvm(live))


def test_constants_go_both_ways():
    weights = np.arange(6, dtype="float32").reshape(2, 3)
    function = relax.Function([], relax.const(weights))
    back = irdsl.to_tvm(irdsl.from_tvm(function))
    assert (back.body.body.value.numpy() == weights).all()


@pytest.mark.parametrize(
    ("example", "function", "name"),
    [("unroll", "unroll", "stencil"), ("fuse_silu", "fuse_silu", "swish")],
)
def test_tvm_reads_what_the_example_passes_give(example, function, name):
    transform = runpy.run_path(str(EXAMPLES / f"{example}.py"))[function]
    before = irdsl.to_tvm(irdsl.load(EXAMPLES / f"{name}.tvms"))
    after = transform(before)
    irdsl.assert_structural_equal(irdsl.to_tvm(after), after)
    assert irdsl.diff(before, after)


def test_pieces_of_a_function():
    n = tirx.Var("n", "int64")
    x = relax.Var("x", relax.TensorType((n, 2), "float32"))
    loop = irdsl.to_tvm(kernel("for i in range(4): A[i] = i")).body
    for piece in (n + 1, n, x.ty, relax.op.add(x, x), loop, tvm.ir.PrimType("int8")):
        irdsl.assert_structural_equal(piece, piece)
    assert isinstance(irdsl.from_tvm(loop), irdsl.tir.For)
    assert irdsl.from_tvm(x.ty).dims[0].name == "n"
    assert not irdsl.structural_equal(n + 1, tirx.Var("m", "int64") + 1)


def test_free_variables_are_those_that_tvm_finds():
    live = irdsl.to_tvm(irdsl.load(EXAMPLES / "stencil.tvms"))["blur"]
    ours, theirs = irdsl.from_tvm(live).body, live.body
    for _ in range(2):
        expected = {it.name for it in tirx.analysis.undefined_vars(theirs)}
        assert {it.name for it in irdsl.free_variables(ours)} == expected
        ours, theirs = ours.body, theirs.body
        if isinstance(ours, irdsl.tir.SeqStmt):
            ours, theirs = ours.seq[-1], theirs.seq[-1]


@pytest.mark.parametrize(
    "name", ["utils.contextlib.nullcontext", "entry.inspect.getdoc", "buffer_proxy", "absent"]
)
def test_an_unknown_name_that_is_no_operator_is_refused(name):
    with pytest.raises(irdsl.IRError, match=f"cannot pass 'tirx.{name}'"):
        irdsl.to_tvm(kernel(f'T.{name}("text")'))


def test_a_function_that_is_not_defined_is_refused():
    text = "@R.function\ndef f(x: R.Tensor):\n    y: R.Tensor = elsewhere(x)\n    return y\n"
    with pytest.raises(irdsl.IRError, match="cannot pass 'elsewhere'"):
        irdsl.to_tvm(irdsl.parse(text))


def test_what_tvm_refuses_is_an_error():
    with pytest.raises(irdsl.IRError, match="cannot read this IR"):
        irdsl.to_tvm(kernel("A[T.int32()] = 0"))
