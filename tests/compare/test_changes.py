"""What `irdsl.diff` reports for an edit, and where."""

import json
import random
import re
from pathlib import Path

import pytest

import irdsl
from irdsl import relax, tir

GOLDENS = sorted((Path(__file__).parent.parent / "goldens").glob("*.tvms"))

GRAPH = """\
@I.ir_module
class Module:
    I.module_attrs({"level": 1})
    @R.function(private=True)
    def helper(p: R.Tensor((4, 4), "float32")):
        q = R.exp(p)
        return q
    @R.function
    def main(x: R.Tensor((4, 4), "float32"), y: R.Tensor((4, 4), "float32")):
        R.func_attr({"num_input": 1})
        with R.dataflow():
            a = R.add(x, y)
            b = R.nn.relu(a)
            c = R.tanh(y)
            d = R.multiply(b, c)
            e = Module.helper(x)
            f = R.subtract(d, e)
            R.output(f)
        return f
"""
KERNEL = """\
@T.prim_func(s_tir=True)
def main(A: T.Buffer((8, 8), "int32"), B: T.Buffer((8, 8), "int32"), n: T.int32):
    for i, j in T.grid(8, 8):
        with T.sblock("copy"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] + 1
    for k in range(8):
        A[k, 0] = k * n
        A[k, 1] = n
    if n > 0:
        B[0, 0] = 7
    else:
        B[1, 1] = n * 3 + 1
"""
VIEW = """\
@T.prim_func
def main():
    A = T.alloc_local((16,), "float16")
    B = T.decl_buffer((4, 4), "float16", data=A.data)
    B[0, 0] = B[1, 1]
"""
IN_BLOCK = "\n            "

# A text, its replacements, and each change as "kind left-line right-line".
CASES = {
    "operator": (GRAPH, {"R.add": "R.maximum"}, ["changed 12 12"]),
    "operands swapped": (GRAPH, {"(d, e)": "(e, d)"}, ["changed 17 17"]),
    "inferred types follow": (GRAPH, {"R.subtract(d, e)": "R.sum(d)"}, ["changed 17 17"]),
    "inferred types follow far": (
        GRAPH,
        {"R.add(x, y)": "R.expand_dims(x, 0)"},
        ["changed 12 12"],
    ),
    "a parameter's rank": (GRAPH, {"x: R.Tensor((4, 4)": "x: R.Tensor((2, 4, 4)"}, ["changed 9 9"]),
    "a callee's result": (GRAPH, {"R.exp(p)": "R.expand_dims(p, 0)"}, ["changed 6 6"]),
    "unused binding": (GRAPH, {"a = R": f"z = R.add(x, y){IN_BLOCK}a = R"}, ["added - 12"]),
    "binding put in between": (
        GRAPH,
        {"b = R.nn.relu(a)": f"z = R.exp(a){IN_BLOCK}b = R.nn.relu(z)"},
        ["added - 13"],
    ),
    "binding taken out": (
        GRAPH,
        {f"b = R.nn.relu(a){IN_BLOCK}": "", "(b,": "(a,"},
        ["removed 13 -"],
    ),
    "another output": (
        GRAPH,
        {"R.output(f)": f"g = R.exp(f){IN_BLOCK}R.output(g)", "return f": "return g"},
        ["added - 18"],
    ),
    "one more output": (GRAPH, {"R.output(f)": "R.output(f, a)"}, ["changed 12 12"]),
    "bindings swapped": (
        GRAPH,
        {f"d = R.multiply(b, c){IN_BLOCK}": "", "f = R": f"d = R.multiply(b, c){IN_BLOCK}f = R"},
        ["changed 15 16"],
    ),
    "no dataflow block": (
        GRAPH,
        {"        with R.dataflow():\n": "", f"{IN_BLOCK}R.output(f)": "", " " * 12: " " * 8},
        ["removed 11 -"],
    ),
    "parameter": (GRAPH, {"main(x": "main(w: R.Tensor((4, 4), 'float32'), x"}, ["added - 9"]),
    "attribute": (GRAPH, {'"num_input": 1': '"num_input": 2'}, ["changed 10 10"]),
    "module attribute": (GRAPH, {'"level": 1': '"level": 1, "b": 2'}, ["added - 3"]),
    "no module attribute": (GRAPH, {'I.module_attrs({"level": 1})': ""}, ["removed 3 -"]),
    "function renamed": (GRAPH, {"helper": "aid"}, ["removed 5 -", "added - 5"]),
    "two edits": (GRAPH, {"tanh": "sin", "exp": "log"}, ["changed 6 6", "changed 14 14"]),
    "extent and its axis": (KERNEL, {"grid(8, 8)": "grid(8, 4)"}, ["changed 3 3"]),
    "access and its region": (KERNEL, {"A[vi, vj]": "A[vj, vi]"}, ["changed 6 6"]),
    "a loop's dtype": (KERNEL, {"range(8)": "range(T.int64(8))"}, ["changed 7 7"]),
    "a buffer's dtype": (
        KERNEL,
        {'B: T.Buffer((8, 8), "int32")': 'B: T.Buffer((8, 8), "int64")'},
        ["changed 2 2"],
    ),
    "a buffer and its view": (VIEW, {"float16": "float32"}, ["changed 3 3"]),
    "a view alone": (VIEW, {"(4, 4)": "(2, 8)"}, ["changed 4 4"]),
    "guard": (KERNEL, {"A[k, 1] = n": f"if k < n:{IN_BLOCK}A[k, 1] = n"}, ["added - 9"]),
    "out of a loop": (
        KERNEL,
        {"    B[1, 1] = n": "B[1, 1] = n", "    else:\n": ""},
        ["changed 13 12"],
    ),
    "value named": (
        KERNEL,
        {"B[1, 1] = n * 3": "m: T.let[T.int32] = n * 3\n        B[1, 1] = m"},
        ["added - 13"],
    ),
    "whole loop": (
        KERNEL,
        {"    if n": "    for z in range(8):\n        B[z, z] = z\n    if n"},
        ["added - 10"],
    ),
}


def edited(text, replacements):
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


def renamed(text):
    return re.sub(r'(?<![."\'])\b([a-fi-knpqxyAB]|v[ij])\b', r"other_\1", text)


def summary(changes):
    return [
        " ".join([c.kind, *(str(p.line) if p else "-" for p in (c.left, c.right))]) for c in changes
    ]


@pytest.mark.parametrize("rename", [str, renamed])
@pytest.mark.parametrize("case", CASES)
def test_an_edit_is_reported_once(case, rename):
    text, replacements, expected = CASES[case]
    changes = irdsl.diff(irdsl.parse(text), irdsl.parse(rename(edited(text, replacements))))
    assert summary(changes) == expected


@pytest.mark.parametrize("text", [GRAPH, KERNEL], ids=["graph", "kernel"])
def test_names_do_not_count(text):
    assert irdsl.diff(irdsl.parse(text), irdsl.parse(renamed(text))) == []


def test_a_change_has_its_function_path_and_columns():
    (change,) = irdsl.diff(irdsl.parse(GRAPH, "a"), irdsl.parse(GRAPH.replace("tanh", "sin"), "b"))
    assert change.function == "main"
    assert change.path == 'functions["main"].body.blocks[0].bindings[2].value.op'
    assert (change.left, change.right) == ((14, 19, "a"), (14, 19, "b"))
    assert str(change).splitlines()[2:] == [
        "      13 | b = R.nn.relu(a)",
        "  -   14 | c = R.tanh(y)",
        "         |       ^^^^",
        "  +   14 | c = R.sin(y)",
        "         |       ^^^",
        "      15 | d = R.multiply(b, c)",
        "  = operator: relax.tanh becomes relax.sin",
    ]


def function(*lines):
    return irdsl.parse("\n    ".join(["@T.prim_func\ndef f(A: T.Buffer((4,), 'int32')):", *lines]))


@pytest.mark.parametrize(
    ("left", "right", "note"),
    [
        (["A[1] = 0"], ["A[T.int64(1)] = 0"], "the same number, 1, is int32 on the left and int64"),
        (
            ["for i in range(4):", "    for j in range(4):", "        A[i] = 0"],
            ["for j in range(4):", "    for i in range(4):", "        A[i] = 0"],
            "one name, two variables: 'i' (defined at 3:9) becomes another 'i' (defined at 4:13)",
        ),
        (
            ["T.evaluate(T.float32(0.0))"],
            ["T.evaluate(T.float32(-0.0))"],
            "becomes T.float32(-0.0)",
        ),
    ],
)
def test_differences_that_look_alike_are_explained(left, right, note):
    (change,) = irdsl.diff(function(*left), function(*right))
    assert note in change.notes[0]


def test_constants_say_where_they_differ():
    (change,) = irdsl.diff(relax.const([1.0, 2.0, 3.0]), relax.const([1.0, 5.0, 3.0]))
    assert change.notes == [
        "the constants differ in 1 of 3 elements; at flat index 1, 2.0 becomes 5.0"
    ]


def test_free_variables_equal_only_themselves():
    x, y = tir.Var("x"), tir.Var("x")
    assert irdsl.diff(tir.Add(x, 1), tir.Add(x, 1)) == []
    assert irdsl.diff(tir.Add(x, 1), tir.Add(y, 1), map_free_vars=True) == []
    (change,) = irdsl.diff(tir.Add(x, x), tir.Add(y, y))
    assert "has no definition" in change.notes[0]


def test_the_assertion_names_the_path_and_shows_both_lines():
    x = tir.Var("x")
    irdsl.assert_structural_equal(tir.Add(x, 1), tir.Add(x, 1))
    with pytest.raises(AssertionError) as failure:
        irdsl.assert_structural_equal(tir.Mul(tir.Add(x, 1), x), tir.Mul(tir.Add(x, 2), x))
    assert all(part in str(failure.value) for part in ("at a.b", "(x + 1) * x", "(x + 2) * x"))


def test_a_rewritten_node_is_shown_as_it_is_now():
    before = function("A[0] = 41")
    answer = tir.IntImm("int32", 42)
    after = irdsl.rewrite(
        before, lambda it: it.replace(value=answer) if isinstance(it, tir.BufferStore) else None
    )
    (change,) = irdsl.diff(before, after)
    assert (change.left.filename, change.right.filename) == ("<string>", "<right>")
    assert "A[0] = 42" in str(change)


def test_a_node_class_of_the_user():
    @irdsl.node("tests.diff.Repeat")
    class Repeat(tir.Stmt):
        counter: tir.Var = irdsl.binds()
        times: int
        body: tir.Stmt

    def repeat(name, times, step):
        return Repeat(i := tir.Var(name), times, tir.Evaluate(tir.Add(i, step)))

    assert irdsl.diff(repeat("i", 2, 1), repeat("j", 2, 1)) == []
    changes = irdsl.diff(repeat("i", 2, 1), repeat("j", 3, 5))
    assert [change.path for change in changes] == ["times", "body.value.b"]
    assert all(map(str, changes))


def test_blocks_that_only_split_differently_differ():
    x, a, b = (relax.Var(name) for name in "xab")
    first, second = relax.VarBinding(a, x), relax.VarBinding(b, a)
    whole = relax.SeqExpr([relax.BindingBlock([first, second])], b)
    split = relax.SeqExpr([relax.BindingBlock([first]), relax.BindingBlock([second])], b)
    (change,) = irdsl.diff(relax.Function([x], whole), relax.Function([x], split))
    assert change.path == "body.blocks"
    assert change.notes == ["blocks: 1 element on the left, 2 on the right"]


def test_private_names_can_be_ignored():
    a, same = irdsl.parse(GRAPH), GRAPH.replace("helper", "aid")
    assert irdsl.diff(a, irdsl.parse(same), ignore_private_names=True) == []
    changes = irdsl.diff(a, irdsl.parse(same.replace("exp", "log")), ignore_private_names=True)
    assert [(it.function, it.right.line) for it in changes] == [("helper", 6)]
    assert irdsl.diff(a, irdsl.parse(GRAPH.replace("main", "run")), ignore_private_names=True)


def test_ignoring_private_names_still_sees_which_function_is_called():
    def module(first, second, called):
        kernels = "".join(
            f"    @R.function(private=True)\n"
            f"    def {name}(x: R.Tensor):\n        return R.{op}(x)\n"
            for name, op in ((first, "exp"), (second, "log"))
        )
        main = f"    @R.function\n    def main(x: R.Tensor):\n        return Module.{called}(x)\n"
        return irdsl.parse(f"@I.ir_module\nclass Module:\n{kernels}{main}")

    assert irdsl.diff(module(*"fgf"), module(*"gfg"), ignore_private_names=True) == []
    (change,) = irdsl.diff(module(*"fgf"), module(*"gff"), ignore_private_names=True)
    assert change.function == "main"


def test_attributes_can_be_ignored():
    a, b = irdsl.parse(GRAPH), irdsl.parse(GRAPH.replace('": 1', '": 2'))
    assert irdsl.diff(a, b, ignore_attrs=["level", "num_input"]) == []
    assert [it.function for it in irdsl.diff(a, b, ignore_attrs=["level"])] == ["main"]


def test_long_chains():
    def chain(edits):
        lines = (edits.get(n, "v = R.add(v, x)") for n in range(3000))
        head = "@R.function\ndef main(x: R.Tensor((4,), 'float32')):\n    v = x"
        return irdsl.parse("\n    ".join([head, *lines, "return v"]))

    edits = {700: "v = R.multiply(v, x)", 2900: "w = R.exp(v)\n    v = R.add(v, x)"}
    assert summary(irdsl.diff(chain({}), chain(edits))) == ["changed 704 704", "added - 2904"]
    terms = " + ".join(["A[1]"] * 3000)
    (change,) = irdsl.diff(function(f"A[0] = A[2] + {terms}"), function(f"A[0] = A[3] + {terms}"))
    assert max(map(len, str(change).splitlines())) <= 120


def mutants(text, generator, number):
    """Texts with lines dropped or swapped, and with words exchanged."""
    for _ in range(number):
        lines = text.split("\n")
        for _ in range(generator.randint(1, 2)):
            at = generator.randrange(1, len(lines))
            words = re.split(r"(\w+)", lines[at])
            if len(words) > 3 and generator.random() < 0.6:
                words[generator.randrange(1, len(words), 2)] = generator.choice(words[1::2])
                lines[at] = "".join(words)
            else:
                lines[at - 1 : at + 1] = generator.choice([[lines[at], lines[at - 1]], [lines[at]]])
        yield "\n".join(lines)


def agrees_with_equality(text, others):
    a, compared = irdsl.parse(text), 0
    for other in others:
        try:
            b = irdsl.parse(other)
        except irdsl.ParseError:
            continue
        changes = irdsl.diff(a, b, map_free_vars=True)
        assert bool(changes) != irdsl.structural_equal(a, b, map_free_vars=True), other
        assert all(map(str, changes[:2]))
        compared += 1
    return compared


@pytest.mark.parametrize("path", GOLDENS, ids=lambda path: path.stem)
def test_there_is_no_change_exactly_when_equal(path):
    text = path.read_text(encoding="utf-8")
    assert agrees_with_equality(text, mutants(text, random.Random(0), 60))


def test_the_edits_of_the_corpus(shared):
    folder = shared / "corpus" / "tests" / "0.27"
    rows = [json.loads(line) for line in (folder / "index.jsonl").read_text().splitlines()]
    for row in random.Random(0).sample([row for row in rows if row.get("edits")], 40):
        others = [text := (folder / row["file"]).read_text(encoding="utf-8")] * len(row["edits"])
        for number, edit in enumerate(row["edits"]):
            for start, end, new in sorted(edit["edit"], reverse=True):
                others[number] = others[number][:start] + new + others[number][end:]
        assert agrees_with_equality(text, [text, *others])


def test_three_edits_of_a_large_graph(shared):
    text = (shared / "bench" / "graph.tvms").read_text()
    other = re.sub(r"\b(add|mul|matmul|reshape)(\d+)\b", r"v\2_\1", text)
    other = other.replace("R.add(v67_add,", "R.subtract(v67_add,")
    other = other.replace("R.nn.silu(split_0291", "R.nn.relu(split_0291")
    other = other.replace("v99_add: ", f"extra = R.exp(v98_add){IN_BLOCK}v99_add: ")
    changes = irdsl.diff(irdsl.parse(text), irdsl.parse(other))
    assert [change.kind for change in changes] == ["changed", "added", "changed"]
    assert sum(len(str(change).splitlines()) + 1 for change in changes) < 60
