"""Nodes built by hand, which need not be as the reader would build them."""

import pytest

import irdsl
from irdsl import relax, tir
from irdsl.dialects.relax.constants import const, tensor_of
from irdsl.dialects.relax.operators.table import build

ROW = relax.TensorType([4], "float32")
VOID = relax.TupleType()
X, Y, Z = (relax.Var(name, ROW) for name in "xyz")
FLAG = tir.Var("flag", "bool")
N = tir.Var("n", "int64")
EXP = build("exp", X)


def block(*pairs, kind=relax.BindingBlock):
    return kind([relax.VarBinding(var, value) for var, value in pairs])


def returning(result, *blocks, **fields):
    return relax.Function([X, FLAG], relax.SeqExpr(blocks, result), **fields)


def binding(value, ty=None):
    var = relax.Var("y", ty or value.ty)
    return returning(var, block((var, value)))


def taking(*types):
    params = [relax.Var("p", ty) for ty in types]
    return relax.Function(params, relax.Tuple([]))


NOTHING = relax.Var("nothing", VOID)
LOCAL = relax.DataflowVar("local", VOID)
INNER = relax.Function([(own := relax.Var("own", relax.TensorType([N])))], own)
OTHER = taking(relax.TensorType([2, N]))
NORMAL = {
    "an unknown operator": binding(relax.Call("relax.fork.op", [X], {"k": (1, "a")}, [ROW], ROW)),
    "a call without its defaults": binding(relax.Call("relax.sum", [X], ty=ROW)),
    "an operator of another dialect": binding(relax.Call("tirx.exp", [X], ty=ROW)),
    "an attribute that is no name": binding(relax.Call("relax.fork", [X], {"a b": 1}, ty=ROW)),
    "a typed packed function": binding(
        relax.Call(relax.ExternFunc("f", relax.FuncType([ROW], ROW)), [X], ty=ROW)
    ),
    "a tensor as a kernel": binding(
        relax.Call("relax.call_tir", [X, relax.Tuple([])], ty_args=[ROW], ty=ROW)
    ),
    "no operand where a kernel may stand": binding(relax.Call("relax.call_tir_fused", ty=ROW)),
    "a field of a literal tuple": binding(relax.TupleGetItem(relax.Tuple([X]), 0)),
    "scalars of every width": returning(
        relax.Tuple([tir.IntImm(dtype, 1) for dtype in ("int8", "int32", "int64", "bool")])
    ),
    "constants beside omitted ones": returning(
        relax.Tuple(
            [const([1, 2]), relax.MetadataRef("ir.GenericConst", 0, ROW), const(1, "uint8")]
        )
    ),
    "a NaN with a payload": returning(const(0.0).replace(data=bytes.fromhex("0100c07f"))),
    "scalar attributes": returning(X, attrs={"a": tir.IntImm("int32", 1), "b": 1, "c": const([1])}),
    "a bare tensor in an attribute": returning(X, attrs={"weights": tensor_of(const([1.5]))}),
    "a symbol that is no int64": taking(relax.TensorType([tir.Var("k", "int32")])),
    "two symbols of one name": taking(relax.TensorType([N, tir.Var("n", "int64"), N])),
    "a parameter used before it stands": relax.Function(
        [relax.Var("a", relax.TensorType([N])), N], relax.Tuple([])
    ),
    "a packed function as a parameter": taking(relax.ExternFunc("f").ty, relax.ShapeType([])),
    "a symbol shared by nested functions": returning(
        X, block((relax.Var("f", INNER.ty), INNER), (relax.Var("g", OTHER.ty), OTHER))
    ),
    "a used variable that holds nothing": returning(
        X,
        block(
            (LOCAL, relax.Tuple([])),
            (relax.Var("y", relax.TupleType([VOID])), relax.Tuple([LOCAL])),
            kind=relax.DataflowBlock,
        ),
    ),
    "names that a script needs": relax.Function(
        [relax.Var(name, ROW) for name in ("R", "cls", "float", "if", "a.b", "")],
        const(float("inf")),
    ),
}
BRANCHES = relax.If(FLAG, EXP, X, ROW)
NOT_NORMAL = {
    "a call as the result": returning(EXP),
    "nested calls": binding(build("add", EXP, EXP.replace(ty=relax.TensorType()))),
    "a variable vaguer than its value": binding(X, relax.TensorType()),
    "a variable vaguer than its call": binding(EXP, relax.AnyType()),
    "a vague result type": returning(X, ret_ty=relax.AnyType()),
    "neighbouring and empty blocks": returning(
        Z, block((Y, X)), block((Z, Y)), block(), *[block(kind=relax.DataflowBlock)] * 2
    ),
    "a branch that ends in a call": binding(BRANCHES),
    "a branch as an operand": binding(build("exp", BRANCHES)),
    "a function as an operand": binding(relax.Tuple([INNER, X])),
    "a sequence as a value": binding(relax.SeqExpr([block((Z, EXP))], Z)),
    "nothing as the result": returning(NOTHING, block((NOTHING, build("print", X)))),
}


@pytest.mark.parametrize("name", NORMAL | NOT_NORMAL)
def test_it_reads_back(name):
    function = (NORMAL | NOT_NORMAL)[name]
    text = function.script()
    again = irdsl.parse(text)
    irdsl.assert_structural_equal(again, function, map_free_vars=True)
    assert again.script() == text
    assert ("normalize=False" in text) == (name in NOT_NORMAL)


def test_a_function_that_returns_itself_keeps_its_type():
    module = irdsl.parse("@I.ir_module\nclass M:\n  @R.function\n  def f():\n    return M.f")
    irdsl.assert_structural_equal(irdsl.parse(module.script()), module)


def test_a_function_that_has_an_operators_name_is_no_operator():
    assert irdsl.check(binding(relax.Call(relax.GlobalVar("relax.call_tir")))) == []


def test_a_body_does_not_redeclare_a_type_variable():
    text = """
@I.ir_module
class Module:
    @R.function
    def first(x: R.Tensor(("n",))):
        return x

    @R.function
    def main(x: R.Tensor):
        y = R.match_cast(x, R.Tensor(("n",)))
        return y
"""
    assert "n_1 = T.int64()" in irdsl.parse(text).script()


DECLARED = 'x: R.Tensor((4,), dtype="float32")\n'


@pytest.mark.parametrize(
    ("node", "text"),
    [
        (relax.TensorType([N, 2], "int8"), 'R.Tensor((n, 2), dtype="int8")'),
        (relax.TupleType([relax.ShapeType([1]), VOID]), "R.Tuple(R.Shape([1]), R.Tuple)"),
        (build("add", EXP, X), "R.add(R.exp(x), x)"),
        (relax.Tuple([X, const(1)]), '(x, R.const(1, "int32"))'),
        (relax.VarBinding(Y, EXP), DECLARED + 'y: R.Tensor((4,), dtype="float32") = R.exp(x)'),
        (
            relax.SeqExpr([block((Y, X))], Y),
            DECLARED + 'y: R.Tensor((4,), dtype="float32") = x\ny',
        ),
        (BRANCHES, "flag = T.bool()\n" + DECLARED + "if flag:\n    R.exp(x)\nelse:\n    x"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_fragments(node, text):
    assert node.script() == text


@pytest.mark.parametrize(
    "call",
    [
        relax.Call("relax.exp", [relax.Tuple([X, X])]),
        relax.Call("relax.index_tensor", [X, tir.IntImm("int64", 1)]),
        relax.Call("relax.invoke_closure", [X, X]),
        relax.Call("relax.nn.softmax", [X], {"axis": None}),
    ],
    ids=lambda call: call.op.name,
)
def test_a_call_that_no_script_function_makes_prints_by_its_parts(call):
    result = relax.Var("result", relax.AnyType())
    function = returning(result, block((result, call)))
    assert f'R.Call("{call.op.name}"' in function.script()
    assert irdsl.structural_equal(irdsl.parse(function.script()), function)


@pytest.mark.parametrize(
    ("old", "new"), [((0,), (1, 1, -1)), ((3, 0), (-1, 3)), ((0, 3, 0), (2, -1))]
)
def test_a_reshape_of_an_empty_tensor_reads_back(old, new):
    text = f'@R.function\ndef f(x: R.Tensor({old}, "int8")):\n    return R.reshape(x, {new})\n'
    function = irdsl.parse(text)
    assert 0 in [dim.value for dim in function.ret_ty.dims]
    assert irdsl.structural_equal(irdsl.parse(function.script()), function)
