"""Which projects a worker may open."""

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
    plain = re.split(r"[/\\:?#]", unquote(project))
    # A prefix ends where a name does: that of `shop` does not let in `shop-secrets`, nor that of a host a longer one.
    prefixes = (re.escape(root) + ("" if root[-1] in "/:" else r"(\.git)?(/|$)") for root in roots if is_url(root))
    return ".." not in plain and any(re.match(prefix, project) for prefix in prefixes)


def check_allowed(project: str, roots: Sequence[str]) -> None:
    if CREDENTIALS.match(project):
        remedy = "Give the workers' git a credential helper or an SSH key instead."
        raise PForgeError(
            "The project's URL holds credentials, which everyone who watches the fleet would see.", remedy
        )
    if not is_allowed(project, roots):
        remedy = f"This worker opens only what lies under {', '.join(roots)}. PFORGE_ALLOWED_ROOTS lists them."
        raise PForgeError(f"{project} is outside the allowed roots.", remedy)


def _folder(place: str) -> str:
    """As git reads it: the host of a file URL means nothing."""
    return unquote(re.sub(r"^file://[^/]*", "", place)) or "/" if place.startswith("file://") else place
