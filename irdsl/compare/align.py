"""The cheapest way to match two lists in order, in time close to linear.

A best-first search is exact for a handful of edits. Where it runs out of steps, the lists are
split at the keys that are unique on both sides, and failing that it goes on from its best guess.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from heapq import heappop, heappush
from itertools import count, pairwise
from typing import NamedTuple

GAP_COST = 10  # of leaving one element unmatched
# The steps that a search may take, and the weight of its heuristic, the difference in the lengths
# that remain. Full weight finds a long insertion at once, but misleads a search that stops early.
FIRST_SEARCH, LATER_SEARCH = (4000, GAP_COST), (300, GAP_COST // 2)

Keys = tuple[Sequence[Hashable], Sequence[Hashable]]
Cost = Callable[[int, int], int | None]
Match = tuple[int, int]


class _Path(NamedTuple):
    """The `length` matches that end just before (i, j), and those before them."""

    i: int
    j: int
    length: int
    before: _Path | None


def align(levels: Sequence[Keys], cost: Cost) -> list[Match]:
    """The matched positions. Each level gives keys for both lists, from strict to lax.

    Elements with equal strict keys match for free. For others `cost` gives the price, or None.
    """
    strict, matches = levels[0], []
    # Part of each list, and how many levels of keys have been tried on it.
    waiting = [(range(len(strict[0])), range(len(strict[1])), 0)]
    while waiting:
        left, right, level = waiting.pop()
        if not (left and right):
            continue
        path = _search(strict, cost, left, right, *(LATER_SEARCH if level else FIRST_SEARCH))
        finished = path.i == left.stop or path.j == right.stop
        anchors: list[Match] = []
        while not (finished or anchors) and level < len(levels):
            anchors, level = _anchors(levels[level], left, right), level + 1
        if anchors:
            matches += anchors
            ends = [(left.start - 1, right.start - 1), *anchors, (left.stop, right.stop)]
            for (i, j), (k, m) in pairwise(ends):
                waiting.append((range(i + 1, k), range(j + 1, m), level))
        else:
            matches += _matches(path)
            waiting.append((range(path.i, left.stop), range(path.j, right.stop), level))
    return sorted(matches)


def _search(keys: Keys, cost: Cost, left: range, right: range, steps: int, weight: int) -> _Path:
    """The cheapest path to the end of either list, or the most promising one after some steps."""
    ours, theirs = keys
    goal, uneven = right.stop - left.stop, abs(len(left) - len(right))
    queue: list[tuple[int, int, int, int, _Path]] = []
    furthest: dict[int, int] = {}  # on each diagonal
    best, best_gain, serial = _Path(left.start, right.start, 0, None), 0, count()

    def offer(spent: int, path: _Path) -> None:
        estimate = spent + weight * (abs(goal - path.j + path.i) - uneven)
        heappush(queue, (estimate, -path.length, -next(serial), spent, path))

    offer(0, best)
    for _ in range(steps):
        estimate, _, _, spent, path = heappop(queue)
        i, j = path.i, path.j
        if furthest.get(j - i, -1) >= i:
            continue
        while i < left.stop and j < right.stop and ours[i] == theirs[j]:
            i, j = i + 1, j + 1
        furthest[j - i] = i
        path = _Path(i, j, path.length + i - path.i, path.before)
        if i == left.stop or j == right.stop:
            return path
        gain = (GAP_COST + 1) * (i - left.start + j - right.start) - estimate
        if gain > best_gain:
            best, best_gain = path, gain
        offer(spent + GAP_COST, _Path(i, j + 1, 0, path))
        offer(spent + GAP_COST, _Path(i + 1, j, 0, path))
        if (price := cost(i, j)) is not None:
            offer(spent + price, _Path(i + 1, j + 1, 1, path))
    return best


def _matches(end: _Path) -> list[Match]:
    found: list[Match] = []
    path: _Path | None = end
    while path:
        found += zip(
            range(path.i - path.length, path.i), range(path.j - path.length, path.j), strict=True
        )
        path = path.before
    return found


def _anchors(keys: Keys, left: range, right: range) -> list[Match]:
    """The longest ordered run of keys that each side has once."""
    found = unique_matches(keys[0][left.start : left.stop], keys[1][right.start : right.stop])
    return longest_increasing((left.start + i, right.start + j) for i, j in found)


def unique_matches(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> list[Match]:
    """The positions of the keys that each side has exactly once, in the order of the first."""
    left, right = Counter(ours), Counter(theirs)
    positions = {key: j for j, key in enumerate(theirs)}
    return [(i, positions[key]) for i, key in enumerate(ours) if left[key] == right[key] == 1]


def longest_increasing(matches: Iterable[Match]) -> list[Match]:
    """The most matches that can be kept with both positions strictly increasing."""
    ends: list[int] = []
    runs: list[_Path] = []
    for i, j in sorted(matches, key=lambda match: (match[0], -match[1])):
        at = bisect_left(ends, j)
        ends[at : at + 1] = [j]
        runs[at : at + 1] = [_Path(i + 1, j + 1, 1, runs[at - 1] if at else None)]
    return _matches(runs[-1])[::-1] if runs else []
