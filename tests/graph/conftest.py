from pathlib import Path

import pytest

import irdsl
from irdsl.graph import Graph

PROGRAMS = Path(__file__).parent / "programs.tvms"


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


@pytest.fixture(scope="session")
def module():
    return irdsl.load(PROGRAMS)


@pytest.fixture(scope="session")
def graph_of(module):
    return lambda name: Graph(module[name])


@pytest.fixture(scope="session")
def assert_valid():
    """Asserts that a module is normal and well-formed, and that it reads back."""

    def check(unit):
        text = unit.script()
        assert "normalize=False" not in text, text
        assert [it.message for it in irdsl.check(unit) if it.severity == "error"] == [], text
        irdsl.assert_structural_equal(irdsl.parse(text), unit)

    return check
