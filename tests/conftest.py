import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from irdsl.ir import registry
from irdsl.tools.cli import main
from irdsl.verify import checker

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(scope="session")
def shared():
    """The folder with the corpus and the samples, which is no part of the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def tvm_python():
    """A Python that has TVM 0.27."""
    if not os.environ.get("TVM_PYTHON"):
        pytest.skip("needs TVM_PYTHON, a Python that has TVM 0.27")
    return os.environ["TVM_PYTHON"]


@pytest.fixture(scope="session")
def irdsl_command():
    """Runs `irdsl` in a process of its own, from the project's root unless told otherwise."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "irdsl", *map(str, arguments)]
        defaults = {"cwd": ROOT, "capture_output": True, "encoding": "utf-8", "timeout": 120}
        return subprocess.run(command, **(defaults | options))

    return run


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs `irdsl` in a new folder, after writing some files there. Gives status, out and err."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, files=()):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.fixture
def own_dialects(monkeypatch):
    """Forgets the dialects that a test declares."""
    registry.dialects()
    monkeypatch.setattr(registry, "_REGISTERED", dict(registry._REGISTERED))
    before = set(checker.LINTS)
    yield
    for key in checker.LINTS.keys() - before:
        if key[0] not in ("tir", "relax", "tile", "tilelang"):
            del checker.LINTS[key]
    checker.lints_for.cache_clear()


@pytest.fixture(scope="session")
def with_example_dialects(tmp_path_factory):
    """The environment of a process in which the example dialects are installed."""
    info = tmp_path_factory.mktemp("site") / "examples-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: examples\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[irdsl.extensions]\nA = acme\nD = turtle_language\n")
    path = os.pathsep.join([str(info.parent), str(ROOT / "examples/dialects")])
    return os.environ | {"PYTHONPATH": path}
