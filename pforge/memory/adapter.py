"""Turns a hook's payload, ours or another tool's, into an event for the ReflectionService."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from pforge.errors import PForgeError
from pforge.memory.events import TaskCompletedEvent
from pforge.memory.service import Episode, ReflectionService

EXAMPLE = 'The least is {"type": "task.completed", "success": true, "task": {"id": "T-1", "summary": "…"}}.'
Payload = str | bytes | Mapping[str, Any]


class Captured(NamedTuple):
    episode: Episode
    stored: bool


class SessionHookAdapter:
    def __init__(self, service: ReflectionService) -> None:
        self._service = service

    def dispatch_hook_payload(self, payload: Payload, *, dry_run: bool = False) -> Captured:
        episode = self._service.reflect(event_of(payload))
        return Captured(episode, not dry_run and self._service.keep(episode))


def event_of(payload: Payload) -> TaskCompletedEvent:
    try:
        given = payload if isinstance(payload, Mapping) else json.loads(payload)
        return TaskCompletedEvent.model_validate_json(json.dumps(given, ensure_ascii=False).encode(errors="replace"))
    except ValidationError as error:
        problem = error.errors()[0]
        field, why = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        cause = f"lacks `{field}`" if problem["type"] == "missing" else f"has a bad `{field}`: {why}"
        raise PForgeError(f"The payload {cause if field else f'is refused: {why}'}.", EXAMPLE) from None
    except (ValueError, RecursionError) as error:
        raise PForgeError(f"The payload is not JSON: {error}.", EXAMPLE) from None
