"""Whatever the parser's limits let through can be printed."""

import sys

import pytest

import irdsl
from irdsl import tir

TIR = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((8,), "int32"), v: T.int32, c: T.bool):\n'
RELAX = '@R.function\ndef f(x: R.Tensor((4,), "float32"), c: R.Tensor((), "bool")):\n'
BLOCKS = "".join(f'{" " * depth}with T.sblock("b"):\n' for depth in range(1, 98))
DEEP = {
    "calls": f"{TIR} A[0] = {'T.popcount(' * 200}v{')' * 200}",
    "casts": f"{TIR} A[0] = " + 'T.Cast("int32", ' * 200 + "v" + ")" * 200,
    "loads": f"{TIR} A[0] = {'A[' * 200}v{']' * 200}",
    "blocks and calls": f"{TIR}{BLOCKS}{' ' * 98}A[0] = {'T.Select(c, 1, ' * 150}v{')' * 150}",
    "branches": f"{TIR} if c: A[0] = 0\n" + " elif v < 2: A[0] = 1\n" * 240,
    "relax branches": f"{RELAX} if c: y = x\n"
    + " elif c: y = R.exp(x)\n" * 240
    + " else: y = x\n return y",
}


@pytest.mark.parametrize("shape", DEEP)
def test_a_deep_text_round_trips(shape):
    limit, unit = sys.getrecursionlimit(), irdsl.parse(DEEP[shape])
    assert irdsl.structural_equal(irdsl.parse(unit.script()), unit)
    assert sys.getrecursionlimit() == limit


def test_nodes_far_beyond_the_limits_are_refused():
    value = tir.Var("v")
    for _ in range(5000):
        value = tir.Cast("int32", value)
    with pytest.raises(irdsl.IRError, match="nested too deeply"):
        value.script()


@pytest.mark.parametrize("call", ["T.func_attr(%s)", "for i in T.serial(4, annotations=%s): pass"])
def test_a_typed_integer_in_an_attribute_keeps_its_type(call):
    attrs = '{"a": T.int32(1), "b": [T.int32(2), 3]}'
    assert attrs in irdsl.parse(f"{TIR} {call % attrs}\n A[0] = 1").script()
