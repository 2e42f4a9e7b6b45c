"""The arrays of `irdsl run`: read from `.npy` and `.npz` files, saved to them, and summarised."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Mapping, Sequence
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np

from irdsl.compare.numbers.inputs import Parameter
from irdsl.compare.numbers.report import json_number
from irdsl.compare.numbers.tolerance import as_numbers
from irdsl.dialects.relax.operators.meaning import Shape, holds_floats
from irdsl.interpreter.arrays import Array, numpy_dtype
from irdsl.ir.errors import counted, suggestion
from irdsl.ir.tensor_types import ShapeType, TensorType
from irdsl.ir.types import PrimType

from .console import Json, UsageError, table
from .files import display_name, read_bytes, write_atomically

SHOWN_VALUES = 4
SIGNATURES = (b"\x93NUMPY", b"PK")  # of .npy and .npz files


def read_inputs(items: Sequence[str], params: Sequence[Parameter]) -> dict[str, object]:
    """Values by the names of their parameters. Those with no name go to the first ones left."""
    by_name = {param.name: param for param in params}
    named: dict[str, Array] = {}
    unnamed: list[Array] = []
    for item in items:
        name, _, source = item.partition("=")
        if not source or not (name in by_name or name.isidentifier()):
            name, source = "", item
        loaded = _literal(source) if name else None
        for key, array in (_load(source) if loaded is None else {"": loaded}).items():
            if name and key:
                raise UsageError(f"{item}: one parameter takes a .npy file, not an archive")
            key = name or key
            if key in named:
                raise UsageError(f"'{key}' is given twice")
            if key in by_name:
                named[key] = array
            elif not key or key.removeprefix("arr_").isdecimal():  # as numpy.savez names them
                unnamed.append(array)
            else:
                hint = suggestion(key, by_name) or f"; it has {', '.join(by_name) or 'none'}"
                raise UsageError(f"the function has no parameter '{key}'{hint}")
    free = [name for name in by_name if name not in named]
    if len(unnamed) > len(free):
        given = counted(len(named) + len(unnamed), "input")
        raise UsageError(f"the function has {counted(len(by_name), 'parameter')}, but got {given}")
    named.update(zip(free, unnamed, strict=False))
    return {name: _for_parameter(array, by_name[name]) for name, array in named.items()}


class Literal(np.ndarray):
    """Numbers from the command line, which take the dtype of their parameter."""


def _literal(text: str) -> Array | None:
    try:
        array = np.asarray(
            json.loads(text.lower().replace("nan", "NaN").replace("inf", "Infinity"))
        )
    except (ValueError, RecursionError):
        return None
    return array.view(Literal) if array.dtype.kind in "biuf" else None


def _load(path: str) -> dict[str, Array]:
    """The arrays of an archive by name, or one array under the empty name."""
    data = read_bytes(path, SIGNATURES)
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        found = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        if all(isinstance(it, np.ndarray) and it.dtype.kind in "biufV" for it in found.values()):
            return found
    except (ValueError, EOFError, OSError, BadZipFile, ZlibError, SyntaxError, TokenError):
        pass
    raise UsageError(f"{display_name(path)} is not a .npy or .npz file of numbers")


def _for_parameter(array: Array, param: Parameter) -> object:
    ty = param.ty
    if isinstance(ty, ShapeType) and array.ndim == 1 and array.dtype.kind in "iu":
        return Shape(array.tolist())
    if isinstance(ty, PrimType) and not array.ndim:
        return array.item()
    if isinstance(ty, TensorType) and ty.dtype:
        wanted = numpy_dtype(ty.dtype)
        if array.dtype.kind == "V" and array.itemsize == wanted.itemsize:
            return array.view(wanted)  # the format has no name for bfloat16 and its like
        if isinstance(array, Literal):
            converted = np.asarray(array).astype(wanted)
            if not (holds_floats(converted) or (converted == array).all()):
                raise UsageError(f"the value of '{param.name}' does not fit in {ty.dtype}")
            return converted
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def with_own_dtype(value: object, param: Parameter) -> object:
    """A Python number would be shown with 64 bits."""
    if isinstance(value, int | float) and isinstance(param.ty, PrimType):
        return np.asarray(value).astype(numpy_dtype(param.ty.dtype))
    return value


def save(path: str, values: Mapping[str, object]) -> None:
    arrays = {name: _storable(it) for name, it in values.items() if it is not None}
    buffer = io.BytesIO()
    if path.endswith(".npy"):
        if len(arrays) != 1:
            raise UsageError(f"a .npy file holds one array, not {len(arrays)}; save as .npz")
        np.save(buffer, next(iter(arrays.values())))
    else:
        with ZipFile(buffer, "w") as archive:  # numpy.savez reserves some names for itself
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
    if path == "-":
        sys.stdout.buffer.write(buffer.getvalue())
    else:
        write_atomically(path, buffer.getvalue())


def _storable(value: object) -> Array:
    array = np.asarray(value)
    return array.view(f"V{array.itemsize}") if array.dtype.isbuiltin == 2 else array


def summaries(values: Mapping[str, object]) -> list[Json]:
    return [_summary(name, np.asarray(it)) for name, it in values.items() if it is not None]


def _summary(name: str, array: Array) -> Json:
    numbers = as_numbers(array)
    finite = (numbers if holds_floats(array) else array)[np.isfinite(numbers)]
    statistics = (
        [finite.min(), finite.max(), finite.astype("float64").mean()] if finite.size else []
    )
    low, high, mean = [it.item() for it in statistics] or [None] * 3
    first = [json_number(it) for it in array.flat[:SHOWN_VALUES].tolist()]
    nan, inf = int(np.isnan(numbers).sum()), int(np.isinf(numbers).sum())
    form: Json = {"name": name, "dtype": array.dtype.name, "shape": list(array.shape)}
    return form | {"min": low, "max": high, "mean": mean, "nan": nan, "inf": inf, "first": first}


def as_table(groups: Mapping[str, Sequence[Json]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, list):
            return " ".join(map(cell, value))
        return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

    rows: list[tuple[str, ...]] = [("", "", "type", "min", "max", "mean", "first values", "")]
    for group, found in groups.items():
        for it in found:
            ty = f"{it['dtype']}{it['shape']}"
            numbers = (cell(it[key]) for key in ("min", "max", "mean", "first"))
            odd = ", ".join(f"{it[key]} {key}" for key in ("nan", "inf") if it[key])
            rows.append((group.removesuffix("s"), str(it["name"]), ty, *numbers, odd))
    return table(rows)
