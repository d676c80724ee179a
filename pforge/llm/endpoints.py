"""One request to a model: through an OpenAI-compatible API, Anthropic's, Ollama's, or a command."""

import contextlib
import json
import math
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from email.utils import parsedate_to_datetime
from typing import Any, Protocol
from urllib.parse import urlsplit

import httpx2

from pforge.llm.texts import Answer, CallFailed, Message, TooLong, tokens_in

LONGEST_REPLY = 1 << 20
RETRYABLE = (408, 409, 429)  # with every 5xx, the statuses that are worth another try
# Error codes, and not words: the text of a plain rate limit may link to a page on billing.
OUT_OF_MONEY = re.compile(r"insufficient_quota|credit_balance|spend_limit|usage_limit|billing_")
TOO_LONG = re.compile(r"(?i)max_(completion_|new_)?tokens|context[ _](length|window|size|limit)|request too large")
CONTEXT_STEP = 16_384  # tokens; Ollama loads the model again whenever its context changes, so that grows in large steps


class Endpoint(Protocol):
    vendor: str

    def complete(self, system: str, messages: Sequence[Message], max_tokens: int, seconds: float) -> Answer: ...


def endpoint_for(model: str) -> Endpoint:
    kind, _, name = model.partition(":")
    variable = os.environ.get
    if kind == "command":
        return Command(shlex.split(name))
    if kind == "anthropic":
        return Anthropic(variable("ANTHROPIC_BASE_URL") or "https://api.anthropic.com", name)
    if kind == "openai":
        return OpenAI(variable("OPENAI_BASE_URL") or "https://api.openai.com/v1", name, variable("OPENAI_API_KEY"))
    if kind == "ollama":
        host = (variable("OLLAMA_HOST") or "127.0.0.1").rstrip("/")
        port = "" if ":" in host else ":11434"
        return Ollama(host if "//" in host else f"http://{host}{port}", name)
    url, _, name = model.partition("#")
    return OpenAI(url, name or "default", variable("PFORGE_MODEL_KEY"))


class OpenAI:
    def __init__(self, url: str, name: str, key: str | None) -> None:
        self.vendor, self._url, self._name, self._key = urlsplit(url).netloc, url.rstrip("/"), name, key
        # OpenAI's newer models refuse `max_tokens`, and other servers know nothing else.
        is_openai = self.vendor.endswith(("openai.com", "openai.azure.com"))
        self._limit = "max_completion_tokens" if is_openai else "max_tokens"

    def complete(self, system: str, messages: Sequence[Message], max_tokens: int, seconds: float) -> Answer:
        turns = [message._asdict() for message in [Message("system", system), *messages]]
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        body = {"model": self._name, "messages": turns, self._limit: max_tokens}
        try:
            reply = _post(f"{self._url}/chat/completions", headers, body, seconds)
        except TooLong as error:
            if self._limit != "max_tokens" or not re.search("max_completion_tokens.? instead", str(error)):
                raise
            self._limit = "max_completion_tokens"  # a gateway stands in front of such a model
            return self.complete(system, messages, max_tokens, seconds)
        with _well_formed():
            choice = reply["choices"][0]
            if choice["finish_reason"] == "content_filter" or choice["message"].get("refusal"):
                raise CallFailed("it refuses to answer", charged=True)
            tokens = _count(reply, "prompt_tokens", "completion_tokens")
            return Answer("".join([choice["message"]["content"] or ""]), choice["finish_reason"] == "length", tokens)


class Anthropic:
    def __init__(self, url: str, name: str) -> None:
        self.vendor, self._url, self._name = urlsplit(url).netloc, url.rstrip("/"), name

    def complete(self, system: str, messages: Sequence[Message], max_tokens: int, seconds: float) -> Answer:
        if not (key := os.environ.get("ANTHROPIC_API_KEY")):
            raise CallFailed("ANTHROPIC_API_KEY is not set")
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
        body = {"model": self._name, "system": system, "messages": [turn._asdict() for turn in messages]}
        reply = _post(f"{self._url}/v1/messages", headers, {**body, "max_tokens": max_tokens}, seconds)
        with _well_formed():
            if reply["stop_reason"] == "refusal":
                raise CallFailed("it refuses to answer", charged=True)
            text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
            cut_off = reply["stop_reason"] in ("max_tokens", "model_context_window_exceeded")
            return Answer(text, cut_off, _count(reply, "input_tokens", "output_tokens"))


class Ollama:
    """Its own API. The OpenAI-compatible one cannot set the context, and silently cuts a prompt to the default."""

    def __init__(self, url: str, name: str) -> None:
        self.vendor, self._url, self._name = urlsplit(url).netloc, url, name

    def complete(self, system: str, messages: Sequence[Message], max_tokens: int, seconds: float) -> Answer:
        turns = [Message("system", system), *messages]
        needed = tokens_in(*(turn.content for turn in turns)) + max_tokens
        body = {
            "model": self._name,
            "messages": [turn._asdict() for turn in turns],
            "options": {"num_ctx": math.ceil(needed / CONTEXT_STEP) * CONTEXT_STEP, "num_predict": max_tokens},
            "stream": False,
            "truncate": False,  # with these two, what exceeds the model's own context is an error
            "shift": False,
        }
        reply = _post(f"{self._url}/api/chat", {}, body, seconds)
        with _well_formed():
            tokens = _count({"usage": reply}, "prompt_eval_count", "eval_count")
            return Answer("".join([reply["message"]["content"]]), reply.get("done_reason") == "length", tokens)


class Command:
    """A program that reads the prompt on stdin. It runs in an empty folder, so a coding agent finds nothing to edit."""

    vendor = "command"

    def __init__(self, words: list[str]) -> None:
        self._words = words

    def complete(self, system: str, messages: Sequence[Message], max_tokens: int, seconds: float) -> Answer:
        prompt = "\n\n".join([system, *(f"[{turn.role}]\n{turn.content}" for turn in messages)])
        with tempfile.TemporaryDirectory(prefix="pforge-model-") as folder, tempfile.TemporaryFile() as output:
            try:
                process = subprocess.Popen(
                    self._words, cwd=folder, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.PIPE,
                    start_new_session=True,
                )  # fmt: skip
            except OSError as error:
                raise CallFailed(f"{self._words[0]} cannot be run: {error.strerror}") from None
            with process:
                try:
                    complaint = process.communicate(prompt.encode(errors="replace"), seconds)[1]
                except subprocess.TimeoutExpired:
                    raise CallFailed(f"it did not answer in {seconds:.0f} s", charged=True) from None
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            if process.returncode:
                said = complaint.decode(errors="replace").strip()[-200:]
                raise CallFailed(f"it ended with exit code {process.returncode}: {said}".strip(": "))
            output.seek(0)
            return Answer(output.read(LONGEST_REPLY).decode(errors="replace"), bool(output.read(1)))


def _post(url: str, headers: dict[str, str], body: dict[str, Any], seconds: float) -> Any:
    end, data = time.monotonic() + seconds, b""
    local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")  # a local server is never reached by proxy
    try:
        with httpx2.stream("POST", url, headers=headers, json=body, timeout=seconds, trust_env=not local) as response:
            for chunk in response.iter_bytes():
                data += chunk
                if time.monotonic() > end:
                    raise httpx2.ReadTimeout("")
                if len(data) > LONGEST_REPLY:
                    raise CallFailed("its reply has no end", charged=True)
    except httpx2.TimeoutException:
        raise CallFailed(f"it did not answer in {seconds:.0f} s", retryable=True, charged=True) from None
    except (httpx2.LocalProtocolError, httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
        raise CallFailed("its address or its key has a character that HTTP does not allow") from None
    except httpx2.HTTPError as error:
        raise CallFailed(f"it cannot be reached ({error})", retryable=True) from None
    if not response.is_success:
        text, status = data.decode(errors="replace"), response.status_code
        retryable = (status in RETRYABLE or status >= 500) and not OUT_OF_MONEY.search(text)
        with contextlib.suppress(ValueError, LookupError, TypeError):
            problem = json.loads(text)["error"]
            text = problem if isinstance(problem, str) else problem["message"]
        if status in (400, 413, 422, 429) and TOO_LONG.search(str(text)):
            raise TooLong(f"it answers {status}: {text!s:.200}")
        raise CallFailed(
            f"it answers {status}: {text!s:.200}", retryable=retryable, wait=_retry_after(response.headers)
        )
    with _well_formed():
        return json.loads(data)


def _retry_after(headers: httpx2.Headers) -> float:
    """The pause that the server asks for. The header holds seconds or a date."""
    text = headers.get("retry-after", "0")
    with contextlib.suppress(ValueError):
        return float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    return 0.0


def _count(reply: Any, *names: str) -> int | None:
    counts: list[Any] = [(reply.get("usage") or {}).get(name) for name in names]
    return sum(counts) if all(isinstance(count, int) and count >= 0 for count in counts) else None


@contextlib.contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CallFailed("its reply does not have the API's form", retryable=True, charged=True) from None
