"""docs/commands.md follows from the commands' own arguments.

To write it anew: python tests/tools/test_command_reference.py > docs/commands.md
"""

import argparse
from importlib import import_module
from pathlib import Path

from irdsl.tools.cli import COMMANDS

INTRODUCTION = """\
# Commands

`-` stands for standard input. The exit status is 0 for fine or equal, 1 for findings or different,
and 2 for bad input or usage. No command writes over its input, apart from `fmt`.
"""
GUIDES = {
    **dict.fromkeys(("diff", "hash"), "diff"),
    **dict.fromkeys(("graph", "slice", "place", "stats"), "graph"),
    **{"print": "versions", "find": "passes-in-python", "fmt": "formatting"},
    **{"extract": "input", "lsp": "editors"},
}


def section(name):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"irdsl.tools.commands.{name}").add_arguments(parser)
    summary = COMMANDS[name]
    yield f"\n## `irdsl {name}`\n"
    yield f"{summary[0].upper()}{summary[1:]}. See [the guide]({GUIDES.get(name, name)}.md).\n"
    yield "| Argument | Meaning |\n|---|---|"
    for it in parser._actions:
        choices = it.choices and f"{{{','.join(it.choices)}}}"
        value = "" if it.nargs == 0 else it.metavar or choices or it.dest.upper()
        words = f"{', '.join(it.option_strings)} {value}{'...' * (it.nargs in ('+', '*'))}"
        if it.help != argparse.SUPPRESS:
            yield f"| `{words.strip()}` | {((it.help or '') % vars(it)).replace('|', '/')} |"


def page():
    return INTRODUCTION + "".join(f"{line}\n" for name in COMMANDS for line in section(name))


def test_the_reference_is_fresh():
    assert (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8") == page()


if __name__ == "__main__":
    print(page(), end="")
