"""The Relax function being printed, and the variables that it declares at its top."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Call, DataflowVar, Var
from irdsl.dialects.relax.operators.operator import Spelling
from irdsl.dialects.tir.print.expressions import creation
from irdsl.ir.expr import Var as ScalarVar
from irdsl.ir.expr import Variable
from irdsl.ir.registry import Overlay
from irdsl.ir.types import PrimType, Type
from irdsl.printer import EXPRESSIONS, FRAGMENTS, Printer
from irdsl.syntax import tree

# For the classes that TIR spells in another way.
IN_RELAX = FRAGMENTS["relax"] = Overlay(EXPRESSIONS)


class Scope:
    """With `exact`, the function is read back with no normalising and no inference."""

    def __init__(self, p: Printer, outer: Scope | None, exact: bool, used: set[Variable]) -> None:
        self.level = p.levels[-1]
        self.outer = outer
        self.exact = exact
        self.used = used  # the variables that hold nothing, and need a name all the same
        self.prelude: list[tree.Stmt] = []
        self.declared: list[str] = []
        self.has_alias = False
        self.types: dict[Type, tree.Expr] = {}
        # While the signature is printed: its parameters, and the variables that it introduces.
        self.parameters: set[Variable] | None = None
        self.introduced: set[Variable] = set()
        self.type_variables: list[str] = []
        # Names that a declaration at the top would capture: they stand for something else below.
        self.reserved: set[str] = set()
        self.spent: set[str] = outer.spent if outer else set()  # those of blocks that have ended

    @property
    def outermost(self) -> Scope:
        return self.outer.outermost if self.outer else self


class State:
    scope: Scope | None = None
    advisory = False  # in an annotation that the reader only checks, and takes no type from


class RelaxStyle:
    """How the newest TVM writes Relax. An older version overrides this."""

    declared_symbols = False  # `n = T.int64()` in the body, and no TypeVar
    result_first = False  # the symbols of the result are declared before the others

    def respelled(self, call: Call, spelling: Spelling) -> Spelling:
        return spelling

    def as_read(self, call: Call) -> Call:
        """A call without the wrappers that only the version's print has."""
        return call


def scope_of(p: Printer) -> Scope | None:
    """None in a fragment, and among a module's attributes."""
    return p.state[State].scope


def define(p: Printer, variable: Variable) -> tree.Name:
    """Name a bound variable. One that is used after its branch keeps the name to the end."""
    name, scope = p.define(variable), scope_of(p)
    if scope and variable in p.escaping:
        level, outermost = p.levels[-1], scope.outermost.level
        outermost.names.append(level.names.pop())
        outermost.variables.append(level.variables.pop())
    return name


def close(p: Printer) -> list[tree.Stmt]:
    if scope := scope_of(p):
        scope.spent.update(p.levels[-1].names)
        scope.types.clear()
    return p.close()


def _declaration(p: Printer, variable: Variable, name: tree.Name) -> tree.Stmt:
    if isinstance(variable.ty, PrimType):
        return tree.Assign([name], creation(p, ScalarVar("", variable.ty)))
    return tree.AnnAssign(name, p.expr(variable.ty), None)


@EXPRESSIONS.register(Var, DataflowVar)
@IN_RELAX.register(ScalarVar)
def _undefined(p: Printer, variable: Variable) -> tree.Expr:
    """A symbolic dimension, or a free variable."""
    scope = scope_of(p)
    if scope is None:
        return p.use_undefined(variable, lambda name: _declaration(p, variable, name))
    if variable in p.ended:
        p.escaping.add(variable)
    if variable in p.escaping:  # several nested functions share it
        return _declare(p, scope.outermost, variable)
    if scope.parameters is not None:
        scope.introduced.add(variable)
        if variable in scope.parameters:
            return p.define(variable)
    return _declare(p, scope, variable)


def _declare(p: Printer, scope: Scope, variable: Variable) -> tree.Name:
    """In a signature a dimension is a TypeVar. TVM cannot read a body that redeclares one."""
    in_signature = scope.parameters is not None and not p.style[RelaxStyle].declared_symbols
    is_type_variable = (
        in_signature and isinstance(variable.ty, PrimType) and variable.dtype == "int64"
    )
    while True:
        name = p.docs[variable] = tree.Name(p.names.take(variable.name or "v"))
        scope.level.names.append(name.id)
        if is_type_variable or not (name.id in scope.reserved or name.id in p.type_variables):
            break
    scope.level.variables.append(variable)
    scope.declared.append(name.id)
    if is_type_variable:
        scope.type_variables.append(name.id)
    else:
        scope.prelude.append(_declaration(p, variable, name))
    return name
