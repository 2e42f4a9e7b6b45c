import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import irdsl
from irdsl.dialects.relax.operators import table
from irdsl.dialects.relax.operators.operator import abbreviation

HERE = Path(__file__).parent
harness = SimpleNamespace(**runpy.run_path(str(HERE / "meanings_against_tvm.py")))

RESULTS = {}
for line in (HERE / "results.txt").read_text().splitlines():
    call, result = line.split(" | ")
    RESULTS.setdefault(call.split("(")[0], []).append((call, json.loads(result)))

# These need several workers, or a kernel library, since TVM has no definition of its own.
WITHOUT_MEANING = {
    "ccl.allgather",
    "ccl.allreduce",
    "ccl.broadcast_from_worker0",
    "ccl.scatter_from_worker0",
    "dist.call_tir_local_view",
    "dist.redistribute_replica_to_shard",
    "nn.attention_var_len",
}


def built_in():
    operators = map(table.lookup, table.script_names())
    return [it for it in operators if type(it) is table.Operator]


def computed(call):
    text, args = harness.program(call)
    return irdsl.run(irdsl.parse(text), *args), args


@pytest.mark.parametrize("callee", RESULTS)
def test_calls_give_what_tvm_computes(callee):
    for call, expected in RESULTS[callee]:
        found = harness.sampled(harness.listed(computed(call)[0]))
        assert harness.agree(call, found, expected), call


def test_the_operators_that_have_no_meaning():
    operators = [it for it in built_in() if it.rule is not abbreviation]
    assert {it.script_name for it in operators if it.meaning is None} == WITHOUT_MEANING


def test_every_operator_has_a_summary_of_one_line():
    assert [it for it in built_in() if not it.summary.endswith(".") or len(it.summary) > 100] == []


def test_reading_and_checking_load_no_numpy():
    code = """
import sys, irdsl
from irdsl.dialects.relax.operators import table
table.script_names()
irdsl.check(irdsl.load("examples/mlp.tvms"))
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=HERE.parents[3], check=True)


@pytest.mark.parametrize(
    ("call", "reference"),
    [
        ("R.ewise_fma(<2 3>, <2 3>, <2 3>)", lambda a, b, c: a * b + c),
        ('R.wrap_param(<3>, "float16")', lambda x: x.astype("float16")),
        ("R.concat((<2>, <3>), None)", lambda a, b: [*a, *b]),
        ("R.split(<4>, [1, 30])[1]", lambda x: x[1:]),
        ("R.nn.pad(<5>, [-1, 1])", lambda x: [*x[1:], 0]),
        ("R.nn.pixel_shuffle(<4 1 2>, 2)", lambda x: x.ravel()[[[[0, 2, 1, 3], [4, 6, 5, 7]]],]),
        ("R.layout_transform(<2 3>, lambda i, j: (i, 0, j))", lambda x: x[:, None]),
        ("R.strided_slice(<6>, [0], [5], [2])", lambda x: x[5:2]),
        (
            'R.nn.conv2d(<1 2 1 1 2>, <3 4 1 1>, data_layout="NCHW2c", out_layout="NHWC")',
            lambda x, w: (w.reshape(3, 4) @ x.ravel()).reshape(1, 1, 1, 3),
        ),
        (
            "R.nn.attention(<1 3 4 2>, <1 1 2 2>, <1 1 2 5>)",
            lambda q, k, v: np.broadcast_to(v.repeat(2, 2), (1, 3, 4, 5)),
        ),
    ],
)
def test_calls_that_tvm_cannot_compile(call, reference):
    result, args = computed(call)
    np.testing.assert_allclose(
        result, np.asarray(reference(*args), result.dtype), 1e-5, strict=True
    )


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        (
            "R.take(<4>, <2:int32=4 to 5>)",
            "out-of-bounds",
            "index 4 is outside an axis of 4, at [0]",
        ),
        ("R.gather_nd(<4>, <1 1:int64=-1 to 0>)", "out-of-bounds", "the index -1 is outside"),
        (
            "R.strided_slice(<4>, [0], [1], [9], assume_inbound=True)",
            "out-of-bounds",
            "leaves (4,)",
        ),
        ("R.divide(<2:int32>, <2:int32=0 to 1>)", "division-by-zero", "divided by 0"),
        ("R.floor_mod(<2:int8>, <:int8=0 to 1>)", "division-by-zero", "divided by 0"),
        ("R.left_shift(<2:int8>, <2:int8=8 to 9>)", "bad-shift", "cannot be shifted by 8 bits"),
        ("R.add(<2>, <3>)", "type-mismatch", "cannot broadcast (2,) with (3,)"),
        (
            "R.memory.view(<4>, R.tensor_to_shape(<1:int64=5 to 6>))",
            "out-of-bounds",
            "bytes 0 to 20",
        ),
    ],
)
def test_faults(call, code, message):
    with pytest.raises(irdsl.RunError) as caught:
        computed(call)
    assert (caught.value.is_fault, caught.value.code, caught.value.line) == (True, code, 6)
    assert message in caught.value.message


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("R.ccl.allreduce(<2>)", "R.ccl.allreduce has no meaning to run"),
        ("R.fork.magic(<2>)", "R.fork.magic is not a known operator"),
        ("R.bitwise_and(<2>, <2>)", "cannot run R.bitwise_and on float32"),
        ("R.grad.take_backward(<2>, 1, <2:int32>)", "cannot run R.grad.take_backward"),
        ('R.image.resize2d(<1 1 2 2>, 4, method="lanczos")', "'lanczos' is not known"),
        ('R.zeros((2**20, 2**20), "float32")', "over its limit"),
        ('R.matmul(R.zeros((9000, 9000), "int8"), R.zeros((9000, 9000), "int8"))', "steps"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(irdsl.RunError) as caught:
        computed(call)
    assert not caught.value.is_fault
    assert message in caught.value.message
