"""What older versions meant by the calls of some Relax operators."""

from __future__ import annotations

from functools import partial
from typing import Any

from irdsl.dialects.relax.nodes import Constant
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import ANY
from irdsl.reader.context import Reader
from irdsl.reader.values import Contextual
from irdsl.versions import Version
from irdsl.versions.differences import DEFAULTS, Default


def older_operator(version: Version, path: str, newest: Contextual) -> Contextual:
    if path == "R.split" and version.signed_symbols:
        return Contextual(partial(_split, newest))
    if path == "R.nn.pad" and version.padding_operand:
        return Contextual(partial(_pad, newest))
    for row in DEFAULTS:
        if row.operator == path and version.minor <= row.until:
            return Contextual(partial(_with_default, newest, row))
    return newest


def _split(name: Any, reader: Reader, /, *args: Any, **options: Any) -> object:
    call = name.function(reader, *args, **options)
    whole = call.args[0].ty
    typed = call.ty is ANY or call.ty is getattr(reader.frame, "annotation", None)
    if typed or not isinstance(whole, TensorType):
        return call
    return call.replace(ty=name.operator.rule(whole, **call.attrs, sizes=False))


def _pad(name: Any, reader: Reader, /, data: Any, *args: Any, **options: Any) -> object:
    """TVM printed the value before `pad_width=`, and people wrote it after the widths."""
    printed = "pad_width" in options
    order = ("pad_value", "pad_mode") if printed else ("pad_width", "pad_value", "pad_mode")
    options |= dict(zip(order, args, strict=False))
    if isinstance(value := options.get("pad_value"), Constant):
        from irdsl.dialects.relax.constants import tensor_of

        (options["pad_value"],) = tensor_of(value).values()
    return name.function(reader, data, **options)


def _with_default(name: Any, row: Default, reader: Reader, /, *args: Any, **options: Any) -> object:
    if row.name not in list(name.operator.parameters)[: len(args)]:
        options.setdefault(row.name, row.value)
    return name.function(reader, *args, **options)
