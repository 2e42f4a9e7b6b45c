import json
import os
import signal
import subprocess
import sys
import time

import pytest

import irdsl
from irdsl.tools.cli import COMMANDS, main
from irdsl.tools.files import write_atomically

MLP = "examples/mlp.tvms"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and devices")


@pytest.fixture(autouse=True)
def at_the_root(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)


def test_version_and_help(irdsl_command):
    assert irdsl_command("--version").stdout == f"irdsl {irdsl.__version__}\n"
    assert all(f"    {name} " in irdsl_command("--help").stdout for name in ("print", "lsp"))
    assert irdsl_command().returncode == irdsl_command("nonsense").returncode == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: irdsl {command}")


def test_print_reads_standard_input_and_its_own_json(irdsl_command):
    exported = irdsl_command("print", MLP, "--json").stdout
    assert json.loads(exported)["format"] == "irdsl"
    assert irdsl_command("print", "-", input=exported).stdout == irdsl.load(MLP).script()


def test_print_of_one_function_at_a_width(capsys):
    assert main(["print", MLP, "--function", "relu", "--width", "60"]) == 0
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 60
    assert irdsl.structural_equal(irdsl.parse(text), irdsl.load(MLP)["relu"])


def test_print_loads_little(irdsl_command):
    listed = irdsl_command("print", MLP, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in listed.splitlines()}
    assert "irdsl.printer" in loaded
    assert not loaded & {"lark", "numpy", "pygments", "tqdm", "tvm"}
    if sys.version_info < (3, 14):  # from then on argparse loads them, for its colours
        assert not loaded & {"dataclasses", "inspect"}


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["print", MLP], {"irdsl.tools.jobs", "irdsl.verify", "irdsl.toolkit.calls"}),
        (["check", MLP], {"irdsl.sources.text.prefixes"}),
        (["diff", MLP, MLP], {"html", "pygments", "irdsl.tools.line_diff"}),
        (["graph", MLP], {"subprocess"}),
    ],
)
def test_a_command_loads_only_what_it_uses(arguments, unused, irdsl_command):
    listed = irdsl_command(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in listed.splitlines()}
    assert ("irdsl.api" in loaded, loaded & unused) == (True, set())


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_hash_goes_on_after_a_bad_file_and_keeps_the_order(jobs, irdsl_command):
    result = irdsl_command(
        "hash", "--functions", "-j", jobs, MLP, "absent.tvms", "examples/matmul.tvms"
    )
    names = [line.split()[1] for line in result.stdout.splitlines()]
    assert names == [f"{MLP}:main", f"{MLP}:relu", "examples/matmul.tvms:matmul"]
    assert int(result.stdout.split()[0], 16) == irdsl.structural_hash(irdsl.load(MLP)["main"])
    assert (result.returncode, "absent.tvms: no such file" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.tvms"], "absent.tvms: no such file or directory"),
        (["examples"], "examples: is a directory"),
        ([MLP, "--function", "rleu"], "no function 'rleu'; did you mean 'relu'?"),
        ([MLP, "-o", "absent/out.tvms"], "absent/out.tvms: no such file"),
        ([MLP, "--to", "9.9"], "9.9"),
    ],
)
def test_a_failure_is_one_line_and_status_2(arguments, message, capsys):
    assert main(["print", *arguments]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n"), message in output.err) == ("", 1, True)


def test_an_error_shows_the_line_and_a_caret(irdsl_command):
    result = irdsl_command(
        "print", "-", input="@T.prim_func\ndef f(size: T.int32):\n    T.evaluate(sise)"
    )
    assert result.returncode == 2
    assert result.stderr == (
        "<stdin>:3:16: error: undefined name 'sise'; did you mean 'size'?\n"
        "        T.evaluate(sise)\n"
        "                   ^^^^\n"
    )


@posix_only
def test_a_closed_pipe_is_silent(irdsl_command):
    reading, writing = os.pipe()
    os.close(reading)
    result = irdsl_command(
        "print", MLP, capture_output=False, stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_reported(irdsl_command):
    with open("/dev/full", "w") as full:
        result = irdsl_command(
            "print", MLP, capture_output=False, stdout=full, stderr=subprocess.PIPE
        )
    assert (result.returncode, result.stderr) == (
        2,
        "irdsl: error: output: no space left on device\n",
    )


@posix_only
def test_an_interrupt_is_silent(tmp_path):
    os.mkfifo(pipe := tmp_path / "slow.tvms")
    command = [sys.executable, "-m", "irdsl", "print", pipe]
    with (
        subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(pipe, "w"),
    ):
        time.sleep(0.2)  # the pipe is open, so it is about to wait for input
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "golden.tvms").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"golden\.tvms"):
        write_atomically(path, "new")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("golden.tvms", "old")]


def test_an_unknown_flag_shows_the_usage_of_its_command(irdsl_command):
    done = irdsl_command("graph", MLP, "--mermaid")
    assert (done.returncode, "--format {dot,mermaid,svg}" in done.stderr) == (2, True)


def test_the_language_server_exits_cleanly():
    pytest.importorskip("pygls")
    start = {"id": 1, "method": "initialize", "params": {"capabilities": {}}}
    messages = [start, {"id": 2, "method": "shutdown"}, {"method": "exit"}]
    bodies = [json.dumps({"jsonrpc": "2.0", **it}) for it in messages]
    stream = "".join(f"Content-Length: {len(it)}\r\n\r\n{it}" for it in bodies).encode()
    command = [sys.executable, "-m", "irdsl", "lsp"]
    done = subprocess.run(command, input=stream, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_first_of_several_unknown_names_is_reported(run):
    names = "zyxwvutsrqponm"
    function = '@R.function\ndef main(x: R.Tensor((2,), "int32")):\n    return x\n'
    sizes = ",".join(f"{name}=1" for name in names)
    assert "dimension 'm'" in run("stats", "a.tvms", "--dim", sizes, files={"a.tvms": function})[2]
    project = "[tool.irdsl]\n" + sizes.replace(",", "\n")
    assert "setting 'm'" in run("print", "a.tvms", files={"pyproject.toml": project})[2]


@pytest.mark.parametrize("version", ["0.27", "0.25"])
@pytest.mark.skipif(sys.version_info >= (3, 14), reason="annotations are compiled only on use")
def test_print_compiles_no_annotation(version):
    """That costs 4% of a start. See "Packaging" in the architecture."""
    code = f"""import sys, typing
typing.ForwardRef.__init__ = lambda self, text, **options: sys.exit(f"a quoted {{text}}")
from irdsl.tools.cli import main
sys.exit(main(["print", "--from", "{version}", sys.argv[1]]))
"""
    done = subprocess.run([sys.executable, "-c", code, MLP], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
