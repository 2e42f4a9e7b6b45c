"""A printer that spells things as a version does, and refuses the names that it lacks."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import isfinite
from typing import TypeVar

from irdsl.dialects import TIR
from irdsl.ir import registry
from irdsl.ir.node import Node
from irdsl.ir.span import Span
from irdsl.printer import FUNCTIONS, STATEMENTS, MetadataTable, Paths, Printer
from irdsl.syntax import tree
from irdsl.syntax.walk import blocks
from irdsl.versions import Version
from irdsl.versions.differences import NAMES, absent_names, new_to_old, old_key
from irdsl.versions.overlay import ConversionError, Overlay, refusal

from .forks import Fork

R = TypeVar("R")

# A later rule replaces an earlier one. That for an expression may decline by returning None.
OLDER_EXPRESSIONS: Overlay[type, Callable[..., tree.Expr | None]] = Overlay()
OLDER_STATEMENTS: Overlay[type, Callable[..., None]] = Overlay()
OLDER_FUNCTIONS: Overlay[type, Callable[..., tree.Stmt]] = Overlay()
# The dtypes that have a name under `T.` in a version with few of them.
NAMED_DTYPES = (
    r"bool|handle|void|(u?int(8|16|32|64)|float(16|32|64)|e\dm\d_float8)(x(4|8|16|32|64))?"
)
NUMBERS = ("T.int", "T.uint", "T.float", "T.bfloat")
FLOATS = ("T.float", "T.bfloat", "T.e4m3_", "T.e5m2_", "R.const")


class _OlderPaths(Paths):
    def __init__(self, p: TargetPrinter) -> None:
        self.p = p
        self.renamed, self.absent = new_to_old(NAMES, p.version), absent_names(p.version)

    def __missing__(self, path: str) -> tree.Name:
        prefixes = (f"{it}." for it in accumulate(path.split(".")[:-1], "{}.{}".format))
        if path not in self.renamed and not self.absent.isdisjoint([path, *prefixes]):
            raise self.p.refuse(path)
        name = self[path] = tree.Name(self.renamed.get(path, path))
        return name


class TargetPrinter(Printer):
    def __init__(self, version: Version, new_metadata: Callable[[], MetadataTable]) -> None:
        super().__init__(new_metadata)
        self.version = version
        self.at: Span | None = None
        self.paths = _OlderPaths(self)
        self.expressions = {cls: it[-1] for cls, it in OLDER_EXPRESSIONS.rules(version).items()}
        self.statements = registry.Overlay(STATEMENTS)
        self.statements.update({cls: it[-1] for cls, it in OLDER_STATEMENTS.rules(version).items()})
        self.functions = registry.Overlay(FUNCTIONS)
        self.functions.update({cls: it[-1] for cls, it in OLDER_FUNCTIONS.rules(version).items()})
        self.fork = Fork()  # of the current function
        self.views: set[tree.Stmt] = set()  # the lines `X = T.Buffer(..., data=...)`
        self.lets: set[tree.Stmt] = set()  # the lines `T.LetStmt(..., var=...)`
        self.dangling: tree.Stmt | None = None  # the last definition, which needs a body

    def refuse(self, what: str) -> ConversionError:
        return refusal(self.version, what, self.at)

    def expr(self, node: Node) -> tree.Expr:
        if doc := self.docs.get(node):
            return doc
        outer, self.at = self.at, node.span or self.at
        handler = self.expressions.get(type(node))
        doc = (handler and self.nested(handler, node)) or super().expr(node)
        self.at = outer
        return doc

    def exprs(self, nodes: Sequence[Node]) -> list[tree.Expr]:
        return [self.expr(node) for node in nodes]

    def value(self, value: object) -> tree.Expr:
        if not isinstance(value, dict):
            return super().value(value)
        if self.fork.is_tilelang and all(isinstance(it, Node) for it in value):
            return tree.Dict([(self.value(key), self.value(item)) for key, item in value.items()])
        if self.version.tir_namespace:
            value = type(value)({old_key(key): self._boxed(key, it) for key, it in value.items()})
        return super().value(value)

    def _boxed(self, key: object, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(self._boxed(None, item) for item in value)
        is_boxed = self.version.boxed_attributes or key in self.fork.boxed_keys
        return self.call("T.bool", value) if is_boxed and isinstance(value, bool) else value

    def call(self, path: str, /, *args: object, **options: object) -> tree.Call:
        if self.version.whole_floats and path.startswith(FLOATS):
            args = tuple(map(short_float, args))
        if not (args or options) and path.startswith(NUMBERS) and self.lacks_name(path[2:]):
            path, args = "T.var", (path[2:],)
        return super().call(path, *args, **options)

    def header(self, dialect: registry.DialectInfo) -> list[str]:
        if self.version.only_s_tir and dialect.prefix == "T":
            module = "tir" if self.version.tir_namespace else "tirx"
            return [f"from tvm.script import {module} as T"] * (dialect is TIR)
        return dialect.header

    def whole(self, build: Callable[[], R]) -> R:
        """A let of a variable that is declared elsewhere was always a `with`."""
        result = super().whole(build)
        blocks_left = list(blocks(result)) if self.lets and isinstance(result, tree.Stmt) else []
        for block in blocks_left:
            for n, line in enumerate(block):
                if isinstance(line, tree.ExprStmt) and line in self.lets:
                    block[n:] = [tree.With([(line.value, None)], block[n + 1 :])]
                blocks_left += blocks(block[n])
        return result

    def close(self) -> list[tree.Stmt]:
        statements = self.levels[-1].statements
        if statements and statements[-1] is self.dangling:
            self.emit(tree.ExprStmt(self.call("T.evaluate", 0)))
        return super().close()

    def lacks_name(self, dtype: str) -> bool:
        return self.version.few_dtype_names and not re.fullmatch(NAMED_DTYPES, dtype)


def short_float(value: object) -> object:
    """A float as C++ writes it by default. Zero keeps its point if it is negative."""
    if type(value) is not float or not isfinite(value) or str(value) == "-0.0":
        return value
    return tree.Name(f"{value:.17g}")
