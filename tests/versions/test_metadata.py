import json
import re
from base64 import b64decode, b64encode

import pytest

import irdsl
from irdsl import relax
from irdsl.dialects.relax.constants import Tensor, const, tensor_of
from irdsl.ir.elements import FLOAT_FORMATS, STRUCT_CODES
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Range
from irdsl.ir.fields import IRError
from irdsl.ir.module import Target
from irdsl.versions import NEWEST, Version
from irdsl.versions.metadata.formats import FORMATS, format_of, from_bytes, to_bytes
from irdsl.versions.metadata.read import load_json
from irdsl.versions.metadata.save import save_json

ROW = const([1.5, -2], "float32")
DEVICE = relax.VDevice(Target({"kind": "llvm", "tag": "", "keys": ["cpu"], "mcpu": "x"}), 1)
MESH = relax.DeviceMesh((2,), (0, 1), Range(0, 2))
ENTRIES = {
    "matrix": const([[1, 2], [3, 4]], "uint8"),
    "booleans": const([True, False]),
    "placed": ROW.replace(ty=ROW.ty.replace(vdevice=DEVICE)),
    "string": relax.StringImm('two\n"lines" \\ é'),
    "plain string": "a\nb",
    "bytes": b"\0\xff",
    "small floats": const([1, 2], "float8_e5m2"),
    "one bit": const([1, 0], "uint1"),
    "sharded": ROW.replace(ty=relax.DTensorType(ROW.ty, MESH, ("S[0]",))),
    "bare tensor": tensor_of(ROW),
}


@pytest.mark.parametrize(
    ("version", "entry"),
    [
        pytest.param(version, entry, id=f"{name}-{version}")
        for version in FORMATS
        for name, entry in ENTRIES.items()
    ],
)
def test_a_table_reads_back(version, entry):
    table = {"kind": (entry, entry)}
    assert structural_equal(load_json(save_json(table, format_of(Version(version)))), table)


@pytest.mark.parametrize("dtype", [*STRUCT_CODES, *FLOAT_FORMATS, "uint4", "int4", "int2", "uint1"])
def test_a_stream_has_whole_bytes_for_each_element(dtype):
    tensor = tensor_of(const([[1, 1, 1]], dtype))
    stream = to_bytes(tensor, NEWEST)
    bits = int(re.search(r"\d+|$", dtype)[0] or 8)
    assert len(stream) - 56 == 3 * ((bits + 7) // 8)
    assert structural_equal(from_bytes(stream, NEWEST), tensor)


@pytest.mark.parametrize(
    ("values", "dtype", "stored"),
    [([1, -2, 3], "int4", "01fe03"), ([0, 1, 2, 3], "float4_e2m1fn", "02450000")],
)
def test_four_bit_elements_are_stored_as_tvm_stores_them(values, dtype, stored):
    assert to_bytes(tensor_of(const(values, dtype)), NEWEST)[48:].hex() == stored


@pytest.mark.parametrize(
    ("dtype", "data"), [("int4", "70d1df"), ("uint1", "40b8e8"), ("float32x4", "ab" * 12)]
)
def test_bytes_that_are_no_plain_elements_are_kept(dtype, data):
    stream = to_bytes(Tensor(bytes.fromhex(data), (3,), dtype), NEWEST)
    assert to_bytes(from_bytes(stream, NEWEST), NEWEST)[48:].hex() == data


def test_packed_constants_keep_their_export_and_their_hash():
    constant = const([1, 2, 3, 4], "int4")
    assert b64encode(b"\x12\x34").decode() in irdsl.to_json(constant)
    assert irdsl.structural_hash(constant) == 8171328742543308733
    packed = to_bytes(tensor_of(constant), NEWEST)[:40] + (2).to_bytes(8, "little") + b"\x12\x34"
    assert from_bytes(packed, NEWEST).values() == [1, 2, 3, 4]


def test_an_old_table_has_the_old_name_and_code_of_a_dtype():
    document = json.loads(
        save_json({"kind": (const([1], "float8_e4m3fn"),)}, format_of(Version(17)))
    )
    assert "e4m3_float8" in json.dumps(document)
    assert b64decode(document["b64ndarrays"][0])[28] == 6


def with_unknown_entry(width, padding=0):
    """A fork's object, whose `rank` is a number that could be taken for a position."""
    nodes = [("None", None)] * padding + [("ffi.String", "acme.Tiling"), ("int", width)]
    nodes += [("acme.Tiling", {"width": padding + 1, "rank": 40}), ("ffi.Array", [padding + 2])]
    nodes += [("ffi.Map", [padding, padding + 3])]
    table = {"root_index": len(nodes) - 1, "nodes": [{"type": k, "data": v} for k, v in nodes]}
    return irdsl.parse(
        f"metadata = tvm.ir.load_json({json.dumps(table)!r})\n@R.function\ndef f():\n"
        '    R.func_attr({"tiling": metadata["acme.Tiling"][0]})\n    return R.const([1, 2])\n'
    )


@pytest.mark.parametrize("target", [None, "0.25", "0.21", "0.17"])
def test_an_unknown_kind_is_kept(target):
    function = with_unknown_entry(8)
    text = function.script(target=target)
    assert structural_equal(irdsl.parse(text), function)
    assert irdsl.parse(text).script(target=target) == text
    assert structural_equal(irdsl.from_json(irdsl.to_json(function)), function)


def test_an_unknown_kind_compares_by_content_and_is_written_as_it_was():
    assert structural_equal(with_unknown_entry(8), with_unknown_entry(8, padding=3))
    assert not structural_equal(with_unknown_entry(8), with_unknown_entry(9))
    printed = re.sub(r"[\s\\]", "", with_unknown_entry(8).script())
    assert '{"type":"int","data":8},{"type":"acme.Tiling","data":{"width":1,"rank":40}}' in printed


def test_unknown_kinds_from_two_tables_share_a_module():
    module = irdsl.IRModule({"f": with_unknown_entry(8), "g": with_unknown_entry(9)})
    assert structural_equal(irdsl.parse(module.script()), module)


@pytest.mark.parametrize("held", ["", "junk", "[1]", '[[99999999999, {"type": "x"}]]'])
def test_an_opaque_node_with_a_broken_graph_still_prints(held):
    function = with_unknown_entry(8)
    function = function.replace(attrs={"tiling": function.attrs["tiling"].replace(graph=held)})
    assert structural_equal(irdsl.parse(function.script()), function)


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
