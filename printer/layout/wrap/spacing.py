"""One pass over a line's tokens that settles spaces, brackets and the priority of each break."""

from __future__ import annotations

from ..expressions import PRECEDENCE
from .tokens import Token

# A line breaks first where its operators bind most loosely.
DOT = 1
OPERATOR_PRIORITY = {op: DOT + PRECEDENCE["."] - level for op, level in PRECEDENCE.items()}
STRINGS, LOGIC, TERNARY, COMMA, COMPREHENSION = range(20, 25)
OPERATOR_PRIORITY |= {"and": LOGIC, "or": LOGIC, "if": TERNARY, "else": TERNARY}
OPERATOR_PRIORITY["not"] = OPERATOR_PRIORITY["not in"]
OPERANDS = frozenset(["name", "number", "string", "close"])
SIGNS = frozenset(["-", "+", "~", "*", "**", "@"])


class Bracket:
    """What has been seen so far in an open bracket, or outside all brackets."""

    def __init__(self, start: int, role: str) -> None:
        self.start = start
        self.role = role
        self.commas = 0
        self.lambdas = 0  # whose parameters have not ended
        self.in_target = False  # between `for` and `in`
        self.is_comprehension = False
        self.item_start = start + 1
        self.colons: list[int] = []  # in the current item


class Spacer:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.brackets = [Bracket(-1, "")]
        self.previous = Token("open", "")
        self.gap = ""  # the space that the previous token wants after it

    def run(self) -> None:
        for index, token in enumerate(self.tokens):
            token.space, self.gap = self.gap, " "
            if token.kind == "comment":
                continue
            if token.kind in STEPS:
                STEPS[token.kind](self, index, token)
            self.previous = token

    def open(self, index: int, token: Token) -> None:
        token.role = "atom"
        if self.previous.kind in OPERANDS:
            token.space, token.role = "", "call" if token.text == "(" else "subscript"
            if index == 2 and self.tokens[0].text == "def":
                token.role = "call"  # type parameters, whose colons are no slices
        self.brackets.append(Bracket(index, token.role))
        self.gap = ""

    def close(self, index: int, token: Token) -> None:
        bracket = self.brackets.pop()
        self.end_item(bracket, index)
        opening = self.tokens[bracket.start]
        token.space, token.role, token.priority = "", opening.role, 0
        token.reach = opening.reach = index - bracket.start
        needs_comma = bracket.role == "subscript" or (bracket.role, token.text) == ("atom", ")")
        token.magic = self.previous.text == "," and not (needs_comma and bracket.commas == 1)

    def string(self, index: int, token: Token) -> None:
        if self.previous.kind == "string":
            token.priority = STRINGS

    def keyword(self, index: int, token: Token) -> None:
        bracket, word = self.brackets[-1], token.text
        if word == "lambda":
            bracket.lambdas += 1
        elif word == "for":
            bracket.in_target = bracket.is_comprehension = index > 0
            token.priority = COMPREHENSION
        elif word == "in" and bracket.in_target:
            bracket.in_target = False
        elif word == "if" and bracket.is_comprehension:
            token.priority = COMPREHENSION
        elif self.previous.kind in OPERANDS:
            token.priority = OPERATOR_PRIORITY.get(word, 0)
        elif word == "import" and index:
            token.space = " "

    def operator(self, index: int, token: Token) -> None:
        bracket, sign = self.brackets[-1], token.text
        if sign == ",":
            self.comma(bracket, index)
        elif sign == ":":
            token.space = " " * (self.previous.text == ",")
            if bracket.lambdas:
                bracket.lambdas -= 1
            else:
                bracket.colons.append(index)
        elif sign == "=":
            if bracket.lambdas or (bracket.role and not bracket.colons):
                token.space = self.gap = ""
        elif sign == ".":
            token.space, self.gap = " " * (self.previous.kind in ("number", "keyword")), ""
            token.priority = DOT * (self.previous.kind == "close")
        elif self.previous.kind in OPERANDS:
            token.priority = OPERATOR_PRIORITY.get(sign, 0)
            if sign == "**" and self.has_simple_operands(index):
                token.space = self.gap = ""
        elif sign in SIGNS:
            self.gap = ""

    def comma(self, bracket: Bracket, index: int) -> None:
        self.tokens[index].space = ""
        if not bracket.lambdas and not bracket.in_target:
            self.end_item(bracket, index)
            bracket.commas += 1
            if index + 1 < len(self.tokens):
                self.tokens[index + 1].priority = COMMA

    def end_item(self, bracket: Bracket, end: int) -> None:
        """A slice's colons get spaces only if its bounds are more than names and numbers."""
        if bracket.role == "subscript" and bracket.colons:
            item = self.tokens[bracket.item_start : end]
            space = " " * any(map(_complicates, item))
            for colon in bracket.colons:
                if colon > bracket.item_start and self.tokens[colon - 1].text != ":":
                    self.tokens[colon].space = space
                if colon + 1 < end and self.tokens[colon + 1].text != ":":
                    self.tokens[colon + 1].space = space
        bracket.item_start, bracket.colons = end + 1, []

    def has_simple_operands(self, index: int) -> bool:
        after = self.tokens[index + 1 : index + 4]
        if after[0].text in SIGNS:
            del after[0]
        return (
            {self.previous.kind, after[0].kind} <= {"name", "number"}
            and self.tokens[max(0, index - 2)].text != "."
            and not any(token.kind == "open" for token in after[1:2])
        )


def _complicates(token: Token) -> bool:
    return (
        0 < token.priority < COMMA
        or token.kind == "keyword"
        or token.role in ("call", "subscript")
        or (token.kind == "name" and "." in token.text)
    )


STEPS = {
    "open": Spacer.open,
    "close": Spacer.close,
    "string": Spacer.string,
    "keyword": Spacer.keyword,
    "operator": Spacer.operator,
}
