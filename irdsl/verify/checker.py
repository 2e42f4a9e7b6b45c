"""The walk that both dialects' checks share: places, scopes and findings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

from irdsl.dialects.tir.nodes.prim import BinaryOp
from irdsl.ir.errors import Diagnostic, suggestion
from irdsl.ir.expr import FloatImm, GlobalVar, IntImm, Op, StringImm, Variable
from irdsl.ir.module import IRModule, Target, VDevice
from irdsl.ir.node import Node
from irdsl.ir.span import Span
from irdsl.ir.traverse import children, gather

# A visit gives the nodes to check next. If it is a generator, it goes on once they are done.
Visit = Iterable[Node]
Note = tuple[str, Span | None]

MAX_HINTS = 100
_INERT = frozenset((IntImm, FloatImm, StringImm, Op))


class Checker:
    """Checks one function, or a loose node.

    Where the reader gave up on some statements, `complete` is False, and nothing is said that
    their absence would explain.
    """

    # The method that checks each class of node. Others are walked by their fields.
    visits: ClassVar[dict[type[Node], Callable[[Any, Any], Visit]]] = {}

    def __init__(self, module: IRModule | None = None, complete: bool = True) -> None:
        self.module = module
        self.complete = complete
        self.unread: set[str] = set()  # functions that an error left out, in whole or in part
        self.findings: list[Diagnostic] = []
        self.place: Span | None = None
        self.live: set[Variable] = set()
        self.scope: list[Variable] = []
        # For each variable that is out of scope, the construct that it belonged to.
        self.ended: dict[Variable, str] = {}
        self.used: set[Variable] = set()
        self.blamed: set[object] = set()

    def run(self, root: Node) -> list[Diagnostic]:
        try:
            self._walk(root)
        except RecursionError:  # the walk has its own stack, but the rules for types recurse
            self.error("this is nested too deeply to be checked")
        return self.findings

    def _walk(self, root: Node) -> None:
        stack: list[tuple[Iterator[Node], Span | None]] = [(iter((root,)), None)]
        while stack:
            pending, self.place = stack[-1]
            for node in pending:
                if isinstance(node, Variable):
                    self.use(node)
                elif type(node) not in _INERT:
                    self.place = node.span or self.place
                    visit = self.visits.get(type(node), Checker.fields)
                    stack.append((iter(visit(self, node)), self.place))
                    break
            else:
                stack.pop()

    def fields(self, node: Node) -> Visit:
        """The check of a node that has no rules of its own, such as one that a user declared."""
        if isinstance(node, BinaryOp):
            return node.a, node.b
        if isinstance(node, GlobalVar):
            self.function_named(node.name)
            return ()
        defined: list[Node] = []
        for field in node.declared:
            if field.role in ("binds", "pattern"):
                gather(getattr(node, field.name), defined)
        for var in defined:
            if isinstance(var, Variable):
                self.define(var, again=True)
        return children(node)

    def targets(self, holder: object) -> None:
        """Check the targets among some attributes, or those of a module's devices."""
        found: list[Node] = []
        gather(holder, found)
        for node in found:
            target = node.target if isinstance(node, VDevice) else node
            if isinstance(target, Target):
                from .targets import faults

                for severity, message, word in faults(target.config):
                    self.once(message, severity, message, self.name(word))

    def function_named(self, name: str) -> None:
        if self.module is not None and name not in self.module and name not in self.unread:
            hint = self.hint(name, self.module)
            self.once(name, "error", f"the module has no function '{name}'{hint}", self.name(name))

    def define(self, var: Variable, again: bool = False) -> None:
        """Bring a variable into scope. With `again`, it may have been defined before."""
        if var in self.live and not again:
            self.error(f"'{var.name}' is defined twice", notes=[("first defined here", var.span)])
        if var not in self.live:
            self.live.add(var)
            self.scope.append(var)

    def distinct(self, params: Iterable[Variable]) -> None:
        """TVM's dumps may have such a clash, so the reader lets it pass."""
        named: dict[str, Variable] = {}
        for param in params:
            if param.span and (first := named.setdefault(param.name, param)) is not param:
                message = f"two parameters are named '{param.name}'"
                self.warn(message, param.span, [("the other is here", first.span)])

    @contextmanager
    def scoped(self, construct: str) -> Iterator[None]:
        outer, self.scope = self.scope, []
        yield
        self.end(self.scope, construct)
        self.scope = outer

    def end(self, variables: Iterable[Variable], construct: str) -> None:
        for var in variables:
            if var in self.live:
                self.live.remove(var)
                self.ended[var] = construct

    def use(self, var: Variable) -> None:
        self.used.add(var)
        if var in self.live or var in self.blamed:
            return
        if var in self.ended:
            message, notes = self.escape(var), [(f"'{var.name}' is defined here", var.span)]
        elif self.complete:
            message, notes = self.undefined(var), [(f"'{var.name}' is declared here", var.span)]
        else:
            return
        self.blamed.add(var)
        place = self.name(var.name)
        same_line = place and var.span and place.line == var.span.line
        self.error(message, place, () if same_line else notes)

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

    def error(self, message: str, span: Span | None = None, notes: Iterable[Note] = ()) -> None:
        self.report("error", message, span, notes)

    def warn(self, message: str, span: Span | None = None, notes: Iterable[Note] = ()) -> None:
        self.report("warning", message, span, notes)

    def once(
        self, key: object, severity: Literal["error", "warning"], message: str, span: Span | None
    ) -> None:
        if key not in self.blamed:
            self.blamed.add(key)
            self.report(severity, message, span, ())

    def report(
        self,
        severity: Literal["error", "warning"],
        message: str,
        span: Span | None,
        notes: Iterable[Note],
    ) -> None:
        span = span or self.place
        located = tuple((note, place) for note, place in notes if place and place != span)
        self.findings.append(Diagnostic(severity, message, span, located))

    def hint(self, name: str, known: Iterable[str]) -> str:
        """Finding the nearest name is slow, and helps no one among hundreds of findings."""
        return suggestion(name, known) if len(self.findings) < MAX_HINTS else ""

    def unknown_operator(self, prefix: str, name: str, known: Callable[[], Iterable[str]]) -> None:
        if (prefix, name) not in self.blamed:
            hint = self.hint(name, known()).replace("'", f"'{prefix}.", 1)
            message = f"unknown operator '{prefix}.{name}'{hint}"
            self.once((prefix, name), "warning", message, self.name(name))


def _find(name: str, within: Span | None) -> Span | None:
    if within is None:
        return None
    source, start, end = within
    found = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)").search(source.text, start, end)
    return Span(source, *found.span()) if found else within
