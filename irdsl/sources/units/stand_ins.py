"""Checking a unit whose sizes, dtypes or flags are not known.

Where the syntax shows what kind of value is wanted, a stand-in takes the place of an unknown one:
a symbolic size, or a dtype. A finding is kept only if it stays when the stand-ins change.
Statements that need any other unknown value are left to `reader.unread`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple, cast

from irdsl.ir.attrs import Described
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import Diagnostic
from irdsl.ir.expr import Expr, IntImm, Var
from irdsl.ir.types import prim_type
from irdsl.reader.context import Abandoned, NeedsRuntime, Reader, Undecided
from irdsl.reader.evaluate import Evaluated, evaluate
from irdsl.reader.macros import Closure
from irdsl.reader.scope import Definition, Pending, Use
from irdsl.reader.unread import check_unread
from irdsl.reader.values import Contextual
from irdsl.syntax import tree
from irdsl.syntax.walk import called_name, last_word, rewrite, walk

from .script import Reading

Role = Literal[
    "size",
    "dimension",
    "shape",
    "tensor shape",
    "dtype",
    "scope",
    "count",
    "name",
    "condition",
    "attributes",
]

# The roles of a call's positional arguments, by the last word of its name.
ROLES: dict[str, tuple[Role | None, ...]] = {
    "grid|serial|parallel|vectorized|unroll": ("size",) * 12,
    "spatial|reduce|scan|opaque|S|R|thread_binding": ("size", "size"),
    "launch_thread": (None, "size"),
    "match_buffer": (None, "shape", "dtype"),
    r"Buffer|(\w*alloc|decl)_buffer|alloc_(local|shared)": ("shape", "dtype"),
    "Tensor|zeros|ones": ("tensor shape", "dtype"),
    "reshape|broadcast_to": (None, "tensor shape"),
    "Shape|shape": ("tensor shape",),
    "s?block": ("name",),
    "func_attr": ("attributes",),
    "Cast": ("dtype",),
    "cast|const": (None, "dtype"),
}
BUFFER_KEYWORDS: dict[str | None, Role] = {
    "scope": "scope",
    "align": "count",
    "offset_factor": "count",
}
FORCE_PURE = "relax.force_pure"
ARITHMETIC_DEPTH = 8


class StandIns(NamedTuple):
    """`size` is the dtype of a symbolic size, or else a number."""

    dtype: str = "float32"
    scope: str = "global"
    size: str | int = "int32"


USUAL, OTHER_DTYPE = StandIns(), StandIns(dtype="int32", scope="shared")
# Other stand-ins, and what of a finding must stay the same with them. Messages show sizes.
VARIATIONS: dict[StandIns, Callable[[Diagnostic], object]] = {
    OTHER_DTYPE: lambda it: (it.span, it.message),
    StandIns(size="int64"): lambda it: (it.span, it.code),
    StandIns(size=64): lambda it: (it.span, it.code),
    StandIns(size=1): lambda it: (it.span, it.code),
}


def certain_findings(find: Callable[[StandIns], list[Diagnostic]]) -> list[Diagnostic]:
    """The findings that do not depend on the stand-ins."""
    findings = find(USUAL)
    for stand_ins, key in VARIATIONS.items():
        again = set(map(key, find(stand_ins))) if findings else set()
        findings = [it for it in findings if key(it) in again]
    return findings


def with_stand_ins(unit: tree.Stmt, stand_ins: StandIns) -> tree.Stmt:
    return cast(tree.Stmt, rewrite(unit, _Rewriter(stand_ins).rewritten))


class _Rewriter:
    def __init__(self, stand_ins: StandIns) -> None:
        self.stand_ins = stand_ins
        self.symbols: dict[tuple[object, str, str], Var] = {}
        self.forced_pure: set[tree.Tree] = set()

    def rewritten(self, part: tree.Tree) -> tree.Tree | None:
        place = part.start, part.end
        match part:
            case tree.If():
                return tree.If(self._wrap(part.test, "condition"), part.body, part.orelse, *place)
            case tree.For(source=tree.Call(func=tree.Name(id="range")) as call):
                return tree.For(part.target, self._call(call, ("size",) * 3), part.body, *place)
            case tree.Call():
                word = last_word(part)
                roles = next((ROLES[it] for it in ROLES if re.fullmatch(it, word)), None)
                if word == "thread_binding" and all(it.name != "thread" for it in part.keywords):
                    roles = roles and roles[: len(part.args) - 1]  # the last is the thread
                return self._call(part, roles) if roles and "." in called_name(part) else None
        return None

    def _call(self, call: tree.Call, roles: tuple[Role | None, ...]) -> tree.Call:
        if any(isinstance(it, tree.Starred) for it in call.args):
            return call
        args = [*map(self._wrap, call.args, roles), *call.args[len(roles) :]]
        named = BUFFER_KEYWORDS | {it.rpartition(" ")[2]: it for it in roles if it}
        keywords = [
            tree.Keyword(it.name, self._wrap(it.value, named.get(it.name)), it.start, it.end)
            for it in call.keywords
        ]
        return tree.Call(call.func, args, keywords, call.start, call.end)

    def _wrap(self, part: tree.Expr, role: Role | None, depth: int = 0) -> tree.Expr:
        """The part, as a call that gives its value if that is known, and else a stand-in."""
        place = part.start, part.end
        if role is None or isinstance(part, tree.Constant | tree.Starred):
            return part
        if role in ("shape", "tensor shape"):  # one that is not written out has no known rank
            if not isinstance(part, tree.Tuple | tree.List):
                return part
            each: Role = "size" if role == "shape" else "dimension"
            return type(part)([self._wrap(it, each) for it in part.items], *place)
        if role in ("size", "dimension") and _is_arithmetic(part) and depth < ARITHMETIC_DEPTH:
            assert isinstance(part, tree.Binary)
            left, right = (self._wrap(it, role, depth + 1) for it in (part.left, part.right))
            return tree.Binary(part.op, left, right, *place)
        function = Evaluated(Contextual(partial(self._value, role)))
        function.start, function.end = place
        return tree.Call(function, [tree.Lambda([], part, *place)], [], *place)

    def _value(self, role: Role, reader: Reader, delayed: Closure) -> object:
        part = cast(tree.Expr, delayed.part.body)
        try:
            return evaluate(reader, part)
        except (Abandoned, NeedsRuntime) as problem:
            if role == "condition" and not any(_run_time_values(reader, part)):
                raise Undecided from None
            check_unread(reader, part, problem)
        text, size = reader.source.text[part.start : part.end], self.stand_ins.size
        plain = {
            "dtype": self.stand_ins.dtype,
            "scope": self.stand_ins.scope,
            "name": text,
            "count": 1,
        }
        if role == "attributes":
            return self._attributes(reader, part)
        if role in plain:
            return plain[role]
        if isinstance(size, int):
            return IntImm("bool", 0) if role == "condition" else size
        dtype = {"condition": "bool", "dimension": "int64"}.get(role, size)
        symbol = Var(text, prim_type(dtype), span=reader.span(part))
        return self.symbols.setdefault((reader.function, text, dtype), symbol)

    def _attributes(self, reader: Reader, part: tree.Expr) -> dict[str, bool]:
        """Unknown attributes may allow impure calls. No key may be given twice."""
        function, text = reader.function or part, reader.source.text
        around = text[function.start : part.start] + text[part.end : function.end]
        is_given = FORCE_PURE in around or function in self.forced_pure
        self.forced_pure.add(function)
        return {} if is_given else {FORCE_PURE: True}


def _is_arithmetic(part: tree.Expr) -> bool:
    if not (isinstance(part, tree.Binary) and part.op in ("+", "-", "*", "//")):
        return False
    return not any(isinstance(it, tree.Constant) and type(it.value) is str for it in walk(part))


def _run_time_values(reader: Reader, condition: tree.Expr) -> Iterator[bool]:
    for part in walk(condition):
        if isinstance(part, tree.Name):
            value = reader.scope.values.get(part.id)
            yield isinstance(value, Expr) and not isinstance(value, IntImm)


class Undetermined(Described):
    """For an editor, the value of a name that depends on unknown values: the text that gives it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def _described(self) -> str:
        return self.text


def without_stand_ins(
    unit: tree.Stmt, usual: Reading, other: Reading, reasons: dict[str, str]
) -> Reading:
    """A reading whose names show no stand-in, given also one with another dtype."""
    written: dict[int, tree.Tree | None] = {}
    for part in walk(unit):
        if isinstance(part, tree.Parameter | tree.AnnAssign):
            written[part.start] = part.annotation
        elif isinstance(part, tree.Assign):
            written[part.start] = part.value
    others = {it.span: it.value for it in other.definitions}

    def shown(definition: Definition) -> Definition:
        name, span, value = definition
        twin = others.get(span)
        if isinstance(value, Expr) and isinstance(twin, Expr):
            if structural_equal(value.ty, twin.ty, map_free_vars=True):
                return definition
        elif not isinstance(value, Pending | Expr):
            return definition
        part = written.get(span.start)
        text = span.source.text[part.start : part.end] if part else reasons.get(name, "")
        text = " ".join(text.removeprefix("is ").split())
        return definition._replace(value=Undetermined(text) if text else None)

    definitions = list(map(shown, usual.definitions))
    replaced = {it.span: it for it in definitions if isinstance(it.value, Undetermined)}
    uses = [
        Use(it.span, new.value, new)
        if it.definition and (new := replaced.get(it.definition.span))
        else it
        for it in usual.uses
    ]
    return usual._replace(definitions=definitions, uses=uses)
