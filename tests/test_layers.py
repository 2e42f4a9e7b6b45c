"""Imports go one way, those inside functions and for type checkers included."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
# A package imports from its own line only itself. The longest name that fits a module counts.
LAYERS = [
    "ir grammar",
    "syntax",
    "reader printer sources.text",
    "verify interpreter",
    "toolkit",
    "dialects",
    "dialects.tir",
    "dialects.relax dialects.tile dialects.tilelang",
    "versions",
    "sources",
    "api",
    "tir relax bridge",
    "*",
    "tools",
    "__main__",
]
REACHING_UP = {"irdsl.ir.node": {"script", "show", "_repr_html_"}}


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(("irdsl", *parts[parts[0] == "irdsl" :])).removesuffix(".__init__")


FILES = {module_name(it): it for top in ("irdsl", "printer") for it in (ROOT / top).rglob("*.py")}


def imports(name):
    path = FILES[name]
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    pending = [ast.parse(path.read_text("utf-8"))]
    for part in pending:
        if getattr(part, "name", None) not in REACHING_UP.get(name, ()):
            pending += ast.iter_child_nodes(part)
        if isinstance(part, ast.Import):
            yield from (alias.name for alias in part.names)
        elif isinstance(part, ast.ImportFrom):
            base = package.rsplit(".", part.level - 1)[0] if part.level else ""
            module = ".".join(filter(None, [base, part.module]))
            inner = (f"{module}.{alias.name}" for alias in part.names)
            yield from (it if it in FILES else module for it in inner)


# The top package only lists the public names, each of which it imports on first use.
GRAPH = {name: set(imports(name)) & (FILES.keys() - {"irdsl"}) for name in FILES if name != "irdsl"}


def layer(module):
    ranks = {name: rank for rank, line in enumerate(LAYERS) for name in line.split()}
    fitting = [name for name in ranks if f"{module}.".startswith(f"irdsl.{name}.")]
    name = max(fitting, key=len, default="*")
    return ranks[name], name


def test_no_module_imports_from_above_or_beside():
    wrong = [
        f"{module} imports {imported}"
        for module, imported_ones in GRAPH.items()
        for imported in imported_ones
        if layer(imported)[0] >= layer(module)[0] and layer(imported) != layer(module)
    ]
    assert wrong == []


def test_there_is_no_cycle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(GRAPH) > 100


def test_only_the_bridge_imports_tvm():
    users = {name for name in GRAPH if any(it.split(".")[0] == "tvm" for it in imports(name))}
    assert {layer(name)[1] for name in users} <= {"bridge"}
