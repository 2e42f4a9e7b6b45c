"""What the fixture `ir_expect` does."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection
from contextlib import suppress

import pytest

from irdsl.bridge import installed_version
from irdsl.compare.changes import changes_between
from irdsl.compare.view import report
from irdsl.ir.equality import structural_hash
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.tools.console import BAD_INPUT, message_of

from .comparing import ADVICE, numbers_of, paragraphs, read_actual, read_ir, warn_of_errors
from .definitions import Definition, NotRewritable, find_definition
from .ledger import shown_path
from .replacement import Unit, replacement
from .updates import Request, Updates, digest_of

EXPECTED = "<expected>"


class Expect:
    """Compares IR with a definition in the test file, and asks `updates` to rewrite that."""

    def __init__(self, test: pytest.Item, updates: Updates) -> None:
        self._test, self._updates = test, updates
        self._is_updating = bool(test.config.getoption("ir_update"))

    def __call__(
        self,
        actual: object,
        expected: object,
        *,
        ignore_private_names: bool = False,
        ignore_attrs: Collection[str] = (),
    ) -> None:
        __tracebackhide__ = True
        new, old = read_actual(actual), None
        try:
            old = read_ir(expected, EXPECTED)
        except ParseError as error:
            problem = f"the expected IR cannot be read\n{error}"
        else:
            changes = changes_between(old, new, True, ignore_private_names, ignore_attrs)
            problem = f"the IR is not as expected: {report(changes)}" if changes else ""
        caller = sys._getframe(1)
        if not problem:
            with suppress(NotRewritable):
                if self._is_updating:  # so that no other test may change it
                    self._request(find_definition(caller, 1, "expected"), None)
            return
        advice = ADVICE
        if self._is_updating:
            try:
                definition = find_definition(caller, 1, "expected")
                return self._update(definition, new.root, old.root if old else None)
            except NotRewritable as reason:
                advice = f"--ir-update cannot rewrite the definition: {reason}."
            except BAD_INPUT as error:
                advice = f"--ir-update cannot rewrite the definition.\n{message_of(error)}"
        numbers = numbers_of(old, new, self._test.config) if old else None
        raise AssertionError(paragraphs(problem, numbers, advice))

    def _update(self, definition: Definition, new: Unit, old: Unit | None) -> None:
        __tracebackhide__ = True
        if self._test.get_closest_marker("xfail"):
            raise NotRewritable("the test is marked xfail, so its result is not the wanted one")
        new = _without_overrides(definition, new, old)
        text = replacement(definition, new, old, installed_version())
        place = f"{shown_path(self._test.config, definition.file.path)}:{definition.node.lineno}"
        warn_of_errors(new, place)
        self._request(definition, text, str(structural_hash(new, True)))

    def _request(self, definition: Definition, text: str | None, ir_hash: str = "") -> None:
        file, node, _ = definition
        start, end = (
            len(file.text[:it].encode(file.encoding)) for it in (file.start(node), file.end(node))
        )
        data = None if text is None else text.encode(file.encoding.removesuffix("-sig"))
        place = file.path, digest_of(file.data), node.lineno, start, end
        self._updates.requests.append(Request(*place, data, ir_hash, self._test.nodeid))


def _without_overrides(definition: Definition, new: Unit, old: Unit | None) -> Unit:
    """Leave out what the test adds with `with_attr`. A function's symbol is then its name."""
    for key in definition.overridden:
        if old is None or str(new.attrs.get(key)) != str(old.attrs.get(key)):
            raise NotRewritable(f"the test sets its attribute '{key}', which differs")
    if not definition.overridden:
        return new
    attrs = new.attrs.without(*definition.overridden)
    is_named = isinstance(new, BaseFunc) and "global_symbol" in definition.overridden
    if is_named and not isinstance(definition.node, ast.Constant):
        return new.replace(attrs=attrs | {"global_symbol": definition.node.name})
    return new.replace(attrs=attrs)
