"""The fixture `ir_expect`, and how `--ir-update` rewrites a test file."""

import re
import textwrap

import pytest

HEAD = """\
import irdsl, pytest, textwrap
from tvm.script import ir as I, tirx as T  # é
def kernel(value):
    return f"@T.prim_func\\ndef f(A: T.Buffer((4,), 'int32')):\\n    A[0] = {value}\\n"
"""
UNIT = '@T.prim_func\ndef f(A: T.Buffer((4,), "int32")):\n    A[0] = 111'
STRING = f'"""\n{UNIT}\n"""'


def fill(template, unit=UNIT):
    """Put the unit, at the indentation of the mark, in the place of `UNIT`."""
    lines = textwrap.dedent(template).replace("STRING", STRING).splitlines()
    filled = (textwrap.indent(unit, it[:-4]) if it.strip() == "UNIT" else it for it in lines)
    return HEAD + "\n".join(filled) + "\n"


@pytest.fixture
def file(pytester, fake_tvm):
    return pytester.path / "test_ir.py"


REWRITTEN = {
    "local": "def test(ir_expect):\n  # above\n  UNIT\n  # below\n  ir_expect(kernel(2), f)",
    "global": "UNIT\ndef test(ir_expect): ir_expect(kernel(2), expected=f)",
    "alias": "UNIT\ng = f\ndef test(ir_expect): h = g; ir_expect(kernel(2), h)",
    "member": "class Test:\n  UNIT\n  def test(self, ir_expect): ir_expect(kernel(2), self.f)",
    "helper": """
        def verify(check, *, want): check(kernel(2), want)
        def outer(check, want): verify(check, want=want)
        def test(ir_expect):
            UNIT
            outer(ir_expect, f)
    """,
    "attribute": """
        UNIT
        def test(ir_expect): ir_expect(kernel(2), f.with_attr('global_symbol', 'f'))
    """,
    "function of a module": """
        @I.ir_module
        class Expected:
            UNIT
        def test(ir_expect): ir_expect(kernel(2), Expected["f"])
    """,
    "literal": "def test(ir_expect): 'é'; ir_expect(kernel(2), STRING)  # after",
    "named string": "S = STRING\ndef test(ir_expect): ir_expect(kernel(2), S)",
    "parsed string": "def test(ir_expect): ir_expect(kernel(2), irdsl.parse(STRING))",
    "indented string": 'def test(ir_expect):\n  ir_expect(kernel(2), """\n    UNIT\n  """)',
    "agreeing tests": """
        UNIT
        @pytest.mark.parametrize("n", ["2", "1 + 1"])
        def test(ir_expect, n): ir_expect(kernel(n), f)
    """,
}


@pytest.mark.parametrize("template", REWRITTEN.values(), ids=REWRITTEN)
def test_only_the_definition_changes(file, rerun, template):
    file.write_text(before := fill(template), "utf-8")
    rerun().stdout.fnmatch_lines(["*- * A?0? = 111", "*+ * A?0? = 2", "*--ir-update*"])
    assert file.read_text("utf-8") == before
    rerun("--ir-update").stdout.fnmatch_lines(["rewritten: test_ir.py:*"])
    assert file.read_text("utf-8") == before.replace("111", "2")
    assert rerun().ret == 0


REFUSED = {
    "the parameter 'n' of test": "def test(ir_expect, n): ir_expect(kernel(2), kernel(n))",
    "depends on the parameter 'n'": """
        def test(ir_expect, n):
            size = 4
            if n: size = 8
            @T.prim_func
            def f(A: T.Buffer((size,), "int32")): A[0] = 1
            ir_expect(kernel(2), f)
    """,
    "it is the parameter 'text'": "def test(ir_expect, text): ir_expect(kernel(2), text)",
    "computed by Python": "def test(ir_expect): ir_expect(kernel(2), kernel(3))",
    "either of the definitions": """
        def test(ir_expect):
            if kernel:
                UNIT
            else:
                UNIT
            ir_expect(kernel(2), f)
    """,
    "changed differently": """
        UNIT
        def test_a(ir_expect): ir_expect(kernel(2), f)
        def test_b(ir_expect): ir_expect(kernel(3), f)
    """,
    "test_b needs it as it is": """
        UNIT
        def test_a(ir_expect): ir_expect(kernel(2), f)
        def test_b(ir_expect): ir_expect(kernel(111), f)
    """,
    "'k', which differs": "UNIT\ndef test(ir_expect): ir_expect(kernel(2), f.with_attr('k', 1))",
    "TVM 0.27 cannot read": """
        UNIT
        def test(ir_expect): ir_expect(kernel(2).replace("A", "unreadable"), f)
    """,
    "cannot evaluate 'm' in the signature": """
        UNIT
        ACTUAL = "@R.function\\ndef f(m: T.int64, x: R.Tensor((m,))): return x"
        def test(ir_expect): ir_expect(ACTUAL, f)
    """,
    "needs a metadata table": """
        UNIT
        def test(ir_expect): ir_expect(irdsl.relax.Function([], irdsl.relax.const([0] * 300)), f)
    """,
}
FIXTURES = "@pytest.fixture\ndef n(): return 1\n@pytest.fixture\ndef text(): return ''\n"


@pytest.mark.parametrize("reason", REFUSED)
def test_refusals(file, rerun, reason):
    file.write_text(before := fill(REFUSED[reason]) + FIXTURES, "utf-8")
    result = rerun("--ir-update")
    assert (result.ret, file.read_text("utf-8")) == (1, before)
    reasons = re.findall(
        r"(?m)^(?:E .*cannot rewrite|E .*irdsl: error|refused: ).*", result.stdout.str()
    )
    assert reason in "".join(reasons)


def test_the_result_of_an_xfail_test_is_not_stored(file, rerun):
    test = "UNIT\n@pytest.mark.xfail\ndef test(ir_expect): ir_expect(kernel(2), f)"
    file.write_text(before := fill(test), "utf-8")
    rerun("--ir-update").assert_outcomes(xfailed=1)
    assert file.read_text("utf-8") == before


def test_an_edit_during_the_run_is_kept(file, rerun):
    test = "UNIT\ndef test(ir_expect): ir_expect(kernel(2), f); open(__file__, 'a').write('#')"
    file.write_text(before := fill(test), "utf-8")
    rerun("--ir-update").stdout.fnmatch_lines(["refused: *changed while the tests ran"])
    assert file.read_text("utf-8") == before + "#"


def test_workers_share_a_file(file, rerun):
    tests = "".join(f"def test_{n}(ir_expect): ir_expect(kernel({n}), '')\n" for n in range(8))
    file.write_text(fill(REFUSED["changed differently"]) + tests, "utf-8")
    result = rerun("--ir-update", "-n", "2")
    assert (result.ret, result.stdout.str().count("rewritten: ")) == (1, 8)
    rerun().assert_outcomes(passed=8, failed=2)


def test_the_encoding_and_line_ends_stay(file, rerun):
    before = fill(REWRITTEN["local"]).replace("\n", "\r\n").encode("utf-8-sig")
    file.write_bytes(before)
    rerun("--ir-update")
    assert file.read_bytes() == before.replace(b"111", b"2")


MODULE = """\
@I.ir_module(check_well_formed=False)
class Expected:
    @T.prim_func
    def kept(  B: T.Buffer((4,), 'int32')):
        B[0] = 1  # as its author wrote it"""
ACTUAL = '''
ACTUAL = """
@I.ir_module
class Module:
    @T.prim_func
    def kept(A: T.Buffer((4,), "int32")):
        A[0] = 1
    @R.function(pure=False)
    def main(x: R.Tensor(("n", 2), "float32"), y: R.Tensor(("m",), "int32"), z: R.Tensor((4,), "int32")):
        _ = Module.kept(z)
        return R.add(x, R.const([1.5, 2.0]))
"""
def test(ir_expect):
    UNIT
    ir_expect(ACTUAL, Expected)
'''  # noqa: E501


def test_a_module_gets_what_it_needs_and_keeps_its_other_functions(file, rerun):
    file.write_text(fill(ACTUAL, MODULE), "utf-8")
    rerun("--ir-update").assert_outcomes(passed=1)
    rerun().assert_outcomes(passed=1)
    text = file.read_text("utf-8").partition("def test(")[2]
    assert textwrap.indent(MODULE, "    ") in text
    assert text.startswith("ir_expect):\n    from tvm.script import relax as R\n    @I.")
    assert "n = T.int64()" in text
    assert 'R.const([1.5, 2.0], "float32")' in text
    assert max(map(len, text.splitlines())) <= 100


def test_a_function_keeps_its_name_and_its_option(file, rerun):
    option = "(check_well_formed=False)"
    test = "UNIT\ndef test(ir_expect): ir_expect(kernel(2), expected)"
    file.write_text(fill(test, UNIT.replace("\ndef f", f"{option}\ndef expected")), "utf-8")
    rerun("--ir-update")
    assert f"{option}\ndef expected(" in file.read_text("utf-8")
    rerun().assert_outcomes(passed=1)


def test_quotes_and_backslashes_survive_in_a_string(file, rerun):
    actual = 'kernel("""T.call_extern("int32", r\'a\\\\n""\\"\')""")'
    file.write_text(fill(f"def test(ir_expect): ir_expect({actual}, '')"), "utf-8")
    rerun("--ir-update").assert_outcomes(passed=1)
    rerun().assert_outcomes(passed=1)


def test_storing_faulty_ir_gives_a_warning(file, rerun):
    file.write_text(fill("def test(ir_expect): ir_expect(kernel('A[0, 0]'), '')"), "utf-8")
    rerun("--ir-update").stdout.fnmatch_lines(["*finds an error, in test_ir.py:5"])


@pytest.mark.parametrize(
    "actual",
    [
        "@T.prim_func\ndef f(n: T.int64, A: T.Buffer((n - 1,), 'int32')):\n    A[0] = 1",
        "@T.prim_func\ndef f(A: T.Buffer(('n', 'n'), 'int32')):\n    A[0, 0] = 1",
        "@R.function\ndef f():\n    c = R.const([1, 2])\n    return (c, R.const([3]))",
    ],
)
def test_python_can_evaluate_the_new_definition(file, rerun, actual):
    file.write_text(fill(f"UNIT\ndef test(ir_expect): ir_expect({actual!r}, f)"), "utf-8")
    rerun("--ir-update").assert_outcomes(passed=1)
    rerun().assert_outcomes(passed=1)
