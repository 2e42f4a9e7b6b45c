"""What `--ir-diff` adds to a failure of `tvm.ir.assert_structural_equal`.

Both sides are taken from the traceback, so TVM is not patched and any way to import it works.
"""

from __future__ import annotations

import inspect
from traceback import walk_tb
from typing import Protocol, runtime_checkable

import pytest

from irdsl.compare.changes import changes_between
from irdsl.compare.hunks import Style
from irdsl.compare.view import render

from .fixtures import read_ir

NO_DIFFERENCE = (
    "irdsl finds no difference between the two prints. "
    "The objects differ in something that TVM does not print, or in a variable with no definition."
)


@runtime_checkable
class _HasSections(Protocol):
    def addsection(self, name: str, content: str) -> None: ...


def add_diff(report: pytest.TestReport, error: BaseException) -> None:
    """Add the diff of what TVM compared, if the error came from its assertion."""
    for frame, _ in walk_tb(error.__traceback__):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        is_assertion = (package, frame.f_code.co_name) == ("tvm", "assert_structural_equal")
        if is_assertion and isinstance(report.longrepr, _HasSections):
            names, _, _, values = inspect.getargvalues(frame)
            return report.longrepr.addsection("irdsl diff", _diff(*map(values.get, names[:2])))


def _diff(lhs: object, rhs: object) -> str:
    try:
        changes = changes_between(read_ir(lhs, "<lhs>"), read_ir(rhs, "<rhs>"), True)
    except Exception as error:  # TVM's printer may fail on broken IR, which must not end the run
        return f"irdsl cannot compare these: {error}"
    return render(changes, Style()).rstrip() if changes else NO_DIFFERENCE
