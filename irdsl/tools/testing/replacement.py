"""The Python source that takes the place of an inline definition."""

from __future__ import annotations

import ast
import re
import textwrap
from math import isfinite, prod

from irdsl.api import parse, script
from irdsl.bridge import to_tvm
from irdsl.dialects.relax.constants import tensor_of
from irdsl.dialects.relax.nodes import Constant
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.attrs import Attrs
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import BaseFunc, MetadataRef
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.scope import free_variables
from irdsl.ir.traverse import rewrite
from irdsl.tools.formatter import format_source
from irdsl.tools.settings import settings_for
from irdsl.versions import NEWEST

from .definitions import Definition, NotRewritable, PythonFile

Unit = IRModule | BaseFunc

MAX_INLINE_ELEMENTS = 256
MIN_WIDTH = 40
IMPORT_COMMENT = re.compile(r"(?m)^# (from [\w.]+ import (?:\w+ as )?(\w+))\n")
TYPE_VARIABLE = re.compile(r"(?m)^\s*\w+ = TypeVar\(")
LAST_WITHOUT_TYPE_VARIABLES, LAST_WITH_MATCHED_BUFFERS = "0.26", "0.25"
TYPED = "R.with_type"  # may stand around a reference to the metadata


def replacement(definition: Definition, new: Unit, old: Unit | None, version: str | None) -> str:
    """Source for `new` in the spelling of a TVM version, to stand where the definition does."""
    file, node, _ = definition
    if isinstance(node, ast.Constant):
        text = _string(file, node, new, version)
    else:
        text = _statements(file, node, new, old, version)
    line_end = "\r\n" if file.lines[0].endswith("\r\n") else "\n"
    return re.sub(r"\r?\n", line_end, text)


def _string(file: PythonFile, node: ast.Constant, unit: Unit, version: str | None) -> str:
    """A triple-quoted string with the margin of the old one, which its reader may depend on."""
    old, indent = str(node.value), file.indent(node)
    margins = re.findall(r"\n([ \t]*)\S", f"\n{old}")
    margin = min(margins, key=len, default=indent)
    text = _formatted(file, _script(unit, version), margin)
    bare = IMPORT_COMMENT.sub("", text).lstrip("\n")
    if "# from " not in old and _reads_as(bare, unit, None):
        text = bare
    _require_equal(text, unit, None)
    body = textwrap.indent(text, margin).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return f'"""\n{body}{indent if margin else ""}"""'


def _statements(
    file: PythonFile,
    node: ast.ClassDef | ast.FunctionDef,
    unit: Unit,
    old: Unit | None,
    version: str | None,
) -> str:
    """The definition, after the imports that it needs and the file lacks."""
    # Only in a module can a function have a name other than its global symbol.
    module = unit if isinstance(unit, IRModule) else IRModule(Attrs({node.name: unit}))
    text = _evaluable_script(module, version or NEWEST.name)
    if "metadata[" in text:
        raise NotRewritable("the IR needs a metadata table; keep it in a file, with ir_golden")
    _require_equal(text, module, version or NEWEST.name)
    unchecked = [it for it in ast.walk(node.decorator_list[0]) if _is_unchecked_option(it)]
    if version and not unchecked:
        to_tvm(module)  # a definition that TVM refuses would stop the test from running again
    imports = IMPORT_COMMENT.findall(text)
    printed, indent = _python(text), file.indent(node)
    _require_evaluable(printed, {name for _, name in imports})
    (cls,) = (it for it in printed.tree.body if isinstance(it, ast.ClassDef))
    if isinstance(unit, IRModule):
        text = _formatted(file, _renamed_class(printed, cls, node.name), indent)
    else:
        text = textwrap.dedent(f"    {_source(printed, cls.body[-1])}")
        text = _formatted(file, _with_options(text, unchecked), indent)
    text = textwrap.indent(text, indent).strip()
    if isinstance(unit, IRModule) and isinstance(old, IRModule) and isinstance(node, ast.ClassDef):
        text = _with_unchanged_parts(file, node, text, _unchanged(unit, old))
    used = (it for it in imports if re.search(rf"\b{it[1]}\.", text))
    missing = [line for line, name in used if not file.lookup(name, node)]
    return "".join(f"{line}\n{indent}" for line in missing) + text


def _evaluable_script(module: IRModule, version: str) -> str:
    """A print whose signatures Python can evaluate, as it does when it runs a `def`.

    TVM's newer prints name symbolic sizes there, which works only in text. Its older spellings
    declare them in the body, and the newer versions still read those.
    """
    text = _script(module, version)
    if TYPE_VARIABLE.search(text):
        text = _script(module, LAST_WITHOUT_TYPE_VARIABLES)
    printed, parts = _python(text), dict[ast.stmt | ast.expr, str]()
    for name, node in _members(printed).items():
        kernel = module.functions.get(name)
        params = kernel.params if isinstance(kernel, PrimFunc) else ()
        if any(free_variables(it.ty) for it in params) and version > LAST_WITH_MATCHED_BUFFERS:
            older = _python(_script(IRModule(Attrs({name: kernel})), LAST_WITH_MATCHED_BUFFERS))
            parts[node] = _source(older, _members(older)[name])
    return _spliced(printed, parts)


def _require_evaluable(printed: PythonFile, imported: set[str]) -> None:
    for function in _members(printed).values():
        signature = filter(None, (function.args, function.returns))
        for name in (it for part in signature for it in ast.walk(part) if isinstance(it, ast.Name)):
            if name.id not in imported:
                cause = f"Python cannot evaluate '{name.id}' in the signature of {function.name}"
                raise NotRewritable(f"{cause}; keep the IR in a string, or use ir_golden")


def _members(file: PythonFile) -> dict[str, ast.FunctionDef]:
    classes = (it for it in file.tree.body if isinstance(it, ast.ClassDef))
    return {it.name: it for cls in classes for it in cls.body if isinstance(it, ast.FunctionDef)}


def _is_unchecked_option(node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) and node.arg == "check_well_formed"


def _with_options(function: str, options: list[ast.AST]) -> str:
    """A function's text with more arguments for its decorator, which is on the first line."""
    decorator, _, rest = function.partition("\n")
    for option in map(ast.unparse, options):
        has_arguments = decorator.endswith(")")
        decorator = f"{decorator[:-1]}, {option})" if has_arguments else f"{decorator}({option})"
    return f"{decorator}\n{rest}"


def _script(unit: Unit, version: str | None) -> str:
    """The print, with small tensors as `R.const` and not in the metadata table."""
    literals: list[str] = []

    def placeholder(node: Node) -> Node | None:
        if not isinstance(node, Constant):
            return None
        tensor = tensor_of(node)
        if not tensor.shape or not 0 < prod(tensor.shape) <= MAX_INLINE_ELEMENTS:
            return None
        rows = [repr(it) if isfinite(it) else f'float("{it}")' for it in tensor.values()]
        for size in reversed(tensor.shape):
            rows = [f"[{', '.join(rows[at : at + size])}]" for at in range(0, len(rows), size)]
        literals.append(f'R.const({rows[0]}, "{tensor.dtype}")')
        return MetadataRef("literal", len(literals) - 1, node.ty)

    text = script(rewrite(unit, placeholder), None, version)
    if not literals:
        return text
    printed, parts = _python(text), dict[ast.stmt | ast.expr, str]()
    for node in ast.walk(printed.tree):
        match node:
            case ast.Subscript(value=table, slice=ast.Constant(value=int(index))):
                if ast.unparse(table) == "metadata['literal']":
                    parent, literal = printed.parents[node], literals[index]
                    if isinstance(parent, ast.Call) and ast.unparse(parent.func) == TYPED:
                        parts[parent] = literal
                    else:
                        parts[node] = literal
    return re.sub(r"\n+# Metadata omitted.*", "", _spliced(printed, parts))


def _formatted(file: PythonFile, text: str, indent: str) -> str:
    width = settings_for(file.path).width - len(indent.expandtabs(4))
    return format_source(text, max(width, MIN_WIDTH))


def _reads_as(text: str, unit: Unit, version: str | None) -> bool:
    return structural_equal(parse(text, version=version), unit, map_free_vars=True)


def _require_equal(text: str, unit: Unit, version: str | None) -> None:
    if not _reads_as(text, unit, version):
        raise NotRewritable("the IR does not read back from its print")


def _python(text: str) -> PythonFile:
    return PythonFile("<print>", text.encode())


def _source(file: PythonFile, node: ast.stmt | ast.expr) -> str:
    return file.text[file.start(node) : file.end(node)]


def _renamed_class(file: PythonFile, cls: ast.ClassDef, name: str) -> str:
    uses = (it for it in ast.walk(cls) if isinstance(it, ast.Name) and it.id == cls.name)
    text = _spliced(file, dict.fromkeys(uses, name))[file.start(cls) :]
    return text.replace(f"class {cls.name}:", f"class {name}:", 1)


def _unchanged(new: IRModule, old: IRModule) -> set[str]:
    return {name for name in new if name in old and structural_equal(new[name], old[name], True)}


def _with_unchanged_parts(file: PythonFile, old: ast.ClassDef, text: str, kept: set[str]) -> str:
    """A class with its old decorator, and the old text of the functions that did not change."""
    header = f"if True:\n{file.indent(old)}" * bool(file.indent(old))
    printed = _python(header + text)
    new = next(it for it in ast.walk(printed.tree) if isinstance(it, ast.ClassDef))
    written = {it.name: it for it in old.body if isinstance(it, ast.FunctionDef)}
    parts: dict[ast.stmt | ast.expr, str] = {
        new.decorator_list[0]: _source(file, old.decorator_list[0])
    }
    for it in (it for it in new.body if isinstance(it, ast.FunctionDef) and it.name in kept):
        if it.name in written and file.indent(written[it.name]) == printed.indent(it):
            parts[it] = _source(file, written[it.name])
    return _spliced(printed, parts).removeprefix(header)


def _spliced(file: PythonFile, parts: dict[ast.stmt | ast.expr, str]) -> str:
    text = file.text
    for node in sorted(parts, key=file.start, reverse=True):
        text = text[: file.start(node)] + parts[node] + text[file.end(node) :]
    return text
