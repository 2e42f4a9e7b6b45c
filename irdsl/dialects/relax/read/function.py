"""`@R.function`, at the top level or nested, and `@R.macro`."""

from __future__ import annotations

import re
from functools import partial

from irdsl.dialects import RELAX
from irdsl.dialects.relax.nodes import Function, SeqExpr, VarBinding
from irdsl.dialects.relax.normal import NOTHING
from irdsl.dialects.relax.operators.algebra import Fit, defined_by, erase, fit
from irdsl.dialects.relax.operators.values import as_value
from irdsl.ir.attrs import Attrs
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.traverse import rewrite
from irdsl.ir.types import ANY, Type
from irdsl.reader.context import Abandoned, Reader, Signature
from irdsl.reader.evaluate import closure, evaluate, guarded
from irdsl.reader.functions import Decorator, FunctionScope, add_attrs, decorated, define
from irdsl.reader.macros import Closure
from irdsl.reader.scope import BROKEN, MISSING, TYPE_VARIABLE
from irdsl.reader.statements import COMMON, recover, run, spoil_dimensions
from irdsl.syntax import tree
from irdsl.syntax.walk import walk

from .blocks import BLOCKS
from .builder import variable
from .frame import Body, body_of
from .statements import BINDINGS, annotation


class _SignatureReader:
    """Reads a signature, in which a name may be used before the line that declares it."""

    def __init__(self, reader: Reader, part: tree.FunctionDef) -> None:
        self.reader, self.part = reader, part
        self.early: dict[str, Variable | None] = {}
        self._declarations: dict[str, tuple[tree.Tree, tree.Expr]] | None = None

    def parameter(self, part: tree.Parameter) -> Variable:
        reader = self.reader
        if part.annotation is None or part.default or not part.name.isidentifier():
            raise reader.error(part, "a parameter is a name and a type, such as `x: R.Tensor`")
        if early := self.early.pop(part.name, None):
            return early
        self.early[part.name] = None
        ty = self.type(part.annotation)
        param = variable("", ty or ANY)
        reader.define(part.name, param, part)
        if ty is None:
            reader.scope.define(part.name, BROKEN)
        return param

    def type(self, part: tree.Expr) -> Type | None:
        """None after an error, so that the rest of the function is still read."""
        try:
            return annotation(self.reader, part)
        except (ParseError, Abandoned) as problem:
            recover(self.reader, tree.Blank(), problem)
            spoil_dimensions(self.reader, part)
            return None

    def declared_later(self, name: tree.Name, is_dimension: bool) -> object:
        if self._declarations is None:
            self._declarations = _declarations(self.part)
        if name.id in self.early or name.id not in self._declarations:
            return MISSING
        place, written = self._declarations[name.id]
        if is_dimension and not isinstance(place, tree.Parameter):  # an int64, whatever follows
            return MISSING
        self.early[name.id] = None  # its own type must not lead back to it
        at = self.reader.at
        made = self.early[name.id] = variable("", annotation(self.reader, written))
        self.reader.define(name.id, made, place, self.reader.function_level or -1)
        self.reader.at = at
        return made


def _declarations(part: tree.FunctionDef) -> dict[str, tuple[tree.Tree, tree.Expr]]:
    """The parameters, and the `n = T.int32()` and `s: R.Shape` that open the body, with types."""
    found: dict[str, tuple[tree.Tree, tree.Expr]] = {}
    for line in part.body:
        match line:
            case tree.AnnAssign(target=tree.Name() as name, value=None):
                found[name.id] = name, line.annotation
            case tree.Assign(
                targets=[tree.Name() as name],
                value=tree.Call(func=tree.Name() as dtype, args=[]),
            ) if re.search(r"\.(u?int|b?float)\d+$", dtype.id):
                found[name.id] = name, dtype
    return found | {p.name: (p, p.annotation) for p in part.parameters if p.annotation}


def read_signature(
    reader: Reader, part: tree.FunctionDef, options: dict[str, object], frame: type[Body] = Body
) -> Signature:
    nested, pure = isinstance(reader.frame, Body), bool(options["pure"])
    body, header = (
        frame(STATEMENTS, reader.frame, bool(options["normalize"])),
        _SignatureReader(reader, part),
    )
    scope = FunctionScope(reader, part, body)
    with scope.entered():
        body.declared_later = header.declared_later
        for parameter in part.parameters:  # a parameter hides the TypeVar of its name
            if reader.scope.values.get(parameter.name) is TYPE_VARIABLE:
                reader.scope.define(parameter.name, MISSING)
        params = tuple([header.parameter(parameter) for parameter in part.parameters])
        declared = part.returns and header.type(part.returns)
        body.declared_later = None
    types = tuple([param.ty for param in params])

    def read_body() -> Function:
        failures, own = reader.failures, set(defined_by(types))
        body.builder.symbols |= own
        with scope.entered():
            run(reader, part.body)
        if body.result is None and reader.failures == failures:
            reader.report(reader.error(part.name, "a Relax function must end with a `return`"))
        span = reader.span(part)._replace(start=part.body[0].start)
        sequence = guarded(
            reader, part.body[-1], body.builder.sequence, body.result or NOTHING, span
        )
        if body.result is None:
            result = declared or ANY
        elif declared and not (body.builder.normalize and fit(declared, sequence.ty) == Fit.ALWAYS):
            result = declared
        else:
            result = erase(sequence.ty, own)
        public = not (nested or options["private"])
        if options["private"] and "global_symbol" in body.attrs:
            raise reader.error(part.name, "a private function cannot have a global_symbol")
        attrs = Attrs(({"global_symbol": part.name.id} if public else {}) | body.attrs)
        return Function(params, sequence, result, pure, attrs)

    ty = FuncType(types, declared or ANY, pure)
    return Signature(lambda: ty, ty.ret, read_body)


def _nested(reader: Reader, part: tree.FunctionDef) -> None:
    """A local function is bound to a variable, through which it may call itself."""
    body, name = body_of(reader), part.name
    if not part.decorators:
        raise reader.error(name, "a function inside a Relax function needs @R.function")
    signature = decorated(reader, part)
    if not isinstance(signature, Signature):
        return reader.define(name.id, signature, name)
    var = body.builder.new_variable(name.id, signature.ty(), reader.span(name))
    reader.define(name.id, var, name)
    function = define(reader, part, signature)
    if not isinstance(function, Function):
        raise reader.error(name, "a T.prim_func belongs in the module, not in a Relax function")
    final = var.replace(ty=function.ty)  # the body may tell more about the result
    if any(type(used) is tree.Name and used.id == name.id for s in part.body for used in walk(s)):
        function = rewrite(function, {var: final}.get)
    body.builder.bindings.append(VarBinding(final, function, span=reader.span(part)))
    reader.scope.define(name.id, final)


@RELAX.contextual("func_attr")
def _func_attr(reader: Reader, attrs: dict[str, object]) -> None:
    add_attrs(body_of(reader).attrs, attrs)


def _read_macro(reader: Reader, part: tree.FunctionDef, options: dict[str, object]) -> Closure:
    *statements, last = part.body
    if not isinstance(last, tree.Return) or last.value is None:
        raise reader.error(last, "a Relax macro must end by returning a value")
    expand = partial(_expand, statements=statements, result=last.value)
    return closure(reader, part, expand, bool(options["hygienic"]))


def _expand(reader: Reader, statements: list[tree.Stmt], result: tree.Expr) -> SeqExpr:
    body = body_of(reader)
    outer = body.value, body.annotation
    body.branch_depth += 1
    try:
        with body.builder.nested():
            run(reader, statements)
            value: Expr = guarded(reader, result, as_value, evaluate(reader, result))
            return body.builder.sequence(value, None)
    finally:
        body.branch_depth -= 1
        body.value, body.annotation = outer


STATEMENTS = {**COMMON, **BINDINGS, **BLOCKS, tree.FunctionDef: _nested}
RELAX.define(
    {
        "function": Decorator(
            read_signature, pure=True, private=False, check_well_formed=True, normalize=True
        ),
        "macro": Decorator(_read_macro, hygienic=True),
    }
)
