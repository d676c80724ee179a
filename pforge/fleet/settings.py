"""The settings of a fleet's processes. They belong to no project, so they come from `PFORGE_*` variables alone."""

import contextlib
import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pforge.errors import PForgeError
from pforge.intake.clone import is_url

DEFAULT_BROKER = "redis://127.0.0.1:6379/0"
SHORTEST_WEBHOOK_SECRET = 16


class FleetSettings(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True)

    broker_url: str = DEFAULT_BROKER
    signing_key: str = ""
    allowed_roots: list[str] = ["."]
    watch: list[str] = []
    watch_seconds: float = Field(10, ge=0.5, le=86400)
    retention_seconds: int = Field(7 * 86400, ge=60, le=10**9)
    idle_seconds: float = Field(120, gt=0, le=10**9)
    worker_cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("pforge"))
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"
    webhook_url: str = Field("", repr=False)
    webhook_secret: str = Field("", repr=False)

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: str) -> str:
        with contextlib.suppress(ValueError):  # its message might quote a part of the password
            parts = urlsplit(url)
            well_formed = re.fullmatch(r"/?\d*", parts.path) and "@" not in parts.query + parts.fragment
            # kombu takes no other options from a URL, and fails on them with a traceback.
            known = all(parts.scheme == "rediss" and name.startswith("ssl_") for name, _ in parse_qsl(parts.query))
            if parts.scheme in ("redis", "rediss") and parts.hostname and well_formed and known:
                netloc = parts.netloc.rstrip(":") + ("" if parts.port else ":6379")
                if parts.scheme == "redis":  # `localhost` is also ::1, where another user can listen on the same port
                    netloc = re.sub(r"(?i)(^|@)localhost(?=:\d+$)", r"\g<1>127.0.0.1", netloc)
                return parts._replace(netloc=netloc).geturl()
        raise ValueError(
            "it has to look like redis://HOST[:PORT][/NUMBER], or rediss:// for TLS, which alone takes options "
            "(?ssl_…). A password goes between `redis://:` and `@HOST`, with %23, %2F and %3F for #, / and ?"
        )

    @field_validator("allowed_roots", "watch", mode="before")
    @classmethod
    def _split_locations(cls, given: str | list[str]) -> list[str]:
        """Split at commas. Folders may also be separated by colons, as in PATH."""
        items = [item.strip() for item in (re.split(r"[,\n]", given) if isinstance(given, str) else given)]
        parts = (part for item in items for part in ([item] if is_url(item) else re.split(r":(?!//)", item)))
        return [part if is_url(part) else os.path.realpath(os.path.expanduser(part)) for part in parts if part]

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _lower(cls, word: str) -> str:
        return word.lower()

    @field_validator("worker_cache")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @property
    def address(self) -> str:
        """The broker's host and port, without its password."""
        return urlsplit(self.broker_url).netloc.rpartition("@")[2]


def load_fleet_settings(broker: str | None = None, **flags: str | None) -> FleetSettings:
    """`flags` override the variables, unless None."""
    variables = {field: f"PFORGE_{field.upper()}" for field in FleetSettings.model_fields}
    values = {field: text for field, name in variables.items() if (text := os.environ.get(name, "").strip())}
    if broker:
        values["broker_url"], variables["broker_url"] = broker, "--broker"
    try:
        return FleetSettings.model_validate(values | {field: text for field, text in flags.items() if text})
    except ValidationError as error:
        problem = error.errors()[0]
        given = re.sub(r"(?s)[^/]*:(?!//).*@", "…@", str(problem["input"]))
        given, why = re.sub(r"(?s)(?<=password=).*", "…", given), problem["msg"].removeprefix("Value error, ")
        variable = variables[str(problem["loc"][0])]
        raise PForgeError(f"{variable} cannot be {given!r}.", f"{why[0].upper()}{why[1:]}.") from None


def check_webhook(settings: FleetSettings) -> None:
    """The errors quote neither value, since many a webhook's URL holds a token."""
    if not settings.webhook_url:
        return
    try:
        parts = urlsplit(settings.webhook_url)
        is_usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or re.search(r"\s", settings.webhook_url):
        raise PForgeError("PFORGE_WEBHOOK_URL is not a URL.", "It has to look like https://HOST[:PORT]/PATH.")
    if len(settings.webhook_secret) < SHORTEST_WEBHOOK_SECRET:
        cause = f"A webhook needs a PFORGE_WEBHOOK_SECRET of {SHORTEST_WEBHOOK_SECRET} characters or more."
        raise PForgeError(cause, "Make one with `openssl rand -hex 24`, and give it to the receiver too.")
