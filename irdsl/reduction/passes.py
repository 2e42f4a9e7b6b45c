"""The order of the passes: those that remove the most come first."""

from __future__ import annotations

from functools import partial

from irdsl.dialects.relax.nodes import Call, Constant, DataflowBlock, If, SeqExpr, VarBinding
from irdsl.dialects.tir.nodes.stmt import For, SBlockRealize, SeqStmt, Stmt
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import BaseFunc, Statement
from irdsl.ir.fields import Field
from irdsl.ir.module import IRModule

from . import generic, relax, tir
from .generic import Pass, Unit, field_passes, node_pass

OMITTED_CONSTANTS = Pass("turn omitted constants into parameters", relax.free_omitted_constants)
FUNCTIONS = node_pass("drop functions", IRModule, generic.drop_functions)
PARAMETERS = Pass("drop parameters", relax.drop_parameters)


def passes_for(unit: Unit) -> list[Pass]:
    """One round of passes. Dropping a function may leave its callees unused, so that recurs."""
    return [
        OMITTED_CONSTANTS,
        FUNCTIONS,
        FUNCTIONS,
        node_pass("drop bindings", SeqExpr, relax.drop_bindings),
        FUNCTIONS,
        node_pass("take a branch", If, relax.take_branch),
        node_pass("bypass bindings", SeqExpr, relax.bypass_bindings),
        node_pass("turn values into parameters", VarBinding, relax.free_value),
        node_pass("turn constants into parameters", Constant, relax.free_constant),
        FUNCTIONS,
        node_pass("drop statements", SeqStmt, tir.drop_statements),
        *field_passes(unit, "drop allocations", generic.drop_items, _holds_allocations),
        *field_passes(unit, "drop statements", generic.drop_items, _holds_statements),
        node_pass("drop statements", Stmt, tir.empty_statement),
        PARAMETERS,
        *field_passes(unit, "drop attributes", generic.drop_items, _holds_attributes),
        *(Pass("fix symbolic sizes", partial(generic.fix_symbols, it)) for it in (1, 2, 8)),
        *(Pass("shrink sizes", partial(generic.shrink_sizes, it)) for it in generic.SIZE_RULES[:2]),
        node_pass("drop dataflow blocks", DataflowBlock, relax.leave_dataflow),
        node_pass("drop blocks", SBlockRealize, tir.inline_block),
        node_pass("drop loops", For, tir.first_iteration),
        node_pass("make loops serial", For, tir.make_serial),
        node_pass("drop axes", SBlockRealize, tir.drop_axes),
        *field_passes(
            unit,
            "replace nodes with their parts",
            partial(generic.hoist_children, (SBlockRealize,)),
        ),
        *field_passes(unit, "replace operands with constants", generic.make_constants),
        node_pass("simplify", BaseFunc, generic.simplify_function),
        PARAMETERS,
        node_pass("reset attributes", Call, relax.reset_attributes),
        *field_passes(unit, "reset options", generic.reset_to_default),
        *field_passes(unit, "drop items", generic.drop_items, _holds_other_items),
        *(Pass("shrink sizes", partial(generic.shrink_sizes, it)) for it in generic.SIZE_RULES[2:]),
    ]


def _holds_statements(field: Field) -> bool:
    item, many, _ = field.form
    return many and item is not None and issubclass(item, Statement) and field.name != "seq"


def _holds_allocations(field: Field) -> bool:
    return field.name == "alloc_buffers"


def _holds_attributes(field: Field) -> bool:
    return field.form.item is Attrs


def _holds_other_items(field: Field) -> bool:
    """Dropping from the fields named here is left to a pass that knows what they mean."""
    special = ("seq", "blocks", "bindings", "params", "reads", "writes")
    return not (_holds_statements(field) or _holds_attributes(field) or field.name in special)
