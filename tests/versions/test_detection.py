import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl
from irdsl.api import read
from irdsl.ir.span import Source
from irdsl.versions import version_named
from irdsl.versions.detect import ProjectVersion, common_version, detect

TIR = "# from tvm.script import tir as T\n"
TIRX = "# from tvm.script import tirx as T\n"
AXIS = f"{TIRX}# from tvm.tirx.layout import Axis\n"
RELAX = "# from tvm.script import relax as R\n"
AMBIGUOUS = "@T.prim_func\ndef f():\n    A = T.alloc_buffer((4,))\n    A[0] = 1.0\n"
TABLE = 'metadata = tvm.ir.load_json("""{{"attrs": {{"tvm_version": "{}"}}}}""")\n'


def kernel(line="T.evaluate(0)", options="", parameters=""):
    return f"@T.prim_func{options}\ndef f({parameters}):\n    {line}\n"


def graph(line="pass", parameters=""):
    return f"@R.function\ndef f({parameters}):\n    {line}\n"


BLOCK, SBLOCK = (kernel(f'with T.{it}("b"): T.evaluate(0)') for it in ("block", "sblock"))
TYPE_VARIABLE = 'n = TypeVar("n")\n'


@pytest.mark.parametrize(
    ("text", "oldest", "newest"),
    [
        ("", 12, 27),
        (TIR + kernel(), 12, 23),
        ("from tvm.script import tir as T\n" + kernel(), 12, 23),
        ("import tvm.tirx\n" + kernel(), 24, 27),
        (TIR + kernel("A[0] = T.float32(-1)"), 12, 17),
        (TIR + kernel('T.func_attr({"tir.noalias": T.bool(True)})'), 12, 20),
        (BLOCK, 12, 23),
        (BLOCK.replace("T.", "Q."), 12, 23),
        (SBLOCK, 24, 24),
        (SBLOCK.replace("prim_func", "macro") + kernel(), 24, 24),
        (kernel('p: T.handle("int32") = T.address_of(A[0])'), 12, 24),
        (kernel("p: T.let[T.handle] = T.address_of(A[0])", parameters="a: T.handle"), 25, 27),
        (AXIS + SBLOCK, 25, 27),
        (TIRX + kernel(), 24, 24),
        (TIRX + kernel(options="(s_tir=True)"), 25, 27),
        (AXIS + kernel("A = T.match_buffer(\n  a, (n,))"), 25, 25),
        (graph("R.call_tir(f, x, out_sinfo = t)"), 12, 25),
        (RELAX + graph("x: R.Object = f()"), 12, 25),
        (RELAX + graph(parameters='x: R.Tensor((1, "n"))'), 12, 26),
        (graph('metadata["relax.expr.Constant"][0]'), 12, 26),
        (TYPE_VARIABLE + graph(parameters="x: R.Tensor((n,))"), 27, 27),
        (kernel("Tx.copy(A, B)"), 25, 27),
        (TABLE.format("0.19.0") + graph(), 19, 19),
        (TABLE.format("0.25.dev0") + TIRX + kernel(), 24, 24),
        # People still write these.
        (graph("R.prim_value(1)", 'x: R.Tensor(("n",)), y: R.Object'), 12, 27),
        (kernel("A = T.match_buffer(a, (n,)); T.shift_left(a, b); T.float32(1)"), 12, 27),
        (kernel('T.func_attr({"tir.noalias": True})', "(s_tir=True)"), 25, 27),
        # Names, strings, comments and the host's code say nothing.
        (graph('x = R.str("out_sinfo=")  # was T.block("b")'), 12, 27),
        (kernel('T.func_attr({"note": "tir.noalias"})'), 12, 27),
        (kernel("x = Tx.shape[0] + tirx.exp(config.block) + macro(s_tir=1)"), 12, 27),
        (TYPE_VARIABLE + kernel("x = n", parameters="n: T.int32, A: T.Buffer((n,))"), 12, 27),
        ('def helper():\n    return T.block("b")\n' + kernel(), 12, 27),
        ('@functools.cache\ndef helper():\n    return T.block("b")\n' + kernel(), 12, 27),
        (f"{TIR[:-1]} is what we used\n" + kernel(), 12, 27),
        (TABLE.format("0.19.0").replace("metadata", "saved") + graph(), 12, 27),
    ],
)
def test_evidence_gives_a_range(text, oldest, newest):
    found = detect(Source(text))
    assert (found.minors[0], found.minors[-1], found.warnings) == (oldest, newest, ())


def test_a_repeat_of_host_code_is_still_evidence():
    assert read(Source('def helper():\n    return T.block("b")\n' + BLOCK)).version == "0.23"


@pytest.mark.parametrize(
    ("comment", "given", "version"),
    [
        ("# irdsl: tvm=0.24\n", "0.26", "0.26"),
        ("# irdsl: tvm=0.24\n", ProjectVersion("0.26"), "0.24"),
        ('# irdsl: tvm=0.19\n#irdsl: tvm = "v0.25.0"  # for now\n', None, "0.25"),
        ("", ProjectVersion("0.26"), "0.26"),
        ("", None, "0.23"),
    ],
)
def test_the_first_declaration_present_decides(comment, given, version):
    reading = read(Source(comment + TIR + kernel()), version=given)
    assert (reading.version, reading.warnings, reading.notes) == (version, (), ())


def test_a_comment_holds_for_the_units_after_it():
    units = irdsl.extract(f"{kernel()}# irdsl: tvm=0.24\n{kernel()}{kernel()}", "kernels.py")
    assert ["s_tir" in it.node.attrs for it in units] == [False, True, True]


def test_a_comment_inside_a_unit_is_pointed_out():
    reading = read(Source(kernel("# irdsl: tvm=0.24\n    T.evaluate(0)")))
    assert reading.version == "0.27"
    assert [(it.line, "no effect" in it.message) for it in reading.notes] == [(3, True)]


def test_a_comment_with_an_unknown_version_is_an_error():
    with pytest.raises(irdsl.ParseError, match=r"(?s):2:1: error: unknown TVM version '0\.99'"):
        irdsl.parse("\n# irdsl: tvm=0.99\n" + kernel())


def test_a_contradiction_is_reported_with_both_places():
    text = TIR + kernel(options="(s_tir=True)")
    [warning] = read(Source(text)).warnings
    assert (warning.code, warning.line, warning.notes[0][1].line) == ("version-conflict", 1, 2)
    assert "s_tir" in irdsl.parse(text).attrs  # and quietly


def test_an_error_that_a_contradiction_causes_names_it():
    text = BLOCK.replace("prim_func", "prim_func(s_tir=True)")
    with pytest.raises(irdsl.ParseError, match=r"(?s):3:10: .*0\.23 or older.*:1:14: note"):
        irdsl.parse(text)
    reading = read(Source(text), recover=True)
    assert (len(reading.errors), reading.warnings) == (1, ())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (kernel(), "function of the tile dialect"),
        (kernel("x: T.int32 = 1"), "it was a let"),
        (SBLOCK, "read as TVM 0.24.*s_tir=True"),
        (graph("return R.nn.avg_pool1d(x)", 'x: R.Tensor((1, 1, 4), "float32")'), "padding"),
        (TIRX + SBLOCK, None),
        (AXIS + kernel(), None),
        (kernel(options="(s_tir=True)"), None),
    ],
)
def test_one_note_says_what_another_version_would_read(text, says):
    reading = read(Source(text))
    assert not reading.warnings
    assert len(reading.notes) == bool(says)
    assert all(re.search(f"{says}.*# irdsl: tvm=", it.message) for it in reading.notes)


def test_the_version_that_fits_two_texts():
    plain, old, new = (detect(Source(header + kernel())) for header in ("", TIR, AXIS))
    assert [common_version(plain, it) for it in (plain, old, new)] == ["0.27", "0.23", "0.27"]
    assert common_version(old, new) is None


GOLDENS = sorted((Path(__file__).parents[1] / "goldens").glob("*.tvms"))
TARGETS = ["0.13", "0.17", "0.20", "0.23", "0.24", "0.25", "0.26", "0.27"]
MISLEADING_NAMES = ["ATx", "Tx", "tirx_n", "s_tir", "out_sinfo", "predicate", "block", "TypeVar_"]
MISLEADING_TEXTS = [
    'T.block("b")',
    "@T.prim_func(s_tir=True)",
    'R.call_tir(out_sinfo=x, out_ty=y) {"tvm_version": "0.17.0"}',
    "from tvm.script import tir as T",
    'n = TypeVar("n")',
]
HOST_CODE = """from typing import TypeVar
Item = TypeVar("Item")
def helper(T, R):
    return T.block("b"), T.sblock("b"), R.call_tir(out_sinfo=1, out_ty=2)
"""


def prints(path):
    """Each print of a golden for a version that can express it, with what that version reads."""
    for target in TARGETS:
        try:
            text = irdsl.load(path).script(target=target)
        except irdsl.ParseError:
            continue
        yield text, irdsl.parse(text, version=target)


@pytest.mark.parametrize("path", GOLDENS, ids=lambda path: path.stem)
def test_a_print_reads_back_with_no_flag_whatever_is_added_to_it(path):
    choose = random.Random(path.stem).choice
    for text, unit in prints(path):
        names = re.findall(r"(?m)^ +for (\w+) in", text)
        old, new = choose(names or ["absent"]), choose(MISLEADING_NAMES)
        said = choose(MISLEADING_TEXTS)
        renamed = re.sub(rf"(?<![\w.\"]){old}\b(?![=\"])", new, text)
        for variant in (text, f"'''{said} '''\n# see {said}\n{renamed}# {said}!\n"):
            assert irdsl.structural_equal(irdsl.parse(variant), unit, map_free_vars=True), variant
        hosted = irdsl.extract(HOST_CODE + text, "host.py")[-1].node
        assert irdsl.structural_equal(hosted, unit, map_free_vars=True), text


def test_only_a_print_that_would_be_misread_declares_its_version():
    function = irdsl.parse(kernel(options="(s_tir=True)"))
    declared = [it for it in TARGETS if f"# irdsl: tvm={it}\n" in function.script(target=it)]
    assert declared == ["0.24"]


@pytest.mark.parametrize("name", ["0.25", "0.25.0", "v0.25", "0.25.dev0", "0.25.0.post1"])
def test_names_of_a_version(name):
    assert version_named(name).name == "0.25"


@pytest.mark.parametrize("name", ["0.11", "0.28", "1.0", "25", "", "latest", 0.25])
def test_unknown_versions_are_refused(name):
    with pytest.raises(ValueError, match="unknown TVM version"):
        irdsl.parse(AMBIGUOUS, version=name)
    with pytest.raises(ValueError, match="unknown TVM version"):
        irdsl.parse(AMBIGUOUS, version="0.27").script(target=name)


@pytest.mark.parametrize("version", ["0.17", "0.22", "0.25", "0.26", "0.27"])
def test_a_metadata_table_names_its_version(version):
    function = irdsl.parse("@R.function\ndef f():\n    return R.const([1.0, 2.0])")
    assert detect(Source(function.script(target=version))).version.name == version


def test_an_ambiguous_text_says_so():
    with pytest.warns(UserWarning, match=r"<string>:3:9: T.alloc_buffer .* version="):
        guessed = irdsl.parse(AMBIGUOUS)
    assert irdsl.structural_equal(guessed, irdsl.parse(AMBIGUOUS, version="0.27"))
    assert irdsl.parse(AMBIGUOUS, version="0.19").body.block.alloc_buffers


def test_the_command_prints_in_the_version_of_the_file(irdsl_command):
    assert "T.alloc_buffer" in irdsl_command("print", "-", input=TIR + AMBIGUOUS).stdout
    converted = irdsl_command("print", "-", "--to", "0.27", input=TIR + AMBIGUOUS)
    assert "T.sblock_alloc_buffer" in converted.stdout
    assert "warning: T.alloc_buffer" in irdsl_command("print", "-", input=AMBIGUOUS).stderr


def test_the_newest_text_loads_nothing_of_the_older():
    program = (
        "import sys, irdsl; irdsl.parse('@T.prim_func\\ndef f(): T.evaluate(1)').script();"
        "print([m for m in sys.modules if 'older' in m or 'versions.' in m])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "['irdsl.versions.evidence', 'irdsl.versions.detect']\n"
