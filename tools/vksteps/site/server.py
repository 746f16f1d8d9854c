"""Serve the site on loopback, rebuild it on each save, and have open pages reload."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from html import escape
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
import json
import mimetypes
import os
from pathlib import Path
import threading
import time
from typing import Any
from urllib.parse import unquote

from vksteps.book import BookError
from vksteps.site.builder import Builder
from vksteps.site.templates import STATIC

_WATCHED = ("chapters", "shaders", "site/pages", "site/templates", "site/static")
_SCRIPT = "/static/reload.js"
_FIRST_BUILD = 10  # seconds for which a request waits, before it is told that the page is missing


@dataclass(frozen=True)
class _State:
    version: str = ""  # differs after each build that ends
    error: str = ""
    building: bool = True


class _Server(ThreadingHTTPServer):
    allow_reuse_address = os.name != "nt"  # there it would take a port that is in use

    def __init__(self, port: int, out: Path) -> None:
        super().__init__(("127.0.0.1", port), partial(_Handler, directory=str(out)))
        self.state, self.has_built = _State(), threading.Event()


class _Handler(SimpleHTTPRequestHandler):
    server: _Server
    extensions_map = mimetypes.MimeTypes().types_map[True]  # Windows' registry may say otherwise

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page was closed meanwhile
            super().handle()

    def do_GET(self) -> None:
        address = self.path.partition("?")[0]
        path = Path(self.translate_path(address), "index.html" if address.endswith("/") else "")
        if address == "/.build":
            self._send(json.dumps(asdict(self.server.state)).encode(), "application/json")
        elif address == _SCRIPT:  # the page that stands for a missing one needs it before any build
            self._send((STATIC / "reload.js").read_bytes(), "text/javascript")
        else:
            if not os.path.exists(path):
                self.server.has_built.wait(_FIRST_BUILD)
            self._send_file(path, unquote(address))

    def _send_file(self, path: Path, address: str) -> None:
        # The version is taken first: a page may then reload once too often, but never too seldom.
        script = f'<script src="{_SCRIPT}" data-version="{self.server.state.version}"></script>'
        if not os.path.exists(path):
            page = (STATIC.parent / "templates" / "missing.html").read_bytes()
            page = page.replace(b"ADDRESS", escape(address).encode())
            status = HTTPStatus.NOT_FOUND
        elif path.suffix == ".html":
            page, status = path.read_bytes(), HTTPStatus.OK
        else:
            return super().do_GET()
        self._send(page + script.encode(), "text/html", status)

    def _send(self, data: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(data)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(root: Path, out: Path, port: int, only: Sequence[str] = ()) -> None:
    """Run until interrupted."""
    try:
        server = _Server(port, out)
    except (OSError, OverflowError) as error:
        raise BookError(f"Cannot serve on port {port}: {error}. Try another --port.") from None
    with server, closing(Builder(root, out, only)) as builder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"Serving http://127.0.0.1:{server.server_port}/ (Ctrl-C stops)", flush=True)
        try:
            _watch(server, builder, partial(_stamps, root, out))
        finally:
            server.shutdown()


def _watch(server: _Server, builder: Builder, stamps: partial[dict[Path, int]]) -> None:
    built, started = None, 0.0
    while True:
        if (now := stamps()) != built:
            built, started = now, time.monotonic()
            server.state = replace(server.state, building=True)
            builder.start()
        if (error := builder.wait(0.25)) is not None:
            server.state = _State(str(time.time_ns()), error, building=False)
            server.has_built.set()
            print(error or f"Built in {time.monotonic() - started:.1f} s", flush=True)


def _stamps(root: Path, out: Path) -> dict[Path, int]:
    """Of each source. What a build itself writes must not count, or it would cancel that build."""
    stamps, written = {}, out.resolve()
    for top in _WATCHED:
        for folder, inner, names in os.walk(root.resolve() / top):
            inner[:] = [n for n in inner if n != "__pycache__" and Path(folder, n) != written]
            for path in (Path(folder, name) for name in names if name[0] not in ".#"):
                with suppress(OSError):  # an editor is replacing it
                    stamps[path] = path.stat().st_mtime_ns
    return stamps
