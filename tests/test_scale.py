"""No step recurses along a chain. The benchmark in examples/benchmarks times the same inputs."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl

BENCHMARK = Path(__file__).parent.parent / "examples" / "benchmarks" / "scale.py"
SCALE = runpy.run_path(str(BENCHMARK))
LONGER_THAN_THE_STACK = 1500
CHAINS = {
    **{name: SCALE["SHAPES"][name][1] for name in ("bindings", "rebindings", "lets", "terms")},
    "attributes": lambda n: SCALE["prim_func"](['T.attr("a", "b", v0)', "A[0] = v0"] * n),
}


@pytest.mark.parametrize("shape", CHAINS)
def test_a_long_chain_goes_through_every_step(shape):
    text = CHAINS[shape](LONGER_THAN_THE_STACK)
    unit = irdsl.parse(text)
    for again in (irdsl.parse(unit.script()), irdsl.from_json(irdsl.to_json(unit))):
        assert irdsl.structural_equal(unit, again)
        assert irdsl.structural_hash(unit) == irdsl.structural_hash(again)
    assert irdsl.rewrite(unit, lambda node: node) is unit
    assert [found for found in irdsl.check(unit) if found.severity == "error"] == []
    assert irdsl.diff(unit, irdsl.parse(CHAINS[shape](LONGER_THAN_THE_STACK + 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_the_benchmark_measures_every_step():
    command = [sys.executable, BENCHMARK, "--shrink=500", "--runs=1", "--earlier", sys.executable]
    *_, ours, earlier = subprocess.check_output([*command, "terms"], text=True).splitlines()
    assert ours.startswith("| 10 terms | irdsl |")
    assert earlier.startswith("| 10 terms | earlier irdsl |")
    assert all(map(str.strip, ours.split("|")[1:-1]))
