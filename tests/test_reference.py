"""The reference pages follow the code.

To write docs/nodes.md again: python tests/test_reference.py > docs/nodes.md
"""

import inspect
import re
from pathlib import Path

import irdsl
from irdsl import relax, tir
from irdsl.ir.construct import type_text
from irdsl.ir.fields import REQUIRED

DOCS = Path(__file__).parent.parent / "docs"
INTRODUCTION = """# Nodes

This page lists each public node class with its fields, in the order of the constructor's arguments.
It is generated from the declarations by `python tests/test_reference.py > docs/nodes.md`.

Nodes are immutable, and `node.replace(field=value)` gives a changed copy. Every node also has a
`span`, and every expression a `ty` and a `dtype`. A constructor takes a Python literal for an
expression, a dtype for a type, a list for a tuple and a dict for `Attrs`. It never folds or casts.
[Passes in Python](passes-in-python.md) shows how to build nodes that are folded.

| Note on a field | Meaning |
|---|---|
| defines | It holds variables that the node defines. |
| not compared | Equality and the hash leave it out. |
| inferred | The constructor works it out unless it is given, and `replace` does so again. |
| derived | The constructor works it out. It is not an argument. |
"""
NOTES = {
    **{"binds": "defines", "pattern": "defines", "ignored": "not compared"},
    **{"inferred": "inferred", "derived": "derived"},
}


def node_classes(module):
    values = (getattr(module, name) for name in module.__all__)
    return [it for it in values if inspect.isclass(it) and issubclass(it, irdsl.Node)]


def sections():
    shared = [it for it in node_classes(tir) if it in node_classes(relax)]
    yield "Shared", "", [irdsl.IRModule, *shared]
    for title, module in (("TIR", tir), ("Relax", relax)):
        own = [it for it in node_classes(module) if it not in shared]
        yield title, f"{title.lower()}.", sorted(own, key=lambda it: it.__name__.lower())


def field_line(field):
    has_default = field.default is not REQUIRED and field.role != "inferred"
    default = f" = {field.default!r}" if has_default else ""
    note = f" ({NOTES[field.role]})" if field.role in NOTES else ""
    return f"- `{field.name}: {type_text(field)}{default}`{note}"


def nodes_page():
    lines = [INTRODUCTION]
    for title, prefix, classes in sections():
        lines.append(f"## {title}\n")
        if not prefix:
            lines.append(
                "`IRModule` is in `irdsl`, and the others are in both `tir` and `relax`.\n"
            )
        for cls in classes:
            base = next(it for it in cls.__mro__[1:] if issubclass(it, irdsl.Node))
            kind = f"key `{cls.type_key}`" if cls.type_key else "abstract"
            lines.append(f"### {prefix}{cls.__name__}\n")
            lines.append(f"{inspect.cleandoc(cls.__doc__)} (Base `{base.__name__}`, {kind}.)\n")
            fields = [it for it in cls.declared if it.name != "span"]
            fields.sort(key=lambda it: it.role == "derived")
            lines += ["\n".join(map(field_line, fields)) + "\n"] * bool(fields)
    return "\n".join(lines)


def test_the_page_of_nodes_is_fresh():
    assert (DOCS / "nodes.md").read_text("utf-8") == nodes_page()


def test_each_public_name_is_in_the_reference():
    words = set(re.findall(r"`(?:irdsl\.)?(\w+)", (DOCS / "api.md").read_text("utf-8")))
    assert set(irdsl.__all__) - words == set()


if __name__ == "__main__":
    print(nodes_page(), end="")
