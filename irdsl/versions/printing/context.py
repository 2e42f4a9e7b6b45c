"""A printer that spells things as a version does, and refuses the names that it lacks."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import isfinite
from typing import Any, TypeVar

from irdsl.dialects import TIR
from irdsl.ir.node import Node
from irdsl.ir.registry import DialectInfo, Overlay
from irdsl.ir.span import Span
from irdsl.printer import FUNCTIONS, STATEMENTS, MetadataTable, Paths, Printer
from irdsl.syntax import tree
from irdsl.syntax.walk import blocks
from irdsl.versions import Version
from irdsl.versions.conversion.rules import ConversionError, refusal
from irdsl.versions.differences import DTYPES, NAMES, absent_names, new_to_old

from .forks import Fork

R = TypeVar("R")
H = TypeVar("H", bound=Callable[..., object])

# In a version with the habit, the handler prints the class. It may return None to decline.
OVERRIDES: list[tuple[str, str, type, Callable[..., Any]]] = []


def override(table: str, habit: str, *classes: type) -> Callable[[H], H]:
    """`table` is "expressions", "statements" or "functions". A later row replaces an earlier."""

    def add(handler: H) -> H:
        OVERRIDES.extend((table, habit, cls, handler) for cls in classes)
        return handler

    return add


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
        self.statements, self.functions = Overlay(STATEMENTS), Overlay(FUNCTIONS)
        self.expressions: dict[type, Callable[..., tree.Expr | None]] = {}
        for table, habit, cls, handler in OVERRIDES:
            if getattr(version, habit):
                getattr(self, table)[cls] = handler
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
        doc = (handler and handler(self, node)) or super().expr(node)
        self.at = outer
        return doc

    def exprs(self, nodes: Sequence[Node]) -> list[tree.Expr]:
        return [self.expr(node) for node in nodes]

    def value(self, value: Any) -> tree.Expr:
        if (
            isinstance(value, dict)
            and self.fork.is_tilelang
            and all(isinstance(it, Node) for it in value)
        ):
            return tree.Dict([(self.value(key), self.value(item)) for key, item in value.items()])
        if isinstance(value, dict) and self.version.tir_namespace:
            flags = (it for it in self.fork.boxed_keys if isinstance(value.get(it), bool))
            value = {**value, **{it: self.call("T.bool", value[it]) for it in flags}}
            value = {_old_key(key): self._attribute(item) for key, item in value.items()}
            items = sorted(value.items(), key=lambda item: str(item[0]))
            return tree.Dict([(self.value(key), self.value(item)) for key, item in items])
        return super().value(value)

    def _attribute(self, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(self._attribute, value))
        boxed = isinstance(value, bool) and self.version.boxed_attributes
        return self.call("T.bool", value) if boxed else value

    def call(self, path: str, /, *args: Any, **options: Any) -> tree.Call:
        if self.version.whole_floats and path.startswith(("T.float", "T.bfloat", "R.const")):
            args = tuple(map(short_float, args))
        return super().call(path, *args, **options)

    def header(self, dialect: DialectInfo) -> list[str]:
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

    def finished(self, text: str) -> str:
        """A dtype can stand anywhere, as a string or a name, and in the metadata too."""
        for new, old in new_to_old(DTYPES, self.version).items():
            text = re.sub(rf'(?<=[".]){new}(?=x\d|\b)', old, text)
        return text


def _old_key(key: object) -> object:
    return f"tir.{key[5:]}" if isinstance(key, str) and key.startswith("tirx.") else key


def short_float(value: Any) -> Any:
    """A float as C++ writes it by default. Zero keeps its point if it is negative."""
    if type(value) is not float or not isfinite(value) or str(value) == "-0.0":
        return value
    return tree.Name(f"{value:.17g}")
