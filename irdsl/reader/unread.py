"""Finding mistakes in code that could not be read, because of an error or an unknown value.

Nothing is called here. Names are looked up, calls are matched against their signatures, and each
access to a buffer is left in `reader.fragments` for `check`.
"""

from __future__ import annotations

from contextlib import suppress

from irdsl.ir.errors import ParseError, suggestion
from irdsl.ir.expr import Expr, PrimExpr, Variable
from irdsl.ir.node import stamp
from irdsl.syntax import tree
from irdsl.syntax.walk import last_word, targets_of, walk

from .context import BAD_VALUE, Abandoned, NeedsRuntime, Reader, UndefinedName
from .evaluate import evaluate
from .library import libraries, names_under
from .macros import Closure
from .scope import BROKEN, MISSING, Namespace
from .values import SUBSCRIPTS, Contextual

TYPO_SIMILARITY = 0.85


def check_unread(
    reader: Reader, whole: tree.Tree, problem: Exception, is_header: bool = False
) -> None:
    """Check a statement or an expression whose reading stopped at a problem."""
    parts = list(walk(whole))
    with reader.scope.enter():
        targets = _define_own_names(reader, whole, parts)
        check = _Check(reader, problem, {whole} if is_header else set())
        check.run([it for it in parts if it not in targets])


def _define_own_names(reader: Reader, whole: tree.Tree, parts: list[tree.Tree]) -> set[tree.Tree]:
    """Put each name that is bound anywhere inside in scope, and return where they are bound."""
    targets: set[tree.Tree] = set()
    for part in reversed(parts):  # so that a name leads to its first definition
        for name in targets_of(part):
            targets.add(name)
            if part is not whole or not isinstance(whole, tree.Assign | tree.AnnAssign):
                reader.define(name.id, BROKEN, name)
        if isinstance(part, tree.Tuple | tree.List):
            dimensions = [it.value for it in part.items if isinstance(it, tree.Constant)]
        elif isinstance(part, tree.Call) and last_word(part) == "match_cast":
            inside = (it for pattern in part.args[1:] for it in walk(pattern))
            dimensions = [it.id for it in inside if isinstance(it, tree.Name) and "." not in it.id]
        else:
            continue
        for dimension in dimensions:
            if (
                isinstance(dimension, str)
                and reader.scope.values.get(dimension, MISSING) is MISSING
            ):
                reader.scope.define(dimension, BROKEN)
    return targets


def _checked_macros() -> set[tree.Tree]:
    """The definitions whose bodies one reading has checked."""
    return set()


class _Check:
    def __init__(self, reader: Reader, problem: Exception, headers: set[tree.Tree]) -> None:
        self.reader, self.problem, self.headers = reader, problem, headers
        is_mistake = isinstance(problem, ParseError) and not isinstance(problem, NeedsRuntime)
        self.reported = problem.span if is_mistake and isinstance(problem, ParseError) else None
        self.values: dict[tree.Tree, object] = {}

    def run(self, parts: list[tree.Tree]) -> None:
        for part in parts:
            if isinstance(part, tree.Name):
                self._name(part)
            elif isinstance(part, tree.For):
                self.headers.add(part.source)
            elif isinstance(part, tree.With):
                self.headers.update(call for call, _ in part.items)
        for part in parts:
            if isinstance(part, tree.Call) and part.func in self.values:
                if not self._is_reported(part.func):
                    self._call(part, self.values[part.func])
            elif isinstance(part, tree.Subscript) and not self._is_reported(part):
                self._subscript(part, self.values.get(part.value))

    def _is_reported(self, part: tree.Tree) -> bool:
        span = self.reported
        return span is not None and span.start < part.end and part.start < span.end

    def _name(self, name: tree.Name) -> None:
        try:
            self.values[name] = evaluate(self.reader, name)
        except Abandoned:
            pass
        except ParseError as error:
            is_repeat = isinstance(self.problem, ParseError) and error.span == self.problem.span
            if not is_repeat and (isinstance(error, UndefinedName) or not self._is_reported(name)):
                self.reader.report(error)

    def _call(self, call: tree.Call, callee: object) -> None:
        reader = self.reader
        if isinstance(callee, Closure):
            self._macro(callee)
        elif isinstance(callee, Namespace):
            self._unknown(call, callee.path)
        elif isinstance(call.func, tree.Name) and (fault := _mismatch(reader, call, callee)):
            reader.report(reader.error(call, f"{call.func.id}() {fault}"))

    def _unknown(self, call: tree.Call, path: str) -> None:
        """A fork of TVM may have the name, unless it misspells a type, a loop or a scope."""
        from difflib import get_close_matches

        prefix, _, name = path.partition(".")
        if not (name and libraries(prefix)):
            return
        known = names_under(prefix)
        meant = [it for it in known if sorted(it) == sorted(name)]
        meant += get_close_matches(name[:80], known, 1, TYPO_SIMILARITY)
        hint = suggestion(name, meant[:1] or known).replace("'", f"'{prefix}.", 1)
        is_closed = any(name.partition(".")[0] in it.namespaces for it in libraries(prefix))
        if is_closed or (meant and call in self.headers):
            self.reader.report(self.reader.error(call.func, f"unknown name {path}{hint}"))
        else:
            self.reader.note(call.func, "unknown-operator", f"unknown operator '{path}'{hint}")

    def _macro(self, macro: Closure) -> None:
        reader, definition = self.reader, macro.part
        is_macro = isinstance(definition, tree.FunctionDef) and definition.decorators
        if not is_macro or definition in (checked := reader.shared(_checked_macros)):
            return
        checked.add(definition)  # once is enough, and it may be recursive
        with reader.scope.enter():
            for name, value in macro.captured.items():
                reader.scope.define(name, value)
            for parameter in macro.parameter_names:
                reader.scope.define(parameter.lstrip("*"), BROKEN)
            assert isinstance(definition, tree.FunctionDef)
            check_unread(reader, tree.File(definition.body, []), self.problem)

    def _subscript(self, part: tree.Subscript, base: object) -> None:
        """The same access with every index 0, if the number of indices is certain."""
        if not (isinstance(base, Variable) and (access := SUBSCRIPTS[type(base)])):
            return
        items = part.index.items if isinstance(part.index, tree.Tuple) else [part.index]
        if any(isinstance(it, tree.Starred) for it in items):
            return
        if isinstance(part.index, tree.Tuple) or self._is_one_index(part.index):
            index = tuple(slice(None) if isinstance(it, tree.Slice) else 0 for it in items)
            with suppress(*BAD_VALUE):
                if isinstance(fragment := access(self.reader, base, index), Expr):
                    stamp(fragment, self.reader.span(part))
                    self.reader.fragments.append(fragment)

    def _is_one_index(self, index: tree.Expr) -> bool:
        """An unknown value may be a tuple of indices, unless it meets a scalar in arithmetic."""
        operands = [index]
        for operand in operands:
            if isinstance(operand, tree.Binary):
                operands += (operand.left, operand.right)
        is_number = isinstance(index, tree.Constant) or type(self.values.get(index)) is int
        return is_number or any(isinstance(self.values.get(it), PrimExpr) for it in operands)


def _mismatch(reader: Reader, call: tree.Call, callee: object) -> str | None:
    """Why a call's arguments cannot fit a function, whatever their values."""
    from inspect import signature

    function, first = (
        (callee.function, [reader]) if isinstance(callee, Contextual) else (callee, [])
    )
    names = [reader.renamed_keywords.get(it.name, it.name) for it in call.keywords if it.name]
    is_spread = len(names) < len(call.keywords) or tree.Starred in map(type, call.args)
    if is_spread or not callable(function):
        return None
    try:
        signature(function).bind(*first, *call.args, **dict.fromkeys(names))
    except TypeError as error:
        return str(error).replace("too many positional arguments", "has too many arguments")
    except ValueError:  # a built-in function may have no signature
        pass
    return None
