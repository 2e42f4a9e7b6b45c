from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irdsl
from irdsl import relax
from irdsl.graph import Graph, Quantization


def snapshot(graph):
    uses = [value.uses for op in graph.root.nested() for value in op.outputs]
    return graph.to_function().script(), uses


@pytest.fixture
def edited(module, assert_valid):
    def script(graph):
        assert_valid(module.replace(functions=module.functions | {"edited": private(graph)}))
        return graph.to_function().script()

    return script


def private(graph):
    function = graph.to_function()
    return function.replace(attrs=function.attrs.without("global_symbol"))


def test_replace_and_drop(graph_of, edited):
    graph = graph_of("chain")
    graph["b"].replace_all_uses_with(graph["b"])
    graph["b"].replace_all_uses_with(graph["a"])
    assert (len(graph["b"].uses), len(graph["a"].uses)) == (0, 3)
    assert [op.name for op in graph.remove_unused()] == ["nn.relu", "sum"]
    assert "R.add(a, y)" in edited(graph)


@pytest.mark.parametrize(
    ("function", "old", "new", "message"),
    [
        ("chain", "a", "c", "cycle"),
        ("chain", "a", "b", "cycle"),
        ("chain", "d", "c", "dataflow block"),
        ("chain", "c", None, None),
        ("tuples", "a", "x", "break a type"),
        ("branches", "z", "inner", "not in scope"),
        ("branches", "z", "v", "not in scope"),
        ("branches", "a", "z", "cycle"),
        ("quantized", "s", "x", "break a type"),
        ("shapes", "cast", "x", "break a type"),
    ],
)
def test_a_refused_replacement_changes_nothing(graph_of, function, old, new, message):
    graph = graph_of(function)
    before = snapshot(graph)
    other = graph[new] if message else graph_of(function)["x"]
    with pytest.raises(ValueError, match=message or "another graph"):
        graph[old].replace_all_uses_with(other)
    assert snapshot(graph) == before


def test_a_more_precise_type_spreads_or_is_refused(edited):
    graph = Graph(
        irdsl.parse("""
@R.function
def f(x: R.Tensor(ndim=1), a: R.Tensor((4,), "int8"), b: R.Tensor((5,), "int8")):
    y = R.abs(x)
    z = R.add(y, a)
    return z
""")
    )
    before = snapshot(graph)
    with pytest.raises(ValueError, match="break the type of 'z'"):
        graph["x"].replace_all_uses_with(graph["b"])
    assert snapshot(graph) == before
    graph["x"].replace_all_uses_with(graph["a"])
    assert '-> R.Tensor((4,), dtype="int8")' in edited(graph)


def test_promotion(graph_of, edited):
    graph = graph_of("chain")
    graph["d"].replace_all_uses_with(graph["c"], promote=True)
    assert "R.output(c, d)" in edited(graph)


def test_fields_replace_and_are_replaced(graph_of, edited):
    graph = graph_of("tuples")
    graph["t[0]"].replace_all_uses_with(graph["z"])
    graph["again"].replace_all_uses_with(graph["t[1]"])
    text = edited(graph)
    assert "R.concat((z, t_1), axis=1)" in text
    assert "R.add(a, t_1_1)" in text


def test_adding(graph_of, edited):
    graph = graph_of("chain")
    gelu = graph.add("nn.gelu", graph["a"], name="smooth")
    graph["b"].replace_all_uses_with(gelu.outputs[0])
    graph.remove(graph["b"].node)
    clip = graph.add("R.clip", graph["c"], 0, 6)
    graph["d"].replace_all_uses_with(clip.outputs[0])
    tail = graph.add("relax.negative", graph["e"])
    graph["e"].replace_all_uses_with(tail.outputs[0], except_in=[tail])
    text = edited(graph)
    assert all(it in text for it in ("R.add(smooth, y)", "R.exp(clip)", "return negative"))


def test_adding_with_tuples(graph_of, edited):
    graph = graph_of("tuples")
    assert graph.add("concat", [graph["t[1]"], graph["z"]]).outputs[0].shape == (4, 2)
    assert graph.add("concat", graph["t"].node).inputs == graph["t"].node.outputs
    assert "t[1]" in edited(graph)


def test_effects_need_an_impure_place(graph_of, edited):
    graph = graph_of("machine")
    assert graph.add("print", graph["x"]) is graph.operations[-1]
    assert edited(graph).count("R.print") == 2
    graph = graph_of("chain")
    with pytest.raises(ValueError, match="pure function"):
        graph.add("print", graph["x"])
    with pytest.raises(ValueError, match="not in scope"):
        graph.add("exp", graph["c"], before=graph["a"].node)


def test_what_is_needed_stays(graph_of):
    graph = graph_of("shapes")
    with pytest.raises(ValueError, match="needs it"):
        graph.remove(graph["cast"].node)
    assert graph.remove_unused() == graph_of("machine").remove_unused() == []


def test_a_removed_value_cannot_come_back(graph_of):
    graph = graph_of("chain")
    total = graph["total"]
    graph.remove(total.node)
    with pytest.raises(ValueError, match="removed"):
        graph.add("exp", total)


def test_setters(graph_of, edited):
    graph = graph_of("quantized")
    graph["x"].shape = (2, "n")
    graph["x"].element_type = "float16"
    graph["q"].name = "narrow"
    graph["narrow"].quantization = Quantization([1.0, 2.0], [0, 0], axis=0)
    graph["late"].quantization = graph["late"].quantization._replace(zero_point=7)
    assert graph["narrow"].shape[1].name == "n"
    assert graph["narrow"].quantization == ((1.0, 2.0), (0, 0), 0)
    assert 'R.quantize(x, s, R.const(7, "int8")' in edited(graph)


@pytest.mark.parametrize(
    ("function", "name", "attribute", "value"),
    [
        *(("chain", "a", "name", it) for it in ("", "two words", 3)),
        *(("chain", "x", "shape", it) for it in ((-1, 4), "24", (2.5,), 3, (3, 4))),
        *(("chain", "x", "element_type", it) for it in ("floot32", 5, "int8")),
        ("chain", "a", "shape", (8,)),
        ("chain", "a", "type", "float32"),
        ("chain", "x", "type", relax.TupleType()),
        ("chain", "a", "quantization", Quantization(1.0, 0)),
        ("shapes", "y", "shape", (4,)),
        ("shapes", "total", "shape", ("k",)),
        ("shapes", "s", "element_type", "int8"),
        ("recursive", "x", "shape", (5,)),
        *(("quantized", "q", "quantization", it) for it in (None, (1.0, 0), Quantization(0, 0))),
        ("quantized", "q", "quantization", Quantization(1.0, 300)),
        ("quantized", "q", "quantization", Quantization([1.0] * 3, 0)),
    ],
)
def test_setters_refuse(graph_of, function, name, attribute, value):
    graph = graph_of(function)
    before = snapshot(graph)
    with pytest.raises(ValueError, match=r"\w"):
        setattr(graph[name], attribute, value)
    assert snapshot(graph) == before


def test_a_type_cannot_stop_defining_its_symbolic_variable(graph_of):
    cast = graph_of("shapes")["cast"]
    with pytest.raises(ValueError, match="'n' undefined"):
        cast.shape = (irdsl.tir.Add(cast.shape[0], cast.shape[0]), 4)


EDITS = [
    lambda graph, a, b: a.replace_all_uses_with(b),
    lambda graph, a, b: a.replace_all_uses_with(b, promote=True),
    lambda graph, a, b: graph.add("add", a, b),
    lambda graph, a, b: graph.add("abs", a, before=b.node),
    lambda graph, a, b: graph.add("split", a, 2),
    lambda graph, a, b: graph.remove(a.node),
    lambda graph, a, b: graph.remove_unused(),
    lambda graph, a, b: setattr(a, "name", b.name),
    lambda graph, a, b: setattr(a, "type", b.type),
]


@settings(max_examples=60)
@given(
    name=st.sampled_from(["chain", "tuples", "branches", "shapes", "quantized", "machine"]),
    random=st.randoms(use_true_random=True),
)
def test_random_edits_keep_the_graph_consistent(module, assert_valid, name, random):
    graph = Graph(module[name])
    for _ in range(25):
        values = [value for op in graph.root.nested() for value in op.outputs]
        with suppress(ValueError):
            random.choice(EDITS)(graph, random.choice(values), random.choice(values))
        ops = list(graph.root.nested())
        slots = [(op, at, use.value) for op in ops for at, use in enumerate(op.slots)]
        uses = [(u.operation, u.index, it) for op in ops for it in op.outputs for u in it.uses]
        assert len(uses) == len(slots)
        assert set(uses) == set(slots)
        assert all(value.node.precedes(op) for op, _, value in slots)
    assert_valid(module.replace(functions=module.functions | {name: graph.to_function()}))


def test_many_insertions_at_one_place_keep_their_order(graph_of):
    graph = graph_of("chain")
    value = graph["a"]
    for _ in range(1500):
        (value,) = graph.add("abs", value).outputs
    graph["b"].replace_all_uses_with(value)
    graph["x"].shape = (1, 4)
    positions = [op.position for op in graph.operations]
    assert positions == sorted(set(positions))
    assert Graph(graph.to_function())["c"].node.inputs[0].shape == (1, 4)


def test_a_keyword_is_no_name(graph_of):
    with pytest.raises(ValueError, match="identifier"):
        graph_of("chain")["a"].name = "class"
