"""Applying the rules of a conversion, and its error."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from irdsl.ir.errors import ParseError
from irdsl.ir.node import Node, node
from irdsl.ir.span import Source, Span
from irdsl.ir.traverse import children, rewrite
from irdsl.ir.types import PrimType
from irdsl.versions import Version, legacy

Rule = Callable[["Conversion", Any], Node | None]
NOWHERE = Span(Source("", "<nodes>"), 0, 0)


class ConversionError(ParseError, ValueError):
    """IR that a version cannot express. Nodes that were not read from a text have no place."""

    def __str__(self) -> str:
        return self.message if self.span is NOWHERE else super().__str__()


def refusal(version: Version, what: str, span: Span | None) -> ConversionError:
    return ConversionError(f"TVM {version.name} cannot express {what}", span or NOWHERE)


@node("legacy.SizeType")
class SizeType(PrimType):
    """The type of a size variable."""


class Conversion:
    """That of one function, or of a loose node. A rule gives the replacement of a node, if any."""

    def __init__(self, version: Version, root: Node, rules: Mapping[type, Rule]) -> None:
        self.version, self.root, self.rules = version, root, rules
        self.sizes = set(getattr(root, "attrs", {}).get(legacy.SIZE_VARIABLES, ()))

    def run(self) -> Node:
        return rewrite(self.root, self._apply)

    def _apply(self, part: Node) -> Node | None:
        if part in self.sizes and self.version.size_variables:
            return part.replace(ty=SizeType(getattr(part, "dtype", "")))
        rule = self.rules.get(type(part))
        return rule and rule(self, part)

    def refuse(self, what: str, part: Node) -> ConversionError:
        return refusal(self.version, what, part.span or self._span_around(part))

    def _span_around(self, part: Node) -> Span | None:
        pending, seen = [(self.root, self.root.span)], set()
        while pending:
            current, span = pending.pop()
            if current is part:
                return span
            if current not in seen:
                seen.add(current)
                pending += [(child, child.span or span) for child in reversed(children(current))]
        return self.root.span
