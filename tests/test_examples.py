import runpy
from pathlib import Path

import pytest

import irdsl

EXAMPLES = Path(__file__).parent.parent / "examples"
SOUND = sorted(set(EXAMPLES.glob("*.tvms")) - {EXAMPLES / "mistakes.tvms"})


@pytest.mark.parametrize("path", SOUND, ids=lambda path: path.name)
def test_an_example_is_clean_and_reads_back(path):
    unit = irdsl.load(path)
    assert irdsl.check(unit) == []
    irdsl.assert_structural_equal(irdsl.parse(unit.script()), unit)


def test_build_and_rewrite(capsys):
    runpy.run_path(str(EXAMPLES / "build_and_rewrite.py"))
    output = capsys.readouterr().out
    assert "target[i] = source[i] + source[i]" in output
    assert output.endswith("equal to the script: True\nequal to the original: False\n")
