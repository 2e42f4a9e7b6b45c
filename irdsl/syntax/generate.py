"""Compiles the grammar with Lark into the table that the parser runs."""

from __future__ import annotations

from lark import Lark
from lark.common import ParserConf
from lark.grammar import Rule
from lark.lexer import PatternStr
from lark.parsers.lalr_analysis import LALR_Analyzer, Shift


def build_table(grammar: str) -> dict[str, object]:
    """The table as JSON data. It holds the grammar's text, to show what it was built from."""
    lark = Lark(grammar, parser="lalr", lexer="basic", keep_all_tokens=True)
    terminals = sorted(lark.terminals, key=lambda terminal: (-terminal.priority, terminal.name))
    literals = {t.name: t.pattern.value for t in terminals if isinstance(t.pattern, PatternStr)}
    rules = sorted(lark.rules, key=str)
    return {
        "grammar": grammar,
        "literals": sorted(literals.values()),
        "patterns": {t.name: t.pattern.to_regexp() for t in terminals if t.name not in literals},
        "rules": [_rule(rule) for rule in rules],
        "states": _states(rules, literals),
    }


def _rule(rule: Rule) -> str:
    """`symbol builder shape`. The shape has an `x` for each child, a `-` for each one left out."""
    absent = rule.options.empty_indices or [False] * len(rule.expansion)
    shape = "".join("-" if missing else "x" for missing in absent)
    passes = rule.options.expand1 and not rule.alias and shape == "x"
    builder = "" if passes else rule.alias or rule.origin.name
    return f"<{rule.origin.name}> {builder} {shape.rstrip('-')}"


def _states(rules: list[Rule], literals: dict[str, str]) -> list[str]:
    """`symbol action ...` for each state: a state to go to, or the complement of a rule's number.

    Lark numbers states arbitrarily, so they are renumbered in the order in which they are reached.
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
