"""The syntax that follows from a node's fields."""

from textwrap import indent
from types import SimpleNamespace

import pytest

import irdsl
from irdsl import tir
from irdsl.toolkit import BaseFunc, Dialect, Expr, Statement, Variable, body_of, evaluate, tree
from irdsl.tools.lsp.describe import value_text


@pytest.fixture
def nodes(own_dialects):
    dialect = Dialect("sample", prefix="S", imports=["sample.language"])

    @dialect.syntax("repeat")
    @irdsl.node("sample.Repeat")
    class Repeat(tir.Stmt):
        counter: tir.Var = irdsl.binds()
        times: tir.PrimExpr
        body: tir.Stmt
        label: str = irdsl.ignored(default="")

    @dialect.syntax("tiles", form="for")
    @irdsl.node("sample.Tiles")
    class Tiles(tir.Stmt):
        indices: tuple[tir.Var, ...] = irdsl.binds()
        extents: tuple[tir.PrimExpr, ...]
        body: tuple[tir.Stmt, ...]

    @dialect.syntax("view")
    @irdsl.node("sample.Ticket")
    class Ticket(tir.Stmt):
        var: tir.Var = irdsl.binds()
        queue: int = 0

    @dialect.syntax("sum")
    @irdsl.node("sample.Sum")
    class Sum(tir.PrimExpr):
        index: tir.Var = irdsl.binds()
        count: tir.PrimExpr
        body: tir.PrimExpr

        def _settle(self):
            self.dtype = self.body.dtype

    @irdsl.node("sample.Plain")
    class Plain(tir.Stmt):
        var: tir.Var = irdsl.binds()
        size: tir.PrimExpr
        body: tir.Stmt

    return SimpleNamespace(**locals())


def kernel(body, buffer="B"):
    return f'@T.prim_func\ndef f({buffer}: T.Buffer((8,), "int32")):\n{indent(body, "    ")}\n'


def assert_reads_back(unit):
    irdsl.assert_structural_equal(irdsl.parse(unit.script()), unit)
    irdsl.assert_structural_equal(irdsl.from_json(irdsl.to_json(unit)), unit)


@pytest.mark.parametrize(
    "body",
    [
        'with S.repeat(3, label="x") as i:\n    B[i] = i\n    B[0] = 1',
        "with S.repeat(T.int64(3)) as i:\n    B[i] = 0",
        "with S.repeat(3, counter=T.int64) as i:\n    B[i] = 0",
        "for i, j in S.tiles([2, 4]):\n    B[i * 4 + j] = 0\n    B[0] = 1",
        "for i in S.tiles([2]):\n    B[i] = 0",
        "t = S.view(queue=2)\nB[t] = t",
        "B[0] = S.sum(8, lambda k: B[k])",
        'with I.node("sample.Plain", 4) as v:\n    B[v] = 0',
    ],
)
def test_a_form_prints_as_it_is_written(nodes, body):
    unit = irdsl.parse(kernel(body))
    assert unit.script().endswith(kernel(body))
    assert (irdsl.check(unit), irdsl.free_variables(unit)) == ([], [])
    assert_reads_back(unit)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("with S.repaet(3):\n    pass", "did you mean 'repeat'"),
        ("with S.repeat():\n    pass", "needs the argument 'times'"),
        ("with S.repeat(3, lable=1):\n    pass", "did you mean 'label'"),
        ("with S.repeat(1, 'a', 3):\n    pass", "at most 2 arguments"),
        ("for i in S.repeat(3):\n    pass", "header of a `with`"),
        ("with S.tiles([3]) as i:\n    pass", "header of a `for`"),
        ("with S.view() as t:\n    pass", "in an assignment"),
        ("B[0] = S.sum(8, 1)", "is a lambda"),
    ],
)
def test_a_misuse_is_located(nodes, body, message):
    with pytest.raises(irdsl.ParseError, match=message) as caught:
        irdsl.parse(kernel(body))
    assert caught.value.line == 3


def test_a_bound_variable_ends_with_its_body(nodes):
    with pytest.raises(irdsl.ParseError, match="'i' is out of scope"):
        irdsl.parse(kernel("with S.repeat(3) as i:\n    pass\nB[i] = 0"))
    i = tir.Var("i")
    function = tir.PrimFunc([], tir.SeqStmt([nodes.Repeat(i, 3, tir.Evaluate(i)), tir.Evaluate(i)]))
    assert [it.code for it in irdsl.check(function)] == ["out-of-scope"]
    assert irdsl.free_variables(function) == [i]
    assert_reads_back(function)


def test_an_operand_lies_outside_the_scope(nodes):
    i = tir.Var("i")
    assert irdsl.free_variables(nodes.Repeat(i, i, tir.Evaluate(i))) == [i]


def test_a_buffer_may_have_the_name_of_the_prefix(nodes):
    unit = irdsl.parse(kernel("with S.repeat(3) as i:\n    S[i] = 0", buffer="S"))
    assert "with S.repeat(3) as i:\n        S_1[i] = 0" in unit.script()
    assert "S[0] = 0" in irdsl.parse(kernel("S[0] = 0", buffer="S")).script()


@pytest.mark.parametrize(
    "line", ["from sample import language as X", "# import sample.language as X"]
)
def test_an_import_chooses_another_prefix(nodes, line):
    unit = irdsl.parse(f"{line}\n" + kernel("with X.repeat(3):\n    pass"))
    assert isinstance(unit.body, nodes.Repeat)


def test_a_class_that_does_not_fit_is_refused(nodes):
    @irdsl.node("sample.Twice")
    class Twice(tir.Stmt):
        first: tir.Stmt
        second: tir.Stmt

    with pytest.raises(TypeError, match="at most one body"):
        nodes.dialect.syntax("twice")(Twice)
    with pytest.raises(ValueError, match="has a meaning"):
        irdsl.parse(kernel("B[0] = B[1] + 1"))
        nodes.dialect.operators(tir.PrimExpr, {"+": tir.Sub})


PROGRAM = """\
@L.program
def f(a, b):
    c = -a
    while a < b:
        if c:
            return a
        else:
            c_1 = b < c
            assert c_1
    return b
"""


def test_a_language_gives_python_statements_its_own_meaning(own_dialects):
    language = Dialect("language", prefix="L")
    declared = []

    def declare(word, name, bases, defaults=(), /, **fields):
        plain = type(name, bases, {"__annotations__": fields, **dict(defaults)})
        cls = irdsl.node(f"language.{name}")(plain)
        declared.append(language.syntax(word)(cls) if word else cls)
        return cls

    term = irdsl.node()(type("Term", (Expr,), {}))
    name = declare("", "Name", (Variable, term), {"name": irdsl.ignored()}, name=str)
    body, binds = tuple[Statement, ...], {"names": irdsl.binds()}
    declare("<", "Less", (term,), a=term, b=term)
    declare("-x", "Negative", (term,), a=term)
    declare("=", "Let", (Statement,), {"var": irdsl.binds()}, var=name, value=term)
    declare("return", "Return", (Statement,), value=term)
    declare("if", "If", (Statement,), test=term, then=body, otherwise=body)
    declare("while", "While", (Statement,), test=term, body=body)
    declare("program", "Program", (BaseFunc,), binds, names=tuple[name, ...], body=body, name=str)
    assertion = declare("", "Assert", (Statement,), test=term)

    @language.statement(tree.Assert)
    def read(reader, part):
        body_of(reader).emit(reader, assertion(evaluate(reader, part.test)), part)

    language.prints(assertion)(lambda p, node: p.emit(tree.Assert(p.expr(node.test), None)))

    unit = irdsl.parse(PROGRAM)
    assert unit.script().strip() == PROGRAM.strip()
    assert {type(it) for it in irdsl.walk(unit)} == set(declared)
    assert irdsl.check(unit) == []
    assert_reads_back(irdsl.IRModule({"first": unit, "f": unit}))
    with pytest.raises(irdsl.ParseError, match="a class cannot stand in this function"):
        irdsl.parse(PROGRAM + "    class C:\n        pass\n")


@pytest.mark.parametrize(
    ("pattern", "body"),
    [
        ("S.sum(8, _)", "B[0] = S.sum(8, lambda k: B[k])"),
        ("S.sum(_, lambda j: A[j])", "B[0] = S.sum(8, lambda k: B[k]) + S.sum(8, lambda k: B[0])"),
        ("with S.repeat(_, counter=_): ...", "with S.repeat(3, counter=T.int64) as i:\n  B[i] = 0"),
    ],
)
def test_a_pattern_takes_each_argument_that_a_text_does(nodes, pattern, body):
    assert len(irdsl.find(pattern, irdsl.parse(kernel(body)))) == 1


def test_a_number_in_a_pattern_matches_the_node_that_it_converts_to(nodes):
    @nodes.dialect.syntax("count")
    @irdsl.node("sample.Count")
    class Count(Expr):
        value: int

        @classmethod
        def convert(cls, value):
            return cls(value)

    @nodes.dialect.syntax("wait")
    @irdsl.node("sample.Wait")
    class Wait(tir.Stmt):
        cycles: Count

    unit = irdsl.parse(kernel("S.wait(2)\nS.wait(3)"))
    assert [it.span.line for it in irdsl.find("S.wait(3)", unit)] == [4]


def test_an_editor_shows_no_type_for_a_variable_that_has_none(nodes):
    @irdsl.node("sample.Label")
    class Label(Variable):
        name: str = irdsl.ignored()

    assert (value_text("a", Label("a")), value_text("i", tir.Var("i"))) == ("a", "i: T.int32")


def test_a_decorator_of_a_dialect_that_is_missing_says_so():
    with pytest.raises(irdsl.ParseError, match="no installed dialect has this prefix"):
        irdsl.parse("@Z.circuit\ndef f():\n    pass\n")


@pytest.mark.parametrize(
    "body",
    [
        "with S.repeat(3) as j:\n    B[j] = B[j]",
        "j = S.view()\nB[j] = B[j]",
        "for j in range(8):\n    B[j] = S.sum(8, lambda k: B[k])",
    ],
)
def test_a_block_around_a_bound_variable_covers_the_whole_axis(nodes, body):
    block = f'with T.sblock("b"):\n    v = T.axis.spatial(1, 0)\n{indent(body, "    ")}'
    unit = irdsl.parse(kernel(block), version="0.24")
    assert "T.reads(B[0:8])\n        T.writes(B[0:8])" in unit.script()
    assert irdsl.check(unit) == []
    assert_reads_back(unit)


def test_a_bound_buffer_needs_its_type(nodes):
    @nodes.dialect.syntax("scratch")
    @irdsl.node("sample.Scratch")
    class Scratch(tir.Stmt):
        buffer: tir.Buffer = irdsl.binds()
        body: tir.Stmt

    text = kernel("with S.scratch({}) as C:\n    C[0] = 1")
    with pytest.raises(irdsl.ParseError, match="as buffer=TYPE"):
        irdsl.parse(text.format(""))
    assert_reads_back(irdsl.parse(text.format('buffer=T.Buffer((2,), "int32")')))


def test_a_built_in_dialect_cannot_be_replaced(own_dialects):
    with pytest.raises(ValueError, match="'tir' is the name of a built-in dialect"):
        Dialect("tir", prefix="W")
    assert irdsl.check(irdsl.parse(kernel("B[0] = B[1]"))) == []


@pytest.mark.parametrize(("classes", "severity"), [((), "warning"), ((tir.For,), "note")])
def test_a_lint_that_could_never_be_shown_is_refused(classes, severity, own_dialects):
    with pytest.raises(ValueError, match="a lint takes node classes"):
        Dialect("mine", prefix="M").lint("odd", *classes, severity=severity)


def test_a_prefix_may_be_the_name_of_a_python_module(own_dialects):
    @Dialect("fences", prefix="math").syntax("fence")
    @irdsl.node("fences.Fence")
    class Fence(tir.Stmt):
        level: int

    body = irdsl.parse("@T.prim_func(s_tir=True)\ndef f():\n    math.fence(1)\n").body
    assert (type(body), body.level) == (Fence, 1)
