"""What every dialect's checks share: scopes, lints, places and findings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple, TypeVar, cast

from irdsl.ir.errors import Diagnostic, Severity, suggestion
from irdsl.ir.expr import GlobalVar, Variable
from irdsl.ir.module import IRModule, Target, VDevice
from irdsl.ir.node import Node
from irdsl.ir.registry import Table, dialects
from irdsl.ir.scope import ScopeWalker, Visit
from irdsl.ir.span import Span
from irdsl.ir.traverse import gather
from irdsl.reader.library import IR, names_under

R = TypeVar("R")
Note = tuple[str, Span | None]

MAX_HINTS = 100

IR.codes |= {
    "unreadable": "The text has a syntax error or broken metadata, or passes a limit.",
    "invalid-ir": "No node can be built from a statement or an expression.",
    "undefined-name": "A name is not defined, or not in scope, where it is used.",
    "needs-python": "Only running Python could give a value.",
    "ambiguous-version": "The text means other IR in another TVM version.",
    "version-conflict": "Two spellings in a unit belong to different TVM versions.",
    "refused-spelling": "irdsl reads this spelling, but TVM does not.",
    "too-deep": "The IR is nested too deeply to be checked.",
    "undefined-variable": "Nothing gives a variable its value.",
    "out-of-scope": "A variable is used outside the construct that defines it.",
    "redefined-variable": "One variable is defined twice.",
    "duplicate-parameter": "Two parameters have one name.",
    "duplicate-symbol": "Two functions of a module have one global_symbol.",
    "unknown-function": "The module has no function of this name.",
    "unknown-operator": "No dialect knows this operator. A fork of TVM may.",
    "unknown-target": "No version of TVM knows this kind of target, or this option.",
}


class Lint(NamedTuple):
    """`test` takes a node and the checker, and gives the message of a finding or None."""

    code: str
    classes: tuple[type[Node], ...]
    severity: Severity
    test: Callable[..., str | None]


LINTS: dict[tuple[str, str], Lint] = {}  # by the names of the dialect and of the test
WAIVERS: dict[tuple[str, str], Callable[..., object]] = {}  # by the dialect's name and a code


@cache
def lints_for(cls: type) -> list[Lint]:
    for dialect in dialects():
        if dialect.owns(cls):
            dialect.load("check")
    return [lint for lint in LINTS.values() if issubclass(cls, lint.classes)]


class Checker(ScopeWalker):
    """Checks one function, or a loose node.

    Where the reader gave up on some statements, `complete` is False, and nothing is reported that
    their absence would explain.
    """

    def __init__(self, module: IRModule | None = None, complete: bool = True) -> None:
        super().__init__()
        self.leaves = {cls for cls in self.leaves if not lints_for(cls)}
        self.module = module
        self.function_name: str | None = None  # in the module
        self.complete = complete
        self.unread: set[str] = set()  # functions that an error left out, in whole or in part
        self.findings: list[Diagnostic] = []
        self.used: set[Variable] = set()
        self.reported: set[object] = set()  # what is reported only once
        self._analyses: dict[object, object] = {}

    def run(self, root: Node) -> list[Diagnostic]:
        try:
            self.walk(root)
        except RecursionError:  # the walk has its own stack, but the rules for types recurse
            self.error("too-deep", "this is nested too deeply to be checked")
        return self.findings

    def lint(self, node: Node) -> None:
        cls: type = type(node)
        for lint in lints_for(cls):
            if message := lint.test(node, self):
                self.report(lint.severity, lint.code, message)

    def visit(self, node: Node) -> Visit:
        self.lint(node)
        if type(node) is GlobalVar:
            self.function_named(node.name)
            return ()
        return super().visit(node)

    def targets(self, holder: object) -> None:
        """Check the targets among some attributes, or those of a module's devices."""
        found: list[Node] = []
        gather(holder, found)
        for node in found:
            target = node.target if isinstance(node, VDevice) else node
            if isinstance(target, Target):
                from .targets import faults

                for severity, message, word in faults(target.config):
                    if self.is_first(message):
                        self.report(severity, "unknown-target", message, self.name(word))

    def function_named(self, name: str) -> None:
        if self.module is None or name in self.module or name in self.unread:
            return
        if self.is_first(name):
            message = f"the module has no function '{name}'{self.hint(name, self.module)}"
            self.error("unknown-function", message, self.name(name))

    def define(self, var: Variable, again: bool = False) -> None:
        if var in self.live and not again:
            note = "first defined here", var.span
            self.error("redefined-variable", f"'{var.name}' is defined twice", notes=[note])
        super().define(var)

    def distinct(self, params: Iterable[Variable]) -> None:
        """TVM's dumps may have such a clash, so the reader lets it pass."""
        named: dict[str, Variable] = {}
        for param in params:
            if param.span and (first := named.setdefault(param.name, param)) is not param:
                message = f"two parameters are named '{param.name}'"
                self.warn(
                    "duplicate-parameter", message, param.span, [("the other is here", first.span)]
                )

    def use(self, var: Variable) -> None:
        self.used.add(var)
        if var in self.live or var in self.reported:
            return
        if var in self.ended:
            message, notes = self.escape(var), [(f"'{var.name}' is defined here", var.span)]
        elif self.complete:
            message, notes = self.undefined(var), [(f"'{var.name}' is declared here", var.span)]
        else:
            return
        self.reported.add(var)
        place = self.name(var.name)
        same_line = place and var.span and place.line == var.span.line
        code = "out-of-scope" if var in self.ended else "undefined-variable"
        if not self.is_waived(code, var):
            self.error(code, message, place, () if same_line else notes)

    def of_root(self, analysis: Callable[[Node], R]) -> R:
        """The result of an analysis of the function being checked, which is run only once."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self.parents[0])
        return cast(R, self._analyses[analysis])

    def is_waived(self, code: str, subject: object) -> bool:
        known = dialects()
        for dialect in known:
            dialect.load("check")
        tests = (WAIVERS.get((it.name, code)) for it in known)
        return bool(self.parents) and any(test and test(subject, self) for test in tests)

    def escape(self, var: Variable) -> str:
        return f"'{var.name}' is used outside the {self.ended[var]} that defines it"

    def undefined(self, var: Variable) -> str:
        return f"'{var.name}' is used, but nothing gives it a value"

    def name(self, name: str) -> Span | None:
        """Where a name stands in the current place. A use is no node, so it has no span."""
        return _find(name, self.place)

    def definition(self, function: str) -> list[Note]:
        """A note on a function of the module."""
        found = self.module and self.module.functions.get(function)
        return [(f"'{function}' is defined here", _find(function, found.span))] if found else []

    def error(
        self, code: str, message: str, span: Span | None = None, notes: Iterable[Note] = ()
    ) -> None:
        self.report("error", code, message, span, notes)

    def warn(
        self, code: str, message: str, span: Span | None = None, notes: Iterable[Note] = ()
    ) -> None:
        self.report("warning", code, message, span, notes)

    def is_first(self, key: object) -> bool:
        """True only the first time for each key, so that one mistake gives one finding."""
        is_new = key not in self.reported
        self.reported.add(key)
        return is_new

    def report(
        self,
        severity: Severity,
        code: str,
        message: str,
        span: Span | None = None,
        notes: Iterable[Note] = (),
    ) -> None:
        span = span or self.place
        located = tuple((note, place) for note, place in notes if place and place != span)
        self.findings.append(Diagnostic(severity, message, span, located, code))

    def hint(self, name: str, known: Iterable[str]) -> str:
        """Finding the nearest name is slow, and helps no one among hundreds of findings."""
        return suggestion(name, known) if len(self.findings) < MAX_HINTS else ""

    def unknown_operator(self, prefix: str, name: str, known: Iterable[str] = ()) -> None:
        if self.is_first((prefix, name)) and not self.is_waived(
            "unknown-operator", f"{prefix}.{name}"
        ):
            hint = self.hint(name, known or names_under(prefix)).replace("'", f"'{prefix}.", 1)
            message = f"unknown operator '{prefix}.{name}'{hint}"
            self.warn("unknown-operator", message, self.name(name))


def _find(name: str, within: Span | None) -> Span | None:
    if within is None:
        return None
    source, start, end = within
    found = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)").search(source.text, start, end)
    return Span(source, *found.span()) if found else within


# The checker for a function, or for a loose node, of each class.
CHECKERS: Table[type[Checker]] = Table("check", Checker)
