import json
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl
from irdsl import tir
from irdsl.dialects.tir import intrinsics
from irdsl.dialects.tir.intrinsics import table
from irdsl.ir.fields import REQUIRED

FUNCTION = """
@T.prim_func
def f(A: T.Buffer((8, 8)), x: T.float32, h: T.float16, i: T.int32, u: T.uint32, c: T.bool,
      p: T.handle("float32", "shared")):
    T.evaluate({})
"""


def section(name):
    text = (Path(__file__).parent / "calls.txt").read_text().split(f"[{name}]\n")[1]
    lines = [line for line in text.split("\n[")[0].splitlines() if line and line[0] != "#"]
    return [(line.split("  ->  ")[0], line.split("  ->  ")[-1]) for line in lines]


def read(call):
    return irdsl.parse(FUNCTION.format(call))


def printed(function):
    """The call, once its function has been shown to read back."""
    text = function.script()
    irdsl.assert_structural_equal(irdsl.parse(text), function)
    line = text.splitlines()[-1].strip()
    return line[len("T.evaluate(") : -1] if line.startswith("T.evaluate(") else line


@pytest.mark.parametrize(("written", "expected"), section("as in TVM") + section("beyond TVM"))
def test_print(written, expected):
    assert printed(read(written)) == expected


@pytest.mark.parametrize(("written", "dtype"), section("dtypes"))
def test_dtype(written, dtype):
    assert read(written).body.value.dtype == dtype


@pytest.mark.parametrize(("written", "message"), section("errors"))
def test_error(written, message):
    with pytest.raises(irdsl.ParseError) as caught:
        read(written)
    assert message in str(caught.value)


@pytest.mark.parametrize(("written", "message"), section("findings"))
def test_finding(written, message):
    function = read(written)
    (finding,) = irdsl.check(function)
    assert message in finding.message
    assert printed(function)


def test_every_row_reads_back():
    """With one of a few plain operands in each place. The rows that need more are in the data."""
    words = {"dtype": '"float32"', "dtype_str": '"shape"', "dim_num": "2", "bits": "32"}
    refused = set(intrinsics.names())
    for name in sorted(refused):
        needed = [
            k for k, it in intrinsics.lookup(name).signature.positional.items() if it is REQUIRED
        ]
        for operand in ("x", "i", "c"):
            try:
                function = read(f"T.{name}({', '.join(words.get(k, operand) for k in needed)})")
            except irdsl.ParseError:
                continue
            assert printed(function)
            refused.discard(name)
            break
    tested = "".join(call for call, _ in section("as in TVM") + section("beyond TVM"))
    assert [name for name in refused if f"T.{name}(" not in tested] == []


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("T.fork(x, mode=1)", "T.fork(x, mode=2)"),
        ("T.fork(x, [1, 2])", "T.fork(x, [1, 3])"),
        ("T.fork(A[0:2, 0])", "T.fork(A[0:3, 0])"),
        ('T.call_ffi_kernel("k", launch_params=["a"])', 'T.call_ffi_kernel("k", launch_params=[])'),
        ('T.ptx.bar(0, "sync", "")', 'T.ptx.bar(0, "arrive", "")'),
    ],
)
def test_every_argument_is_compared(a, b):
    assert not irdsl.structural_equal(read(a), read(b))


@pytest.mark.parametrize("operand", ["i", "T.Ramp(i, 1, 4)"])
def test_nested_absolute_values_of_integers_print_in_linear_size(operand):
    function = read("T.abs(" * 10 + operand + " - 1)" * 10)
    text = printed(function)
    assert text.startswith("T.abs(T.abs(") and len(text) < 10_000
    assert printed(read(text)) == text
    assert irdsl.find("T.Select(c, a, b)", function.body.value)[0].nodes == (function.body.value,)


@pytest.mark.parametrize(("call", "is_loaded"), [("T.exp(x)", False), ("T.isnullptr(p)", True)])
def test_the_rows_of_lowered_code_load_on_first_use(call, is_loaded):
    text = FUNCTION.format(call) + '    with T.sblock("b"):\n        v = T.axis.spatial(8, i)\n'
    text += "        A[v, v] = T.max(x, x + 1)\n"
    code = "import sys, irdsl; irdsl.parse(sys.argv[1]).script(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, text], text=True).split()
    assert ("irdsl.dialects.tir.intrinsics.runtime" in loaded) == is_loaded


def test_purity():
    assert all(map(intrinsics.is_pure, ["tirx.exp", "tirx.tvm_struct_get", "tirx.cuda.fdividef"]))
    assert not any(map(intrinsics.is_pure, ["tirx.call_extern", "tirx.ptx.st", "tirx.fork"]))


def test_a_registered_intrinsic_is_typed_and_known(monkeypatch):
    intrinsics.names()  # loads every row, so that the tables are whole when they come back
    for rows in ("_by_name", "_by_op"):
        monkeypatch.setattr(table, rows, dict(getattr(table, rows)))
    intrinsics.register(intrinsics.Intrinsic("test_only.saturate", "x, limit=255", "uint8"))
    function = read("T.test_only.saturate(x)")
    assert isinstance(function.body.value, tir.Call)
    assert function.body.value.dtype == "uint8"
    assert printed(function) == "T.test_only.saturate(x, 255)"
    assert irdsl.check(function) == []


def test_tvm_agrees(shared, tvm_python):
    cases = section("as in TVM")
    pairs = "".join(json.dumps([FUNCTION.format(it) for it in case]) + "\n" for case in cases)
    command = [tvm_python, shared / "oracle.py"]
    answer = subprocess.run(command, input=pairs, capture_output=True, text=True, timeout=600)
    verdicts = answer.stdout.split()[1:]
    assert [case for case, it in zip(cases, verdicts, strict=True) if it != "equal"] == []
