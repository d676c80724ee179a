"""Keeps secrets out of whatever is published, and out of the tests' environment."""

import functools
import os
import re
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

MASK = "[redacted]"
SECRET_NAME = re.compile(
    r"(?i)(^|_)(tokens?|secrets?|pass(word|wd|phrase)?|credentials?|(api|access|private|signing)?_?key|auth|dsn)($|_)"
    r"|password|database_url|broker_url|redis_url|docker_host"
)
URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)")
# What the first group matches stays.
PATTERNS = [
    URL_PASSWORD,
    re.compile(r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)"),
    re.compile(r"()\b(?:A[KS]IA[0-9A-Z]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk[-_]|hf_|eyJ)[\w.-]{20,})"),
    re.compile(r"(?i)\b(bearer )[\w.~+/=-]{16,}"),
    re.compile(
        r"""(?i)((?:passw(?:or)?d|secret(?:_key)?|api_?key|(?:access|auth|api)_token)['"]? ?[:=] ?['"])[^'"\n]{6,}"""
    ),
]
SHORTEST_SECRET = 8


def is_secret(name: str, value: str) -> bool:
    """Whether an environment variable looks like a credential, or like the way to a service."""
    return bool(SECRET_NAME.search(name) or URL_PASSWORD.search(value))


def redact(text: str) -> str:
    for value in _secret_values(tuple(os.environ.items())):
        text = text.replace(value, MASK)
    for pattern in PATTERNS:
        text = pattern.sub(rf"\1{MASK}", text)
    return text


@functools.lru_cache(maxsize=1)
def _secret_values(variables: tuple[tuple[str, str], ...]) -> list[str]:
    values = (value for name, value in variables if SECRET_NAME.search(name) and not value.startswith("/"))
    return sorted((value for value in values if len(value) >= SHORTEST_SECRET), key=len, reverse=True)


def _redact_when_made(text: str, info: ValidationInfo) -> str:
    """What is read back stays as it was signed, whatever secrets the reader has."""
    return text if info.mode == "json" else redact(text)


# Free text in a published record has this type, so no record can be made with a secret in it.
Text = Annotated[str, AfterValidator(_redact_when_made)]
