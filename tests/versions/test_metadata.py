import json

import pytest

from irdsl import relax
from irdsl.dialects.relax.constants import const, tensor_of
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Range
from irdsl.ir.fields import IRError
from irdsl.ir.module import Target
from irdsl.versions.metadata.read import load_json
from irdsl.versions.metadata.save import FORMATS, format_of, save_json

ROW = const([1.5, -2], "float32")
DEVICE = relax.VDevice(Target({"kind": "llvm", "tag": "", "keys": ["cpu"], "mcpu": "x"}), 1)
MESH = relax.DeviceMesh((2,), (0, 1), Range(0, 2))
ENTRIES = {
    "matrix": const([[1, 2], [3, 4]], "uint8"),
    "booleans": const([True, False]),
    "placed": ROW.replace(ty=ROW.ty.replace(vdevice=DEVICE)),
    "string": relax.StringImm('two\n"lines" \\ é'),
    "plain string": "a\nb",
}
RECENT = {
    "sharded": ROW.replace(ty=relax.DTensorType(ROW.ty, MESH, ("S[0]",))),
    "bare tensor": tensor_of(ROW),
}


@pytest.mark.parametrize(
    ("version", "entry"),
    [
        pytest.param(version, entry, id=f"{name}-{version}")
        for version, form in FORMATS.items()
        for name, entry in (ENTRIES if form.textual else ENTRIES | RECENT).items()
    ],
)
def test_a_table_reads_back(version, entry):
    table = {"kind": (entry, entry)}
    assert structural_equal(load_json(save_json(table, format_of(version))), table)


def graph(*nodes):
    return json.dumps({"root_index": 0, "nodes": [{"type": k, "data": v} for k, v in nodes]})


def test_a_table_as_tvm_orders_it():
    text = graph(("ffi.Map", [1, 2]), ("ffi.String", "kind"), ("ffi.Array", [1, 3]), ("float", 0.5))
    assert load_json(text) == {"kind": ("kind", 0.5)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"nodes": [', "not JSON"),
        ("[" * 100_000, "not a graph"),
        ("7", "not a graph"),
        ('{"root_index": 0}', "lacks a field 'nodes'"),
        (graph(("ffi.Array", [0])), "node 0 contains itself"),
        (graph(("ffi.Array", [1]), ("ffi.Map", [0, 0])), "node 0 contains itself"),
        (graph(("ffi.Array", [-1])), "no node -1"),
        (graph(("ffi.Array", 3)), "not a graph"),
        (graph(("runtime.Module", {})), "cannot read a node of type 'runtime.Module'"),
        (graph(("ffi.Tensor", "AAAA")), "header is broken"),
        (graph(*[("ffi.Array", [n + 1]) for n in range(5000)]), "nest more than"),
        (
            graph(
                ("ffi.Array", [*range(1, 99)]),
                ("int", 0),
                *[("ffi.Array", [n]) for n in range(1, 99)],
            ),
            "nest more than",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_table(text, message):
    with pytest.raises(IRError, match=message):
        load_json(text)
