"""The fleet's events, numbered without gaps in one Redis stream. Writers never wait for a reader."""

import json
import uuid
from typing import Any

from pforge.reflector.events import RuntimeEvent, event_from

EVENTS, SEQUENCE = "pforge:events", "pforge:sequence"
KEPT = 20_000
# redis-py repeats a command whose reply was lost in a restart, so each event sets a key that prevents a duplicate.
APPEND = """
if not redis.call('SET', table.remove(KEYS), 1, 'NX', 'EX', 120) then return end
local sequence = redis.call('INCR', KEYS[2])
if sequence == 1 then redis.call('DEL', KEYS[1]) end
redis.call('XADD', KEYS[1], 'MAXLEN', '~', ARGV[2], sequence .. '-0', 'event', ARGV[1])
if sequence % 100 == 1 then
    for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, ARGV[3]) end
end
"""


class Stream:
    def __init__(self, redis: Any, retention: int) -> None:
        self._redis, self._retention = redis, retention
        self._append = redis.register_script(APPEND)

    def append(self, event: RuntimeEvent) -> None:
        keys = [EVENTS, SEQUENCE, f"pforge:appended:{uuid.uuid4().hex}"]
        self._append(keys, [event.model_dump_json(exclude={"sequence"}), KEPT, self._retention])

    def latest(self) -> int:
        return int(self._redis.get(SEQUENCE) or 0)

    def read(self, after: int, seconds: float) -> list[RuntimeEvent]:
        """The next events, waiting up to `seconds` for the first. An `error` event stands in for trimmed events."""
        answer = self._redis.xread({EVENTS: f"{after}-0"}, 500, max(round(seconds * 1000), 1))
        events = [_event(entry_id, fields[b"event"]) for _, entries in answer for entry_id, fields in entries]
        if events and (missed := events[0].sequence - after - 1) > 0:
            return [_gap(after + missed, f"{missed:,} events are no longer kept."), *events]
        if not events and self.latest() < after:
            return [_gap(0, "Redis has lost its events, and numbers them anew.")]
        return events


def _event(entry_id: bytes, text: bytes) -> RuntimeEvent:
    return event_from({**json.loads(text), "sequence": int(entry_id.partition(b"-")[0])})


def _gap(sequence: int, text: str) -> RuntimeEvent:
    return RuntimeEvent(type="error", source="stream", sequence=sequence, data={"error": text})
