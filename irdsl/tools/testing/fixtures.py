"""What the fixtures `ir_golden` and `ir_expect` do with the IR that a test gives them."""

from __future__ import annotations

import ast
import os
import sys
import warnings
from collections.abc import Collection
from contextlib import suppress

import pytest

from irdsl.api import parse, script
from irdsl.bridge import from_tvm, installed_version, is_tvm_object
from irdsl.compare.changes import changes_between
from irdsl.compare.numbers import Comparison, Options, compare_numbers
from irdsl.compare.places import Side
from irdsl.compare.view import report
from irdsl.interpreter.machine import Limits
from irdsl.ir.attrs import describe
from irdsl.ir.equality import structural_hash
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.tools.comparing import NOT_COMPARED, omits_metadata
from irdsl.tools.console import BAD_INPUT, UsageError, message_of
from irdsl.tools.files import read_text, write_atomically
from irdsl.verify import check

from .definitions import Definition, NotRewritable, find_definition
from .ledger import SUFFIX, Ledger, file_name, golden_stem, shown_path
from .replacement import Unit, replacement
from .updates import Request, Updates, digest_of

EXPECTED = "<expected>"
ACTUAL = "<actual>"
ADVICE = "If the change is intended, run pytest with --ir-update."
QUICK = Limits(steps=20_000, memory=256 << 20)


class Golden:
    """The goldens of one test. Calls with no name are numbered from the second on."""

    def __init__(self, test: pytest.Item, ledger: Ledger) -> None:
        self._stem = golden_stem(test)
        self._ledger = ledger
        self._may_update = bool(test.config.getoption("ir_update"))
        self._unnamed = 0
        self._settled: set[str] = set()

    def __call__(
        self,
        actual: object,
        name: str | None = None,
        *,
        ignore_private_names: bool = False,
        ignore_attrs: Collection[str] = (),
    ) -> None:
        __tracebackhide__ = True
        path = self._path(name)
        self._ledger.records["used"].add(path)
        side = _read_actual(actual)
        problem = self._compare(path, side, ignore_private_names, ignore_attrs)
        # A second use of one name must agree with the first, and may not overwrite it.
        may_update = self._may_update and path not in self._settled
        self._settled.add(path)
        if problem and not may_update:
            raise AssertionError(problem)
        if problem:
            text = _stored_text(side)
            _warn_of_errors(side.root, shown_path(self._ledger.config, path))
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, text)
            self._ledger.records["written"].add(path)

    def _compare(
        self, path: str, actual: Side, private_names: bool, attrs: Collection[str]
    ) -> str | None:
        """The message of the failure, if there is one."""
        config = self._ledger.config
        shown = shown_path(config, path)
        if not os.path.exists(path):
            return f"the golden {shown} is missing; run pytest with --ir-update to write it"
        try:
            golden = Side(parse(read_text(path), shown), shown, as_read=True)
        except (ParseError, UsageError) as error:
            return f"the golden cannot be read; --ir-update replaces it\n{error}"
        if not (changes := changes_between(golden, actual, True, private_names, attrs)):
            return None
        numbers = _numbers_of(golden, actual, config)
        if numbers and numbers.verdict == "different":
            self._ledger.records["numbers changed"].add(path)
        return _paragraphs(f"the IR differs from {shown}: {report(changes)}", numbers, ADVICE)

    def _path(self, name: str | None) -> str:
        if name is None:
            self._unnamed += 1
            name = str(self._unnamed) if self._unnamed > 1 else ""
        name = str(name).removesuffix(SUFFIX)
        return self._ledger.path(self._stem, f"{name and '.'}{file_name(name)}")


def _stored_text(side: Side) -> str:
    """The text that the test gave, or else a print that is known to read back as the IR."""
    node = side.root
    if side.as_read and node.span:
        return str(node.span.source.text).strip("\n").rstrip() + "\n"
    text = script(node)
    if changes := changes_between(Side(node, ACTUAL), Side(parse(text), "<print>", as_read=True)):
        raise AssertionError(f"the IR does not read back from its print: {report(changes)}")
    return text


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
        new, old = _read_actual(actual), None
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
        numbers = _numbers_of(old, new, self._test.config) if old else None
        raise AssertionError(_paragraphs(problem, numbers, advice))

    def _update(self, definition: Definition, new: Unit, old: Unit | None) -> None:
        __tracebackhide__ = True
        if self._test.get_closest_marker("xfail"):
            raise NotRewritable("the test is marked xfail, so its result is not the wanted one")
        new = _without_overrides(definition, new, old)
        text = replacement(definition, new, old, installed_version())
        place = f"{shown_path(self._test.config, definition.file.path)}:{definition.node.lineno}"
        _warn_of_errors(new, place)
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


def read_ir(value: object, label: str) -> Side:
    """One side of a comparison, from text, nodes or a TVM object."""
    __tracebackhide__ = True
    if isinstance(value, IRModule | BaseFunc):
        return Side(value, label)
    if is_tvm_object(value):
        unit = from_tvm(value)
        if unit.span:
            unit.span.source.filename = label
        return Side(unit, label, as_read=True)
    if not isinstance(value, str):
        wanted = "a module or a function, as text, as nodes or as a TVM object"
        raise TypeError(f"expected {wanted}, not {describe(value)}")
    return Side(parse(value, label), label, as_read=True)


def _read_actual(value: object) -> Side:
    __tracebackhide__ = True
    try:
        side = read_ir(value, ACTUAL)
    except ParseError as error:
        raise AssertionError(f"the IR cannot be read\n{error}") from None
    if not isinstance(side.root, IRModule | BaseFunc):
        raise TypeError(f"expected a module or a function, not {describe(side.root)}")
    if omits_metadata(side.root):
        warnings.warn(NOT_COMPARED, stacklevel=3)
    return side


def _numbers_of(old: Side, new: Side, config: pytest.Config) -> Comparison | None:
    """Whether two sides compute the same. Without --ir-numbers, only if that is quick to tell."""
    if config.getoption("ir_numbers"):
        return compare_numbers(old.root, new.root)
    found = compare_numbers(old.root, new.root, Options(limits=QUICK))
    return None if found.verdict == "unknown" else found


def _paragraphs(*parts: object) -> str:
    return "\n\n".join(str(it).rstrip() for it in parts if it is not None)


def _warn_of_errors(unit: Node, destination: str) -> None:
    """IR that is stored becomes the right answer, so a fault in it would go unnoticed."""
    if errors := [str(it) for it in check(unit) if it.severity == "error"]:
        message = f"--ir-update is storing IR in which `check` finds an error, in {destination}"
        warnings.warn("\n".join([message, *errors[:3]]), stacklevel=3)
