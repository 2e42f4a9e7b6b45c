"""A module, and the lines above any whole unit."""

from __future__ import annotations

from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.syntax import tree

from .context import FUNCTIONS, Printer
from .names import identifier

ORDER = {"tirx.PrimFunc": 1, "relax.expr.ExternFunc": 2}
IMPORTS = {
    "TypeVar": ["from typing import TypeVar"],
    "I": ["from tvm.script import ir as I"],
    "T": ["from tvm.script import tirx as T", "from tvm.tirx.layout import Axis"],
    "R": ["from tvm.script import relax as R"],
}


@FUNCTIONS.register(Node)
def _assigned(p: Printer, function: BaseFunc, name: str) -> tree.Stmt:
    return tree.Assign([tree.Name(name)], p.expr(function))


def print_function(p: Printer, function: BaseFunc, name: str) -> tree.Stmt:
    statement: tree.Stmt = p.whole(lambda: p.functions[type(function)](p, function, name))
    return statement


def print_module(p: Printer, module: IRModule) -> tree.Stmt:
    def rank(name: str) -> tuple[int, str]:
        return 4 if name == "main" else ORDER.get(module[name].type_key, 3), name

    p.module, p.function_names = module, _python_names(module)
    renamed = {ours: name for name, ours in p.function_names.items() if ours != name}
    directives = {
        "I.function_names": renamed,
        "I.module_attrs": module.attrs,
        "I.module_global_infos": module.global_infos,
    }
    body: list[tree.Stmt] = [tree.ExprStmt(p.call(n, v)) for n, v in directives.items() if v]
    for name in sorted(module, key=rank):
        body.append(print_function(p, module[name], p.function_names[name]))
        if isinstance(body[-1], tree.FunctionDef):
            body.append(tree.Blank())
    if body and isinstance(body[-1], tree.Blank):
        body.pop()
    return tree.ClassDef([p.paths["I.ir_module"]], tree.Name("Module"), [], body)


def _python_names(module: IRModule) -> dict[str, str]:
    names, taken = {}, set(module)
    for name in sorted(module):
        ours = identifier(name or "function")
        while ours != name and ours in taken:
            ours += "_"
        taken.add(ours)
        names[name] = ours
    return names


def with_header(p: Printer, unit: tree.Stmt) -> list[tree.Stmt]:
    declarations = [tree.Assign([tree.Name(n)], p.call("TypeVar", n)) for n in p.type_variables]
    used = {path.partition(".")[0] for path in p.paths}
    imports = IMPORTS
    if p.version.only_s_tir:
        dialect = "tir" if p.version.tir_namespace else "tirx"
        imports = IMPORTS | {"T": [f"from tvm.script import {dialect} as T"]}
    lines = [line for prefix, lines in imports.items() if prefix in used for line in lines]
    return [*(tree.Comment(f"# {line}") for line in lines), tree.Blank(), *declarations, unit]
