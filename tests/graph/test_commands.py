import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import irdsl
from irdsl.graph import Graph
from irdsl.tools.cli import main

ALLOCATION = "vm.alloc_storage vm.alloc_tensor"
HOSTILE = r"""
@R.function(pure=False)
def main(x: R.Tensor((4,), "float32")):
    y = R.call_packed("a\"]; <b>&lt;\\N\n`%%{x}", x, ty_args=R.Tensor((4,), "float32"))
    return y
"""


@pytest.fixture
def run(capsys, programs):
    def command(name, *arguments, file=programs, status=0):
        assert main([name, str(file), *map(str, arguments)]) == status
        return capsys.readouterr()

    return command


@pytest.mark.parametrize(
    ("function", "value", "params", "operations"),
    [
        ("chain", "b", "x", "add nn.relu"),
        ("chain", "y", "y", ""),
        ("tuples", "t[1]", "x", "split tuple_get_item"),
        ("tuples", "t", "x", "split"),
        ("branches", "inner", "x", "exp add"),
        ("branches", "scaled", "x v", "exp multiply"),
        ("branches", "z", "flag x", "exp if"),
        ("shapes", "total", "x y", "match_cast ones sum"),
        ("shapes", "zeros", "x", "shape_of zeros"),
        ("machine", "first", "x", f"{ALLOCATION} alias call"),
        ("machine", "second", "x", f"{ALLOCATION} vm.alloc_tensor alias call call"),
    ],
)
def test_slice(run, assert_valid, function, value, params, operations):
    sliced = irdsl.parse(run("slice", value, "--function", function).out)
    assert_valid(sliced)
    graph = Graph(sliced[function])
    assert [it.name for it in graph.inputs] == params.split()
    assert [op.name for op in graph.operations] == operations.split()
    assert set(sliced) == {function} | ({"double"} if function == "machine" else set())


def test_slice_carries_callees_and_recounts_inputs(run):
    sliced = irdsl.parse(run("slice", "z", "--function", "recursive").out)
    assert set(sliced) == {"recursive", "recursive_original", "double"}
    assert (
        irdsl.parse(run("slice", "y", "--function", "chain").out)["chain"].attrs["num_input"] == 0
    )


def test_a_value_chooses_its_function(run):
    assert "'quantized'" in run("slice", "channels").err


def test_place(run, assert_valid, tmp_path):
    rules = ("--function", "chain", "--default", "llvm", "--by-op", "exp=cuda")
    text, report = run("place", *rules)
    assert_valid(irdsl.parse(text))
    assert "2 transfers, bytes: 64" in report
    found = json.loads(run("place", *rules, "--json", "-o", tmp_path / "placed.tvms").out)
    assert [(it["value"], it["to"]) for it in found["transfers"]] == [
        ("d", "cuda:0"),
        ("e", "llvm:0"),
    ]
    assert (tmp_path / "placed.tvms").read_text() == text


def test_place_reports_unknown_sizes(run):
    rules = ("--function", "shapes", "--by-op", "ones=cuda")
    assert "1 transfer, bytes: unknown" in run("place", *rules).err
    assert "1 transfer, bytes: 24" in run("place", *rules, "--dim", "n=2,m=3").err


def test_stats(run):
    found = json.loads(run("stats", "--json").out)["functions"]
    chain, shapes = found["chain"], found["shapes"]
    assert chain["operators"] == {"add": 2, "exp": 1, "multiply": 1, "nn.relu": 1, "sum": 1}
    assert (chain["parameter_bytes"], chain["weight_bytes"]) == (64, 32)
    assert chain["peak_live_bytes"] == 4 * 32  # y, a, b and c
    assert found["machine"]["peak_live_bytes"] == 16 + 64
    assert (shapes["parameter_bytes"], shapes["peak_live_bytes"]) == (None, None)
    assert shapes["dynamic_tensors"] == ["x", "y", "u", "ones", "zeros", "checked"]
    assert found["quantized"]["quantized_tensors"] == ["q", "channels", "late"]
    assert "unknown" in run("stats", "--function", "shapes").out


def test_graph(run):
    text = run("graph", "--function", "shapes", "--by-op", "ones=cuda").out
    assert r"ones\nones: float32[n, m] (dynamic)" in text
    assert all(it in text for it in ('label="cuda:0"', 'label="llvm:0"', "hexagon"))
    focused = run("graph", "--function", "chain", "--focus", "b", "--depth", 1).out
    assert (focused.count("fillcolor"), focused.count("->")) == (3, 2)
    assert run("graph", "--function", "machine").out.count("writes") == 2


def test_text_stays_text(run, tmp_path):
    (file := tmp_path / "hostile.tvms").write_text(HOSTILE)
    assert r"a\"]; <b>&amp;lt;\\N `%%{x}" in run("graph", file=file).out
    assert not set("`%&{\\") & set(mermaid := run("graph", "--format", "mermaid", file=file).out)
    assert "a#34;]#59; #60;b#62;" in mermaid
    if shutil.which("dot"):
        run("graph", "-o", svg := tmp_path / "out.svg", file=file)
        assert 'a"]; <b>&lt;\\N `%%{x}' in "".join(ElementTree.parse(svg).getroot().itertext())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("graph", "choose a function with --function: chain, tuples"),
        ("graph --function double", "not a Relax function"),
        ("graph --function chain --format svg", "no `dot` on the PATH"),
        ("slice totl --function chain", "did you mean 'total'"),
        ("slice t[2] --function tuples", "no field 2"),
        ("slice nothing", "none of the Relax functions"),
        ("stats --dim k=1", "no symbolic dimension 'k'"),
    ],
)
def test_bad_usage(run, monkeypatch, tmp_path, arguments, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert message in run(*arguments.split(), status=2).err


def test_output_keeps_the_version_of_the_input(run, tmp_path):
    (old := tmp_path / "old.tvms").write_text(run("slice", "twice", "--to", "0.25").out)
    assert "out_sinfo" in run("slice", "twice", file=old).out
    assert "out_ty" in run("place", "--default", "cuda", "--to", "0.27", file=old).out


def test_long_chains_need_no_recursion(run, tmp_path):
    body = "    x = R.abs(x)\n    x = x\n" * 600
    file = tmp_path / "long.tvms"
    file.write_text(f'@R.function\ndef f(x: R.Tensor((4,), "int8")):\n{body}    return x\n')
    assert run("slice", "x", file=file).out.count("R.abs") == 600
    assert "2 transfers" in run("place", "--by-op", "abs=cuda", file=file).err
    assert run("graph", "--focus", "x", file=file).out.count("->") == 1201
    assert json.loads(run("stats", "--json", file=file).out)["functions"]["f"]["tensors"] == 601


def test_tvm_reads_slices_and_placements(run, shared, tvm_python):
    texts = []
    for name, value in (("mlp.exported", "relu"), ("mlp.fused", "lv"), ("mlp.vm", "alloc1")):
        file = shared / f"corpus/models/0.27/{name}.tvms"
        texts.append(run("slice", value, file=file).out)
        texts.append(run("place", "--by-name", f"{value}=cuda", file=file).out)
    pairs = "".join(f"{json.dumps([text, text])}\n" for text in texts)
    command = [tvm_python, shared / "oracle.py"]
    done = subprocess.run(command, input=pairs, capture_output=True, text=True, timeout=600)
    assert done.stdout.split()[1:] == ["equal"] * len(texts)  # after the version


def test_dot_is_not_written_under_the_name_of_a_picture(run, tmp_path):
    assert "dot -Tpng" in run("graph", "-o", tmp_path / "a.png", status=2).err
    assert not list(tmp_path.iterdir())


def test_graph_shows_attributes_on_request(run):
    assert "axis=" not in run("graph", "--function", "tuples").out
    assert r"\nindices_or_sections=2\naxis=" in run("graph", "--function", "tuples", "--attrs").out


@pytest.mark.parametrize(
    ("count", "name", "excess"),
    [(499, "v", None), (500, "v", "501 edges, over 500"), (400, "v" * 60, "over 50,000")],
)
def test_a_graph_that_mermaid_refuses_gets_a_note(run, tmp_path, count, name, excess):
    bindings = "".join(f"    {name} = R.exp({name})\n" for _ in range(count))
    file = tmp_path / "chain.tvms"
    file.write_text(f"@R.function\ndef f({name}: R.Tensor((1,))):\n{bindings}    return {name}\n")
    text, note = run("graph", "--format", "mermaid", file=file)
    assert text.count("-->") == count + 1
    assert (excess in note and "--focus" in note) if excess else not note
    assert not run("graph", file=file).err
