"""An analysis that counts each kernel's loads by the number of loops around them.

python examples/count_loads.py examples/stencil.tvms
"""

import sys
from collections import Counter

import irdsl
from irdsl import tir


def loads_by_depth(kernel: tir.PrimFunc) -> Counter[int]:
    counts = Counter[int]()
    for at in irdsl.traverse(kernel):
        if isinstance(at.node, tir.BufferRegion):
            at.prune()  # T.reads and T.writes only describe a block
        elif isinstance(at.node, tir.BufferLoad):
            counts[len(at.enclosing(tir.For))] += 1
    return counts


def count_loads(module: irdsl.IRModule) -> dict[str, Counter[int]]:
    functions = module.functions.items()
    return {name: loads_by_depth(it) for name, it in functions if isinstance(it, tir.PrimFunc)}


if __name__ == "__main__":
    for name, counts in count_loads(irdsl.load(sys.argv[1])).items():
        for depth, count in sorted(counts.items()):
            print(f"{name}: {count} at depth {depth}")
