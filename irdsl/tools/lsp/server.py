"""The protocol: which request goes to which function, and when diagnostics are pushed."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from irdsl import __version__

from . import colours, completion, formatting, navigation, outline
from .view import View

# Seconds. Edits that came in while the server was busy are then taken together.
SETTLING_TIME = 0.005


class Request(NamedTuple):
    """In a Python file, most requests are left to Python's own language server."""

    answer: Callable[[View, Any], object]
    options: object = None
    in_python: bool = False


REQUESTS = {
    types.TEXT_DOCUMENT_HOVER: Request(navigation.hover, in_python=True),
    types.TEXT_DOCUMENT_INLAY_HINT: Request(navigation.inlay_hints),
    types.TEXT_DOCUMENT_DEFINITION: Request(navigation.definition),
    types.TEXT_DOCUMENT_REFERENCES: Request(navigation.references),
    types.TEXT_DOCUMENT_PREPARE_RENAME: Request(navigation.prepare_rename),
    types.TEXT_DOCUMENT_RENAME: Request(navigation.rename),
    types.TEXT_DOCUMENT_COMPLETION: Request(
        completion.complete, types.CompletionOptions(trigger_characters=["."])
    ),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: Request(
        lambda view, _: list(outline.symbols(view.text, outline.blocks(view.text.lines)))
    ),
    types.TEXT_DOCUMENT_FOLDING_RANGE: Request(lambda view, _: outline.folding_ranges(view.text)),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: Request(colours.semantic_tokens, colours.LEGEND),
    types.TEXT_DOCUMENT_FORMATTING: Request(formatting.format_document),
}


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: Any) -> Iterator[Any]:
        """pygls must not apply an edit: it clamps the range in place, to lines it miscounts."""
        yield self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE], (params,), None


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("irdsl", __version__, protocol_cls=_Protocol)
        self.views: dict[str, View] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        # pygls marks each handler with attributes, which a bound method cannot take.
        self.feature(types.TEXT_DOCUMENT_DID_OPEN)(lambda params: self._open(params))
        self.feature(types.TEXT_DOCUMENT_DID_CHANGE)(lambda params: self._change(params))
        self.feature(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._close(params))
        for method, request in REQUESTS.items():
            self.feature(method, request.options)(self._handler(request))

    def _handler(self, request: Request) -> Callable[[Any], object]:
        def handle(params: Any) -> object:
            view = self.views.get(params.text_document.uri)
            if view is None or (view.is_python and not request.in_python):
                return None
            return request.answer(view, params)

        return handle

    def _open(self, params: types.DidOpenTextDocumentParams) -> None:
        encoding = types.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value
        view = self.views[params.text_document.uri] = View(params.text_document, encoding)
        self._publish(view)

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        if view := self.views.get(params.text_document.uri):
            view.edit(params)
            self._cancel(view.uri)
            loop = asyncio.get_running_loop()
            self._timers[view.uri] = loop.call_later(SETTLING_TIME, self._publish, view)

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        uri = params.text_document.uri
        self._cancel(uri)
        self.views.pop(uri, None)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _cancel(self, uri: str) -> None:
        if timer := self._timers.pop(uri, None):
            timer.cancel()

    def _publish(self, view: View) -> None:
        params = types.PublishDiagnosticsParams(view.uri, view.diagnostics(), version=view.version)
        self.text_document_publish_diagnostics(params)
