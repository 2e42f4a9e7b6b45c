"""A pass that fuses `x * sigmoid(x)` into one call, whichever way round it is written.

python examples/fuse_silu.py examples/swish.tvms
"""

import sys
from typing import TypeVar

import irdsl

N = TypeVar("N", bound=irdsl.Node)


def fuse_silu(unit: N) -> N:
    for pattern in ("x * R.sigmoid(x)", "R.sigmoid(x) * x"):
        unit = irdsl.replace(pattern, "R.nn.silu(x)", unit)
    return unit


if __name__ == "__main__":
    fuse_silu(irdsl.load(sys.argv[1])).show()
