import runpy
from pathlib import Path

import numpy as np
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


def test_unroll():
    unroll = runpy.run_path(str(EXAMPLES / "unroll.py"))["unroll"]
    before = irdsl.load(EXAMPLES / "stencil.tvms")
    after = unroll(before)
    assert not irdsl.find("T.unroll(_)", after)
    assert irdsl.check(after) == []
    assert "B[0] = A[0]\n        B[1] = A[2]" in after.script()
    irdsl.assert_structural_equal(irdsl.parse(after.script()), after)
    results = [np.zeros(16, "float32") for _ in range(2)]
    for unit, result in zip((before, after), results, strict=True):
        irdsl.run(unit["blur"], np.arange(18, dtype="float32"), np.float32([1, 2, 3]), result)
    assert results[0].tolist() == results[1].tolist() == [6 * i + 8 for i in range(16)]


def test_fuse_silu():
    fuse_silu = runpy.run_path(str(EXAMPLES / "fuse_silu.py"))["fuse_silu"]
    fused = fuse_silu(irdsl.load(EXAMPLES / "swish.tvms"))
    assert len(irdsl.find("R.nn.silu(_)", fused)) == 2
    assert [it["y"].name for it in irdsl.find("y = R.sigmoid(_)", fused)] == ["odds"]
    assert irdsl.check(fused) == []


def test_count_loads():
    count_loads = runpy.run_path(str(EXAMPLES / "count_loads.py"))["count_loads"]
    assert count_loads(irdsl.load(EXAMPLES / "stencil.tvms")) == {"blur": {2: 3}, "evens": {1: 1}}


def test_the_typed_use_also_runs(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    assert "main" in runpy.run_path("tests/typed_use.py")["built"]
