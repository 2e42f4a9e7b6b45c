"""Helix and Emacs, set up as docs/editors.md says, and the tree-sitter queries for Zed."""

import json
import os
import re
import select
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TEXT = '@R.function\ndef f(x: R.Tensor((2,), "float32")):\n    y = R.exp(oops)\n    return y\n'


@pytest.fixture
def file(tmp_path, monkeypatch):
    pytest.importorskip("pygls")
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "a.tvms").write_text(TEXT)
    return tmp_path / "a.tvms"


def test_emacs(editors, program, file):
    command = [program("emacs"), "--batch", "-Q", "-L", editors / "emacs", "-l", HERE / "emacs.el"]
    done = subprocess.run([*command, file], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["mode"] == "tvmscript-mode"
    assert "undefined name 'oops'" in found["message"]
    assert found["faces"] == ["font-lock-type-face", "font-lock-builtin-face"]


def test_helix(editors, program, file, tmp_path):
    helix, pty, termios = program("hx"), *map(pytest.importorskip, ("pty", "termios"))
    folder = tmp_path / "helix"
    shutil.copytree(editors / "helix/queries", folder / "runtime/queries/tvmscript")
    shutil.copy(editors / "helix/languages.toml", folder)
    (folder / "themes").mkdir()
    (folder / "themes/plain.toml").write_text(
        '"function.builtin" = "#010203"\n"ui.selection" = {}\n'
    )
    settings = 'theme = "plain"\n[editor]\ntrue-color = true\nend-of-line-diagnostics = "hint"\n'
    (folder / "config.toml").write_text(settings)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 160))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    screen, deadline = b"", time.monotonic() + 60
    with subprocess.Popen([helix, file], start_new_session=True, **streams) as editor:
        while b"oops'" not in screen and time.monotonic() < deadline and editor.poll() is None:
            screen += os.read(ours, 1 << 16) if select.select([ours], [], [], 0.2)[0] else b""
        editor.kill()
    os.close(ours)
    os.close(theirs)
    assert b"'oops'" in screen
    assert re.search(rb"38[;:]2[;:]+1[;:]2[;:]3[;\d]*m(\x1b\[[\d;]*m)*R\.exp", screen)


def test_zeds_queries_fit_the_grammar(editors):
    engine, python = map(pytest.importorskip, ("tree_sitter", "tree_sitter_python"))
    language, folder = engine.Language(python.language()), editors / "zed/languages/tvmscript"
    query = engine.Query(language, (folder / "highlights.scm").read_text())
    root = engine.Parser(language).parse(TEXT.encode()).root_node
    found = engine.QueryCursor(query).captures(root)
    words = {kind: {it.text.decode() for it in nodes} for kind, nodes in found.items()}
    assert (words["function.builtin"], words["number"]) == ({"R.exp"}, {"2"})
    assert "R.Tensor" in words["type"]
    grammar = tomllib.loads((folder / "config.toml").read_text())["grammar"]
    assert grammar in tomllib.loads((editors / "zed/extension.toml").read_text())["grammars"]
