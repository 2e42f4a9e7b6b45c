"""What the commands of the dataflow view share."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from irdsl.api import script
from irdsl.dialects.relax.nodes import Function
from irdsl.graph import Graph, LoweredGraph, Operation
from irdsl.graph.modules import declared_devices
from irdsl.ir.attrs import Attrs
from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import suggestion
from irdsl.ir.module import IRModule
from irdsl.transform.functions import uncalled

from .console import UsageError, note
from .files import display_name, function_named, functions_of, load_unit, write_script
from .settings import add_read_arguments, read_options

Run = Callable[[argparse.Namespace], int]


def without_gc(run: Run) -> Run:
    """Pause the garbage collector, which cannot free a graph before its command ends."""

    def paused(options: argparse.Namespace) -> int:
        with paused_gc():
            return run(options)

    return paused


class InputModule:
    """The file that a command was given, as a module."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        loaded = load_unit(options.file, read_options(options))
        unit, self.target = loaded.node, loaded.target
        self.module = unit if isinstance(unit, IRModule) else IRModule(Attrs(functions_of(unit)))
        members = self.module.functions.items()
        self.functions = {name: it for name, it in members if isinstance(it, Function)}
        if options.function:
            named = function_named(self.module, options.function)
            if not isinstance(named, Function):
                raise UsageError(f"'{options.function}' is not a Relax function")
            self.functions = {options.function: named}
        if not self.functions:
            raise UsageError(f"{display_name(options.file)} has no Relax function")

    def choose(self, value: str | None = None) -> tuple[str, Graph]:
        """The function that has the value, or else `main`, or else the only entry point."""
        names = list(self.functions)
        if value and len(names) > 1:
            names = [name for name in names if value in Graph(self.functions[name])]
            if not names:
                raise UsageError(f"none of the Relax functions has a value '{value}'")
        if len(names) > 1 and "main" not in names:
            entries = uncalled(IRModule(Attrs({name: self.functions[name] for name in names})))
            public = [name for name in entries if "global_symbol" in self.functions[name].attrs]
            names = public or entries or names
            if len(names) > 1:
                raise UsageError(f"choose a function with --function: {', '.join(names)}")
        name = "main" if "main" in names else names[0]
        if len(self.functions) > 1:
            note(f"taking the function '{name}'; --function chooses another")
        return name, Graph(self.functions[name])

    def lower(self, graph: Graph) -> LoweredGraph:
        options, declared = self.options, declared_devices(self.module)
        by_op, by_name = dict(options.by_op), dict(options.by_name)
        lowered = LoweredGraph(graph, options.default, by_op, by_name, declared=declared)
        if lowered.pinned:
            names = ", ".join(dict.fromkeys(op.callee or op.name for op in lowered.pinned))
            note(f"not moved, as they write in place or belong to an inner function: {names}")
        return lowered

    def write(self, module: IRModule) -> None:
        options = self.options
        write_script(options.output, script(module, options.width, options.to or self.target))


def find_value(graph: Graph, name: str) -> tuple[Operation, int | None]:
    try:
        op, index = graph.find(name)
    except KeyError as error:
        raise UsageError(error.args[0]) from None
    if "@" not in name and len(graph.links.names[op.var.name]) > 1 and op.var.span:
        line = op.var.span.line
        note(f"taking the {op.label} of line {line}; {op.var.name}@LINE chooses another")
    return op, index


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a script or a JSON export; - is standard input")
    parser.add_argument("--function", metavar="NAME", help="the Relax function, if it has several")
    parser.add_argument("-o", "--output", metavar="PATH", help="write to a file")
    add_read_arguments(parser)


def add_rule_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--default",
        metavar="DEVICE",
        help="the device of parameters, results and all that no rule names, such as llvm",
    )
    for flag, key, text in (
        ("op", "OPERATOR", "place an operator or a kernel, as in nn.relu=cuda"),
        ("name", "VALUE", "place the operation that makes a value, as in lv3=cuda:1"),
    ):
        parser.add_argument(
            f"--by-{flag}",
            f"--{flag}",
            action="extend",
            type=_pairs,
            default=[],
            metavar=f"{key}=DEVICE",
            help=f"{text}; may be repeated",
        )


def add_size_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dim",
        action="extend",
        type=_sizes,
        default=[],
        metavar="NAME=SIZE",
        help="count bytes with this size for a symbolic dimension; may be repeated",
    )


def _pairs(text: str) -> list[tuple[str, str]]:
    pairs = [(key, value) for key, _, value in (it.partition("=") for it in text.split(","))]
    if not all(key and value for key, value in pairs):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text[:80]!r}")
    return pairs


def _sizes(text: str) -> list[tuple[str, int]]:
    pairs = _pairs(text)
    if not all(size.isdecimal() and len(size) < 19 for _, size in pairs):
        raise argparse.ArgumentTypeError(f"a size is a whole number, unlike in {text[:80]!r}")
    return [(name, int(size)) for name, size in pairs]


def sizes_for(options: argparse.Namespace, graphs: list[Graph]) -> dict[str, int]:
    sizes = dict(options.dim)
    known = {var.name for graph in graphs for var in graph.links.symbols}
    known |= {it.name for graph in graphs for it in graph.inputs if it.element_type == "int64"}
    for name in sorted(sizes.keys() - known):
        raise UsageError(f"there is no symbolic dimension '{name}'{suggestion(name, known)}")
    return sizes


def in_bytes(count: int | None) -> str:
    if count is None:
        return "unknown"
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size <= count < 2**80:
            return f"{count:,} ({count / size:.1f} {unit})"
    return f"{count:,}"
