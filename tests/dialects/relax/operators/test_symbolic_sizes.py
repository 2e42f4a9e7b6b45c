import pytest

import irdsl
from irdsl.ir.display import show


def function(shape, *calls):
    lines = "".join(f"    x = {call}\n" for call in calls)
    head = 'n = TypeVar("n")\nm = TypeVar("m")\n@R.function\n'
    params = f's: R.Shape([n, m]), x: R.Tensor({shape}, "float32")'
    return irdsl.parse(f"{head}def f({params}):\n{lines}    return x")


def pool(size, padding=0):
    return f"R.nn.max_pool1d(x, {size}, 2, {padding}, ceil_mode=True)"


@pytest.mark.parametrize(
    ("shape", "calls", "expected"),
    [
        ("(n,)", ["R.strided_slice(x, [0], [n], [-1], [-1])"], "0"),
        ("(n,)", ["R.strided_slice(x, [0], [n], [-n - 1], [-1])"], "n"),
        ("(n,)", ["R.strided_slice(x, [0], [0], [n])"], "n"),
        (
            "(1, 1, n)",
            [pool(3), pool(3)],
            "T.if_then_else(n // 2 + 2 <= n // 4 * 2, n // 4 - 1, n // 4)",
        ),
        ("(1, 1, (n - 3) // 2 + 1)", [pool(2)], "(n - 3) // 4 + 1"),
        ("(1, 1, (n - 1) // 2 + 1)", [pool(3, 1)], "(n + 1) // 4 + 1"),
    ],
)
def test_the_last_extent_has_the_form_that_tvm_gives_it(shape, calls, expected):
    assert show(function(shape, *calls).ret_ty.dims[-1]) == expected


def test_a_shape_that_doubles_with_each_call_is_dropped():
    chain = function("(n, 8)", *["R.strided_slice(x, [0], [1], [-1])"] * 40)
    assert (chain.ret_ty.dims, chain.ret_ty.ndim) == (None, 2)
    assert len(chain.script()) < 50_000


@pytest.mark.parametrize(
    ("shape", "call", "codes"),
    [
        ("(n, 64)", "R.reshape(x, (n, 32))", ["fits-only-empty"]),
        ("(n, m, 4)", "R.reshape(x, (m, 2, n, 4))", ["fits-only-empty"]),
        ("(n * 2, n)", "R.matmul(x, x)", ["fits-only-empty"]),
        ("(n, 64)", "R.reshape(x, (16, 64))", []),
        ("(n, 64)", "R.reshape(x, (n // 2, 128))", []),
        ("(n, m)", "R.reshape(x, (n,))", []),
        ("(n, 64)", "R.reshape(x, (n + 1, 64))", ["type-mismatch"]),
    ],
)
def test_a_call_that_fits_only_empty_tensors_gets_a_warning(shape, call, codes):
    found = irdsl.check(function(shape, call))
    assert [it.code for it in found] == codes
    assert all((it.severity == "warning") == (it.code == "fits-only-empty") for it in found)


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        ("R.sum(x, dim=0)", "axis"),
        ("R.permute_dims(x, axis=[0])", "axes"),
        ("R.mean(x, keepdim=True)", "keepdims"),
        ("R.nn.rms_norm(x, x, eps=0.1)", "epsilon"),
    ],
)
def test_another_name_for_an_argument_gets_a_suggestion(call, meant):
    with pytest.raises(irdsl.ParseError, match=f"did you mean '{meant}'"):
        function("(n,)", call)
