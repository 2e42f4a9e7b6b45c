import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from irdsl.printer.layout import BlockString

from irdsl.ir.span import Source
from irdsl.printer import expression_text, layout
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree

A = tree.Name("a")


def read(text):
    return parse_tree(Source(text)).body


@pytest.mark.parametrize(
    "text",
    [
        "a + b + c",
        "a + (b + c)",
        "(a + b) * c - d",
        "a and (b and c)",
        "(a < b) == (c < d)",
        "a < b <= c",
        "not a == b",
        "(not a) == b",
        "(a ** b) ** c ** -d",
        "(-a) ** b",
        "(1).real",
        "f((), (a,), [a], {a}, {a: b, **c}, *d, e=1, **f)",
        "x[()], x[a,], x[a, b], x[:], x[a:b, ::c]",
        "(lambda: a)(lambda x, y=1: (x, y))",
        "(a if b else c) if (d if e else f) else g if h else i",
        "[a for a, b in (c if d else e) if f]",
        'f"{a!r:>3}{{b}}"',
    ],
)
def test_brackets_are_those_needed(text):
    assert expression_text(read(f"[{text}]")[0].value) == f"[{text}]"


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (tree.Binary("**", tree.Constant(-1), tree.Constant(-2)), "(-1) ** -2"),
        (tree.Attribute(tree.Constant(-0.0), "b"), "(-0.0).b"),
        (tree.Constant(0.1), "0.10000000000000001"),
        (tree.Constant(1e22), "10000000000000000000000.0"),
        (tree.Constant('é"\\\n\0\u2028'), r'"é\"\\\n\x00\u2028"'),
        (BlockString('{\n  "a"\n}'), '"""{\n  \\"a\\"\n}"""'),
    ],
)
def test_literals(expr, text):
    assert expression_text(expr) == text


def test_statements_print_as_tvm_prints_them():
    text = """\
from a import b as c, d
@a
class A(b):
    @a(b=1)
    def f[n](a: b, c: d = 1) -> e:
        a, b = c, d
        (a,) = (b,)
        a: b = c, d
        a += 1
        for i, j in a:
            with a as (b, c), d:
                assert a, "b"
        if a:
            while b:
                break
        else:
            if c:
                return
        return (a, b)
"""
    assert layout(read(text)) == text


def test_wrapping_keeps_each_digit_and_percent_sign():
    text = 'x10 = f(20 % 3, "é%s 45", 6e-07)\nx98 = f(76 % 5, "é%s 43", 2e-01)\n'
    statements = read(text)
    assert repr(read(layout(statements, 20))) == repr(statements)


def test_comments_and_blanks_stand_and_an_empty_body_is_filled():
    statements = [tree.While(A, [tree.Comment("# why"), tree.Blank()])]
    assert layout(statements) == "while a:\n    # why\n\n    pass\n"


def test_a_long_chain_of_branches_stays_readable():
    text = "if a:\n    pass\n" + "elif a:\n    pass\n" * 150
    assert layout(read(text)) == text


@pytest.mark.parametrize("width", [None, 80])
def test_long_sums_do_not_recurse(width):
    total = nested = A
    for _ in range(5000):
        total = tree.Binary("+", total, A)
    for op in "+*" * 300:
        nested = tree.Binary(op, nested, A)
    assert layout([tree.Return(total)], width).count("+ a") == 5000
    assert layout([tree.Return(nested)], width).count("* a") == 300


@pytest.mark.parametrize("text", ["x = a" + "[bb]" * 200, "x" + " = a" * 1500])
def test_long_chains_wrap(text):
    assert layout(read(layout(read(text), 60))) == text + "\n"


def compounds(inner):
    few = st.lists(inner, max_size=3)
    operators = ["or", "and", "|", "^", "&", "<<", "+", "-", "*", "//", "**"]
    comparisons = ["<", "==", "not in", "is not"]
    keywords = st.lists(st.builds(tree.Keyword, st.just("k"), inner), max_size=1)
    maybe = st.none() | inner
    not_a_name = inner.filter(lambda expr: not isinstance(expr, tree.Name))
    return st.one_of(
        st.builds(tree.Binary, st.sampled_from(operators), inner, inner),
        st.builds(tree.Unary, st.sampled_from(["-", "~", "not"]), inner),
        st.builds(
            lambda op, *pair: tree.Compare([op], [*pair]),
            st.sampled_from(comparisons),
            inner,
            inner,
        ),
        st.builds(tree.Conditional, inner, inner, inner),
        st.builds(tree.Lambda, st.just([tree.Parameter(n, None, None) for n in "xy"]), inner),
        st.builds(tree.Call, inner, few, keywords),
        st.builds(tree.Subscript, inner, inner | st.builds(tree.Slice, maybe, maybe, maybe)),
        st.builds(tree.Attribute, not_a_name, st.just("b")),
        st.builds(tree.Tuple, few),
        st.builds(tree.List, few),
        st.builds(tree.Dict, st.lists(st.tuples(maybe, inner), max_size=2)),
    )


VALUES = st.integers(0) | st.floats(0.0, allow_infinity=False).map(abs) | st.text()
EXPRESSIONS = st.recursive(st.just(A) | st.builds(tree.Constant, VALUES), compounds, max_leaves=12)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(EXPRESSIONS, st.sampled_from([None, 1, 30]))
def test_any_expression_reads_back(expr, width):
    statements = [tree.Assign([A], expr)]
    assert repr(read(layout(statements, width))) == repr(statements)
