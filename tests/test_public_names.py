"""What programs may rely on. A line of public_names.txt may grow, but never lose anything.

To record new names: uv run python tests/test_public_names.py > tests/public_names.txt
"""

import argparse
import inspect
from importlib import import_module
from pathlib import Path

import irdsl
from irdsl.tools.cli import COMMANDS

MODULES = ("irdsl", "irdsl.relax", "irdsl.tir", "irdsl.graph", "irdsl.toolkit", "irdsl.reduction")


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    plain = (p.replace(annotation=p.empty, default=p.empty) for p in parameters)
    return ", ".join(
        f"{p}{'=' * (q.default is not q.empty)}" for p, q in zip(plain, parameters, strict=True)
    )


def members(cls):
    own = [cls, *(it for it in cls.__mro__ if it.__module__.startswith("irdsl."))]
    return " ".join(sorted({name for it in own for name in vars(it) if not name.startswith("_")}))


def described(value):
    if inspect.isclass(value) and issubclass(value, irdsl.Node):
        return f"({', '.join(value.positional)}) {value.type_key or 'abstract'}"
    if inspect.isclass(value):
        made = f"({arguments(value.__init__)})" if inspect.isfunction(value.__init__) else ""
        return f"{made} {members(value)}".rstrip()
    return f"({arguments(value)})" if callable(value) else ""


def flags(command):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"irdsl.tools.commands.{command}").add_arguments(parser)
    return " ".join(
        word for it in parser._actions for word in it.option_strings or [it.dest.upper()]
    )


def surface():
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__):
            yield f"{module.__name__}.{name}{described(getattr(module, name))}"
    for command in COMMANDS:
        yield f"irdsl {command} {flags(command)}".rstrip()


def test_the_public_names_are_as_recorded():
    recorded = (Path(__file__).parent / "public_names.txt").read_text().splitlines()
    assert list(surface()) == recorded


if __name__ == "__main__":
    print("\n".join(surface()))
