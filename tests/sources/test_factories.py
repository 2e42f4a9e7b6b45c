"""Kernels that stand inside Python functions, with and without the values that they need."""

import json
import textwrap

import pytest

import irdsl
from irdsl.sources.units.extract import find_units
from irdsl.sources.units.report import Report

IMPORTS = "from tvm.script import ir as I, relax as R, tirx as T\n"
SIGNATURE = 'A: T.Buffer((n, 4), dtype), B: T.Buffer((n,), "float32")'


def factory(body, parameters="n, dtype, flag, scale, shape", before=""):
    kernel = f"@T.prim_func(s_tir=True)\ndef kernel({SIGNATURE}):\n{indented(body)}"
    return f"{IMPORTS}def make({parameters}):\n{indented(before + kernel)}    return kernel\n"


def indented(text):
    return textwrap.indent(text.strip("\n"), "    ") + "\n"


def shape_and_dtype(function):
    return [it.value for it in function.params[0].shape], function.params[0].dtype


def findings(text):
    lines = text.split("\n")
    return [(lines[it.line - 1].strip(), it.message) for it in Report(text, "make.py").findings]


@pytest.mark.parametrize("filename", ["make.py", "make.tvms", None])
def test_defaults_are_used_and_values_override_them(filename):
    text = factory("B[0] = 1", 'n=SIZE, dtype="int8"').replace("def make", "SIZE = 2\ndef make")
    assert shape_and_dtype(irdsl.parse(text, filename)) == ([2, 4], "int8")
    assert shape_and_dtype(irdsl.parse(text, filename, values={"SIZE": 3})) == ([3, 4], "int8")
    given = irdsl.parse(text, filename, values={"n": 5, "dtype": "float16"})
    assert shape_and_dtype(given) == ([5, 4], "float16")


def test_a_default_is_worked_out_at_the_def():
    text = factory("B[0] = 1", 'n=size, dtype="int8"').replace("def make", "size = 2\ndef make")
    assert shape_and_dtype(irdsl.parse(f"{text}size = n = 9\n", "make.py")) == ([2, 4], "int8")


def test_values_follow_through_branches_and_attributes():
    before = """\
assert config.rows > 0
if config.half:
    n, dtype = config.rows // 2, "float16"
elif config.rows > 100:
    raise ValueError("too many")
else:
    n, dtype = config.rows, "float32"
"""
    text = factory("B[0] = 1", "config", before)
    [unit] = irdsl.extract(text, "make.py")
    assert unit.error.message == (
        "'config' is a parameter of make; the unit needs config.half, config.rows"
    )
    for half, expected in ((True, ([4, 4], "float16")), (False, ([8, 4], "float32"))):
        values = {"config.half": half, "config.rows": 8}
        assert shape_and_dtype(irdsl.parse(text, "make.py", values=values)) == expected
    assert irdsl.extract(text, values={"config.half": False, "config.rows": 200})[0].skipped


def test_a_value_replaces_a_constant_but_not_a_variable():
    text = """\
TILE = unknown.compute()
def double(k):
    TILE = 2
    return TILE * k
@T.prim_func(s_tir=True)
def f(A: T.Buffer((double(TILE),), "int32"), B: T.Buffer(("m",), "int32")):
    for i in range(2):
        A[i] = EXTRA
"""
    function = irdsl.parse(text, values={"TILE": 8, "EXTRA": 7, "m": 1, "i": 1})
    assert shape_and_dtype(function) == ([16], "int32")
    assert (function.params[1].shape[0].name, function.body.body.indices[0].name) == ("m", "i")
    assert function.body.body.value.value == 7


def test_a_default_of_none_is_no_value():
    [unit] = irdsl.extract(factory("B[0] = 1", "n=None, dtype=None"), "make.py")
    assert (unit.skipped, unit.error.names) == (True, ("n", "dtype"))


def test_a_skipped_unit_names_the_parameters_behind_its_values():
    before = "n = rows * 2\nscale = helper(rows)\n"
    [unit] = irdsl.extract(factory("B[0] = scale", "rows, dtype, unused", before), "make.py")
    assert (unit.skipped, unit.error.names) == (True, ("rows", "dtype", "scale"))


@pytest.mark.parametrize(
    "body",
    [
        "for i in range(n):\n    B[i] = T.exp(A[i, 0]) * scale",
        "B[A[0, 0]] = 1",
        "B[0] = A[0, 0] & 3",
        "for i in T.vectorized(n):\n    B[i] = 0",
        "for i in range(n * 2):\n    if i < n:\n        B[i] = 0",
        "for i in T.thread_binding(n, flag):\n    B[i] = 0",
        "C = T.alloc_buffer(shape, dtype)\nC[0, 1, 2] = 0",
        "A[shape] = 0",
        "A[shape + (0,)] = 0",
        "if flag:\n    x = T.meta_var(1)\nelse:\n    x = T.meta_var(2)\nB[x] = 0",
        'with T.sblock("b"):\n if flag:\n  T.reads(B[0])\n else:\n  T.reads()\n B[0] = 0',
        'with T.sblock(f"b{n}"):\n    v = T.axis.spatial(n, 0)\n    B[v] = 0',
        "with scale(1) as k:\n    B[k] = sum([A[k, j] for j in range(n)])",
        'C = T.match_buffer(flag, ("m", n), dtype)\nB[m] = 0',
        "B[0] = isinstance(scale, int)",
        "B[0] = 'a b'.count(' ')",
    ],
)
def test_nothing_is_reported_that_some_value_makes_right(body):
    assert findings(factory(body)) == []
    assert irdsl.extract(factory(body))[0].skipped


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("for i in range(n):\n    B[i, 0] = A[i, 0]", "'B' has 1 dimension, but is given 2"),
        ("for i in range(n):\n    B[i] = scale * A[i + n]", "'A' has 2 dimensions, but is given 1"),
        ("for i in range(n):\n    B[i] = scale * A[j, 0]", "undefined name 'j'"),
        ("for i in range(n):\n    B[i] = 0\nB[scale + i] = 0", "'i' is out of scope"),
        ("if flag:\n    B[0] = 1\nelse:\n    B[0] = sclae", "did you mean 'scale'"),
        ("with scale(1):\n    B[0, 0] = 1", "'B' has 1 dimension"),
        ("B[0] = T.expp(scale)", "unknown operator 'T.expp'; did you mean 'T.exp'"),
        ("for i, j in T.gird(n, 4): B[i] = 0", "did you mean 'T.grid'"),
        ("for i in T.serial(n, stpe=scale): B[i] = 0", "unexpected keyword argument 'stpe'"),
        ("for i, j in T.grid(n): B[i] = 0", "1 value cannot be bound to 2 names"),
        ('for i in range(n):\n  with T.sblock("b"):\n    v = T.axis.remap("SS", [i])', "a letter"),
        ("C = T.alloc_buffer((n,), dtype, scope=flag)\nC[0, 0] = 0", "'C' has 1 dimension"),
    ],
)
def test_a_mistake_for_any_value_is_reported_once(body, message):
    [(line, found)] = findings(factory(body))
    assert (line, message in found) == (body.split("\n")[-1].strip(), True)


def test_a_mistake_in_a_macro_is_found_without_expanding_it():
    before = "@T.inline\ndef put(X, value):\n    X[0] = valeu\n"
    assert findings(factory("put(B, scale)", before=before)) == [
        ("X[0] = valeu", "undefined name 'valeu'; did you mean 'value'?")
    ]


def test_relax_shapes_are_checked_with_symbolic_sizes():
    module = """\
@I.ir_module
class Module:
    I.module_global_infos({"vdevice": [I.vdevice(target)]})

    @T.prim_func(s_tir=True)
    def copy(A: T.Buffer(shape, dtype), B: T.Buffer((n, 8), dtype)):
        B[0, 0] = 0

    @R.function
    def main(x: R.Tensor((n, 4), "float32"), w: R.Tensor((ROWS, 8), "float32"),
             b: R.Tensor((m,), dtype)):
        R.func_attr({"relax.force_pure": True, "note": target})
        R.call_packed("log", x, ty_args=R.Tuple())
        with R.dataflow():
            y = R.matmul(x, w)
            z = R.call_tir(Module.copy, (R.add(y, b),), out_ty=R.Tensor((n, 8), dtype))
            t = R.to_vdevice(z, "llvm")
            R.output(t)
        return t
"""
    text = f"{IMPORTS}def make(n, m, dtype, shape, target):\n{indented(module)}"
    assert findings(text.replace("ROWS", "4")) == []
    assert [line for line, _ in findings(text.replace("ROWS", "5"))] == ["y = R.matmul(x, w)"]


def test_an_editor_gets_each_definition_and_no_stand_in():
    text = factory("for i in range(n):\n    x = B[i] * scale\n    B[i] = x")
    [found] = find_units(text, "make.py", record=True)
    places = {it.name: it.span.line for it in found.reading.definitions}
    used = {
        it.definition.name: it.definition.span.line for it in found.reading.uses if it.definition
    }
    assert used == {"n": 2, "dtype": 2, "scale": 2, "B": 4, "i": 5, "x": 6}
    assert used.items() <= places.items()
    values = {it.name: it.value for it in found.reading.definitions}
    assert {
        it.value.text for it in found.reading.uses if it.span.line == 7 and it.span.column > 17
    } == {"B[i] * scale"}
    assert (values["A"].text, values["B"].dtype) == ("T.Buffer((n, 4), dtype)", "float32")


def test_the_commands_take_values(run):
    files = {"make.py": factory("B[0] = 1", "n, dtype")}
    status, out, _ = run("check", "--json", "make.py", files=files)
    assert (status, json.loads(out)["skipped"][0]["needs"]) == (0, ["n", "dtype"])
    assert "give --set n=VALUE --set dtype=VALUE" in run("print", "make.py")[2]
    values = "--set", "n=3", "--set", "dtype=int8"
    assert 'A: T.Buffer((3, 4), "int8")' in run("print", "make.py", *values)[1]
    assert run("check", "make.py", *values)[2] == "No findings in 1 file\n"
    assert "--set sise has no effect" in run("hash", "make.py", *values, "--set", "sise=1")[2]
    with pytest.raises(SystemExit, match="2"):
        run("print", "make.py", "--set", "n=(1,")


@pytest.mark.parametrize(
    "kernel",
    [
        "@tilelang.jit\ndef scale(X):\n    with T.Kernel(1):\n        X[0] = 1",
        "@tilelang.jit()\ndef make(n):\n    @T.prim_func\n    def scale(X: T.Tensor(n)): ...",
    ],
)
def test_tilelang_kernels_are_skipped_with_a_note(kernel):
    report = Report(f"import tilelang\nimport tilelang.language as T\n{kernel}\n", "k.py")
    assert report.findings == []
    assert [it.message[:42] for it in report.skipped] == [
        "skipped 'scale': it is written in TileLang"
    ]


def test_enumerations_and_other_modules_are_in_sight():
    text = f"""{IMPORTS}import enum
class Slot(enum.IntEnum):
    '''Where things are.'''
    LAST = 1
    def describe(self): ...
@I.ir_module
class Kernels:
    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((2,), "int32")):
        A[int(Slot.LAST)] = Slot.LAST.value
@R.function
def main(x: R.Tensor((2,), "int32")):
    return R.call_tir(Kernels.get_global_var("f"), (), R.Tensor((2,), "int32"))
"""
    module, caller = irdsl.extract(text, "k.py")
    assert module.node["f"].body.indices[0].value == module.node["f"].body.value.value == 1
    assert "R.call_tir(f," in caller.node.script()


def test_a_default_need_not_suit_a_unit_that_an_if_guards():
    text = factory("B[0] = 4 // n", 'n=0, dtype="int8"')
    assert irdsl.extract(text)[0].error.message == "division by zero"
    head, _, kernel = text.partition(":\n")
    assert irdsl.extract(f"{head}:\n  if n:\n{kernel}")[0].skipped
