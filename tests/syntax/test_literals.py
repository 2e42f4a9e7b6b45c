"""Names, numbers and strings have the values that Python's own parser gives them."""

import ast
import os
import random
import sys
import warnings

import pytest

import irdsl
from irdsl.ir.errors import ParseError
from irdsl.ir.span import Source
from irdsl.syntax import tree
from irdsl.syntax.lexer import pieces
from irdsl.syntax.parser import parse_tree

ROUNDS = int(os.environ.get("IRDSL_FUZZ", 1500))
IN_NAMES = [*"ax_1.é·℘ªⅧ²€", "\ufb01", "\uff58", "e\u0301", "\u00b5", "\u0915\u093f", "\u00a0"]
IN_NUMBERS = [*"0011789__..eE+-", "0x", "0o", "0B", "f"]
ESCAPES = r"""
\n \' \" \\ \0 \101 \777 \8 \x41 \xff \x4 \u00e9 \u00e \U0001f600 \U00110000 \q
\N{BULLET} \N{bullet} \N{NOTHING} \N
"""
FIELDS = r"""{{ }} {x} {x} {x!r} {x!s:>3} {x=} {x:#x} {x:\x41} {x:{w}} {x:.{w}f} \n \N{BULLET}"""
IN_STRINGS = [*"aé \"'\\\\\n{}#", *ESCAPES.split()]
IN_FSTRINGS = [*"a {}}:!'\"\\\n", *FIELDS.split(), "{ x = }", "{x != y}", "{x, y}"]
IN_FSTRINGS += ["{d['k']}", '{d["}"]}', "{f'{x}'}", '{f"{x:{w}}"}']


def ours(text):
    (statement,) = parse_tree(Source(f"x = {text}\n")).body
    return described(statement.value)


def described(part):
    match part:
        case tree.Name():
            return "name", part.id
        case tree.Constant():
            return repr(part.value)
        case tree.FString():
            return joined(it if isinstance(it, str) else described(it) for it in part.parts)
        case tree.Field():
            return described(part.value), part.conversion, part.spec and described(part.spec)
    return "other"


def pythons(text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (statement,) = ast.parse(f"x = {text}\n").body
    return described_ast(statement.value)


def described_ast(node):
    match node:
        case ast.Name() | ast.Attribute(ast.Name() | ast.Attribute()):
            return "name", ast.unparse(node)
        case ast.Constant(bytes() as value):
            return repr(value.decode("latin-1"))
        case ast.Constant(value):
            return repr(value)
        case ast.JoinedStr(parts):
            return joined(
                it.value if type(it) is ast.Constant else described_ast(it) for it in parts
            )
        case ast.FormattedValue(value, conversion, spec):
            letter = chr(conversion) if conversion > 0 else ""
            return described_ast(value), letter, spec and described_ast(spec)
    return "other"


def joined(parts):
    """The characters and fields of an f-string, however its text was cut."""
    return [it for part in parts for it in (part if isinstance(part, str) else [part])]


def outcome(read, text):
    try:
        return read(text)
    except (ParseError, SyntaxError, ValueError):
        return "error"


def generated(alphabet, prefixes=None):
    generator = random.Random(0)
    for _ in range(ROUNDS):
        text = "".join(generator.choices(alphabet, k=generator.randint(1, 4)))
        quote = generator.choice(["'", '"', "'''", '"""'])
        yield generator.choice(prefixes) + quote + text + quote if prefixes else text


@pytest.mark.parametrize(
    "arguments",
    [[IN_NAMES], [IN_NUMBERS], [IN_STRINGS, ["", "", "u", "R", "b", "b", "rb", "Br", "ub"]]],
    ids=["names", "numbers", "strings"],
)
def test_generated_tokens(arguments):
    for text in generated(*arguments):
        assert outcome(ours, text) == outcome(pythons, text), text


def test_generated_fstrings():
    """Before 3.12 Python refuses some of what it now reads, so only what it accepts counts."""
    for text in generated(IN_FSTRINGS, ["f", "f", "rf", "FR"]):
        if (expected := outcome(pythons, text)) != "error" or sys.version_info >= (3, 14):
            assert outcome(ours, text) == expected, text


@pytest.mark.parametrize(
    ("text", "older"),
    [
        ('f"{d["k"]}"', "f\"{d['k']}\""),
        ('f"{f"{f"{x}"}"}!"', "f'''{f\"{f'{x}'}\"}!'''"),
        ('f"{"\\n"}"', "f'''{\"\"\"\n\"\"\"}'''"),
        ('f"{x # a } and a "\n}"', 'f"{x}"'),
        ('f"{x!r }"', 'f"{x!r}"'),
    ],
)
def test_fstrings_of_python_3_12(text, older):
    assert ours(text) == pythons(older)


def test_an_fstring_is_one_piece_wherever_a_batch_ends():
    string = 'f"{d["a b"]:{w}} # c"'
    for padding in range(225, 260):
        text = f"x = {' ' * padding}{string} + y\n" * 2
        found = list(pieces(text, 0, len(text)))
        assert "".join(found) == text + "\n"
        assert [piece.strip() for piece in found].count(string) == 2


def test_names_and_fields_in_a_script():
    text = """
@T.prim_func
def f(\ufb01: T.int32):
    T.func_attr({"a": f"{7:{"0"}>{1 + 2}}{"é"!a}" rf"\\N{1}"})
    T.evaluate(fi)
"""
    function = irdsl.parse(text)
    assert function.attrs["a"] == "007'\\xe9'\\N1"
    assert function.body.value is function.params[0]
