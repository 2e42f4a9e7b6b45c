"""Expressions on one line, with the brackets that they need and no others."""

from __future__ import annotations

from collections.abc import Callable

from irdsl.syntax import tree
from irdsl.syntax.tree import Binary, Constant, Expr, Name, Tuple

NOT_FINITE = {"inf": "1e999", "-inf": "-1e999", "nan": 'float("nan")'}
# From the loosest binding to the tightest.
LEVELS = (
    ["lambda"],
    ["if"],
    ["or"],
    ["and"],
    ["not"],
    ["<", "<=", ">", ">=", "==", "!=", "in", "not in", "is", "is not"],
    ["|"],
    ["^"],
    ["&"],
    ["<<", ">>"],
    ["+", "-"],
    ["*", "/", "//", "%", "@"],
    ["~"],
    ["**"],
    ["."],
)
PRECEDENCE = {op: level for level, ops in enumerate(LEVELS) for op in ops}
OR, NOT, COMPARISON, SIGN, POWER, ATOM = (
    PRECEDENCE[op] for op in ["or", "not", "<", "~", "**", "."]
)
FIXED_PRECEDENCE: dict[type, int] = {
    tree.Lambda: PRECEDENCE["lambda"],
    tree.Conditional: PRECEDENCE["if"],
    tree.Compare: COMPARISON,
}


def expression_text(expr: Expr) -> str:
    """An expression on one line."""
    return WRITERS[type(expr)](expr)


def written_once(expr: Expr) -> Name:
    """A call as a name that spells it, so that its text is not built again at each of its uses."""
    return Name(expression_text(expr))


def bare_text(expr: Expr) -> str:
    """An expression in a place where a tuple of several items needs no brackets."""
    if type(expr) is Tuple and len(expr.items) > 1:
        return listed(expr.items)
    return expression_text(expr)


def listed(items: list[Expr]) -> str:
    return ", ".join([it.id if type(it) is Name else WRITERS[type(it)](it) for it in items])


def parameters_text(parameters: list[tree.Parameter]) -> str:
    return ", ".join(map(_parameter, parameters))


def _parameter(parameter: tree.Parameter) -> str:
    text, equals = parameter.name, "="
    if parameter.annotation:
        text, equals = f"{text}: {expression_text(parameter.annotation)}", " = "
    return text + equals + expression_text(parameter.default) if parameter.default else text


def _operand(expr: Expr, least: int) -> str:
    """An expression, in brackets if it binds less tightly than `least`."""
    if type(expr) is Name:
        return expr.id
    text = WRITERS[type(expr)](expr)
    if type(expr) is Binary:
        level = PRECEDENCE[expr.op]
    elif type(expr) is Constant:
        level = SIGN if text[0] == "-" else ATOM
    elif type(expr) is tree.Unary:
        level = NOT if expr.op == "not" else SIGN
    else:
        level = FIXED_PRECEDENCE.get(type(expr), ATOM)
    return text if level >= least else f"({text})"


def _binary(expr: Binary) -> str:
    """Goes down the left operands in a loop, since a sum can have thousands of terms."""
    pieces = []  # from right to left
    opened = 0
    while True:
        level = PRECEDENCE[expr.op]
        least_left, least_right = (ATOM, SIGN) if level == POWER else (level, level + 1)
        pieces.append(f" {expr.op} {_operand(expr.right, least_right)}")
        left = expr.left
        if type(left) is not Binary:
            pieces.append("(" * opened + _operand(left, least_left))
            return "".join(reversed(pieces))
        if PRECEDENCE[left.op] < least_left:
            pieces.append(")")
            opened += 1
        expr = left


def _unary(expr: tree.Unary) -> str:
    if expr.op == "not":
        return f"not {_operand(expr.operand, NOT)}"
    return expr.op + _operand(expr.operand, SIGN)


def _compare(expr: tree.Compare) -> str:
    first, *others = [_operand(operand, COMPARISON + 1) for operand in expr.operands]
    return first + "".join([f" {op} {other}" for op, other in zip(expr.ops, others, strict=True)])


def _conditional(expr: tree.Conditional) -> str:
    body, test = _operand(expr.body, OR), _operand(expr.test, OR)
    return f"{body} if {test} else {expression_text(expr.orelse)}"


def _lambda(expr: tree.Lambda) -> str:
    head = f"lambda {parameters_text(expr.parameters)}".rstrip()
    return f"{head}: {expression_text(expr.body)}"


def _attribute(expr: tree.Attribute) -> str:
    value = _operand(expr.value, ATOM)
    return f"({value}).{expr.name}" if value.isdigit() else f"{value}.{expr.name}"


def _call(expr: tree.Call) -> str:
    arguments = []
    for it in expr.args:
        arguments.append(it.id if type(it) is Name else WRITERS[type(it)](it))
    for keyword in expr.keywords:
        value = WRITERS[type(keyword.value)](keyword.value)
        arguments.append(f"{keyword.name}={value}" if keyword.name else f"**{value}")
    return f"{_operand(expr.func, ATOM)}({', '.join(arguments)})"


def _subscript(expr: tree.Subscript) -> str:
    index = expr.index
    if type(index) is Tuple and index.items:
        text = listed(index.items) + "," * (len(index.items) == 1)
    else:
        text = WRITERS[type(index)](index)
    return f"{_operand(expr.value, ATOM)}[{text}]"


def _slice(expr: tree.Slice) -> str:
    parts = (expr.lower, expr.upper, expr.step) if expr.step else (expr.lower, expr.upper)
    return ":".join([_operand(part, PRECEDENCE["if"]) if part else "" for part in parts])


def _dict_item(key: Expr | None, value: Expr) -> str:
    if key is None:
        return f"**{_operand(value, COMPARISON + 1)}"
    return f"{_operand(key, PRECEDENCE['if'])}: {expression_text(value)}"


def _comprehension(expr: tree.Comprehension) -> str:
    pieces = [_dict_item(expr.key, expr.element) if expr.key else expression_text(expr.element)]
    for clause in expr.clauses:
        pieces.append(f"for {bare_text(clause.target)} in {_operand(clause.source, OR)}")
        pieces += [f"if {_operand(condition, OR)}" for condition in clause.conditions]
    return expr.brackets[0] + " ".join(pieces) + expr.brackets[1]


def _f_string(expr: tree.FString) -> str:
    """In single quotes if a field holds double ones, which Python before 3.12 requires."""
    fields = [expression_text(part.value) for part in expr.parts if isinstance(part, tree.Field)]
    quote = "'" if '"' in "".join(fields) else '"'
    return f"f{quote}{_f_parts(expr, quote)}{quote}"


def _f_parts(expr: tree.FString, quote: str) -> str:
    text = ""
    for part in expr.parts:
        if isinstance(part, str):
            text += escape(part, quote).replace("{", "{{").replace("}", "}}")
            continue
        value = _operand(part.value, OR)
        value = f"({value})" if value[0] == "{" else value  # two braces would be a literal one
        spec = f":{_f_parts(part.spec, quote)}" if part.spec else ""
        text += f"{{{value}{part.conversion and '!'}{part.conversion}{spec}}}"
    return text


class BlockString(Constant):
    """A string that prints between triple quotes, with its line breaks as they are."""

    __slots__ = ()


def float_text(value: float) -> str:
    """As in TVM, a whole number is in full and any other has 17 digits, so each reads back."""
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


WRITERS: dict[type, Callable[..., str]] = {
    Name: lambda expr: expr.id,
    Constant: constant_text,
    BlockString: block_string_text,
    tree.FString: _f_string,
    tree.Attribute: _attribute,
    tree.Starred: lambda expr: f"*{_operand(expr.value, COMPARISON + 1)}",
    tree.Call: _call,
    tree.Slice: _slice,
    tree.Subscript: _subscript,
    Tuple: lambda expr: f"({listed(expr.items)}{',' * (len(expr.items) == 1)})",
    tree.List: lambda expr: f"[{listed(expr.items)}]",
    tree.Set: lambda expr: f"{{{listed(expr.items)}}}",
    tree.Dict: lambda expr: f"{{{', '.join([_dict_item(*item) for item in expr.items])}}}",
    tree.Unary: _unary,
    Binary: _binary,
    tree.Compare: _compare,
    tree.Conditional: _conditional,
    tree.Lambda: _lambda,
    tree.Comprehension: _comprehension,
}
