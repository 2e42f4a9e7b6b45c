import pytest

import irdsl
from irdsl import relax
from irdsl.dialects.relax.operators.algebra import Fit, call_result, defined_by, erase, fit, join


def types(*texts):
    """The variables n and m, and then some types that may use them."""
    params = ", ".join(f"p{i}: {text}" for i, text in enumerate(["R.Shape([n, m])", *texts]))
    head = 'n = TypeVar("n")\nm = TypeVar("m")\n@R.function\n'
    first, *rest = irdsl.parse(f"{head}def f({params}):\n    return p0\n").params
    return first.ty.values, *(param.ty for param in rest)


@pytest.mark.parametrize(
    ("expected", "actual", "verdict"),
    [
        ("R.Any", "R.Tensor", Fit.ALWAYS),
        ("R.Tensor", "R.Any", Fit.TOO_VAGUE),
        ("R.Tensor", "R.Shape", Fit.NEVER),
        ("R.Tensor((n * 2,))", "R.Tensor((n + n,), 'int8')", Fit.ALWAYS),
        ("R.Tensor((n,))", "R.Tensor((m,))", Fit.UNPROVEN),
        ("R.Tensor((2,))", "R.Tensor(ndim=1)", Fit.UNPROVEN),
        ("R.Tensor((2,))", "R.Tensor", Fit.TOO_VAGUE),
        ("R.Tensor((2,), 'int8')", "R.Tensor((2,))", Fit.TOO_VAGUE),
        ("R.Tensor((2,))", "R.Tensor((3,))", Fit.NEVER),
        ("R.Shape(ndim=2)", "R.Shape([1])", Fit.NEVER),
        ("R.Tuple(R.Any, R.Tensor((n,)))", "R.Tuple(R.Shape, R.Tensor((4,)))", Fit.UNPROVEN),
        ("R.Tuple(R.Any)", "R.Tuple(R.Any, R.Any)", Fit.NEVER),
        ("R.Callable((R.Any,), R.Any, True)", "R.Callable((R.Any,), R.Any, False)", Fit.NEVER),
        ("R.Callable((R.Any,), R.Any, False)", "R.Callable((R.Any,), R.Tensor, True)", Fit.ALWAYS),
    ],
)
def test_fit(expected, actual, verdict):
    assert fit(*types(expected, actual)[1:]) == verdict


@pytest.mark.parametrize(
    ("a", "b", "joined"),
    [
        ("R.Tensor((n, 2), 'int8')", "R.Tensor((n, 2), 'bool')", "R.Tensor((n, 2))"),
        ("R.Tensor((n, 2), 'int8')", "R.Tensor((m, 2), 'int8')", "R.Tensor(dtype='int8', ndim=2)"),
        ("R.Tensor((2,))", "R.Tensor((2, 2))", "R.Tensor"),
        ("R.Shape([n])", "R.Shape([3])", "R.Shape(ndim=1)"),
        ("R.Tuple(R.Tensor, R.Shape)", "R.Tuple(R.Tensor, R.Tensor)", "R.Tuple(R.Tensor, R.Any)"),
        ("R.Tuple(R.Tensor)", "R.Tuple()", "R.Any"),
    ],
)
def test_join(a, b, joined):
    _, a, b, joined = types(a, b, joined)
    assert irdsl.structural_equal(join(a, b), joined)
    assert fit(joined, a) == fit(joined, b) == Fit.ALWAYS


def test_erase_keeps_only_shapes_of_defined_variables():
    (n, m), whole, erased = types(
        "R.Tuple(R.Tensor((n + 1,)), R.Tensor((n, m * 2), 'int8'), R.Shape([m]))",
        "R.Tuple(R.Tensor((n + 1,)), R.Tensor(dtype='int8', ndim=2), R.Shape(ndim=1))",
    )
    assert defined_by([whole]) == [n, m]
    assert irdsl.structural_equal(erase(whole, {n}), erased)
    assert erase(whole, {n, m}) is whole


def test_a_result_is_in_terms_of_the_arguments():
    _, param, ret, arg, result, vague, ranked = types(
        *("R.Tensor((n, m))", "R.Tensor((n + m, 2))"),
        *("R.Tensor((m, m))", "R.Tensor((m * 2, 2))"),
        *("R.Tensor(ndim=2)", "R.Tensor(ndim=2)"),
    )
    function = relax.FuncType((param,), ret)
    assert irdsl.structural_equal(call_result(function, [arg]), result)
    assert irdsl.structural_equal(call_result(function, [vague]), ranked)
    with pytest.raises(irdsl.IRError, match=r"argument 1 must be R\.Tensor\(\(n, m\)\)"):
        call_result(function, [relax.AnyType()])
