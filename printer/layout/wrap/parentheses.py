"""Optional parentheses: those around a whole value, which show only when a split needs them.

They are two tokens with no text, and what they enclose stays among the line's other tokens.
"""

from __future__ import annotations

from itertools import pairwise

from .tokens import COMMA, MAGIC, Group, Line, Token, count_commas, ends_in_comma

ASSIGNMENTS = frozenset(f" {op}= " for op in ["", *"+-*/%@&|^", "**", "//", "<<", ">>"])
OPENING, CLOSING = "optional (", "optional )"
_OPENING, _CLOSING = Token("bracket", OPENING, ""), Token("bracket", CLOSING, "")
_LEFT, _RIGHT = Token("bracket", "(", "("), Token("bracket", ")", ")")


def with_optional_parentheses(tokens: list[Token]) -> list[Token]:
    tokens = [*tokens]
    if tokens[0].word == "class" and tokens[2].text == "()":
        tokens[2:] = [tokens[3].commented(tokens[2].comments + tokens[3].comments)]
    for start, end, is_target in reversed(_places(tokens)):
        if start < end:
            tokens[start:end] = _enclosed(tokens[start:end], is_target)
    return tokens


def _places(tokens: list[Token]) -> list[tuple[int, int, bool]]:
    """Where a statement may have them, and whether a tuple there goes without."""
    end = len(tokens)
    words = [token.word for token in tokens]
    match words[0]:
        case "if" | "elif" | "while":
            return [(1, end - 1, False)]
        case "return":
            return [(1, end, False)]
        case "assert":
            commas = [at for at, token in enumerate(tokens) if token.priority == COMMA]
            return [(a + 1, b, False) for a, b in pairwise([0, *commas, end])]
        case "for":
            return [(1, words.index("in"), True), (words.index("in") + 1, end - 1, False)]
        case "def":
            return [(words.index("->") + 1, end - 1, False)] if "->" in words else []
        case "with":
            return [(1, end - 1, True)] if words[1:-1] == ["("] else []
        case "from":
            return [] if words[-1] == "*" else [(words.index("import") + 1, end, True)]
    if not (signs := [at for at, token in enumerate(tokens) if token.text in ASSIGNMENTS]):
        return []
    unpacks = words[: signs[0]] == ["("] or "," in words[: signs[0]]
    return [(0, signs[0], True)] * unpacks + [(signs[-1] + 1, end, False)]


def _redundant(tokens: list[Token], is_target: bool) -> Group | None:
    """The parentheses around all of the tokens, if they mean nothing."""
    if len(tokens) > 1 or not isinstance(group := tokens[0], Group) or group.word != "(":
        return None
    inner = group.body.tokens
    if not inner or any(token.word == "for" or token.kind == "comment" for token in inner):
        return None
    return group if not count_commas(inner) or (is_target and not _is_single(inner)) else None


def _is_single(tokens: list[Token]) -> bool:
    return tokens[-1].word == "," and count_commas(tokens) == 1


def _enclosed(tokens: list[Token], is_target: bool) -> list[Token]:
    final = tokens[-1]
    if is_target and len(tokens) == 1 and final.word == "(" and not _redundant(tokens, True):
        return tokens
    opening, closing = _OPENING, _CLOSING
    if final.comments and (len(tokens) > 1 or final.kind == "group" or "." in final.word):
        tokens, closing = (
            [*tokens[:-1], final.commented(())],
            closing.commented(final.last.comments),
        )
    while group := _redundant(tokens, is_target):
        opening = opening.commented(opening.comments + group.opening.comments)
        closing = closing.commented(group.closing.comments + closing.comments)
        tokens = group.body.tokens
    if _is_single(tokens):
        return [shown(opening, tokens, closing)]
    if ends_in_comma(tokens, needs_comma=True):
        closing = Token("bracket", CLOSING, "", flags=MAGIC).commented(closing.comments)
    return [opening, *tokens, closing]


def shown(opening: Token, tokens: list[Token], closing: Token) -> Group:
    """Optional parentheses as real ones."""
    left = _LEFT.commented(opening.comments) if opening.comments else _LEFT
    right = _RIGHT.commented(closing.comments) if closing.comments else _RIGHT
    return Group(left, Line(tokens), right, "atom")
