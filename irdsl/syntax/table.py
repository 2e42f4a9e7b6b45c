"""The grammar's terminals and LALR table, as `generate` wrote them.

The parser's stack holds rows. A row is a state together with the state under it, which is enough
to follow rules such as `sum: product` ahead of time, so that they cost nothing. A row's entries
are worked out when they are first needed, and depend on the grammar alone.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from sys import intern
from typing import Any

from irdsl.syntax import builders

# By symbol, the row to push, or a reduction: (number of children, builder, symbol).
Row = dict[str, Any]
Builder = Callable[..., object]
END = "$END"
_STATES = ""  # the key under which a row keeps its two states

with open(
    os.path.join(import_module("irdsl.grammar").__path__[0], "tvmscript.json"), "rb"
) as _file:
    _TABLE = json.load(_file)

LITERALS: dict[str, str] = {text: intern(text) for text in _TABLE["literals"]}
PATTERNS: dict[str, str] = _TABLE["patterns"]
TOKEN: str = _TABLE["token"]


@cache
def _row(under: int, state: int) -> Row:
    return {_STATES: (under, state)}


START = _row(0, 0)


def action(row: Row, terminal: str) -> Any:
    """The row's entry for a terminal, or None if the terminal cannot come next."""
    under, state = row[_STATES]
    while (target := _state(state).get(terminal)) is not None:
        entry = _row(state, target) if target >= 0 else _rule(~target)
        if isinstance(entry, str):
            state = _state(under)[entry]
        else:
            return row.setdefault(terminal, entry)
    # Only the state that follows the whole text has no entries at all.
    return START if terminal == END and not _state(state) else None


def goto(row: Row, symbol: str) -> Row:
    """The row to push over another once a symbol is built."""
    under, first = row[_STATES]
    states = [first]
    for state in states:
        if symbol in _state(state):
            row[symbol] = following = _row(state, _state(state)[symbol])
            return following
        rules = {_rule(~target) for target in _state(state).values() if target < 0}
        states += [_state(under)[rule] for rule in rules if isinstance(rule, str)]
    raise AssertionError(f"the table has no entry for {symbol}")


@cache
def _state(number: int) -> dict[str, int]:
    words = _TABLE["states"][number].split()
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))


@cache
def _rule(number: int) -> tuple[int, Builder, str] | str:
    """A reduction, or just the symbol if the rule passes its value on."""
    symbol, name, shape = _TABLE["rules"][number].split(" ")
    if not name:
        return intern(symbol)
    build = getattr(builders, name)
    return shape.count("x"), _padded(build, shape) if "-" in shape else build, intern(symbol)


def _padded(build: Builder, shape: str) -> Builder:
    """A builder that gets None for each optional child that is left out before the last one."""
    gaps = [index for index, mark in enumerate(shape) if mark == "-"]

    def padded(*children: object) -> object:
        arguments = list(children)
        for index in gaps:
            arguments.insert(index, None)
        return build(*arguments)

    return padded
