"""Optional parentheses: those around a whole value, which show only when a split needs them."""

from __future__ import annotations

from itertools import pairwise

from .tokens import Token, outermost

ASSIGNMENTS = frozenset(f"{op}=" for op in ["", *"+-*/%@&|^", "**", "//", "<<", ">>"])


def with_optional_parentheses(tokens: list[Token]) -> list[Token]:
    if tokens[0].text == "class" and [token.text for token in tokens[2:4]] == ["(", ")"]:
        tokens[-1].comments = tokens[2].comments + tokens[3].comments + tokens[-1].comments
        del tokens[2:4]
    for start, end, is_target in reversed(_places(tokens)):
        if start < end:
            tokens[start:end] = _enclosed(tokens[start:end], is_target)
    return tokens


def _places(tokens: list[Token]) -> list[tuple[int, int, bool]]:
    """Where a statement may have them, and whether a tuple there goes without."""
    outer = list(outermost(tokens))
    end = len(tokens)

    def find(*words: str) -> list[int]:
        return [index for index, text in outer if text in words]

    match tokens[0].text:
        case "if" | "elif" | "while":
            return [(1, end - 1, False)]
        case "return":
            return [(1, end, False)]
        case "assert":
            return [(a + 1, b, False) for a, b in pairwise([0, *find(","), end])]
        case "for":
            return [(1, find("in")[0], True), (find("in")[0] + 1, end - 1, False)]
        case "def":
            return [(arrow + 1, end - 1, False) for arrow in find("->")]
        case "with":
            return [(1, end - 1, True)] if _is_bracketed(tokens[1:-1]) else []
        case "from":
            return [] if tokens[-1].text == "*" else [(find("import")[0] + 1, end, True)]
    signs = find(*ASSIGNMENTS)
    values = [(sign + 1, end, False) for sign in signs[-1:]]
    if signs and (_is_bracketed(tokens[: signs[0]]) or min(find(","), default=end) < signs[0]):
        return [(0, signs[0], True), *values]
    return values


def _is_bracketed(tokens: list[Token]) -> bool:
    return tokens[0].text == "(" and next(outermost(tokens))[0] == len(tokens) - 1


def _are_redundant(tokens: list[Token], is_target: bool) -> bool:
    if len(tokens) < 3 or not _is_bracketed(tokens):
        return False
    words = [text for _, text in outermost(tokens[1:-1])]
    if "for" in words or any(word.startswith("#") for word in words):
        return False
    return "," not in words or (is_target and not _is_single(words))


def _is_single(words: list[str]) -> bool:
    return words.count(",") == 1 and words[-1] == ","


def _enclosed(tokens: list[Token], is_target: bool) -> list[Token]:
    if is_target and _is_bracketed(tokens) and not _are_redundant(tokens, is_target):
        return tokens
    opening, closing = Token("open", ""), Token("close", "")
    if len(tokens) > 1 or "." in tokens[0].text:
        closing.comments, tokens[-1].comments = tokens[-1].comments, ()
    while _are_redundant(tokens, is_target):
        opening.comments += tokens[0].comments
        closing.comments = tokens[-1].comments + closing.comments
        tokens = tokens[1:-1]
    if _is_single([text for _, text in outermost(tokens)]):
        opening.text, closing.text = "()"
    return [opening, *tokens, closing]
