"""Taking off what stands before each line of IR: numbers, time stamps, `E`, `>` and the like.

No list of formats is kept. A prefix is whatever precedes the first line of a unit.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from .kinds import DECORATOR, is_unit_decorator

HEADER = r"# from (?:tvm\.script|typing) import "
DUMP_START = rf"{HEADER}|metadata = tvm\.ir\.load_json\("  # a lone function's table comes first

_FIRST_LINE = re.compile(rf"{DUMP_START}|{DECORATOR}[ \t]*(?:[(#]|$)")
_SECOND_LINE = re.compile(r"\b(?:def|class) \w|@\w")
_PROMPT = re.compile(r"[ \t]*(?:>>>|\.\.\.:?|In \[\d+\]:)(?: |$)")
_LONGEST_PREFIX = 400
_LOOK_BACK = 200  # lines, such as imports and constants, that may precede a unit's first


def split_prefixes(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each line as its prefix and the rest."""
    recent: deque[str] = deque()
    pattern: re.Pattern[str] | None = None
    for line, following in pairwise(chain(lines, [""])):
        found = pattern.match(line) if pattern else None
        end = found.end() if found else 0
        may_start = "@" in line or "# from " in line or "load_json" in line
        prefix = _prefix(line, following) if may_start else None
        if prefix is not None and (not found or prefix[end:].strip()):
            pattern = _pattern(prefix) if prefix.strip() else None
            end = len(prefix) if pattern else 0
            if pattern and not pattern.match(following):
                pattern = None  # only the first line of a message has it
            elif pattern and (found := pattern.match(line)):
                end = found.end()
        elif not found:
            recent.append(line)
            if len(recent) > _LOOK_BACK:
                yield "", recent.popleft()
            continue
        while recent:
            earlier = recent.popleft()
            cut = found.end() if pattern and (found := pattern.match(earlier)) else 0
            yield earlier[:cut], earlier[cut:]
        yield line[:end], line[end:]
    for line in recent:
        yield "", line


def _prefix(line: str, following: str) -> str | None:
    """What precedes the start of a unit, if this line holds one."""
    candidates = _FIRST_LINE.finditer(line, 0, _LONGEST_PREFIX)
    found = next((it for it in candidates if not it[1] or is_unit_decorator(it[1])), None)
    if not found:
        return None
    prefix = line[: found.start()]
    if not prefix.strip():
        return prefix
    quoted = prefix.lstrip().startswith("#") or prefix.endswith(("'", '"', "`", "\\n"))
    second = _SECOND_LINE.search(following)
    if second and following[: second.start()].strip() and not _pattern(prefix).match(following):
        second = None  # the next line has another prefix, as in a list or a diagram
    starts = not found[1] or line.endswith("(") or second
    return prefix if starts and not quoted else None


def _pattern(prefix: str) -> re.Pattern[str]:
    """What matches prefixes like this one. Numbers vary, and one space after it belongs to it."""
    if _PROMPT.fullmatch(prefix):
        return _PROMPT
    words = prefix.rstrip()
    pattern = r" *\d+".join(map(re.escape, re.split(r" *\d+", words)))
    # `grep -n -A` writes `12:` before a match and `13-` before the lines after it.
    pattern = re.sub(r"(?<=\\d\+):$", "[-:]", pattern)
    return re.compile(pattern + r"(?:[ \t]|$)" * (words != prefix))
