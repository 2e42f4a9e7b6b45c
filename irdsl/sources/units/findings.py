"""Running the checks over what a reading gave."""

from __future__ import annotations

from collections.abc import Container

from irdsl.ir.errors import Diagnostic
from irdsl.verify.units import findings

from .script import Reading, outermost


def check_reading(reading: Reading, known: Container[str] = ()) -> list[Diagnostic]:
    """The findings in the units that were read, apart from the reader's own errors."""
    nodes = (unit.node for unit in outermost(reading.units))
    whole = [found for node in nodes for found in findings(node, reading.incomplete, known)]
    # A fragment's operands are made up, so only its errors are certain.
    partial = (found for node in reading.fragments for found in findings(node, [node]))
    return whole + [it for it in partial if it.severity == "error"]
