"""Editor engines. `.ci/editors` installs them; a test whose engine is absent is skipped."""

import os
import shutil
from pathlib import Path

import pytest


def missing(engine):
    (pytest.fail if os.environ.get("IRDSL_NEED_ENGINES") else pytest.skip)(f"needs {engine}")


@pytest.fixture
def editors():
    return Path(__file__).parents[2] / "grammar/editors"


@pytest.fixture
def program():
    return lambda name: shutil.which(name) or missing(name)


@pytest.fixture
def node_modules(editors):
    folder = Path(os.environ.get("IRDSL_NODE_MODULES") or editors / "vscode/node_modules")
    return folder if folder.is_dir() else missing("`npm install` in grammar/editors/vscode")
