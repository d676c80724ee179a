"""An index proxy on loopback that ties package names to indexes, as uv can only for a project's direct dependencies.

The proxy holds no package. It redirects uv to a real index, or answers 404 so that uv tries the next, or answers 403,
which ends uv's search. So a name is never asked of an index that may not serve it.
"""

import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from packaging.utils import canonicalize_name

from pforge.recovery.sources.supply import PackageSource

NameFilter = Callable[[str], bool]


class IndexProxy(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes: dict[str, tuple[NameFilter, PackageSource | None]] = {}
        self.refused: set[str] = set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def add(self, accepts: NameFilter, source: PackageSource | None) -> str:
        """Returns an index's URL. The names that `accepts` holds for go to `source`, or are refused if that is None."""
        key = secrets.token_hex(16)  # an answer may hold a password, and other users can reach the port
        self.routes[key] = accepts, source
        return f"http://127.0.0.1:{self.server_port}/{key}"

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: IndexProxy

    def do_GET(self) -> None:
        key, _, rest = self.path.strip("/").partition("/")
        accepts, source = self.server.routes.get(key, (None, None))
        name = canonicalize_name(rest)
        if not (accepts and accepts(name)):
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
