"""Which variables are in scope where, as it follows from each node's `binds()` fields."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import ClassVar, NamedTuple, cast

from .expr import (
    BaseFunc,
    FloatImm,
    GlobalVar,
    IntImm,
    Op,
    PrimExpr,
    Statement,
    StringImm,
    Variable,
)
from .fields import Field
from .node import Node, require_node
from .span import Span
from .tensor_types import FuncType, ShapeExpr, ShapeType
from .traverse import changed_fields, child_fields, children, gather

# A visit gives the nodes to look at next. If it is a generator, it goes on once they are done.
Visit = Iterable[Node]


class Scoping(NamedTuple):
    """A class's fields in the order of their scopes. Each of the `bodies` is a scope of its own.

    With `outer`, the variables of the `binders` are in scope after the node, not inside it.
    """

    operands: tuple[Field, ...]
    binders: tuple[Field, ...]
    scoped: tuple[Field, ...]
    bodies: tuple[Field, ...]
    outer: bool


@cache
def scoping(cls: type) -> Scoping | None:
    """None for a node class that neither defines variables nor ends their scope."""
    assert issubclass(cls, Node)
    fields = [it for it in cls.declared if it.name in child_fields(cls.declared)]
    binders = tuple(it for it in fields if it.role in ("binds", "pattern"))
    bodies = tuple(it for it in fields if it.name == "body" or _holds(it, Statement))
    definitions = [it for it in fields if it not in binders and _holds_definitions(it)]
    if not (binders or bodies or definitions):
        return None
    others = [it for it in fields if it not in (*binders, *bodies, *definitions)]
    outer = any(it.outer for it in binders) or (issubclass(cls, Statement) and not bodies)
    if outer or (bodies and all(it.role == "binds" for it in binders)):
        return Scoping((*definitions, *others), binders, (), bodies, outer)
    return Scoping(tuple(definitions), binders, tuple(others), bodies, outer)


def _holds(field: Field, cls: type) -> bool:
    return field.form.item is not None and issubclass(field.form.item, cls)


def _holds_definitions(field: Field) -> bool:
    """Whether its nodes, such as a block's axes, define variables for the node that holds them."""
    item = field.form.item
    if item is None or not issubclass(item, Node) or not item.type_key:
        return False
    return any(it.outer for it in item.declared)


def _nodes(node: Node, fields: Iterable[Field]) -> list[Node]:
    found: list[Node] = []
    for field in fields:
        gather(getattr(node, field.name), found)
    return found


def bound_variables(node: Node) -> list[Node]:
    """What a node's own `binds()` fields hold."""
    order = scoping(cast(type, type(node)))
    return _nodes(node, order.binders) if order else []


def pattern_variables(patterns: Iterable[Node]) -> Iterator[Variable]:
    """The variables that get their values when arguments are matched against some types.

    A variable among the patterns stands for its type.
    """
    pending = [it.ty if isinstance(it, Variable) else it for it in patterns]
    for part in pending:
        if isinstance(part, Variable):
            yield part
        elif isinstance(part, ShapeExpr | ShapeType):  # Relax does not solve `2 * n` for `n`
            pending += (it for it in part.values or () if isinstance(it, Variable))
        elif not isinstance(part, FuncType):
            pending += children(part)


class ScopeWalker:
    """Walks nodes in the order of evaluation, and keeps track of the variables in scope."""

    # The method that visits each class. Any other class is visited by its fields.
    visits: ClassVar[Mapping[type[Node], Callable[..., Visit]]] = {}

    def __init__(self) -> None:
        self.live: set[Variable] = set()
        self.ended: dict[Variable, str] = {}  # with the construct that each belonged to
        self.parents: list[Node] = []  # the current node comes last
        self.place: Span | None = None  # that of the innermost parent that has one
        self.leaves = {IntImm, FloatImm, StringImm, Op}
        self._scope: list[Variable] = []

    def walk(self, root: Node) -> None:
        require_node(root)
        stack: list[tuple[Iterator[Node], Span | None]] = [(iter((root,)), self.place)]
        while stack:
            pending, self.place = stack[-1]
            for node in pending:
                if isinstance(node, Variable):
                    self.use(node)
                elif type(node) not in self.leaves:
                    self.parents.append(node)
                    self.place = node.span or self.place
                    stack.append((iter(self.visit(node)), self.place))
                    break
            else:
                stack.pop()
                if stack:
                    self.parents.pop()

    def visit(self, node: Node) -> Visit:
        return self.visits.get(type(node), ScopeWalker.fields)(self, node)

    def fields(self, node: Node, construct: str = "") -> Visit:
        cls: type = type(node)
        order = scoping(cls)
        if order is None:
            return () if cls is GlobalVar else children(node)  # skip the callee's signature
        if order.outer:
            return self._definitions(node, order)
        return self._scopes(node, order, construct or type(node).__name__)

    def _scopes(self, node: Node, order: Scoping, construct: str) -> Visit:
        with self.scoped(construct):
            yield from self._definitions(node, order)
            yield from _nodes(node, order.scoped)
            for body in order.bodies:
                with self.scoped(construct):
                    yield from _nodes(node, [body])

    def _definitions(self, node: Node, order: Scoping) -> Visit:
        operands, defined = _nodes(node, order.operands), _nodes(node, order.binders)
        functions = [it for it in operands if isinstance(it, BaseFunc)]  # each may call itself
        yield from (it for it in operands if it not in functions)
        patterns = [it for it in order.binders if it.role == "pattern"]
        if patterns and not isinstance(node, Statement):  # an allocation defines no sizes
            symbols = dict.fromkeys(pattern_variables(_nodes(node, patterns)))
            for var in symbols.keys() - defined:
                if isinstance(var, PrimExpr):
                    self.define(var, again=True)
            # A parameter's type may mention a later parameter.
            defined.sort(key=lambda it: not (it in symbols or isinstance(it, PrimExpr)))
        for part in defined:
            yield from self.declare(part) if isinstance(part, Variable) else [part]
        yield from functions

    def declare(self, var: Variable) -> Visit:
        """Called for each variable in a `binds()` field."""
        yield from children(var)
        self.define(var, again=True)

    def use(self, var: Variable) -> None:
        """Called at each use of a variable."""

    def define(self, var: Variable, again: bool = False) -> None:
        """Bring a variable into scope. With `again`, it may be in scope already."""
        if var not in self.live:
            self.live.add(var)
            self._scope.append(var)

    @contextmanager
    def scoped(self, construct: str) -> Iterator[None]:
        outer, self._scope = self._scope, []
        yield
        self.end(self._scope, construct)
        self._scope = outer

    def end(self, variables: Iterable[Variable], construct: str) -> None:
        for var in variables:
            if var in self.live:
                self.live.remove(var)
                self.ended[var] = construct


class ScopeRewriter(ScopeWalker):
    """Rebuilds a node bottom up. Unlike `rewrite`, it takes each occurrence in its own scope."""

    def __init__(self) -> None:
        super().__init__()
        self.current: dict[Variable, Node] = {}  # what each variable in scope has become
        self._hidden: list[tuple[Variable, Node | None]] = []
        self._results: list[tuple[Node, Node]] = []  # the current node's children, old and new

    def rewritten(self, root: Node) -> Node:
        outer, self._results = self._results, []
        self.walk(root)
        results, self._results = self._results, outer
        return results[0][1] if results else root

    def free(self, var: Variable) -> Node:
        """What stands for a variable that no `binds()` field in scope holds."""
        return var

    def renewed(self, var: Variable) -> Variable:
        """What a variable becomes, at its definition."""
        changes = changed_fields(var, child_fields(var.declared), lambda it, _: self.rewritten(it))
        return var.replace(**changes) if changes else var

    def leave(self, node: Node, changes: dict[str, object]) -> Node:
        """What a node becomes, given the fields in which some child has changed."""
        return node.replace(**changes) if changes else node

    def visit(self, node: Node) -> Visit:
        outer, self._results = self._results, []
        yield from super().visit(node)
        results, self._results = self._results, outer
        has_changed = any(old is not new for old, new in results)
        outer.append((node, self.leave(node, _changes(node, results) if has_changed else {})))

    def use(self, var: Variable) -> None:
        self._results.append((var, self.current.get(var) or self.free(var)))

    def declare(self, var: Variable) -> Visit:
        new = self.renewed(var)
        self._hidden.append((var, self.current.get(var)))
        self.current[var] = new
        self._results.append((var, new))
        self.define(var, again=True)
        return ()

    @contextmanager
    def scoped(self, construct: str) -> Iterator[None]:
        outer, self._hidden = self._hidden, []
        with super().scoped(construct):
            yield
        for var, before in reversed(self._hidden):
            if before is None:
                del self.current[var]
            else:
                self.current[var] = before
        self._hidden = outer


def _changes(node: Node, results: list[tuple[Node, Node]]) -> dict[str, object]:
    """One child may stand in several places, so its results are handed out in visiting order."""
    waiting: dict[Node, list[Node]] = {}
    for old, new in reversed(results):
        waiting.setdefault(old, []).append(new)
    cls: type = type(node)
    names = child_fields(node.declared)
    if order := scoping(cls):
        fields = (*order.operands, *order.binders, *order.scoped, *order.bodies)
        names = tuple([it.name for it in fields])
    return changed_fields(node, names, lambda old, _: waiting[old].pop() if old in waiting else old)


def outliving_variables(node: Node) -> set[Variable]:
    """The variables that a node, such as a binding, defines for what follows it."""
    walker = ScopeWalker()
    walker.walk(node)
    return walker.live


class _FreeVariables(ScopeWalker):
    def __init__(self) -> None:
        super().__init__()
        self.found: dict[Variable, None] = {}

    def use(self, var: Variable) -> None:
        if var not in self.live and var not in self.found:
            self.found[var] = None
            for part in children(var):
                self.walk(part)


def free_variables(node: Node) -> list[Variable]:
    """The variables that a node uses where it does not define them, in the order of first use.

    Those in a free variable's type, such as a buffer's sizes, count as well.
    """
    walker = _FreeVariables()
    walker.walk(node)
    return list(walker.found)
