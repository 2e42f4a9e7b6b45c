"""What makes Relax ill-formed, or suspect."""

from __future__ import annotations

from collections.abc import Iterable

from irdsl.dialects import RELAX
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.dialects.tir.purity import is_pure_kernel
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, GlobalVar, MetadataRef, Op, PrimExpr, Tuple, TupleGetItem, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.scope import Visit
from irdsl.ir.span import Span
from irdsl.ir.tensor_types import FuncType, ShapeExpr, ShapeType, TensorType
from irdsl.ir.types import AnyType, TupleType, Type, is_void_type
from irdsl.verify.checker import CHECKERS, Checker, Note

from . import nodes as relax
from .nodes import DTensorType
from .normal import NOTHING
from .operators import calls, table
from .operators.algebra import Fit, defined_by, fit
from .operators.kernels import check_kernel_call
from .operators.operator import PREFIX
from .operators.shapes import alike

RELAX.codes |= {
    "type-mismatch": "An operator or a function cannot take these arguments.",
    "fits-only-empty": "A call's operands fit only if a symbolic size is 0.",
    "wrong-annotation": "A binding's annotation contradicts its value.",
    "wrong-result": "A function returns something other than it declares.",
    "impossible-cast": "A match_cast can never succeed.",
    "impure-call": "An impure call stands in a pure function or in a dataflow block.",
    "misplaced": "A variable, a branch or a function stands where Relax allows none.",
    "not-normalized": "A nested expression is not bound to a variable.",
    "unbound-result": "A call gives a value, but stands as a statement.",
    "unused-binding": "A binding's value is never used.",
    "symbol-mismatch": "A function's global_symbol is not its name in the module.",
}

FORCE_PURE = "relax.force_pure"
KERNEL_CALLS = ("relax.call_tir", "relax.call_tir_inplace", "relax.call_tir_with_grad")
_NOT_OPERANDS = (relax.Call, relax.If, relax.SeqExpr, relax.Function, TupleGetItem)


class RelaxChecker(Checker):
    def __init__(self, module: IRModule | None = None, complete: bool = True) -> None:
        super().__init__(module, complete)
        self.in_dataflow = False
        self.pure_function: relax.Function | None = None
        # Variables whose types come from a mistake. Nothing is concluded from them.
        self.doubtful: set[Variable] = set()
        self.failed_calls: set[relax.Call] = set()
        self.removable: list[Variable] = []
        self.purity: dict[PrimFunc, bool] = {}
        self.values: dict[Variable, Expr] = {}
        self.seen_types: set[Type] = set()
        self.bare_call: Expr | None = None

    def escape(self, var: Variable) -> str:
        self.doubtful.add(var)
        hint = "; pass it to R.output" if var.in_dataflow else ""
        return super().escape(var) + hint

    def undefined(self, var: Variable) -> str:
        if isinstance(var, PrimExpr):
            return (
                f"the symbolic variable '{var.name}' is not defined: it must be a whole "
                "dimension of a parameter or of a match_cast"
            )
        return super().undefined(var)

    def function(self, function: relax.Function) -> Visit:
        forced = bool(function.attrs.get(FORCE_PURE))
        if forced and not function.is_pure:
            self.error(
                "impure-call", f"a function with pure=False cannot have the attribute {FORCE_PURE}"
            )
        symbol = function.attrs.get("global_symbol", self.function_name)
        if self.function_name not in (None, symbol) and len(self.parents) == 1:
            message = f"the function '{self.function_name}' has the global_symbol '{symbol}'"
            self.error("symbol-mismatch", message)
        self.targets(function.attrs)
        self.distinct(function.params)
        outer = self.in_dataflow, self.pure_function, self.removable
        self.in_dataflow, self.removable = False, []
        self.pure_function = function if function.is_pure and not forced else None
        outer_variables = bool(self.live)
        with self.scoped("function"):
            for param in function.params:
                self.bind(param)
            self.define_symbols(param.ty for param in function.params)
            # No statement that was left out could define a variable of the signature.
            complete, self.complete = self.complete, self.complete or not outer_variables
            yield from (param.ty for param in function.params)
            self.complete = complete
            yield function.ret_ty
            yield function.body
        self.check_result(function)
        for var in self.removable if self.complete else ():
            if var not in self.used and not var.name.startswith("_") and var not in self.doubtful:
                self.warn("unused-binding", f"'{var.name}' is never used", var.span)
        self.in_dataflow, self.pure_function, self.removable = outer

    def check_result(self, function: relax.Function) -> None:
        result = function.body.body
        if result is NOTHING and not self.complete:  # its `return` may be what was left out
            return
        if fit(function.ret_ty, result.ty) == Fit.NEVER and not self.is_doubtful(result):
            message = f"the function returns {show(result.ty)}, not {show(function.ret_ty)}"
            self.warn("wrong-result", message, self.result_place(function.body, function.span))

    def result_place(self, body: relax.SeqExpr, whole: Span | None) -> Span | None:
        """Where a body's result stands. A variable has no span for that, so it is the last line."""
        if not isinstance(body.body, Variable) and body.body.span:
            return body.body.span
        if whole is None:
            return None
        source, start, end = whole
        while end > start and source.text[end - 1].isspace():
            end -= 1
        line = max(start, source.line_bounds(end)[0])
        return Span(source, end - len(source.text[line:end].lstrip()), end)

    def define_symbols(self, types: Iterable[Type]) -> None:
        for var in defined_by(types):
            self.define(var, again=True)

    def bind(self, var: Variable) -> None:
        if var.in_dataflow and not self.in_dataflow:
            self.error(
                "misplaced",
                f"the dataflow variable '{var.name}' is defined outside a dataflow block",
            )
        self.define(var)

    def sequence(self, body: relax.SeqExpr) -> Visit:
        whole = self.place
        yield from body.blocks
        self.place = self.result_place(body, whole)
        yield from self.operands([body.body])

    def dataflow(self, block: relax.DataflowBlock) -> Visit:
        outer, self.in_dataflow = self.in_dataflow, True
        yield from block.bindings
        self.in_dataflow = outer
        self.end((it.var for it in block.bindings if it.var.in_dataflow), "dataflow block")

    def binding(self, binding: relax.VarBinding) -> Visit:
        var, value = binding.var, binding.value
        self.values[var] = value
        if var.span and var.span == binding.span and var.name == "_":  # written with no target
            self.bare_call = value
        if isinstance(value, PrimFunc):
            self.error(
                "misplaced", "a PrimFunc cannot stand inside a Relax function; put it in the module"
            )
            self.bind(var)
        elif isinstance(value, relax.Function):
            self.bind(var)  # first, since it may call itself
            yield value
        else:
            yield value
            self.bind(var)
        if value in self.failed_calls or self.is_doubtful(value):
            self.doubtful.add(var)
        elif fit(var.ty, value.ty) == Fit.NEVER:
            self.contradiction(var.ty, value.ty)
            self.doubtful.add(var)
        if not isinstance(var.ty, FuncType):
            yield var.ty
        if not _has_effect(value):
            self.removable.append(var)

    def match_cast(self, binding: relax.MatchCast) -> Visit:
        yield binding.value
        self.define_symbols([binding.ty])
        yield binding.ty
        self.bind(binding.var)
        given = binding.value.ty
        if fit(given, binding.ty) == Fit.NEVER and not self.is_doubtful(binding.value):
            self.error("impossible-cast", f"{show(given)} can never match {show(binding.ty)}")
            self.doubtful.add(binding.var)
        elif not alike(binding.var.ty, binding.ty):
            self.contradiction(binding.var.ty, binding.ty)
            self.doubtful.add(binding.var)

    def contradiction(self, annotated: Type, inferred: Type) -> None:
        self.error(
            "wrong-annotation",
            f"the annotation says {show(annotated)}, but the value is {show(inferred)}",
        )

    def is_doubtful(self, value: Expr) -> bool:
        if isinstance(value, Tuple):
            return any(map(self.is_doubtful, value.fields))
        if isinstance(value, TupleGetItem):
            return value.tuple_value in self.doubtful
        if isinstance(value, relax.If):
            return any(self.is_doubtful(it.body) for it in (value.true_branch, value.false_branch))
        return value in self.doubtful

    def is_omitted(self, value: Expr) -> bool:
        """Whether an operand holds a constant whose type was left out with the metadata table."""
        if isinstance(value, Tuple):
            return any(map(self.is_omitted, value.fields))
        bound = self.values.get(value) if isinstance(value, Variable) else value
        is_vague = isinstance(value.ty, TensorType) and value.ty.dims is None
        return is_vague and isinstance(bound, MetadataRef)

    def branches(self, node: relax.If) -> Visit:
        if self.in_dataflow:
            self.error("misplaced", "an `if` cannot stand in a dataflow block", self.name("if"))
        yield from self.operands([node.cond])
        outer, self.in_dataflow = self.in_dataflow, False
        for branch in (node.true_branch, node.false_branch):
            with self.scoped("branch"):
                yield branch
        self.in_dataflow = outer

    def operands(self, values: Iterable[Expr]) -> Visit:
        for value in values:
            if isinstance(value, _NOT_OPERANDS):
                kind = type(value).__name__
                self.error(
                    "not-normalized",
                    f"a nested {kind} must be bound to a variable first",
                    value.span,
                )
            yield value

    def items(self, node: Tuple) -> Visit:
        return self.operands(node.fields)

    def call(self, call: relax.Call) -> Visit:
        yield from self.operands((call.op, *call.args))
        yield from call.ty_args
        if isinstance(call.op, Op) and table.lookup_op(call.op.name) is None:
            self.unknown_operator("R", call.op.name.removeprefix(PREFIX))
            if isinstance(call.ty, AnyType):
                self.failed_calls.add(call)
            return
        if _calls_kernel(call) and len(call.args) > 1 and isinstance(call.args[1], Variable):
            message = "a kernel's arguments are written out, as in (x, y), not held in a variable"
            self.error("misplaced", message, self.name(call.args[1].name))
        if (self.in_dataflow or self.pure_function) and not self.is_pure(call):
            self.check_effect(call)
        from_faulty = isinstance(call.op, GlobalVar) and call.op.name in self.unread
        if not self.check_types(call) or (from_faulty and isinstance(call.ty, AnyType)):
            self.failed_calls.add(call)

    def kernel(self, callee: Expr) -> PrimFunc | None:
        found = (
            isinstance(callee, GlobalVar) and self.module and self.module.functions.get(callee.name)
        )
        return found if isinstance(found, PrimFunc) else None

    def is_pure(self, call: relax.Call) -> bool:
        """A PrimFunc's signature does not say whether it is pure. Its body does."""
        if kernel := self.kernel(call.op):
            if kernel not in self.purity:
                self.purity[kernel] = is_pure_kernel(kernel)
            return self.purity[kernel]
        return calls.is_pure(call)

    def check_effect(self, call: relax.Call) -> None:
        impure = f"{_callee_name(call)} is impure"
        if self.in_dataflow:
            self.error("impure-call", f"{impure}, so it cannot stand in a dataflow block")
        elif function := self.pure_function:
            fix = f"the function needs pure=False, or the attribute {FORCE_PURE}"
            self.error(
                "impure-call",
                f"{impure}, so {fix}",
                notes=[("the function is here", function.span)],
            )

    def check_types(self, call: relax.Call) -> bool:
        """Whether the call's type can be trusted."""
        excused = bool(self.doubtful) and any(map(self.is_doubtful, (call.op, *call.args)))
        try:
            inferred, unless_empty = calls.infer_nonempty(call, self.values.get)
            self.check_kernel(call)
        except IRError as error:
            if any(map(self.is_omitted, call.args)):
                return True
            if not excused:
                self.error("type-mismatch", str(error), notes=self.definitions(call))
            return False
        if unless_empty and not excused:
            message = f"{unless_empty}; it fits only if a size is 0"
            self.warn("fits-only-empty", message, notes=self.definitions(call))
        if excused:
            return fit(call.ty, inferred) != Fit.NEVER and not isinstance(call.ty, AnyType)
        if call is self.bare_call and not is_void_type(inferred):
            self.error(
                "unbound-result", f"this call gives {show(inferred)}, which must be bound to a name"
            )
        elif fit(call.ty, inferred) == Fit.NEVER:
            self.contradiction(call.ty, inferred)
        else:
            return True
        return False

    def check_kernel(self, call: relax.Call) -> None:
        if _calls_kernel(call) and (kernel := self.kernel(call.args[0])):
            try:
                check_kernel_call(call, kernel.ty)
            except IRError as error:
                raise IRError(f"the call does not fit its kernel: {error}") from None

    def definitions(self, call: relax.Call) -> list[Note]:
        """The callee, or else the operands, as further places of a finding about a call."""
        for value in (call.op, *call.args[:1]):
            if isinstance(value, GlobalVar):
                return self.definition(value.name)
        named = dict.fromkeys(arg for arg in call.args[:3] if isinstance(arg, Variable))
        return [(f"'{var.name}' is {show(var.ty)}", var.span) for var in named]

    def tensor_type(self, ty: TensorType) -> Visit:
        if isinstance(ty.shape, Variable) and ty.shape.in_dataflow:
            message = f"the dataflow variable '{ty.shape.name}' cannot be a tensor's shape"
            if self.is_first(ty.shape):
                self.error("misplaced", message)
        return ty.dims or filter(None, [ty.shape])

    def tuple_type(self, ty: TupleType) -> Visit:
        """Tuples of tuples share their parts, which need one look only."""
        seen = ty in self.seen_types
        self.seen_types.add(ty)
        return () if seen else ty.fields

    def function_type(self, ty: FuncType) -> Visit:
        with self.scoped("function type"):
            self.define_symbols(ty.params or ())
            yield ty.ret

    visits = {  # noqa: RUF012
        relax.Function: function,
        relax.SeqExpr: sequence,
        relax.DataflowBlock: dataflow,
        relax.VarBinding: binding,
        relax.MatchCast: match_cast,
        relax.If: branches,
        relax.Call: call,
        relax.Constant: lambda self, node: (),
        relax.ExternFunc: lambda self, node: (),
        Tuple: items,
        TupleGetItem: lambda self, node: self.operands([node.tuple_value]),
        ShapeExpr: lambda self, node: node.values,
        TensorType: tensor_type,
        DTensorType: lambda self, ty: [ty.tensor_ty],
        ShapeType: lambda self, ty: ty.values or (),
        FuncType: function_type,
        TupleType: tuple_type,
    }


_LOOSE = (*RelaxChecker.visits, relax.BindingBlock, relax.Var, relax.DataflowVar)
CHECKERS.add(dict.fromkeys(_LOOSE, RelaxChecker))


def _calls_kernel(call: relax.Call) -> bool:
    return isinstance(call.op, Op) and call.op.name in KERNEL_CALLS


def _callee_name(call: relax.Call) -> str:
    if isinstance(call.op, Op):
        return f"R.{call.op.name.removeprefix(PREFIX)}"
    if isinstance(call.op, relax.ExternFunc):
        return f"the packed function '{call.op.global_symbol}'"
    return f"'{getattr(call.op, 'name', 'the callee')}'"


def _has_effect(value: Expr) -> bool:
    """Whether a value may be there for what it does, and not for what it gives."""
    if is_void_type(value.ty):
        return True
    return isinstance(value, relax.If) or (
        isinstance(value, relax.Call) and not calls.is_pure(value)
    )
