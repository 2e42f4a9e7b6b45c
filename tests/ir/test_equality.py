import os
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl
from irdsl import relax, tir
from irdsl.ir.equality.canonical import Numbering, tokens
from irdsl.ir.equality.compiled import write

ROOT = Path(__file__).parents[2]
GOLDENS = sorted((ROOT / "tests" / "goldens").glob("*.tvms"))
X, Y = tir.Var("x"), tir.Var("y")


def let(var, body):
    return tir.Let(var, 1, body)


def with_attrs(**attrs):
    return tir.PrimFunc([], tir.Evaluate(0), attrs=attrs)


def block(name):
    return tir.SBlock([], [], [], name, tir.Evaluate(0))


def deep(var, depth=3000):
    total = var
    for _ in range(depth):
        total = tir.Add(1, total)
    return total


SHARED = tir.Add(X, 1)
EQUAL = {
    "bound names": (let(X, X), let(Y, Y)),
    "sharing": (tir.Mul(SHARED, SHARED), tir.Mul(tir.Add(X, 1), tir.Add(X, 1))),
    "the order of keys": (with_attrs(a=1, b=2), with_attrs(b=2, a=1)),
    "the order of functions": (
        irdsl.IRModule({"f": with_attrs(), "g": with_attrs(a=1)}),
        irdsl.IRModule({"g": with_attrs(a=1), "f": with_attrs()}),
    ),
    "the kind of NaN": (tir.Add(float("nan"), 1.0), tir.Add(-float("nan"), 1.0)),
    "block names": (block("one"), block("two")),
    "depth": (let(X, deep(X)), let(Y, deep(Y))),
}
DIFFERENT = {
    "free variables": (tir.Add(X, 1), tir.Add(Y, 1)),
    "free against bound": (let(X, X), let(Y, X)),
    "one variable against two": (let(X, let(Y, tir.Add(X, X))), let(X, let(Y, tir.Add(X, Y)))),
    "dtypes": (tir.IntImm("int32", 1), tir.IntImm("int64", 1)),
    "signs of zero": (tir.FloatImm("float32", 0.0), tir.FloatImm("float32", -0.0)),
    "1, True and 1.0": (with_attrs(a=[1, 1]), with_attrs(a=[True, 1.0])),
    "where strings end": (with_attrs(a=["x y", "z"]), with_attrs(a=["x", "y z"])),
    "function names": (irdsl.IRModule({"f": with_attrs()}), irdsl.IRModule({"g": with_attrs()})),
    "types of variables": (
        tir.PrimFunc([X], tir.Evaluate(0)),
        tir.PrimFunc([tir.Var("x", "int8")], tir.Evaluate(0)),
    ),
    "kinds of variables": tuple(
        relax.VarBinding(kind("v"), X) for kind in (relax.Var, relax.DataflowVar)
    ),
    "deep down": (let(X, deep(X)), let(Y, deep(X))),
}


@pytest.mark.parametrize("pair", EQUAL.values(), ids=EQUAL)
def test_what_does_not_count(pair):
    assert irdsl.structural_equal(*pair)
    assert irdsl.structural_hash(pair[0]) == irdsl.structural_hash(pair[1])


@pytest.mark.parametrize("pair", DIFFERENT.values(), ids=DIFFERENT)
def test_what_counts(pair):
    assert not irdsl.structural_equal(*pair)
    assert not irdsl.structural_equal(*reversed(pair))
    assert irdsl.structural_hash(pair[0]) != irdsl.structural_hash(pair[1])


def test_free_variables_can_be_paired_one_to_one():
    assert irdsl.structural_equal(tir.Sub(X, Y), tir.Sub(Y, X), map_free_vars=True)
    assert irdsl.structural_hash(X, True) == irdsl.structural_hash(Y, True)
    assert not irdsl.structural_equal(tir.Sub(X, X), tir.Sub(X, Y), map_free_vars=True)
    assert not irdsl.structural_equal(tir.Sub(X, Y), tir.Sub(X, X), map_free_vars=True)


@pytest.mark.parametrize("path", GOLDENS, ids=lambda path: path.stem)
def test_the_generated_writers_agree_with_the_definition(path):
    unit = irdsl.load(path)
    assert write(unit, Numbering()) == " ".join(token for token, _ in tokens(unit, Numbering()))


@pytest.mark.parametrize("seed", ["1", "2"])
def test_the_hash_of_version_1_is_the_same_in_every_process(seed):
    """If this value must change, so must HASH_VERSION."""
    command = [sys.executable, "-m", "irdsl", "hash", ROOT / "tests" / "ir" / "export_v1.tvms"]
    result = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True)
    assert result.stdout.split()[0] == b"8d005ef63eed973d"
