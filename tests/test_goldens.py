"""What the examples read as, with every type and region spelled out. `--ir-update` renews them."""

from pathlib import Path

import pytest

import irdsl

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize("name", ["matmul", "mlp"])
def test_example(ir_golden, name):
    ir_golden(irdsl.load(EXAMPLES / f"{name}.tvms"))
