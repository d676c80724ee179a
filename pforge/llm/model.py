"""The client through which agents call a model. It redacts secrets, meters tokens, and retries transient failures."""

import time
from collections.abc import Callable, Sequence

from pforge.llm.meter import Meter, Unavailable
from pforge.llm.texts import Answer, CallFailed, Message, TooLong, tokens_in, without_thinking
from pforge.records.redaction import redact
from pforge.settings import Settings

TRIES, FIRST_PAUSE, LONGEST_PAUSE = 3, 0.5, 60.0
SHORTEST_ANSWER = 1000  # tokens; the room for an answer is never halved to less


class Model:
    def __init__(self, settings: Settings, meter: Meter, cancelled: Callable[[], bool]) -> None:
        from pforge.llm.endpoints import endpoint_for  # the HTTP client is slow to import

        assert settings.model
        self._endpoint, self._meter, self._cancelled = endpoint_for(settings.model), meter, cancelled
        self._timeout, self._room = settings.model_timeout, settings.answer_tokens
        self.calls = self.tokens = 0

    def ask(self, system: str, messages: Sequence[Message], deadline: float | None, code: str = "") -> Answer:
        """The answer, without the thinking before it. Dummy secrets in `code` are not masked. Raises Unavailable."""
        messages = [Message(role, redact(text, code).encode(errors="replace").decode()) for role, text in messages]
        end, trouble = deadline or float("inf"), CallFailed("no time is left for it")
        for attempt in range(TRIES):
            pause = max(trouble.wait, FIRST_PAUSE * 2 ** (attempt - 1)) if attempt else 0.0
            if pause > LONGEST_PAUSE or time.time() + pause >= end or not self._wait(pause):
                break
            try:
                return self._fitted_call(system, messages, end)
            except CallFailed as error:
                if not (trouble := error).retryable:
                    break
        asks = f", and asks for a pause of {trouble.wait:.0f} s" if trouble.wait >= 1 else ""
        raise Unavailable(redact(f"{trouble}{asks}"))

    def _fitted_call(self, system: str, messages: Sequence[Message], end: float) -> Answer:
        """Halves the room for the answer until both the budget and the model's own limits allow it."""
        room = self._room
        while True:
            try:
                return self._call(system, messages, room, min(self._timeout, end - time.time()))
            except (TooLong, Unavailable) as error:
                if (room := room // 2) < SHORTEST_ANSWER:
                    raise
                if isinstance(error, TooLong):
                    self._room = room

    def _call(self, system: str, messages: Sequence[Message], max_tokens: int, seconds: float) -> Answer:
        asked = tokens_in(system, *(message.content for message in messages))
        reservation, spent = self._meter.check_spend(self._endpoint.vendor, asked + max_tokens), asked
        try:
            answer = self._endpoint.complete(system, messages, max_tokens, seconds)
            spent = answer.tokens or asked + tokens_in(answer.text)
            return answer._replace(text=without_thinking(answer.text))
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
