"""Reading and writing the files that commands are given. `-` is standard input or output."""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from io import BufferedReader
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, cast

from irdsl.api import Reading, read, read_unit
from irdsl.ir.attrs import describe
from irdsl.ir.errors import ParseError, suggestion
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.sources.text.kinds import has_unit, kind_of
from irdsl.sources.text.pasted import clean, decode
from irdsl.versions import NEWEST

from .console import BAD_INPUT, UsageError, note, print_script, printable
from .settings import ReadOptions

if TYPE_CHECKING:
    from irdsl.sources.units.extract import Found
    from irdsl.sources.units.report import Report

SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")
SCRIPTS = (".tvms",)
IR_FILES = (*SCRIPTS, ".py", ".ipynb")  # what `check` and `find` look for in a folder

# The files that the running command reads, and so must not write, by device and inode.
# Streams have neither, and share the key None.
_inputs: dict[tuple[int, int] | None, str] = {}


class Loaded(NamedTuple):
    """`version` is the TVM version of the text, and None for a JSON export."""

    node: IRModule | BaseFunc
    version: str | None

    @property
    def target(self) -> str | None:
        """The version to print in, unless the user names one. The newest needs no conversion."""
        return None if self.version == NEWEST.name else self.version


def source_name(path: str) -> str:
    """The name for spans and JSON, which escape it themselves."""
    return "<stdin>" if path == "-" else path


def display_name(path: str) -> str:
    return printable(source_name(path))


def open_input(path: str) -> AbstractContextManager[BufferedReader]:
    """Open a file for reading. `write_output` then refuses it, under any name."""
    protect(path)
    return nullcontext(cast(BufferedReader, sys.stdin.buffer)) if path == "-" else open(path, "rb")


def read_bytes(path: str, signatures: tuple[bytes, ...] = ()) -> bytes:
    """Binary data is refused, unless it starts with one of the signatures."""
    with open_input(path) as file:
        try:
            head = file.read(2**20)
        except OSError as error:
            raise OSError(error.errno, error.strerror, source_name(path)) from None
        # No text has a run of NULs, and a device might never end.
        if b"\0" * 16 in head and not head.startswith(signatures):
            raise UsageError(f"{display_name(path)} holds binary data, not TVMScript")
        return head + file.read()


def read_text(path: str) -> str:
    return decode(read_bytes(path), source_name(path))


def load_unit(path: str, options: ReadOptions | None = None) -> Loaded:
    """The one module or function in a file, after showing the warnings about its version."""
    node, reading = unit_in(read_text(path), path, options or ReadOptions())
    for warning in reading.warnings if reading else ():
        print(warning, file=sys.stderr)
    return Loaded(node, reading.version if reading else None)


def unit_in(
    text: str, path: str, options: ReadOptions
) -> tuple[IRModule | BaseFunc, Reading | None]:
    """The one module or function in a file's text. A JSON export has no reading."""
    name = source_name(path)
    if re.match(r'\s*\{\s*"', text[:200]) and kind_of(text, name) != "notebook":
        from irdsl.ir.serialize import from_json

        node = from_json(text, name)
        if not isinstance(node, IRModule | BaseFunc):
            raise UsageError(f"{name} holds {describe(node)}, not a module or a function")
        return node, None
    node, reading = read_unit(text, name, options.version_for(path), options.values)
    protect(*reading.files)
    return node, reading


def units_in(text: str, path: str, options: ReadOptions) -> Iterator["Found"]:
    """Each unit in a script, a log, a notebook, a document or a Python file."""
    from irdsl.sources.units.extract import find_units

    name, version = source_name(path), options.version_for(path)
    for found in find_units(text, name, version, values=options.values):
        protect(*found.reading.files)
        yield found


def report_on(path: str, options: ReadOptions) -> "Report":
    from irdsl.sources.units.report import Report

    report = Report(read_text(path), source_name(path), options.version_for(path), options.values)
    protect(*report.imported)
    return report


def function_named(unit: IRModule | BaseFunc, name: str) -> BaseFunc:
    functions = functions_of(unit)
    if name not in functions:
        known = suggestion(name, functions) or f"; it has {', '.join(list(functions)[:8])}"
        raise UsageError(f"there is no function '{name}'{known}")
    return functions[name]


def functions_of(unit: IRModule | BaseFunc) -> dict[str, BaseFunc]:
    if isinstance(unit, IRModule):
        return unit.functions
    name = attrgetter("name")(unit) if "name" in unit.positional else "main"
    return {unit.attrs.get("global_symbol", name): unit}


def find_files(
    paths: Iterable[str], suffixes: tuple[str, ...] = SCRIPTS, *, to_rewrite: bool = False
) -> list[str]:
    """The paths, with each folder replaced by its regular files of the given kinds.

    With `to_rewrite`, a link that leads out of its folder is left out.
    """
    found = []
    for path in paths:
        found += _walk(path, suffixes, to_rewrite) if os.path.isdir(path) else [path]
    return found


def find_ir_files(paths: list[str], suffixes: tuple[str, ...] = SCRIPTS) -> list[str]:
    """As `find_files`, but without a folder's scripts that hold no unit."""
    named = set(paths)
    return [it for it in find_files(paths, suffixes) if it in named or not is_unitless_file(it)]


def is_unitless_file(path: str) -> bool:
    with suppress(*BAD_INPUT):
        return path.endswith(SCRIPTS) and is_unitless(read_text(path), path)
    return False


def is_unitless(text: str, path: str) -> bool:
    """Whether a script has only comments, or constants and helpers for others to import.

    An empty one is more likely a dump that failed.
    """
    with suppress(ParseError):
        return bool(text.strip()) and not (has_unit(text) or read(clean(text, path)).units)
    return False


def _walk(top: str, suffixes: tuple[str, ...], to_rewrite: bool) -> list[str]:
    """A folder that cannot be listed stays among the files, so that reading it reports why."""
    found: list[str] = []
    inside = os.path.join(os.path.realpath(top), "")
    for folder, inner, names in os.walk(top, onerror=lambda error: found.append(error.filename)):
        inner[:] = sorted(it for it in inner if it[0] != "." and it not in SKIPPED_FOLDERS)
        paths = (os.path.join(folder, it) for it in sorted(names) if it.endswith(suffixes))
        for path in filter(os.path.isfile, paths):
            if to_rewrite and not os.path.realpath(path).startswith(inside):
                note(f"skipped {path}, a link that leaves {top}")
            else:
                found.append(path)
    return found


def protect(*paths: str) -> None:
    """Count files among the running command's inputs."""
    _inputs.update((_identity(path), path) for path in paths)


def input_paths() -> list[str]:
    return list(_inputs.values())


def forget_inputs() -> None:
    _inputs.clear()


def note_unused_values(names: Iterable[str]) -> None:
    """Point out a `--set` name that no input has, since it is most likely misspelt."""
    unused = {name.rpartition(".")[2]: name for name in names}
    if None in _inputs or "-" in _inputs.values():  # a stream cannot be read again
        return
    for path in input_paths() if unused else ():
        with suppress(*BAD_INPUT):
            text = read_text(path)
            unused = {word: name for word, name in unused.items() if word not in text}
    for name in unused.values():
        note(f"--set {name} has no effect, since the input has no such name")


def _identity(path: str) -> tuple[int, int] | None:
    """Only a regular file has one: a terminal may well be both input and output."""
    try:
        status = os.stat(sys.stdin.fileno() if path == "-" else path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def check_output(path: str | None) -> None:
    """Refuse an output that is one of the inputs so far. Call it before work that takes long."""
    if path and path != "-" and (identity := _identity(path)) and identity in _inputs:
        raise UsageError(f"{path} is an input, and would be overwritten; choose another output")


def write_output(path: str | None, text: str) -> None:
    """Write a command's result to `-o PATH`, or else to standard output."""
    if path is None or path == "-":
        sys.stdout.write(text)
    else:
        check_output(path)
        write_atomically(path, text)


def write_script(path: str | None, text: str) -> None:
    """As `write_output`, but in colour on a terminal."""
    if path:
        write_output(path, text)
    else:
        print_script(text)


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace a file whole or not at all. It keeps its mode, its owner and all links to it."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    path = os.fspath(path)
    try:
        descriptor = _descriptor_behind(path)
        if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
            sys.stdout.flush()
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                stream.write(data)
        else:
            with _signals_deferred():
                _write_file(os.path.realpath(path), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _descriptor_behind(path: str) -> int | None:
    """The open stream that a path such as `/dev/stdout` or `/dev/fd/3` stands for."""
    folder, name = os.path.split(path)
    is_numbered = name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd")
    for descriptor in [int(name)] if is_numbered else [1, 2]:
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _signals_deferred() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import signal

    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _write_file(target: str, data: bytes) -> None:
    if not os.path.exists(target):
        return _replace(target, data, None)
    old = os.stat(target)
    if not (old.st_mode & 0o222 and os.access(target, os.W_OK)):  # root has access to any file
        raise PermissionError(errno.EACCES, "The file is read-only")
    if old.st_nlink == 1:
        with suppress(PermissionError):  # the folder is read-only, or the file is another user's
            return _replace(target, data, old)
    _overwrite(target, data)


def _replace(target: str, data: bytes, old: os.stat_result | None) -> None:
    from shutil import copystat

    temporary = os.path.join(os.path.dirname(target), f".irdsl-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if old:
                if sys.platform != "win32":
                    os.chown(temporary, old.st_uid, old.st_gid)
                copystat(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def _overwrite(target: str, data: bytes) -> None:
    """Write in place, where a new file could not be the same one. A failure restores the text."""

    def put(content: bytes) -> None:
        with open(target, "r+b") as file:
            file.write(content)
            file.flush()
            file.truncate()
            os.fsync(file.fileno())

    with open(target, "rb") as file:
        old = file.read()
    try:
        put(data)
    except BaseException:
        put(old)
        raise
