import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import irdsl
from irdsl import relax
from irdsl.dialects.relax.operators import table
from irdsl.dialects.relax.operators.calls import infer

HERE = Path(__file__).parent
harness = SimpleNamespace(**runpy.run_path(str(HERE / "against_tvm.py")))


def rows(name):
    lines = (HERE / name).read_text().splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


ANSWERS = {}
for call, params, answer in rows("answers.txt"):
    ANSWERS.setdefault(call.split("(")[0], []).append((call, params, answer))


@pytest.mark.parametrize("callee", ANSWERS)
def test_calls_get_the_lines_that_tvm_prints(callee):
    for call, params, answer in ANSWERS[callee]:
        assert harness.ask_irdsl(params, call) == answer, f"{call} of {params}"
        if answer != harness.REFUSED:
            module = irdsl.parse(harness.source(params, call))
            irdsl.assert_structural_equal(module, irdsl.parse(module.script()))


def test_every_operator_has_an_answer():
    typed = {callee for callee, cases in ANSWERS.items() if {a for *_, a in cases} != {"refused"}}
    typed |= {call.split("(")[0] for call, *_ in rows("unreadable.txt")}
    assert {f"R.{name}" for name in table.script_names()} - typed == set()


@pytest.mark.parametrize(("call", "params", "ty"), rows("unreadable.txt"))
def test_calls_that_tvm_prints_but_cannot_read(call, params, ty):
    assert harness.ask_irdsl(params, call) in (f"y: {ty} = {call}", f"y = {call}")
    main = irdsl.parse(harness.source(params, call))["main"]
    assert irdsl.structural_equal(main.ret_ty, main.body.blocks[0].bindings[0].value.ty)


@pytest.mark.parametrize(("call", "params", "message"), rows("messages.txt"))
def test_messages(call, params, message):
    try:
        [found] = irdsl.check(irdsl.parse(harness.source(params, call)))
    except irdsl.ParseError as error:
        found = error
    assert found.message == message


@pytest.mark.parametrize(
    ("count", "attrs", "message"),
    [
        (2, {"axis": 0}, "cannot have 2 operands"),
        (1, {}, "cannot have the attributes"),
        (1, {"axis": "first"}, "attribute 'axis': expected an integer, got a str"),
    ],
)
def test_a_call_made_from_parts_is_checked(count, attrs, message):
    x = relax.Var("x", relax.TensorType((2,), "float32"))
    with pytest.raises(irdsl.IRError, match=message):
        infer(relax.Call("relax.flip", [x] * count, attrs))


def test_the_table_has_the_operators_of_tvm(tvm_python):
    code = """
import tvm
for name in tvm.ir.Op.list_op_names():
    if name.startswith("relax."):
        print(name, bool(tvm.ir.Op.get(name).get_attr("FPurity")))
"""
    lines = subprocess.check_output([tvm_python, "-c", code], text=True).splitlines()
    names = [line.split()[0] for line in lines]
    assert lines and lines == [f"{name} {table.lookup_op(name).pure}" for name in names]
