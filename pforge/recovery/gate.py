"""Ties names to indexes, which uv can do only for the direct dependencies of a uv project.

A gate is an index on loopback that holds no package. It sends uv on to a real index, or says that it has no such name,
or refuses, which ends uv's search. So a name is never asked of an index that may not serve it.
"""

import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from packaging.utils import canonicalize_name

from pforge.recovery.sources.supply import Source

Rule = Callable[[str], bool]


class Gates(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Answer)
        self.rules: dict[str, tuple[Rule, Source | None]] = {}
        self.refused: set[str] = set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def add(self, rule: Rule, source: Source | None) -> str:
        """The address of an index that sends the names that `rule` holds for to `source`, or refuses them."""
        key = secrets.token_hex(16)  # an answer may hold a password, and other users can reach the port
        self.rules[key] = rule, source
        return f"http://127.0.0.1:{self.server_port}/{key}"

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class _Answer(BaseHTTPRequestHandler):
    server: Gates

    def do_GET(self) -> None:
        key, _, rest = self.path.strip("/").partition("/")
        rule, source = self.server.rules.get(key, (None, None))
        name = canonicalize_name(rest)
        if not (rule and rule(name)):
            self.send_response(HTTPStatus.NOT_FOUND)
        elif source:
            self.send_response(HTTPStatus.TEMPORARY_REDIRECT)
            self.send_header("Location", source.url if source.flat else f"{source.url.rstrip('/')}/{name}/")
        else:
            self.server.refused.add(name)
            self.send_response(HTTPStatus.FORBIDDEN)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object, **__: object) -> None:
        pass
