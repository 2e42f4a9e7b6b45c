"""A whole print: a module, a function or a fragment, and the lines above it."""

from __future__ import annotations

from irdsl.ir.expr import BaseFunc, GlobalVar, MetadataRef, Op
from irdsl.ir.module import DummyGlobalInfo, IRModule, Target, VDevice
from irdsl.ir.node import Node
from irdsl.ir.registry import Table, dialects
from irdsl.ir.traverse import walk
from irdsl.ir.types import OmittedType, StringType
from irdsl.syntax import tree

from .context import EXPRESSIONS, STATEMENTS, Expressions, Printer
from .layout import layout
from .names import identifier

# For a dialect with rules of its own for shared expressions, by the first word of its nodes' keys.
FRAGMENTS: dict[str, Expressions] = {}
# Functions are printed by rank, and then by name. `main` comes last.
RANKS = Table("print", 3)


def render(p: Printer, node: Node, width: int | None) -> str:
    """The text of a module, a function or a fragment."""
    if isinstance(node, IRModule):
        unit = print_module(p, node)
    elif isinstance(node, BaseFunc):
        unit = print_function(p, node, _own_name(node))
    else:
        return layout(_fragment(p, node), width).rstrip("\n")
    return layout(p.with_metadata(with_header(p, unit)), width)


def _fragment(p: Printer, node: Node) -> list[tree.Stmt]:
    namespaces = (part.type_key.partition(".")[0] for part in walk(node))
    namespace = next((it for it in namespaces if it != "ir"), "")
    for dialect in dialects():
        if dialect.name == namespace:
            dialect.load("print")
    p.table = FRAGMENTS.get(namespace, p.table)
    p.whole(lambda: p.statement(node))
    statements = p.close()
    return statements[-1:] if STATEMENTS[type(node)] is STATEMENTS.default else statements


def _own_name(function: BaseFunc) -> str:
    symbol = function.attrs.get("global_symbol")
    return symbol if isinstance(symbol, str) and symbol and identifier(symbol) == symbol else "main"


def print_function(p: Printer, function: BaseFunc, name: str) -> tree.Stmt:
    statement: tree.Stmt = p.whole(lambda: p.functions[type(function)](p, function, name))
    return statement


def print_module(p: Printer, module: IRModule) -> tree.Stmt:
    def rank(name: str) -> tuple[int, str]:
        return 4 if name == "main" else RANKS[type(module[name])], name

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
    lines = ["from typing import TypeVar"] * ("TypeVar" in used)
    lines += [line for it in dialects() if it.prefix in used for line in p.header(it)]
    return [*(tree.Comment(f"# {line}") for line in lines), tree.Blank(), *declarations, unit]


@EXPRESSIONS.register(GlobalVar)
def _global(p: Printer, function: GlobalVar) -> tree.Expr:
    if function.name in p.function_names:
        return tree.Name(f"Module.{p.function_names[function.name]}")
    return p.call("I.GlobalVar", function.name)


@EXPRESSIONS.register(VDevice)
def _device(p: Printer, device: VDevice) -> tree.Expr:
    config = device.target and device.target.config
    return p.call("I.vdevice", config, device.vdevice_id, device.memory_scope)


def _in_metadata(p: Printer, value: Node) -> tree.Expr:
    return p.metadata.reference(value)


EXPRESSIONS.add(
    {
        Op: lambda p, op: p.call("I.Op", op.name),
        Target: lambda p, target: p.call("T.target", target.config),
        DummyGlobalInfo: lambda p, info: p.call("I.dummy_global_info"),
        StringType: lambda p, ty: p.call("I.StringType"),
        MetadataRef: _in_metadata,
        OmittedType: _in_metadata,
    }
)
