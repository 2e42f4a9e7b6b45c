"""Time finding and replacing a pattern as a function grows, beside TVM's rewriter if it is there.

python examples/benchmarks/patterns.py [BINDINGS...]
"""

import sys
import time
from importlib.util import find_spec

import irdsl

PATTERN, TEMPLATE = "R.multiply(v, R.sigmoid(v))", "R.nn.silu(v)"


def chain(bindings):
    """A function in which one binding in three matches."""
    lines = ["@R.function", 'def main(v0: R.Tensor(("n", 64), "float32")):', " with R.dataflow():"]
    for n in range(layers := bindings // 3):
        lines += [f"  a{n} = R.exp(v{n})", f"  s{n} = R.sigmoid(a{n})"]
        lines.append(f"  v{n + 1} = R.multiply(a{n}, s{n})")
    return irdsl.parse("\n".join([*lines, f"  R.output(v{layers})", f" return v{layers}\n"]))


def seconds(function, *args):
    start = time.process_time()
    function(*args)
    return f"{time.process_time() - start:10.3f}"


def with_tvm(function):
    from tvm import relax
    from tvm.relax.dpl import is_op, rewrite_call, wildcard

    value = wildcard()
    pattern = is_op("relax.multiply")(value, is_op("relax.sigmoid")(value))
    return rewrite_call(pattern, lambda _, found: relax.op.nn.silu(found[value]), function)


def main():
    has_tvm = find_spec("tvm") is not None
    irdsl.replace(PATTERN, TEMPLATE, chain(3))  # so that no import is timed
    print("  bindings      find   replace normalize" + "       TVM" * has_tvm)
    for bindings in map(int, sys.argv[1:] or [1500, 3000, 6000, 12000]):
        function = chain(bindings)
        row = seconds(irdsl.find, PATTERN, function)
        row += seconds(irdsl.replace, PATTERN, TEMPLATE, function)
        row += seconds(irdsl.normalize, function)
        row += seconds(with_tvm, irdsl.to_tvm(function)) if has_tvm else ""
        print(f"{bindings:10}{row}", flush=True)


if __name__ == "__main__":
    main()
