import re
import textwrap
from pathlib import Path

import pytest

import irdsl
from irdsl import relax, tir

PARAMETERS = 'x: R.Tensor(("n", 4), "float32"), flag: T.bool, pair: R.Tuple(R.Tensor, T.int64)'
SAME = re.findall(
    r"^## (.*)\n((?s:.*?))^==\n((?s:.*?))(?=^## |\Z)",
    (Path(__file__).parent / "relax_same.txt").read_text(),
    re.MULTILINE,
)


def function(body, parameters=PARAMETERS, returns=""):
    header = f"@R.function(pure=False)\ndef main({parameters}){returns}:\n"
    return irdsl.parse(header + textwrap.indent(body, "    "))


def lines(text):
    return [line for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize(("written", "printed"), [pytest.param(*c[1:], id=c[0]) for c in SAME])
def test_shorthand(written, printed):
    read = function(written)
    body = read.script().partition("def main")[2].partition(":\n")[2]
    assert lines(textwrap.dedent(body)) == lines(printed)
    irdsl.assert_structural_equal(function(printed), read, map_free_vars=True)


@pytest.mark.parametrize(
    "text",
    [
        'n = TypeVar("n")\n@R.function\ndef f(x: R.Tensor((n, "n + 1"))):\n    return x',
        "@R.function\ndef f[n](x: R.Tensor((n, n + 1))):\n    return x",
        '@R.function\ndef f(x: R.Tensor(("n", n + 1))):\n    n = T.int64()\n    return x',
        '@R.function\ndef f(x: R.Tensor(["m", "m+1"])) -> R.Any:\n    return x',
    ],
)
def test_spellings_of_a_symbolic_signature(text):
    expected = irdsl.parse('@R.function\ndef f(x: R.Tensor(("n", "n + 1"))):\n    return x')
    irdsl.assert_structural_equal(irdsl.parse(text), expected)


def test_a_signature_may_use_a_later_parameter():
    read = function("return x", 'x: R.Tensor(("n",)), y: R.Tensor(s), n: T.int64, s: R.Shape')
    x, y, n, s = read.params
    assert x.ty.dims == (n,)
    assert y.ty.shape is s


@pytest.mark.parametrize(
    ("returns", "body", "result"),
    [
        (" -> R.Tensor", "return x", 'R.Tensor((n, 4), dtype="float32")'),
        (' -> R.Tensor(dtype="int8")', "return pair[0]", 'R.Tensor(dtype="int8")'),
        ("", 'y = R.match_cast(x, R.Tensor(("m", 4)))\nreturn y', "R.Tensor(ndim=2)"),
        (" -> None", "return", "R.Tuple"),
    ],
)
def test_result_type(returns, body, result):
    assert f"-> {result}:" in function(body, returns=returns).script()


def test_kinds_of_variable():
    body = "with R.dataflow():\n    a = n + 1\n    b = a\n    c = x\n    R.output(b, c)\nreturn b"
    kinds = [type(binding.var) for binding in function(body).body.blocks[0].bindings]
    assert kinds == [relax.DataflowVar, tir.Var, relax.Var]


def test_spans():
    nested, outer = function("y = R.exp(R.abs(x))\nreturn y").body.blocks[0].bindings
    places = [(it.span.line, it.span.column) for it in (outer, outer.var, outer.value, nested)]
    assert places == [(3, 5), (3, 5), (3, 9), (3, 15)]


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("y = x", 0, "must end with a `return`"),
        ("return x\nreturn x", 2, "returns once"),
        ("return R.exp(xx)", 1, "undefined name 'xx'; did you mean 'x'"),
        ("y = exp(x)\nreturn y", 1, "undefined name 'exp'"),
        ('open("f", "w")\nreturn x', 1, "undefined name 'open'"),
        ('__import__("os")\nreturn x', 1, "undefined name '__import__'"),
        ("return x + 1", 1, r"write the number as R.const\(1, dtype\)"),
        ("return x[0]", 1, "a tensor cannot be indexed"),
        ("return pair[2]", 1, "a tuple of 2 has no field 2"),
        ("a, b, c = pair\nreturn a", 1, "2 values cannot be bound to 3 names"),
        ("n = T.int32()\nreturn x", 1, "already a variable of dtype int64"),
        ("R.output(x)\nreturn x", 1, "R.output stands once"),
        ("with R.dataflow():\n    R.output(x)\nreturn x", 2, "not bound in this block"),
        ("with R.dataflow():\n    R.output()\n    y = x\nreturn x", 3, "cannot follow R.output"),
        ("with R.dataflow():\n  with R.dataflow():\n    pass\nreturn x", 2, "another block"),
        ("if flag:\n    y = x\nreturn y", 1, "needs an `else`"),
        ("if flag:\n    y = x\nelse:\n    z = x\nreturn y", 4, "this is not 'y'"),
        ("if flag:\n    return x\nelse:\n    return x", 2, "a branch cannot return"),
        ("if flag:\n    pass\nelse:\n    y = x\nreturn y", 2, "must end by binding"),
        ("for i in range(2):\n    x = x\nreturn x", 1, "cannot stand in a Relax function"),
        ('y: R.Tensor(vdevice="cuda") = x\nreturn y', 1, "declares no device cuda:0"),
        ("y: R.Tensor((2,), ndim=3) = x\nreturn y", 1, "ndim=3 does not fit"),
        ("y: 3 = x\nreturn y", 1, "expected a type"),
        ('R.func_attr({"a": 1})\nR.func_attr({"a": 2})\nreturn x', 2, "given twice"),
        ("@R.macro\ndef m(a):\n    return m(a)\nreturn m(x)", 3, "is one recursive"),
        pytest.param("x = (x, x)\n" * 60 + "return x", 16, "tuple is too large", id="doubling"),
        pytest.param("x = (x,)\n" * 200 + "return x", 101, "tuple is too large", id="nesting"),
        ('return metadata["kind"][-1]', 1, "an entry of the metadata"),
    ],
)
def test_refused(body, line, message):
    with pytest.raises(irdsl.ParseError, match=message) as caught:
        function(body)
    assert caught.value.line == line + 2


def test_chains_do_not_recurse():
    read = function("y = " + " + ".join(["x"] * 1500) + "\n" + "y = R.exp(y)\n" * 1500 + "return y")
    assert len(read.body.blocks[0].bindings) == 2999
    assert irdsl.structural_equal(irdsl.parse(read.script()), read)
