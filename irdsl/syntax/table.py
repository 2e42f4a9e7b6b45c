"""The grammar's terminals and LALR table, and the loop that runs it.

The parser's stack holds rows. A row is a state together with the state under it, which is enough
to follow rules such as `sum: product` ahead of time, so that they cost nothing. A row's entries
are worked out when they are first needed, and depend on the grammar alone.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from sys import intern
from typing import Any

from irdsl.syntax import builders
from irdsl.syntax.tree import InvalidSyntax

Builder = Callable[..., object]
Reduction = tuple[int, Builder, str]  # the number of children, their builder and the symbol built
Row = dict[str, Any]  # by symbol, a Row to push or a Reduction
Stack = tuple[Row, object, Any]  # a row, a value, and the Stack under them
Token = tuple[str, object]  # a terminal and its value

END = "$END"
FOLDER = import_module("irdsl.grammar").__path__[0]
_STATES = ""  # the key under which a row keeps its two states


def load(folder: str) -> dict[str, Any]:
    """The stored table. If it was not built from the grammar beside it, Lark builds a new one."""
    with open(os.path.join(folder, "tvmscript.lark"), encoding="utf-8") as file:
        grammar = file.read()
    with suppress(OSError, ValueError), open(os.path.join(folder, "tvmscript.json"), "rb") as data:
        if (stored := dict(json.load(data))).get("grammar") == grammar:
            return stored
    from irdsl.syntax.generate import build_table

    return build_table(grammar)


_TABLE = load(FOLDER)
LITERALS: dict[str, str] = {text: intern(text) for text in _TABLE["literals"]}
PATTERNS: dict[str, str] = _TABLE["patterns"]


@cache
def _row(under: int, state: int) -> Row:
    return {_STATES: (under, state)}


BOTTOM: Stack = (_row(0, 0), None, None)


class Rejected(Exception):
    """The stack at an error, and the token that did not fit or the error that was raised."""

    def __init__(self, stack: Stack, cause: Token | InvalidSyntax) -> None:
        self.stack, self.cause = stack, cause


def run(stack: Stack, tokens: Iterable[Token]) -> Stack:
    """Shift and reduce. The common sizes of rule are written out, as this loop sets the pace."""
    row = stack[0]
    try:
        for terminal, value in tokens:
            while True:
                try:
                    action = row[terminal]
                except KeyError:
                    action = _action(row, terminal)
                    if action is None:
                        raise Rejected(stack, (terminal, value)) from None
                if type(action) is dict:
                    break
                size, build, symbol = action
                if size == 3:
                    _, c, (_, b, (_, a, stack)) = stack
                    built = build(a, b, c)
                elif size == 4:
                    _, d, (_, c, (_, b, (_, a, stack))) = stack
                    built = build(a, b, c, d)
                elif size == 1:
                    _, a, stack = stack
                    built = build(a)
                elif size == 2:
                    _, b, (_, a, stack) = stack
                    built = build(a, b)
                else:
                    children: list[object] = [None] * size
                    while size:
                        size -= 1
                        _, children[size], stack = stack
                    built = build(*children)
                try:
                    row = stack[0][symbol]
                except KeyError:
                    row = _goto(stack[0], symbol)
                stack = (row, built, stack)
            row = action
            stack = (row, value, stack)
    except InvalidSyntax as error:
        raise Rejected(stack, error) from None
    return stack


def accepts(stack: Stack, terminal: str) -> bool:
    """Whether a terminal could come next."""
    while type(action := _action(stack[0], terminal)) is tuple:
        size, _, symbol = action
        for _ in range(size):
            stack = stack[2]
        stack = (_goto(stack[0], symbol), None, stack)
    return action is not None


def _action(row: Row, terminal: str) -> Row | Reduction | None:
    """The row's entry for a terminal, or None if the terminal cannot come next."""
    under, state = row[_STATES]
    while (target := _state(state).get(terminal)) is not None:
        entry = _row(state, target) if target >= 0 else _rule(~target)
        if isinstance(entry, str):
            state = _state(under)[entry]
        else:
            row[terminal] = entry
            return entry
    # Only the state that follows the whole text has no entries at all.
    return BOTTOM[0] if terminal == END and not _state(state) else None


def _goto(row: Row, symbol: str) -> Row:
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
def _rule(number: int) -> Reduction | str:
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


if __name__ == "__main__":
    with open(os.path.join(FOLDER, "tvmscript.json"), "w", encoding="utf-8", newline="") as _file:
        print(json.dumps(_TABLE, indent=0), file=_file)
