"""How soon the language server answers an edit, beside a full parse and check.

    python examples/benchmarks/language_server.py [FILE]

FILE holds a module; with none, one is made. Each edit puts an undefined name into one function, or
takes it out again. As an editor does, the client asks for semantic tokens, the outline, folds and
inlay hints after each edit, and cancels what is unanswered at the next. The time of an edit runs
from the client's message to the diagnostics that arrive, so it includes the protocol.
"""

import argparse
import asyncio
import re
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

import irdsl

MISTAKE = "no_such_name; "
FULL = "Full parse and check"
SAMPLES = 20
TYPING_PAUSE = 0.3  # seconds
KERNEL = """\
    @T.prim_func(s_tir=True)
    def scale{number}(A: T.Buffer(({size}, 8), "float32"), B: T.Buffer(({size}, 8), "float32")):
        for i, j in T.grid({size}, 8):
            with T.sblock("scale"):
                vi, vj = T.axis.remap("SS", [i, j])
                B[vi, vj] = A[vi, vj] * T.float32(2.0)
"""
BINDING = re.compile(r" +\w+(?::.*)? = ")


def made_module(count=2000):
    kernels = (KERNEL.format(number=n, size=n + 1) for n in range(count))
    return "@I.ir_module\nclass Module:\n" + "\n".join(kernels)


def full_time(text):
    start = time.perf_counter()
    irdsl.check(irdsl.parse(text))
    return time.perf_counter() - start


def functions(text):
    """Each function's size in characters, and the positions of its bindings and its last line."""
    for found in re.finditer(r"(?m)^    def .*(?:\n+        .*)+", text):
        lines = list(enumerate(found[0].split("\n"), text.count("\n", 0, found.start())))
        chosen = [it for it in lines[:-1] if BINDING.match(it[1])] + lines[-1:]
        yield len(found[0]), [types.Position(n, len(it) - len(it.lstrip())) for n, it in chosen]


def spread(items):
    return items[:: max(1, len(items) // SAMPLES)]


async def edit_times(path, text, groups):
    client, pushed, uri = LanguageClient("benchmark", "1"), asyncio.Queue(), path.resolve().as_uri()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda it: pushed.put_nowait(it))
    await client.start_io(sys.executable, "-m", "irdsl", "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    item = types.TextDocumentItem(uri, "tvmscript", 0, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await pushed.get()

    asked, tokens = {}, ["0"]

    def ask(method, **fields):
        method, number = f"textDocument/{method}", uuid.uuid4().hex
        params = types.METHOD_TO_TYPES[method][2](
            text_document=types.TextDocumentIdentifier(uri), **fields
        )
        asked[number] = client.protocol.send_request(method, params, msg_id=number)
        return asked[number]

    def note_tokens(answer):
        if not answer.cancelled() and not answer.exception():
            tokens[0] = answer.result().result_id

    def refresh(line):
        shown = types.Range(types.Position(max(line - 25, 0), 0), types.Position(line + 25, 0))
        ask("semanticTokens/full/delta", previous_result_id=tokens[0]).add_done_callback(
            note_tokens
        )
        ask("documentSymbol")
        ask("foldingRange")
        ask("inlayHint", range=shown)

    async def edit(at, removed, added):
        refresh(at.line)
        await asyncio.sleep(TYPING_PAUSE)
        for number in [it for it, answer in asked.items() if not answer.done()]:
            client.cancel_request(types.CancelParams(number))
        asked.clear()
        where = types.Range(at, types.Position(at.line, at.character + len(removed)))
        change = types.TextDocumentContentChangePartial(where, added)
        document = types.VersionedTextDocumentIdentifier(1, uri)
        start = time.perf_counter()
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        diagnostics = (await pushed.get()).diagnostics
        seconds = time.perf_counter() - start
        assert any("no_such_name" in it.message for it in diagnostics) == bool(added)
        return seconds

    times = {name: [] for name in (FULL, *groups)}
    for name, places in groups.items():
        for index, at in enumerate(places):
            if index % 4 == 0:  # among the edits, so that a busy machine slows both alike
                times[FULL].append(full_time(text))
            times[name] += [await edit(at, "", MISTAKE), await edit(at, MISTAKE, "")]
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?")
    path = parser.parse_args().file
    text = path.read_text("utf-8") if path else made_module()
    path = path or Path(tempfile.gettempdir(), "unsaved.tvms")
    found = list(functions(text))
    size, places = max(found)
    ends, inside = spread([places[-1] for _, places in found]), spread(places)
    largest = f"the largest function ({size / len(text):.0%} of the file)"
    groups = {
        f"An edit in one of {len(ends)} functions spread over the file": ends,
        f"An edit at one of {len(inside)} places in {largest}": inside,
    }
    results = asyncio.run(edit_times(path, text, groups))
    full = statistics.median(results[FULL])
    print("| Work | Median | Share | Slowest |\n|---|---|---|---|")
    for name, times in results.items():
        median, slowest = statistics.median(times), max(times)
        print(
            f"| {name} | {median * 1000:.0f} ms | {median / full:.2f} | {slowest * 1000:.0f} ms |"
        )


if __name__ == "__main__":
    main()
