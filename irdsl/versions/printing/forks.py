"""How TileLang's fork writes what TVM's own dumps never hold."""

from __future__ import annotations

from collections import Counter

from irdsl.dialects.tilelang.operators import is_tilelang
from irdsl.dialects.tir.nodes.stmt import AllocBuffer, AttrStmt, Bind, For, PrimFunc
from irdsl.ir.expr import Var, Variable
from irdsl.ir.scope import free_variables
from irdsl.ir.traverse import walk

BOXED_KEYS = ("tirx.is_global_func", "pragma_unroll_explicit")  # they keep T.bool(...)


class Fork:
    """A function's free variables that the dump declares ahead of a definition of their name.

    `pragmas` stand only as the node of one attribute. `pointers` has the free pointer whose name
    each allocation or let takes over, since nothing uses that pointer afterwards.
    """

    def __init__(self, function: PrimFunc | None = None) -> None:
        self.is_tilelang = function is not None and is_tilelang(function)
        self.boxed_keys: tuple[str, ...] = BOXED_KEYS if self.is_tilelang else ()
        self.pragmas: set[Variable] = set()
        self.pointers: dict[Variable, Variable] = {}
        free = free_variables(function) if function and self.is_tilelang else []
        parts = list(walk(function.body)) if function and self.is_tilelang else []
        if any(isinstance(it, For) and it.kind == "parallel" for it in parts):
            self.boxed_keys = ()  # only the passes that lower those loops write such flags
        uses_left = Counter(it for it in parts if isinstance(it, Variable))
        once = {it for it in free if uses_left[it] == 1}
        named = {it.name: it for it in free if isinstance(it, Var) and it.dtype == "handle"}
        for part in parts:
            if isinstance(part, Variable):
                uses_left[part] -= 1
            elif isinstance(part, AttrStmt) and isinstance(part.node, Var):
                self.pragmas |= once & {part.node}
            elif isinstance(part, AllocBuffer | Bind):
                defined = part.var if isinstance(part, Bind) else part.buffer
                pointer = named.get(defined.name)
                if pointer and not uses_left[pointer]:
                    self.pointers[defined] = named.pop(pointer.name)
