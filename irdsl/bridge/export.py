"""Hands a print to TVM's reader, once it is sure to name nothing but TVM's dialects."""

from __future__ import annotations

import ast
import builtins
import inspect
import re
from collections.abc import Iterator
from importlib import import_module

from irdsl.api import script
from irdsl.dialects.relax.operators.table import lookup_op
from irdsl.dialects.tile import primitives
from irdsl.dialects.tir.intrinsics import is_known
from irdsl.ir.expr import BaseFunc, MetadataRef, Op
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.traverse import bottom_up
from irdsl.ir.types import OmittedType

# The names that a print uses without defining them.
PREDEFINED = {"I", "R", "T", "Tx", "Axis", "TypeVar", "float", "range", "tvm"}
# Where TVM defines the functions that only build a call of an operator.
OPERATOR_MODULES = re.compile(r"tvm\.(tirx?|s_tir|relax|ir\.prim|backend\.\w+)\.op\b")


def read_with_tvm(unit: IRModule | BaseFunc, version: str) -> object:
    from tvm.script import from_source  # type: ignore[import-not-found, unused-ignore]

    nodes = list(bottom_up(unit))
    if any(isinstance(node, MetadataRef | OmittedType) for node in nodes):
        raise IRError("this IR was printed without its constants; print it with show_meta=True")
    for name in {node.name for node in nodes if isinstance(node, Op)}:
        if not (_is_operator_here(name) or _is_operator_in_tvm(name)):
            raise IRError(f"cannot pass '{name}' to TVM {version}, which has no such operator")
    text = script(unit, target=version)
    for name in foreign_names(text):
        raise IRError(f"cannot pass '{name}' to TVM: it is defined neither here nor in a dialect")
    functions = unit.functions.values() if isinstance(unit, IRModule) else [unit]
    options = {}
    if "s_tir" in inspect.signature(from_source).parameters:  # it chooses which checks run
        options["s_tir"] = any(function.attrs.get("s_tir") for function in functions)
    try:
        return from_source(text, **options)
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise IRError(f"TVM {version} cannot read this IR: {reason}") from error


def _is_operator_here(op_name: str) -> bool:
    is_primitive = op_name.removeprefix(primitives.PREFIX) in primitives.PARAMETERS
    is_tile = op_name.startswith(primitives.PREFIX) and is_primitive
    return is_tile or is_known(op_name) or lookup_op(op_name) is not None


def _is_operator_in_tvm(op_name: str) -> bool:
    """Whether the name of an operator that irdsl does not know leads to one in TVM's reader."""
    namespace, *path = op_name.split(".")
    dialect = {"relax": ("relax",), "tirx": ("tirx", "tir")}.get(namespace, ())
    parser = import_module("tvm.script.parser")
    value = next(filter(None, (getattr(parser, name, None) for name in dialect)), None)
    for name in path:
        value = None if name.startswith("_") else getattr(value, name, None)
    return inspect.isfunction(value) and bool(OPERATOR_MODULES.match(value.__module__))


def foreign_names(text: str) -> Iterator[str]:
    """The names in a print that Python would look up outside it and outside the dialects."""
    parts = list(ast.walk(ast.parse(text)))
    defined = {it.arg for it in parts if isinstance(it, ast.arg)}
    defined |= {it.name for it in parts if isinstance(it, ast.FunctionDef | ast.ClassDef)}
    defined |= {it.id for it in parts if isinstance(it, ast.Name) and type(it.ctx) is ast.Store}
    for part in parts:
        match part:
            case ast.Name(name) if name not in defined and name not in PREDEFINED:
                yield name
            case ast.Call(ast.Name(name)) if hasattr(builtins, name) and name not in PREDEFINED:
                yield name  # outside its definition's scope, it would be Python's own
            case ast.Call(ast.Name("tvm")):
                yield "tvm"
            case ast.Attribute(attr=name) if name.startswith("__"):
                yield name
