"""The protocol: which request goes to which function, and when diagnostics are pushed."""

from __future__ import annotations

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from lsprotocol import types
from pygls.exceptions import (
    JsonRpcContentModified,
    JsonRpcInvalidRequest,
    JsonRpcServerNotInitialized,
)
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.protocol.json_rpc import RPCMessage, RPCRequest

from irdsl import __version__

from . import colours, completion, fixes, formatting, navigation, outline
from .view import Client, View

# In seconds. Edits that came in while the server was busy are taken together.
SETTLING_TIME = 0.005
# Long work pauses for a moment this often, so that an edit or a cancellation is seen.
WORKING_TIME, PAUSE = 0.02, 0.002
# The work on one function cannot pause, so after a slow edit it waits to see if typing goes on.
SLOW_EDIT, TYPING_GAP = 0.2, 1.0


class Request(NamedTuple):
    """`prepare` does the long part of the work in steps, between which other messages are read.

    In a Python file, only the requests about a name of the IR are answered.
    """

    answer: Callable[..., object]
    options: object = None
    in_python: bool = False
    prepare: Callable[[View], Iterable[None]] | None = None


class Params(Protocol):
    @property
    def text_document(self) -> types.TextDocumentIdentifier: ...


def _no_steps(view: View) -> Iterable[None]:
    """For a request that only has to give way to edits."""
    return ()


REQUESTS = {
    types.TEXT_DOCUMENT_HOVER: Request(navigation.hover, in_python=True),
    types.TEXT_DOCUMENT_INLAY_HINT: Request(navigation.inlay_hints, prepare=_no_steps),
    types.TEXT_DOCUMENT_DEFINITION: Request(navigation.definition, in_python=True),
    types.TEXT_DOCUMENT_REFERENCES: Request(navigation.references, in_python=True),
    types.TEXT_DOCUMENT_PREPARE_RENAME: Request(navigation.prepare_rename),
    types.TEXT_DOCUMENT_RENAME: Request(navigation.rename),
    types.TEXT_DOCUMENT_COMPLETION: Request(
        completion.complete, types.CompletionOptions(trigger_characters=["."])
    ),
    types.TEXT_DOCUMENT_SIGNATURE_HELP: Request(
        completion.signature_help, types.SignatureHelpOptions(trigger_characters=["(", ","])
    ),
    types.TEXT_DOCUMENT_CODE_ACTION: Request(
        fixes.code_actions, types.CodeActionOptions([types.CodeActionKind.QuickFix]), in_python=True
    ),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: Request(outline.symbols, prepare=outline.prepare),
    types.TEXT_DOCUMENT_FOLDING_RANGE: Request(outline.folding_ranges, prepare=outline.prepare),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE: Request(
        colours.range_tokens, colours.LEGEND, prepare=_no_steps
    ),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: Request(
        colours.all_tokens, colours.LEGEND, prepare=colours.prepare
    ),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL_DELTA: Request(
        colours.changed_tokens, colours.LEGEND, prepare=colours.prepare
    ),
    types.TEXT_DOCUMENT_FORMATTING: Request(formatting.format_document),
}


class _Protocol(LanguageServerProtocol):
    is_initialized = False

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: object) -> Iterator[object]:
        """pygls must not apply an edit: it clamps the range in place, to lines it miscounts."""
        yield self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE], (params,), None

    def handle_message(self, message: RPCMessage) -> None:
        """pygls leaves a request unanswered after `shutdown`, and fails on one before its time."""
        method = getattr(message, "method", None)
        self.is_initialized |= method == types.INITIALIZE
        if isinstance(message, RPCRequest) and (self._shutdown or not self.is_initialized):
            error = JsonRpcInvalidRequest() if self._shutdown else JsonRpcServerNotInitialized()
            self._send_response(message.id, error=error.to_response_error())
        elif self.is_initialized or method == types.EXIT:
            super().handle_message(message)

    @property
    def exit_status(self) -> int:
        return 0 if self._shutdown else 1


class Server(LanguageServer):
    protocol: _Protocol

    def __init__(self) -> None:
        super().__init__("irdsl", __version__, protocol_cls=_Protocol)
        self.views: dict[str, View] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        # pygls marks each handler with attributes, which a bound method cannot take.
        self.feature(types.INITIALIZE)(lambda params: watch(params.process_id))
        self.feature(types.TEXT_DOCUMENT_DID_OPEN)(lambda params: self._open(params))
        self.feature(types.TEXT_DOCUMENT_DID_CHANGE)(lambda params: self._change(params))
        self.feature(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._close(params))
        for method, request in REQUESTS.items():
            self.feature(method, request.options)(self._handler(request))

    def _handler(self, request: Request) -> Callable[[Params], Awaitable[object]]:
        async def handle(params: Params) -> object:
            view = self.views.get(params.text_document.uri)
            if view is None or (view.is_python and not request.in_python):
                return None
            if request.prepare:
                await self._work_on(view, request.prepare)
            return request.answer(view, params)

        return handle

    async def _work_on(self, view: View, prepare: Callable[[View], Iterable[None]]) -> None:
        """Diagnostics go first, and an edit ends the work, which the client then asks for again."""
        version = view.version

        async def pause() -> float:
            await asyncio.sleep(PAUSE)
            while view.uri in self._timers or (
                view.version == version and time.monotonic() < view.idle_from
            ):
                await asyncio.sleep(SETTLING_TIME)
            if view.version != version:
                raise JsonRpcContentModified()
            return time.monotonic() + WORKING_TIME

        deadline = await pause()
        for _ in prepare(view):
            if time.monotonic() > deadline:
                deadline = await pause()
        await pause()

    def _client(self) -> Client:
        can = self.client_capabilities.text_document
        formats = can and can.hover and can.hover.content_format
        outline = can and can.document_symbol
        return Client(
            types.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value,
            types.MarkupKind.Markdown in (formats or ()),
            bool(outline and outline.hierarchical_document_symbol_support),
        )

    def _open(self, params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        view = self.views[item.uri] = View(item, self._client(), self.views)
        self._publish(view)
        self._schedule_other_cells(view)

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        if view := self.views.get(params.text_document.uri):
            view.edit(params)
            self._schedule(view)
            self._schedule_other_cells(view)

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        uri = params.text_document.uri
        self._cancel(uri)
        self.views.pop(uri, None)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _schedule_other_cells(self, view: View) -> None:
        """The cell may now define a name that they lack."""
        for other in self.views.values() if view.is_cell else ():
            if other is not view and other.is_cell and other.document.findings:
                self._schedule(other)

    def _schedule(self, view: View) -> None:
        self._cancel(view.uri)
        loop = asyncio.get_running_loop()
        self._timers[view.uri] = loop.call_later(SETTLING_TIME, self._catch_up, view)

    def _cancel(self, uri: str) -> None:
        if timer := self._timers.pop(uri, None):
            timer.cancel()

    def _catch_up(self, view: View) -> None:
        start = time.monotonic()
        self._publish(view)
        if (end := time.monotonic()) - start > SLOW_EDIT:
            view.idle_from = end + TYPING_GAP

    def _publish(self, view: View) -> None:
        self._cancel(view.uri)
        diagnostics = [view.diagnostic(it) for it in view.findings()]
        params = types.PublishDiagnosticsParams(view.uri, diagnostics, version=view.version)
        self.text_document_publish_diagnostics(params)


def watch(process: int | None) -> None:
    """End the server when its client's process has ended. Signal 0 would kill it on Windows."""

    def is_alive(process: int) -> bool:
        try:
            os.kill(process, 0)
        except OSError as error:
            return isinstance(error, PermissionError)
        return True

    def wait(process: int) -> None:
        while is_alive(process):
            time.sleep(1)
        os._exit(1)

    # One that is not there at the start lives outside the server's container.
    if process and os.name == "posix" and 0 < process < 2**31 and is_alive(process):
        threading.Thread(target=wait, args=(process,), daemon=True).start()
