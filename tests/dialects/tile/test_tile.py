import json
import subprocess
import textwrap
from pathlib import Path

import pytest

import irdsl
from irdsl import tir

HEADER = """@T.prim_func
def f(A: T.Buffer((4, 8), "float32"), B: T.Buffer((4, 8), "float32"), n: T.int32):
"""


def section(name):
    """Paragraphs of statements. After a line `->` comes what becomes of them, if they change."""
    text = (Path(__file__).parent / "kernels.txt").read_text().split(f"[{name}]\n")[1]
    cases = [it.strip().split("\n->\n") for it in text.split("\n[")[0].strip().split("\n\n")]
    return [(case[0], case[-1]) for case in cases]


def function(body):
    return HEADER + textwrap.indent(body, "    ") + "\n"


@pytest.mark.parametrize(("written", "expected"), section("as in TVM") + section("beyond TVM"))
def test_print(written, expected):
    unit = irdsl.parse(function(written))
    assert unit.script().endswith(function(expected))
    irdsl.assert_structural_equal(irdsl.parse(unit.script()), unit)
    irdsl.assert_structural_equal(irdsl.from_json(irdsl.to_json(unit)), unit)
    assert [it for it in irdsl.check(unit) if it.severity == "error"] == []


@pytest.mark.parametrize(("one", "other"), section("different"))
def test_difference(one, other):
    assert not irdsl.structural_equal(irdsl.parse(function(one)), irdsl.parse(function(other)))


@pytest.mark.parametrize(("written", "message"), section("errors"))
def test_error(written, message):
    with pytest.raises(irdsl.ParseError) as caught:
        irdsl.parse(function(written))
    assert message in str(caught.value)


@pytest.mark.parametrize(("written", "message"), section("findings"))
def test_finding(written, message):
    (finding,) = irdsl.check(irdsl.parse(function(written)))
    assert message in finding.message
    assert finding.line == len(function(written).splitlines())


def test_the_name_of_a_one_element_parameter_is_its_element():
    header = '@T.prim_func\ndef f(A: T.Buffer((1,), "int32"), B: T.Buffer((1,), "int32")):\n'
    dumped = "    B = A\n    B = A + 1\n    T.cuda.atomic_add(B.source.data, A)\n"
    meant = "    B[0] = A[0]\n    B[0] = A[0] + 1\n    T.cuda.atomic_add(B.data, A[0])\n"
    irdsl.assert_structural_equal(irdsl.parse(header + dumped), irdsl.parse(header + meant))


@pytest.mark.parametrize("args", [(), (1, 2, 3), (None,)])
def test_a_primitive_that_no_script_would_build_reads_back(args):
    unit = tir.PrimFunc((), tir.TilePrimitiveCall("tirx.tile.copy", args))
    irdsl.assert_structural_equal(irdsl.parse(unit.script()), unit)


def test_tvm_agrees(shared, tvm_python):
    cases = section("as in TVM")
    pairs = "".join(json.dumps([function(it) for it in case]) + "\n" for case in cases)
    command = [tvm_python, shared / "oracle.py"]
    answer = subprocess.run(command, input=pairs, capture_output=True, text=True, timeout=600)
    verdicts = answer.stdout.split()[1:]
    assert [case for case, it in zip(cases, verdicts, strict=True) if it != "equal"] == []
