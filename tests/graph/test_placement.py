import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irdsl
from irdsl import relax
from irdsl.graph import Graph, LoweredGraph
from irdsl.graph.modules import with_devices, with_function


def moves(lowered):
    return [(op.inputs[0].label, lowered.lower_info.operations[op]) for op in lowered.transfers]


def test_one_transfer_for_each_value_and_device(graph_of, module):
    graph = graph_of("chain")
    lowered = LoweredGraph(graph, default="llvm", by_op={"add": "cuda"})
    host, gpu = "llvm:0", "cuda:0"
    assert moves(lowered) == [("x", gpu), ("a", host), ("b", gpu), ("y", gpu), ("c", host)]
    assert lowered.lower_info.values[lowered.graph["a"]] == (gpu, {host})
    assert graph.to_function() is module["chain"]


@pytest.mark.parametrize("key", ["exp", "relax.exp", "R.exp"])
def test_later_rules_win_and_results_come_home(graph_of, key):
    lowered = LoweredGraph(graph_of("chain"), "llvm", {key: "cuda"})
    assert moves(lowered) == [("d", "cuda:0"), ("e", "llvm:0")]
    lowered = LoweredGraph(graph_of("chain"), "llvm", {key: "cuda"}, {"e": "cuda:1"})
    assert moves(lowered) == [("d", "cuda:1"), ("e", "llvm:0")]
    assert [device.vdevice_id for device in lowered.devices] == [0, 0, 1]


def test_a_field_that_is_taken_twice_moves_once(graph_of):
    lowered = LoweredGraph(graph_of("tuples"), "llvm", {"add": "cuda"})
    assert [value for value, device in moves(lowered) if device == "cuda:0"] == ["a"]


def test_branches_share_a_transfer(graph_of):
    lowered = LoweredGraph(graph_of("branches"), "llvm", {"exp": "cuda"})
    assert moves(lowered) == [("x", "cuda:0"), ("a", "llvm:0")]
    assert set(lowered.transfers) <= set(lowered.graph.operations)


def test_no_rule_shows_what_is_there(graph_of):
    assert set(LoweredGraph(graph_of("chain")).lower_info.operations.values()) == {None}
    placed = LoweredGraph(graph_of("chain"), "llvm", {"add": "cuda"})
    shown = LoweredGraph(placed.graph)
    assert [*shown.lower_info.operations.values()] == [*placed.lower_info.operations.values()]


def test_placing_again(graph_of):
    placed = LoweredGraph(graph_of("chain"), "llvm", {"add": "cuda"}).graph
    for rules in ({"default": "llvm", "by_op": {"add": "cuda"}}, {"by_op": {"exp": "llvm"}}):
        again = LoweredGraph(placed, **rules).graph
        irdsl.assert_structural_equal(again.to_function(), placed.to_function())
    assert LoweredGraph(placed, "llvm").transfers == []


def test_kernels_stay_with_the_memory_that_they_write(graph_of):
    lowered = LoweredGraph(graph_of("machine"), "llvm", {"double": "cuda"})
    assert (lowered.transfers, [op.callee for op in lowered.pinned]) == ([], ["double"] * 2)


def test_allocations_number_their_device(graph_of):
    declared = LoweredGraph(graph_of("chain"), "llvm").devices
    lowered = LoweredGraph(graph_of("machine"), "cuda", declared=declared)
    assert "R.vm.alloc_storage(R.shape([64]), 1," in lowered.graph.to_function().script()


def test_an_inner_function_that_captures_nothing_moves_as_a_whole(graph_of):
    graph = graph_of("branches")
    graph["a"].replace_all_uses_with(
        graph["v"], except_in=[it.operation for it in graph["a"].uses[:3]]
    )
    lowered = LoweredGraph(graph, "llvm", {"scale": "cuda"})
    assert (moves(lowered), lowered.pinned) == ([("z", "cuda:0"), ("out", "llvm:0")], [])


def test_the_dynamic_flag_can_be_overridden(graph_of):
    graph = graph_of("chain")
    lowered = LoweredGraph(graph, "llvm", {"add": "cuda"})
    lowered.set_has_dynamic_tensor(graph["a"].node, True)
    assert lowered.has_dynamic_tensor(lowered.graph["a"].node)
    lowered.set_has_dynamic_tensor(lowered.graph["a"].node, None)
    assert not lowered.has_dynamic_tensor(graph["a"].node)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"default": "cdua"}, "did you mean 'cuda'"),
        ({"default": "cuda:x"}, "not a device"),
        ({"by_op": {"nn.rleu": "cuda"}}, "did you mean 'nn.relu'"),
        ({"by_name": {"totl": "cuda"}}, "did you mean 'total'"),
        ({"by_name": {"x": "cuda"}}, "is a parameter"),
    ],
)
def test_bad_rules(graph_of, rules, message):
    with pytest.raises(ValueError, match=message):
        LoweredGraph(graph_of("chain"), **rules)


@settings(max_examples=40)
@given(
    name=st.sampled_from(["chain", "tuples", "branches", "shapes", "quantized", "recursive"]),
    random=st.randoms(use_true_random=True),
)
def test_only_transfers_read_across_devices(module, assert_valid, name, random):
    graph = Graph(module[name])
    devices = ["llvm", "cuda", "cuda:1"]
    by_name = {op.var.name: random.choice(devices) for op in graph.walk() if random.random() < 0.6}
    lowered = LoweredGraph(graph, "llvm", by_name=by_name)
    function, info = lowered.graph.to_function(), lowered.lower_info
    assert_valid(with_devices(with_function(module, name, function), lowered.devices))
    for op, device in info.operations.items():
        if op.name not in (
            "to_vdevice",
            "tuple",
            "tuple_get_item",
            "alias",
            "if",
            "function",
            "match_cast",
        ):
            tensors = [it for it in op.inputs if getattr(it.type, "vdevice", None)]
            assert {info.values[it].made_on for it in tensors} <= {device}
    assert len(set(moves(lowered))) == len(lowered.transfers)
    assert "cuda" not in function.ty.script()
    functions = [it for it in irdsl.walk(function.body) if isinstance(it, relax.Function)]
    assert not any("vdevice" in it.script() for it in functions)


def test_lower_info_answers_for_the_original_too(graph_of):
    graph = graph_of("chain")
    info = LoweredGraph(graph, "llvm", {"add": "cuda"}).lower_info
    assert info.operations[graph["a"].node] == "cuda:0"
    assert [info.values[graph[name]].made_on for name in "xa"] == ["llvm:0", "cuda:0"]
    assert graph["a"].node not in list(info.operations)


HEAD = '@R.function(pure=False)\ndef main(x: R.Tensor((4,), "float32"), c: R.Prim("bool")):\n'
FILL = "R.call_packed('fill', {}, ty_args=R.Tuple)"
HOST, GPU = "llvm:0", "cuda:0"
BRANCHES = ["if c:", "    " + FILL.format("x"), "    a = R.exp(x)", "else:", "    a = x"]
WRITES = {
    "a parameter": ([FILL.format("x"), "return x"], "fill", [], ["fill"]),
    "read later": (
        ["a = R.exp(x)", "b = a", FILL.format("b"), "return a"],
        "exp",
        [("x", GPU), ("a", HOST)],
        ["fill"],
    ),
    "never read again": (["a = R.exp(x)", FILL.format("a"), "return x"], "fill", [("a", GPU)], []),
    "an outdated copy": (
        ["a = R.exp(x)", FILL.format("x"), "b = R.exp(x)", "return b"],
        "exp",
        [("x", GPU), ("x", GPU), ("b", HOST)],
        [],
    ),
    "a write into another tensor": (
        [
            "a = R.abs(x)",
            "b = R.exp(a)",
            FILL.format("x"),
            "d = R.exp(a)",
            FILL.format("a"),
            "return a",
        ],
        "exp",
        [("a", GPU)],
        [],
    ),
    "two devices": (
        ["a = R.exp(x)", FILL.format("x, a"), "return a"],
        "exp",
        [("x", GPU), ("a", HOST)],
        ["fill"],
    ),
    "in a branch": (
        [*BRANCHES, "b = R.exp(x)", "return b"],
        "exp",
        [("x", GPU), ("a_then", HOST), ("x", GPU), ("b", HOST)],
        [],
    ),
}


@pytest.mark.parametrize(("lines", "on_gpu", "moved", "pinned"), WRITES.values(), ids=WRITES)
def test_no_write_is_lost_in_a_copy(lines, on_gpu, moved, pinned):
    function = irdsl.parse(HEAD + "".join(f"    {line}\n" for line in lines))
    lowered = LoweredGraph(Graph(function), "llvm", {on_gpu: "cuda"})
    assert (moves(lowered), [op.callee for op in lowered.pinned]) == (moved, pinned)
    again = LoweredGraph(lowered.graph, "llvm", {on_gpu: "cuda"})
    assert len(again.transfers) == len(moved)
