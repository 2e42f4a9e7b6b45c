"""A row of the table of intrinsics: how one is read, printed and run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from irdsl.dialects.tir.nodes.buffer import Buffer, BufferRegion
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.ir.attrs import EMPTY, Attrs, describe
from irdsl.ir.dtype import as_dtype
from irdsl.ir.expr import Expr, IntImm, Op, StringImm, as_prim
from irdsl.ir.fields import REQUIRED, IRError
from irdsl.ir.node import Node
from irdsl.ir.types import HANDLE, PointerType, PrimType, Type, prim_type
from irdsl.reader.context import Reader
from irdsl.reader.values import Value

from .meanings import Meaning
from .signature import Signature

# The arguments and keywords of a call, as the script has them.
Arguments = tuple[list[object], dict[str, object]]
# A dtype or a type, the index of the operand whose type it is, or a function of the operands.
Result = str | Type | int | Callable[..., Type]

PURE, READS, WRITES = "pure", "reads", "writes"


class Function(Value):
    """A script function that has no operator of its own, such as `T.floordiv`."""

    kind_name = "function"

    def __init__(self, name: str, params: str, build: Callable[..., Expr]) -> None:
        self.name, self.params, self.build = name, params, build
        self.members: dict[str, Function] = {}

    def member(self, reader: Reader, name: str) -> object:
        """A function whose name goes on from this one's, such as `nvshmem.putmem_nbi.warp`."""
        if name not in self.members:
            raise IRError(f"T.{self.name} has no attribute '{name}'")
        return self.members[name]

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.params)

    @property
    def summary(self) -> str:
        """One line that describes it, if there is one."""
        from .summaries import SUMMARIES

        return SUMMARIES.get(self.name, "")

    @cached_property
    def leads_with_dtype(self) -> bool:
        return self.params.partition(",")[0] == "dtype"

    def __call__(self, *args: object, **kwargs: object) -> Expr:
        if "dtype" in kwargs:
            args = self._place_dtype(args, kwargs)
        values, keywords = self.signature.bind(args, kwargs)
        return self.build(*values, **keywords)

    def _place_dtype(
        self, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> tuple[object, ...]:
        """Old scripts give every call `dtype=`. Make it the first argument, or else drop it."""
        if self.leads_with_dtype:
            return kwargs.pop("dtype"), *args
        if "dtype" not in self.signature.positional:
            del kwargs["dtype"]
        return args


class Intrinsic(Function):
    """An operator. Its positional parameters are the operands, and the others its attributes.

    With no `result`, the parameter `dtype`, first or last, gives the type and is no operand.
    `build` replaces the plain construction, to fold or convert, and `to_arguments` undoes it.
    `fault` says what is wrong with a call that can be built but that TVM would refuse.
    `meaning` runs a call. Without one, the interpreter refuses the intrinsic by its name.
    """

    known = named = True

    def __init__(
        self,
        name: str,
        params: str = "",
        result: Result | None = "void",
        effect: str = WRITES,
        *,
        op: str | None = None,
        build: Callable[..., Expr] | None = None,
        to_arguments: Callable[[Call], Arguments] | None = None,
        fault: Callable[[Call], str | None] = lambda call: None,
        meaning: Meaning | None = None,
    ) -> None:
        super().__init__(name, params, build or self.call)
        self.result, self.effect, self.fault, self.meaning = result, effect, fault, meaning
        self.op_name = f"tirx.{op or name}"
        self.to_arguments = to_arguments or self.arguments

    @cached_property
    def op(self) -> Op:
        return Op(self.op_name)

    def takes(self, count: int) -> bool:
        """Whether a call may have so many operands."""
        names = [it for it in self.signature.positional if it != "dtype" or self.result is not None]
        required = sum(self.signature.positional[it] is REQUIRED for it in names)
        return required <= count and (self.signature.variadic or count <= len(names))

    def call(self, *values: object, **attrs: object) -> Call:
        result: object = self.result
        if result is None:
            first = self.leads_with_dtype
            result, values = (values[0], values[1:]) if first else (values[-1], values[:-1])
        args = as_operands(
            values if "buffer" in self.signature.positional else map(as_element, values)
        )
        if isinstance(self.result, int):
            result = as_prim(args[self.result]).ty
        elif callable(self.result):
            result = self.result(*args)
        return Call(
            to_type(result), self.op, args, Attrs.convert(python_value(attrs)) if attrs else EMPTY
        )

    def arguments(self, call: Call) -> Arguments:
        args: list[object] = list(call.args)
        if self.result is None:
            args.insert(0 if self.leads_with_dtype else len(args), type_argument(call.ty))
        return args, dict(call.attrs)


class Retypable(Intrinsic):
    """An intrinsic whose `result` a leading dtype may override."""

    def __call__(self, *args: object, **kwargs: object) -> Expr:
        dtype = kwargs.pop("dtype", None)
        if args and is_type(args[0]):
            dtype, args = args[0], args[1:]
        call = super().__call__(*args, **kwargs)
        return call if dtype is None else call.replace(ty=to_type(dtype))

    def arguments(self, call: Call) -> Arguments:
        usual = same_type(self(*call.args).ty, call.ty)
        return [*([] if usual else [type_argument(call.ty)]), *call.args], {}


class Untyped(Retypable):
    """TVM prints it with no dtype, but reads it only with one."""

    def arguments(self, call: Call) -> Arguments:
        return [type_argument(call.ty), *call.args], {}


class Internal(Retypable):
    """Only passes make it. TVM prints its name, but reads it only through `T.call_intrin`."""

    named = False


def call_of(ty: object, name: str, *values: object, attrs: Attrs = EMPTY) -> Call:
    """A call of the operator `tirx.name`, with no checks and no folding."""
    return Call(to_type(ty), Op(f"tirx.{name}"), as_operands(values), attrs)


def as_element(value: object) -> object:
    """The load that a one-element buffer stands for, since TVM prints that load as its name."""
    if isinstance(value, Buffer) and value.is_cell and value.ty.layout:
        return value.as_operand()
    return value


def as_operands(values: Iterable[object]) -> tuple[Expr, ...]:
    return tuple([value if isinstance(value, Expr) else as_prim(value) for value in values])


def to_type(value: object) -> Type:
    if isinstance(value, Type):
        return value
    if isinstance(value, Expr):
        raise IRError(f"expected a dtype, got {describe(value)}")
    dtype = as_dtype(value)
    return HANDLE if dtype == "handle" else prim_type(dtype)


def is_type(value: object) -> bool:
    """Whether an argument names a type, where an operand could stand as well."""
    if isinstance(value, Expr):
        return False
    try:
        return bool(value) and bool(to_type(value))
    except IRError:
        return False


def same_type(a: Type, b: Type) -> bool:
    if isinstance(a, PointerType) and isinstance(b, PointerType):
        return a.storage_scope == b.storage_scope and same_type(a.element_type, b.element_type)
    if isinstance(a, PrimType) and isinstance(b, PrimType):
        return a.dtype == b.dtype
    return a is b or (type(a) is type(b) and not a.positional)


def type_argument(ty: Type) -> str | Type:
    return ty.dtype if isinstance(ty, PrimType) else ty


def pointer(target: str | Type, like: Expr | None = None) -> PointerType:
    """A pointer into the memory that `like` is, or points into."""
    return PointerType(to_type(target), getattr(like and like.ty, "storage_scope", "global"))


def python_value(value: object) -> object:
    """Turn constants into Python's values where the print would, so that it reads back equal."""
    if isinstance(value, list | tuple):
        return [python_value(item) for item in value]
    if isinstance(value, dict):
        return {python_value(key): python_value(item) for key, item in value.items()}
    if isinstance(value, BufferRegion) and all(plain(it.extent) == 1 for it in value.region):
        return value.as_operand()
    if isinstance(value, Node) and not isinstance(value, PrimType):
        return plain(value) if getattr(value, "dtype", None) in ("int32", "handle") else value
    return getattr(value, "dtype", value)


def plain(value: object) -> object:
    """The Python value of a constant, whether or not it has become a node."""
    return value.value if isinstance(value, IntImm | StringImm) else value
