"""The core of the interpreter: choosing a function, outside dialects, and life without NumPy."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import irdsl
from irdsl.interpreter.memory import Heap

ROOT = Path(__file__).parents[2]
MODULE = """
@I.ir_module
class Module:
    @T.prim_func
    def one() -> T.int32:
        return 1

    @T.prim_func
    def forever() -> T.int32:
        return Module.forever()
"""


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    return (done.stdout + done.stderr).strip()


@pytest.mark.parametrize(
    ("name", "message"),
    [(None, "name the function to run: "), ("onee", "did you mean 'one'"), ("forever", "nest")],
)
def test_a_function_that_cannot_be_run(name, message):
    assert irdsl.run(irdsl.parse(MODULE), function="one") == 1
    with pytest.raises(irdsl.RunError, match=message):
        irdsl.run(irdsl.parse(MODULE), function=name)


def test_numpy_is_loaded_only_to_run():
    code = f"""
import sys, irdsl
unit = irdsl.parse({MODULE!r})
unit.script(), irdsl.check(unit), irdsl.run, irdsl.RunError
print("numpy" in sys.modules)
sys.modules["numpy"] = None
try:
    irdsl.run(unit, function="one")
except irdsl.RunError as error:
    print(error.message)
"""
    assert python(code) == "False\nrunning needs NumPy and ml_dtypes: pip install 'irdsl[run]'"


def test_an_outside_dialect_gives_its_nodes_a_meaning(with_example_dialects):
    text = """
from acme import language as A

@T.prim_func
def f(X: T.Buffer((4,), "float32")):
    with A.repeat(3) as i:
        for k in A.pipelined(4):
            X[k] = A.clamp(X[k] * 2.0, 0.0, 20.0)
"""
    code = f"""
import irdsl, numpy
irdsl.run(irdsl.parse({text!r}), x := numpy.array([-1, 1, 2, 3], "float32"))
print(x.tolist())
"""
    assert python(code, env=with_example_dialects) == "[0.0, 8.0, 16.0, 20.0]"


def test_views_share_the_record_of_writes():
    heap, writer = Heap(1000), irdsl.tir.IntImm("int32", 0)
    storage = heap.empty([16], "uint8")
    words = storage.view("int32")
    heap.record_write(words[1:3], writer)
    assert heap.uninitialised(words).tolist() == [True, False, False, True]
    assert heap.uninitialised(storage[4:12]) is None
    assert (heap.writer(storage, [5]), heap.writer(storage, [12])) == (writer, None)
    assert heap.uninitialised(np.zeros(3)) is None
    assert heap.used == 16
    del storage, words
    assert heap.used == 0
