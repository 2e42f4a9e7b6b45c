"""The pytest plugin, in test suites of its own."""

import subprocess
import sys

import pytest


def goldens(pytester):
    return {path.name: path for path in (pytester.path / "goldens" / "test_ir").glob("*")}


def test_the_life_of_a_golden(suite, pytester):
    test = "def test_a(ir_golden): ir_golden(kernel({}))"
    missing = suite(test.format(1))
    missing.assert_outcomes(failed=1)
    missing.stdout.fnmatch_lines(["*test_a.tvms is missing*--ir-update*"])
    assert not goldens(pytester)

    suite(test.format(1), "--ir-update").stdout.fnmatch_lines(["written: goldens*test_a.tvms"])
    path = goldens(pytester)["test_a.tvms"]
    path.write_text(commented := f"# A comment.\n{path.read_text()}")
    suite(test.format("1, 'other'"), "--ir-update").assert_outcomes(passed=1)
    assert path.read_text() == commented

    failed = suite(test.format(22))
    failed.assert_outcomes(failed=1)
    failed.stdout.fnmatch_lines(["*changed in f*", "*- * A?0? = 1", "*+ * A?0? = 22"])
    suite(test.format(22), "--ir-update").assert_outcomes(passed=1)
    assert "= 22" in path.read_text()

    path.write_text("@T.prim_func\ndef f(:")
    suite(test.format(22)).stdout.fnmatch_lines(["*the golden cannot be read*"])
    suite(test.format(22), "--ir-update").assert_outcomes(passed=1)


MANY = """
@pytest.mark.parametrize("n", ["1", "2 // 1", "2 *+ 1"])
def test_sets(ir_golden, n): ir_golden(kernel(n))
class TestGroup:
    def test_calls(self, ir_golden):
        ir_golden(kernel(1))
        ir_golden(irdsl.parse(kernel(2)))
        ir_golden(kernel(3), "../last")
"""


@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_names_and_unused_goldens(suite, pytester, options):
    folder = pytester.path / "goldens" / "test_ir"
    folder.mkdir(parents=True)
    for stale in ("test_gone.tvms", "TestGroup.test_calls.3.tvms"):
        (folder / stale).write_text("")
    result = suite(MANY, "--ir-update", *options)
    result.assert_outcomes(passed=4)
    names = set(goldens(pytester))
    assert len(names) == 8
    assert {"test_sets[1].tvms", "TestGroup.test_calls.tvms", "TestGroup.test_calls.2.tvms"} < names
    assert sum(line.startswith("written: ") for line in result.outlines) == 6
    unused = [line for line in result.outlines if line.startswith("unused: ")]
    assert [line.split("test_ir")[1][1:] for line in unused] == [
        "TestGroup.test_calls.3.tvms",
        "test_gone.tvms",
    ]
    suite(MANY).assert_outcomes(passed=4)


def test_goldens_of_tests_that_did_not_run_are_not_unused(suite):
    suite(MANY, "--ir-update")
    suite(MANY, "-k", "calls").stdout.no_fnmatch_line("unused*")
    suite(MANY, "test_ir.py::TestGroup").stdout.no_fnmatch_line("unused*")
    suite(f"pytestmark = pytest.mark.skip{MANY}").stdout.no_fnmatch_line("unused*")


def test_what_it_takes(suite):
    tests = """
class Live:
    def __init__(self, *values): self.values = list(values)
    def script(self, show_meta=False):
        assert show_meta
        return irdsl.relax.Function([], irdsl.relax.const(self.values)).script()
def test_constants(ir_golden):
    ir_golden(Live(1, 2), "c")
    with pytest.raises(AssertionError, match="constants differ in 1 of 2"):
        ir_golden(Live(1, 3), "c")
def test_free_variable(ir_golden):
    ir_golden(kernel("n").replace("    A", "    n = T.int32()\\n    A"))
def test_other(ir_golden):
    with pytest.raises(TypeError, match="not an int"):
        ir_golden(3)
"""
    suite(tests, "--ir-update").assert_outcomes(passed=3)
    suite(tests).assert_outcomes(passed=3)


def test_round_trips(pytester):
    good = "@T.prim_func\ndef f():\n    T.evaluate(1)"
    pytester.makefile(".tvms", good=good, bad=good.replace("1", "nowhere"))
    pytester.runpytest().assert_outcomes()
    result = pytester.runpytest("--ir-roundtrip")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*bad.tvms:3:16: error: undefined name 'nowhere'*"])


def test_it_loads_nothing_of_the_core_until_used():
    code = "import sys, irdsl.tools.testing.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [it for it in loaded if it.startswith(("irdsl.ir", "lark", "tvm"))]


def test_a_name_may_be_a_number_or_have_the_suffix(suite, pytester):
    test = "def test_a(ir_golden): ir_golden(kernel(1), 0); ir_golden(kernel(2), 'late.tvms')"
    suite(test, "--ir-update").assert_outcomes(passed=1)
    assert set(goldens(pytester)) == {"test_a.0.tvms", "test_a.late.tvms"}


CASES = """
@pytest.mark.parametrize("n", {})
def test_a(ir_golden, n): ir_golden(kernel(ord(n)))
def test_b(ir_golden): ir_golden(kernel(1), "x"); ir_golden(kernel(2), "X")
"""


@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_ids_that_differ_only_in_case_get_different_files(suite, rerun, pytester, options):
    suite(CASES.format("'aA'"), "--ir-update", *options).assert_outcomes(passed=3)
    assert len({name.lower() for name in goldens(pytester)}) == 4
    rerun().stdout.no_fnmatch_line("unused*")
    rerun("test_ir.py::test_a[A]").assert_outcomes(passed=1)
    rerun("-k", "test_b").stdout.no_fnmatch_line("unused*")


def test_a_golden_keeps_its_name_when_a_twin_in_case_is_added(suite, rerun, pytester):
    suite(CASES.format("'A'"), "--ir-update")
    suite(CASES.format("'aA'")).assert_outcomes(passed=2, failed=1)
    rerun("--ir-update", "test_ir.py::test_a[a]")
    assert "test_a[A].tvms" in goldens(pytester)
    assert len({name.lower() for name in goldens(pytester)}) == 4
    rerun().assert_outcomes(passed=3)


def test_each_round_trip_can_be_rerun_by_its_id(suite, rerun):
    suite(MANY, "--ir-update")
    ids = [it for it in rerun("--ir-roundtrip", "--co", "-q").outlines if "::roundtrip" in it]
    assert sum("[" in it for it in ids) == 3
    for each in ids:
        assert [it for it in rerun(each, "--co", "-q").outlines if "::" in it] == [each]
    rerun(*ids).assert_outcomes(passed=6)
    rerun(*ids[-2:], "--ir-roundtrip", "-n", "2").assert_outcomes(passed=2)


def test_storing_faulty_ir_gives_a_warning_first(suite, rerun, pytester):
    test = "def test_a(ir_golden): ir_golden(kernel('A[0, 0]'))"
    suite(test, "--ir-update", "-Werror::UserWarning").assert_outcomes(failed=1)
    assert not goldens(pytester)
    rerun("--ir-update").stdout.fnmatch_lines(["*finds an error*test_a.tvms*", "*2 indices*"])
    rerun("--ir-update").assert_outcomes(passed=1, warnings=0)


@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_ir_diff_explains_the_failures_of_tvm(suite, rerun, fake_tvm, options):
    tests = """
from tvm.ir import assert_structural_equal as same
from tvm.script import Live
def test_differs(): same(Live(kernel(1)), rhs=Live(kernel(22)))
def test_no_unit(): same(Live("1"), Live("2"))
def test_expected():
    with pytest.raises(ValueError): same(Live(kernel(1)), Live(kernel(2)))
def test_other(): assert False
"""
    suite(tests).stdout.no_fnmatch_line("*irdsl diff*")
    result = rerun("--ir-diff", *options)
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.fnmatch_lines(["*StructuralEqual*", "*- irdsl diff -*", "*+ * A?0? = 22"])
    assert result.stdout.str().count(" irdsl diff ") == 2


def test_a_failure_says_whether_the_numbers_changed(suite, rerun):
    test = "def test_a(ir_golden): ir_golden(kernel({!r}))"
    suite(test.format("A[1] * 2"), "--ir-update")
    suite(test.format("A[1] + A[1]")).stdout.fnmatch_lines(["E *same*"])
    unknown = suite(test.format("T.call_extern('int32', 'f')"))
    unknown.stdout.no_fnmatch_line("E *cannot*")
    rerun("--ir-numbers").stdout.fnmatch_lines(["E *cannot*"])
    suite(test.format("A[1] * 3")).stdout.fnmatch_lines(["E *different numbers*"])
    rerun("--ir-update").stdout.fnmatch_lines(["written: *", "numbers changed: *test_a.tvms"])
