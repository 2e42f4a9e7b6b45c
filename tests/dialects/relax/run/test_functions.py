import numpy as np
import pytest

import irdsl
from irdsl import relax
from irdsl.dialects.relax.operators import table

X = np.arange(4, dtype="float32")
KERNELS = """
    @T.prim_func(s_tir=True)
    def double(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
        for i in range(4):
            B[i] = A[i] * 2.0

    @T.prim_func(s_tir=True)
    def first_three(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
        for i in range(3):
            B[i] = A[i]

    @T.prim_func(s_tir=True)
    def negate(A: T.Buffer((4,), "float32")):
        for i in range(4):
            A[i] = 0.0 - A[i]

    @R.function
    def plus(a: R.Tensor(("k",), "float32"), b: R.Tensor(("k",), "float32")):
        return R.add(a, b)
"""
VECTOR = 'R.Tensor((4,), "float32")'


def run(body, *args, params=f"x: {VECTOR}", **options):
    """Runs `main`, whose body starts at line 5. `V` stands for the type of a vector of 4."""
    lines = "\n".join(f"        {line}" for line in body.replace("(V)", f"({VECTOR})").split("\n"))
    text = f"@I.ir_module\nclass M:\n    @R.function(pure=False)\n    def main({params}):\n{lines}"
    module = irdsl.parse(text.replace("=V", f"={VECTOR}") + KERNELS)
    return irdsl.run(module, *(args or [X.copy()]), **options)


def failure(body, *args, **options):
    with pytest.raises(irdsl.RunError) as caught:
        run(body, *args, **options)
    return caught.value


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return R.call_tir(M.double, (x,), out_ty=V)", 2 * X),
        ("return M.plus(x, R.const([1.0, 1.0, 1.0, 1.0]))", X + 1),
        ('return R.call_dps_packed("double", (x,), out_ty=V)', 2 * X),
        ("t = (x, (R.negative(x), x))\nreturn t[1][0]", -X),
        (
            "y = R.reshape(x, (4,))\n"
            "z = R.call_tir_inplace(M.negate, (y,), 0, out_ty=V)\nreturn x - z",
            2 * X,
        ),
        ("c = R.make_closure(M.plus, (x,))\nreturn R.invoke_closure(c, (x,), ty_args=V)", 2 * X),
        (
            "y = R.call_tir(M.first_three, (x,), out_ty=V)\n"
            "return R.strided_slice(y + y, [0], [0], [3])",
            2 * X[:3],
        ),
        ('return R.call_pure_packed("relax.run.nonzero", x, ty_args=R.Tensor)', [[1, 2, 3]]),
        ("return R.inspect.tensor_shape_i(x, 0)", 4),
        ("return R.inspect.tensor_dtype_code(x)", 2),
        ("return R.inspect.tensor_elem_offset(R.memory.view(x, (2,), relative_byte_offset=8))", 2),
    ],
)
def test_results(body, expected):
    np.testing.assert_array_equal(run(body), expected, strict=True)


def test_symbolic_sizes_come_from_parameters_and_casts():
    body = """m = T.int64()
y = R.match_cast(R.unique(b), R.Tensor((m,), "float32"))
return R.shape([n, m * 10])"""
    params = 'a: R.Tensor(("n * 2",), "float32"), b: R.Tensor(("n",), "float32")'
    assert run(body, X, np.ones(2, "float32"), params=params) == (2, 10)
    error = failure(body, X, X, params=params)
    assert (error.is_fault, error.code) == (False, "bad-argument")
    assert "argument 'a'" in error.message and "where n * 2 is 8" in error.message


@pytest.mark.parametrize(("flag", "expected"), [(True, -X), (np.array(False), X)])
def test_branches(flag, expected):
    body = "if c:\n    y = R.negative(x)\nelse:\n    y = x\nreturn y"
    result = run(body, X, flag, params=f'x: {VECTOR}, c: R.Tensor((), "bool")')
    np.testing.assert_array_equal(result, expected)


RECURSION = """@R.function
def down(i: R.Tensor((), "int32")) -> R.Tensor((4,), "float32"):
    if R.equal(i, R.const(0)):
        y = x
    else:
        y = R.add(down(R.subtract(i, R.const(1))), x)
    return y
return down(R.const(COUNT))"""


def test_a_local_function_captures_variables_and_calls_itself():
    np.testing.assert_array_equal(run(RECURSION.replace("COUNT", "3")), 4 * X)
    assert failure(RECURSION.replace("COUNT", "-1")).code == "depth-limit"


def test_python_values_become_tensors_shapes_and_scalars():
    params = 't: R.Tuple(R.Tensor((2,), "int8"), R.Shape(ndim=1)), k: T.int64'
    tensor, shape, scalar = run(
        "return t[0], t[1], k + 1", [[1, 2], [5]], np.int64(3), params=params
    )
    assert (tensor.dtype, tensor.tolist(), shape, scalar) == ("int8", [1, 2], (5,), 4)


@pytest.mark.parametrize("args", [(X, X), (X[:3],), (X.astype("float64"),), ("text",), (None,)])
def test_arguments_that_do_not_fit(args):
    error = failure("return x", *args)
    assert (error.is_fault, error.code) == (False, "bad-argument")


def test_a_tensor_of_another_library_is_an_argument():
    class Tensor:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    np.testing.assert_array_equal(run("return x + x", Tensor()), 2 * X)


def test_the_caller_supplies_packed_functions():
    body = """y = R.call_packed("scale", x, 3, ty_args=V)
return R.call_dps_packed("copy", (y,), out_ty=V)"""
    externs = {"scale": lambda x, k: x * k, "copy": lambda x, out: np.copyto(out, x)}
    np.testing.assert_array_equal(run(body, externs=externs), 3 * X)
    assert "'scale' is not known" in failure(body).message
    wrong = failure(body, externs=externs | {"scale": lambda x, k: x[:2]})
    assert "the result of 'scale': expected" in wrong.message
    with pytest.raises(KeyError):
        run(body, externs=externs | {"copy": lambda x, out: {}["own"]})


LOWERED = """heap = R.call_builtin_with_ctx("vm.builtin.alloc_shape_heap", (1,), ty_args=R.Tensor)
R.call_packed("vm.builtin.check_tensor_info", x, 1, R.dtype("float32"), "x", ty_args=R.Tuple)
R.call_packed("vm.builtin.match_shape", x, heap, 1, 1, 0, "x", ty_args=R.Tuple)
shape = R.call_packed("vm.builtin.make_shape", heap, 1, 1, 0, ty_args=R.Shape(ndim=1))
storage = R.vm.alloc_storage(R.shape([32]), 0, "uint8")
y = R.vm.alloc_tensor(storage, OFFSET, shape, "float32")
R.vm.kill_object(storage)
M.double(x, y)
return R.call_packed("vm.builtin.reshape", y, R.shape([2, 2]), ty_args=R.Tensor)"""


def test_lowered_code():
    np.testing.assert_array_equal(run(LOWERED.replace("OFFSET", "16")), 2 * X.reshape(2, 2))


def test_a_key_value_cache():
    body = """s = R.shape([8])
c = R.call_packed("vm.builtin.attention_kv_cache_create", x, s, 1, ty_args=R.Any)
d = R.call_packed("vm.builtin.attention_kv_cache_append", c, x, ty_args=R.Any)
return R.call_packed("vm.builtin.attention_kv_cache_view", d, R.shape([5]), ty_args=R.Tensor)"""
    assert run(body).tolist() == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("body", "code", "line", "message"),
    [
        (LOWERED.replace("OFFSET", "20"), "out-of-bounds", 10, "outside a storage of 32"),
        ("R.vm.kill_object(x)\nreturn R.exp(x)", "use-after-free", 6, "'x' is used after"),
        ("y = R.match_cast(R.unique(x * x - x), (V))\nreturn y", "type-mismatch", 5, "float32[3]"),
        ("return M.plus(x, R.unique(x * x - x))", "type-mismatch", 22, "argument 'b'"),
        ('R.assert_op(R.const(False), x, format="x is {}")\nreturn x', "assertion", 5, "x is [0."),
        ("y = R.call_tir(M.first_three, (x,), out_ty=V)\nreturn y", "uninitialised", 5, "[3]"),
        (
            "y = R.call_tir(M.first_three, (x,), out_ty=V)\nz = R.sum(y)\nreturn R.exp(z)",
            "uninitialised",
            6,
            "R.sum reads 'y', whose element [3] nothing has written",
        ),
    ],
)
def test_faults(body, code, line, message):
    error = failure(body)
    assert (error.is_fault, error.code, error.line) == (True, code, line)
    assert message in error.message


def test_print_fills_only_empty_fields(capsys):
    run('R.print(x, format="{0.__class__} {}")\nreturn x')
    assert capsys.readouterr().out == "{0.__class__} [0. 1. 2. 3.]\n"


def test_dead_values_do_not_count_against_the_memory_limit():
    body = 'y = R.zeros((1000,), "float32")\n' + "y = R.exp(y) - y\n" * 20 + "return R.shape_of(y)"
    assert run(body, limits=irdsl.Limits(memory=20_000)) == (1000,)
    assert failure(body, limits=irdsl.Limits(memory=6_000)).code == "memory-limit"


def test_a_declared_operator_brings_its_meaning(monkeypatch):
    table.script_names()
    monkeypatch.setitem(table.OPERATORS, "acme.first", None)

    def first(x, *, count):
        if count == 0:
            raise ValueError("count is 0")
        return x[:count]

    @relax.operator("acme.first", meaning=first)
    def rule(x: relax.TensorType, *, count: int = 2):
        """The first elements.

        More text."""
        return relax.TensorType((count,), x.dtype)

    assert table.lookup("acme.first").summary == "The first elements."
    assert run("return R.acme.first(x)").tolist() == [0, 1]
    assert failure("return R.acme.first(x, count=0)").message == "R.acme.first: count is 0"
    assert "that its rule promises" in failure("return R.acme.first(x, count=9)").message
