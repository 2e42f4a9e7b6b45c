"""Compile the grammar with Lark into the table that the parser loads.

Run `python -m irdsl.syntax.generate` after editing the grammar.
"""

from __future__ import annotations

import json
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from lark import Lark
from lark.common import ParserConf
from lark.grammar import Rule
from lark.lexer import PatternStr
from lark.parsers.lalr_analysis import LALR_Analyzer, Shift

GRAMMAR = Path(import_module("irdsl.grammar").__path__[0], "tvmscript.lark")
TABLE = GRAMMAR.with_suffix(".json")


def lark_parser(**options: Any) -> Lark:
    text = GRAMMAR.read_text(encoding="utf-8")
    return Lark(text, parser="lalr", lexer="basic", keep_all_tokens=True, **options)


def table_text() -> str:
    lark = lark_parser()
    terminals = sorted(lark.terminals, key=lambda terminal: (-terminal.priority, terminal.name))
    literals = {t.name: t.pattern.value for t in terminals if isinstance(t.pattern, PatternStr)}
    patterns = {t.name: t.pattern.to_regexp() for t in terminals if t.name not in literals}
    rules = sorted(lark.rules, key=str)
    table = {
        "literals": sorted(literals.values()),
        "patterns": patterns,
        "token": _token_pattern(list(literals.values()), patterns),
        "rules": [_rule(rule) for rule in rules],
        "states": _states(rules, literals),
    }
    return json.dumps(table, indent=0) + "\n"


def _token_pattern(literals: list[str], patterns: dict[str, str]) -> str:
    """Any terminal but a space. Keywords match as names, and the commonest marks come first."""
    marks = sorted(text for text in literals if not text.isalpha())
    others = [pattern for name, pattern in patterns.items() if name != "SPACE"]
    lone = [
        mark
        for mark in marks
        if len(mark) == 1
        and not any(other != mark and other.startswith(mark) for other in marks)
        and not any(re.match(pattern, f"{mark}=") for pattern in others)
    ]
    rest = sorted((mark for mark in marks if mark not in lone), key=len, reverse=True)
    return "|".join([f"[{re.escape(''.join(lone))}]", *others, *map(re.escape, rest)])


def _rule(rule: Rule) -> str:
    """`symbol builder shape`. The shape has an `x` for each child, a `-` for each one left out."""
    absent = rule.options.empty_indices or [False] * len(rule.expansion)
    shape = "".join("-" if missing else "x" for missing in absent)
    passes = rule.options.expand1 and not rule.alias and shape == "x"
    builder = "" if passes else rule.alias or rule.origin.name
    return f"<{rule.origin.name}> {builder} {shape.rstrip('-')}"


def _states(rules: list[Rule], literals: dict[str, str]) -> list[str]:
    """`symbol action ...` for each state: a state to go to, or the complement of a rule's number.

    Lark numbers states by chance, so they are renumbered in the order in which they are reached.
    """
    analyzer = LALR_Analyzer(ParserConf(rules, {}, ["start"]), strict=True)
    analyzer.compute_lalr()  # type: ignore[no-untyped-call]
    table = analyzer.parse_table
    spelling = literals | {rule.origin.name: f"<{rule.origin.name}>" for rule in rules}
    order = [table.start_states["start"]]
    rows = []
    for state in order:
        actions = {spelling.get(name, name): action for name, action in table.states[state].items()}
        row = []
        for symbol, (verb, target) in sorted(actions.items()):
            if verb is Shift and target not in order:
                order.append(target)
            row.append(f"{symbol} {order.index(target) if verb is Shift else ~rules.index(target)}")
        rows.append(" ".join(row))
    return rows


if __name__ == "__main__":
    TABLE.write_text(table_text(), encoding="utf-8")
