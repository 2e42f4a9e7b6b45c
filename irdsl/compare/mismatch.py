"""An assertion that says where two nodes differ."""

from __future__ import annotations

from .canonical import Numbering, tokens
from .equal import parts, structural_equal


def assert_structural_equal(a: object, b: object, map_free_vars: bool = False) -> None:
    """Raise an AssertionError that locates the difference, unless two nodes are the same IR."""
    if structural_equal(a, b, map_free_vars):
        return
    for left, right in zip(parts(a), parts(b), strict=False):
        pairs = zip(tokens(left, Numbering()), tokens(right, Numbering()), strict=False)
        for (one, step), (other, twin) in pairs:
            if one != other:
                shown, keys = f"- {step.value!r}\n+ {twin.value!r}", []
                while step.parent:
                    keys.append(str(step.key))
                    step = step.parent
                raise AssertionError(f"the IR differs at {'.'.join(keys[::-1])}\n{shown}")
    raise AssertionError("the IR differs in its free variables; see map_free_vars")
