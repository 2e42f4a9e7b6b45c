"""A TVM pipeline with a faulty pass, for docs/reduce.md. It needs TVM 0.27.

python pipeline.py       runs the pipeline on model.tvms, and prints the IR after each pass
python pipeline.py FILE  runs only the faulty pass on a file, and prints the result
"""

import sys
from pathlib import Path

import tvm
from tvm import relax
from tvm.ir.instrument import PrintAfterAll
from tvm.relax.dpl import is_op, rewrite_call, wildcard


@relax.transform.function_pass(opt_level=0, name="SinkTransposes")
def sink_transposes(function, module, context):
    """Meant to save a transposition. But A'B' is (BA)', and this makes it (AB)'."""
    a, b, transposed = wildcard(), wildcard(), is_op("relax.permute_dims")
    product = is_op("relax.matmul")(transposed(a), transposed(b))

    def rewrite(old, matches):
        return relax.op.permute_dims(relax.op.matmul(matches[a], matches[b]))

    return rewrite_call(product, rewrite, function)


def read(path):
    return tvm.script.from_source(Path(path).read_text())


if __name__ == "__main__":
    if sys.argv[1:]:
        print(sink_transposes(read(sys.argv[1])).script(show_meta=True))
    else:
        module, transform = read(Path(__file__).with_name("model.tvms")), relax.transform
        passes = [transform.Normalize(), transform.EliminateCommonSubexpr(), sink_transposes]
        passes += [transform.LegalizeOps(), transform.AnnotateTIROpPattern()]
        with tvm.transform.PassContext(instruments=[PrintAfterAll()]):
            for each in passes:
                module = each(module)
