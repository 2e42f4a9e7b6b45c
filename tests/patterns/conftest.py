import pytest

import irdsl

RELAX = """@R.function(pure=False)
def f(x: R.Tensor((4, 4), "float32"), y: R.Tensor((4, 4), "float32")):
"""
TIR = """@T.prim_func(s_tir=True)
def f(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32"), H: T.Buffer((8,), "float16"),
      n: T.int32):
"""


@pytest.fixture(scope="session")
def function():
    """Reads a function from its body, in which `;` ends a line."""

    def read(body):
        head = RELAX if "R." in body or "return" in body else TIR
        return irdsl.parse(head + "".join(f"    {line}\n" for line in body.split(";")))

    return read
