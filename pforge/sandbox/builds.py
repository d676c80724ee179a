"""Confines an installer, and with it each `setup.py` and build back end that it runs. The network stays open."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pforge.passwords import password_folder
from pforge.records.redaction import is_secret, redact
from pforge.records.request import Request
from pforge.sandbox.launch import DEVICES, ENGINE, under_landlock, without_own_variables
from pforge.sandbox.levels import bubblewrap_command, choose_level, landlock_version
from pforge.settings import Level

# Where credentials are stored: in the home folder, in the XDG config folder, and elsewhere.
IN_HOME = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".pypirc", ".npmrc", ".pgpass", ".my.cnf", ".vault-token"),
    *(".aws", ".azure", ".kube", ".docker", ".password-store", ".local/share/keyrings", ".cargo/credentials.toml"),
    *(".claude", ".claude.json", ".codex", ".cache/huggingface/token"),
)
IN_CONFIG_HOME = ("gh", "glab-cli", "gcloud", "git/credentials", "pypoetry/auth.toml", "pdm/config.toml", "pforge")
ELSEWHERE = ("/run/secrets", "/run/docker.sock")
NAMING_VARIABLES = (
    *("NETRC", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "KUBECONFIG"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
)
SECRET_PREFIXES = ("GIT_CONFIG_", "GIT_ASKPASS", "GIT_SSH", "SSH_", "DBUS_", "ACTIONS_", "UV_PUBLISH_")
INDEX_PREFIXES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")


class Builds(NamedTuple):
    """How a job's builds are run."""

    sandbox: Level | None = None  # None for the strongest that there is
    trusted: bool = False  # the user has asked for this code to be run, so it is built even without confinement

    @classmethod
    def of(cls, request: Request) -> "Builds":
        return cls(request.settings.sandbox, trusted=request.submission is None)

    @property
    def level(self) -> Level:
        """Landlock's first version refuses renames between folders, which every installer makes."""
        level = choose_level(self.sandbox)
        return "audit" if level == "landlock" and landlock_version() < 2 else level

    @property
    def allowed(self) -> bool:
        return self.trusted or self.level != "audit"

    def confine(
        self, command: Sequence[str | Path], writable: Sequence[Path], hidden: Sequence[Path] = ()
    ) -> list[str]:
        """The command, made to write only under `writable`, and to read neither `hidden` nor stored credentials."""
        words, opened = list(map(str, command)), sorted({path.resolve() for path in writable})
        found = {Path(os.path.realpath(path)) for path in [*hidden, *_stored_credentials()] if os.path.exists(path)}
        needed = [*opened, ENGINE, Path(words[0])]
        closed = {path for path in found if not any(used.is_relative_to(path) for used in needed)}
        outermost = sorted(path for path in closed if closed.isdisjoint(path.parents))
        if self.level == "bubblewrap":
            mounts = [word for path in opened for word in ("--bind", path, path)]
            masks = [("--tmpfs", path) if path.is_dir() else ("--dev-bind", os.devnull, path) for path in outermost]
            options = [*mounts, *(word for mask in masks for word in mask)]
            return [*bubblewrap_command(), "--die-with-parent", *map(str, options), "--", *words]
        if self.level == "landlock":
            return under_landlock(words, [*DEVICES, *opened], outermost)
        return words


def build_variables(scratch: Path) -> dict[str, str]:
    """The user's variables without credentials, except those for the package index and for a proxy."""

    def is_kept(name: str, value: str) -> bool:
        if name.startswith(INDEX_PREFIXES) or name.lower().endswith("_proxy"):
            return True
        return not (name.startswith(SECRET_PREFIXES) or is_secret(name, value) or redact(value) != value)

    kept = {name: value for name, value in without_own_variables().items() if is_kept(name, value)}
    return {**kept, "TMPDIR": str(scratch), "XDG_CACHE_HOME": str(scratch)}


def _stored_credentials() -> list[Path]:
    home = Path(os.path.expanduser("~"))
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    return [
        password_folder(),  # with these a build could have the fleet run anything
        *(home / name for name in IN_HOME),
        *(settings / name for name in IN_CONFIG_HOME),
        *map(Path, [*ELSEWHERE, *filter(None, map(os.environ.get, NAMING_VARIABLES))]),
    ]
