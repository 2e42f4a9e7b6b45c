"""The values of number and string tokens. A bad one raises ValueError."""

from __future__ import annotations

import re
from collections.abc import Callable

from irdsl.syntax.fault import Fault
from irdsl.syntax.limits import MAX_DIGITS
from irdsl.syntax.tree import Expr, Field, FString

_ESCAPE = r"(?s)\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]{1,99}\}|[0-7]{1,3}|.)"
_ESCAPED = dict(zip("abfnrtv\\'\"", "\a\b\f\n\r\t\v\\'\"", strict=True)) | {"\n": ""}
NOT_UTF8 = "the text is not valid UTF-8 here; save the file as UTF-8"
_FIELD_MARK = r"""'[^']*'|"[^"]*"|[=!<>]=|[][(){}:!=]"""
_FIELD_TAIL = r"(=\s*)?(?:!([rsa]))?(?::([^{}]*))?\}"


def number(text: str) -> int | float:
    if len(text) > MAX_DIGITS:
        raise ValueError(f"this number has {len(text):,} digits; the limit is {MAX_DIGITS}")
    try:
        return int(text, 0) if text[1:2] in "xXoObB" or text.isdigit() else _decimal(text)
    except ValueError:
        hint = ": an integer cannot start with 0" if text.isdigit() else ""
        raise ValueError(f"'{text[:40]}' is not a valid number{hint}") from None


def _decimal(text: str) -> int | float:
    return int(text, 0) if text.replace("_", "").isdigit() else float(text)


def string(text: str) -> str:
    """The value of a string token. Bytes are read as text."""
    first, last, is_raw = _inside(text)
    return text[first:last] if is_raw else _unescape(text[first:last])


def fstring(text: str, start: int, expression: Callable[[int, int], Expr]) -> FString:
    """The tree of an f-string token. `expression` parses the source between two offsets."""
    at, last, is_raw = _inside(text)
    plain = re.compile(r"(?:[^{}\\]+|\{\{|\}\}|\\N\{[^}]*\}|\\\\?)*")
    parts: list[str | Field] = []
    while at < last:
        if (found := plain.match(text, at, last)) and found[0]:
            piece = found[0].replace("{{", "{").replace("}}", "}")
            parts.append(piece if is_raw else _unescape(piece))
            at = found.end()
            continue
        stop = _expression_end(text, at + 1, last)
        tail = re.compile(_FIELD_TAIL).match(text, stop, last)
        if text[at] != "{" or not tail:
            message = "expected a field such as '{value}' or '{value:spec}' in this f-string"
            raise Fault(message, start + at, start + at + 1)
        conversion = tail[2] or ("r" if tail[1] and tail[3] is None else "")
        if tail[1]:
            parts.append(text[at + 1 : tail.end(1)])
        value = expression(start + at + 1, start + stop)
        parts.append(Field(value, conversion, tail[3] or "", start + at, start + tail.end()))
        at = tail.end()
    return FString(parts, start, start + len(text))


def _expression_end(text: str, start: int, end: int) -> int:
    depth = 0
    for mark in re.compile(_FIELD_MARK).finditer(text, start, end):
        if not depth and mark[0] in ("}", ":", "!", "="):
            return mark.start()
        depth += (mark[0] in ("(", "[", "{")) - (mark[0] in (")", "]", "}"))
    return end


def _inside(text: str) -> tuple[int, int, bool]:
    """Where the characters between the quotes start and end, and whether they are raw."""
    if not text.isascii() and re.search("[\udc80-\udcff]", text):
        raise ValueError(NOT_UTF8)
    if "\0" in text:
        raise ValueError("this string holds a NUL character; write it as \\0")
    prefix = text.index(text[-1])
    quotes = 3 if text.startswith(text[-1] * 3, prefix) else 1
    return prefix + quotes, len(text) - quotes, "r" in text[:prefix].lower()


def _unescape(text: str) -> str:
    return re.sub(_ESCAPE, _character, text) if "\\" in text else text


def _character(found: re.Match[str]) -> str:
    code = found[1]
    if code in _ESCAPED:
        return _ESCAPED[code]
    if code[0] in "01234567":
        return chr(int(code, 8))
    if code[0] not in "xuUN":
        return found[0]
    from unicodedata import lookup

    try:
        return lookup(code[2:-1]) if code[0] == "N" else chr(int(code[1:], 16))
    except (KeyError, ValueError, OverflowError):
        raise ValueError(f"this string has an invalid escape, '{found[0]}'") from None
