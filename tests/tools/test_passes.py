import json
import re
import shlex
import sys

import pytest

START = """\
# from tvm.script import ir as I

@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((4,), dtype="float32")) -> R.Tensor((4,), dtype="float32"):
        a: R.Tensor((4,), dtype="float32") = R.add(x, x)
        b: R.Tensor((4,), dtype="float32") = R.exp(a)
        return b
"""
RENAMED = START.replace("a:", "lv:").replace("(a)", "(lv)")
CHANGED = RENAMED.replace("add", "multiply")
ILL_TYPED = CHANGED.replace("b: R.Tensor((4,)", "b: R.Tensor((5,)")
STAGES = {"Start": START, "Rename": RENAMED, "Change": CHANGED, "Idle": CHANGED}


def dump(when, name, text):
    return (
        f'{when} Running Pass: transform.PassInfo(opt_level=0, name="{name}", required=())\n{text}'
    )


def log(stages, when="After"):
    return "".join(dump(when, name, text) for name, text in stages.items())


@pytest.fixture
def report(run):
    def report(text, *options):
        return json.loads(run("passes", "log", "--json", *options, files={"log": text})[1])

    return report


def verdicts(report):
    return [(it["name"], it["changed"]) for it in report["passes"]]


AFTER = [("Start", None), ("Rename", False), ("Change", True), ("Idle", False)]


def test_a_log_of_dumps_after_passes(report):
    found = report(f"[12:00:00] compiling\n{log(STAGES)}done\n")
    assert verdicts(found) == AFTER
    assert found["passes"][2]["functions"] == {"changed": ["main"], "added": [], "removed": []}
    assert found["first_failure"] is None


def test_a_dump_before_a_pass_shows_what_the_previous_one_did(report):
    found = report(log({"Rename": START, "Change": RENAMED, "Last": CHANGED}, "Before"))
    assert verdicts(found) == [("Rename", False), ("Change", True), ("Last", None)]


def test_both_instruments_list_each_pass_once(report):
    steps = [
        ("Before", "sequential", START),
        ("Before", "Change", START),
        ("After", "Change", CHANGED),
        ("After", "sequential", CHANGED),
    ]
    found = report("".join(dump(*step) for step in steps))
    assert verdicts(found) == [("sequential", False), ("Change", True)]


@pytest.mark.parametrize(
    "heading",
    [
        "After Running Pass: The meta data of the pass - pass name: P, opt_level: 0",
        "Print IR after: P",
    ],
)
def test_other_headings(report, heading):
    assert verdicts(report(f"{log({'Start': START})}{heading}\n{CHANGED}"))[1] == ("P", True)


def test_a_folder_is_read_in_the_order_of_its_numbers(run):
    files = {f"d/{n}_{name}.py": text for n, (name, text) in enumerate(STAGES.items(), 998)}
    assert verdicts(json.loads(run("passes", "d", "--json", files=files)[1])) == AFTER
    assert "d/999_Rename.py:7:49 -> d/1000_Change.py:7:49" in run("passes", "d", "--pass", "3")[1]


def test_the_diff_of_one_pass_has_the_lines_of_the_log(run):
    files = {"log": log({"Start": START, "Idle": START, "Change": CHANGED})}
    status, out, _ = run("passes", "log", "--pass", "Change", files=files)
    assert status == 0
    assert "changed in main: log:18:48 -> log:28:49" in out
    status, _, err = run("passes", "log", "--pass", "Chnage")
    assert status == 2
    assert "did you mean 'Change'?" in err


@pytest.mark.parametrize("broken", [ILL_TYPED, CHANGED.replace("(lv)", "(nowhere)")])
def test_the_first_pass_after_which_check_fails(run, report, broken):
    text = log(STAGES | {"Break": broken, "Later": broken})
    failure = report(text)["first_failure"]
    assert (failure["name"], failure["when"], failure["errors"][0]["line"]) == (
        "Break",
        "after",
        49,
    )
    status, out, _ = run("passes", "log")
    assert status == 1
    assert "check first fails after pass 5, Break" in out
    assert run("passes", "log", "--no-check")[0] == 0


def test_a_log_may_be_cut_off_anywhere(report):
    whole, last = log(STAGES), dump("After", "Last", START)
    for length in range(last.index("\n"), len(last) - 1, 7):
        found = report(whole + last[:length])
        assert verdicts(found) == [*AFTER, ("Last", None)], last[:length]
        assert found["first_failure"] is None, last[:length]


def test_a_cut_dump_does_not_lose_the_later_ones(report):
    found = report(log({"Start": START, "Cut": START[:-70], "Change": CHANGED}))
    assert verdicts(found) == [("Start", None), ("Cut", None), ("Change", True)]
    assert "cut off" in found["passes"][1]["note"]


def test_a_pass_on_another_module_is_no_baseline(report):
    empty = "# from tvm.script import ir as I\n@I.ir_module\nclass Module:\n    pass\n"
    found = report(log({"Start": START, "Inner": empty, "Outer": RENAMED}))
    assert verdicts(found) == [("Start", None), ("Inner", None), ("Outer", False)]


def test_a_last_pass_may_remove_the_last_function(report):
    two = START + START[START.index("    @R") :].replace("main", "unused")
    found = report(log({"Start": two, "Prune": START}))
    assert found["passes"][1]["functions"]["removed"] == ["unused"]


def test_a_text_with_no_passes_is_refused(run):
    status, _, err = run("passes", "log", files={"log": START})
    assert status == 2
    assert "holds no dumps of passes" in err


@pytest.mark.parametrize("sample", ["print_after_all.log", "print_before_all.log", "dump_ir"])
def test_what_tvm_wrote(run, shared, sample):
    found = json.loads(run("passes", shared / "samples" / sample, "--json")[1])
    assert len(found["passes"]) == 15
    assert [name for name, changed in verdicts(found) if changed][:5] == [
        *("LegalizeOps", "AnnotateTIROpPattern", "FuseOps"),
        *("CanonicalizeRelaxBindings", "FuseTIRInner"),
    ]


def test_a_cut_after_a_tir_statement_is_no_removal(report):
    kernel = "    @T.prim_func(private=True)\n    def k():\n        T.evaluate(1)\n"
    cut = START[: START.index("    @R")] + kernel
    assert verdicts(report(log({"Start": START, "Cut": cut}))) == [("Start", None), ("Cut", None)]


def test_print_ir_names_each_step_by_its_header(report):
    dumps = {"start": START, "after (my) pass": CHANGED, "": CHANGED}
    found = report("".join(f"[17:06:58] a.cc:671: PrintIR({k}):\n{v}" for k, v in dumps.items()))
    assert verdicts(found) == [("start", None), ("after (my) pass", True), ("PrintIR", False)]


def test_a_log_with_a_prefix_on_each_line_and_colours(report):
    text = "".join(f"\x1b[2m[rank 0]\x1b[0m {line}\n" for line in log(STAGES).splitlines())
    assert verdicts(report(text)) == AFTER


def module(**bodies):
    functions = (
        f"    @T.prim_func\n    def {k}():\n        T.evaluate({v})\n" for k, v in bodies.items()
    )
    return START[: START.index("    @R")] + "\n".join(functions)


TRACE = {
    "unscoped/00_Start_before.tir": module(host=1, device=1),
    "unscoped/00_Start_after.tir": module(host=1, device=1),
    "pipeline/09_Simplify_before.tir": module(host=1, device=1),
    "pipeline/09_Simplify_after.tir": module(host=2, device=1),
    "unscoped/10_Filter_before.tir": module(host=2, device=1),
    "unscoped/10_Filter_after.tir": module(host=2),
    "codegen/11_codegen_before.tir": module(host=2),
    "codegen/11_codegen_after.cpp": "int main() {}",
    "unscoped/12_Filter_before.tir": module(host=2, device=1),
    "unscoped/12_Filter_after.tir": module(device=1),
    "unscoped/100_Crash_before.tir": module(device=1),
    "unscoped/100_Crash_after.tir": "",
}


@pytest.mark.parametrize("given", ["d/s/.run_records/run_2", "d/s", "d"])
def test_a_tilelang_trace(run, tmp_path, given):
    for run_folder in ("run_1", "run_2"):
        (tmp_path / "d/s/.run_records" / run_folder).mkdir(parents=True)
    files = {f"d/s/.run_records/run_2/{name}": text for name, text in TRACE.items()}
    found = json.loads(run("passes", given, "--json", files=files)[1])["passes"]
    assert [
        (it["name"], it["changed"], it["functions"]["removed"], it["note"]) for it in found
    ] == [
        ("Start", False, [], None),
        ("Simplify", True, [], None),
        ("Filter", True, ["device"], None),
        ("codegen", None, [], "there is no dump after it"),
        ("Filter", True, ["host"], None),
        ("Crash", None, [], "it failed"),
    ]


def test_each_part_of_a_split_module_is_compared_with_the_whole(report):
    stages = {"Start": module(host=1, device=1), "Host": module(host=1), "Device": module(device=1)}
    found = report(log(stages | {"Idle": module(device=1)}))["passes"]
    assert [it["functions"]["removed"] for it in found] == [[], ["device"], ["host"], []]


TWO = log(
    {
        "Start": module(f=1),
        "tirx.Add": module(f=1, g=1),
        "OnlyF": module(f=2, g=1),
        "Both": module(f=3, g=3),
        "Idle": module(f=3, g=3),
    }
)


def test_one_function_and_only_the_passes_that_change_it(run, report):
    assert [name for name, _ in verdicts(report(TWO, "--changed"))] == ["tirx.Add", "OnlyF", "Both"]
    assert verdicts(report(TWO, "--function", "g")) == [
        *(("tirx.Add", True), ("OnlyF", False), ("Both", True), ("Idle", False))
    ]
    out = run("passes", "log", "--function", "g", "--changed", "--patch")[1]
    assert "changed in g" in out
    assert "changed in f" not in out
    assert "2 of 4 passes changed g" in out
    status, out, err = run("passes", "log", "--function", "gg")
    assert (status, out, "did you mean 'g'?" in err) == (2, "", True)


def test_a_pass_is_found_without_its_namespace(report):
    assert verdicts(report(TWO, "--pass", "Add")) == [("tirx.Add", True)]


def test_one_page_for_the_pipeline(run, tmp_path):
    files = {"log": TWO.replace("Idle", "<script>")}
    assert run("passes", "log", "--html", "p.html", files=files)[0] == 0
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert re.findall(r"<h2.*?>(.*?)</h2>", page) == ["2. tirx.Add", "3. OnlyF", "4. Both"]
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r' id="(.*?)"', page))
    assert "5. &lt;script&gt;" in page
    assert run("passes", "log", "--html", "-")[1] == page


def failing_on(word):
    script = f"import sys; sys.exit('found it' if {word!r} in open(sys.argv[1]).read() else 0)"
    return shlex.join([sys.executable, "-c", script, "{}"])


def test_the_first_dump_for_which_a_command_fails(run, report):
    failure = report(TWO, "--test", failing_on("evaluate(2)"))["first_test_failure"]
    assert (failure["index"], failure["when"], failure["status"]) == (3, "after", 1)
    status, out, _ = run("passes", "log", "--test", failing_on("evaluate(2)"))
    assert status == 1
    assert "the test first fails after pass 3, OnlyF:\nit exited with status 1\n    found it" in out
    status, out, _ = run("passes", "log", "--test", failing_on("absent"))
    assert (status, "(4 runs)" in out) == (0, True)
    assert "it may fail on any" in run("passes", "log", "--test", failing_on("def"))[1]
    assert run("passes", "log", "--test", "no-such-command {}")[0] == 2


SAME_NUMBERS = START.replace("R.add(x, x)", 'R.multiply(x, R.const(2, "float32"))')
OPAQUE = START.replace(
    "R.exp(a)", 'R.call_pure_packed("mine", a, ty_args=R.Tensor((4,), "float32"))'
)


def test_the_first_pass_that_changes_the_numbers(run, report):
    pytest.importorskip("numpy")
    side = module(tir_function=1)
    stages = {"Start": START, "Fold": side, "Rewrite": SAME_NUMBERS, "Hide": OPAQUE}
    found = report(log(stages | {"Break": CHANGED, "Mend": START}), "--numbers")
    assert [found["first_numeric_change"][key] for key in ("index", "name")] == [5, "Break"]
    assert [(it["index"], "mine" in it["reason"]) for it in found["not_compared"]] == [(4, True)]
    status, out, _ = run("passes", "log", "--numbers")
    assert status == 1
    assert "the numbers first change after pass 5, Break" in out
    assert "the cause may be any pass since the dump after pass 3, Rewrite" in out
    assert "not compared at pass 4: " in out


@pytest.mark.parametrize(
    ("last", "status"), [(SAME_NUMBERS, 0), (START, 0), (OPAQUE, 2), (START[:-30] + "(", 2)]
)
def test_numbers_that_stay_or_cannot_be_told(run, report, last, status):
    pytest.importorskip("numpy")
    assert report(log({"Start": START, "Last": last}), "--numbers")["first_numeric_change"] is None
    assert run("passes", "log", "--numbers")[0] == status


def test_the_log_with_wrong_numbers(run, shared):
    pytest.importorskip("numpy")
    out = run("passes", shared / "field/logs/wrong_numbers.log", "--numbers", "--json")[1]
    assert json.loads(out)["first_numeric_change"]["index"] == 7


def test_all_dumps_are_read_in_a_version_that_fits_them(report):
    let = (
        "    @T.prim_func\n    def f(n: T.int32):\n        m: T.int32 = n\n        T.evaluate(m)\n"
    )
    plain = f"@I.ir_module\nclass Module:\n{let}"
    old = f"# from tvm.script import tir as T\n{plain}"
    assert verdicts(report(log({"A": plain, "B": old, "C": plain})))[1:] == [
        ("B", False),
        ("C", False),
    ]


def test_a_function_that_was_not_read_again_has_the_lines_of_its_own_dump(report):
    text = log({"Start": module(f=1, g=1), "F": module(f=2, g=1), "G": module(f=2, g=2)})
    (change,) = report(text, "--pass", "G")["passes"][0]["changes"]
    lines = [n for n, line in enumerate(text.split("\n"), 1) if "evaluate" in line]
    assert [change[side]["line"] for side in ("left", "right")] == [lines[3], lines[5]]


def test_the_page_never_replaces_the_log(run, tmp_path):
    status, _, err = run("passes", "log", "--html", "log", files={"log": TWO})
    assert (status, "is an input" in err, (tmp_path / "log").read_text()) == (2, True, TWO)
