"""The values of names, numbers and strings, by Python's lexical rules.

A bad number or plain string raises ValueError, and the lexer adds its place.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from sys import intern

from irdsl.syntax.limits import MAX_DIGITS, MAX_FIELDS
from irdsl.syntax.table import PATTERNS
from irdsl.syntax.tree import Expr, Field, FString, InvalidSyntax

NOT_UTF8 = "the text is not valid UTF-8 here; save the file as UTF-8"
NEVER_CLOSED = "this string is never closed"
_OPENING = r"""([a-zA-Z]*)("{3}|'{3}|"|')"""
_BYTES_ESCAPE = r"""\\(?:[0-7]{1,3}|x[0-9a-fA-F]{,2}|[abfnrtv\\'"\n])"""
_ESCAPE = _BYTES_ESCAPE + r"|\\(?:u[0-9a-fA-F]{,4}|U[0-9a-fA-F]{,8}|N(?:\{[ -z]*\})?)"
_IN_FIELD = rf"({PATTERNS['FSTRING']})|{PATTERNS['STRING']}|#.*|\w+|[=!<>]=|\S"
_AFTER_FIELD = r"(=\s*)?(?:!([rsa])\s*)?([:}])"


def name(text: str, start: int) -> str:
    """A name or dotted path in normal form NFKC, in which Python compares names."""
    if text.isascii():
        return intern(text)
    from unicodedata import normalize

    for at, character in enumerate(text):
        continues = at and text[at - 1] != "."
        if character != "." and not ("a" + character if continues else character).isidentifier():
            raise unexpected(character, start + at)
    return intern(normalize("NFKC", text))


def unexpected(character: str, at: int) -> InvalidSyntax:
    shown = f" '{character}'" if character.isprintable() else ""
    code = "" if shown and character.isascii() else f" U+{ord(character):04X}"
    is_byte = "\udc80" <= character <= "\udcff"
    return InvalidSyntax(NOT_UTF8 if is_byte else f"unexpected character{shown}{code}", at, at + 1)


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
    """The value of a string token. Each byte of a bytes literal becomes one character."""
    at = text.index(text[-1])
    quotes = 3 if text.startswith(text[-1] * 3, at) else 1
    return _unescaped(text[at + quotes : -quotes], text[:at].lower())


def _unescaped(text: str, prefix: str) -> str:
    if "\0" in text:
        raise ValueError("this string holds a NUL character; write it as \\0")
    if not text.isascii() and re.search("[\udc80-\udcff]", text):
        raise ValueError(NOT_UTF8)
    if "b" in prefix and not text.isascii():
        raise ValueError("bytes can hold only ASCII characters; write the others as \\xNN")
    if "r" in prefix or "\\" not in text:
        return text

    @cache  # a metadata table has thousands of the same few
    def character(escape: str) -> str:
        if escape[1].isdigit():  # the codec would warn above \377
            return chr(int(escape[1:], 8) % (256 if "b" in prefix else 512))
        try:
            return escape.encode().decode("unicode_escape")
        except UnicodeError:
            raise ValueError(f"this string has an invalid escape, '{escape}'") from None

    parts = re.split(f"({_BYTES_ESCAPE if 'b' in prefix else _ESCAPE})", text)
    parts[1::2] = map(character, parts[1::2])
    return "".join(parts)


def fstring(text: str, start: int, parse: Callable[[int, int], Expr], level: int = 0) -> FString:
    """The f-string at an offset. `parse` gives the expression between two offsets."""
    opening = re.compile(_OPENING).match(text, start)
    assert opening
    prefix, quote = opening[1].lower(), opening[2]
    other = rf"[^{{}}\\{quote}\n]" if len(quote) == 1 else rf"(?!{quote})[^{{}}\\]"
    literal = other + r"|\\N\{[ -z]*\}" * ("r" not in prefix) + r"|\\[^{}]?"

    def read_parts(at: int, end: str, level: int) -> FString:
        """Text and fields, up to the closing quote or the brace that ends a format spec."""
        plain = re.compile(f"(?:{literal}" + r"|\{\{|\}\}" * (end == quote) + ")+")
        whole = FString([], at)
        while not text.startswith(end, at):
            if found := plain.match(text, at):
                try:
                    part = _unescaped(found[0].replace("{{", "{").replace("}}", "}"), prefix)
                except ValueError as error:
                    raise InvalidSyntax(str(error), at, found.end()) from None
                whole.parts.append(part)
                at = found.end()
            elif text[at : at + 1] in "\n":
                raise InvalidSyntax(NEVER_CLOSED, start, at)
            else:
                at = read_field(at, whole.parts, level + 1)
        whole.end = at + len(end)
        return whole

    def read_field(at: int, parts: list[str | Field], level: int) -> int:
        if level > MAX_FIELDS:
            raise InvalidSyntax(f"fields are nested more than {MAX_FIELDS} deep", at, at + 1)
        stop = _expression_end(text, at + 1, level)
        if text[at] != "{" or not (tail := re.compile(_AFTER_FIELD).match(text, stop)):
            message = "expected a field such as '{value}' or '{value:spec}' in this f-string"
            raise InvalidSyntax(message, at, at + 1)
        shows_source, conversion, last = tail.groups("")
        spec = read_parts(tail.end(), "}", level) if last == ":" else None
        if shows_source:
            parts.append(text[at + 1 : tail.end(1)])
            conversion = conversion or ("" if spec else "r")
        end = spec.end if spec else tail.end()
        parts.append(Field(parse(at + 1, stop), conversion, spec, at, end))
        return end

    whole = read_parts(opening.end(), quote, level)
    whole.start = start
    return whole


def fstring_end(text: str, start: int, level: int = 0) -> int:
    return fstring(text, start, lambda start, end: Expr(), level).end


def _expression_end(text: str, at: int, level: int) -> int:
    depth, token = 0, re.compile(_IN_FIELD)
    while found := token.search(text, at):
        at = fstring_end(text, found.start(), level) if found.lastindex else found.end()
        mark = "" if found.lastindex else found[0]
        if mark in ("'", '"') or (not depth and mark in ("}", ")", "]", ":", "!", "=")):
            return found.start()
        depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
    return at
