"""No step recurses along a chain. The benchmark in examples/benchmarks times the same inputs."""

import runpy
from pathlib import Path

import pytest

import irdsl

SCALE = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "benchmarks" / "scale.py"))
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
