"""Checks a project's folder or URL against PFORGE_ALLOWED_ROOTS."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from pforge.errors import PForgeError
from pforge.intake.clone import is_url

CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/]*:[^/]*@")


def is_allowed(project: str, roots: Sequence[str]) -> bool:
    if project.startswith("file://"):
        return is_allowed(_folder(project), roots)
    if not is_url(project):
        folders = (_folder(root) for root in roots if root.startswith("file://") or not is_url(root))
        return any(Path(os.path.realpath(project)).is_relative_to(os.path.realpath(folder)) for folder in folders)
    segments = re.split(r"[/\\:?#]", unquote(project))
    # A prefix must end at a name's end: `shop` does not allow `shop-secrets`, nor `host.com` `host.com.evil`.
    prefixes = (re.escape(root) + ("" if root[-1] in "/:" else r"(\.git)?(/|$)") for root in roots if is_url(root))
    return ".." not in segments and any(re.match(prefix, project) for prefix in prefixes)


def check_allowed(project: str, roots: Sequence[str]) -> None:
    if CREDENTIALS.match(project):
        cause = "The project's URL holds credentials, which everyone who watches the fleet would see."
        raise PForgeError(cause, "Give the workers' git a credential helper or an SSH key instead.")
    if not is_allowed(project, roots):
        remedy = f"This worker opens only what lies under {', '.join(roots)}. PFORGE_ALLOWED_ROOTS lists them."
        raise PForgeError(f"{project} is outside the allowed roots.", remedy)


def _folder(location: str) -> str:
    """The folder of a path or a file URL. Like git, this ignores the host of a file URL."""
    return unquote(re.sub(r"^file://[^/]*", "", location)) or "/" if location.startswith("file://") else location
