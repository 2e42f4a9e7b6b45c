"""A unified diff of two layouts of one script."""

from __future__ import annotations

from difflib import Match, SequenceMatcher
from itertools import pairwise

NO_NEWLINE = "\\ No newline at end of file"


class _ByFunction(SequenceMatcher[str]):
    """Both sides have the same functions. Matching within each keeps the time near linear."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        starts = [(0, 0), *zip(_definitions(self.old), _definitions(self.new), strict=False)]
        ends = len(self.old), len(self.new)
        for (a, b), (a_end, b_end) in pairwise([*starts, ends]):
            matcher = SequenceMatcher(None, self.old[a:a_end], self.new[b:b_end])
            for i, j, size in matcher.get_matching_blocks()[:-1]:
                last = blocks[-1] if blocks else None
                if last and (last.a + last.size, last.b + last.size) == (a + i, b + j):
                    blocks[-1] = Match(last.a, last.b, last.size + size)
                else:
                    blocks.append(Match(a + i, b + j, size))
        return [*blocks, Match(*ends, 0)]


def _definitions(lines: list[str]) -> list[int]:
    return [number for number, line in enumerate(lines) if line.lstrip().startswith("def ")]


def _lines(text: str) -> list[str]:
    """The last line carries its lack of an end, so that it differs from one that has it."""
    *lines, last = text.split("\n")
    return [*lines, f"{last}\n{NO_NEWLINE}"] if last else lines


def unified_diff(old_text: str, new_text: str, name: str) -> list[str]:
    old, new = _lines(old_text), _lines(new_text)
    lines = [f"--- {name}", f"+++ {name}"]
    for hunk in _ByFunction(old, new).get_grouped_opcodes():
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{a + 1},{a_end - a} +{b + 1},{b_end - b} @@")
        for tag, i, i_end, j, j_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in old[i:i_end]]
            lines += [f"+{line}" for line in new[j:j_end] if tag != "equal"]
    return lines
