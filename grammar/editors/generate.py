"""Writes irdsl's word lists into the editor grammars. With `--check`, it only compares them."""

from __future__ import annotations

import json
import sys
import textwrap
from pathlib import Path

from irdsl.tools.vocabulary import DIALECTS, DTYPE, kind_of, old_words_of, words_of

HERE = Path(__file__).parent
VIM_MARK = "\" The rest is written by generate.py, from irdsl's tables.\n"
QUERY_MARK = f";{VIM_MARK[1:]}"
HELIX = HERE / "helix/queries/highlights.scm"
CAPTURES = {"type": "type", "form": "keyword", "operator": "function.builtin"}
SCOPES = {"type": "support.type", "form": "keyword.other", "operator": "support.function"}


def word_lists() -> dict[tuple[str, str], list[str]]:
    """The words of each prefix and kind."""
    lists: dict[tuple[str, str], list[str]] = {}
    for prefix in DIALECTS:
        for word in sorted({*words_of(prefix), *old_words_of(prefix)}):
            lists.setdefault((prefix, kind_of(prefix, word) or "operator"), []).append(word)
    return dict(sorted(lists.items()))


def textmate(old: str) -> str:
    choices = [(("T", "type"), DTYPE)]
    choices += [(key, "|".join(words).replace(".", r"\.")) for key, words in word_lists().items()]
    patterns = [
        {
            "match": rf"(?<![\w.])({prefix})\.({choice})(?![\w.])",
            "captures": {
                "1": {"name": "entity.name.namespace.tvmscript"},
                "2": {"name": f"{SCOPES[kind]}.tvmscript"},
            },
        }
        for (prefix, kind), choice in choices
    ]
    grammar = json.loads(old)
    grammar["repository"]["words"] = {"patterns": patterns}
    return json.dumps(grammar, indent=2) + "\n"


def vim(old: str) -> str:
    lines = [rf"syntax match tvmscriptType /\v<T\.{DTYPE.replace('(?:', '%(')}>/"]
    for (prefix, kind), words in word_lists().items():
        head = f"syntax keyword tvmscript{kind.title()} "
        names = " ".join(f"{prefix}.{word}" for word in words)
        lines += textwrap.wrap(names, 100, initial_indent=head, subsequent_indent=head)
    return old.partition(VIM_MARK)[0] + VIM_MARK + "\n".join(lines) + "\n"


def tree_sitter(old: str) -> str:
    choices = {kind: [] for kind in CAPTURES} | {"type": [rf"T\.{DTYPE}"]}
    for (prefix, kind), words in word_lists().items():
        choices[kind].append(rf"{prefix}\.({'|'.join(words).replace('.', '[.]')})")
    lines = [
        f'((attribute) @{CAPTURES[kind]} (#match? @{CAPTURES[kind]} "^({"|".join(patterns)})$"))'
        for kind, patterns in choices.items()
    ]
    return old.partition(QUERY_MARK)[0] + QUERY_MARK + "\n".join(lines).replace(r"\.", "[.]") + "\n"


def zed(old: str) -> str:
    """Helix's queries, with Zed's name for numbers."""
    return tree_sitter(HELIX.read_text("utf-8")).replace("@constant.numeric", "@number")


WRITERS = {
    HELIX: tree_sitter,
    HERE / "zed/languages/tvmscript/highlights.scm": zed,
    HERE / "vscode/tvmscript.tmLanguage.json": textmate,
    HERE / "vim/syntax/tvmscript.vim": vim,
}


def main(only_check: bool) -> None:
    for path, write in WRITERS.items():
        old = path.read_text("utf-8")
        new = write(old)
        if new != old and only_check:
            sys.exit(f"{path.name} is stale: run `python grammar/editors/generate.py`")
        if new != old:
            path.write_text(new, "utf-8")


if __name__ == "__main__":
    main("--check" in sys.argv)
