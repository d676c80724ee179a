"""A worker's log: one line for each thing that an operator may ask about, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime
from typing import Literal

from pforge.records.redaction import redact
from pforge.reflector.layout import printable

LOGGER = logging.getLogger("pforge")


def info(event: str, text: str, **facts: object) -> None:
    """`event` is a fixed name to search for. Give `job` among the `facts` wherever there is one."""
    LOGGER.info("%s", text, extra={"event": event, "facts": facts})


def warning(event: str, text: str, **facts: object) -> None:
    LOGGER.warning("%s", text, extra={"event": event, "facts": facts})


class Formatter(logging.Formatter):
    """Formats Celery's records too. Their `event` is the name of their logger."""

    def __init__(self, form: Literal["text", "json"]) -> None:
        super().__init__()
        self._form = form

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        event, message = getattr(record, "event", record.name), redact(record.getMessage().strip())
        given: dict[str, object] = getattr(record, "facts", {})
        facts = {name: redact(value) if isinstance(value, str) else value for name, value in given.items()}
        trace = redact(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._form == "json":
            head = {"version": 1, "time": time, "level": record.levelname.lower(), "event": event}
            return json.dumps({**head, **facts, "message": message, **({"traceback": trace} if trace else {})})
        pairs = (f"{name}={_word(value)}" for name, value in facts.items())
        line = " ".join([time, record.levelname, event, *pairs, message])
        # A caller's text can neither start a line of its own, nor steer the terminal.
        return "\n    ".join(map(printable, [line, *trace.splitlines()]))


def _word(value: object) -> str:
    text = ",".join(value) if isinstance(value, list) else str(value)
    return text if text and not set(text) & set(' ="') else json.dumps(text, ensure_ascii=False)
