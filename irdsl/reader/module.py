"""`@I.ir_module`, and the other names under `I.`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.errors import ParseError, suggestion
from irdsl.ir.expr import BaseFunc, GlobalVar, Op, StringImm, Var
from irdsl.ir.fields import IRError
from irdsl.ir.module import DummyGlobalInfo, IRModule, VDevice
from irdsl.ir.targets import as_target
from irdsl.ir.types import STRING, PointerType, PrimType, TupleType
from irdsl.syntax import tree
from irdsl.syntax.walk import called_name

from .context import Abandoned, Handler, Module, NeedsRuntime, Reader, Signature
from .evaluate import evaluate
from .functions import ClassDecorator, Decorator, decorated, define
from .library import IR, as_type, libraries, names_under, type_or_dtype, unexpected, unit_decorators
from .members import Members
from .omitted import OMITTED
from .python import type_variable
from .scope import Namespace
from .statements import COMMON, recover, run
from .values import ATTRIBUTES, Builtin, Contextual, MetaVar


def _read_module(
    reader: Reader, definition: tree.ClassDef, options: Mapping[str, object]
) -> IRModule:
    """Signatures are read before bodies, so that functions can call later ones."""
    outer = reader.frame, reader.module
    reader.frame = reader.module = module = Module(STATEMENTS)
    reader.scope.enter()
    try:
        reader.define(definition.name.id, module, definition.name)
        functions = [part for part in definition.body if isinstance(part, tree.FunctionDef)]
        run(reader, [part for part in definition.body if not isinstance(part, tree.FunctionDef)])
        run(reader, list(functions))
        for part in functions:
            if part.name.id in module.signatures and module.names[part.name.id] is part.name:
                _read_body(reader, module, part)
    finally:
        reader.scope.leave()
        reader.frame, reader.module = outer
        module.signatures.clear()  # a cycle through them would keep the whole syntax tree alive
    unread = module.names.keys() - module.functions.keys()
    reader.incomplete.update(GlobalVar(module.true_names.get(name, name)) for name in unread)
    read = (name for name in module.names if name in module.functions)
    functions_in_order = {module.true_names.get(n, n): module.functions[n] for n in read}
    attrs, span = Attrs.convert(module.attrs), reader.span(definition)
    return IRModule(Attrs(functions_in_order), attrs, module.declared_infos or Attrs(), span=span)


def _read_body(reader: Reader, module: Module, part: tree.FunctionDef) -> None:
    try:
        module.add(reader, part.name, define(reader, part, module.signatures[part.name.id]))
    except (ParseError, Abandoned) as problem:
        recover(reader, tree.Blank(), problem)


def current_module(reader: Reader) -> Module:
    if reader.module is None:
        raise IRError("this needs a module around it")
    return reader.module


def _declare(reader: Reader, part: tree.FunctionDef) -> None:
    module = current_module(reader)
    if not part.name.id:
        raise reader.error(part.name, "a module's function needs a name")
    module.declare(reader, part.name)
    if known := reader.known.get(part.name.id):
        return module.add(reader, part.name, known)
    if not part.decorators:
        raise reader.error(part.name, f"a module's function needs {unit_decorators(IR)}")
    made = decorated(reader, part)
    if isinstance(made, Signature):
        module.signatures[part.name.id] = made
    else:
        del module.names[part.name.id]
        reader.define(part.name.id, made, part.name)


def _assign(reader: Reader, part: tree.Assign) -> None:
    name, module = part.targets[0], current_module(reader)
    if len(part.targets) > 1 or not isinstance(name, tree.Name):
        raise reader.error(part, "a module binds one name at a time")
    try:
        value = evaluate(reader, part.value)
    except (ParseError, Abandoned):
        module.names.setdefault(name.id, name)  # so that calls of it are no further errors
        raise
    if isinstance(value, BaseFunc):
        module.declare(reader, name)
        module.add(reader, name, value)
    elif isinstance(value, Namespace) and not libraries(value.path.partition(".")[0]):
        message = f"only running Python can give {value.path}; only .tvms files can be imported"
        raise NeedsRuntime(message, reader.span(part.value))
    elif isinstance(value, Namespace) and not _leads_to_names(value):
        raise reader.error(part.value, unexpected("a function", value))
    elif _holds_functions(value):
        raise reader.error(part.value, f"a module's member is one function, not {describe(value)}")
    else:
        reader.weigh(value)
        reader.define(name.id, reader.given.get(name.id, value), name)


def _leads_to_names(value: Namespace) -> bool:
    prefix, _, name = value.path.partition(".")
    return not name or any(it.startswith(f"{name}.") for it in names_under(prefix))


def _holds_functions(value: object) -> bool:
    items = value if isinstance(value, tuple | list) else [value]
    return any(isinstance(it, BaseFunc | IRModule | GlobalVar | Members) for it in items)


def _skipped(reader: Reader, part: tree.Skipped) -> None:
    for name in part.names:
        current_module(reader).names.setdefault(name, tree.Name(name, part.start, part.end))
    # The names in a broken function's body are its own, and must not excuse another's mistakes.
    recover(reader, tree.Skipped(part.names, []), Abandoned())


def _directive(reader: Reader, part: tree.ExprStmt) -> None:
    try:
        value = evaluate(reader, part.value)
    except (ParseError, Abandoned):
        module = current_module(reader)
        if called_name(part.value).endswith(".module_global_infos") and not module.declared_infos:
            module.declared_infos = None
        raise
    if value is not None and not isinstance(value, str):
        raise reader.error(part, f"{describe(value)} has no effect in a module")


STATEMENTS: dict[type, Handler] = {
    **COMMON,
    tree.FunctionDef: _declare,
    tree.Assign: _assign,
    tree.ExprStmt: _directive,
    tree.Skipped: _skipped,
}


@IR.contextual("module_attrs")
def _module_attrs(
    reader: Reader, attrs: Mapping[str, object], allow_overwrite: bool = False
) -> None:
    module = current_module(reader)
    if module.attrs and not allow_overwrite:
        raise IRError("the module has its attributes already")
    module.attrs = dict(Attrs.convert(attrs))


@IR.contextual("module_set_attr")
def _set_attr(
    reader: Reader, attr_key: str, attr_value: object, allow_overwrite: bool = False
) -> None:
    attrs = current_module(reader).attrs
    if attr_key in attrs and not allow_overwrite:
        raise IRError(f"the module has the attribute '{attr_key}' already")
    attrs.update(Attrs.convert({attr_key: attr_value}))


@IR.contextual("module_global_infos")
def _global_infos(reader: Reader, global_infos: Mapping[str, object]) -> None:
    module = current_module(reader)
    if module.global_infos:
        raise IRError("the module has its global infos already")
    module.declared_infos = IRModule(global_infos=Attrs.convert(global_infos)).global_infos


@IR.function("vdevice", "VDevice")
def _vdevice(target: object = None, vdevice_id: int = 0, memory_scope: str = "global") -> VDevice:
    return VDevice(None if target is None else as_target(target), vdevice_id, memory_scope)


@IR.contextual("lookup_vdevice")
def lookup_vdevice(reader: Reader, target_kind: str = "vdevice", device_index: int = 0) -> VDevice:
    """The module's device at an index: among all of them, or among those of one kind."""
    declared = reader.module.global_infos.get("vdevice", ()) if reader.module else ()
    devices: list[VDevice] = [
        device
        for device in declared
        if target_kind == "vdevice" or (device.target and device.target.kind == target_kind)
    ]
    if not 0 <= device_index < len(devices):
        raise IRError(f"the module declares no device {target_kind}:{device_index}")
    return devices[device_index]


@IR.contextual("GlobalVar")
def _global_var(reader: Reader, name_hint: str) -> GlobalVar:
    if reader.module and name_hint in reader.module.names:
        return reader.module.member(reader, name_hint)
    return GlobalVar(name_hint)


@IR.contextual("function_names")
def _function_names(reader: Reader, names: dict[str, str]) -> None:
    current_module(reader).true_names = dict(names)


def _python_function(reader: Reader, part: tree.FunctionDef, options: Mapping[str, object]) -> None:
    raise NeedsRuntime("the body of an @I.pyfunc is Python, not IR", reader.span(part))


def _global_of(module: IRModule, name: str) -> GlobalVar:
    if name not in module.functions:
        raise IRError(f"the module has no function '{name}'{suggestion(name, module.functions)}")
    return GlobalVar(name, module.functions[name].ty)


ATTRIBUTES[IRModule, "get_global_var"] = lambda module: partial(_global_of, module)
IR.define(
    {
        "ir_module": ClassDecorator(_read_module, check_well_formed=True, s_tir=False),
        "module_get_attr": Contextual(lambda reader, key: current_module(reader).attrs.get(key)),
        "dummy_global_info": lambda: DummyGlobalInfo(),
        "meta_var": MetaVar,
        "omitted_metadata": OMITTED,  # for a text that has a table as well
        "bytes": lambda digits: bytes.fromhex(digits),
        "TypeVar": type_variable,
        "Op": Builtin("Op", lambda name: Op(name), get=lambda name: Op(name)),
        "pyfunc": Decorator(_python_function),
        "Var": lambda name, ty="int32": Var(name, type_or_dtype(ty)),
        "StringImm": lambda value: StringImm(value),
        "StringType": lambda: STRING,
        "PrimType": lambda dtype: PrimType(dtype),
        "PointerType": lambda element_type, storage_scope="": PointerType(
            element_type, storage_scope
        ),
        "TupleType": lambda fields: TupleType(tuple(map(as_type, fields))),
    }
)
