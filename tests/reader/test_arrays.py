"""NumPy's literal arrays in `R.const`."""

import pytest

import irdsl
from irdsl import relax


def constant(arguments):
    text = f"import numpy as np\n@R.function\ndef f():\n    return R.const({arguments})\n"
    return irdsl.parse(text).body.body


@pytest.mark.parametrize(
    ("arguments", "values", "dtype"),
    [
        ("np.array([1, 2])", [1, 2], "int32"),
        ("np.array([[0.5], [2]])", [[0.5], [2.0]], "float32"),
        ('np.array([1, 2]), "int64"', [1, 2], "int64"),
        ('np.array([1.9, 2]).astype("int8")', [1, 2], "int8"),
        ("np.asarray([1, 2], dtype=np.float16)", [1.0, 2.0], "float16"),
        ("tvm.runtime.tensor(np.zeros((1, 2)))", [[0.0, 0.0]], "float64"),
        ('np.ones(2, "uint8")', [1, 1], "uint8"),
        ("np.arange(4).reshape(-1, 2)", [[0, 1], [2, 3]], "int32"),
        ("np.float32(0.1)", 0.1, "float32"),
    ],
)
def test_an_array_is_the_constant_that_tvm_makes_of_it(arguments, values, dtype):
    assert irdsl.structural_equal(constant(arguments), relax.const(values, dtype))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("np.array([[1], [2, 3]])", "one length"),
        ("np.arange(4).reshape(3)", "do not fill"),
        ("np.zeros((10**6, 10**6))", "only running Python"),
        ("np.random.rand(2)", "only running Python"),
        ("np.ones(2).T", "only running Python"),
    ],
)
def test_an_array_that_cannot_be_made(arguments, message):
    with pytest.raises(irdsl.ParseError, match=message):
        constant(arguments)
