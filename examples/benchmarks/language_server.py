"""How soon the language server answers an edit, beside a full parse and check.

    uv run python examples/benchmarks/language_server.py FILE

FILE holds a module. Each edit puts an undefined name into one function, or takes it out again.
Its time runs from the client's message to the diagnostics that arrive, so it includes the protocol.
"""

import argparse
import asyncio
import re
import statistics
import sys
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

import irdsl

MISTAKE = "no_such_name; "
RUNS = 5
SAMPLED_FUNCTIONS = 20


def full_time(text):
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        irdsl.check(irdsl.parse(text))
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def function_ends(text):
    """Each function's size in characters, and the position of its last line's code."""
    for found in re.finditer(r"(?m)^    def .*(?:\n+        .*)+", text):
        last = found[0].rpartition("\n")[2]
        line = text.count("\n", 0, found.end())
        yield len(found[0]), types.Position(line, len(last) - len(last.lstrip()))


async def edit_times(path, text, groups):
    client, pushed, uri = LanguageClient("benchmark", "1"), asyncio.Queue(), path.resolve().as_uri()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda it: pushed.put_nowait(it))
    await client.start_io(sys.executable, "-m", "irdsl", "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    item = types.TextDocumentItem(uri, "tvmscript", 0, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await pushed.get()

    async def edit(at, removed, added):
        where = types.Range(at, types.Position(at.line, at.character + len(removed)))
        change = types.TextDocumentContentChangePartial(where, added)
        document = types.VersionedTextDocumentIdentifier(1, uri)
        start = time.perf_counter()
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        diagnostics = (await pushed.get()).diagnostics
        seconds = time.perf_counter() - start
        assert any("no_such_name" in it.message for it in diagnostics) == bool(added)
        return seconds

    times = {
        name: [await edit(at, *pair) for at in places for pair in (("", MISTAKE), (MISTAKE, ""))]
        for name, places in groups.items()
    }
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    text = path.read_text("utf-8")
    ends = list(function_ends(text))
    size, largest = max(ends)
    sample = [at for _, at in ends[:: max(1, len(ends) // SAMPLED_FUNCTIONS)]]
    groups = {
        f"An edit in one of {len(sample)} functions spread over the file": sample,
        f"An edit in the largest function ({size / len(text):.0%} of the file)": [largest] * RUNS,
    }
    full = full_time(text)
    print("| Work | Median | Share |\n|---|---|---|")
    print(f"| Full parse and check | {full * 1000:.0f} ms | 1 |")
    for name, times in asyncio.run(edit_times(path, text, groups)).items():
        median = statistics.median(times)
        print(f"| {name} | {median * 1000:.0f} ms | {median / full:.2f} |")


if __name__ == "__main__":
    main()
