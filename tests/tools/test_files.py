"""No command loses a file, and no stream or file name makes one crash."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from irdsl.tools import jobs
from irdsl.tools.files import find_files, write_atomically

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links, signals and devices")

MLP = (Path(__file__).parents[2] / "examples/mlp.tvms").read_text("utf-8")
KERNEL = '@T.prim_func\ndef f(A: T.Buffer((2,), "int32")):\n    A[0] = 1\n'
ODD_NAME = "m\x1b[31m\a.tvms"


@pytest.fixture
def shell(tmp_path):
    """Runs a line of shell, in which `irdsl` is the command, beside the file m.tvms."""
    (tmp_path / "m.tvms").write_text(MLP)

    def run(line):
        script = f'python=$0; irdsl() {{ "$python" -m irdsl "$@"; }}; {line}'
        command = ["sh", "-c", script, sys.executable]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


@pytest.mark.parametrize(
    "command",
    [
        "print m.tvms -o m.tvms",
        "print m.tvms --json -o link.html",
        "print m.tvms -o hard.tvms",
        "graph m.tvms -o ./m.tvms",
        "stats m.tvms -o m.tvms",
        "extract m.tvms -o m.tvms",
        "extract m.tvms --unit 1 -o m.tvms",
        "diff m.tvms hard.tvms --html link.html",
        "diff . . --html link.html -j 2",
    ],
)
def test_an_input_is_never_overwritten(command, run, tmp_path):
    (tmp_path / "m.tvms").write_text(MLP)
    os.symlink("m.tvms", "link.html")
    os.link("m.tvms", "hard.tvms")
    status, _, err = run(*command.split())
    assert (status, "is an input" in err, Path("m.tvms").read_text()) == (2, True, MLP)


def test_the_file_behind_standard_input_is_an_input(shell):
    assert shell("irdsl print - -o m.tvms < m.tvms").returncode == 2


IMPORTING = {
    "lib/kernels.tvms": f"WIDTH = 2\n{KERNEL.replace('(2,', '(WIDTH,')}",
    **{
        f"lib/{name}.tvms": "from kernels import f\n@I.ir_module\nclass M:\n    g = f\n"
        for name in "ab"
    },
}


@pytest.mark.parametrize(
    "command",
    [
        "check lib/a.tvms",
        "check lib/a.tvms lib/b.tvms -j 2",
        "find A[i] lib/a.tvms",
        "hash lib/a.tvms lib/b.tvms -j 2",
        "diff lib/a.tvms::M lib/b.tvms::M",
    ],
)
def test_a_value_may_be_for_an_imported_script(command, run):
    values = "--set", "WIDTH=8", "--set", "HEIGHT=8"
    _, _, err = run(*command.split(), *values, files=IMPORTING)
    assert ("WIDTH has no effect" in err, "HEIGHT has no effect" in err) == (False, True)


def test_an_imported_script_is_an_input(run):
    os.symlink("lib/kernels.tvms", "link.html")
    sides = "lib/a.tvms::M", "lib/b.tvms::M"
    status, _, err = run("diff", *sides, "--html", "link.html", files=IMPORTING)
    assert (status, "is an input" in err) == (2, True)


def test_one_command_may_write_what_the_last_one_read(run):
    assert run("print", "a.tvms", "-o", "b.tvms", files={"a.tvms": KERNEL})[0] == 0
    assert run("print", "b.tvms", "-o", "a.tvms")[0] == 0


@pytest.mark.parametrize("stream", ["/dev/stdout >>", "/dev/stderr 2>>", "/dev/fd/3 3>>"])
def test_a_stream_is_appended_to(stream, shell):
    done = shell(f"echo first > log; irdsl print m.tvms -o {stream} log; cat log")
    assert done.stdout.startswith("first\n# from tvm.script")


def test_a_named_pipe_stays_one(shell):
    done = shell("mkfifo pipe; cat pipe & irdsl print m.tvms -o pipe; wait; test -p pipe")
    assert (done.returncode, "class Module" in done.stdout) == (0, True)


@pytest.mark.parametrize("links", [0, 1])
def test_a_rewritten_file_keeps_its_mode_owner_and_links(links, tmp_path):
    (path := tmp_path / "a").write_text("a longer old text")
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 123, 456)
    if links:
        os.link(path, tmp_path / "b")
    before = path.stat()
    write_atomically(path, "new")
    after = path.stat()
    assert (after.st_mode, after[3:6]) == (before.st_mode, before[3:6])
    assert [it.read_text() for it in tmp_path.iterdir()] == ["new"] * (1 + links)


def test_a_failed_write_in_place_restores_the_text(tmp_path, monkeypatch):
    def full_once(descriptor):
        monkeypatch.undo()
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a").write_text("old")
    os.link(path, tmp_path / "b")
    monkeypatch.setattr(os, "fsync", full_once)
    with pytest.raises(OSError, match="No space"):
        write_atomically(path, "a longer new text")
    assert path.read_text() == "old"


def test_a_read_only_file_is_refused(run, tmp_path):
    (path := tmp_path / "out.tvms").write_text("old")
    path.chmod(0o444)
    status, _, err = run("print", "a.tvms", "-o", path.name, files={"a.tvms": KERNEL})
    assert (status, err) == (2, "irdsl: error: out.tvms: the file is read-only\n")
    assert path.read_text() == "old"


def test_a_walk_takes_regular_files_and_rewrites_none_outside(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    for name in ("in/a.tvms", "inner.tvms"):
        Path(name).touch()
    os.mkfifo("in/pipe.tvms")
    for name, target in {"near": "a.tvms", "far": "../inner.tvms", "dead": "gone"}.items():
        os.symlink(target, f"in/{name}.tvms")
    assert find_files(["in"]) == ["in/a.tvms", "in/far.tvms", "in/near.tvms"]
    assert find_files(["in"], to_rewrite=True) == ["in/a.tvms", "in/near.tvms"]
    assert "skipped in/far.tvms" in capsys.readouterr().err


def test_sigterm_during_a_write_leaves_no_temporary_file(tmp_path):
    (tmp_path / "a.tvms").write_text(KERNEL)
    code = "import os, irdsl.__main__ as m; os.fsync = lambda _: os.kill(os.getpid(), 15); m.run()"
    command = [sys.executable, "-c", code, "print", "a.tvms", "-o", "b.tvms"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, b"")
    assert sorted(os.listdir(tmp_path)) == ["a.tvms", "b.tvms"]


@pytest.mark.parametrize(
    ("line", "status", "err"),
    [
        ("print m.tvms >&-", 2, "irdsl: error: output: bad file descriptor\n"),
        ("print - <&-", 2, "irdsl: error: <stdin>: bad file descriptor\n"),
        ("print absent 2>&-", 2, ""),
        ("check m.tvms <&- >&- 2>&-", 0, ""),
    ],
)
def test_closed_streams(line, status, err, shell):
    done = shell(f"irdsl {line}")
    assert (done.returncode, done.stdout, done.stderr) == (status, "", err)


def test_an_ascii_locale(shell, tmp_path):
    (tmp_path / "u.tvms").write_text(KERNEL.replace("f(", "größe("), "utf-8")
    locale = "export LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0"
    done = shell(f"{locale}; irdsl print u.tvms && irdsl extract u.tvms -o out")
    assert "def größe(" in done.stdout
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("text", [MLP, KERNEL + "    oops", "no IR"], ids=["good", "bad", "none"])
@pytest.mark.parametrize(
    "command",
    ["check {}", "hash {}", "extract {} -o {}.d", "diff {} k.tvms", "passes {}", "fmt --check {}"],
)
def test_a_file_name_cannot_drive_the_terminal(command, text, run):
    words = command.replace("{}", ODD_NAME).split()
    _, out, err = run(*words, files={ODD_NAME: text, "k.tvms": MLP.replace("relu", "act")})
    assert (out + err).replace("\n", "").isprintable()


def test_jobs_follow_the_usable_cpus_and_the_limit(monkeypatch):
    counts = []
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 5, 7}, raising=False)
    monkeypatch.setattr(jobs, "MOST_PROCESSES", 61)
    monkeypatch.setattr(jobs, "_in_processes", lambda job, items, n: counts.append(n) or [])
    for asked in (None, 90):
        list(jobs.run_jobs(str, range(100), asked))
    assert counts == [3, 61]


def test_the_project_declares_a_version_that_a_comment_or_a_flag_overrides(run):
    files = {"pyproject.toml": '[tool.irdsl]\ntvm = "0.20"', "a.tvms": KERNEL}
    files["b.tvms"] = f"# irdsl: tvm=0.27\n{KERNEL}"
    assert "import tir as T" in run("print", "a.tvms", files=files)[1]
    assert "import tirx as T" in run("print", "b.tvms")[1]
    assert "import tirx as T" in run("print", "a.tvms", "--from", "0.27")[1]
    status, _, err = run("print", "a.tvms", files={"pyproject.toml": "[tool.irdsl]\ntvm = 0.20"})
    assert (status, "in quotes" in err) == (2, True)


def test_sigterm_ends_the_language_server():
    pytest.importorskip("pygls")
    body = b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    command = [sys.executable, "-m", "irdsl", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()
        assert server.stdout.readline().startswith(b"Content-")
        server.terminate()
        assert server.wait(60) == -signal.SIGTERM
