import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl

HERE = Path(__file__).parent


def test_neovim_edits_with_the_server(editors, program, tmp_path, monkeypatch):
    pytest.importorskip("pygls")
    neovim = [program("nvim"), "--clean", "-n"]
    if subprocess.run([*neovim, "-es", "+if !has('nvim-0.11') | cquit | endif", "+q"]).returncode:
        pytest.skip("needs Neovim 0.11")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    text = (HERE.parent / "tools/lsp/module.tvms").read_text("utf-8")
    file = tmp_path / "module.tvms"
    file.write_text(text.replace("R.exp(y)", "R.exp(oops)"), "utf-8")
    command = [*neovim, "-l", HERE / "neovim.lua", editors / "vim", sys.executable, file]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=200)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert "undefined name 'oops'" in found["message"]
    assert 'y: R.Tensor((n,), dtype="float32")' in found["hover"]
    assert found["lines"] == irdsl.format_source(re.sub(r"\by\b", "total", text)).splitlines()
    assert found["python"]["after"] == found["python"]["before"]
    assert found["python"]["hover"]
