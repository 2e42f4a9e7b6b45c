"""The spaces and break priorities of tokens whose meaning depends on their neighbours."""

from __future__ import annotations

from itertools import pairwise

from .tokens import COMMA, COMPREHENSION, DOT, STRINGS, Group, Line, Role, Token

_START = Token("bracket", "", "")


def space(tokens: tuple[Token, ...], role: Role) -> Line:
    """Each keyword and operator arrives spaced as if it stood between two operands."""
    spaced: list[Token] = []
    previous = _START
    lambdas = 0  # whose parameters have not ended
    in_target = is_comprehension = is_annotated = has_slice = False
    for at, token in enumerate(tokens):
        word = token.word
        if token.is_operand:
            if token.kind == "string" == previous.kind:
                token = token.spaced(True, False, STRINGS)
        elif word == ",":
            if lambdas or in_target:
                token = token.spaced(False, True)
            else:
                is_annotated = False
        elif word == "=":
            if lambdas or not (is_annotated or role == "statement"):
                token = token.spaced(False, False)
        elif word == ":":
            if previous.kind == "keyword" and spaced[-1] is previous:
                spaced[-1] = previous.spaced(False, False)
            if lambdas:
                lambdas -= 1
                token = Token("keyword", ":", ": ").commented(token.comments)  # ends no header
            else:
                is_annotated, has_slice = True, role == "subscript"
        elif token.kind == "keyword":
            priority = token.priority * previous.is_operand
            if word == "for" or (word == "if" and is_comprehension):
                priority, is_comprehension = COMPREHENSION, role != "statement"
            elif word == "in" and in_target:
                priority = 0
            in_target = is_comprehension if word == "for" else in_target and word != "in"
            lambdas += word == "lambda"
            ends_tuple = (previous.word, word, role) == (",", "in", "statement")  # `for (a,) in`
            is_infix = previous.is_operand or previous.word == "." or ends_tuple
            token = token.spaced(is_infix, True, priority)
        elif word == ".":
            token = token.spaced(previous.kind == "number", False, DOT * (previous.kind == "group"))
        elif token.kind == "comment":
            spaced.append(token)
            continue
        elif not previous.is_operand:
            token = token.spaced(False, False)
        elif word == "**" and _has_simple_operands(tokens, at):
            token = token.spaced(False, False, token.priority)
        spaced.append(previous := token)
    if has_slice:
        _space_slices(spaced)
    return Line(spaced)


def _has_simple_operands(tokens: tuple[Token, ...], at: int) -> bool:
    start = at + 1 + (tokens[at + 1].kind == "operator")  # a sign is part of a simple operand
    return (
        {tokens[at - 1].kind, tokens[start].kind} <= {"name", "number"}
        and tokens[max(0, at - 2)].word != "."
        and not any(token.kind == "group" for token in tokens[start + 1 : start + 2])
    )


def _space_slices(tokens: list[Token]) -> None:
    """A slice's colons get spaces only if its bounds are more than names and numbers."""
    commas = [at for at, token in enumerate(tokens) if token.priority == COMMA]
    for before, end in pairwise([-1, *commas, len(tokens)]):
        item = [at for at in range(before + 1, end) if tokens[at].kind != "comment"]
        words = [":", *[tokens[at].word for at in item], ":"]
        for index, at in enumerate(item):
            if tokens[at].word == ":" and tokens[at].kind == "operator":
                is_wide = any(map(_is_complex, tokens[before + 1 : end]))
                left, right = words[index] != ":", words[index + 2] != ":"
                tokens[at] = tokens[at].spaced(is_wide and left, is_wide and right)


def _is_complex(token: Token) -> bool:
    if isinstance(token, Group):
        return token.role != "atom" or any(map(_is_complex, token.body.tokens))
    is_dotted = token.kind == "name" and "." in token.word
    return is_dotted or token.kind == "keyword" or 0 < token.priority < COMMA
