import json
import textwrap

import pytest

import irdsl
from irdsl.tools.cli import main

IMPORTS = "import numpy as np\nfrom tvm import relax\nfrom tvm.script import tirx as T\n"


def kernel(value="N", name="f"):
    return f'@T.prim_func\ndef {name}(A: T.Buffer((2,), "int32")):\n    A[0] = {value}\n'


def program(template, **units):
    """Each line of the template that is a key, or `UNIT`, becomes that unit at its indentation."""
    units = {"UNIT": kernel(), **units}
    lines = []
    for line in template.split("\n"):
        margin = line[: len(line) - len(line.lstrip())]
        lines.append(textwrap.indent(units.get(line.strip(), line.strip()).rstrip(), margin))
    return IMPORTS + "\n".join(lines) + "\n"


def stored(unit):
    assert unit.error is None, str(unit.error)
    return unit.node.body.value.value


@pytest.mark.parametrize(
    "template",
    [
        "N = 4\nUNIT",
        "def test():\n  UNIT\nN = 4",
        "N = 1\ndef test():\n  M, K = 2, 0\n  N = M * 2\n  UNIT\n  N = 5",
        "M = 4\nN = M\nM = 9\nUNIT",
        "N = 4\nclass Test:\n  N = 1\n  def test(self):\n    UNIT",
        "class Test:\n  N = 4\n  UNIT",
        "def half(x):\n  return x // D\nD = 2\ndef test():\n  x = 8\n  N = half(x)\n  UNIT",
        "import math\nN = math.prod([2, 2])\nUNIT",
        "for i in range(3):\n  N = 4\n  with open(i) as x:\n    UNIT",
        "try:\n  N = 4\n  UNIT\nexcept E as e:\n  raise",
        "N = 4\nasync def test():\n  del x\n  print(y := 1j)\n  match x:\n    case 1:\n      UNIT",
        "N = 4\nA = np.zeros(3)\nUNIT\nif __name__ == '__main__':\n  f.show()",
    ],
)
def test_values_come_from_the_scopes_around_a_unit(template):
    text = program(template)
    [unit] = irdsl.extract(text, "test.py")
    assert stored(unit) == 4
    assert text.split("\n")[unit.line - 1].lstrip().startswith("def f(")
    assert text.split("\n")[unit.node.body.span.line - 1].strip() == "A[0] = N"


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("N = 4\ndef test(N):\n  UNIT", "'N' is a parameter of test"),
        ("N = np.prod([2])\nUNIT", "'N' is computed by Python on line 4"),
        ("N = relax.get_size()\nUNIT", "'N' is computed by Python on line 4"),
        ("N = (M := 3)\nUNIT", "'N' depends on the statement on line 4"),
        ("from .sizes import N\nUNIT", "'N' is imported from .sizes"),
        ("from sizes import *\nUNIT", "'N' may come from an `import *`"),
        ("for N in (1, 2):\n  UNIT", "'N' depends on the statement on line 4"),
        ("N = 1\nwhile x:\n  UNIT\n  N = 2", "'N' depends on the statement on line 5"),
        ("if x:\n  N = 1\nelse:\n  N = 2\nUNIT", "'N' depends on the statement on line 4"),
        ("N = 1\nN += 1\nUNIT", "'N' is changed on line 5"),
        ("L = []\nL.append(1)\nN = len(L)\nUNIT", "'N' is computed by Python on line 6"),
        ("L = [1]\nL[0] = 2\nN = L[0]\nUNIT", "'N' is computed by Python on line 6"),
        ("N = 1\ndef g():\n  global N\n  N = 2\nUNIT", "'N' may be changed by a function"),
        ("D = 1\ndef g():\n  return D\nD = 2\nN = g()\nUNIT", "'N' is computed by Python"),
        ("g = lambda: D\nD = 2\ndef t():\n  D = 1\n  N = g() + D\n  UNIT", "'N' is computed"),
        ("@R.rewriter\nclass N:\n  UNIT", "'N' is a Python class"),
        ("def g():\n  global N\n  N = 2\nUNIT", "'N' may be changed by a function"),
        ("with x as N:\n  UNIT", "'N' is set by `with` on line 4"),
        ("import pytest\nwith pytest.raises(E):\n  UNIT", "undefined name 'N'"),
    ],
)
def test_a_unit_that_needs_python_to_run_is_skipped(template, reason):
    [unit] = irdsl.extract(program(template), "test.py")
    assert (unit.node, unit.skipped) == (None, True)
    assert unit.error.message.startswith(reason)


@pytest.mark.parametrize(
    "broken",
    [
        kernel("oops"),
        kernel("(1"),
        kernel().replace("def f(", "def f(("),
        kernel().replace("prim_func", "prim_func(="),
    ],
)
@pytest.mark.parametrize("around", ["def test():\n  A\n  B\n  C", "A\nlog line\nB\nlog line\nC"])
def test_a_broken_unit_costs_no_other(around, broken):
    text = program(around, A=kernel(1, "a"), B=broken, C=kernel(3, "c"))
    first, middle, last = irdsl.extract(text.removeprefix(IMPORTS))
    assert (stored(first), stored(last)) == (1, 3)
    assert (middle.name, middle.node, middle.skipped) == ("f", None, False)
    assert first.line < middle.error.line < last.line


def test_macros_and_other_units_are_in_sight():
    macro = "@T.inline\ndef put(A):\n    A[0] = N\n"
    module = "@I.ir_module\nclass M:\n    main = f\n"
    user = kernel().replace("A[0] = N", "put(A)")
    text = program("N = 4\nX\ndef test():\n  N = 5\n  Y\n  Z", X=macro, Y=user, Z=module)
    function, whole = irdsl.extract(text)
    assert stored(function) == whole.node["main"].body.value.value == 4
    assert whole.context == "test"


@pytest.mark.parametrize("mistake", ["oops", "1 2"])
def test_a_mistake_in_a_macro_is_an_error(mistake):
    macro = f"@T.inline\ndef put(A):\n    A[0] = {mistake}\n"
    [unit] = irdsl.extract(program("X\nY", X=macro, Y=kernel().replace("A[0] = N", "put(A)")))
    assert (unit.skipped, unit.error.line) == (False, 6)


def test_other_libraries_decorators_are_not_units():
    assert irdsl.extract("import tensorflow as tf\n@tf.function\ndef f(x):\n    return x\n") == []


def test_a_dump_that_is_cut_off_in_its_metadata_is_listed():
    header = "# from tvm.script import tirx as T\n"
    text = f'{header}metadata = tvm.ir.load_json("""{{\nnext pass\n{header}{kernel(1)}'
    broken, whole = irdsl.extract(text)
    assert (broken.skipped, broken.error.line) == (False, 2)
    assert (stored(whole), whole.context) == (1, "next pass")


def test_nothing_is_run(tmp_path):
    marker = tmp_path / "ran"
    [unit] = irdsl.extract(program(f"N = open({str(marker)!r}, 'w')\nUNIT"))
    assert unit.skipped
    assert not marker.exists()


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "build.log"
    dumps = kernel(1), kernel("T.max(1,"), kernel(3), kernel(4, "g")
    path.write_text("".join(f"After pass {n}\n{dump}" for n, dump in enumerate(dumps, 1)))
    return str(path)


def test_the_command_lists_and_writes(log, tmp_path, capsys):
    assert main(["extract", log, "--json", "-o", str(tmp_path / "out")]) == 1
    output = capsys.readouterr()
    rows = json.loads(output.out)["units"]
    assert [row["status"] for row in rows] == ["ok", "error", "ok", "ok"]
    assert (rows[2]["line"], rows[2]["context"]) == (11, "After pass 3")
    assert irdsl.load(rows[2]["file"]).body.value.value == 3
    assert "build.log:8:17: error: this '(' is never closed" in output.err
    main(["extract", log])
    assert "  4  line 15    g: function  [After pass 4]\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("which", "status", "shown"),
    [
        ("3", 0, "A[0] = 3"),
        ("-1", 0, "A[0] = 4"),
        ("g", 0, "A[0] = 4"),
        ("2", 2, "never closed"),
        ("f", 2, "choose by number: 1, 2, 3"),
        ("0", 2, "numbered from 1 to 4"),
        ("gg", 2, "did you mean 'g'"),
    ],
)
def test_the_command_chooses(log, capsys, which, status, shown):
    assert main(["extract", log, "--unit", which]) == status
    assert shown in "".join(capsys.readouterr())


def test_parse_lists_several_units():
    with pytest.raises(irdsl.ParseError, match=r"a \(line 2\), b \(line 6\).*irdsl extract"):
        irdsl.parse(f"{kernel(1, 'a')}then\n{kernel(2, 'b')}")


def test_every_shared_sample_reads(shared):
    for path in (path for path in (shared / "samples").rglob("*") if path.is_file()):
        units = irdsl.extract(path.read_text(encoding="utf-8"), str(path))
        assert units
        assert all(unit.skipped or not unit.error for unit in units), path


@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        ("--pass Unroll", 0, "A[0] = 2"),
        ("--unit Unroll", 0, "A[0] = 2"),
        ("--pass tirx.Unroll --before", 0, "A[0] = 1"),
        ("--pass 3", 0, "A[0] = 3"),
        ("--pass Simplify", 2, "give --pass a number: 1, 3"),
        ("--pass 1 --before", 2, "there is no dump before it"),
        ("--pass Unrol", 2, "did you mean 'Unroll'"),
    ],
)
def test_the_command_takes_a_pass(arguments, status, shown, run):
    names = "tirx.Simplify", "tirx.Unroll", "tirx.Simplify"
    log = "".join(f"After Running Pass: {it}\n{kernel(n)}" for n, it in enumerate(names, 1))
    result = run("extract", "a.log", *arguments.split(), files={"a.log": log})
    assert (result[0], shown in result[1] + result[2]) == (status, True)


@pytest.mark.parametrize("stray", ["a log line", "x = 1", "<<<<<<< HEAD"])
def test_a_stray_line_does_not_shorten_a_unit_in_silence(stray):
    [unit] = irdsl.extract(f"{IMPORTS}{kernel(1)}{stray}\n    A[1] = 2\n", "test.py")
    assert (unit.node, unit.skipped, unit.error.line >= 7) == (None, False, True)


def test_a_python_function_in_a_module_may_use_any_syntax():
    module = "@I.ir_module\nclass M:\n  @I.pyfunc\n  def f(self):\n    raise E\n"
    assert irdsl.extract(IMPORTS + module, "test.py")[0].skipped


def test_decorators_that_a_diagram_names_are_not_units():
    assert irdsl.extract("module  <- @I.ir_module\n  kernel  <- @T.prim_func\n") == []


@pytest.mark.parametrize("name", ["a.log", "a.md"])
def test_units_of_an_installed_dialect_are_found(
    name, with_example_dialects, irdsl_command, tmp_path, request
):
    code = (request.config.rootpath / "examples/dialects/turtle.tvms").read_text()
    texts = {"a.log": textwrap.indent(code, "[worker 1] "), "a.md": f"```python\n{code}```\n"}
    (tmp_path / name).write_text(f"Some text first.\n{texts[name]}")
    done = irdsl_command("extract", tmp_path / name, "--json", env=with_example_dialects)
    assert [it["status"] for it in json.loads(done.stdout)["units"]] == ["ok"]
