"""A stand-in server for both model APIs, which answers from a script."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

APIS = ("openai", "anthropic")
KEY = "key-of-the-stand-in"


class Raw(NamedTuple):
    status: int
    body: str
    headers: dict = {}


class Ended(NamedTuple):
    """An answer that stops for a reason of its own, named as each API has it."""

    text: str
    openai: str
    anthropic: str


SILENCE = object()


def cut_off(text):
    return Ended(text, "length", "max_tokens")


def block(old, new, path="tram/fares.py"):
    return f"{path}\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


class StandIn(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api, self.script, self.requests, self.closing = api, [], [], threading.Event()
        url = f"http://127.0.0.1:{self.server_port}"
        self.model = f"{api}:tiny"
        self.variables = {
            f"{api.upper()}_BASE_URL": url + "/v1" * (api == "openai"),
            f"{api.upper()}_API_KEY": KEY,
        }
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def says(self, *answers):
        self.script += answers
        return self

    def prompt(self, number):
        """The last thing that it was told in that request."""
        return self.requests[number]["messages"][-1]["content"]

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(body)
        answer = self._refusal(body) or (server.script.pop(0) if server.script else "")
        if answer is SILENCE:
            server.closing.wait(60)
            return
        if not isinstance(answer, Raw):
            answer = Raw(
                200,
                json.dumps(self._wrapped(answer if isinstance(answer, Ended) else Ended(answer, "stop", "end_turn"))),
            )
        with contextlib.suppress(OSError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body.encode())

    def _refusal(self, body):
        """What the real API would not take."""
        roles = [message["role"] for message in body["messages"]]
        if self.path == "/api/chat":  # Ollama's own API, whose answers a test gives raw
            return None if body["stream"] is False else Raw(200, "{}\n{}\n")
        if self.server.api == "openai":
            fine = self.path == "/v1/chat/completions" and self.headers["authorization"] == f"Bearer {KEY}"
        else:
            known = self.headers["x-api-key"] == KEY and self.headers["anthropic-version"] and "system" not in roles
            fine = self.path == "/v1/messages" and known and all(one["content"] for one in body["messages"])
        limit = body.get("max_tokens") or body["max_completion_tokens"]
        well_formed = fine and body["model"] == "tiny" and limit and roles[-1] == "user"
        return None if well_formed else Raw(400, '{"error": {"message": "a bad request"}}')

    def _wrapped(self, answer):
        if self.server.api == "openai":
            choice = {"message": {"role": "assistant", "content": answer.text}, "finish_reason": answer.openai}
            return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 11}}
        content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": answer.text}]
        return {
            "content": content,
            "stop_reason": answer.anthropic,
            "usage": {"input_tokens": 100, "output_tokens": 11},
        }

    def log_message(self, *_):
        pass
