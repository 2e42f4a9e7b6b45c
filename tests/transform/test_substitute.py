import pytest

import irdsl
from irdsl import relax, tir

HEAD = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((64,), "int32"), n: T.int32):\n'


def kernel(*lines):
    return irdsl.parse(HEAD + "".join(f"    {line}\n" for line in lines))


def test_it_folds():
    function = kernel("for i in range(2):", "    A[i * 2 + n] = T.max(i, 1) + i * n")
    loop = function.body
    assert irdsl.substitute(loop.body, {loop.loop_var: 0}).script().endswith("\nA[n] = 1")
    assert irdsl.substitute(loop.body, {loop.loop_var: 3}).script().endswith("A[6 + n] = 3 + 3 * n")


def test_a_number_takes_the_dtype_of_its_variable():
    i, x = tir.Var("i", "int64"), tir.Var("x", "float16")
    assert irdsl.substitute(i, {i: 3}).dtype == "int64"
    assert irdsl.substitute(i, {i: tir.IntImm("int32", 3)}).dtype == "int64"
    assert irdsl.substitute(x, {x: 3}).dtype == "float16"
    with pytest.raises(irdsl.IRError, match="'i' is int64"):
        irdsl.substitute(i, {i: 0.5})
    with pytest.raises(TypeError, match="only a variable"):
        irdsl.substitute(i, {"i": 1})


def test_all_values_are_put_in_at_once():
    a, b = tir.Var("a"), tir.Var("b")
    assert irdsl.substitute(tir.Sub(a, b), {a: b, b: a}).script() == "b - a"


def test_a_bound_variable_stays():
    loop = kernel("for i in range(4):", "    A[i] = i").body
    assert irdsl.substitute(loop, {loop.loop_var: 0}) is loop


def test_only_the_free_uses_of_a_shadowed_variable_change():
    x = tir.Var("x")
    result = irdsl.substitute(tir.Let(x, x, x), {x: 5})
    irdsl.assert_structural_equal(result, tir.Let(x, 5, x))


def test_a_value_is_not_captured():
    function = kernel("for j in range(4):", "    A[j] = n")
    loop, n = function.body, function.params[1]
    result = irdsl.substitute(loop, {n: loop.loop_var})
    assert result.body.value is loop.loop_var
    assert result.body.indices[0] is result.loop_var is not loop.loop_var


def test_copies_of_a_body_can_stand_side_by_side():
    function = kernel("for i in range(2):", "    t: T.let = i + n", "    A[t] = t")
    loop = function.body
    copies = [irdsl.substitute(loop.body, {loop.loop_var: k}) for k in range(2)]
    expected = kernel("t: T.let = n", "A[t] = t", "u: T.let = 1 + n", "A[u] = u")
    irdsl.assert_structural_equal(function.replace(body=tir.sequence(copies)), expected)


def test_a_definition_still_serves_the_statements_after_it():
    function = kernel("t: T.let = n + 1", "A[t] = 0")
    bind = function.body.seq[0]
    assert irdsl.substitute(bind, {function.params[1]: 1}).var is bind.var


def test_a_division_by_zero_is_left_unfolded():
    loop = kernel("for i in range(2):", "    if i > 0:", "        A[8 // i] = 0").body
    branch = irdsl.substitute(loop.body, {loop.loop_var: 0})
    assert isinstance(branch.then_case.indices[0], tir.FloorDiv)


def test_a_symbolic_dimension_is_replaced_in_types_too():
    text = """
@R.function
def f(x: R.Tensor(({n}, 4), "float32")):
    y = R.concat((x, x))
    return y
"""
    function = irdsl.parse(text.format(n='"n"'))
    result = irdsl.substitute(function, {function.params[0].ty.dims[0]: 3})
    irdsl.assert_structural_equal(result, irdsl.parse(text.format(n=3)))


def test_a_relax_variable_takes_any_expression():
    x, y = (relax.Var(name, relax.TensorType([2], "float32")) for name in "xy")
    result = irdsl.substitute(relax.call("add", x, x), {x: relax.call("exp", y)})
    assert result.script() == "R.add(R.exp(y), R.exp(y))"


def test_a_long_chain():
    total = x = tir.Var("x")
    for _ in range(5000):
        total = tir.Add(total, x)
    assert irdsl.substitute(total, {x: 1}).value == 5001
