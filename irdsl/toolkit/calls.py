"""The syntax of a node as a call, as the header of a `with` or `for`, or as a decorator."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from irdsl.ir.errors import counted, suggestion
from irdsl.ir.expr import BaseFunc, Statement, Variable
from irdsl.ir.fields import REQUIRED, Field, IRError
from irdsl.ir.node import Node
from irdsl.ir.traverse import child_fields
from irdsl.ir.types import ANY, Type
from irdsl.printer import Printer, by_fields, identifier, one_or_tuple
from irdsl.reader.bodies import Body, Header, Variables, body_of
from irdsl.reader.context import Handler, Reader, Signature
from irdsl.reader.evaluate import evaluate, guarded
from irdsl.reader.functions import Decorator, FunctionScope
from irdsl.reader.library import as_type, type_or_dtype
from irdsl.reader.macros import Closure
from irdsl.syntax import tree

from .forms import Form, body_value, holds_statements, print_body

if TYPE_CHECKING:
    import inspect


class CallSyntax(Form):
    """Required fields are positional, and the others keywords. Bound variables are the target of
    a statement, the parameters of a function, or in an expression those of a lambda.

    A keyword with the binder's name gives the variables' type, where that is not the usual one.
    """

    def __init__(self, cls: type[Node], path: str, keyword: str = "with") -> None:
        super().__init__(cls)
        self.path, self.keyword = path, keyword
        self.inside: list[Field] = []  # the fields that a lambda gives
        if not issubclass(cls, Statement | BaseFunc):
            holders = [it for it in self.arguments if it.name in child_fields(cls.declared)]
            self.inside = [*(self.bodies or holders)] if self.binder else []
            own = (it for it in cls.declared if it in (*self.arguments, *self.bodies))
            self.arguments, self.bodies = [it for it in own if it not in self.inside], ()
        if len(self.bodies) > 1 or not all(map(holds_statements, self.bodies)):
            raise self.unfit("at most one body, of statements")
        if keyword == "for" and not (self.binder and self.bodies):
            raise self.unfit("a binds() field and a body")

    @property
    def __signature__(self) -> inspect.Signature:
        """For editors, which list the arguments, and for patterns, which are checked against it."""
        from inspect import Parameter, Signature

        required = [it.name for it in self.arguments if it.default is REQUIRED]
        required += [it.name for it in self.inside[:1]]  # the lambda
        options = {it.name: it.default for it in self.arguments if it.default is not REQUIRED}
        kind = Parameter.POSITIONAL_OR_KEYWORD
        parameters = [Parameter(name, kind) for name in ("reader", *required)]
        parameters += [Parameter(name, kind, default=it) for name, it in options.items()]
        if self.binder and "ty" in self.variable_class.positional:
            parameters.append(Parameter(self.binder.name, Parameter.KEYWORD_ONLY, default=None))
        return Signature(parameters)

    def __call__(self, reader: Reader, /, *args: object, **options: object) -> Node | Header:
        function = None
        if self.inside:
            if not (args and isinstance(function := args[-1], Closure)):
                raise IRError(f"the last positional argument of {self.path} is a lambda")
            args = args[:-1]
        written = options.pop(self.binder.name, None) if self.binder else None
        fields = self._given(args, options)
        if not (self.binder or self.bodies):
            return self.build(**fields)
        ty = self.usual_type(fields) if written is None else type_or_dtype(written)
        if isinstance(function, Closure):
            return self._with_lambda(reader, fields, ty, function)
        return self._header(reader, fields, ty)

    def _given(self, args: tuple[object, ...], options: dict[str, object]) -> dict[str, object]:
        names = [it.name for it in self.arguments]
        if len(args) > len(names):
            raise IRError(f"{self.path} takes at most {counted(len(names), 'argument')}")
        for name in options:
            if name not in names:
                raise IRError(f"{self.path} has no argument '{name}'{suggestion(name, names)}")
            if name in names[: len(args)]:
                raise IRError(f"'{name}' is given twice")
        fields = dict(zip(names, args, strict=False)) | options
        for field in self.arguments:
            if field.default is REQUIRED and field.name not in fields:
                raise IRError(f"{self.path} needs the argument '{field.name}'")
        return fields

    def _with_lambda(
        self, reader: Reader, fields: dict[str, object], ty: Type | None, function: Closure
    ) -> Node:
        variables = [self.variable(ty) for _ in function.parameter_names]
        if len(variables) != 1 and not (self.binder and self.binder.form.many):
            raise IRError(f"the lambda of {self.path} has one parameter")
        result = function.function(reader, *variables)
        results = result if len(self.inside) > 1 and isinstance(result, tuple) else (result,)
        if len(results) != len(self.inside):
            raise IRError(f"the lambda of {self.path} gives {len(self.inside)} values")
        inside = {it.name: value for it, value in zip(self.inside, results, strict=True)}
        return self.build(**fields, **inside, **self.bound(variables))

    def _header(self, reader: Reader, fields: dict[str, object], ty: Type | None) -> Header:
        variables: list[Variable] = []
        at, is_many = reader.at, self.binder and self.binder.form.many

        def make(count: int) -> list[Variable]:
            variables[:] = [self.variable(ty) for _ in range(count)]
            return variables

        def finish(stmts: list[Node]) -> Node:
            body = {it.name: body_value(reader, it, stmts) for it in self.bodies}
            return self.build(**fields, **body, **self.bound(variables))

        value = Variables(make) if is_many else make(1)[0] if self.binder else None
        if self.bodies:
            return Header(finish, value, keyword=self.keyword)
        return Header(None, value, lambda: body_of(reader).emit(reader, finish([]), at))

    def decorator(self, statements: Mapping[type, Handler]) -> Decorator:
        """A field `name` takes the name of the `def`, and the other arguments are options."""
        if not (self.bodies and (self.binder is None or self.binder.form.many)):
            raise self.unfit("a body, and a tuple of variables as its binds() field")
        options = {it.name: it.default for it in self.arguments}
        options |= {"name": REQUIRED} if "name" in options else {}
        return Decorator(partial(self._read_signature, statements), **options)

    def _read_signature(
        self,
        statements: Mapping[type, Handler],
        reader: Reader,
        part: tree.FunctionDef,
        options: dict[str, object],
    ) -> Signature:
        if part.returns or (part.parameters and not self.binder):
            what = "result type" if part.returns else "parameters"
            raise reader.error(part.returns or part.name, f"a @{self.path} has no {what}")
        given = {name: value for name, value in options.items() if value is not REQUIRED}
        fields = self._given((), ({"name": part.name.id} if "name" in options else {}) | given)
        scope = FunctionScope(reader, part, Body(statements))
        with scope.entered():
            params = [self._read_parameter(reader, it) for it in part.parameters]

        def build(stmts: list[Node]) -> Node:
            body = {it.name: body_value(reader, it, stmts) for it in self.bodies}
            return self.build(**fields, **body, **self.bound(params))

        def define() -> BaseFunc:
            with scope.entered():
                stmts = body_of(reader).collect(reader, part.body)
                function: BaseFunc = guarded(reader, part.name, build, stmts)
            return function

        return Signature(lambda: ANY, ANY, define)

    def _read_parameter(self, reader: Reader, part: tree.Parameter) -> Variable:
        if part.default or not part.name.isidentifier():
            raise reader.error(part, "a parameter is a plain name, with no default")
        if part.annotation and "ty" not in self.variable_class.positional:
            raise reader.error(part.annotation, f"a parameter of a @{self.path} has no type")
        if not part.annotation and self.needs_type():
            raise reader.error(part, f"a parameter of a @{self.path} needs a type")
        written = part.annotation and evaluate(reader, part.annotation)
        ty = part.annotation and guarded(reader, part.annotation, as_type, written)
        param: Variable = guarded(reader, part, self.variable, ty)
        reader.define(part.name, param, part)
        return param

    def _call(self, p: Printer, node: Node, *last: object) -> tree.Call | None:
        """None if the variables would not read back as they are."""
        fields, variables = self.fields(node), self.variables(node)
        options = {it.name: fields[it.name] for it in self.arguments if _is_set(it, fields)}
        if not all(self.would_make(it, self.usual_type(fields)) for it in variables):
            ty = variables[0].ty
            if not (self.binder and all(self.would_make(it, ty) for it in variables)):
                return None
            options[self.binder.name] = ty
        required = [fields[it.name] for it in self.arguments if it.default is REQUIRED]
        return p.call(self.path, *required, *last, **options)

    def print(self, p: Printer, node: Node) -> tree.Expr:
        def inside() -> tree.Expr:
            return one_or_tuple([p.value(getattr(node, it.name)) for it in self.inside])

        function = [p.function_of(self.variables(node), inside)] if self.inside else []
        return self._call(p, node, *function) or by_fields(p, node)

    def print_statement(self, p: Printer, node: Node, *first: tree.Expr) -> None:
        variables = self.variables(node)
        can_name = all([p.can_define(it) for it in variables])  # noqa: C419 (each call notes one)
        if not (can_name and (call := self._call(p, node))):
            return p.emit(tree.ExprStmt(by_fields(p, node)))
        call.args[:0] = first
        if self.bodies:
            p.open()
        target = one_or_tuple([p.define(it) for it in variables]) if variables else None
        if not self.bodies:
            return p.emit(tree.Assign([target], call) if target else tree.ExprStmt(call))
        body = print_body(p, getattr(node, self.bodies[0].name))
        if self.keyword == "for":
            return p.emit(tree.For(target or tree.Tuple([]), call, body))
        p.emit(tree.With([(call, target)], body))

    def print_function(self, p: Printer, function: BaseFunc, name: str) -> tree.Stmt:
        fields, params = self.fields(function), self.variables(function)
        if not all(self.would_make(it, it.ty) for it in params):
            return tree.Assign([tree.Name(name)], by_fields(p, function))
        own = fields.get("name")
        name = identifier(own) if own and isinstance(own, str) and not p.module else name
        shown = [it.name for it in self.arguments if it.default is REQUIRED or _is_set(it, fields)]
        options = {it: fields[it] for it in shown if it != "name"}
        options |= {"name": own} if "name" in fields and own != name else {}
        decorator = p.call(self.path, **options) if options else p.paths[self.path]
        with p.function():
            p.open()
            parameters = [self._parameter(p, it) for it in params]
            body = print_body(p, getattr(function, self.bodies[0].name))
        return tree.FunctionDef([decorator], tree.Name(name), [], parameters, None, body)

    def _parameter(self, p: Printer, param: Variable) -> tree.Parameter:
        annotation = None if self.would_make(param, None) else p.expr(param.ty)
        return tree.Parameter(p.define(param).id, annotation, None)


def _is_set(field: Field, fields: Mapping[str, object]) -> bool:
    """Whether an optional field has another value than its default."""
    value, default = fields[field.name], field.default
    return default is not REQUIRED and (type(value), value) != (type(default), default)


def undeclared_syntax(cls: type[Node]) -> CallSyntax | None:
    """The syntax `with I.node("key", ...)` of a statement that has a body, if that fits it."""
    try:
        syntax = CallSyntax(cls, "I.node")
    except TypeError:
        return None
    return syntax if issubclass(cls, Statement) and syntax.bodies else None
