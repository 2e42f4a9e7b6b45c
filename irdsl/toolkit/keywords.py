"""The syntax of a node as one of Python's own operators or statements."""

from __future__ import annotations

from typing import ClassVar

from irdsl.ir.expr import Statement, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.printer import EXPRESSIONS, Printer, by_fields
from irdsl.reader.bodies import body_of, read_assign
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import evaluate, name_value
from irdsl.reader.operators import BINARY, UNARY
from irdsl.reader.values import MetaVar
from irdsl.syntax import tree

from .forms import Form, body_value, holds_statements, print_body

UNARY_SIGNS = {name: sign for sign, (name, _) in UNARY.items()}
OPERATOR_SIGNS = {*BINARY, *UNARY_SIGNS}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


class OperatorSyntax:
    """`a + b` or `-a`. Between literals Python would compute it, so there it is written as the
    class's earlier syntax, if it has one."""

    def __init__(self, cls: type[Node], sign: str) -> None:
        form = Form(cls)
        operand = form.arguments[0].form.item if form.arguments else None
        count = 1 if sign in UNARY_SIGNS else 2
        if len(cls.positional) != count or not (operand and issubclass(operand, Node)):
            raise form.unfit("only its operands as fields")
        self.sign, self.operand = sign, operand
        self.otherwise = EXPRESSIONS.rules.get(cls, by_fields)

    def print(self, p: Printer, node: Node) -> tree.Expr:
        docs = [p.value(getattr(node, name)) for name in node.positional]
        literals = [isinstance(doc, tree.Constant) for doc in docs]
        if all(literals) or (literals[0] and self.sign in ("and", "or")):
            return self.otherwise(p, node)
        if self.sign in UNARY_SIGNS:
            return tree.Unary(UNARY_SIGNS[self.sign], docs[0])
        if self.sign in COMPARISONS:
            return tree.Compare([self.sign], docs)
        return tree.Binary(self.sign, docs[0], docs[1])


class KeywordSyntax(Form):
    """A statement with one operand."""

    part: ClassVar[type[tree.Stmt]]
    body_counts: ClassVar[tuple[int, ...]] = (0,)

    def __init__(self, cls: type[Node]) -> None:
        super().__init__(cls)
        if not issubclass(cls, Statement) or len(self.arguments) != 1:
            raise self.unfit("to be a Statement with one operand")
        if len(self.bodies) not in self.body_counts or not all(map(holds_statements, self.bodies)):
            raise self.unfit(f"{' or '.join(map(str, self.body_counts))} bodies")
        binds_one = self.binder is not None and not self.binder.form.many
        if binds_one != (self.part is tree.Assign) or (self.binder and not binds_one):
            raise self.unfit("one bound variable" if self.part is tree.Assign else "no binds()")
        self.operand = self.arguments[0].name

    def read(self, reader: Reader, part: tree.Stmt) -> None:
        assert isinstance(part, tree.Return | tree.If | tree.While)
        operand = part.value if isinstance(part, tree.Return) else part.test
        fields = {self.operand: operand and evaluate(reader, operand)}
        frame = body_of(reader)
        blocks = [getattr(part, name, []) for name in ("body", "orelse")]
        if any(blocks[len(self.bodies) :]):
            raise IRError("this statement has no `else`")
        for field, block in zip(self.bodies, blocks, strict=False):
            is_absent = field.form.optional and not block
            stmts = frame.nested(reader, block)
            fields[field.name] = None if is_absent else body_value(reader, field, stmts)
        frame.emit(reader, self.build(**fields), part)

    def print(self, p: Printer, node: Node) -> None:
        operand = getattr(node, self.operand)
        if self.part is tree.Return:
            return p.emit(tree.Return(None if operand is None else p.value(operand)))
        test, blocks = p.value(operand), []
        for field in self.bodies:
            p.open()
            blocks.append(print_body(p, getattr(node, field.name) or ()))
        body, orelse = [*blocks, []][:2]
        p.emit(tree.If(test, body, orelse) if self.part is tree.If else tree.While(test, body))


class _Return(KeywordSyntax):
    part = tree.Return


class _If(KeywordSyntax):
    part, body_counts = tree.If, (1, 2)


class _While(KeywordSyntax):
    part, body_counts = tree.While, (1,)


class _Assignment(KeywordSyntax):
    part = tree.Assign

    def read(self, reader: Reader, part: tree.Stmt) -> None:
        assert isinstance(part, tree.Assign)
        read_assign(reader, part, self._bind)

    def _bind(self, reader: Reader, target: tree.Name, value: object) -> None:
        in_scope = reader.scope.values.values()
        is_declaration = isinstance(value, Variable) and not any(value is it for it in in_scope)
        if is_declaration or isinstance(value, MetaVar):
            return name_value(reader, target, value.value if isinstance(value, MetaVar) else value)
        fields = {self.operand: value}
        variable = self.variable(self.usual_type(fields))
        body_of(reader).emit(reader, self.build(**fields, **self.bound([variable])), reader.at)
        reader.define(target.id, variable, target)

    def print(self, p: Printer, node: Node) -> None:
        (variable,) = self.variables(node)
        usual = self.would_make(variable, self.usual_type(self.fields(node)))
        if not (usual and p.can_define(variable)):
            return p.emit(tree.ExprStmt(by_fields(p, node)))
        value = p.value(getattr(node, self.operand))
        p.emit(tree.Assign([p.define(variable)], value))


KEYWORDS: dict[str, type[KeywordSyntax]] = {
    "=": _Assignment,
    "return": _Return,
    "if": _If,
    "while": _While,
}
