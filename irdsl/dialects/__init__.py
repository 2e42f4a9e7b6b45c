"""The dialects that come with irdsl. Each loads its modules when a text or a node needs them."""

from irdsl.toolkit import Dialect

TIR = Dialect(
    "tir",
    prefix="T",
    imports=[
        *("tvm.script.tirx", "tvm.script.tir", "tvm.script.s_tir"),
        *("tvm.tir", "tvm.tirx", "tvm.tirx.script", "tvm.tirx.layout"),
    ],
    aliases={
        **dict.fromkeys(("T", "tir", "tirx", "T.op", "T.script", "T.layout", "T.expr"), "T"),
        **{"T.tirx": "T", "I.Range": "T.Range"},
        **{"tvm.target.Target": "T.target", "tvm.runtime.const": "T.const"},
    },
    decorators=["prim_func"],
    package="irdsl.dialects.tir",
)
TILE = Dialect(
    "tile",
    prefix="T",
    aliases={"Tx": "T.tile", "Axis": "T.Axis"},
    header=["from tvm.tirx.layout import Axis"],
    package="irdsl.dialects.tile",
)
RELAX = Dialect(
    "relax",
    prefix="R",
    imports=["tvm.script.relax", "tvm.relax"],
    aliases={
        **dict.fromkeys(("R", "relax", "R.op", "R.script"), "R"),
        **{f"tvm.{device}": f"R.{device}" for device in ("device", "cpu", "cuda")},
    },
    decorators=["function"],
    package="irdsl.dialects.relax",
)


TILELANG = Dialect("tilelang", prefix="T", package="irdsl.dialects.tilelang")
