import ast
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

import irdsl
from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import ParseError
from irdsl.ir.span import Source
from irdsl.syntax.limits import MAX_ERRORS
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.tree import Name, Skipped
from irdsl.syntax.walk import rewrite, walk


@pytest.fixture(autouse=True)
def share_short_texts_too(monkeypatch):
    monkeypatch.setattr("irdsl.syntax.parser.SHORTEST_SHARED", 0)


def body(text):
    return parse_tree(Source(text)).body


def value(text):
    return body(text)[0].value


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("a - b - c", "(a - b) - c"),
        ("a ** b ** c", "a ** (b ** c)"),
        ("-a ** -b", "-(a ** (-b))"),
        ("a + b * c // d % e", "a + (((b * c) // d) % e)"),
        ("a | b ^ c & d << e + f", "a | (b ^ (c & (d << (e + f))))"),
        ("not a == b and c or d", "((not (a == b)) and c) or d"),
        ("a if b else c if d else e", "a if b else (c if d else e)"),
        ("lambda: a if b else c", "lambda: (a if b else c)"),
        ("T . axis\\\n.spatial", "T.axis.spatial"),
        ("f(a, k=1, *b)", "f(a, *b, k=1)"),
        ("A[i, j]", "A[(i, j)]"),
        ("'a' \"b\"", "'ab'"),
    ],
)
def test_precedence_and_spelling(text, bracketed):
    assert repr(value(text)) == repr(value(bracketed))


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("f(x).a.b", "Attribute(Attribute(Call(Name('f'), [Name('x')], []), 'a'), 'b')"),
        ("a[::2]", "Subscript(Name('a'), Slice(None, None, Constant(2)))"),
        ("a[1:,]", "Subscript(Name('a'), Tuple([Slice(Constant(1), None, None)]))"),
        ("a < b is not c", "Compare(['<', 'is not'], [Name('a'), Name('b'), Name('c')])"),
        ("f(a.b=1)", "Call(Name('f'), [], [Keyword('a.b', Constant(1))])"),
        ("{**a}", "Dict([(None, Name('a'))])"),
        ("f'{{{a!r:>3}\\n'", "FString(['{', Field(Name('a'), 'r', FString(['>3'])), '\\n'])"),
        ("f'{a = }'", "FString(['a = ', Field(Name('a'), 'r', None)])"),
        ("f'{a[\":\"]}'", "FString([Field(Subscript(Name('a'), Constant(':')), '', None)])"),
    ],
)
def test_trees(text, tree):
    assert repr(value(text)) == tree


LITERALS = r"""
0 00 1_000 0xfF 0o17 0b11 1. .5 1e3 1_0.0E-2 09.5 1e999 18446744073709551615 True None ...
'' "'" '\n\t\\\'\0\101\x41\u00e9\U0001f600\N{BULLET}' r'\n\'' u'é' '''a''b''' R'''\\'''
"""


@pytest.mark.parametrize("text", LITERALS.split())
def test_literals_have_pythons_values(text):
    assert repr(value(text).value) == repr(ast.literal_eval(text))


def test_spans_and_comments():
    text = "# one\nx = (a + b) * f(1,  # two\n  '#')  # three\n"
    file = parse_tree(Source(text))
    assert [text[c.start : c.end] for c in file.comments] == ["# one", "# two", "# three"]
    parts = [text[tree.start : tree.end] for tree in walk(file.body[0].value.left)]
    assert parts == ["(a + b)", "a", "b"]


@pytest.mark.parametrize("token", ["1.5e+10", "T.axis.remap", "'a b # c d e'", "'''a\n b c d'''"])
def test_a_token_may_lie_across_two_batches(token):
    for padding in range(220, 260):
        assert repr(value(f"x = {' ' * padding}{token}\n" + "y\n" * 50)) == repr(value(token))


ERRORS = [
    ("x = f(a,\ny = 3\nz = 4\n", "1:6 this '(' is never closed"),
    ("x = f(a,\n  b", "1:6 this '(' is never closed; is the text cut off?"),
    ("for i in f(1:\n    a = 1\nb\n", "1:11 this '(' is never closed"),
    ("x = [1,\n2 3,\n4]\n", "2:3 expected ',' or ']', found '3'"),
    ("x = f(a]", "1:8 expected ')' to close the '(', found ']'"),
    ("x = )", "1:5 this ')' closes no bracket"),
    ('x = "abc\ny = 2\n', "1:5 this string is never closed"),
    ('x = """abc\ny', "1:5 this string is never closed; is the text cut off?"),
    ("x = 1 +\n", "1:8 expected an expression at the end of this line"),
    ("x = 1 \\", "1:7 the text ends in the middle of a statement; is the text cut off?"),
    ("if a\n    b\nelse:\n    c\n", "1:5 expected ':' at the end of this line"),
    ("else:\n  x", "1:1 this 'else' follows no 'if'"),
    ("if a:\nb\n", "1:5 expected an indented block after this line"),
    ("a\n  b\n  c\n", "2:3 this line's indentation is 2 wide, but the nearest block's is 0"),
    ("if a:\n\tb\n    c\n", "3:5 this line's indentation mixes tabs and spaces differently"),
    ("f(a=1, b)", "1:9 a positional argument cannot follow a keyword argument"),
    ("f(a=1, 2)", "1:8 a positional argument cannot follow a keyword argument"),
    ("f(a=1, a=2)", "1:8 the argument 'a' is given twice"),
    ("A(i) = 3", "1:1 cannot assign to this expression; an element is written with square"),
    ("x = 012", "1:5 '012' is not a valid number: an integer cannot start with 0"),
    ("x = " + "9" * 100_000, "1:5 this number has 100,000 digits"),
    ("x = \x07", "1:5 unexpected character U+0007"),
    ("x = 'caf\udce9'", "1:5 the text is not valid UTF-8 here"),
    ("x = a\u00a0+ b", "1:6 unexpected character U+00A0"),
    ("x = b'é'", "1:5 bytes can hold only ASCII characters"),
    ("x = f'{a}\ny = 2\n", "1:5 this string is never closed"),
    ("x = f'a}'", "1:8 expected a field such as '{value}'"),
    ("x = " + "f'{" * 50 + "a" + "}'" * 50, "1:67 fields are nested more than 20 deep"),
    ("x = in", "1:5 expected an expression, found 'in', which is a keyword"),
    ("class A:\n  @a\nx\n", "2:4 expected a function or class after this decorator"),
    ("def a.b(): pass", "1:5 expected a name without dots"),
    ("(a := 1)", "1:4 Python's ':=' is not part of TVMScript"),
    ("try:\n  a\nexcept B:\n  c\n", "1:1 Python's 'try' is not part of TVMScript"),
    ("f'{a b}'", "1:3 expected an expression in this field of an f-string"),
    ("'\\x1'", "1:1 this string has an invalid escape"),
    ("f(" * 5000, "1:402 brackets are nested more than 200 deep"),
    ("x = " + "-" * 5000 + "1", "1:255 this is nested more than 250 levels deep"),
    ("x = " + "2**" * 5000 + "2", "1:755 this is nested more than 250 levels deep"),
    ("x = a" + ".b()" * 5000, "1:5 this is nested more than 250 levels deep"),
    ("x = " + "lambda:" * 5000 + "1", "1:1755 this is nested more than 250 levels deep"),
    ("if a: b\n" + "elif a: b\n" * 5000, "251:1 this is nested more than 250 levels deep"),
    ("".join(" " * n + "if a:\n" for n in range(102)), "102:102 blocks are nested more than 100"),
]


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize(("text", "expected"), ERRORS, ids=[row[1] for row in ERRORS])
def test_errors(text, expected, share):
    with pytest.raises(ParseError) as raised:
        parse_tree(Source(text), share=share)
    error = raised.value
    assert f"{error.line}:{error.column} {error.message}".startswith(expected)


@pytest.mark.parametrize(
    ("broken", "names"),
    [
        ("x = f(a,", ["x"]),
        ("x, y = 1 2", ["x", "y"]),
        ("x: T.int32 = $", ["x"]),
        ("A[i] = 'open", []),
        ("for i, j in T.grid(1, 2:\n        pass", ["i", "j"]),
        ("with a b as c:\n        pass", ["c"]),
        ("def g(a b):\n        pass", ["g"]),
        ("@T.prim_func(\n    def g():\n        pass", ["g"]),
        ("if a b:\n        pass\n    else:\n        pass", []),
        ("if a:", []),
    ],
)
def test_recovery_skips_one_line_and_keeps_the_blocks(broken, names):
    errors = []
    file = parse_tree(Source(f"def f():\n    a = 1\n    {broken}\n    b = 2\nc = 3\n"), errors)
    assert [error.line for error in errors] == [3]
    assert next(tree.names for tree in walk(file) if isinstance(tree, Skipped)) == names
    assert repr(file.body[0].body[-1]) == repr(body("b = 2")[0])
    assert repr(file.body[1]) == repr(body("c = 3")[0])


def test_a_function_may_have_no_name():
    (function,) = body("def (a):\n    pass\n")
    assert (function.name.id, function.parameters[0].name) == ("", "a")


@pytest.mark.parametrize(
    "text",
    [
        "x = T.int64(1) + (T.int64(1)) * T.int64(1)",
        "A[i, j] = A[i, j] + f((1, -2), [g(3)], k={'a': \"b)\"})",
        "A[i], long_name[i], a.b[i], None[i], \N{LATIN SMALL LIGATURE FI}[i], x in[i], not[i]",
        "f((4,), ), A[i if j else k], A[i==j], A[not i], f( )",
        "def f(a): return f(a)\nclass f(a): pass",
        "x = g(1)[0].g(1), not(1), g(1) . g(1), a if(1)else[1]",
        'f("""a")""", f"{d[")"]}")',
        "(" * 199 + "f(1)" + ")" * 199,
    ],
)
def test_sharing_changes_no_tree(text):
    exact, shared = (parse_tree(Source(f"{text}\n" * 2), share=it) for it in (False, True))
    assert repr(shared) == repr(exact)


def test_a_repeat_has_its_own_offsets_and_shares_its_children():
    first, second = parse_tree(Source("(f(1)), f(1)"), share=True).body[0].value.items
    assert [(it.start, it.end) for it in (first, second)] == [(0, 6), (8, 12)]
    assert first.args is second.args


def test_sharing_moves_no_span_of_a_node():
    function = '    @R.function\n    def %s(x: R.Tensor((n, 4), "float32")):\n        return x\n'
    text = f'n = TypeVar("n")\n@I.ir_module\nclass M:\n{function % "f"}{function % "g"}'
    module = irdsl.parse(text)
    assert [module[it].params[0].ty.shape.values[0].span.line for it in "fg"] == [5, 8]


def test_recovery_gives_up_at_last():
    errors = []
    parse_tree(Source("not code at all\n" * 5000), errors)
    assert len(errors) == MAX_ERRORS


def test_long_flat_text_is_not_nesting():
    assert sum(1 for _ in walk(value(" + ".join(["a"] * 5000)))) == 9999
    assert len(body("x = 1;" * 20_000)) == 20_000


def test_rewrite_shares_what_it_keeps():
    old = value("f(a, k=[b])" + " + c" * 3000)
    new = rewrite(old, lambda tree: Name("z") if getattr(tree, "id", "") == "b" else None)
    assert [tree.id for tree in walk(new) if isinstance(tree, Name)][:4] == ["f", "a", "z", "c"]
    assert [tree.id for tree in walk(old) if isinstance(tree, Name)][2] == "b"
    assert new.right is old.right


def test_the_collector_is_left_as_it_was():
    with paused_gc():
        body("a")
        assert not gc.isenabled()
    with ThreadPoolExecutor(4) as pool:
        trees = set(pool.map(lambda text: repr(body(text)), ["x = f(a, 1)\n" * 500] * 8))
    assert len(trees) == 1
    assert gc.isenabled()
