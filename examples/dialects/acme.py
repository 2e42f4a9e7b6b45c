"""An extension of TIR: a `with` statement, a kind of loop, an intrinsic and a lint, under `A.`.

To have the `irdsl` command load it, name it after its prefix in your package's pyproject.toml:

    [project.entry-points."irdsl.extensions"]
    A = "acme"
"""

import irdsl
from irdsl import tir
from irdsl.toolkit import Checker, Dialect, Frame

acme = Dialect("acme", prefix="A", imports=["acme.language"])


@acme.syntax("repeat")  # with A.repeat(3, label="x") as i:
@irdsl.node("acme.Repeat")
class Repeat(tir.Stmt):
    counter: tir.Var = irdsl.binds()
    times: tir.PrimExpr
    body: tir.Stmt
    label: str = irdsl.ignored(default="")


@acme.syntax("pipelined", form="for")  # for k in A.pipelined(64, stages=3):
@irdsl.node("acme.Pipelined")
class Pipelined(tir.Stmt):
    index: tir.Var = irdsl.binds()
    extent: tir.PrimExpr
    body: tir.Stmt
    stages: int = 2


@acme.syntax("clamp")  # A.clamp(x, 0.0, 6.0)
@irdsl.node("acme.Clamp")
class Clamp(tir.PrimExpr):
    value: tir.PrimExpr
    low: tir.PrimExpr
    high: tir.PrimExpr

    def _settle(self) -> None:
        self.dtype = self.value.dtype


@acme.lint("short-pipeline", Pipelined)
def short_pipeline(loop: Pipelined, checker: Checker) -> str | None:
    """A pipeline has more stages than iterations."""
    if isinstance(loop.extent, tir.IntImm) and loop.extent.value < loop.stages:
        return f"{loop.stages} stages cannot be filled by {loop.extent.value} iterations"
    return None


@acme.runs(Repeat)
def run_repeat(frame: Frame, node: Repeat) -> None:
    frame.execute(tir.For(node.counter, 0, node.times, "serial", node.body))


@acme.runs(Pipelined)
def run_pipelined(frame: Frame, node: Pipelined) -> None:
    frame.execute(tir.For(node.index, 0, node.extent, "serial", node.body))


@acme.runs(Clamp)
def run_clamp(frame: Frame, node: Clamp) -> object:
    value, low, high = map(frame.evaluate, (node.value, node.low, node.high))
    return value.clip(low, high)  # a NumPy array, with an element for each iteration or thread
