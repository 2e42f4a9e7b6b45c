"""Code as a user writes it. CI type-checks it, and each `type: ignore` marks a real mistake."""

from typing import assert_type

import irdsl
from irdsl import relax, tir

module = irdsl.load("examples/mlp.tvms")
print(module["main"].body, module.functions)
assert isinstance(module, irdsl.IRModule)
print(module["main"].body.blocks, module["main"].params, module["main"].attrs)
main = module["main"]
if isinstance(main, relax.Function):
    assert_type(main.body, relax.SeqExpr)
    for block in main.body.blocks:
        for binding in block.bindings:
            print(binding.var.name, binding.value.ty)

i, n = tir.Var("i"), tir.Var("n", "int64")
A = tir.Buffer("A", tir.BufferType([8, n], "float32"))
assert_type(i * 2 + 1, tir.PrimExpr)
assert_type(2 * i, tir.PrimExpr)
assert_type(A[i, 0], tir.BufferLoad)
assert_type(tir.exp(A[i, 0]), tir.PrimExpr)
assert_type(tir.Add(i, 1).b, tir.PrimExpr)
assert_type(tir.BufferLoad(A, [i, 1]).indices, tuple[tir.PrimExpr, ...])
store = tir.BufferStore(A, 0.0, [i, 0])
loop = tir.For(i, 0, 8, "serial", store, annotations={"unroll": 1}, step=2)
assert_type(irdsl.substitute(loop, {n: 4}), tir.For)
assert_type(irdsl.simplify(i + 0), tir.PrimExpr)
tir.For(i, 0, 8, "serial", irdsl.build("A[i, 0] = 1.0", A=A, i=i))
tir.IfThenElse(tir.LT(i, 4), tir.Evaluate(0), tir.SeqStmt([store, store]))
tir.Call("float32", "tirx.exp", [1.0])
tir.SBlock([tir.IterVar(tir.Range(0, 8), i)], [], [A[0:8, 0]], "b", store)
print(tir.Cast("int64", 3), tir.Ramp(0, 1, 4), tir.Select(True, 1, 2), tir.FloatImm("float32", 1))
x = relax.Var("x", relax.TensorType([n, 4], "float32"))
y = relax.Var("y", x.ty)
body = relax.SeqExpr([relax.BindingBlock([relax.VarBinding(y, x + relax.call("exp", x))])], y)
built = irdsl.IRModule({"main": relax.Function([x], body), "f": relax.Function([x], x)})
assert_type(irdsl.normalize(built), irdsl.IRModule)
print(relax.Call("relax.add", [x, x]), relax.Tuple([x, 1]), relax.ShapeExpr([1, n]))
for found in irdsl.find("a + b", built):
    print(found.node.span, found["a"] + found["b"], irdsl.build("a", **found))
irdsl.replace("a + b", lambda it: it["a"], built)
irdsl.rewrite(loop, {i: tir.Var("j")}.get)
print([it.name for it in irdsl.free_variables(loop)])


def mistakes() -> None:
    tir.Add(i, store)  # type: ignore[arg-type]
    tir.For(3, 0, 8, "serial", store)  # type: ignore[arg-type]
    print(tir.exq, irdsl.fnid)  # type: ignore[attr-defined]
    print(loop.bodyy)  # type: ignore[attr-defined]
