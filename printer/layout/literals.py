"""Numbers and strings, spelled so that they read back exactly."""

from __future__ import annotations

from irdsl.syntax.tree import Constant

NOT_FINITE = {"inf": "1e999", "-inf": "-1e999", "nan": 'float("nan")'}


class BlockString(Constant):
    """A string that prints between triple quotes, with its line breaks as they are."""

    __slots__ = ()


def float_text(value: float) -> str:
    """As TVM has it: a whole number in full, and any other with 17 digits."""
    if value.is_integer():
        return f"{value:.1f}"
    text = f"{value:.17g}"
    return NOT_FINITE.get(text, text)


def escape(text: str, quote: str = '"') -> str:
    """What stands between the quotes."""
    text = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    if text.isprintable():
        return text
    return "".join([it if it.isprintable() else ascii(it)[1:-1] for it in text])


def constant_text(constant: Constant) -> str:
    value = constant.value
    if isinstance(value, str):
        return f'"{escape(value)}"'
    if isinstance(value, float):
        return float_text(value)
    return "..." if value is ... else str(value)


def block_string_text(string: BlockString) -> str:
    lines = "\n".join(map(escape, str(string.value).split("\n")))
    return f'"""{lines}"""'
