"""The spellings that point to a TVM version, and those whose meaning depends on it."""

from collections.abc import Iterator
from typing import NamedTuple

from irdsl.syntax import tree
from irdsl.syntax.walk import bound_names, walk
from irdsl.toolkit.evidence import (
    Ancestry,
    Evidence,
    Spelling,
    Test,
    Units,
    attribute_key,
    keyword,
    metadata_kind,
    name,
)

# The versions that have each Python module, and with it all that it holds.
MODULES = {
    "tvm.tir.": (None, 23),
    "tvm.script.tir.": (None, 23),
    "tvm.tirx.": (24, None),
    "tvm.script.tirx.": (24, None),
    "tvm.tirx.layout.": (25, None),
}


def _arguments(parts: Ancestry) -> list[tree.Expr]:
    return parts[-2].args if len(parts) > 1 and isinstance(parts[-2], tree.Call) else []


def _strings(parts: Ancestry) -> list[object]:
    return [it.value for it in _arguments(parts) if isinstance(it, tree.Constant)]


def _is_set_to(value: object) -> Test:
    def test(units: Units, parts: Ancestry) -> bool:
        given = parts[-1].value if isinstance(parts[-1], tree.Keyword) else None
        return isinstance(given, tree.Constant) and given.value == value

    return test


def _lacks(word: str, position: int) -> Test:
    """A test that a call leaves out a parameter."""

    def test(units: Units, parts: Ancestry) -> bool:
        call = parts[-2]
        return (
            isinstance(call, tree.Call)
            and len(call.args) <= position
            and all(it.name != word for it in call.keywords)
        )

    return test


def _has_argument(position: int, callee: str) -> Test:
    return lambda units, parts: callee in map(units.path, _arguments(parts)[position:][:1])


def _is_assigned(units: Units, parts: Ancestry) -> bool:
    return isinstance(parts[-3], tree.Assign)


def _matches_handle(units: Units, parts: Ancestry) -> bool:
    return any(isinstance(it, tree.Name) for it in _arguments(parts)[:1])


def _has_operands_third(units: Units, parts: Ancestry) -> bool:
    return any(isinstance(it, tree.List) for it in _arguments(parts)[2:3])


def _has_integer(units: Units, parts: Ancestry) -> bool:
    operands = [it.operand if isinstance(it, tree.Unary) else it for it in _arguments(parts)]
    return any(isinstance(it, tree.Constant) and type(it.value) is int for it in operands)


def _is_boxed(units: Units, parts: Ancestry) -> bool:
    items = parts[-2].items if isinstance(parts[-2], tree.Dict) else []
    return any(key is parts[-1] and units.path(value) == "T.bool" for key, value in items)


def _is_buffer_access(units: Units, parts: Ancestry) -> bool:
    return units.path(parts[-2]).endswith((".vload", ".vstore"))


def _bare_decorator(units: Units, function: tree.Tree) -> tree.Expr | None:
    """A function's `@T.prim_func`, if that has no `s_tir=`."""
    for part in function.decorators if isinstance(function, tree.FunctionDef) else ():
        options = part.keywords if isinstance(part, tree.Call) else []
        if units.path(part) == "T.prim_func" and all(it.name != "s_tir" for it in options):
            return part
    return None


def _in_bare_function(units: Units, parts: Ancestry) -> bool:
    return _bare_decorator(units, parts[0]) is not None


def _first_bare_decorator(units: Units) -> tree.Tree | None:
    return next(filter(None, (_bare_decorator(units, it) for it in units.functions())), None)


def _quoted_symbol(units: Units) -> tree.Tree | None:
    """A symbol that 0.27 would print as a TypeVar. It still quotes a parameter, and an int32."""
    for function in units.functions():
        for parameter in function.parameters:
            call = parameter.annotation
            shape = call.args[0] if type(call) is tree.Call and call.args else None
            for part in shape.items if isinstance(shape, tree.Tuple | tree.List) else ():
                symbol = part.value if type(part) is tree.Constant else None
                if type(symbol) is str and _is_type_variable(units, function, call, symbol):
                    return part
    return None


def _is_type_variable(
    units: Units, function: tree.FunctionDef, call: tree.Expr | None, symbol: str
) -> bool:
    owner = units.path(call) if call and symbol.isidentifier() else ""
    if owner != "T.Buffer":
        is_parameter = any(it.name == symbol for it in function.parameters)
        return owner in ("R.Tensor", "R.Shape") and not is_parameter
    assignments = (it for it in function.body if isinstance(it, tree.Assign))
    return symbol in bound_names(it for it in assignments if units.path(it.value) == "T.int64")


def _type_variable(units: Units) -> tree.Tree | None:
    """A dimension that is a TypeVar. One that only the host's code uses is no evidence."""
    assignments = (it for it in units.file.body if isinstance(it, tree.Assign))
    made = (it for it in assignments if units.path(it.value) in ("?TypeVar", "I.TypeVar"))
    names = {it.id for line in made for it in line.targets if isinstance(it, tree.Name)}
    for function in units.functions():
        if function.type_parameters:
            return function.type_parameters[0]
        free = names and names.difference(it.name for it in function.parameters)
        for parameter in function.parameters if free else ():
            for part in walk(parameter):
                if isinstance(part, tree.Name) and part.id in free:
                    return part
    return None


def _tile_primitive(units: Units) -> tree.Tree | None:
    """A statement such as `Tx.copy(...)`. Of a buffer called `Tx`, only `vstore` is one."""
    for parts in units.around("Tx."):
        match parts:
            case [*_, tree.ExprStmt(), tree.Call(), tree.Name() as part]:
                if units.path(part).startswith("T.tile.") and not part.id.endswith(".vstore"):
                    return part
    return None


def _null_reduce_scope(units: Units) -> tree.Tree | None:
    for parts in units.around("reduce_scope"):
        match _arguments(parts):
            case [_, tree.Constant() as key, tree.Call(args=[tree.Constant(), _]) as value]:
                if key is parts[-1] and units.path(value) == "T.reinterpret":
                    return value
    return None


def _annotates_assignment(units: Units, parts: Ancestry) -> bool:
    """Since 0.25 that declares a mutable local, which is neither a pointer nor a size."""
    annotations = (it.annotation for it in parts[-4:] if isinstance(it, tree.AnnAssign))
    return any(it in parts for it in annotations) and _in_bare_function(units, parts)


def _names(paths: str) -> Iterator[Spelling]:
    return map(name, paths.split())


BLOCK_WITHOUT_S_TIR = name("T.sblock*", lambda units, parts: _first_bare_decorator(units))
NULL_REDUCE_SCOPE = Spelling("a null reduce_scope", _null_reduce_scope, "reduce_scope")
BUFFER_WITH_DATA = keyword("T.Buffer", "data", _is_assigned)

# Hints are tried in this order: those for a later version come before those for an earlier one.
EVIDENCE = (
    Evidence(Spelling("a TypeVar", _type_variable), since=27),
    *(Evidence(metadata_kind(it), since=27) for it in ("ir.GenericConst", "ir.StringImm")),
    Evidence(name("T.call_ffi_kernel"), since=27),
    Evidence(name("T.masked_*"), since=27),
    *(Evidence(keyword("R.*", it), since=26) for it in ("out_ty", "ty_args")),
    Evidence(name("R.Any"), since=26),
    Evidence(keyword("R.*", "out_dtype", _is_set_to(None)), since=26, strength="dump"),
    Evidence(keyword("T.prim_func", "s_tir"), since=25),
    *(Evidence(it, since=25) for it in _names("T.let T.alloc_local T.alloc_shared")),
    *(Evidence(it, since=25) for it in _names("T.device_entry T.cta_id")),
    Evidence(Spelling("a tile primitive", _tile_primitive, "Tx."), since=25),
    Evidence(name("T.sblock*"), since=24),
    Evidence(attribute_key("tirx.*"), since=24, strength="hint"),
    *(Evidence(metadata_kind(it), until=26) for it in ("relax.expr.Constant", "tirx.StringImm")),
    Evidence(keyword("*", "predicate", _is_buffer_access), until=26),
    *(Evidence(keyword("R.*", it), until=25) for it in ("out_sinfo", "sinfo_args", "tir_vars")),
    Evidence(keyword("T.*", "is_size_var"), until=25),
    Evidence(name("T.SizeVar"), until=25),
    *(Evidence(keyword(it, "axis_separators"), until=25) for it in ("T.*", "R.*")),
    Evidence(keyword("R.*", "out_dtype", _is_set_to("void")), until=25, strength="hint"),
    *(Evidence(it, until=23) for it in _names("T.block T.block_attr T.LetStmt T.realize")),
    *(Evidence(it, until=23) for it in _names("T.allocate T.allocate_const")),
    Evidence(keyword("R.device", "dev_type"), until=21),
    Evidence(name("R.nn.pad", _has_argument(1, "R.const")), until=19),
    Evidence(attribute_key("tir.noalias"), until=23, strength="hint"),
    Evidence(BLOCK_WITHOUT_S_TIR, since=24, until=24, strength="hint"),
    Evidence(keyword("T.*", "is_size_var", _annotates_assignment), until=24, strength="hint"),
    *(Evidence(it, None, 24, "hint") for it in _names("T.ptx_mma T.ptx_ldmatrix T.mma_fill")),
    Evidence(name("T.handle", _annotates_assignment, r"(\s*\([^()]*\))?\s*="), None, 24, "hint"),
    Evidence(name("T.Ptr", _annotates_assignment), until=24, strength="hint"),
    *(Evidence(name(f"R.{it}StructInfo"), until=25) for it in ("Tensor", "Shape", "Tuple")),
    Evidence(name("T.Call", _has_operands_third), until=25, strength="hint"),
    # What TVM printed, and still reads.
    *(Evidence(it, until=25, strength="dump") for it in _names("R.Object R.Prim R.prim_value")),
    Evidence(name("T.match_buffer", _matches_handle, r"\s*\(\s*\w+\s*,"), None, 25, "dump"),
    Evidence(BUFFER_WITH_DATA, until=25, strength="dump"),
    Evidence(
        name("T.handle", lambda _, use: _strings(use) == ["void", "global"], r"\s*\(\s*.void"),
        until=25,
        strength="dump",
    ),
    Evidence(NULL_REDUCE_SCOPE, until=25, strength="dump"),
    *(Evidence(it, until=26, strength="dump") for it in _names("T.shift_* T.bitwise_*")),
    *(Evidence(it, None, 26, "dump") for it in _names("T.ptx.mma.legacy T.ptx.ldmatrix_legacy")),
    Evidence(Spelling("a quoted dimension", _quoted_symbol), until=26, strength="dump"),
)
# The versions up to 0.23 read these alike. They only tell how to print the text in its own style.
EARLY_STYLES = (
    Evidence(name("T.float*", _has_integer, r"\d+\(\s*-?\d+\s*[,)]"), until=17, strength="hint"),
    Evidence(attribute_key("tir.noalias", _is_boxed), until=20, strength="hint"),
)


class Ambiguity(NamedTuple):
    """A spelling that had another meaning up to a version. `parse` warns only of a `severe` one."""

    spelling: Spelling
    until: int
    message: str
    severe: bool = False


def _declared_local(units: Units) -> tree.Tree | None:
    for parts in units.around(":", r"\s*\w+\.\w+\s*=(?!=)"):
        if isinstance(parts[-1], tree.AnnAssign) and _in_bare_function(units, parts):
            return parts[-1].annotation
    return None


# The most harmful come first, since only one is reported.
AMBIGUITIES = (
    Ambiguity(
        name("T.alloc_buffer"),
        23,
        "T.alloc_buffer is read as a lowered allocation, but up to TVM 0.23 it made a buffer of "
        "the enclosing block",
        severe=True,
    ),
    Ambiguity(
        Spelling("an annotated local", _declared_local, ".prim_func"),
        24,
        "this is read as a mutable local, but up to TVM 0.24 it was a let",
    ),
    Ambiguity(
        Spelling("@T.prim_func", _first_bare_decorator, ".prim_func"),
        24,
        "this is read as a function of the tile dialect, but up to TVM 0.24 it meant what "
        "@T.prim_func(s_tir=True) means now",
    ),
    Ambiguity(NULL_REDUCE_SCOPE, 25, "up to TVM 0.25, a null pointer here meant what 0 means now"),
    Ambiguity(BUFFER_WITH_DATA, 25, "up to TVM 0.25, a T.Buffer with data meant T.decl_buffer"),
    *(
        Ambiguity(
            name(path, _lacks("count_include_pad", 6)),
            20,
            f"{path} counts the padding by default, but up to TVM 0.20 it did not",
        )
        for path in ("R.nn.avg_pool1d", "R.nn.avg_pool3d")
    ),
    Ambiguity(
        name("R.image.resize2d", _lacks("cubic_alpha", 7)),
        20,
        "cubic_alpha is -0.75 by default, but up to TVM 0.20 it was -0.5",
    ),
)
