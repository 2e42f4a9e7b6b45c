"""Mutated IR may be refused, but only with a ParseError.

For a longer run: IRDSL_FUZZ=200000 pytest tests/sources/test_fuzz.py
"""

import os
import random
import re
from contextlib import suppress
from pathlib import Path

import irdsl

ROOT = Path(__file__).parents[2]
ROUNDS = int(os.environ.get("IRDSL_FUZZ", "600"))
TOKEN = re.compile(r'"[^"\n]*"|[^\W\d][\w.]*|[\d.]+|\s+|.')
ODD_VALUES = (
    *("None", "True", "0", "-1", "1.5", "1e999", "2**64", "()", "[]", "{}", "...", '""', '"x"'),
    *('"bool"', '"handle"', '"float32x4"', '"void"', "T", "R", "(1, None)", "[[1]]", '{"a": ()}'),
    *("lambda: 0", "lambda x: x", "T.int64()", "T.Buffer", "R.Tensor", "range(2)", "T.float32(1)"),
)
ODD_MARKS = (*"()[]{},:=*-.@#\"'\\\n\t\0\x1b", "\n    ", '"""', " if ", " for ", " as ", "**", "é")


def kind(token):
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", token[0])) + "." * ("." in token)


def mutated(text, words, chance):
    """Most changes keep the syntax whole, so that they reach the reader."""
    for _ in range(chance.choice((1, 1, 1, 2, 3))):
        roll = chance.random()
        parts = text.splitlines(keepends=True) if roll < 0.2 else TOKEN.findall(text)
        values = [n for n, part in enumerate(parts) if part[0].isalnum() or part[0] == '"']
        if not parts:
            break
        at = chance.choice(values) if values and roll > 0.3 else chance.randrange(len(parts))
        if roll < 0.2:
            parts[at] = chance.choice(("", parts[at] * 2, chance.choice(parts)))
        elif roll < 0.28:
            parts[at] = chance.choice(("", chance.choice(ODD_MARKS) + parts[at]))
        elif roll < 0.3:
            del parts[at:]
        elif roll < 0.55:
            parts[at] = chance.choice(ODD_VALUES)
        elif roll < 0.75:
            parts[at] = parts[chance.choice(values or [at])]
        else:
            parts[at] = chance.choice(words.get(kind(parts[at]), ODD_VALUES))
        text = "".join(parts)
    return text


def vocabulary(texts):
    words = {}
    for token in sorted({token for text in texts for token in TOKEN.findall(text)}):
        words.setdefault(kind(token), []).append(token)
    return words


def test_only_parse_errors_escape():
    paths = sorted([*ROOT.glob("examples/*.tvms"), *ROOT.glob("tests/goldens/**/*.tvms")])
    texts = [path.read_text(encoding="utf-8") for path in paths if path.stat().st_size < 4000]
    words, chance, read = vocabulary(texts), random.Random(0), 0
    for number in range(ROUNDS):
        text = mutated(chance.choice(texts), words, chance)
        with suppress(irdsl.ParseError):
            irdsl.parse(text)
            read += 1
        if number % 3 == 0:
            for unit in irdsl.extract(f"import tvm\n{text}" if number % 2 else text):
                assert (unit.node is None) != (unit.error is None), text
    assert 0.05 < read / ROUNDS < 0.95
