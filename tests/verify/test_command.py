import json

import pytest

HEAD = '@R.function\ndef main(x: R.Tensor((4,), "float32")):\n'
FINE = f"{HEAD}    return x\n"
SUSPECT = f"{HEAD}    y = R.exp(x)\n    return x\n"
WRONG = f"{HEAD}    R.print(x)\n    return x\n"
PYTHON = """\
import pytest
from tvm.script import relax as R


def test_one(dtype):
    @R.function
    def needs_value(x: R.Tensor((4,), dtype)):
        return x

    @R.function
    def wrong(x: R.Tensor((4,), "float32")):
        R.print(x)
        return x

    with pytest.raises(Exception):

        @R.function
        def expected_to_fail(x: R.Tensor((4,), "float32")):
            R.print(x)
            return x
"""


@pytest.mark.parametrize(
    ("text", "options", "status", "shown"),
    [
        (FINE, [], 0, "No findings in 1 file"),
        (SUSPECT, [], 0, "<stdin>:3:5: warning: 'y' is never used"),
        (SUSPECT, ["--strict"], 1, "1 warning in 1 file"),
        (WRONG, [], 1, "<stdin>:3:5: error: R.print is impure"),
        (f"{HEAD}    y = R.exp(x\n", [], 2, "error"),
        (f"{HEAD}    return 1 << 10_000_000_000\n", [], 2, "too large"),
        (f"{HEAD}    return T.int8(300)\n", [], 2, "does not fit"),
        ("Just some words.\n", [], 2, "<stdin>:1:1: error"),
        ("", [], 2, "<stdin>:1:1: error"),
        (f"Before:\n{FINE}\nAfter:\n{WRONG}", [], 1, "<stdin>:9:5: error"),
    ],
)
def test_status(irdsl_command, text, options, status, shown):
    result = irdsl_command("check", "-", *options, input=text)
    assert result.returncode == status
    assert shown in result.stdout + result.stderr


def test_folder_as_json(irdsl_command, tmp_path):
    files = {"a.tvms": SUSPECT, "b.py": PYTHON, "c.py": "print(1)\n", "d.txt": WRONG}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = irdsl_command("check", "--json", "--jobs", "2", ".", "gone.tvms", cwd=tmp_path)
    report = json.loads(result.stdout)
    assert result.returncode == 2
    assert (report["files"], report["errors"], report["warnings"]) == (4, 2, 1)
    assert [(it["file"][-4:], it["line"], it["severity"]) for it in report["findings"]] == [
        ("tvms", 3, "warning"),
        ("b.py", 12, "error"),
        ("tvms", None, "error"),
    ]
    assert [note["line"] for note in report["findings"][1]["notes"]] == [11]
    assert [it["message"].split("'")[1] for it in report["skipped"]] == [
        "needs_value",
        "expected_to_fail",
    ]
