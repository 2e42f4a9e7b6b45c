"""Build a kernel from nodes, rewrite it, and compare the result with a script."""

import irdsl
from irdsl import tir

source = tir.Buffer("source", tir.BufferType([8], "float32"))
target = tir.Buffer("target", tir.BufferType([8], "float32"))
i = tir.Var("i", "int32")
loop = tir.For(i, 0, 8, "serial", tir.BufferStore(target, source[i] * 2.0, [i]))
kernel = tir.PrimFunc([source, target], loop, attrs={"global_symbol": "double", "s_tir": True})


def add_instead_of_doubling(node: irdsl.Node) -> irdsl.Node:
    match node:
        case tir.Mul(a, tir.FloatImm(value=2.0)):
            return a + a
    return node


rewritten = irdsl.rewrite(kernel, add_instead_of_doubling)
rewritten.show()

expected = irdsl.parse("""
@T.prim_func(s_tir=True)
def double(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
    for k in range(8):
        B[k] = A[k] + A[k]
""")
irdsl.assert_structural_equal(rewritten, expected)
print("equal to the script:", irdsl.structural_equal(rewritten, expected))
print("equal to the original:", irdsl.structural_equal(rewritten, kernel))
