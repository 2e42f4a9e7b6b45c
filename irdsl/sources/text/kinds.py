"""What kind of text holds the IR, by its name or its looks, and whether it holds any."""

from __future__ import annotations

import os
import re
from typing import Literal

from irdsl.ir.registry import dialects, load_extensions

Kind = Literal["script", "python", "markdown", "rst", "notebook", "log"]

SUFFIXES: dict[str, Kind] = {
    ".tvms": "script",
    ".py": "python",
    ".pyi": "python",
    ".md": "markdown",
    ".markdown": "markdown",
    ".rst": "rst",
    ".ipynb": "notebook",
}
DECORATOR = r"@(?:\w+\.)*(\w+)"
OTHER_DECORATORS = ("jit",)  # of kernels that are listed as units, though no dialect reads them


def declared_kind(filename: str | None) -> Kind | None:
    return SUFFIXES.get(os.path.splitext(filename or "")[1].lower())


def is_notebook(text: str) -> bool:
    return bool(re.match(r'\ufeff?\s*\{\s*"', text) and re.search(r'"cell_type"\s*:', text))


def kind_of(text: str, filename: str | None, strict: bool = False) -> Kind:
    """A text whose units all stand inside functions is Python, whatever its name.

    Unless `strict`, so is one with no known suffix that starts with an import or a docstring.
    """
    declared = declared_kind(filename)
    if declared and declared != "script":
        return declared
    if is_notebook(text):
        return "notebook"
    starts_as_python = re.match(r'(?:#.*\n|\n)*(?:import \w|from [\w.]+ import |r?""")', text)
    if not (declared or starts_as_python):
        if re.search(r"(?m)^[ \t>]*(?:```|~~~ ?\w)", text):
            return "markdown"
        if re.search(r"(?m)^[ \t]*\.\. (?:code|code-block|sourcecode)::", text):
            return "rst"
    if "\n# from tvm.script import " not in f"\n{text}":
        is_factory = re.search(r"(?m)^def \w+\(", text) and re.search(r"\n[ \t]+@", text)
        if is_factory and not any(starts_unit(it) for it in re.findall(r"(?m)^@[\w.]+", text)):
            return "python"
        if starts_as_python and not (declared or strict):
            return "python"
    return declared or "log"


def starts_unit(text: str, offset: int = 0) -> bool:
    """Whether the decorator of a unit stands at an offset."""
    found = re.compile(DECORATOR).match(text, offset)
    return bool(found and is_unit_decorator(found[1]))


def has_unit(text: str) -> bool:
    """Whether the decorator of a unit stands anywhere in a text."""
    return any(is_unit_decorator(found[1]) for found in re.finditer(DECORATOR, text))


def is_unit_decorator(word: str) -> bool:
    """Whether a dialect has a decorator of this name. Only an unknown one loads the extensions."""
    if word in OTHER_DECORATORS or any(word in it.decorators for it in dialects()):
        return True
    load_extensions()
    return any(word in it.decorators for it in dialects())
