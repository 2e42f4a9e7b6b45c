"""Reading TVM's print of less than a function: an expression, a statement or a type."""

from __future__ import annotations

from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Variable
from irdsl.ir.node import Node
from irdsl.ir.scope import free_variables
from irdsl.ir.traverse import rewrite
from irdsl.reader.evaluate import evaluate, guarded
from irdsl.reader.library import as_type
from irdsl.syntax import tree
from irdsl.toolkit.fragments import Template, parse_fragment


def read_fragment(text: str, is_statement: bool, variables: dict[str, Variable]) -> Node:
    """A free variable becomes the one of its name and type among `variables`, or joins them."""
    source, parts = parse_fragment(text, "<tvm>")
    fragment, (*declarations, last) = Template(source, parts).open({}), parts
    if is_statement or not isinstance(last, tree.ExprStmt):
        node = fragment.joined(fragment.statements(parts))
        assert isinstance(node, Node)
    else:
        if declarations:
            fragment.statements(declarations)
        value = evaluate(fragment.reader, last.value)
        made = guarded(fragment.reader, last, fragment.expression, value)
        node = made or guarded(fragment.reader, last, as_type, value)
    shared: dict[Node, Variable] = {}
    for var in free_variables(node):
        known = variables.setdefault(var.name, var)
        if structural_equal(known.ty, var.ty, map_free_vars=True):
            shared[var] = known
    return rewrite(node, shared.get, shared.__contains__)
