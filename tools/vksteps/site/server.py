"""Serve the site on loopback, rebuild it on each save, and have open pages reload."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
import json
import mimetypes
import os
from pathlib import Path
import threading
import time
import traceback
from typing import Any

from vksteps.book import BookError
from vksteps.book.manifest import load_book
from vksteps.runtime.cached import digest
from vksteps.site.build import build_site

_WATCHED = ("chapters", "shaders", "site/pages", "site/templates", "site/static")
_RELOADER = '<script src="/static/reload.js" data-version="{}"></script></body>'


class _Server(ThreadingHTTPServer):
    version = ""  # of the sources that were last built
    error = ""
    allow_reuse_address = os.name != "nt"  # there it would take a port that is in use


class _Handler(SimpleHTTPRequestHandler):
    server: _Server
    extensions_map = mimetypes.MimeTypes().types_map[True]  # Windows' registry may say otherwise

    def do_GET(self) -> None:
        path = Path(self.translate_path(self.path))
        if self.path.partition("?")[0].endswith("/"):
            path /= "index.html"
        if self.path == "/.build":
            state = {"version": self.server.version, "error": self.server.error}
            self._send(json.dumps(state), "application/json")
        elif path.suffix == ".html" and path.is_file():
            reloader = _RELOADER.format(self.server.version)
            self._send(path.read_text(encoding="utf-8").replace("</body>", reloader), "text/html")
        else:
            super().do_GET()

    def _send(self, text: str, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        with suppress(ConnectionError):  # the page was closed meanwhile
            self.wfile.write(text.encode())

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(root: Path, out: Path, port: int, only: Sequence[str] = ()) -> None:
    """Run until interrupted."""
    try:
        server = _Server(("127.0.0.1", port), partial(_Handler, directory=str(out)))
    except (OSError, OverflowError) as error:
        raise BookError(f"Cannot serve on port {port}: {error}. Try another --port.") from None
    with server:
        _rebuild(server, root, out, only)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"Serving http://127.0.0.1:{server.server_port}/ (Ctrl-C stops)", flush=True)
        try:
            while True:
                time.sleep(0.25)
                if _version(root) != server.version:
                    _rebuild(server, root, out, only)
        finally:
            server.shutdown()


def _rebuild(server: _Server, root: Path, out: Path, only: Sequence[str]) -> None:
    version, started, error = _version(root), time.monotonic(), ""
    try:
        book = load_book(root)
        build_site(book, out, only=[book.chapter(name) for name in only])
    except BookError as problem:
        error = str(problem)
    except Exception:  # a half-written template or exercise must not end the server
        error = traceback.format_exc()
    server.error, server.version = error, version
    print(error or f"Built in {time.monotonic() - started:.1f} s", flush=True)


def _version(root: Path) -> str:
    stamps = []
    for folder in _WATCHED:
        for path in sorted((root / folder).rglob("[!.#]*.*")):
            if path.suffix != ".pyc":
                with suppress(FileNotFoundError):  # an editor is replacing it
                    stamps.append((path, path.stat().st_mtime_ns))
    return digest(stamps)
