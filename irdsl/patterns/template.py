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
from irdsl.transform.substitution import substitute_in_sequence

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

    def _opened(self, match: Match) -> tuple[Fragment, _Holes, list[tree.Stmt]]:
        values = {name: _usable(match[name]) for name in match}
        functions = dict.fromkeys(MODULE_NAMES, self.module) if self.module else {}
        fragment = self.open({**functions, **values}, beside=[match.node])
        holes = _Holes(match, self.assigned, fragment.reader)
        filled = partial(self._filled, fragment, holes)
        return fragment, holes, [trees.rewrite(part, filled) for part in self.parts]  # type: ignore[misc]

    def _filled(self, fragment: Fragment, holes: _Holes, part: tree.Tree) -> tree.Tree | None:
        """A part, with each hole among its children made a call that gives the hole's value."""
        match = holes.match

        def hole(name: str, at: tree.Tree, is_line: bool = False) -> tree.Call:
            def fill(reader: Reader) -> object:
                value = holes.value(name)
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
        fragment, _, parts = self._opened(match)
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
        fragment, holes, parts = self._opened(match)
        reader = fragment.reader
        made: list[Node] = guarded(reader, parts[-1], fragment.statements, parts)
        if any(isinstance(it, Expr) for it in made):
            raise reader.error(parts[-1], "the pattern matched statements, so this must be one")
        rebound = holes.rebound()
        lasting = {var for it in made for var in outliving_variables(it)} if rebound else set()
        kept = {
            new: old for old, new in rebound.items() if isinstance(new, Node) and new in lasting
        }
        changes = holes.renamed | kept
        return [rewrite(it, changes.get) for it in made] if changes else made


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


class _Holes:
    """The values of one match's holes, as the template sees them while it is read.

    In `for i in T.unroll(n): ...`, the statements that `...` stands for must use the new `i`.
    """

    def __init__(self, match: Match, assigned: set[str], reader: Reader) -> None:
        self.match, self.reader = match, reader
        self.binders = [it for it in match if it in assigned and isinstance(match[it], Variable)]
        self.retyped: dict[Variable, Expr] = {}  # such as a view whose offset holds the `i`
        self.renamed: dict[Node, Variable] = {}  # a new `i` keeps the name of the old

    def rebound(self) -> dict[Variable, Expr | int]:
        """What the template has so far made of the variables whose holes it assigns."""
        found: dict[Variable, Expr | int] = {}
        for name in self.binders:
            old, new = self.match[name], self.reader.scope.values.get(name)
            if isinstance(new, Expr | int) and new is not old:
                found[old] = new
                if isinstance(new, Variable) and new.name == name != old.name:
                    self.renamed.setdefault(new, new.replace(name=old.name))
        return found

    def value(self, name: str) -> object:
        value, rebound = _usable(self.match[name]), self.rebound()
        items = [self._updated(it, rebound) if rebound else it for it in each_of(value)]
        return tuple(items) if isinstance(value, tuple) else items[0]

    def _updated(self, item: object, rebound: Mapping[Variable, Expr | int]) -> object:
        if not isinstance(item, Node):
            return item
        new, lasting = substitute_in_sequence(item, {**self.retyped, **rebound})
        self.retyped |= {old: it for old, it in lasting.items() if it is not old}
        return new
