"""`irdsl lsp` in a process of its own, driven by pygls's client."""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl

types = pytest.importorskip("lsprotocol.types")

from pygls.exceptions import JsonRpcInvalidParams  # noqa: E402
from pygls.lsp.client import LanguageClient  # noqa: E402

TEXT = Path(__file__).with_name("module.tvms").read_text("utf-8")
BROKEN = TEXT.replace("R.add(z, y)", "R.add(z, y").replace("T.float32(0)", "nothing")
BRANCHES = """\
@R.function
def f(x: R.Tensor((2,), "float32"), flag: R.Tensor((), "bool")):
    if flag:
        with R.dataflow():
            out = R.exp(x)
            R.output(out)
    else:
        with R.dataflow():
            out = R.abs(x)
            R.output(out)
    return out
"""
PYTHON = """\
import pytest
from tvm.script import relax as R

def test_it():
    @R.function
    def f(x: R.Tensor((2, 3), "float32")):
        y = R.permute_dims(x)
        z = R.add(y, oops)
        return z
    try:
        assert f
    finally:
        pass
"""


CAPABILITIES = types.ClientCapabilities(
    text_document=types.TextDocumentClientCapabilities(
        hover=types.HoverClientCapabilities(content_format=[types.MarkupKind.Markdown]),
        document_symbol=types.DocumentSymbolClientCapabilities(
            hierarchical_document_symbol_support=True
        ),
    )
)


class Editor:
    def __init__(self, capabilities=CAPABILITIES):
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("test", "1")
        self.pushed = asyncio.Queue()
        self.opened = 0
        publish = self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        publish(lambda params: self.pushed.put_nowait(params))
        self.wait(self.client.start_io(sys.executable, "-m", "irdsl", "lsp"))
        self.wait(self.client.initialize_async(types.InitializeParams(capabilities)))

    def wait(self, awaitable):
        return self.loop.run_until_complete(asyncio.wait_for(awaitable, 60))

    def notify(self, method, params):
        """Send a notification, and return the diagnostics that it causes."""

        async def exchange():
            self.client.protocol.notify(method, params)
            return list((await self.pushed.get()).diagnostics)

        return self.wait(exchange())

    def open(self, text, suffix="tvms", uri=None):
        self.opened += 1
        self.text, self.uri = text, uri or f"untitled:{self.opened}.{suffix}"
        item = types.TextDocumentItem(self.uri, "", 1, text)
        return self.notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))

    def replace(self, old, new):
        where = types.Range(self.at(old), self.at(f"{old}‸"))
        self.text = self.text.replace(old, new, 1)
        change = types.TextDocumentContentChangePartial(where, new)
        document = types.VersionedTextDocumentIdentifier(2, self.uri)
        params = types.DidChangeTextDocumentParams(document, [change])
        return self.notify(types.TEXT_DOCUMENT_DID_CHANGE, params)

    def at(self, fragment):
        """The position of a fragment of the text, or of the ‸ in it."""
        offset = self.text.index(fragment.replace("‸", "")) + max(0, fragment.find("‸"))
        lines = self.text[:offset].split("\n")
        return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)

    def ask(self, method, fragment=None, **fields):
        method = f"textDocument/{method}"
        fields |= {"position": self.at(fragment)} if fragment else {}
        document = types.TextDocumentIdentifier(self.uri)
        params = types.METHOD_TO_TYPES[method][2](text_document=document, **fields)

        async def request():
            return await self.client.protocol.send_request_async(method, params)

        return self.wait(request())

    def offset(self, position):
        lines = self.text.split("\n")
        units = lines[position.line].encode("utf-16-le")[: 2 * position.character]
        return sum(len(line) + 1 for line in lines[: position.line]) + len(
            units.decode("utf-16-le")
        )

    def edited(self, edits):
        text = self.text
        for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
            start, end = self.offset(edit.range.start), self.offset(edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text

    def renamed(self, fragment, name):
        return self.edited(self.ask("rename", fragment, new_name=name).changes[self.uri])

    def close(self):
        async def stop():
            await self.client.shutdown_async(None)
            self.client.exit(None)
            await self.client.stop()

        self.wait(stop())
        self.loop.close()


@pytest.fixture(scope="module")
def editor():
    editor = Editor()
    yield editor
    editor.close()


@pytest.fixture(params=[TEXT, BROKEN], ids=["sound", "broken"])
def opened(request, editor):
    editor.open(request.param)
    return editor


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_diagnostics_follow_edits(editor, line_end):
    assert editor.open(("# \u2028\f\n" + TEXT).replace("\n", line_end)) == []
    (found,) = editor.replace("R.exp(y)", "R.exp(yy)")
    assert "undefined name 'yy'" in found.message
    assert found.range == types.Range(editor.at("yy"), editor.at("yy‸"))
    (found,) = editor.replace("        for i in", "\n\n        for i in")
    assert found.range.start == editor.at("yy")
    (found,) = editor.replace("exp(yy)", "exp(é)")
    assert found.related_information[0].location.range.start == editor.at("é =")
    assert editor.replace("exp(é)", "exp(y)") == []


def test_a_changed_signature_is_felt_by_callers(editor):
    editor.open(TEXT)
    (found,) = editor.replace("A: T.Buffer((n, 4)", "A: T.Buffer((n, 8)")
    assert found.range.start.line == editor.at("é =").line


@pytest.mark.parametrize(
    ("fragment", "expected"),
    [
        ("R.exp(‸y)", 'y: R.Tensor((n,), dtype="float32")'),
        ("; ‸z =", 'z: R.Tensor((n,), dtype="float32")'),
        ("R.add(‸z", 'z: R.Tensor((n,), dtype="float32")'),
        ("= ‸A[vi", 'A: T.Buffer((n, 4), "float32")'),
        ("cls.‸double", "def double(\n    A: T.Buffer("),
        ("R.‸sum", "R.sum(x, axis=None, keepdims=False)"),
    ],
)
def test_hover(opened, fragment, expected):
    assert expected in opened.ask("hover", fragment).contents.value


def test_inlay_hints(opened):
    where = types.Range(opened.at("y = R.sum"), opened.at("if flag"))
    hints = [(it.position, it.label) for it in opened.ask("inlayHint", range=where)]
    label = ': R.Tensor((n,), dtype="float32")'
    assert hints == [(opened.at("y‸ = R.sum"), label), (opened.at("; z‸"), label)]


@pytest.mark.parametrize(
    ("use", "definition"),
    [
        ("R.add(‸z", "; ‸z ="),
        ("cls.‸double", "def ‸double"),
        ("B[‸i, 0]", "for ‸i in range"),
        ("T.grid(‸n", "n = TypeVar"),
    ],
)
def test_definition(opened, use, definition):
    assert [it.range.start for it in opened.ask("definition", use)] == [opened.at(definition)]


def test_references_tell_variables_of_one_name_apart(opened):
    found = opened.ask("references", "for ‸i, j", context=types.ReferenceContext(True))
    assert [it.range.start for it in found] == [opened.at("for ‸i, j"), opened.at("[‸i, j])")]


@pytest.mark.parametrize(
    ("fragment", "name"),
    [("R.exp(‸y)", "y"), ("‸é =", "é"), ("def ‸double", "double"), ("T.grid(‸n", "n")],
)
def test_rename(opened, fragment, name):
    assert opened.renamed(fragment, "new") == re.sub(rf"\b{name}\b", "new", opened.text)


def test_rename_takes_both_branches(editor):
    editor.open(TEXT)
    assert editor.renamed("return ‸result", "r") == TEXT.replace("result", "r")


@pytest.mark.parametrize("fragment", ["‸out = R.exp", "‸out = R.abs", "return ‸out"])
def test_rename_takes_branches_that_end_in_blocks(editor, fragment):
    assert editor.open(BRANCHES) == []
    assert editor.renamed(fragment, "r") == re.sub(r"\bout\b", "r", BRANCHES)


@pytest.mark.parametrize("name", ["z", "R", "for", "1x"])
def test_rename_refuses_a_bad_name(opened, name):
    with pytest.raises(JsonRpcInvalidParams):
        opened.renamed("R.exp(‸y)", name)


@pytest.mark.parametrize(
    ("typed", "offered", "withheld"),
    [
        ("R.nn.", {"relu", "conv2d"}, "add"),
        ("R.ma", {"matmul", "nn"}, "relu"),
        ("cls.", {"double", "main"}, "x"),
        ("R.sum(", {"axis=", "x", "y", "n"}, "vi"),
        ('R.astype(y, "', {"float16"}, "y"),
    ],
)
def test_completion(editor, typed, offered, withheld):
    editor.open(TEXT.replace("        if flag", f"        w = {typed}\n        if flag"))
    labels = {item.label for item in editor.ask("completion", f"w = {typed}‸")}
    assert offered <= labels
    assert withheld not in labels


def test_outline_and_folding(opened):
    (module,) = opened.ask("documentSymbol")
    inner = [(it.name, it.detail, [it.name for it in it.children]) for it in module.children]
    assert inner == [("double", "T.prim_func", ["scale"]), ("main", "R.function", [])]
    folds = [(it.start_line, it.end_line) for it in opened.ask("foldingRange")]
    assert (opened.at("with R.dataflow").line, opened.at("R.output").line) in folds


def test_semantic_tokens(opened):
    from irdsl.tools.lsp.colours import LEGEND

    data = opened.ask("semanticTokens/full").data
    found, line, column = {}, 0, 0
    for lines, columns, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + lines, columns + (0 if lines else column)
        start = opened.offset(types.Position(line, column))
        found[opened.text[start : start + length]] = LEGEND.token_types[kind]
    expected = {"flag": "parameter", "z": "variable", "exp": "function", "n": "typeParameter"}
    assert (expected | {"double": "function", "Tensor": "type"}).items() <= found.items()


def test_formatting(editor):
    options = types.FormattingOptions(4, True)
    editor.open(TEXT)
    assert editor.edited(editor.ask("formatting", options=options)) == irdsl.format_source(TEXT)
    editor.open(BROKEN.replace("B[i, 0] =", "B[i,0]="))
    assert editor.edited(editor.ask("formatting", options=options)) == BROKEN


def test_python_files(editor):
    (found,) = editor.open(PYTHON, "py")
    assert found.range.start == editor.at("oops")
    assert 'y: R.Tensor((3, 2), dtype="float32")' in editor.ask("hover", "y =").contents.value
    assert editor.ask("formatting", options=types.FormattingOptions(4, True)) is None
    assert editor.open("def broken(:\n", "py") == []


@pytest.mark.parametrize(
    ("name", "old", "new", "code", "word"),
    [
        ("acme", "pipelined(64", "pipelined(2", "short-pipeline", "A.‸pipelined"),
        ("turtle", "turn(angle)", "turn(720)", "idle-turn", "D.‸times"),
    ],
)
def test_an_installed_dialect_gets_diagnostics_and_completion(
    with_example_dialects, monkeypatch, name, old, new, code, word
):
    monkeypatch.setenv("PYTHONPATH", with_example_dialects["PYTHONPATH"])
    editor = Editor()
    try:
        path = Path(__file__).parents[3] / f"examples/dialects/{name}.tvms"
        assert editor.open(path.read_text()) == []
        assert [it.code for it in editor.replace(old, new)] == [code]
        details = {it.label: it.detail for it in editor.ask("completion", word)}
        assert details[word[3:]] in ("A.pipelined(extent, stages=2, index=None)", "D.times(count)")
    finally:
        editor.close()


def fixed(editor, title):
    """The text after the quick fix with a title, anywhere in it."""
    whole = types.Range(types.Position(0, 0), types.Position(editor.text.count("\n"), 0))
    actions = editor.ask("codeAction", range=whole, context=types.CodeActionContext([]))
    action = next(it for it in actions if it.title.startswith(title))
    return editor.edited(action.edit.changes[editor.uri])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("R.exp(y)", "R.expp(y)"),
        ("R.add(z, y)", "R.add(z, yy)"),
        ("T.axis.remap", "T.axis.remapp"),
        ("T.grid(", "T.gird("),
        ("cls.double", "cls.doubel"),
        ("out_ty=", "out_tyy="),
        ("@R.function", "@R.functoin"),
    ],
)
def test_a_suggestion_is_a_quick_fix(editor, right, wrong):
    assert editor.open(TEXT.replace(right, wrong, 1)) != []
    assert fixed(editor, "Change") == TEXT


@pytest.mark.parametrize("output", ["        R.output(b)\n", "        R.output()\n", ""])
def test_a_missing_output_is_a_quick_fix(editor, output):
    head = '@R.function\ndef f(x: R.Tensor((2,), "float32")):\n    with R.dataflow():\n'
    editor.open(f"{head}        a = R.exp(x)\n        b = R.abs(a)\n{output}    return a\n")
    found = editor.open(fixed(editor, "Add 'a'"))
    assert {it.code for it in found} <= {"unused-binding"}


@pytest.mark.parametrize("where", ["on this line", "in this file"])
def test_silencing_is_a_quick_fix(editor, where):
    [found] = editor.open(TEXT.replace("R.exp(y)", "R.fork_exp(y)"))
    assert editor.open(fixed(editor, f"Ignore {found.code} {where}")) == []


def test_signature_help_and_summaries(editor):
    editor.open(TEXT.replace("R.exp(y)", "R.sum(R.abs(y), [0, 1], keepdims=True)"))
    for place, active in [
        ("R.sum(‸", "x"),
        ("[0, ‸1]", "axis=None"),
        ("keepdims=‸", "keepdims=False"),
    ]:
        found = editor.ask("signatureHelp", place)
        [signature] = found.signatures
        assert signature.parameters[found.active_parameter].label == active
    assert editor.ask("hover", "R.s‸um").contents.value.endswith(signature.documentation)


def test_tokens_of_a_range_and_of_a_change(editor):
    editor.open(TEXT)
    whole = editor.ask("semanticTokens/full")
    line = editor.at("R.exp(y)").line
    span = types.Range(types.Position(line, 0), types.Position(line + 1, 0))
    some = list(editor.ask("semanticTokens/range", range=span).data)
    assert (some[0], set(some[5::5])) == (line, {0})
    editor.replace("R.exp(y)", "R.add(y, y)")
    [edit] = editor.ask("semanticTokens/full/delta", previous_result_id=whole.result_id).edits
    data = list(whole.data)
    data[edit.start : edit.start + edit.delete_count] = edit.data
    assert data == list(editor.ask("semanticTokens/full").data) != list(whole.data)


def test_a_cell_may_have_magics_and_names_from_other_cells(editor):
    kernel = "@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((SIZE,), 'int32'), count: T.int32):\n"
    kernel += "    A[0] = count\n"
    uri = "vscode-notebook-cell:/a.ipynb#"
    assert editor.open(f"%%time\n!pip list\n{kernel}", uri=f"{uri}1") == []
    [found] = editor.open(kernel.replace("SIZE", "4").replace("= count", "= cuont"), uri=f"{uri}2")
    assert "did you mean 'count'" in found.message


def test_a_factory_has_hover_and_navigation(editor):
    kernel = (
        "    @T.prim_func(s_tir=True)\n    def f(A: T.Buffer((n,), 'int32')):\n        A[0] = 1\n"
    )
    assert editor.open(f"from tvm.script import tirx as T\ndef make(n):\n{kernel}", "py") == []
    assert "T.Buffer" in editor.ask("hover", "‸A[0]").contents.value
    assert [it.range.start for it in editor.ask("definition", "‸A[0]")] == [editor.at("‸A: T")]


def test_a_plain_client_gets_plain_text_and_flat_symbols():
    editor = Editor(types.ClientCapabilities())
    try:
        editor.open(TEXT)
        hover = editor.ask("hover", "R.e‸xp").contents
        assert (hover.kind, hover.value[:6]) == (types.MarkupKind.PlainText, "R.exp(")
        symbols = {it.name: it.container_name for it in editor.ask("documentSymbol")}
        assert symbols == {"Module": None, "double": "Module", "scale": "double", "main": "Module"}
    finally:
        editor.close()


def exchange(*messages):
    """The exit status and the answers of a server that gets these messages."""
    bodies = [json.dumps({"jsonrpc": "2.0", **it}) for it in messages]
    text = "".join(f"Content-Length: {len(it)}\r\n\r\n{it}" for it in bodies)
    command = [sys.executable, "-m", "irdsl", "lsp", f"--clientProcessId={os.getpid()}"]
    result = subprocess.run(command, input=text.encode(), capture_output=True, timeout=60)
    answers = re.split(rb"Content-Length.*?\r\n\r\n", result.stdout, flags=re.S)[1:]
    return result.returncode, [json.loads(it).get("error", {}).get("code") for it in answers]


def test_the_life_cycle():
    start = {"id": 1, "method": "initialize", "params": {"capabilities": {}}}
    document = {"textDocument": {"uri": "untitled:a"}}
    request = {"id": 2, "method": "textDocument/foldingRange", "params": document}
    stop, leave = {"id": 3, "method": "shutdown"}, {"method": "exit"}
    assert exchange(request, start, stop, request, leave) == (0, [-32002, None, None, -32600])
    assert exchange(start, leave) == (1, [None])


@pytest.mark.skipif(os.name != "posix", reason="only there is the client's process watched")
def test_the_server_ends_with_its_client():
    client = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    command = [sys.executable, "-m", "irdsl", "lsp", "--clientProcessId", str(client.pid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        body = '{"jsonrpc": "2.0", "id": 1, "method": "shutdown"}'
        server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        server.stdin.flush()
        server.stdout.readline()  # it has started
        client.communicate(b"\n")
        assert server.wait(30) == 1


def test_an_imported_function_stays_in_its_own_file(editor, tmp_path):
    kernels = tmp_path / "kernels.tvms"
    kernels.write_text(
        '@T.prim_func(s_tir=True)\ndef fill(A: T.Buffer((4,), "int32")):\n    A[4] = 0\n'
    )
    text = (
        "from kernels import fill\n@I.ir_module\nclass Module:\n    first = fill\n\n"
        "    @R.function\n    def main(x: R.Tensor):\n        return x\n"
    )
    assert editor.open(text, uri=(tmp_path / "main.tvms").as_uri()) == []
    [place] = editor.ask("definition", "= ‸fill")
    assert (place.uri, place.range.start.line) == (kernels.as_uri(), 1)
    assert "A: T.Buffer" in editor.ask("hover", "= ‸fill").contents.value
    with pytest.raises(JsonRpcInvalidParams, match="is imported"):
        editor.renamed("= ‸fill", "clear")


def test_a_decorator_lists_its_options(editor):
    editor.open(BRANCHES)
    assert "private=False" in editor.ask("hover", "R.‸function").contents.value
