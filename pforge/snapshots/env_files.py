"""Finds the secrets in a project's env files, in the forms in which a message may show them."""

import codecs
import contextlib
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

from pforge.records.redaction import SECRET_NAME, SHORTEST_SECRET, URL_PASSWORD
from pforge.snapshots.ignoring import is_env_file
from pforge.snapshots.tree import Tree

SHORTEST_PASSWORD = 4
# Masking these would hide what a message is about, and protect nothing.
SWITCH = re.compile(r"(?i)true|false|none|null|\d{1,5}")
SETTING = re.compile(r"[a-z]{1,11}|[A-Z]{1,11}|(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/?\d*")


def env_files_of(tree: Tree, root: Path, find: Callable[[str], bytes | None]) -> Iterator[bytes]:
    """The contents of the env files in the project, behind its links, and above it, where python-dotenv looks too."""
    paths = sorted(filter(is_env_file, tree.entries))
    yield from filter(None, map(find, filter(None, map(tree.blob, paths))))
    links = (root / path for path in paths if tree.entries[path].kind == "link")
    for file in (*links, *(folder / ".env" for folder in root.parents)):
        with contextlib.suppress(OSError):
            yield from [file.read_bytes()] if file.is_file() else []


def assignments(data: bytes) -> Iterator[tuple[str, str]]:
    """Names and values, as python-dotenv reads them. Where it cannot, other tools take all that follows the `=`."""
    from dotenv.parser import parse_stream

    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    for binding in parse_stream(io.StringIO(text, newline=None)):
        if binding.key and binding.value:
            yield binding.key, binding.value
        elif binding.error:
            name, _, rest = binding.original.string.partition("=")
            yield name.strip(), rest.strip().strip("\"'")


def secrets_in(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """The parts of a value to mask, each with whether it is known to be a credential or only might be."""
    for found in URL_PASSWORD.finditer(value):
        yield from secrets_in("password", unquote(found[0].removeprefix(found[1])))
    is_named = bool(SECRET_NAME.search(name))
    for part in {value, *value.splitlines()}:
        is_long = len(part) >= (SHORTEST_PASSWORD if is_named else SHORTEST_SECRET)
        is_plain = (SWITCH if is_named else SETTING).fullmatch(part) or (os.path.isabs(part) and os.path.exists(part))
        if is_long and not is_plain:
            yield part, is_named


def forms_of(secret: str) -> set[str]:
    data = secret.encode(errors="replace")
    quoted = (repr(secret)[1:-1], repr(data)[2:-1], json.dumps(secret)[1:-1], quote(data, safe=""), quote_plus(data))
    return {secret, *quoted, *(form.replace("\\", "\\\\") for form in quoted), secret.replace("'", "\\'")}
