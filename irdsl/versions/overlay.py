"""The one way in which a version differs from the newest: rules laid over a dialect's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from irdsl.ir.errors import ParseError
from irdsl.ir.span import Source, Span

from . import Feature, Version

Key = TypeVar("Key")
Rule = TypeVar("Rule")
F = TypeVar("F", bound=Callable[..., object])

NOWHERE = Span(Source("", "<nodes>"), 0, 0)


class Overlay(Generic[Key, Rule]):
    """Rules by name or by class, each of which holds in the versions that have a feature."""

    def __init__(self) -> None:
        self.rows: list[tuple[Feature, Key, Rule]] = []

    def add(self, feature: Feature, *keys: Key) -> Callable[[F], F]:
        def register(rule: F) -> F:
            self.rows += [(feature, key, rule) for key in keys]  # type: ignore[misc]
            return rule

        return register

    def rules(self, version: Version) -> dict[Key, list[Rule]]:
        """Those of a version, in the order in which they were added."""
        found: dict[Key, list[Rule]] = {}
        for feature, key, rule in self.rows:
            if version.minor in feature.minors:
                found.setdefault(key, []).append(rule)
        return found


class ConversionError(ParseError, ValueError):
    """IR that a version cannot express. Nodes that were not read from a text have no place."""

    def __str__(self) -> str:
        return self.message if self.span is NOWHERE else super().__str__()


def refusal(version: Version, what: str, span: Span | None) -> ConversionError:
    return ConversionError(f"TVM {version.name} cannot express {what}", span or NOWHERE)
