"""A pass that unrolls the loops marked `T.unroll`, where the extent is a constant.

python examples/unroll.py examples/stencil.tvms
"""

import sys
from typing import TypeVar

import irdsl
from irdsl import tir

N = TypeVar("N", bound=irdsl.Node)


def unrolled(node: irdsl.Node) -> tir.Stmt | None:
    match node:
        case tir.For(i, start, tir.IntImm(value=count), "unroll", body, step=None):
            return tir.sequence(irdsl.substitute(body, {i: start + k}) for k in range(count))
    return None


def unroll(unit: N) -> N:
    return irdsl.normalize(irdsl.rewrite(unit, unrolled))


if __name__ == "__main__":
    unroll(irdsl.load(sys.argv[1])).show()
