"""Reading a replacement's text with the holes of one match filled."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.ir.errors import ParseError, counted, suggestion
from irdsl.ir.expr import Expr, GlobalVar, Op, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.scope import outliving_variables
from irdsl.ir.span import Span
from irdsl.ir.traverse import rewrite
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import Evaluated, evaluate, guarded
from irdsl.reader.library import at_path
from irdsl.reader.values import Value
from irdsl.syntax import tree
from irdsl.syntax import walk as trees
from irdsl.toolkit.fragments import (
    Fragment,
    Template,
    are_statements,
    canonical_path,
    deferred,
    each_of,
    parse_fragment,
)
from irdsl.toolkit.spellings import Spelling
from irdsl.transform.substitution import substitute

from .pattern import MODULE_NAMES, WILDCARD, Pattern, ellipses, is_ellipsis
from .search import Match


class _Functions(Value):
    """What `cls` stands for."""

    kind_name = "module"

    def __init__(self, module: IRModule) -> None:
        self.module = module

    def member(self, reader: Reader, name: str) -> GlobalVar:
        if name not in self.module:
            raise IRError(f"the module has no function '{name}'{suggestion(name, self.module)}")
        return GlobalVar(name, self.module[name].ty)


class Replacement(Template):
    def __init__(self, text: str, pattern: Pattern, root: Node) -> None:
        super().__init__(*parse_fragment(text, "<template>"))
        self.ellipses = ellipses(self.parts)
        self.module = _Functions(root) if isinstance(root, IRModule) else None
        inside = [it for part in self.parts for it in trees.walk(part)]
        self.assigned = set(trees.target_names(it for part in inside for it in _targets(part)))
        self._check(pattern, inside)

    def _check(self, pattern: Pattern, inside: list[tree.Tree]) -> None:
        """Report the mistakes that would otherwise show only once something matches."""
        for start in self.ellipses[len(pattern.ellipses) :]:
            had = counted(len(pattern.ellipses), "`...`", "`...`")
            raise ParseError(f"the pattern has only {had}", Span(self.source, start, start + 3))
        reader = self.open({}).reader
        known = (pattern.holes - {WILDCARD}) | self.assigned | {*MODULE_NAMES}
        known |= {it.name for it in inside if isinstance(it, tree.Parameter)}
        for name in known:
            reader.scope.define(name, None)
        for part in inside:
            if isinstance(part, tree.Name) and part.id.partition(".")[0] not in known:
                evaluate(reader, part)

    def _opened(self, match: Match) -> tuple[Fragment, list[tree.Stmt]]:
        values = {name: _usable(match[name]) for name in match}
        functions = dict.fromkeys(MODULE_NAMES, self.module) if self.module else {}
        fragment = self.open({**functions, **values}, beside=[match.node])
        filled = partial(self._filled, fragment, match)
        return fragment, [trees.rewrite(part, filled) for part in self.parts]  # type: ignore[misc]

    def _filled(self, fragment: Fragment, match: Match, part: tree.Tree) -> tree.Tree | None:
        """A part, with each hole among its children made a call that gives the hole's value."""

        def hole(name: str, at: tree.Tree, is_line: bool = False) -> tree.Call:
            def fill(reader: Reader) -> object:
                value = _rebound(reader, match, self.assigned, _usable(match[name]))
                if is_line:
                    fragment.emit(each_of(value))
                return None if is_line else value

            return deferred(fill, at)

        def run(it: tree.Tree) -> str:
            return str(self.ellipses.index(it.start))

        def item(it: tree.Expr) -> tree.Expr:
            is_run = isinstance(it, tree.Call) and it.start in self.ellipses
            is_run = is_run and isinstance(match[run(it)], tuple)
            return tree.Starred(it, it.start, it.end) if is_run else it

        match part:
            case tree.Constant() if is_ellipsis(part):
                return hole(run(part), part)
            case tree.Name(id=name) if name in match and name not in self.assigned:
                return hole(name, part) if not isinstance(match[name], Variable | Op) else None
            case tree.ExprStmt(value=tree.Call(func=Evaluated()) as call):
                text = self.source.text[call.start : call.end]
                name = run(call) if call.start in self.ellipses else text
                if are_statements(match[name]):
                    return tree.ExprStmt(hole(name, call, is_line=True), part.start, part.end)
            case tree.Call():
                args = [item(it) for it in part.args]
                return tree.Call(part.func, args, part.keywords, part.start, part.end)
            case tree.Tuple(items=items) | tree.List(items=items):
                return type(part)([item(it) for it in items], part.start, part.end)
            case tree.Subscript(value=value, index=index) if item(index) is not index:
                indices: tree.Expr = tree.Tuple([item(index)], index.start, index.end)
                if len(match[run(index)]) == 1:
                    indices = tree.Subscript(indices, tree.Constant(0), index.start, index.end)
                return tree.Subscript(value, indices, part.start, part.end)
            case tree.Assign(targets=[target]) if stored := _stored(match, target):
                return tree.Assign([stored], part.value, part.start, part.end)
            case tree.AugAssign(target=target) if stored := _stored(match, target):
                return tree.AugAssign(stored, part.op, part.value, part.start, part.end)
        return None

    def value(self, match: Match) -> Node:
        """The expression that takes the place of a matched one."""
        fragment, parts = self._opened(match)
        reader, last = fragment.reader, parts[-1]
        if len(parts) == 1 and isinstance(last, tree.ExprStmt):
            made = guarded(reader, last, fragment.expression, evaluate(reader, last.value))
        else:
            made = guarded(reader, last, lambda: fragment.joined(fragment.statements(parts)))
        if not isinstance(made, Expr):
            raise reader.error(last, "the pattern matched an expression, so this must be one")
        return made

    def statements(self, match: Match) -> list[Node]:
        """The statements that take the place of matched ones, and define their variables."""
        fragment, parts = self._opened(match)
        reader = fragment.reader
        made: list[Node] = guarded(reader, parts[-1], fragment.statements, parts)
        if any(isinstance(it, Expr) for it in made):
            raise reader.error(parts[-1], "the pattern matched statements, so this must be one")
        rebound = _rebindings(reader, match, self.assigned)
        lasting = {var for it in made for var in outliving_variables(it)} if rebound else set()
        old = {new: old for old, new in rebound.items() if new in lasting}
        return [rewrite(it, old.get) for it in made] if old else made


def _targets(part: tree.Tree) -> list[tree.Expr]:
    if isinstance(part, tree.With):
        return [target for _, target in part.items if target]
    if isinstance(part, tree.For | tree.AnnAssign | tree.AugAssign | tree.Clause):
        return [part.target]
    return part.targets if isinstance(part, tree.Assign) else []


def _stored(match: Match, target: tree.Expr) -> tree.Subscript | None:
    """A hole that stands for an element of a buffer can be stored to."""
    load = match[target.id] if isinstance(target, tree.Name) and target.id in match else None
    if not isinstance(load, BufferLoad):
        return None
    parts = Evaluated(load.buffer), Evaluated(load.indices)
    return tree.Subscript(*parts, target.start, target.end)


def _usable(value: object) -> object:
    """A captured operator is called by its name."""
    if any(isinstance(it, Spelling) for it in each_of(value)):
        raise IRError("a hole matched a piece of syntax that is no value, so it cannot be used")
    return at_path(canonical_path(value.name)) if isinstance(value, Op) else value


def _rebindings(reader: Reader, match: Match, assigned: set[str]) -> Mapping[Variable, Expr | int]:
    """What the template has so far made of the variables whose holes it assigns."""
    pairs = [(match[name], reader.scope.values.get(name)) for name in assigned if name in match]
    return {
        old: new
        for old, new in pairs
        if isinstance(old, Variable) and isinstance(new, Expr | int) and new is not old
    }


def _rebound(reader: Reader, match: Match, assigned: set[str], value: object) -> object:
    """In `for i in T.unroll(n): ...`, the statements that `...` stands for use the new `i`."""
    values = _rebindings(reader, match, assigned)
    if values and isinstance(value, tuple):
        return tuple([substitute(it, values) if isinstance(it, Node) else it for it in value])
    return substitute(value, values) if values and isinstance(value, Node) else value
