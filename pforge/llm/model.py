"""The client through which agents call a model. It redacts secrets, meters tokens, and retries transient failures."""

import time
from collections.abc import Callable, Sequence

from pforge.llm.meter import Meter, Unavailable
from pforge.llm.texts import Answer, CallFailed, Message
from pforge.records.redaction import redact
from pforge.settings import Settings

TRIES, FIRST_PAUSE, LONGEST_PAUSE = 3, 0.5, 60.0
CHARACTERS_PER_TOKEN = 3  # a low estimate for code, so that token counts err on the high side


class Model:
    def __init__(self, settings: Settings, meter: Meter, cancelled: Callable[[], bool]) -> None:
        from pforge.llm.endpoints import endpoint_for  # the HTTP client is slow to import

        assert settings.model
        self._endpoint, self._meter, self._cancelled = endpoint_for(settings.model), meter, cancelled
        self._timeout = settings.model_timeout
        self.calls = self.tokens = 0

    def ask(self, system: str, messages: Sequence[Message], max_tokens: int, deadline: float | None) -> Answer:
        """Raises Unavailable."""
        messages = [Message(role, redact(content).encode(errors="replace").decode()) for role, content in messages]
        end, trouble = deadline or float("inf"), CallFailed("no time is left for it")
        for attempt in range(TRIES):
            pause = max(trouble.wait, FIRST_PAUSE * 2 ** (attempt - 1)) if attempt else 0.0
            if pause > LONGEST_PAUSE or time.time() + pause >= end or not self._wait(pause):
                break
            try:
                return self._call(system, messages, max_tokens, min(self._timeout, end - time.time()))
            except CallFailed as error:
                if not (trouble := error).retryable:
                    break
        asks = f", and asks for a pause of {trouble.wait:.0f} s" if trouble.wait >= 1 else ""
        raise Unavailable(redact(f"{trouble}{asks}"))

    def _call(self, system: str, messages: Sequence[Message], max_tokens: int, seconds: float) -> Answer:
        asked = (len(system) + sum(len(message.content) for message in messages)) // CHARACTERS_PER_TOKEN
        reservation, spent = self._meter.check_spend(self._endpoint.vendor, asked + max_tokens), asked
        try:
            answer = self._endpoint.complete(system, messages, max_tokens, seconds)
            spent = answer.tokens or asked + len(answer.text) // CHARACTERS_PER_TOKEN
            return answer
        except CallFailed as trouble:
            spent = asked if trouble.charged else 0
            raise
        finally:
            self.calls, self.tokens = self.calls + 1, self.tokens + spent
            self._meter.record_spend(reservation, spent)

    def _wait(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not self._cancelled():
            time.sleep(min(left, 0.2))
        return not self._cancelled()
