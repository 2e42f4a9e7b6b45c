import json
import re

import pytest

import irdsl
from irdsl.compare.numbers import Options, compare_numbers, follow_numbers

MATRIX = 'R.Tensor((4, 6), "float32")'


def function(body, params=f"x: {MATRIX}", name="old"):
    """Its body starts at line 3."""
    lines = "".join(f"    {line}\n" for line in body.split("; "))
    return irdsl.parse(f"@R.function\ndef main({params}):\n{lines}", filename=name)


def compare(old, new, params=f"x: {MATRIX}", **options):
    return compare_numbers(function(old, params), function(new, params, "new"), Options(**options))


def kernel(body, params='A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")'):
    return irdsl.parse(f"@T.prim_func\ndef main({params}):\n    for i in range(8):\n        {body}")


def test_a_rewrite_that_only_rounds_otherwise_is_the_same():
    found = compare("return R.nn.silu(x)", "return x / (R.const(1.0) + R.exp(R.negative(x)))")
    assert (found.verdict, found.status) == ("same", 0)
    assert 0 < found.functions[0].largest_error < 1e-6
    assert "not a proof" in found.summary


def test_the_first_differing_value_is_found_whatever_the_names():
    old = "a = R.exp(x); b = R.nn.softmax(a, 1); c = b + x; return c"
    new = "b = x * x; c = R.exp(x + b - b); a = R.nn.softmax(c, 0); d = a + x; return d"
    found = compare(old, new)
    first = found.functions[0].first
    assert (found.status, first.name, first.old_span.line, first.new_span.line) == (1, "a", 4, 5)
    assert re.search(
        r"first differing value: a\[0, 0\] is \S+ at new:5, but was \S+ at old:4", str(found)
    )
    assert (
        json.loads(json.dumps(found.as_json()))["functions"][0]["first_difference"]["new"]["line"]
        == 5
    )


def test_a_kernel_that_differs_names_its_store_and_element():
    found = compare_numbers(kernel("B[i] = A[i]"), kernel("B[i] = A[T.min(i, 6)]"))
    first = found.functions[0].first
    assert (first.name, first.element, first.new_span.line) == ("B", (7,), 4)


@pytest.mark.parametrize(
    ("old", "new", "params", "reason"),
    [
        ("return x", "return R.permute_dims(x)", None, "is float32[6, 4], but was float32[4, 6]"),
        ("return x", "return x, x", None, "2 results"),
        ("return R.nn.relu6(x)", "return R.nn.relu(x)", None, "differ"),
        ("return R.nn.gelu(x)", "return R.nn.gelu_tanh(x)", None, "differ"),
        (
            "return x / y",
            "return x // y",
            'x: R.Tensor((30,), "int32"), y: R.Tensor((30,), "int32")',
            "differ",
        ),
        (
            "if c:;     y = x; else:;     y = x + x; return y",
            "return x",
            f'x: {MATRIX}, c: R.Tensor((), "bool")',
            "differ",
        ),
        (
            "return x",
            "return R.take(x, R.const([0, 1, 2, 4]), 0)",
            None,
            "new side faults at new:3",
        ),
    ],
)
def test_differences(old, new, params, reason):
    found = compare(old, new, params or f"x: {MATRIX}")
    assert found.verdict == "different"
    assert reason in found.summary


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("return x - x", "return R.zeros_like(x)", "all NaN or zero, which proves nothing"),
        ("return R.sqrt(R.negative(x * x))", "return R.log(R.negative(x * x))", "all NaN or zero"),
        ("return x", "return R.ccl.allreduce(x)", "the new side cannot be run at new:3"),
        ("return R.take(x, R.const([9]), 0)", "return x", "the old side faults"),
        (
            "return R.sin(x * R.const(1e6) * R.const(3.0))",
            "return R.sin(x * R.const(3e6))",
            "if the inputs change by a rounding error",
        ),
    ],
)
def test_when_it_cannot_tell(old, new, reason):
    found = compare(old, new)
    assert (found.verdict, found.status) == ("unknown", 2)
    assert reason in found.summary


def test_other_signatures_cannot_be_compared_but_bundled_or_fixed_ones_can():
    old = function("return x + y", 'x: R.Tensor(("n",), "int8"), y: R.Tensor(("n",), "int8")')
    assert "cannot be paired" in compare_numbers(old, function("return x")).summary
    bundled = 't: R.Tuple(R.Tensor((33,), "int8"), R.Tensor((33,), "int8"))'
    assert compare_numbers(old, function("return t[1] + t[0]", bundled)).verdict == "same"


def test_the_tolerance_suits_the_dtype_unless_it_is_given():
    old, new = "return x", 'return x * R.const(1.002, "DTYPE")'

    def verdict(dtype, **options):
        params = f'x: R.Tensor((9,), "{dtype}")'
        return compare(old, new.replace("DTYPE", dtype), params, **options).verdict

    assert [verdict(it) for it in ("float16", "float32")] == ["same", "different"]
    assert [verdict("float16", rtol=0), verdict("float32", rtol=0.01)] == ["different", "same"]


def test_dims_and_seeds():
    params = 'x: R.Tensor(("n",), "float32")'
    old, new = "return x", "return R.strided_slice(x, [0], [0], [20])"
    assert compare(old, new, params).verdict == "same"
    assert compare(old, new, params, dims={"n": 21}).verdict == "different"
    assert "no symbolic size 'm'" in compare(old, new, params, dims={"m": 21}).summary
    results = [str(compare("return x", "return x + x", seed=seed)) for seed in (1, 1, 2)]
    assert results[0] == results[1] != results[2]


@pytest.mark.parametrize(
    ("body", "params"),
    [
        ("return R.take(x, R.reshape(i, (40,)), 0)", f'x: {MATRIX}, i: R.Tensor((5, 8), "int64")'),
        ("return R.take(p[0], p[1], 1)", f'p: R.Tuple({MATRIX}, R.Tensor((9,), "uint8"))'),
        ("return R.log(x) + R.acosh(y) + R.asin(z)", f"x: {MATRIX}, y: {MATRIX}, z: {MATRIX}"),
        (
            "return R.left_shift(x % y, z)",
            ", ".join(f'{it}: R.Tensor((99,), "int8")' for it in "xyz"),
        ),
    ],
)
def test_inputs_suit_their_uses_at_the_first_attempt(body, params):
    found = compare(body, body, params)
    assert found.verdict == "same"
    assert "inputs: seed 0" in found.functions[0].details


def test_a_kernel_gets_indices_in_range():
    params = (
        'A: T.Buffer((3,), "float32"), I: T.Buffer((8,), "int32"), B: T.Buffer((8,), "float32")'
    )
    found = compare_numbers(*[kernel("B[i] = A[I[i]]", params)] * 2)
    assert (found.verdict, found.functions[0].details[-1]) == ("same", "inputs: seed 0")


def test_a_pointer_gets_an_array_for_its_buffer():
    text = """@T.prim_func
def main(p: T.handle("float32")):
    A = T.decl_buffer((4,), "float32", data=p)
    A[0] = A[INDEX]"""
    old, new = (irdsl.parse(text.replace("INDEX", index)) for index in "23")
    assert compare_numbers(old, new).functions[0].first.element == (0,)


def test_other_inputs_are_tried_where_the_text_does_not_tell():
    body = "return R.reshape(x, (n // 16, 16))"
    assert "n=16" in str(compare(body, body, 'x: R.Tensor(("n",), "float32")'))
    body = "return R.take(x, i * i, 0)"
    assert "integers from" in str(compare(body, body, f'x: {MATRIX}, i: R.Tensor((9,), "int32")'))


def test_a_deep_float16_network_does_not_overflow():
    params = 'x: R.Tensor((2, 256), "float16"), w: R.Tensor((256, 256), "float16")'
    body = "x = R.matmul(x, R.permute_dims(w)); " * 12 + "return x"
    found = compare(body, body, params)
    assert (found.verdict, found.functions[0].details[-1]) == ("same", "inputs: seed 0")


FIRST, SECOND = 'metadata["ir.GenericConst"][0]', 'metadata["ir.GenericConst"][1]'


def test_omitted_constants_are_paired():
    old = f"y: {MATRIX} = R.add(x, {FIRST}); z: R.Tensor((4, 2), 'float32') = R.matmul(y, {SECOND})"
    same = compare(f"{old}; return z", f"{old.replace(f'x, {FIRST}', f'{FIRST}, x')}; return z")
    assert same.verdict == "same" and "2 omitted constants" in str(same)
    other = compare(f"{old}; return z", f"{old.replace('add', 'subtract')}; return z")
    assert other.verdict == "different"
    assert (
        "show_meta=True" in compare(f"{old}; return y", f"{old.split('; ')[0]}; return y").summary
    )


def test_an_omitted_constant_takes_the_contents_that_the_other_side_has():
    full = "return R.add(x, R.const([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]))"
    omitted = f"y: {MATRIX} = R.add(x, {FIRST}); return y"
    assert compare(full, omitted).verdict == compare(omitted, full).verdict == "same"


def test_a_folded_constant_is_not_taken_for_a_change():
    old = f"c: R.Tensor((6,), 'float32') = R.exp({FIRST}); return x + c"
    found = compare(old, f"y: {MATRIX} = R.add(x, {FIRST}); return y")
    assert found.verdict == "unknown" and "folded" in found.summary


def test_following_a_series_of_dumps():
    bodies = [
        "return R.fork.op(x)",
        "return x + x",
        "return R.fork.op(x)",
        "return x * R.const(2.0)",
    ]
    units = [*map(function, [*bodies, "return x * x", "return R.square(x)"])]
    units += [function("return x + y", f"x: {MATRIX}, y: {MATRIX}")] * 2
    verdicts = " ".join(it.verdict for it in follow_numbers(units))
    assert verdicts == "unknown same unknown same different same unknown same"


def test_the_wrong_pass_of_a_real_log(shared):
    text = (shared / "field/logs/wrong_numbers.log").read_text()
    units = map(irdsl.parse, re.split(r"(?m)^After Running.*\n", text)[1:])
    changed = [(n, it.verdict) for n, it in enumerate(follow_numbers(units), 1) if it.status]
    assert changed == [(7, "different")]
