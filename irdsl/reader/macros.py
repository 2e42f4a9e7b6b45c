"""Functions that the reader runs: lambdas, macros and plain `def`s."""

from __future__ import annotations

from collections.abc import Callable

from irdsl.ir.fields import IRError
from irdsl.syntax import tree
from irdsl.syntax.walk import bound_names, walk

from .context import Reader
from .limits import MAX_CALL_DEPTH, Refusal
from .scope import MISSING, Pending
from .values import Contextual


class Closure(Contextual):
    """Binds the arguments, and runs `body`.

    A hygienic one sees names as they were where it was defined; any other sees the caller's.
    """

    def __init__(
        self,
        reader: Reader,
        part: tree.Lambda | tree.FunctionDef,
        body: Callable[[Reader], object],
        defaults: dict[str, object],
        hygienic: bool,
    ) -> None:
        super().__init__(self._run)
        self.part, self.body = part, body
        self.defaults = defaults
        self.captured = _captured(reader, part) if hygienic else {}

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self.part.parameters]

    def _run(self, reader: Reader, /, *args: object, **options: object) -> object:
        if reader.call_depth >= MAX_CALL_DEPTH:
            raise Refusal(f"macros call each other over {MAX_CALL_DEPTH} deep; is one recursive?")
        reader.spend(self.part.end - self.part.start)
        reader.weigh([args, options])
        bound = self._bind(list(args), options)
        reader.scope.enter()
        reader.call_depth += 1
        try:
            for name, value in self.captured.items():
                if reader.scope.values.get(name, MISSING) is not value:
                    reader.scope.define(name, value)
            for parameter, value in bound:
                reader.define(parameter.name.lstrip("*"), value, parameter)
            return self.body(reader)
        finally:
            reader.call_depth -= 1
            reader.scope.leave()

    def _bind(
        self, args: list[object], options: dict[str, object]
    ) -> list[tuple[tree.Parameter, object]]:
        bound: list[tuple[tree.Parameter, object]] = []
        for parameter in self.part.parameters:
            name = parameter.name
            if name.startswith("**"):
                bound, options = [*bound, (parameter, options)], {}
            elif name.startswith("*") and name != "*":
                bound, args = [*bound, (parameter, tuple(args))], []
            elif name == "*" and args:
                break
            elif name not in ("*", "/"):
                value = args.pop(0) if args else options.pop(name, self.defaults.get(name, MISSING))
                if value is MISSING:
                    raise IRError(f"the argument '{name}' is missing")
                bound.append((parameter, value))
        if args or options:
            extra = f"'{next(iter(options))}'" if options else f"{len(args)} too many"
            raise IRError(f"unexpected arguments: {extra}")
        return bound


def _captured(reader: Reader, part: tree.Lambda | tree.FunctionDef) -> dict[str, object]:
    """The values of the names that it mentions. One not yet defined is looked up at the call."""
    local = bound_names(part.body) if isinstance(part, tree.FunctionDef) else []
    captured: dict[str, object] = dict.fromkeys(local, MISSING)
    for inner in walk(part):
        if isinstance(inner, tree.Name):
            name = inner.id.partition(".")[0]
            value = reader.scope.values.get(name, MISSING)
            if not isinstance(value, Pending):
                captured[name] = value
    return captured
