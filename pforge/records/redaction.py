"""Keeps secrets out of whatever is published, and out of the tests' environment."""

import functools
import os
import re
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

MASK = "[redacted]"
TAG = re.compile(r"\[redacted:([0-9a-f]{8})\]")  # a mask that an engine can turn back into its secret
SECRET_KEY = (
    r"(?:pass(?:word|wd|phrase)|_pass|pwd(?!=/)|secret|(?:secret|api|access|private|signing)[_-]?key"
    r"|(?:access|auth|api|refresh|session)[_-]?token)"
)
# `&` and `;` end a value only if another field follows.
INSIDE = r"""(?:[^\s'"`&;]|[&;](?![\w.-]{1,40}(?: \w{1,20})?=))"""
VALUE = rf"""(?![=<{{\[]|%[s(]|\*\*\*|[bfr]?\\?['"]){INSIDE}{{2,}}[^\s'"`&;,.)\]}}\\]"""
SECRET_NAME = re.compile(
    r"(?i)(^|_)(tokens?|secrets?|pass(word|wd|phrase)?|credentials?|(api|access|private|signing)?_?key|auth|dsn)($|_)"
    r"|password|database_url|broker_url|redis_url|docker_host"
)
URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)")
# What the first group matches stays.
KEYS = [  # these have the form of real credentials
    re.compile(r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)"),
    re.compile(r"()\b(?:A[KS]IA[0-9A-Z]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk[-_]|hf_|eyJ)[\w.-]{20,})"),
]
PATTERNS = [
    URL_PASSWORD,
    *KEYS,
    re.compile(r"(?i)\b(bearer )[\w.~+/=-]{16,}"),
    re.compile(rf"""(?i)({SECRET_KEY}\\?['"]?\]? ?[:=] ?b?\\?(['"]))(?![\s,+)])(?:(?!\2).){{4,}}"""),
    re.compile(rf"(?i)({SECRET_KEY}(?: ?: ?| = ))(?=[^\s(\[]*\d)(?![\d.]+\b)[\w!@#$%^*+/~-]{{6,}}+(?![(\[]|\.\w)"),
    re.compile(r"""(?i)(token['"]? ?[:=] ?['"]?)(?=[\w.-]*\d)[\w.~+/-]{12,}"""),
]
UNQUOTED = re.compile(rf"(?i)({SECRET_KEY}=)(?!None\b|True\b|False\b){VALUE}")
# The same, but not where it reads as code does, such as `connect(password=self.password)`.
UNQUOTED_PROSE = re.compile(rf"(?i)({SECRET_KEY}=)(?!None\b|True\b|False\b|[a-z_.]+[,)`]|[\w.]+[(\[]){VALUE}")
SHORTEST_SECRET = 8


def is_secret(name: str, value: str) -> bool:
    """Whether an environment variable looks like a credential, or like the way to a service."""
    return bool(SECRET_NAME.search(name) or URL_PASSWORD.search(value))


def redact(text: str, harmless: str = "") -> str:
    """A value that is suspect only for the name beside it stays, if it stands in `harmless`."""

    def masked(found: re.Match[str]) -> str:
        is_a_dummy = found.re not in KEYS and found[0].removeprefix(found[1]) in harmless
        return found[0] if is_a_dummy else found[1] + MASK

    text = TAG.sub(MASK, text)
    for value in secret_values():
        text = text.replace(value, MASK)
    for pattern in (*PATTERNS, UNQUOTED_PROSE):
        text = pattern.sub(masked, text)
    return text


def suspicious_spans(text: str) -> list[tuple[int, int]]:
    """Where a text may hold a secret, to judge by its look. Some of them may be code."""
    return [(found.end(1), found.end()) for pattern in (*PATTERNS, UNQUOTED) for found in pattern.finditer(text)]


def secret_values() -> list[str]:
    """The secrets in this process's environment, the longest first."""
    return _secret_values(tuple(os.environ.items()))


@functools.lru_cache(maxsize=1)
def _secret_values(variables: tuple[tuple[str, str], ...]) -> list[str]:
    values = (value for name, value in variables if SECRET_NAME.search(name) and not value.startswith("/"))
    return sorted((value for value in values if len(value) >= SHORTEST_SECRET), key=len, reverse=True)


def _redact_when_made(text: str, info: ValidationInfo) -> str:
    """What is read back stays as it was signed, whatever secrets the reader has."""
    return text if info.mode == "json" else redact(text)


# Free text in a published record has this type, so no record can be made with a secret in it.
Text = Annotated[str, AfterValidator(_redact_when_made)]
