"""Each file of `cases/` marks what `check` must say, and no more, in comments on its lines."""

import re
from pathlib import Path

import pytest

import irdsl
from irdsl import relax, tir
from irdsl.sources.units.report import check_text

CASES = sorted((Path(__file__).parent / "cases").glob("*.tvms"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path):
    text = path.read_text(encoding="utf-8")
    marks = (re.search(r"# (error|warning|note): (.*)", line) for line in text.splitlines())
    expected = {(line, mark[1]): mark[2] for line, mark in enumerate(marks, 1) if mark}
    findings = check_text(text, path.name)
    said = [(it.line, it.severity, it.message) for it in findings]
    said += {(span.line, "note", note) for it in findings for note, span in it.notes}
    assert sorted((line, kind) for line, kind, _ in said) == sorted(expected)
    for line, kind, message in said:
        assert expected[line, kind] in message


def messages(node):
    return [finding.message for finding in irdsl.check(node)]


def function(*bindings, result, params=()):
    return relax.Function(params, relax.SeqExpr([relax.BindingBlock(bindings)], result))


def test_faults_that_only_built_ir_can_have():
    x, y = relax.Var("x"), relax.Var("y")
    assert messages(function(result=x)) == ["'x' is used, but nothing gives it a value"]
    assert messages(function(relax.VarBinding(x, x), result=x, params=[x])) == [
        "'x' is defined twice"
    ]
    flowing = relax.DataflowVar("lv")
    assert messages(function(relax.VarBinding(flowing, x), result=flowing, params=[x])) == [
        "the dataflow variable 'lv' is defined outside a dataflow block"
    ]
    nested = relax.Call(x, [relax.Call(x, [])])
    assert messages(function(relax.VarBinding(y, nested), result=y, params=[x])) == [
        "a nested Call must be bound to a variable first"
    ]


def test_a_loop_variable_ends_with_its_loop():
    i = tir.Var("i", "int32")
    loop = tir.For(i, 0, 4, "serial", tir.Evaluate(i))
    (finding,) = irdsl.check(tir.PrimFunc([], tir.SeqStmt([loop, tir.Evaluate(i)])))
    assert finding.message == "'i' is used outside the loop that defines it"
    assert finding.line is None


def test_a_loose_node_may_use_outer_variables():
    assert messages(tir.Evaluate(tir.Var("i", "int32"))) == []


def test_only_nodes_are_checked():
    with pytest.raises(TypeError, match="takes a node, not str"):
        irdsl.check("@R.function")


def test_the_caret_is_under_the_name():
    text = (Path(__file__).parent / "cases" / "relax_scopes.tvms").read_text(encoding="utf-8")
    span = check_text(text, "a.tvms")[0].span
    assert text[span.start : span.end] == "inner"


def test_long_chains_need_no_recursion():
    lets = "".join(f"    x{i + 1}: T.let[T.int32] = x{i} + 1\n" for i in range(3000))
    head = '@T.prim_func\ndef f(A: T.Buffer((1,), "int32"), x0: T.int32):\n'
    text = f"{head}{lets}    A[1] = {' + '.join(['x3000'] * 3000)}\n"
    assert [(it.severity, it.line) for it in irdsl.check(irdsl.parse(text))] == [("warning", 3003)]
