"""A unified diff of bytes, which `git apply` and `patch -p1` accept."""

import difflib
import io
import os
import tokenize


def unified(path: str, before: bytes, after: bytes) -> bytes:
    name = os.fsencode(path) + (b"\t" if " " in path else b"")
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def readable(path: str, before: bytes, after: bytes) -> str:
    """The same diff as text, whatever the file's encoding."""
    encoding = tokenize.detect_encoding(io.BytesIO(before).readline)[0].removesuffix("-sig")
    return unified(path, before.decode(encoding).encode(), after.decode(encoding).encode()).decode(errors="replace")
