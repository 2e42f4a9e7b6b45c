import pytest

import irdsl
from irdsl import relax, tir

KERNEL = irdsl.parse("""
@T.prim_func(s_tir=True)
def f(A: T.Buffer(("n",), "int32"), m: T.int32):
    for i in range(m):
        for j in range(A[i]):
            with T.sblock("b"):
                T.reads()
                T.writes()
                t: T.let = A[j] + m
                A[t] = 0
""")


def names(variables):
    return [it.name for it in variables]


def test_a_cursor_knows_the_loops_and_blocks_around_it():
    loads = [at for at in irdsl.traverse(KERNEL) if isinstance(at.node, tir.BufferLoad)]
    assert [names(it.loop_var for it in at.enclosing(tir.For)) for at in loads] == [
        ["i"],
        ["i", "j"],
    ]
    assert [it.name_hint for it in loads[1].enclosing(tir.SBlock)] == ["root", "b"]
    assert isinstance(loads[1].parent.node, tir.Add)


def test_it_gives_the_nodes_of_a_walk():
    assert [at.node for at in irdsl.traverse(KERNEL)] == list(irdsl.walk(KERNEL))


def test_pruning_and_leaving():
    events = []
    for at in irdsl.traverse(KERNEL, leaving=True):
        if isinstance(at.node, tir.For | tir.Bind):
            events.append((at.node.loop_var.name, at.leaving))
            if at.node.loop_var.name == "j":
                at.prune()
    assert events == [("i", False), ("j", False), ("j", True), ("i", True)]


def test_walk_and_rewrite_can_prune():
    def is_loop(node):
        return isinstance(node, tir.For)

    assert sum(map(is_loop, irdsl.walk(KERNEL, prune=is_loop))) == 1
    changed = irdsl.rewrite(
        KERNEL, lambda it: it.replace(kind="unroll") if is_loop(it) else None, is_loop
    )
    assert [it.kind for it in irdsl.walk(changed) if is_loop(it)] == ["unroll", "serial"]


def test_a_long_chain():
    total = x = tir.Var("x")
    for _ in range(5000):
        total = tir.Add(total, x)
    loop = tir.For(x, 0, 4, "serial", tir.Evaluate(total))
    assert sum(len(at.enclosing(tir.For)) for at in irdsl.traverse(loop)) == 10002
    assert irdsl.free_variables(total) == [x]


def test_free_variables_of_tir():
    outer = KERNEL.body.block.body
    assert irdsl.free_variables(KERNEL) == []
    assert names(irdsl.free_variables(outer)) == ["m", "A", "n"]
    assert names(irdsl.free_variables(outer.body.body)) == ["A", "n", "j", "m"]


def test_free_variables_of_relax():
    module = irdsl.parse("""
@I.ir_module
class Module:
    @T.prim_func
    def kernel(A: T.Buffer(("k - 1",)), k: T.int64):
        T.evaluate(0)

    @R.function
    def main(x: R.Tensor(("n",), "float32"), y: R.Tensor):
        a = R.match_cast(y, R.Tensor(("m", n * 2), "float32"))
        return R.call_tir(Module.kernel, (n,), x.ty)
""")
    assert irdsl.free_variables(module) == []
    cast = next(it for it in irdsl.walk(module) if isinstance(it, relax.MatchCast))
    assert names(irdsl.free_variables(cast)) == ["y", "n"]


@pytest.mark.parametrize(
    "use", [irdsl.to_json, lambda it: [*irdsl.walk(it)], lambda it: irdsl.rewrite(it, print)]
)
def test_a_text_is_not_taken_for_a_node(use):
    with pytest.raises(TypeError, match="expected a node, got a str"):
        use(KERNEL.script())
