"""Undoing what terminals and editors do to characters, and telling code from prose."""

from __future__ import annotations

import re

# How a statement at the left margin starts. Anything else there is prose or a log line.
STATEMENT = r"""(?x:
    [#] | @\w+[ \t]*(?:[.(#]|$) | (?:def|class)[ \t]+(?:\w+[ \t]*[(\[:]|\S.*:[ \t]*$)
    | import[ \t]+[\w.]+[ \t]*(?:[,;#]|as\b|$) | from[ \t]+[\w.]+[ \t]+import\b
    | (?:if|elif|else|for|while|with|try|except|finally|async)\b
      (?:.*[:(][ \t]*(?:[#]|$) | [^:\n]*:[ ]*[\w.]+[ ]*[=(\[])
    | (?:return|assert|pass|raise|del)\b | [rRfbu]?(?:"{3}|'{3}) | [)}] | \](?:[ \t,)]|$)
    # A call or a subscript, unless it heads a sentence.
    | [^\W\d][\w.]*[(\[](?![^()\[\]\n]*[)\]](?::|[ ]\w))
    # An assignment, but not `step=1 loss=2`, nor `(pid=1)`.
    | (?!\w+=\S+[ ]+\w+= | [(\[][^)\]\n]*=)
      [*(\[]*[^\W\d][\w.]*[)\]]*(?:,(?:[ ]*[*(\[]*\w+)?[)\]]*)*
      (?::[ ]*[\w.]+(?:[(\[].*[)\]])?)?[ \t]*[-+*/%&|^<>]{0,2}=[ \t]*[^\s#@=]
)"""

COLOUR = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([0-B]|\][^\a\x1b\n]*(?:\a|\x1b\\))"
_UNDERLINE = r"(?m)^[ \t]*\^+[ \t]*$"
_LOOKALIKES = {
    **dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff", ""),
    "\u2212": "-",
}
_CURLY = '[\u201c\u201d][^\u201c\u201d"\n]*\u201d|[\u2018\u2019][^\u2018\u2019"\n]*\u2019'
_QUOTED = r""""(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""


def plain(text: str) -> str:
    """A text without colours, odd line ends, or lookalikes of spaces and quotes."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, got {type(text).__name__}; irdsl.load reads a file")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = re.sub(COLOUR, "", text)
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    if not text.isascii() and any(odd in text for odd in (*_LOOKALIKES, "\u201d", "\u2019")):
        text = re.sub(f"{_QUOTED}|({_CURLY}|[{''.join(_LOOKALIKES)}])", _straightened, text)
    return text


def _straightened(found: re.Match[str]) -> str:
    """What stands in a string is meant, and stays."""
    return _LOOKALIKES.get(found[1], f'"{found[1][1:-1]}"') if found[1] else found[0]


def without_underlines(text: str) -> str:
    """TVM marks the place of a mismatch with a line of carets."""
    return re.sub(_UNDERLINE, "", text) if "^" in text else text
