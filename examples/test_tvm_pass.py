"""Golden tests of real TVM passes. They need TVM 0.27: `pip install apache-tvm`.

pytest examples/test_tvm_pass.py              compares with goldens/test_tvm_pass/
pytest examples/test_tvm_pass.py --ir-update  writes the goldens that changed
"""

from collections.abc import Callable

import pytest

tvm = pytest.importorskip("tvm")
relax = pytest.importorskip("tvm.relax")


def scaled_dense() -> object:
    """`relu(x @ w) * (2 + 1)`, where `w` is a constant that the text keeps in its metadata."""
    builder = relax.BlockBuilder()
    x = relax.Var("x", relax.TensorType((1, 2), "float32"))
    with builder.function("main", [x]):
        with builder.dataflow():
            product = relax.op.matmul(x, relax.const([[1.0, 2.0], [3.0, 4.0]], "float32"))
            scale = relax.op.add(relax.const(2.0), relax.const(1.0))
            result = builder.emit_output(relax.op.multiply(relax.op.nn.relu(product), scale))
        builder.emit_func_output(result)
    return builder.get()


@pytest.mark.parametrize("name", ["FoldConstant", "LegalizeOps"])
def test_pass(ir_golden: Callable[..., None], name: str) -> None:
    ir_golden(getattr(relax.transform, name)()(scaled_dense()))


def test_fusion(ir_golden: Callable[..., None]) -> None:
    module = relax.transform.LegalizeOps()(scaled_dense())
    for name in ["AnnotateTIROpPattern", "FuseOps", "FuseTIR"]:
        module = getattr(relax.transform, name)()(module)
    ir_golden(module, ignore_private_names=True, ignore_attrs=["op_pattern"])
