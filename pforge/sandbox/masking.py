"""Keeps the secrets that tests come across from getting further than the engine.

In an engine's answer, each secret gives way to a tag such as `[redacted:5f0c91ab]`. What a tag stands for is written
to the folder that this machine keeps aside, and is put back in whatever an engine is given. So the search reads
messages as they were, and every record, report and prompt is made from text that holds no secret.
"""

import base64
import contextlib
import functools
import hmac
import json
import os
import re
import secrets
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import Any

from pforge.records.redaction import SHORTEST_SECRET, TAG, secret_values, suspicious_spans
from pforge.snapshots.env_files import assignments, env_files_of, forms_of, secrets_in
from pforge.snapshots.tree import Tree
from pforge.storage.files import write_atomically

SOURCES = (".py", ".pyi", ".toml", ".cfg", ".ini")
# These fields of an answer hold pForge's own words, names of packages, or an edit's bytes.
VERBATIM = {"status", "kind", "routes", "strategy", "rule", "op_id", "data", "loaded", "missing", "absent", "trace"}
VARIABLES = "values"  # the keys of this field are the names of the project's variables
CANDIDATES = {"survivors", "refused", "updates"}
TEST_KEY = re.compile(r"[^\n:]+\.\w+::")
CUTS, PIECE, LONG_PIECE = ("...", "…"), 5, 20
Span = tuple[int, int]


class SecretMask:
    def __init__(self, tree: Tree, root: Path, find: Callable[[str], bytes | None], aside: Path) -> None:
        """`find` gives a blob, if this machine has it."""
        self._tree, self._find, self._aside = tree, find, aside
        files = list(env_files_of(tree, root, find))
        values = [found for data in files for pair in assignments(data) for found in secrets_in(*pair)]
        inherited = [(value, True) for value in secret_values()]
        # A test's key may hold a tag, so every process that has these secrets must make the same tags for them.
        self._salt, self._own_salt = b"".join(files) or ascii(inherited).encode(), secrets.token_bytes(16)
        self._forms = {form: value for value, _ in values + inherited for form in forms_of(value)}
        self._strong = {value for value, is_credential in values + inherited if is_credential and _is_strong(value)}
        self._strong -= {value for value in self._strong if value in self._paths}
        for form in {form for value, _ in values for form in forms_of(value)}:
            self._tag(form, self._salt)

    @functools.cached_property
    def _paths(self) -> str:
        return "\n".join(self._tree.entries)

    @functools.cached_property
    def _is_public(self) -> Callable[[str], bool]:
        """Tests whether a text occurs in the project's paths or source. An edit may need such text."""
        blobs = (self._tree.entries[path].content for path in self._tree.files() if path.endswith(SOURCES))
        texts = ((self._find(blob) or b"").decode(errors="replace") for blob in blobs)
        return functools.cache("\n".join([self._paths, *texts]).__contains__)

    def covered(self, answer: Any, verbatim: Container[str] = VERBATIM) -> Any:
        if isinstance(answer, str):
            return self._masked_text(answer)
        if isinstance(answer, list):
            return [self.covered(item, verbatim) for item in answer]
        if not isinstance(answer, dict):
            return answer
        covered = {}
        for name, value in answer.items():
            if name in CANDIDATES and isinstance(value, list):
                value = [item for item in value if not self._writes_a_secret(item)]
            key = self._masked_text(name) if TEST_KEY.match(name) else name
            covered[key] = value if name in verbatim else self.covered(value, () if name == VARIABLES else verbatim)
        return covered

    def unmasked(self, request: str) -> str:
        """Put the secrets back into a request's JSON. A tag that another machine has made stays."""

        def original(tag: re.Match[str]) -> str:
            with contextlib.suppress(FileNotFoundError):
                return (self._aside / f"redacted-{tag[1]}").read_text()
            return tag[0]

        return TAG.sub(original, request)

    def _masked_text(self, text: str) -> str:
        known = [
            (start, end)
            for form, value in self._forms.items()
            for start, end in _spans_of(form, text)
            if (value in self._strong and end - start == len(form)) or not self._is_public(text[start:end])
        ]
        guessed = [] if TEST_KEY.match(text) else suspicious_spans(text)
        guessed = [(start, end) for start, end in guessed if not self._is_public(text[start:end])]
        for start, end in reversed(_merged([*known, *guessed])):
            salt = self._salt if any(start <= first < end for first, _ in known) else self._own_salt
            text = f"{text[:start]}{self._tag(text[start:end], salt)}{text[end:]}"
        return text

    def _tag(self, secret: str, salt: bytes) -> str:
        escaped = json.dumps(secret)[1:-1].encode()
        name = hmac.new(salt, escaped, "sha256").hexdigest()[:8]
        try:
            os.utime(self._aside / f"redacted-{name}")
        except FileNotFoundError:
            write_atomically(self._aside / f"redacted-{name}", escaped)
        return f"[redacted:{name}]"

    def _writes_a_secret(self, part: Any) -> bool:
        """The search takes literals from failures, and must not copy a secret into the source that way."""
        if isinstance(part, dict) and "data" in part:
            written = base64.b64decode(part["data"]).decode(errors="replace")
            return any(form in written and not self._is_public(form) for form in self._forms)
        inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
        return any(map(self._writes_a_secret, inner))


def _is_strong(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and any(map(str.isdigit, value))


def _spans_of(secret: str, text: str) -> Iterator[Span]:
    """Where a secret occurs in a text, even if a truncated message shows only its start or its end."""
    if len(secret) < SHORTEST_SECRET:
        if secret in text:
            yield from (found.span() for found in re.finditer(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", text))
        return
    for start in _starts(secret[:PIECE], text):
        end = start + _common_prefix_length(secret, text[start : start + len(secret)])
        is_cut = text.startswith(CUTS, end) or (end == len(text) and end - start >= SHORTEST_SECRET)
        if is_cut or end - start >= min(len(secret), LONG_PIECE):
            yield start, end
    for end in (start + PIECE for start in _starts(secret[-PIECE:], text)):
        start = end - _common_prefix_length(secret[::-1], text[max(end - len(secret), 0) : end][::-1])
        if text.endswith(CUTS, 0, start) or end - start >= LONG_PIECE:
            yield start, end


def _common_prefix_length(first: str, second: str) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071


def _starts(piece: str, text: str) -> Iterator[int]:
    start = -1
    while (start := text.find(piece, start + 1)) >= 0:
        yield start


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
