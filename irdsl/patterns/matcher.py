"""Matching one pattern at one place, with backtracking."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isnan
from struct import pack
from typing import NamedTuple

from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Expr, Statement, Variable
from irdsl.ir.node import Node
from irdsl.toolkit.spellings import CALL, SPELLINGS, Spelling

from .pattern import WILDCARD, CallPattern, Either, Hole, Lines, Run, holes_in

Captures = Mapping[str, object]
ASSIGNMENTS = ("=", ": =")


class Slice(NamedTuple):
    """A run that is not copied until its match is complete."""

    items: tuple[object, ...]
    start: int
    stop: int


def completed(captures: Captures) -> dict[str, object]:
    return {name: _sliced(value) for name, value in captures.items()}


def _sliced(value: object) -> object:
    return value.items[value.start : value.stop] if isinstance(value, Slice) else value


class Matcher:
    """`definitions` holds the values of Relax's variables, through which operands match."""

    def __init__(self, definitions: Mapping[Variable, Expr]) -> None:
        self.definitions = definitions
        # From which item on a run is known to fail, so that no start of a match tries it again.
        self._failures: dict[tuple[object, ...], tuple[object, int]] = {}

    def at(self, pattern: object, node: Node, captures: Captures) -> Captures | None:
        """A match of a node itself, and not of a node that it stands for."""
        ways = (it for it in SPELLINGS[type(node)](node) if not isinstance(it, Node))
        return next(self._any_way(pattern, [node, *ways], node, captures), None)

    def inside(self, pattern: object, node: Node, captures: Captures) -> Captures | None:
        """A match of a piece of a statement that is no node, such as a loop's header."""
        pending = list(SPELLINGS[type(node)](node))
        for part in pending:
            if isinstance(part, Spelling):
                pending += (*part.args, *part.options.values())
                for found in self._any_way(pattern, [part], None, captures):
                    return found
            elif isinstance(part, tuple):
                pending += part
        return None

    def match(self, pattern: object, value: object, captures: Captures) -> Iterator[Captures]:
        if isinstance(pattern, Hole):
            return self._capture(pattern.name, value, captures)
        if isinstance(pattern, Lines):
            return self._whole(pattern, _statements(value), captures)
        return self._through(pattern, value, captures)

    def _through(self, pattern: object, value: object, captures: Captures) -> Iterator[Captures]:
        pending = [value]
        for part in pending:
            if isinstance(part, Variable) and part in self.definitions:
                pending.append(self.definitions[part])
            ways = list(SPELLINGS[type(part)](part)) if isinstance(part, Node) else []
            pending += (it for it in ways if isinstance(it, Node))
            own = [part, *(it for it in ways if not isinstance(it, Node))]
            yield from self._any_way(pattern, own, part, captures)

    def _any_way(
        self, pattern: object, ways: Sequence[object], node: object, captures: Captures
    ) -> Iterator[Captures]:
        for choice in _choices(pattern):
            for way in ways:
                if isinstance(choice, Spelling):
                    spelled = Spelling("{}", (), way) if isinstance(way, dict) else way
                    if isinstance(spelled, Spelling):
                        yield from self._spelling(choice, spelled, node, captures)
                elif isinstance(choice, tuple):
                    if isinstance(way, tuple):
                        yield from self._whole(choice, way, captures)
                elif _is_equal(choice, way):
                    yield captures

    def _capture(self, name: str, value: object, captures: Captures) -> Iterator[Captures]:
        if name == WILDCARD:
            yield captures
        elif name not in captures:
            yield {**captures, name: value}
        elif _is_equal(self._unaliased(captures[name]), self._unaliased(value)):
            yield captures

    def _unaliased(self, value: object) -> object:
        while isinstance(value, Variable) and isinstance(self.definitions.get(value), Variable):
            value = self.definitions[value]
        return _sliced(value)

    def _spelling(
        self, pattern: Spelling, value: Spelling, node: object, captures: Captures
    ) -> Iterator[Captures]:
        calls_any = pattern.head == CALL and value.callee is not None
        if pattern.head != value.head and not calls_any:
            return
        if value.head in ASSIGNMENTS:  # here, a bare variable does not stand for its definition
            sides = zip(pattern.args, value.args, strict=True)
            if any(isinstance(it, Variable) and type(part) is not Hole for part, it in sides):
                return
        pairs = _paired(pattern, value, node)
        if pairs is not None:
            first = [(pattern.callee, value.callee)] if calls_any else []
            patterns, items = zip(*first, *pairs, strict=True)
            yield from self._whole(patterns, items, captures)

    def _whole(
        self, patterns: tuple[object, ...], items: tuple[object, ...], captures: Captures
    ) -> Iterator[Captures]:
        return (found for found, _ in self.sequence(patterns, 0, items, 0, captures, True))

    def sequence(
        self,
        patterns: tuple[object, ...],
        index: int,
        items: tuple[object, ...],
        start: int,
        captures: Captures,
        to_end: bool,
    ) -> Iterator[tuple[Captures, int]]:
        """Match `patterns[index:]` from the item `start` on. Each match comes with its end."""
        if index == len(patterns):
            if start == len(items) or not to_end:
                yield captures, start
        elif isinstance(patterns[index], Run):
            yield from self._run(patterns, index, items, start, captures, to_end)
        elif start < len(items):
            for found in self.match(patterns[index], items[start], captures):
                yield from self.sequence(patterns, index + 1, items, start + 1, found, to_end)

    def _run(
        self,
        patterns: tuple[object, ...],
        index: int,
        items: tuple[object, ...],
        start: int,
        captures: Captures,
        to_end: bool,
    ) -> Iterator[tuple[Captures, int]]:
        """A run is as short as it can be, but the last pattern takes all that is left."""
        run, later = patterns[index], set(holes_in(patterns[index + 1 :]))
        assert isinstance(run, Run)
        known = [captures.get(name) for name in sorted(later)]
        key = (id(patterns), index, id(items), *map(id, known))
        is_independent = run.name not in later and run.name not in captures
        _, limit = self._failures.get(key, (None, len(items) + 1))
        has_matched = False
        for stop in [len(items)] if index + 1 == len(patterns) else range(start, limit):
            for found in self._capture(run.name, Slice(items, start, stop), captures):
                for result in self.sequence(patterns, index + 1, items, stop, found, to_end):
                    has_matched = True
                    yield result
        if is_independent and not has_matched and index + 1 < len(patterns):
            # It also holds what the key has the ids of, so that they are not used again.
            self._failures[key] = (patterns, items, known), min(start, limit)


def _choices(pattern: object) -> Iterable[object]:
    if isinstance(pattern, Either):
        return [choice for part in pattern.choices for choice in _choices(part)]
    return (pattern,)


def _paired(pattern: Spelling, value: Spelling, node: object) -> list[tuple[object, object]] | None:
    """Each argument of a pattern with the value's own. None if one of them has no partner."""
    call = pattern if isinstance(pattern, CallPattern) else CallPattern(pattern.head)
    names = call.names
    args, options, given = list(pattern.args), dict(pattern.options), list(value.args)
    others = options.pop("**", None)
    if not any(isinstance(it, Run) for it in args[:-1]):
        run = [args.pop()] if args and isinstance(args[-1], Run) else []
        if len(args) > len(given):  # the value has them as keywords
            if len(args) > len(names):
                return None
            options |= zip(names[len(given) :], args[len(given) :], strict=False)
        args = args[: len(given)] + run
        while not run and len(given) > len(args):
            name = names[len(given) - 1] if len(given) <= len(names) else None
            is_attribute = name in call.optional or isinstance(given[-1], str)  # such as a dtype
            if not (is_attribute or name in options):
                return None
            given.pop()
    named = dict(zip(names, value.args, strict=False)) | dict(value.options)
    fields = node.positional if isinstance(node, Node) else ()
    pairs: list[tuple[object, object]] = [(tuple(args), tuple(given))]
    for name, option in options.items():
        if name not in named and name not in fields:
            return None
        pairs.append((option, named[name] if name in named else getattr(node, name)))
    rest = {name: it for name, it in value.options.items() if name not in options}
    return [*pairs, (others, rest)] if others else pairs


def _statements(body: object) -> tuple[object, ...]:
    if isinstance(body, Statement):
        ways = SPELLINGS[type(body)](body)
        return first if isinstance(first := next(iter(ways), None), tuple) else (body,)
    return body if isinstance(body, tuple) else (body,)


def _is_equal(a: object, b: object) -> bool:
    if a is b:
        return True
    if isinstance(a, int | float) and isinstance(b, int | float):
        return a == b or (isinstance(a, float) and isinstance(b, float) and _rounds_to(a, b))
    if isinstance(a, Node | tuple | dict) and type(a) is type(b):
        with_spellings = isinstance(a, tuple) and any(isinstance(it, Spelling) for it in a)
        return not with_spellings and structural_equal(a, b)
    return isinstance(a, str) and a == b


def _rounds_to(written: float, held: float) -> bool:
    """A float32 constant holds 0.1 as 0.10000000149011612."""
    if isnan(written) or abs(written) > 3e38:
        return isnan(written) and isnan(held)
    return pack("d", held) == pack("d", memoryview(pack("f", written)).cast("f")[0])
