"""Which version wrote a text. Few dumps say so, but most have a spelling that gives it away."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from irdsl.ir.errors import Diagnostic
from irdsl.ir.span import Source, Span

from . import NEWEST, OLDEST, Version

HEADER = "# from tvm.script import "
MOST_TRIES = 200
_STRING = r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)*\''


class Mark(NamedTuple):
    """A `text` in the code, and a pattern that must follow it.

    One that people still write, though TVM no longer prints it, counts only in a `dump`.
    """

    minor: int
    text: str
    then: str = ""
    dump: bool = False


def _marks(minor: int, texts: str, dump: bool = False) -> list[Mark]:
    return [Mark(minor, text, dump=dump) for text in texts.split()]


# The text is of this version or a later one. The newest come first.
SINCE = (
    *_marks(27, 'TypeVar( "ir.GenericConst" "ir.StringImm" .call_ffi_kernel( .masked_'),
    Mark(27, "from __future__", dump=True),
    *_marks(26, "out_ty= ty_args= R.Any"),
    Mark(26, "out_dtype=None", dump=True),
    Mark(25, "# from tvm.tirx.layout"),
    *_marks(25, "s_tir= .let[ .alloc_local( .alloc_shared( .device_entry( .cta_id( Tx."),
    *_marks(24, '.sblock tirx "tirx.'),
    Mark(24, f"{HEADER}tirx"),
)
# The text is of this version or an earlier one. The oldest come first.
UNTIL = (
    *(Mark(23, f"{start}from tvm.script import tir", r"(?!\w)") for start in ("# ", "")),
    *_marks(23, 'T.block( T.allocate( T.allocate_const( T.LetStmt( T.realize( "tir.noalias"'),
    Mark(23, "R.device(dev_type="),
    Mark(23, "R.nn.pad(", r"\w+, R\.const"),
    Mark(24, "T.sblock(", dump=True),
    *_marks(25, 'sinfo= sinfo_args= tir_vars= is_size_var= axis_separators= out_dtype="void"'),
    *_marks(25, "R.Object R.Prim( R.prim_value(", dump=True),
    Mark(25, "T.match_buffer(", r"\w+, ", dump=True),
    Mark(25, "= T.Buffer(", r"[^\n]* data=", dump=True),
    Mark(25, "T.handle(", r'"void", "global"\)', dump=True),
    Mark(25, '"reduce_scope", T.reinterpret("handle"', dump=True),
    Mark(26, " predicate="),
    *_marks(26, ".ptx.mma.legacy( .ptx.ldmatrix_legacy(", dump=True),
    *_marks(26, '"relax.expr.Constant" "tirx.StringImm"'),
    *_marks(26, "T.shift_ T.bitwise_", dump=True),
    Mark(26, "def ", r'[^\n]*(Tensor\(\(|Shape\(\[)[^()\n]*"', dump=True),
    Mark(26, 'T.Buffer(("', r"[^\n]*:\n +\w+ = T\.int64\(\)\n", dump=True),
)
# Among the versions up to 0.23, which read alike, these tell how the text would be printed.
EARLY = (
    Mark(17, "T.float", r"\d+\(-?\d+\)"),
    Mark(19, "R.nn.pad(", r"\w+, R\.const"),
    Mark(19, '"e4m3_float8"'),
    Mark(19, '"e5m2_float8"'),
    Mark(20, '"tir.noalias": T.bool('),
    Mark(21, "R.device(dev_type="),
)
# What changed its meaning after a version, and what it meant until then.
AMBIGUOUS = {
    Mark(23, "T.alloc_buffer("): "T.alloc_buffer is read as a lowered allocation, but up to "
    "TVM 0.23 it made a buffer of the enclosing block",
    Mark(24, ": T.", r"\w+ = ", dump=True): "this is read as a mutable local, but up to "
    "TVM 0.24 it was a let",
}


class Detection(NamedTuple):
    version: Version
    warnings: tuple[Diagnostic, ...] = ()


# A Python file is read once for each unit in it.
_detected: WeakKeyDictionary[Source, Detection] = WeakKeyDictionary()


def detect(source: Source) -> Detection:
    """The newest version that could have written a text. Newer marks outweigh older ones."""
    if source not in _detected:
        _detected[source] = _detect(source)
    return _detected[source]


def _detect(source: Source) -> Detection:
    text, dump = source.text, HEADER in source.text
    flat = _unwrapped(text)

    def present(marks: tuple[Mark, ...], floor: int = 0) -> Iterator[int]:
        return (m.minor for m in marks if m.minor >= floor and _find(flat, m, dump) >= 0)

    floor = next(present(SINCE), OLDEST.minor)
    if stated := re.search(r'tvm_version\\?": \\?"0\.(\d\d)\.', text):  # in a metadata table
        return Detection(Version(min(max(floor, int(stated[1])), NEWEST.minor)))
    version = Version(next(present(UNTIL, floor), NEWEST.minor))
    if version.tir_namespace:
        return Detection(Version(next(present(EARLY), version.minor)))
    warnings = []
    for mark, meaning in AMBIGUOUS.items():
        unsure = floor <= mark.minor < version.minor and ".prim_func" in text
        if unsure and (at := _find(text, mark, dump)) >= 0:
            message = f"{meaning}; say which TVM wrote this text, with --tvm-version or version="
            # The span has a source of its own, or the cache would keep its key alive.
            copy = Source(text, source.filename, source.first_line, source.margins)
            span = Span(copy, at, at + len(mark.text))
            warnings.append(Diagnostic("warning", message, span, code="ambiguous-version"))
    return Detection(version, tuple(warnings))


def _unwrapped(text: str) -> str:
    """The marks are as TVM prints them, on one line, and must be found in Black's layout too."""
    if "(\n" not in text:
        return text
    text = re.sub(r"#.*[(\[,]$", r"\g<0> ", text, flags=re.MULTILINE)  # a comment ends its line
    text = re.sub(r"\n(?:(?<=[(\[,]\n) +| *(?=[)\]]))", "\r", text)
    for wrapped, flat in ((",\r)", ")"), (",\r", ", "), ("= (\r", "= "), ("\r", "")):
        text = text.replace(wrapped, flat)
    return text


def _find(text: str, mark: Mark, dump: bool) -> int:
    """Where a mark stands, outside comments and strings, or -1."""
    at = -1
    for _ in range(MOST_TRIES if dump or not mark.dump else 0):
        if (at := text.find(mark.text, at + 1)) < 0:
            break
        end = at + len(mark.text)
        if mark.then and not re.match(mark.then, text[end : end + 1000]):
            continue
        before = text[max(text.rfind("\n", 0, at) + 1, 0) : at]
        if len(before) > 10_000 or not re.search("[#\"']", re.sub(_STRING, "", before)):
            return at
    return -1
