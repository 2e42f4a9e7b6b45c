"""The real case of docs/reduce.md, command by command."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_faulty_pass_is_found_and_reduced(tvm_python, tmp_path):
    page = (ROOT / "docs/reduce.md").read_text(encoding="utf-8")
    session = "".join(re.findall(r"(?ms)^```console needs-tvm\n(.*?)^```$", page))
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session)
    assert len(steps) == 6
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for command, shown in steps:
        output = subprocess.run(
            re.sub("^python", shlex.quote(tvm_python), command),
            shell=True,
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout
        matches = doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS)
        assert matches or not shown, output
