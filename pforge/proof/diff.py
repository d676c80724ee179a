"""A unified diff of bytes, which `git apply` and `patch -p1` accept."""

import difflib
import io
import os
import tokenize


def unified(path: str, before: bytes | None, after: bytes | None, mode: int = 0o644) -> bytes:
    """`before` is None for a new file, and `after` for a deleted one."""
    plain = os.fsencode(path)
    name = plain + (b"\t" if " " in path else b"")
    old, new = io.BytesIO(before or b"").readlines(), io.BytesIO(after or b"").readlines()
    source = b"/dev/null" if before is None else b"a/" + name
    target = b"/dev/null" if after is None else b"b/" + name
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, source, target)
    header = b"diff --git a/%s b/%s\ndeleted file mode 100%o\n" % (plain, plain, 0o755 if mode & 0o100 else 0o644)
    body = b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
    return header + body if after is None else body


def readable(path: str, before: bytes | None, after: bytes | None, mode: int = 0o644) -> str:
    """The same diff as text, whatever the file's encoding. A deleted file that is not code is only named."""
    if after is None or not path.endswith(".py"):
        shown = before if after is not None or path.endswith(".py") else b""
        return unified(path, shown, after, mode).decode(errors="replace")
    return unified(path, before and decoded(before).encode(), decoded(after).encode()).decode(errors="replace")


def decoded(source: bytes) -> str:
    """The source as text, with its line ends and its byte order mark kept."""
    return source.decode(tokenize.detect_encoding(io.BytesIO(source).readline)[0].removesuffix("-sig"))
