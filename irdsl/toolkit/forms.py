"""What every derived syntax shares: a class's fields by their roles, and its variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Expr, Statement, Variable
from irdsl.ir.fields import REQUIRED, Field, IRError
from irdsl.ir.node import Node
from irdsl.ir.scope import scoping
from irdsl.ir.types import ANY, Type
from irdsl.printer import Printer
from irdsl.reader.bodies import body_of
from irdsl.reader.context import Reader
from irdsl.syntax import tree


class Form:
    """A class's `binder` defines variables, its `bodies` hold statements or the expression that
    those are bound in, and its `arguments` are all the other fields."""

    def __init__(self, cls: type[Node]) -> None:
        order = scoping(cast(type, cls))
        binders, self.bodies = (order.binders, order.bodies) if order else ((), ())
        self.cls, self.binder = cls, binders[0] if binders else None
        self.build: Callable[..., Node] = cls
        kind = self.binder.form.item if self.binder else Variable
        if len(binders) > 1 or not (kind and issubclass(kind, Variable)):
            raise self.unfit("at most one binds() field, of variables")
        if self.binder and not kind.type_key:
            raise self.unfit("a concrete class of variables in its binds() field")
        self.variable_class = kind
        self.arguments = [
            it
            for it in cls.declared
            if it.name in cls.positional and it not in (*binders, *self.bodies)
        ]

    def unfit(self, needs: str) -> TypeError:
        return TypeError(f"for this syntax, {self.cls.__name__} needs {needs}")

    def variable(self, ty: Type | None) -> Variable:
        """A nameless variable, which takes its name from its target."""
        build: Callable[..., Variable] = self.variable_class
        if ty is None and self.binder and self.needs_type():
            raise IRError(f"give the variable's type, as {self.binder.name}=TYPE")
        has_type = ty is not None and "ty" in self.variable_class.positional
        return build(name="", ty=ty) if has_type else build(name="")

    def needs_type(self) -> bool:
        return any(
            it.name == "ty" and it.default is REQUIRED for it in self.variable_class.declared
        )

    def usual_type(self, fields: Mapping[str, object]) -> Type | None:
        """A bound variable has the type of the first operand, unless the text says otherwise."""
        for field in self.arguments:
            item, value = field.form.item, fields.get(field.name)
            first = value[0] if isinstance(value, tuple | list) and value else value
            if item and issubclass(item, Expr) and first not in (None, (), []):
                operand = first if isinstance(first, item) else item.convert(first)
                return operand.ty if isinstance(operand, Expr) and operand.ty is not ANY else None
        return None

    def bound(self, variables: Sequence[Variable]) -> dict[str, object]:
        """The binder's field."""
        if self.binder is None:
            return {}
        return {self.binder.name: tuple(variables) if self.binder.form.many else variables[0]}

    def variables(self, node: Node) -> tuple[Variable, ...]:
        value = getattr(node, self.binder.name) if self.binder else ()
        return value if isinstance(value, tuple) else (value,)

    def would_make(self, variable: Variable, ty: Type | None) -> bool:
        """Whether the reader, given this type, makes a variable like this one."""
        names = [it.name for it in variable.compared]
        if type(variable) is not self.variable_class or set(names) - {"ty"}:
            return False
        if ty is None and self.needs_type():
            return False
        return not names or structural_equal(variable.ty, self.variable(ty).ty)

    def fields(self, node: Node) -> dict[str, object]:
        return {it.name: getattr(node, it.name) for it in self.arguments}


def body_value(reader: Reader, field: Field, stmts: list[Node]) -> object:
    return tuple(stmts) if field.form.many else body_of(reader).join(stmts)


def holds_statements(field: Field) -> bool:
    return field.form.item is not None and issubclass(field.form.item, Statement)


def print_body(p: Printer, body: Node | tuple[Node, ...]) -> list[tree.Stmt]:
    """Print a body into the open block, and close that."""
    for statement in body if isinstance(body, tuple) else (body,):
        p.statement(statement)
    return p.close()
