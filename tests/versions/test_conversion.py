from pathlib import Path

import pytest

import irdsl
from irdsl import tir

EXAMPLES = Path(__file__).parents[2] / "examples"
VERSIONS = ("0.25", "0.26", "0.27")


def prim_func(*lines, options="s_tir=True"):
    body = "".join(f"    {line}\n" for line in lines)
    return f'@T.prim_func({options})\ndef f(A: T.Buffer((8,), "int32"), k: T.int32):\n{body}'


def relax_function(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f'@R.function\ndef f(x: R.Tensor((8,), "int64"), k: T.int64):\n{body}    return y\n'


@pytest.mark.parametrize(
    ("text", "target", "what"),
    [
        (prim_func("for i in range(0, 8, 2):", "    A[i] = 0"), "0.22", "a loop with a step"),
        (prim_func("A[0] = T.cuda.thread_rank()"), "0.24", "T.cuda.thread_rank"),
        (prim_func("T.ptx_commit_group()"), "0.27", "T.ptx_commit_group"),
        (prim_func("T.evaluate(T.Cast('float8_e3m4', k))"), "0.19", "the dtype float8_e3m4"),
        (prim_func("i = T.cta_id([4])", options=""), "0.24", "the tile dialect"),
        (relax_function("y = R.atan2(x, x)"), "0.23", "R.atan2"),
        (relax_function("y = R.take(x, x, mode='wrap')"), "0.21", "R.take with mode='wrap'"),
        (relax_function("m = k + 1", "y = R.shape([m])"), "0.25", "the computed scalar 'm'"),
    ],
)
def test_what_a_target_lacks_is_named_with_its_line(text, target, what):
    with pytest.raises(irdsl.ParseError) as raised:
        irdsl.parse(text).script(target=target)
    assert raised.value.message.startswith(f"TVM {target} cannot express {what}")
    assert raised.value.line == 3


def test_a_refusal_of_built_nodes_has_no_place():
    loop = tir.For(tir.Var("i"), 0, 8, "serial", tir.Evaluate(0), step=2)
    with pytest.raises(ValueError, match=r"^TVM 0\.17 cannot express a loop with a step$"):
        loop.script(target="0.17")


@pytest.mark.parametrize(
    ("text", "target", "lines"),
    [
        (
            prim_func("x = k + 1", "A[0] = x", options=""),
            "0.17",
            ['x = T.decl_buffer((1,), "int32", scope="local")', "x[0] = k + 1", "A[0] = x[0]"],
        ),
        (
            prim_func('assert k > 0, ("TypeError", ["bad ", "k"])'),
            "0.17",
            ['assert k > 0, "TypeError: bad k"', "T.evaluate(0)"],
        ),
        (
            prim_func("B = T.alloc_buffer((4, 16), strides=(17, 1))", "B[0, 0] = 1.0"),
            "0.17",
            [
                'B_data = T.allocate([68], "float32", "global")',
                "B = T.decl_buffer((4, 16), data=B_data, strides=(17, 1))",
            ],
        ),
        (
            prim_func('T.call_ffi_kernel("k", A.data, 8, launch_params=["threadIdx.x"])'),
            "0.26",
            ['T.call_packed("k", A.data, 8)'],
        ),
        (
            relax_function("y = R.shape([k])"),
            "0.25",
            ["k = T.int64()", "y: R.Shape([k]) = R.shape([k])"],
        ),
    ],
)
def test_what_has_another_form_takes_it(text, target, lines):
    printed = [line.strip() for line in irdsl.parse(text).script(target=target).splitlines()]
    assert [line for line in printed if line in lines] == lines


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("R.nn.pad(x, R.const(1.0), pad_width=[1, 1])", "R.nn.pad(x, [1, 1], pad_value=1.0)"),
        ("R.nn.pad(x, [1, 1], 1)", "R.nn.pad(x, [1, 1], pad_value=1.0)"),
        ("R.hint_on_device(x, R.device(dev_type=2, dev_id=1))", "R.hint_on_device(x, R.cuda(1))"),
        ("R.nn.avg_pool1d(x)", "R.nn.avg_pool1d(x, count_include_pad=False)"),
    ],
)
def test_old_calls_keep_their_meaning(old, new):
    text = "@R.function\ndef f(x: R.Tensor):\n    y = {}\n    return y\n".format
    irdsl.assert_structural_equal(irdsl.parse(text(old), version="0.19"), irdsl.parse(text(new)))


@pytest.mark.parametrize("name", ["mlp.tvms", "matmul.tvms"])
@pytest.mark.parametrize("minor", range(16, 28))
def test_examples_convert_and_are_detected(name, minor):
    unit = irdsl.load(EXAMPLES / name)
    irdsl.assert_structural_equal(unit, irdsl.parse(unit.script(target=f"0.{minor}")))


def test_the_command_shows_a_refusal(irdsl_command):
    done = irdsl_command("print", "-", "--to", "0.23", input=relax_function("y = R.atan2(x, x)"))
    assert done.returncode == 2
    assert ":3:9: error: TVM 0.23 cannot express R.atan2" in done.stderr


@pytest.mark.parametrize("model", ["mlp", "cnn", "control", "llama"])
def test_exported_models_are_equal_across_versions(shared, model):
    folder = shared / "corpus" / "models"
    *older, newest = (irdsl.load(folder / v / f"{model}.exported.tvms") for v in VERSIONS)
    for unit in older:
        irdsl.assert_structural_equal(unit, newest)


@pytest.mark.parametrize("call", ["R.unique(x)", "R.strided_slice(x, [0], [0], [4])"])
def test_a_call_with_scalars_inside_a_match_cast_converts_down(call):
    function = irdsl.parse(relax_function(f'y = R.match_cast({call}, R.Tensor((4,), "int64"))'))
    text = irdsl.script(function, target="0.25")
    assert "with_type" not in text
    irdsl.assert_structural_equal(irdsl.parse(text, version="0.25"), function)
