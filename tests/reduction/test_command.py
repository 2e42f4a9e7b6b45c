"""`irdsl reduce`."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import irdsl

MODEL = Path(__file__).parent / "model.tvms"


def python(code):
    return "--", sys.executable, "-Sc", f"import sys; text = open(sys.argv[1]).read()\n{code}", "{}"


def looking_for(text):
    return python(f"sys.exit({text!r} not in text)")


def test_it_writes_the_result_and_shows_progress(run, tmp_path):
    status, out, err = run("reduce", MODEL, "-o", "out.tvms", *looking_for("R.tanh"))
    text = (tmp_path / "out.tvms").read_text()
    assert (status, out, list(irdsl.parse(text))) == (0, "", ["helper"])
    assert "drop functions" in err
    assert f"to {len(text.splitlines())} lines in" in err.splitlines()[-1]


def test_standard_output_gets_only_the_last_result(run):
    assert run("reduce", MODEL, "-o", "-", *looking_for("R.tanh"))[1].count("class Module") == 1


@pytest.mark.parametrize("version", ["0.17", "0.24"])
def test_it_keeps_the_version(run, tmp_path, version):
    files = {"old.tvms": irdsl.load(MODEL).script(target=version)}
    assert run("reduce", "old.tvms", "-o", "out.tvms", *looking_for("T.init"), files=files)[0] == 0
    text = (tmp_path / "out.tvms").read_text()
    assert text == irdsl.parse(text).script(target=version)


def test_an_uninteresting_original_shows_what_the_command_said(run, tmp_path):
    status, _, err = run("reduce", MODEL, "-o", "out.tvms", *python("print('\\x1b[2Jwhy'); 1/0"))
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert all(it in err for it in ("why", "ZeroDivisionError", "exited with status 1"))
    assert "\x1b" not in err


def test_a_run_that_is_too_slow_is_not_interesting(run):
    hang = python("while True: pass")
    status, _, err = run("reduce", MODEL, "-o", "out.tvms", "--timeout", "0.2", *hang)
    assert (status, "ran out of time" in err) == (2, True)


def test_it_never_writes_over_its_input(run, tmp_path):
    files = {"in.tvms": MODEL.read_text()}
    assert run("reduce", "in.tvms", "-o", "./in.tvms", *looking_for("R"), files=files)[0] == 2
    assert (tmp_path / "in.tvms").read_text() == MODEL.read_text()


def test_a_command_that_needs_the_constants_gets_parameters(run, tmp_path):
    text = MODEL.read_text().replace(
        "R.multiply(shifted, w)", 'R.multiply(shifted, metadata["ir.GenericConst"][0])'
    )
    text = text.replace("scaled =", 'scaled: R.Tensor((n, 24), "float32") =')
    command = python(
        "sys.exit('Const\"][' in text and 'load_json' not in text or 'R.multiply' not in text)"
    )
    files = {"in.tvms": text}
    status, _, err = run("reduce", "in.tvms", "-o", "out.tvms", *command, files=files)
    assert (status, "omitted constants" in err) == (0, True)
    assert "metadata" not in (tmp_path / "out.tvms").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_an_interruption_loses_nothing(tmp_path):
    code = "if 'def main' not in text and 'def helper' not in text:\n"
    code += "    open('waiting', 'w')\n    while True: pass\nsys.exit('T.exp' not in text)"
    command = [sys.executable, "-m", "irdsl", "reduce", MODEL, "-o", "out.tvms", *python(code)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "waiting").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        err = process.communicate(timeout=30)[1]
    assert (process.returncode, "Traceback" in err) == (130, False)
    assert set(irdsl.load(tmp_path / "out.tvms")) == {"helper", "row_sums"}


@pytest.mark.parametrize(
    ("file", "wanted", "body"),
    [
        ("turtle", "D.turn", ["D.turn(1)"]),
        ("turtle", "D.times", ["for step in D.times(1):", "pass"]),
        ("acme", "A.pipelined", ["for k in A.pipelined(2):", "T.evaluate(0)"]),
    ],
)
def test_outside_dialects_need_no_code(irdsl_command, with_example_dialects, file, wanted, body):
    arguments = f"examples/dialects/{file}.tvms", "-o", "-", *looking_for(wanted)
    text = irdsl_command("reduce", *arguments, env=with_example_dialects).stdout
    assert [it.strip() for it in text.partition("):\n")[2].splitlines()] == body


def test_the_command_gets_the_values_that_were_set(run):
    files = {"in.tvms": "N = 1\n@T.prim_func\ndef f():\n    T.evaluate(N)\n"}
    arguments = "in.tvms", "--set", "N=77", "-o", "-", *looking_for("77")
    assert "T.evaluate(77)" in run("reduce", *arguments, files=files)[1]
