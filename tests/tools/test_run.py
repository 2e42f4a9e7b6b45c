import json

import numpy as np
import pytest

from irdsl.tools.running import Progress

FILES = {
    "m.tvms": """@R.function
def main(x: R.Tensor(("n", 2), "float32"), i: R.Tensor((3,), "int64")):
    y = R.take(x, i, 0)
    return y, R.astype(y, "bfloat16")
""",
    "k.tvms": """@I.ir_module
class Module:
    @T.prim_func
    def scale(A: T.Buffer((4,), "bfloat16"), B: T.Buffer((4,), "bfloat16"), k: T.int32):
        for i in range(4):
            B[i] = A[i] * T.Cast("bfloat16", k)

    @T.prim_func
    def overrun(A: T.Buffer((4,), "float32")):
        for i in range(5):
            A[i] = 0.0
""",
    "text.npy": "not an array",
}
X = np.arange(10, dtype="float32").reshape(5, 2)


def test_random_inputs_are_seeded_and_summarised(run):
    status, out, err = run("run", "m.tvms", "--dim", "n=3", files=FILES)
    assert (status, err, out.splitlines()[0]) == (0, "", "main: seed 0, n=3")
    assert [line.split()[:3] for line in out.splitlines()[3:]] == [
        ["input", "i", "int64[3]"],
        ["result", "result.0", "float32[3,"],
        ["result", "result.1", "bfloat16[3,"],
    ]
    assert out == run("run", "m.tvms", "--dim", "n=3")[1]
    assert (
        out.splitlines()[2:]
        != run("run", "m.tvms", "--dim", "n=3", "--seed", "1")[1].splitlines()[2:]
    )


@pytest.mark.parametrize(
    "inputs", [["x.npy", "i=[4,0,1]"], ["i=i.npy", "x=x.npy"], ["named.npz"], ["-i", "unnamed.npz"]]
)
def test_given_inputs_and_saved_results(run, inputs):
    indices = np.array([4, 0, 1])
    np.save("x.npy", np.asfortranarray(X))
    np.save("i.npy", indices.astype(">i8"))
    np.savez("named.npz", i=indices, x=X)
    np.savez_compressed("unnamed.npz", X, indices)
    status, out, _ = run("run", "m.tvms", *inputs, "-o", "out.npz", "--json", files=FILES)
    assert (status, json.loads(out)["dims"], json.loads(out)["results"][0]["max"]) == (
        0,
        {"n": 5},
        9,
    )
    np.testing.assert_array_equal(np.load("out.npz")["result.0"], X[indices])


@pytest.mark.parametrize("path", ["zeros.npy", "zeros.npz"])
def test_an_input_may_hold_a_run_of_zeros(run, path):
    np.save("zeros.npy", np.zeros_like(X))
    np.savez("zeros.npz", x=np.zeros_like(X))
    status, out, _ = run("run", "m.tvms", path, "--json", files=FILES)
    assert (status, json.loads(out)["inputs"][0]["max"]) == (0, 0)


def test_saved_inputs_repeat_a_run_of_a_kernel(run):
    command = ("run", "k.tvms", "--function", "scale", "--json")
    first = run(*command, "--seed", "5", "--dim", "k=3", "--save-inputs", "in.npz", files=FILES)
    again = run(*command, "--inputs", "in.npz", "-o", "B.npy")
    [result] = json.loads(first[1])["results"]
    assert (result["name"], [result]) == ("B", json.loads(again[1])["results"])
    assert np.load("B.npy").shape == (4,)


def test_a_fault_is_exit_1(run):
    status, out, err = run("run", "k.tvms", "-f", "overrun", "--json", files=FILES)
    assert (status, json.loads(out)["error"]["index"]) == (1, [4])
    assert err.startswith("k.tvms:11:") and "i = 4" in err
    assert run("run", "m.tvms", "i=[0,0,99]")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["k.tvms"], "name the function with --function: overrun, scale"),
        (["m.tvms", "-f", "mian"], "did you mean 'main'?"),
        (["m.tvms", "--dim", "m=3"], "no symbolic size 'm'; it has n"),
        (["m.tvms", "x.npy", "--dim", "n=3"], "--dim n=3 contradicts the inputs, which make it 5"),
        (["m.tvms", "--dim", "n=9999999999"], "--max-memory raises the limit"),
        (["m.tvms", "--max-steps", "1"], "--max-steps raises the limit"),
        (["m.tvms", "xs=x.npy"], "no parameter 'xs'; did you mean 'x'?"),
        (["m.tvms", "x.npy", "x.npy", "x.npy"], "2 parameters, but got 3 inputs"),
        (["m.tvms", "i=x.npy"], "argument 'i': expected"),
        (["m.tvms", "i=[0.5,1,2]"], "does not fit in int64"),
        (["m.tvms", "text.npy"], "text.npy is not a .npy or .npz file of numbers"),
        (["m.tvms", "pickled.npy"], "is not a .npy or .npz file of numbers"),
        (["m.tvms", "missing.npy"], "no such file"),
        (["m.tvms", "-o", "out.npy"], "holds one array, not 2"),
        (["m.tvms", "x.npy", "-o", "x.npy"], "input"),
        (["m.tvms", "--save-inputs", "m.tvms"], "input"),
    ],
)
def test_what_cannot_be_run_is_exit_2(run, arguments, message):
    np.save("x.npy", X)
    np.save("pickled.npy", np.array([{}]))
    status, _, err = run("run", *arguments, files=FILES)
    assert status == 2
    assert message in err


def test_progress_appears_late_and_is_cleared(capsys):
    progress = Progress(100)
    progress(1)
    progress(0)
    assert capsys.readouterr().err == ""
    progress.due = 0
    progress(50)
    progress(0)
    assert capsys.readouterr().err.split("\r\x1b[K")[1:] == [
        "running: 50 of at most 100 steps, 0 s",
        "",
    ]


def test_a_scalar_is_shown_in_its_dtype(run):
    out = run("run", "k.tvms", "-f", "scale", "--save-inputs", "in.npz", files=FILES)[1]
    assert " int32[] " in out
    assert run("run", "k.tvms", "in.npz", "-f", "scale")[1].splitlines()[1:] == out.splitlines()[1:]


def test_two_outputs_cannot_share_a_file(run):
    status, _, err = run("run", "m.tvms", "-o", "a.npz", "--save-inputs", "./a.npz", files=FILES)
    assert (status, "name one file" in err) == (2, True)
