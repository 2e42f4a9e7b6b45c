"""IR in Markdown, reStructuredText and notebooks."""

import html
import json
import textwrap

import pytest

import irdsl
from irdsl.sources.units.report import Report

KERNEL = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((2,), "int32")):\n    A[len("é")] = N\n'
DUMP = "# from tvm.script import tirx as T\n\n" + KERNEL.replace("= N", "= 4")


def prefixed(prefix, code):
    return textwrap.indent(code, prefix, lambda line: True)


BLOCKS = {
    "fence.md": lambda code: f"```python\n{code}```\n",
    "bare.md": lambda code: f"~~~\n{code}~~~\n",
    "attributes.md": lambda code: f"```{{.python .input n=1}}\n{code}```\n",
    "list.md": lambda code: "1. Then:\n" + prefixed("   ", f"```py\n{code}```\n"),
    "quote.md": lambda code: prefixed("> ", f"```python\n{code}```\n"),
    "nested.md": lambda code: f"````{{note}}\n```{{code-cell}}\n{code}```\n````\n",
    "indented.md": lambda code: prefixed("    ", code),
    "directive.rst": lambda code: ".. code-block:: python\n  :linenos:\n\n" + prefixed("  ", code),
    "literal.rst": lambda code: "Like this::\n\n" + prefixed("\t", code),
    "doctest.rst": lambda code: ">>> " + prefixed("... ", code)[4:] + "some output\n",
}


def page(name, *codes):
    return "".join(f"N = 0 is prose, and (so is this.\n\n{BLOCKS[name](it)}\n" for it in codes)


def text_at(text, place):
    return text.split("\n")[place.line - 1][place.column - 1 :]


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_unit_sees_earlier_blocks_and_has_true_positions(name, newline):
    after = KERNEL + "built = tvm.compile(f)\n"
    text = page(name, "N = 4\n", "x = open('''\n", after, "N = 5\n").replace("\n", newline)
    [unit] = irdsl.extract(text, name)
    assert unit.node.body.value.value == 4
    assert text_at(text, unit.node.body.span).startswith('A[len("é")] = N')
    assert irdsl.structural_equal(irdsl.parse(text, name), unit.node)
    assert Report(text, name).findings == []


@pytest.mark.parametrize("name", ["fence.md", "directive.rst"])
def test_a_page_is_known_without_its_name(name):
    assert irdsl.parse(page(name, "N = 4\n", KERNEL)).body.value.value == 4


@pytest.mark.parametrize(("mistake", "at"), [("oops", "oops"), ("(1", "(1")])
def test_a_mistake_stays_in_its_block(mistake, at):
    text = page("list.md", KERNEL.replace("= N", f"= {mistake}"), "N = 4\n" + KERNEL)
    broken, whole = irdsl.extract(text, "a.md")
    assert (text_at(text, broken.error), whole.error) == (at, None)


def test_a_dump_in_a_block_of_output_is_read_alone():
    text = f"```python\nfrom tvm.script import tir as T\n```\n```text\n[INFO] a pass\n{DUMP}```\n"
    [unit] = irdsl.extract(text, "a.md")
    assert (unit.error, unit.context, Report(text, "a.md").findings) == (None, "[INFO] a pass", [])


def cell(source, *outputs, kind="code"):
    return {"cell_type": kind, "source": source.splitlines(True), "outputs": list(outputs)}


def notebook(*cells, **options):
    return json.dumps({"cells": list(cells), "nbformat": 4}, **({"indent": 1} | options))


def as_html(code):
    marked = html.escape(code).replace("def", '<span class="k">def</span>')
    return f"<style>@media a {{}}</style><div><pre>{marked}</pre></div>"


OUTPUTS = {
    "stream": [{"text": [DUMP[:50]]}, {"text": DUMP[50:].replace("def", "\x1b[1mdef\x1b[0m")}],
    "html": [{"data": {"text/html": as_html(DUMP), "text/plain": DUMP}}],
    "plain": [{"data": {"image/png": "AAAA", "text/plain": DUMP.splitlines(True)}}],
}


@pytest.mark.parametrize("form", OUTPUTS)
@pytest.mark.parametrize("options", [{}, {"indent": None, "ensure_ascii": False}])
def test_cells_and_outputs(form, options):
    text = notebook(
        cell("!pip install tvm N\n%load_ext it's\nN = 4"),
        cell("%%bash\nN=1"),
        cell("Or:\n```python\nN = 2\n```", kind="markdown"),
        cell(KERNEL, *OUTPUTS[form]),
        **options,
    )
    written, shown = irdsl.extract(text)
    assert (written.context, shown.context) == ("cell 4", "output of cell 4")
    assert irdsl.structural_equal(written.node, shown.node)
    assert all(text_at(text, it.node.body.span).startswith("A[len(") for it in (written, shown))


def test_a_finding_has_its_place_in_the_json():
    text = notebook(cell(KERNEL.replace("= N", '= len("\U0001f600") + oops')))
    [finding] = Report(text, "a.ipynb").findings
    assert text_at(text, finding).startswith("oops")


@pytest.mark.parametrize(
    ("text", "message"),
    [('{\n"cells": [', "a.ipynb:2:11: error: this notebook is not valid JSON"), ("[]", "no cells")],
)
def test_a_damaged_notebook(text, message, run):
    status, out, _ = run("check", "a.ipynb", files={"a.ipynb": text})
    assert (status, message in out) == (2, True)


def test_the_commands_read_notebooks(run):
    files = {"d/ir.ipynb": notebook(cell(KERNEL)), "d/other.ipynb": notebook(cell("print(1)"))}
    status, out, err = run("check", "d", files=files)
    assert (status, "undefined name 'N'" in out, err) == (1, True, "1 error in 2 files\n")
    assert "A[1] = 3" in run("print", "d/ir.ipynb", "--set", "N=3")[1]
