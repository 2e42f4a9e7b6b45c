"""PTX instructions, such as `T.ptx.add(d, a, b, "rn", "f32", "")`.

TVM prints the family, the operands, the modifiers, and a last string of flags. A name with its
modifiers, as in `T.ptx.add.rn.f32(d, a, b)`, is kept as it is written.
"""

from __future__ import annotations

import re
from keyword import iskeyword

from irdsl.dialects.tir.nodes.prim import Call
from irdsl.ir.fields import IRError
from irdsl.reader.context import Reader

from .generic import generic_arguments, generic_call
from .intrinsic import PURE, Function, Intrinsic, as_element, to_type

_FAMILIES = """abs activemask add and_ applypriority atom bar barrier bfe bfi bfind bmsk brev clmad
    clusterlaunchcontrol clz cnot copysign cos cp createpolicy cvt cvt_pack cvta discard div dp2a
    dp4a elect_sync ex2 fabric fence fma fns getctarank griddepcontrol isspacep ld ldmatrix ldu lg2
    lop3 mad mad24 mapa match max mbarrier min mma mov movmatrix mul mul24 multimem_cp
    multimem_ld_reduce multimem_red multimem_red_async multimem_st multimem_st_async neg not_ or_
    popc prefetch prefetchu prmt rcp red red_async redux_sync rem rsqrt sad selp set setmaxnreg
    setp shf shfl_sync shl shr sin slct spcompress spdecompress sqrt st st_async st_bulk stmatrix
    sub szext tanh tcgen05 tensormap_cp_fenceproxy tensormap_replace testp vote_sync wgmma xor"""
FAMILIES = frozenset(_FAMILIES.split())
FLAGS = r"((pred|keep|[ps]\d+),?)*"

# Stands for a result that is thrown away.
SINK = object()
HELPERS = [
    Intrinsic("ptx.addr", "base, byte_offset", 0, PURE),
    Intrinsic("ptx.pred", "value", 0, PURE),
]


class Instruction(Intrinsic):
    """`T.ptx`, or any name under it. In TVM's own form it has no result."""

    def __init__(self, name: str, modifiers: tuple[str, ...] = ()) -> None:
        super().__init__(name, "*args", to_arguments=generic_arguments)
        self.modifiers = modifiers
        self.known = name.partition(".")[2].partition(".")[0] in FAMILIES

    def __call__(self, *args: object, **kwargs: object) -> Call:
        sunk = ",".join(f"s{n}" for n, value in enumerate(args) if value is SINK)
        values = [as_element(value) for value in args if value is not SINK]
        if self.modifiers or sunk:
            values += [*self.modifiers, sunk]
        call = generic_call(self.name, values, kwargs)
        flagged = values and isinstance(values[-1], str) and re.fullmatch(FLAGS, values[-1])
        return call.replace(ty=to_type("void")) if flagged else call

    def member(self, reader: Reader, name: str) -> object:
        name = f"{self.name}.{name}"
        helper: Function | None = next((it for it in HELPERS if it.name == name), None)
        return SINK if name == "ptx.SINK" else helper or Instruction(name, self.modifiers)

    def subscript(self, reader: Reader, text: object) -> Instruction:
        """`T.ptx["cp.async.commit_group"]`"""
        family, *modifiers = str(text).split(".")
        family += "_" * iskeyword(family)
        if self.name != "ptx" or family not in FAMILIES:
            raise IRError('expected the text of a PTX instruction, as in T.ptx["bar.sync"]')
        return Instruction(f"ptx.{family}", tuple(modifiers))


ROWS = [*HELPERS, *(Instruction(f"ptx.{family}") for family in sorted(FAMILIES))]
