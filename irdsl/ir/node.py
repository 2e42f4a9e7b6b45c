"""The base of all nodes, and the decorator that declares a node class."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

from .attrs import Described, describe
from .construct import ClassSignature, constructor
from .fields import REQUIRED, Field, IRError, binds, derived, field, ignored, inferred
from .span import Span

N = TypeVar("N")

CLASSES: dict[str, type[Node]] = {}
REPR_DEPTH = 3


# Not `frozen_default`: `_settle` assigns, and mypy would lose the types of inherited fields.
@dataclass_transform(
    eq_default=False,
    field_specifiers=(field, binds, ignored, inferred, derived),
)
def node(type_key: str | None = None) -> Callable[[type[N]], type[N]]:
    """Declare a node class from its annotations. One with no key is abstract.

    A `_settle` method may check the fields and set derived ones, before the node is frozen.
    """

    def declare(plain: type[N]) -> type[N]:
        cls = _with_slots(plain, {"__new__": _first_construction, "type_key": type_key})
        if type_key:
            other = CLASSES.get(type_key, cls)
            if (other.__module__, other.__qualname__) != (cls.__module__, cls.__qualname__):
                raise TypeError(f"the key {type_key!r} already belongs to {other.__qualname__}")
            CLASSES[type_key] = cls
        return cls

    return declare


def _with_slots(plain: type, members: dict[str, object]) -> type:
    body = {k: v for k, v in vars(plain).items() if k not in ("__dict__", "__weakref__")}
    bases = reversed(plain.__mro__[1:])
    inherited = {f.name: f for base in bases for f in vars(base).get("declared", ())}
    own = {}
    for name, annotation in plain.__annotations__.items():
        if "ClassVar" not in str(annotation):
            value = body.pop(name, REQUIRED)
            own[name] = it = value if isinstance(value, Field) else Field(default=value)
            it.name, it.annotation, it.module = name, annotation, plain.__module__
    declared = tuple((inherited | own).values())
    given = [f for f in declared if f.role != "derived" and not f.kw_only]
    if (optional := [f.default is not REQUIRED for f in given]) != sorted(optional):
        raise TypeError(f"{plain.__name__} has a required field after one with a default")
    body |= {
        "__slots__": tuple(name for name in own if name not in inherited),
        "__qualname__": plain.__qualname__,
        "__match_args__": (positional := tuple(f.name for f in given)),
        "positional": positional,
        "declared": declared,
        "compared": tuple(sorted((f for f in declared if f.compared), key=_is_use)),
    }
    cls = type(plain.__name__, plain.__bases__, body | members)
    for member in body.values():  # `super()` in a method must find the new class
        function = getattr(member, "__func__", getattr(member, "fget", member))
        if "__class__" in getattr(getattr(function, "__code__", None), "co_freevars", ()):
            function.__closure__[
                function.__code__.co_freevars.index("__class__")
            ].cell_contents = cls
    return cls


def _is_use(field: Field) -> bool:
    return field.role == "compared"


def _first_construction(cls: type, *args: object, **fields: object) -> object:
    if not vars(cls).get("type_key"):
        raise TypeError(f"{cls.__name__} is abstract, or lacks @node('its.key')")
    cls.__new__ = build = constructor(cls)  # type: ignore[method-assign, assignment]
    return build(cls, *args, **fields)


@node()
class Node(Described):
    """An immutable piece of IR. `==` is identity; `structural_equal` compares content."""

    type_key: ClassVar[str]
    declared: ClassVar[tuple[Field, ...]]
    compared: ClassVar[tuple[Field, ...]]  # those that define variables come first
    positional: ClassVar[tuple[str, ...]]

    span: Span | None = ignored(default=None, kw_only=True)

    __signature__ = ClassSignature()

    @classmethod
    def convert(cls, value: object) -> Node:
        """The node that a Python value stands for, in a field of this class."""
        raise IRError(f"expected {cls.__name__}, got {describe(value)}")

    def as_operand(self) -> Node | None:
        """The scalar expression that a node of another kind stands for in arithmetic."""
        return None

    def replace(self, **changes: object) -> Self:
        """A copy with some fields changed."""
        kept = (f.name for f in self.declared if f.role not in ("derived", "inferred"))
        build: Callable[..., Self] = type(self)
        return build(**{name: getattr(self, name) for name in kept} | changes)

    def script(self, width: int | None = None, target: str | None = None) -> str:
        """This node as TVMScript. `irdsl.script` describes the arguments."""
        from irdsl.api import script

        return script(self, width, target)

    def show(self, width: int | None = None, target: str | None = None) -> None:
        """Print the script, in colour on a terminal."""
        from irdsl.tools.console import print_script

        print_script(self.script(width, target))

    def _repr_html_(self) -> str:
        from irdsl.tools.highlight import to_html

        return to_html(self.script())

    def __repr__(self) -> str:
        return _outline(self, REPR_DEPTH)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"nodes are immutable; use replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("nodes are immutable")

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), tuple(getattr(self, name) for name in self.positional)


if TYPE_CHECKING:

    class AnyNode(Node, Any):  # type: ignore[misc]
        """A node whose class only a text decides. A type checker lets it stand for any node."""

else:
    AnyNode = Node


def require_node(value: object) -> None:
    if not isinstance(value, Node):
        raise TypeError(f"expected a node, got {describe(value)}")


def _outline(value: object, depth: int) -> str:
    """A repr that stays short for a whole model."""
    if isinstance(value, Node):
        parts = (f"{n}={_outline(getattr(value, n), depth - 1)}" for n in value.positional)
        return f"{type(value).__name__}({', '.join(parts) if depth else '...'})"
    if isinstance(value, tuple):
        return (
            f"[{', '.join([_outline(v, depth) for v in value[:6]] + ['...'] * (len(value) > 6))}]"
        )
    if isinstance(value, dict):
        items = [f"{k!r}: {_outline(v, min(depth, 1))}" for k, v in list(value.items())[:6]]
        return f"{{{', '.join(items + ['...'] * (len(value) > 6))}}}"
    return repr(value if not isinstance(value, bytes) or len(value) < 32 else value[:32] + b"...")


# For the reader, which learns the place of a node just after building it.
stamp: Callable[[Node, Span | None], None] = vars(Node)["span"].__set__
