"""Finds where a test file defines the expected IR that a running call was given."""

from __future__ import annotations

import ast
import inspect
import io
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from irdsl.ir.registry import dialects

Function = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.stmt | ast.expr | ast.arg | ast.alias

# Calls that pass on the IR of their first argument, and methods that pass on their object's.
WRAPPERS = ("parse", "from_source", "dedent", "cleandoc")
METHODS = ("strip", "lstrip", "with_attr")


class NotRewritable(Exception):
    """The reason why a definition has to be changed by hand."""


class PythonFile:
    """A file's syntax tree, with the scope of each node and the bindings of each name."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = data.decode(self.encoding)
        self.lines = io.StringIO(self.text, newline="").readlines()
        self._line_starts = [0, *accumulate(map(len, self.lines))]
        self.tree = ast.parse(self.text, path)
        self.parents: dict[ast.AST, ast.AST] = {}
        self.scopes: dict[ast.AST, ast.AST] = {}
        self.bindings: dict[tuple[ast.AST, str], list[Located]] = defaultdict(list)
        for parent in ast.walk(self.tree):
            self._index_children(parent)
        for found in self.bindings.values():
            found.sort(key=self.start)

    def _index_children(self, parent: ast.AST) -> None:
        body = set(parent.body) if isinstance(parent, Function | ast.ClassDef) else ()
        for node in ast.iter_child_nodes(parent):
            self.parents[node] = parent
            scope = self.scopes[node] = parent if node in body else self.scopes.get(parent, parent)
            if isinstance(node, ast.arg):
                self.bindings[self.parents[parent], node.arg].append(node)
            elif isinstance(node, Function | ast.ClassDef):
                self.bindings[scope, node.name].append(node)
            elif isinstance(node, ast.alias):
                self.bindings[scope, (node.asname or node.name).partition(".")[0]].append(node)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.bindings[scope, node.id].append(node)

    def start(self, node: Located) -> int:
        """The offset in the text. A definition starts at the `@` of its first decorator."""
        if isinstance(node, Function | ast.ClassDef) and node.decorator_list:
            return self.text.rindex("@", 0, self.start(node.decorator_list[0]))
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        """A definition includes the comment on its last line."""
        line = node.end_lineno or node.lineno
        if isinstance(node, Function | ast.ClassDef):
            return self._line_starts[line - 1] + len(self.lines[line - 1].rstrip("\r\n"))
        return self._offset(line, node.end_col_offset or 0)

    def _offset(self, line: int, utf8_column: int) -> int:
        before = self.lines[line - 1].encode()[:utf8_column].decode()
        return self._line_starts[line - 1] + len(before)

    def indent(self, node: Located) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def lookup(self, name: str, place: Located) -> list[Located]:
        """The bindings that a name may refer to at a place, in the order of the text."""
        scope = self.scopes[place]
        statement = next(it for it in (place, *self.ancestors(place)) if isinstance(it, ast.stmt))
        found = self.bindings.get((scope, name), [])
        found = [it for it in found if self.start(it) < self.start(statement)]
        while not found and scope is not self.tree:
            scope = self.scopes[scope]
            if not isinstance(scope, ast.ClassDef):
                found = self.bindings.get((scope, name), [])
        return found


class Definition(NamedTuple):
    """A decorated class or function, or a string literal.

    `overridden` are the attributes that the test sets with `with_attr` before it compares.
    """

    file: PythonFile
    node: ast.ClassDef | ast.FunctionDef | ast.Constant
    overridden: tuple[str, ...] = ()


def find_definition(frame: FrameType | None, index: int, keyword: str) -> Definition:
    """The definition of an argument of the call that `frame` is making.

    If the argument is a parameter of a helper function, the search goes on in its caller.
    """
    reason, overridden = "its call is not in a Python file", list[str]()
    while frame and (found := _running_call(frame)):
        file, call = found
        if (argument := _argument(call, index, keyword)) is None:
            break
        origin = _origin(file, argument, overridden)
        if not isinstance(origin, ast.arg):
            _refuse_parameters(file, origin)
            return Definition(file, origin, tuple(overridden))
        function = file.parents[file.parents[origin]]
        reason = f"it is {_describe_parameter(file, origin)}"
        if function is not file.scopes[call] or not isinstance(function, Function):
            break
        names = [it.arg for it in (*function.args.posonlyargs, *function.args.args)]
        names = names[1:] if names[:1] in (["self"], ["cls"]) else names
        keyword, frame = origin.arg, frame.f_back
        index = names.index(keyword) if keyword in names else len(names)
    raise NotRewritable(reason)


@lru_cache(maxsize=8)
def _parsed(path: str, data: bytes) -> PythonFile:
    return PythonFile(path, data)


def _running_call(frame: FrameType) -> tuple[PythonFile, ast.Call] | None:
    path, place = Path(frame.f_code.co_filename), inspect.getframeinfo(frame, 0).positions
    try:
        file = _parsed(str(path.resolve()), path.read_bytes())
    except (OSError, SyntaxError, UnicodeError):
        return None
    end = place and (place.end_lineno, place.end_col_offset)
    calls = (node for node in file.parents if isinstance(node, ast.Call))
    return next(((file, it) for it in calls if (it.end_lineno, it.end_col_offset) == end), None)


def _argument(call: ast.Call, index: int, keyword: str) -> ast.expr | None:
    if any(isinstance(it, ast.Starred) for it in call.args[: index + 1]):
        return None
    named = (it.value for it in call.keywords if it.arg == keyword)
    return next(named, call.args[index] if index < len(call.args) else None)


def _origin(
    file: PythonFile, node: Located, overridden: list[str]
) -> ast.ClassDef | ast.FunctionDef | ast.Constant | ast.arg:
    """Follow names and wrappers back to a definition or a parameter."""
    seen: set[ast.AST] = set()
    while node not in seen:
        seen.add(node)
        match node:
            case ast.arg() | ast.Constant(value=str()):
                return node
            case ast.ClassDef(decorator_list=[only]) | ast.FunctionDef(decorator_list=[only]):
                if any(_last_name(only) in dialect.decorators for dialect in dialects()):
                    return node
            case ast.alias():
                raise NotRewritable(f"it is imported, on line {node.lineno}")
            case ast.Name(ctx=ast.Store()):
                parent = file.parents[node]
                if isinstance(parent, ast.Assign | ast.AnnAssign) and parent.value:
                    node = parent.value
            case ast.Name():
                node = _reaching(file, file.lookup(node.id, node), node)
            case ast.Attribute(value=ast.Name() as owner):
                node = _reaching(file, _class_bindings(file, owner, node.attr), node)
            case ast.Subscript(value=ast.Name() as owner, slice=ast.Constant(value=str(name))):
                module = _reaching(file, file.lookup(owner.id, owner), owner)
                node = _reaching(file, file.bindings.get((module, name), []), node)
            case ast.Call(args=[first]) if _last_name(node) in WRAPPERS:
                node = first
            case ast.Call(func=ast.Attribute(value=receiver, attr=name)) if name in METHODS:
                keys = (it.value for it in node.args[:1] if isinstance(it, ast.Constant))
                overridden += [str(key) for key in keys if name == "with_attr"]
                node = receiver
    _refuse_parameters(file, node)
    raise NotRewritable(f"it is computed by Python, on line {node.lineno}")


def _class_bindings(file: PythonFile, owner: ast.Name, name: str) -> list[Located]:
    is_self = owner.id in ("self", "cls")
    candidates = file.ancestors(owner) if is_self else file.lookup(owner.id, owner)[-1:]
    classes = (it for it in candidates if isinstance(it, ast.ClassDef) and not it.decorator_list)
    return file.bindings.get((next(classes, owner), name), [])


def _reaching(file: PythonFile, bindings: list[Located], use: ast.expr) -> Located:
    """The one binding that gives a use its value, or the use itself if there is none."""
    if len(bindings) > 1:
        scope, around = file.scopes[bindings[-1]], set(file.ancestors(use))
        blocks = (it for it in file.ancestors(bindings[-1]) if it not in around)
        is_captured = isinstance(scope, Function) and scope is not file.scopes[use]
        if is_captured or any(isinstance(it, _BRANCHES) for it in blocks):
            lines = " and ".join(str(it.lineno) for it in bindings[-2:])
            raise NotRewritable(f"it may be either of the definitions on lines {lines}")
    return bindings[-1] if bindings else use


_BRANCHES = (ast.If, ast.For, ast.While, ast.Try, ast.Match)


def _refuse_parameters(file: PythonFile, definition: Located) -> None:
    """Raise if the value depends on a function's parameter, directly or through its locals."""
    pending: list[ast.AST] = [definition]
    seen = set(ast.walk(definition))
    for part in pending:
        names = (it for it in ast.walk(part) if isinstance(it, ast.Name))
        for binding in (it for name in names for it in file.lookup(name.id, name)):
            if binding in seen:
                continue
            if isinstance(binding, ast.arg):
                raise NotRewritable(f"it depends on {_describe_parameter(file, binding)}")
            if (scope := file.scopes[binding]) is not file.tree:
                # The outermost statement also holds the conditions that guard the binding.
                chain = [binding, *file.ancestors(binding)]
                pending.append(chain[chain.index(scope) - 1])
                is_scope = isinstance(binding, Function | ast.ClassDef)
                seen.update(ast.walk(binding) if is_scope else [binding])


def _describe_parameter(file: PythonFile, parameter: ast.arg) -> str:
    function = file.parents[file.parents[parameter]]
    name = function.name if isinstance(function, Function) else "a lambda"
    return f"the parameter '{parameter.arg}' of {name}"


def _last_name(node: ast.expr) -> str:
    """The `c` of `a.b.c` or of `a.b.c(...)`."""
    return ast.unparse(node.func if isinstance(node, ast.Call) else node).rpartition(".")[2]
