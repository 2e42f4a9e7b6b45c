"""The preferred spelling of literals and comments."""

from __future__ import annotations

import re
from textwrap import dedent

ESCAPE_OR_QUOTE = re.compile(r"""\\.|["']""", re.DOTALL)
DECIMAL = re.compile(r"([\d_]*)(\.[\d_]*)?(?:(e)\+?(.*))?")


def comment_spelling(text: str) -> str:
    text = text.rstrip()
    return text if text[1:2] in " !:#'" else f"# {text[1:]}"


def number_spelling(text: str) -> str:
    text = text.lower()
    if text.startswith("0x"):
        return f"0x{text[2:].upper()}"
    if text.isdigit() or not (found := DECIMAL.fullmatch(text)):
        return text
    whole, fraction, letter, exponent = found.groups("")
    return f"{whole or 0}{'.0' if fraction == '.' else fraction}{letter}{exponent}"


def string_spelling(text: str) -> str:
    """Double quotes, unless they need more escapes."""
    quoted = text.lstrip("bBfFrRuU")
    prefix = "".join(c if c == "R" else c.lower() for c in text[: -len(quoted)] if c not in "uU")
    if quoted.startswith(("'''", '"""')):
        return prefix + (quoted if '"' in quoted else f'"""{quoted[3:-3]}"""')
    body = quoted[1:-1]
    if '"' not in body and (prefix or "\\" not in body):
        return f'{prefix}"{body}"'
    if prefix:  # in raw strings and f-strings, a backslash cannot simply come or go
        return prefix + quoted
    return min(_quote(body, '"'), _quote(body, "'"), key=len)


def _quote(body: str, quote: str) -> str:
    def respelled(found: re.Match[str]) -> str:
        last = found[0][-1]
        return "\\" + quote if last == quote else last if last in "\"'" else found[0]

    return quote + ESCAPE_OR_QUOTE.sub(respelled, body) + quote


def docstring_spelling(text: str, indent: str) -> str:
    """A docstring moved to its indentation, without blanks at the ends of its lines."""
    if not text.startswith('"""') or "\\" in text or not text[3:-3].strip():
        return text
    first, _, rest = text[3:-3].expandtabs(4).partition("\n")
    others = dedent(rest).split("\n") if "\n" in text else []
    lines = [first.strip(), *(f"{indent}{line}".rstrip() for line in others)]
    body = "\n".join(lines) + ("" if lines[-1] else indent)
    before, after = " " * body.startswith('"'), " " * body.endswith('"')
    return f'"""{before}{body}{after}"""'
