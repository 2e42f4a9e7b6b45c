import subprocess
import sys

import pytest

import irdsl
from irdsl.ir.span import Source
from irdsl.versions import version_named
from irdsl.versions.detect import detect

TIR = "# from tvm.script import tir as T\n"
TIRX = "# from tvm.script import tirx as T\n"
AXIS = f"{TIRX}# from tvm.tirx.layout import Axis\n"
RELAX = "# from tvm.script import relax as R\n"
AMBIGUOUS = "@T.prim_func\ndef f():\n    A = T.alloc_buffer((4,))\n    A[0] = 1.0\n"


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("", "0.27"),
        (TIR, "0.23"),
        ("from tvm.script import tir as T", "0.23"),
        (f"{TIR}A[0] = T.float32(1)", "0.17"),
        (f'{TIR}T.func_attr({{"tir.noalias": T.bool(True)}})', "0.20"),
        ('with T.block("b"):', "0.23"),
        (f'{TIRX}with T.sblock("b"):', "0.24"),
        (f"{AXIS}A = T.match_buffer(a, (n,))", "0.25"),
        ("R.call_tir(f, x, out_sinfo=t)", "0.25"),
        (f"{RELAX}x: R.Object = f()", "0.25"),
        (f'{RELAX}def f(x: R.Tensor((1, "n"))):', "0.26"),
        ('metadata["relax.expr.Constant"][0]', "0.26"),
        (AXIS, "0.27"),
        # People still write these.
        ('def f(x: R.Tensor(("n",)), y: R.Object): R.prim_value(1)', "0.27"),
        ("A = T.match_buffer(a, (n,))\nT.shift_left(a, b)\nT.float32(1)", "0.27"),
        ('with T.sblock("b"):', "0.27"),
        # Comments and strings say nothing, and newer marks win.
        ('x = 1  # was T.block("b")\nR.str("out_sinfo=")', "0.27"),
        ('@T.prim_func(s_tir=True)\nT.func_attr({"tir.noalias": True})', "0.27"),
    ],
)
def test_detection(text, version):
    assert detect(Source(text)).version.name == version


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
    assert done.stdout == "['irdsl.versions.detect']\n"
