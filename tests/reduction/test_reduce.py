"""The reducer as a library."""

import re
import subprocess
from pathlib import Path

import pytest

import irdsl
from irdsl.reduction import reduce
from irdsl.reduction.search import Reducer

MODEL = (Path(__file__).parent / "model.tvms").read_text()
OPERATORS = """R.add R.call_tir R.reshape R.split R.nn.softmax R.negative R.tanh R.dataflow
    T.exp T.sqrt T.init T.unroll T.thread_binding T.sblock_alloc_buffer""".split()  # noqa: SIM905
TVM_READS = (
    "import sys, tvm\nfor text in sys.stdin.read().split('\\0'): tvm.script.from_source(text)"
)


def reduced(text, wanted, jobs=1):
    """The result for a test that looks for some text, and all the candidates that it saw."""
    seen = []

    def test(batch):
        seen.extend(batch)
        return [wanted in it.text for it in batch]

    reducer = Reducer(irdsl.parse(text), "0.27", test, jobs)
    list(reducer.steps())
    return reducer.best, seen


@pytest.mark.parametrize("operator", OPERATORS)
def test_one_operator_remains(operator):
    best, seen = reduced(MODEL, f"{operator}(")
    assert f"{operator}(" in best.text
    assert best.lines <= 12
    assert len({it.text for it in seen}) == len(seen) < 150
    for candidate in seen:
        assert {it.code for it in irdsl.check(irdsl.parse(candidate.text))} <= {"unused-binding"}


def test_tvm_reads_every_candidate(tvm_python):
    texts = {it.text for operator in OPERATORS for it in reduced(MODEL, f"{operator}(")[1]}
    subprocess.run([tvm_python, "-c", TVM_READS], input="\0".join(texts), text=True, check=True)


@pytest.mark.parametrize("stage", ["exported", "legalized", "scheduled"])
@pytest.mark.parametrize("model", ["control", "mlp"])
def test_the_models_shrink(shared, model, stage):
    text = (shared / "corpus/models/0.27" / f"{model}.{stage}.tvms").read_text()
    operator = "R.add(" if stage == "exported" else "T.max(" if "T.max(" in text else "T.exp("
    best, seen = reduced(text, operator)
    assert operator in best.text
    assert (best.lines <= 12, len(seen) <= 500, "metadata" in best.text) == (True, True, False)


def test_the_result_does_not_depend_on_the_jobs():
    (one, few), (many, more) = reduced(MODEL, "T.init("), reduced(MODEL, "T.init(", jobs=64)
    assert one.text == many.text
    assert len(few) < len(more) <= 3 * len(few)


def test_sizes_shrink_as_far_as_the_fault_allows():
    def is_interesting(unit):
        shapes = re.findall(r"R\.reshape\(\w+, R\.shape\(\[(\d+), (\d+)\]", unit.script())
        return any(int(rows) > 1 and int(columns) > 1 for rows, columns in shapes)

    assert "R.shape([2, 2])" in reduce(irdsl.parse(MODEL), is_interesting).script()


def test_a_constant_shrinks_with_its_shape():
    text = reduced(MODEL, "metadata[")[0].text
    (constant,) = {it for it in irdsl.walk(irdsl.parse(text)) if type(it) is irdsl.relax.Constant}
    assert len(constant.data) == 4


def test_an_omitted_constant_takes_the_type_that_its_kernel_expects():
    text = re.sub(r"R\.const\(.*\)\)", "w)", MODEL)
    text = text.replace("(scaled,)", '(metadata["ir.GenericConst"][0],)').replace("rows", "size")
    text = text.replace('R.Tensor((n,), "float32")', 'R.Tensor((1,), "float32")')
    first = reduced(text, "R.call_tir")[1][0]
    assert 'constant: R.Tensor((1, 24), dtype="float32")' in first.text


def test_ill_formed_ir_keeps_its_fault_and_gets_no_other():
    unit = irdsl.parse(MODEL.replace("T.sqrt(A[vi, vj])", "T.sqrt(A[vi])"))
    (fault,) = irdsl.check(unit)
    small = reduce(unit, lambda it: any("1 index" in found.message for found in irdsl.check(it)))
    assert [it.code for it in irdsl.check(small)] == [fault.code]
    assert len(list(small)) == 1


def test_a_lone_function_stays_one():
    small = reduce(irdsl.parse(MODEL)["row_sums"], lambda it: "T.exp" in it.script())
    assert isinstance(small, irdsl.tir.PrimFunc)
    assert "for " not in small.script()


def test_an_uninteresting_original_is_refused():
    with pytest.raises(ValueError, match="not interesting"):
        reduce(irdsl.parse(MODEL), lambda unit: False)


def test_an_intrinsic_keeps_its_operands():
    text = "@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((1,))):\n    A[0] = T.sqrt(A[0])\n"
    assert "T.sqrt(" in reduced(text, "sqrt")[0].text


@pytest.mark.filterwarnings("error")
def test_a_doubt_about_the_version_is_no_warning_of_a_candidate():
    text = '@T.prim_func\ndef f():\n    B = T.alloc_buffer((4,), "int32")\n    B[0] = 1\n'
    small = reduce(irdsl.parse(text, version="0.27"), lambda it: "alloc_buffer" in it.script())
    assert "alloc_buffer" in small.script()


def test_an_open_operator_keeps_the_attributes_that_its_type_rule_needs():
    text = """@R.function
def f(x: R.Tensor((2, 3), "float32")):
    return R.layout_transform(x, index_map=lambda i, j: (j, i))
"""
    assert "R.layout_transform(" in reduced(text, "R.layout_transform(")[0].text


def test_a_bug_is_not_taken_for_an_ill_formed_candidate(monkeypatch):
    monkeypatch.setattr("irdsl.reduction.candidates.normalize", lambda unit: {}["bug"])
    with pytest.raises(KeyError, match="bug"):
        reduce(irdsl.parse(MODEL), lambda unit: True)
