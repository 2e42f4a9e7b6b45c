import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import irdsl
from irdsl.api import read
from irdsl.ir.span import Source
from irdsl.syntax import tree


def value_of(expression, above=""):
    text = f'{above}\n@T.prim_func\ndef f():\n    T.func_attr({{"it": {expression}}})'
    return irdsl.parse(text).attrs["it"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2 ** 5 + 7 // 2 - (1 << 3)", 27),
        ("[k * k for k in range(5) if k % 2]", (1, 9)),
        ("{name: n for n, name in enumerate('ab')}", {"a": 0, "b": 1}),
        ("[*(1, 2), *reversed([3, 4])]", (1, 2, 4, 3)),
        ("f'tile_{4 * 4:03d}'", "tile_016"),
        ("1 < 2 <= 2 != 3", True),
        ("'wide' if max(3, 9) > 8 else 'narrow'", "wide"),
        ("(lambda a, b=2: a * b)(21)", 42),
        ("(8,) * 2 + (1,)", (8, 8, 1)),
        ("[1, 2, 3][1:][-1]", 3),
        ("'{}_{}'.format('_'.join('a b'.split()).upper(), pow(2, 3))", "A_B_8"),
        ("'float16'.startswith(('float', 'bfloat'))", True),
        ("None or 0 or 'last'", "last"),
    ],
)
def test_python_is_evaluated(expression, value):
    assert value_of(expression) == value


@pytest.mark.parametrize(
    "expression",
    ["'{0.__class__}'.format(1)", "('a' * 100000).join(['b'] * 100000)", "pow(9, 9 ** 9)"],
)
def test_string_methods_and_pow_keep_to_the_limits(expression):
    with pytest.raises(irdsl.ParseError):
        value_of(expression)


def test_constants_functions_and_imports_above_a_unit():
    above = (
        '"""A docstring."""\nimport math\nfrom tvm.script import tirx as T\n'
        "first, *rest = 2, 3, 4\nfirst += 1\n"
        "def volume(sizes):\n    if not sizes:\n        return 1\n    return math.prod(sizes)\n"
    )
    assert value_of("[first, volume(rest), volume([])]", above) == (3, 12, 1)


@pytest.mark.parametrize(("hygienic", "stored"), [(True, 1), (False, 2)])
def test_a_macro_sees_the_names_of_its_definition_unless_told_otherwise(hygienic, stored):
    text = (
        f"value = 1\n@T.macro(hygienic={hygienic})\ndef put(A):\n    A[0] = value\n"
        '@T.prim_func\ndef f(A: T.Buffer((2,), "int32")):\n    value = T.meta_var(2)\n    put(A)'
    )
    assert irdsl.parse(text).body.value.value == stored


@pytest.mark.parametrize(
    "call",
    ["open({path!r}, 'w')", "__import__('os').mkdir({path!r})", "os.mkdir({path!r})"],
)
def test_nothing_is_executed(call, tmp_path):
    with pytest.raises(irdsl.ParseError):
        value_of(call.format(path=str(tmp_path / "made")), "import os")
    assert list(tmp_path.iterdir()) == []


DOUBLING = "a = T.int32()\n" + "a = T.meta_var(a + a)\n" * 64


@pytest.mark.parametrize(
    ("expression", "above", "message"),
    [
        ("9 ** 9 ** 9 ** 9", "", "too large"),
        ("1 << 10_000_000_000", "", "too large"),
        ("(8,) * 10_000_000_000", "", "computes too much"),
        ("'ab' * 10_000_000_000", "", "computes too much"),
        ("[[[0] * 999] * 999] * 999", "", "computes too much"),
        ("[0 for a in range(9999) for b in range(9999)]", "", "computes too much"),
        ("list(range(10 ** 12))", "", "computes too much"),
        ("0.5 in range(10 ** 15)", "", "computes too much"),
        ("9.0 ** 9 ** 9", "", "too large"),
        ("f'{1:99999999999}'", "", "too wide"),
        ("a", DOUBLING, "computes too much"),
        ("again(1)", "def again(n):\n    return again(n) + again(n)", "recursive"),
    ],
    ids=lambda value: value[:20],
)
def test_evaluation_has_limits(expression, above, message):
    with pytest.raises(irdsl.ParseError, match=message):
        value_of(expression, above)


def test_a_recursive_macro_is_reported_once():
    text = "@T.macro\ndef m():\n    m()\n    m()\n@T.prim_func\ndef f():\n    m()"
    assert ["recursive" in e.message for e in read(Source(text), recover=True).errors] == [True]


def test_reading_goes_on_after_an_error_without_follow_on_errors():
    text = (
        '@T.prim_func\ndef f(A: T.Buffer((4,), "int32")):\n'
        "    a: T.let = missing + 1\n    A[0] = a\n"
        "    for i in range(unknown):\n        A[i] = 1\n        A[0] = T.int8(999)\n"
        "    A[1] = missing"
    )
    reading = read(Source(text), recover=True)
    assert [error.line for error in reading.errors] == [3, 5, 7]
    assert reading.incomplete == {reading.units[0].node}


def test_other_prefixes_are_found_with_or_without_the_header():
    plain = irdsl.parse("@T.prim_func\ndef f(n: T.int32):\n    T.evaluate(n)")
    other = "@K.prim_func\ndef f(n: K.int32):\n    K.evaluate(n)"
    assert irdsl.structural_equal(irdsl.parse(other), plain)


def test_threads_share_nothing_and_settings_are_kept(request):
    text = (request.config.rootpath / "examples" / "mlp.tvms").read_text()
    before = gc.isenabled(), sys.getrecursionlimit()

    def work(_):
        unit = irdsl.parse(text)
        return irdsl.structural_hash(unit), unit.script()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(work, range(40)))) == 1
    assert (gc.isenabled(), sys.getrecursionlimit()) == before


@pytest.mark.parametrize("mistake", ["R.matmul", "undefined + R.matmul", "R.matmul.x"])
def test_a_reading_leaves_no_syntax_tree_for_the_collector(request, mistake):
    text = (request.config.rootpath / "examples" / "mlp.tvms").read_text()
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        irdsl.parse(text).script()
        errors = len(read(Source(text.replace("R.matmul", mistake)), recover=True).errors)
        gc.collect()
        kept = [it for it in gc.garbage if isinstance(it, tree.Stmt)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert (kept, errors) == ([], mistake != "R.matmul")
