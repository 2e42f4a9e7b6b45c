"""Teach irdsl an operator and a node class of your own.

Importing this module declares both. To have the `irdsl` command load it too, name it in your
package's pyproject.toml:

    [project.entry-points."irdsl.extensions"]
    acme = "acme.extension"
"""

import irdsl
from irdsl import relax, tir


@relax.operator("acme.top_rows")
def top_rows(x: relax.TensorType, *, count: int = 1) -> relax.Type:
    """The type rule. `x` is an operand, and `count` an attribute."""
    if x.dims is None or len(x.dims) != 2:
        raise ValueError("it takes a matrix of known shape")
    return relax.TensorType((count, x.dims[1]), x.dtype)


@irdsl.node("acme.Stencil")
class Stencil(irdsl.Node):
    """Walking, rewriting, equality, the hash and JSON all follow from these fields."""

    index: tir.Var = irdsl.binds()
    taps: tuple[tir.PrimExpr, ...]
    comment: str = irdsl.ignored(default="")


SOURCE = """
@R.function
def main(x: R.Tensor((100, "n"), "float32")):
    y = R.acme.top_rows(x, 5)
    return y
"""


def stencil(name: str) -> Stencil:
    index = tir.Var(name)
    return Stencil(index, (index - 1, index, index + 1), comment=f"over {name}")


def main() -> None:
    function = irdsl.parse(SOURCE)
    print(function.script())

    call = relax.call("acme.top_rows", function.params[0])
    print("built in Python:", call.attrs, call.ty.script())

    print("equal under renaming:", irdsl.structural_equal(stencil("i"), stencil("j")))
    copy = irdsl.from_json(irdsl.to_json(stencil("i")))
    print("equal after JSON:", irdsl.structural_equal(copy, stencil("i")))


if __name__ == "__main__":
    main()
