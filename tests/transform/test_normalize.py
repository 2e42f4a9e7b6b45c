import pytest

import irdsl
from irdsl import relax, tir

MODULE = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor(({rows}, 2), "float32"), flag: R.Tensor((), "bool")):
        with R.dataflow():
            y = {y}
            z = R.concat((y, y))
            R.output(z)
        if flag:
            w = R.exp(z)
        else:
            w = R.abs(z)
        return (w, z)
"""


def module(y="R.nn.silu(x)", rows=4):
    return irdsl.parse(MODULE.format(y=y, rows=rows))


def with_silu(unit, make):
    def swap(node):
        is_silu = isinstance(node, relax.Call) and node.op.name == "relax.nn.silu"
        return make(*node.args) if is_silu else None

    return irdsl.rewrite(unit, swap)


def test_normal_ir_is_returned_as_it_is():
    unit = module()
    assert irdsl.normalize(unit) is unit


def test_nested_calls_are_named():
    edited = with_silu(module(), lambda x: relax.call("multiply", x, relax.call("sigmoid", x)))
    assert [it.code for it in irdsl.check(edited)] == ["not-normalized"]
    irdsl.assert_structural_equal(irdsl.normalize(edited), module("x * R.sigmoid(x)"))


def test_later_types_follow():
    edited = with_silu(module(), lambda x: relax.call("permute_dims", x))
    irdsl.assert_structural_equal(irdsl.normalize(edited), module("R.permute_dims(x)"))


@pytest.mark.parametrize("rows", [1, '"n"'])
def test_types_follow_a_parameter(rows):
    unit, expected = module(), module(rows=rows)
    edited = irdsl.rewrite(unit, {unit["main"].params[0]: expected["main"].params[0]}.get)
    irdsl.assert_structural_equal(irdsl.normalize(edited), expected)


def test_a_caller_follows_its_callee():
    text = """
@I.ir_module
class Module:
    @R.function(private=True)
    def inner(x: R.Tensor((4, 2), "float32")):
        y = {}
        return y

    @R.function
    def main(x: R.Tensor((4, 2), "float32")):
        y = Module.inner(x)
        return y
"""
    edited = with_silu(irdsl.parse(text.format("R.nn.silu(x)")), lambda x: relax.call("sum", x))
    edited = edited.replace(functions=dict(reversed(edited.functions.items())))
    irdsl.assert_structural_equal(irdsl.normalize(edited), irdsl.parse(text.format("R.sum(x)")))


def test_an_operator_that_refuses_is_an_error_with_a_place():
    edited = with_silu(module(), lambda x: relax.call("sum", x))
    with pytest.raises(irdsl.IRError, match=r"<string>:8:\d+: R.concat"):
        irdsl.normalize(edited)


def test_a_function_built_by_hand():
    x = relax.Var("x", relax.TensorType([2], "float32"))
    inner = relax.DataflowVar("lv")
    block = relax.DataflowBlock([relax.VarBinding(inner, relax.Call("relax.exp", [x]))])
    body = relax.SeqExpr([block], relax.Call("relax.abs", [relax.Call("relax.sin", [inner])]))
    expected = irdsl.parse("""
@R.function(private=True)
def f(x: R.Tensor((2,), "float32")):
    with R.dataflow():
        lv = R.exp(x)
        R.output(lv)
    return R.abs(R.sin(lv))
""")
    irdsl.assert_structural_equal(irdsl.normalize(relax.Function([x], body)), expected)


def test_a_sequence_in_a_binding_is_flattened():
    def sequence(x):
        t = relax.DataflowVar("t", x.ty)
        block = relax.DataflowBlock([relax.VarBinding(t, relax.call("exp", x))])
        return relax.SeqExpr([block], relax.call("abs", t))

    result = irdsl.normalize(with_silu(module(), sequence))
    irdsl.assert_structural_equal(result, module("R.abs(R.exp(x))"))


def test_a_repeated_definition_gets_a_variable_of_its_own():
    head = '@T.prim_func\ndef f(A: T.Buffer((4,), "int32")):\n'
    body = "    t: T.let = A[0]\n    for i in range(4):\n        A[i] = t\n"
    once = irdsl.parse(head + body)
    twice = once.replace(body=tir.sequence([once.body, once.body]))
    irdsl.assert_structural_equal(irdsl.normalize(twice), irdsl.parse(head + body + body))
