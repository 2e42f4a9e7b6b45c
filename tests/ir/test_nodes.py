import copy
import pickle

import pytest

import irdsl
from irdsl import relax, tir

FLAG = tir.Var("flag", "bool")
N = tir.Var("n", "int32")


@irdsl.node("tests.Repeat")
class Repeat(tir.Stmt):
    counter: tir.Var = irdsl.binds()
    times: tir.PrimExpr
    body: tir.Stmt
    label: str = irdsl.ignored(default="")


def test_not_checks_and_converts_its_operand():
    assert (tir.Not(FLAG).type_key, tir.Not(FLAG).dtype) == ("tirx.Not", "bool")
    assert tir.Not(tir.Broadcast(FLAG, 4)).dtype == "boolx4"
    assert (type(tir.Not(True).a), tir.Not(True).a.dtype) == (tir.IntImm, "bool")
    for wrong in (N, 1, 1.5, "text", None, [FLAG]):
        with pytest.raises(irdsl.IRError):
            tir.Not(wrong)


@pytest.mark.parametrize(
    ("node", "dtype"),
    [
        (tir.Add(N, 1), "int32"),
        (tir.Mul(1.5, 2.0), "float32"),
        (tir.LT(tir.Ramp(0, 1, 4), tir.Broadcast(N, 4)), "boolx4"),
        (tir.Cast("float", N), "float32"),
        (tir.Evaluate(2**40).value, "int64"),
        (tir.Var("p", "handle"), "handle"),
        (
            tir.BufferLoad(tir.Buffer("A", tir.BufferType([8], "int8")), [tir.Ramp(0, 1, 2)]),
            "int8x2",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_an_expression_has_its_dtype_from_construction(node, dtype):
    assert node.dtype == dtype


def test_a_handle_has_a_finer_type():
    pointer = tir.Var("p", tir.PointerType("float16", "shared"))
    assert (pointer.dtype, pointer.ty.element_type.dtype) == ("handle", "float16")


@pytest.mark.parametrize(
    "build",
    [
        lambda: tir.Add(N, 1.0),
        lambda: tir.IntImm("uint8", -1),
        lambda: tir.IntImm("float32", 1),
        lambda: tir.FloatImm("float16", 1e6),
        lambda: tir.Var("v", "int33x"),
        lambda: tir.Broadcast(N, 1),
        lambda: tir.Select(N, 1, 2),
        lambda: tir.For(N, 0, 4, "sideways", tir.Evaluate(0)),
        lambda: tir.IfThenElse(FLAG, N),
        lambda: relax.TensorType([2, 3], ndim=3),
        lambda: relax.TupleGetItem(relax.Tuple([N]), 1),
        lambda: irdsl.IRModule({"f": N}),
    ],
)
def test_a_wrong_part_is_refused(build):
    with pytest.raises(irdsl.IRError):
        build()


def test_nodes_are_immutable_and_equal_only_to_themselves():
    node = tir.Not(FLAG)
    changed = node.replace(a=True)
    assert (node.a, changed.a.value) == (FLAG, 1)
    assert node != tir.Not(FLAG)
    assert len({node, tir.Not(FLAG), node}) == 2
    with pytest.raises(AttributeError):
        node.a = FLAG
    with pytest.raises(TypeError):
        tir.PrimFunc([], tir.Evaluate(0), attrs={"a": 1}).attrs["a"] = 2
    with pytest.raises(irdsl.IRError):
        node.replace(a=N)


def test_a_sequence_has_the_type_of_its_body():
    x = relax.Var("x", relax.TensorType([2], "float32"))
    y = relax.Var("y", x.ty)
    sequence = relax.SeqExpr([relax.BindingBlock([relax.VarBinding(y, x)])], y)
    assert (sequence.type_key, sequence.span) == ("relax.expr.SeqExpr", None)
    assert sequence.ty is sequence.struct_info is x.ty
    assert isinstance(sequence.replace(body=relax.Tuple([y])).ty, relax.TupleType)


def test_walk_gives_parents_first():
    kinds = [type(node) for node in irdsl.walk(tir.Add(tir.Mul(N, 2), N))]
    assert kinds == [tir.Add, tir.Mul, tir.Var, tir.PrimType, tir.IntImm, tir.Var]


def test_rewrite_shares_what_it_does_not_change():
    kept = tir.Mul(N, N)
    before = tir.Add(kept, 1)
    after = irdsl.rewrite(before, lambda n: tir.IntImm("int32", 2) if type(n) is tir.IntImm else n)
    assert (after.a, after.b.value, before.b.value) == (kept, 2, 1)
    assert irdsl.rewrite(before, lambda node: node) is before


def test_rewrite_replaces_a_variable_everywhere_alike():
    loop = tir.For(N, 0, 4, "serial", tir.Evaluate(tir.Add(N, N)))
    new = irdsl.rewrite(loop, lambda node: node.replace(name="i") if node is N else None)
    assert new.loop_var is new.body.value.a is new.body.value.b is not N


def test_a_declared_class_gets_everything():
    def function(name, label):
        counter = tir.Var(name)
        return tir.PrimFunc([], Repeat(counter, 3, tir.Evaluate(counter), label))

    first, second = function("a", "one"), function("b", "two")
    assert irdsl.structural_equal(first, second)
    assert irdsl.structural_hash(first) == irdsl.structural_hash(second)
    assert irdsl.structural_equal(irdsl.from_json(irdsl.to_json(first)), first)
    assert irdsl.structural_equal(irdsl.parse(first.script()), first)
    assert repr(first.body).startswith("Repeat(counter=Var(name='a'")


def test_a_bad_declaration_fails_at_once():
    with pytest.raises(TypeError, match="already belongs"):

        @irdsl.node("tirx.Add")
        class Twin(irdsl.Node): ...

    with pytest.raises(TypeError, match="required field"):

        @irdsl.node("tests.Disordered")
        class Disordered(irdsl.Node):
            first: int = 0
            second: int


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda node: pickle.loads(pickle.dumps(node))])
def test_nodes_copy_and_pickle(clone, request):
    module = irdsl.load(request.config.rootpath / "examples" / "mlp.tvms")
    assert irdsl.structural_equal(clone(module), module)
