"""A small language of its own, with no TIR or Relax in it: drawings by a turtle, under `D.`.

To have the `irdsl` command load it, name it after its prefix in your package's pyproject.toml:

    [project.entry-points."irdsl.extensions"]
    D = "turtle_language"
"""

import irdsl
from irdsl.toolkit import BaseFunc, Checker, Dialect, Expr, Printer, Statement, Variable, tree

turtle = Dialect("turtle", prefix="D", imports=["turtle_language"])


@irdsl.node()
class Quantity(Expr):
    """The base of the language's expressions."""

    @classmethod
    def convert(cls, value: object) -> irdsl.Node:
        return Number(value) if isinstance(value, int | float) else super().convert(value)


@irdsl.node("turtle.Number")
class Number(Quantity):
    value: float


@turtle.prints(Number)
def print_number(p: Printer, number: Number) -> tree.Expr:
    return p.value(int(number.value) if number.value.is_integer() else number.value)


@irdsl.node("turtle.Name")
class Name(Variable, Quantity):
    name: str = irdsl.ignored()


@turtle.syntax("*")
@irdsl.node("turtle.Product")
class Product(Quantity):
    left: Quantity
    right: Quantity


@turtle.syntax("/")
@irdsl.node("turtle.Ratio")
class Ratio(Quantity):
    left: Quantity
    right: Quantity


@turtle.syntax("=")  # angle = 360 / sides
@irdsl.node("turtle.Let")
class Let(Statement):
    name: Name = irdsl.binds()
    value: Quantity


@turtle.syntax("forward")  # D.forward(10, pen=False)
@irdsl.node("turtle.Forward")
class Forward(Statement):
    distance: Quantity
    pen: bool = True


@turtle.syntax("turn")  # D.turn(90)
@irdsl.node("turtle.Turn")
class Turn(Statement):
    degrees: Quantity


@turtle.syntax("times", form="for")  # for step in D.times(4):
@irdsl.node("turtle.Times")
class Times(Statement):
    step: Name = irdsl.binds()
    count: Quantity
    body: tuple[Statement, ...]


@turtle.syntax("drawing")  # @D.drawing(colour="red") above a `def`
@irdsl.node("turtle.Drawing")
class Drawing(BaseFunc):
    params: tuple[Name, ...] = irdsl.binds()
    body: tuple[Statement, ...]
    name: str = irdsl.ignored(default="main")
    colour: str = "black"


@turtle.lint("idle-turn", Turn)
def idle_turn(turn: Turn, checker: Checker) -> str | None:
    """A turn leaves the turtle facing the same way."""
    is_idle = isinstance(turn.degrees, Number) and turn.degrees.value % 360 == 0
    return "this turn changes nothing" if is_idle else None
