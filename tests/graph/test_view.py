import pytest

import irdsl
from irdsl import relax
from irdsl.graph import Graph, Quantization, has_dynamic_tensor


def labels(values):
    return [value.label for value in values]


def test_operations_and_outputs(graph_of):
    graph = graph_of("chain")
    assert [op.name for op in graph.operations] == [
        "add",
        "nn.relu",
        "add",
        "sum",
        "multiply",
        "exp",
    ]
    add = graph.operations[0]
    (a,) = add.outputs
    assert (a.node, a.index, a.name, a.shape, a.element_type) == (add, 0, "a", (2, 4), "float32")
    assert add.inputs == [graph["x"], graph["x"]]
    assert [(use.operation, use.index) for use in graph["x"].uses] == [(add, 0), (add, 1)]
    assert [use.operation.name for use in graph["e"].uses] == ["return"]
    assert (labels(graph.inputs), labels(graph.outputs)) == (["x", "y"], ["e"])


def test_a_tuple_has_an_output_for_each_field(graph_of):
    graph = graph_of("tuples")
    assert labels(graph.operations[0].outputs) == ["t[0]", "t[1]"]
    assert labels(graph["whole"].node.inputs) == ["t[0]", "t[1]"]
    assert [len(graph[name].uses) for name in ("t[0]", "t[1]")] == [3, 1]
    assert isinstance(graph["nest[1]"].type, relax.TupleType)


def test_captures_are_uses(graph_of):
    graph = graph_of("branches")
    assert [op.name for op in graph.operations] == ["exp", "if", "function", "call"]
    assert labels(graph["z"].node.inputs) == ["flag", "a", "x", "a", "a"]
    assert labels(graph["scale"].node.inputs) == ["a"]
    assert len(graph["a"].uses) == 4
    assert [op.name for op in graph["z"].node.regions[0].operations] == ["add", "nn.relu"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("total", "static"), ("ones", "symbolic"), ("x", "rank only"), ("u", "unknown")],
)
def test_shape_classes(graph_of, name, kind):
    assert graph_of("shapes")[name].shape_class == kind


def test_dynamic_operations(graph_of):
    assert has_dynamic_tensor(graph_of("shapes")["total"].node)
    assert not any(map(has_dynamic_tensor, graph_of("machine").walk()))


def test_quantization(graph_of):
    graph = graph_of("quantized")
    assert graph["q"].quantization == Quantization(0.5, 3)
    assert graph["channels"].quantization == Quantization((0.5, 0.25), (0, 1), 0)
    assert graph["late"].quantization.scale is graph["s"]
    assert graph["x"].quantization is None


def test_a_name_that_is_bound_twice():
    text = "@R.function\ndef f(x: R.Tensor):\n  x = R.exp(x)\n  x = R.sin(x)\n  return x\n"
    graph = Graph(irdsl.parse(text))
    assert [graph[it].node.name for it in ("x", "x@3", "x@2")] == ["sin", "exp", "parameter"]
    with pytest.raises(KeyError, match="no field"):
        graph["x[0]"]


def assert_rebuilds(function):
    """Renaming everything forces each binding to be built anew."""
    graph = Graph(function)
    assert graph.to_function() is function
    for op in graph.root.nested():
        for output in op.outputs[:1]:
            output.name = "renamed"
    irdsl.assert_structural_equal(graph.to_function(), function)


def test_rebuilding(module):
    for function in module.functions.values():
        if isinstance(function, relax.Function):
            assert_rebuilds(function)


def test_rebuilding_with_a_scalar_in_types():
    text = "@R.function\ndef f(n: T.int64, x: R.Tensor((n,))):\n  y = R.exp(x)\n  return y\n"
    assert_rebuilds(irdsl.parse(text))


@pytest.mark.parametrize("name", ["control.exported", "control.vm", "llama.exported"])
def test_rebuilding_models(shared, name):
    for function in irdsl.load(shared / f"corpus/models/0.27/{name}.tvms").functions.values():
        if isinstance(function, relax.Function):
            assert_rebuilds(function)


def test_only_relax_functions_have_graphs(module):
    with pytest.raises(TypeError, match="Relax function"):
        Graph(module["double"])


def test_a_graph_answers_as_a_container(graph_of):
    graph = graph_of("chain")
    assert ["a" in graph, "absent" in graph, 0 in graph] == [True, False, False]
    assert list(graph) == graph.operations
    with pytest.raises(KeyError, match="by its name"):
        graph[0]
