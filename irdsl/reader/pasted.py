"""Text as people save and paste it, made into a source with true positions."""

from __future__ import annotations

from irdsl.ir.span import Source


def decode(data: bytes, filename: str | None) -> str:
    return data.decode("utf-8-sig")


def clean(text: str, filename: str | None) -> Source:
    return Source(text.removeprefix("\ufeff").replace("\r\n", "\n"), filename)
