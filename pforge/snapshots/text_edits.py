"""Turns changes that are given as text, by a model, by memory or by a coding agent, into edits of bytes."""

import base64
import difflib
import io
import re
import tokenize
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pforge.errors import PForgeError
from pforge.limits import LONG_FILE
from pforge.records.patches import Edit
from pforge.records.redaction import MASK
from pforge.storage.store import digest_of


class Hunk(NamedTuple):
    line: int
    start: int
    old: bytes
    new: bytes


def text_of(path: str, data: bytes) -> str:
    """The decoded file, with plain newlines."""
    return io.TextIOWrapper(io.BytesIO(data), _encoding(path, data), errors="replace").read()


def unmasked(source: str, old: str, new: str) -> tuple[str, str]:
    """A model sees masks in place of what looks secret. Its edit gets back what the file has there."""
    if MASK not in old + new or MASK in source:
        return old, new
    found = list(re.finditer("(.+?)".join(map(re.escape, old.split(MASK))), source)) if MASK in old else []
    if len(found) == 1:
        real = dict(zip(old.splitlines(), found[0][0].splitlines(), strict=False))
        if new.count(MASK) == old.count(MASK):
            hidden = iter(found[0].groups())
            return found[0][0], re.sub(re.escape(MASK), lambda _: next(hidden), new)
        old, new = found[0][0], "\n".join(real.get(line, line) for line in new.split("\n"))
    if MASK in old + new:
        raise PForgeError(f"{MASK} stands for text that you are not shown.", "Leave such lines out of your blocks.")
    return old, new


def replaced(path: str, data: bytes, old: str, new: str) -> bytes:
    """`old` must stand in the file once. If it is empty, `new` goes to the end. All other bytes stay."""
    ending, encoding = "\r\n" if b"\r\n" in data else "\n", _encoding(path, data).removesuffix("-sig")
    try:
        before, after = (text.replace("\n", ending).encode(encoding) for text in (old, new))
    except UnicodeError:
        raise PForgeError(f"The text has a character that {path}, saved as {encoding}, cannot hold.") from None
    if not old.strip():
        return data + after if data[-1:] in b"\n" else data + ending.encode() + after
    if not data.endswith(b"\n") and data.endswith(before.rstrip(b"\r\n")):
        before, after = before.rstrip(b"\r\n"), after.rstrip(b"\r\n")
    if (count := data.count(before)) != 1:
        remedy = "Give more of the lines around it." if count else "Copy it exactly, with its indentation."
        raise PForgeError(f"The text to replace stands {count} times in {path}.", remedy)
    return data.replace(before, after)


def hunks(before: bytes, after: bytes, context: int = 0) -> list[Hunk]:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    groups = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > LONG_FILE).get_grouped_opcodes(context)
    spans = ((group[0][1], group[-1][2], group[0][3], group[-1][4]) for group in groups)
    return [Hunk(a + 1, sum(map(len, old[:a])), b"".join(old[a:b]), b"".join(new[c:d])) for a, b, c, d in spans]


def edits_between(files: Mapping[str, tuple[bytes, bytes]], reason: str, strategy: str) -> list[Edit]:
    """The edits of one repair. A file's last hunk comes first, so that no edit shifts the offsets of the next."""
    op_id = fingerprint(files.items())[:16]
    return [
        Edit(
            op_id=op_id, path=path, line=hunk.line, function="", start=hunk.start, end=hunk.start + len(hunk.old),
            data=base64.b64encode(hunk.new).decode(), reason=reason, strategy=strategy,
        )
        for path, sides in sorted(files.items())
        for hunk in reversed(hunks(*sides))
    ]  # fmt: skip


def with_reasons(edits: Iterable[Edit], reasons: Sequence[tuple[str, int, str]]) -> list[Edit]:
    """Each edit with the reason that was given nearest to it. A reason follows a path and a line."""

    def nearest(edit: Edit) -> str:
        return min(reasons, key=lambda reason: (reason[0] != edit.path, abs(reason[1] - edit.line)))[2]

    return [edit.model_copy(update={"reason": nearest(edit)}) for edit in edits]


def fingerprint(files: Iterable[tuple[str, tuple[bytes, bytes]]]) -> str:
    """A digest of a change that stays the same when the rest of its files changes."""
    changes = sorted((path, hunk.old, hunk.new) for path, sides in files for hunk in hunks(*sides))
    return digest_of(repr(changes).encode())


def _encoding(path: str, data: bytes) -> str:
    try:
        return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    except SyntaxError:
        raise PForgeError(f"{path} is not text.") from None
