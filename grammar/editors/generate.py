"""Writes irdsl's word lists into the editor grammars: `python grammar/editors/generate.py`."""

from __future__ import annotations

import json
import textwrap
from pathlib import Path

from irdsl.tools.vocabulary import DTYPE, dialects

HERE = Path(__file__).parent
VIM_MARK = "\" The rest is written by generate.py, from irdsl's tables.\n"
SCOPES = {"type": "support.type", "form": "keyword.other", "operator": "support.function"}


def word_lists() -> dict[tuple[str, str], list[str]]:
    """The words of each prefix and kind."""
    lists: dict[tuple[str, str], list[str]] = {}
    for prefix, words in dialects().items():
        for word, kind in sorted(words.items()):
            lists.setdefault((prefix, kind), []).append(word)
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


WRITERS = {
    HERE / "vscode/tvmscript.tmLanguage.json": textmate,
    HERE / "vim/syntax/tvmscript.vim": vim,
}

if __name__ == "__main__":
    for path, write in WRITERS.items():
        path.write_text(write(path.read_text("utf-8")), "utf-8")
