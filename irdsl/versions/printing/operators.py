"""The calls of Relax operators."""

from __future__ import annotations

from irdsl.dialects.relax.operators.operator import Spelling
from irdsl.ir.expr import IntImm, Tuple
from irdsl.versions.conversion.kernels import TirVars
from irdsl.versions.conversion.scalars import PrimValue
from irdsl.versions.differences import ATTRIBUTES, DEVICE_KEYWORDS, KEYWORDS, OPERANDS, new_to_old

from .context import TargetPrinter, short_float

SLICE_PARTS = ("axes", "begin", "end", "strides")


def respelled(p: TargetPrinter, spelling: Spelling) -> Spelling:
    name, args, options = spelling
    version, path = p.version, f"R.{name}"
    args, options = without_usual_operands(p, path, args), _attributes(p, path, options)
    if version.void_dtypes:
        options |= {key: "void" for key in ("out_dtype", "dtype") if options.get(key, 0) is None}
    if version.whole_floats:
        options = {key: _short_floats(value) for key, value in options.items()}
    if name == "strided_slice" and version.constant_slices:
        args, options = args[:1], _slice_attributes(p, args[1:]) | options
    match args:
        case [kernel, Tuple(fields=[*inputs, TirVars(shape=shape)])]:
            args, options = [kernel, Tuple(tuple(inputs))], options | {"tir_vars": shape}
        case [data, Spelling(name="device") as device, *rest]:
            args = [data, _renamed(device, new_to_old(DEVICE_KEYWORDS, version)), *rest]
    return _renamed(Spelling(name, args, options), new_to_old(KEYWORDS, version))


def _renamed(call: Spelling, keywords: dict[str, str]) -> Spelling:
    return call._replace(kwargs={keywords.get(key, key): it for key, it in call.kwargs.items()})


def _attributes(p: TargetPrinter, path: str, given: dict[str, object]) -> dict[str, object]:
    options = dict(given)
    for operator, name, usual, since, until in ATTRIBUTES:
        if operator != path:
            continue
        if since <= p.version.minor <= until:
            options[name] = options.pop(name, usual) if usual == [] else options.get(name, usual)
        elif (value := options.pop(name, usual)) != usual:
            raise p.refuse(f"{path} with {name}={value!r}")
    return options


def without_usual_operands(p: TargetPrinter, path: str, args: list[object]) -> list[object]:
    row = OPERANDS.get(path)
    if row is None or p.version.minor >= row.since:
        return args
    if all(map(_is_usual, args[row.most :], row.usual)):
        return args[: row.most]
    if not p.fork.is_tilelang:  # its T.tvm_storage_sync names a barrier and a count of threads
        raise p.refuse(f"{path} with more than {row.most} operands")
    return args


def _is_usual(given: object, usual: object) -> bool:
    number = given.value if isinstance(given, PrimValue) else given
    return bool((number.value if isinstance(number, IntImm) else number) == usual)


def _short_floats(value: object) -> object:
    return [*map(_short_floats, value)] if isinstance(value, list) else short_float(value)


def _slice_attributes(p: TargetPrinter, operands: list[object]) -> dict[str, object]:
    options: dict[str, object] = dict.fromkeys(SLICE_PARTS)
    for name, whole in zip(SLICE_PARTS, operands, strict=False):
        if not (isinstance(whole, Tuple) and all(type(it) is PrimValue for it in whole.fields)):
            raise p.refuse(f"R.strided_slice whose {name} are variables")
        values = [getattr(it, "value", it) for it in whole.fields]
        options[name] = [it.value if isinstance(it, IntImm) else it for it in values]
    return options
