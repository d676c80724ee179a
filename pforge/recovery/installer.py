"""Runs uv's installs: confined, from the project's own sources, and with no credentials but theirs."""

import contextlib
import functools
import netrc
import os
import re
import shutil
import ssl
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from uv import find_uv_bin

from pforge.errors import PForgeError
from pforge.recovery.declared_dependencies import Files, read_needs
from pforge.recovery.gate import Gates, Rule
from pforge.recovery.routes import Known, folders_of_links, index_variables, settled
from pforge.recovery.sources import read_supply
from pforge.recovery.sources.supply import Source
from pforge.recovery.tools import PATIENCE, ToolFailed, run_tool
from pforge.sandbox.builds import Builds, build_variables
from pforge.sandbox.scratch import Scratch

REMEDY = (
    "See that the project's indexes have the packages, and that their logins are set. A build is confined: if it needs"
    " more, make the environment with the project's own tool."
)
UNCONFINED = (
    "Builds cannot be confined here, so a review runs none. Make an environment first, as with `pforge doctor --apply`."
)
# uv builds an editable package in spite of --no-build. This stops each build's Python as it starts.
# uv's own questions to Python run in isolated mode, which ignores the variable.
NO_PYTHON_STARTS = {"PYTHONMALLOC": "no-build-without-confinement"}
FROM_GIT = re.compile(r"`(?:[^`\s]+ @ )?git\+(\w+://[^/`]*/[^@#`\s]+)[^`]*`\s.*?Git operation failed", re.DOTALL)


class Installer:
    """Installs into `environment`, from `folder`. Builds may write there and under `writable`."""

    def __init__(
        self,
        files: Files,
        folder: Path,
        environment: Path,
        builds: Builds,
        writable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        seconds: float = PATIENCE,
    ) -> None:
        self._files, self._folder, self._environment, self._builds = files, folder, environment, builds
        self._writable, self._hidden = [folder, environment, *writable], hidden
        self._deadline = time.monotonic() + seconds
        self._stack = contextlib.ExitStack()
        self._gates: Gates | None = None
        self._mirrors: dict[str, Path] = {}

    def __enter__(self) -> "Installer":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def install(self, wanted: Sequence[str | Path], failure: str) -> None:
        variables, options = self._routes
        if not self._builds.allowed:
            variables, options = {**variables, **NO_PYTHON_STARTS}, [*options, "--no-build"]
        python = self._environment / "bin/python"
        compiled = ["--compile-bytecode"] * self._builds.allowed
        self._fetching(["pip", "install", "--python", python, *compiled, *options, *wanted], variables, failure)

    def lock(self, failure: str) -> None:
        """A lock records its indexes, so uv is left to its own settings."""
        self._fetching(["lock"], {"NETRC": self._routes[0]["NETRC"]}, failure)

    @functools.cached_property
    def _scratch(self) -> Path:
        """With uv's cache. The user's is linked into their environments, so no build may write to it."""
        (parent := platformdirs.user_cache_path("pforge") / "builds").mkdir(parents=True, exist_ok=True)
        scratch = Scratch(parent)
        self._stack.callback(scratch.remove)
        return scratch.path

    @functools.cached_property
    def _routes(self) -> tuple[dict[str, str], list[str]]:
        """The variables and the options that lead uv to the project's sources."""
        supply, known = read_supply(self._files, self._folder, self._environment), self._known()
        sources = settled(supply, known)
        variables = {**supply.variables, **index_variables(sources, supply.unlisted, known, self._gate)}
        if links := [*supply.links, *folders_of_links(sources)]:
            variables["UV_FIND_LINKS"] = ",".join(filter(None, [os.environ.get("UV_FIND_LINKS"), *links]))
        if self._gates:
            direct = ",".join(filter(None, [os.environ.get("NO_PROXY") or os.environ.get("no_proxy"), "127.0.0.1"]))
            variables.update(NO_PROXY=direct, no_proxy=direct)
        if supply.certificates:
            variables["SSL_CERT_FILE"] = str(_bundle(supply.certificates, self._scratch))
        archives = [one.requirement.url or "" for one in read_needs(self._files).wanted]
        used = [known.default, *known.extra, *(one.url for one in sources), *links, *supply.named, *archives]
        variables["NETRC"] = str(_logins([url for url in used if url.startswith("http")], self._scratch))
        return variables, supply.options

    def _known(self) -> Known:
        def indexes(*options: str, **variables: str) -> list[str]:
            listing = self._scratch / "indexes.txt"
            asked = ["pip", "compile", "-", "--python", sys.executable, "--emit-index-url", "-o", str(listing)]
            self._uv([*asked, *options], variables, "uv's settings cannot be read")
            return re.findall(r"^--(?:extra-)?index-url (\S+)", listing.read_text(encoding="utf-8"), re.MULTILINE)

        unset = dict.fromkeys((name for name in os.environ if name.startswith("UV_")), "")
        public = indexes("--no-config", **unset)[0]
        default, *extra = indexes() or [public]
        return Known(public, default, extra)

    def _gate(self, rule: Rule, source: Source | None) -> str:
        self._gates = self._gates or self._stack.enter_context(Gates())
        return self._gates.add(rule, source)

    def _fetching(self, arguments: Sequence[str | Path], variables: dict[str, str], failure: str) -> None:
        """A private repository needs the user's keys. So it is cloned outside, and uv gets the clone."""
        while True:
            try:
                return self._uv(arguments, {**variables, **_redirections(self._mirrors)}, failure)
            except ToolFailed as error:
                found = FROM_GIT.search(error.complaint)
                if not found or found[1] in self._mirrors:
                    raise self._explained(error, failure) from None
            self._mirrors[found[1]] = mirror = self._scratch / f"mirror-{len(self._mirrors)}"
            remedy = f"See that git can read {found[1]} without asking for a password."
            run_tool(["git", "clone", "-q", "--mirror", "--", found[1], mirror], Path("/"), failure, remedy, self._left)

    def _explained(self, error: ToolFailed, failure: str) -> PForgeError:
        refused = sorted(self._gates.refused) if self._gates else []
        if missing := [name for name in refused if re.search(rf"{re.escape(name)}\S* was not found", error.complaint)]:
            return PForgeError(
                f"{failure}: {missing[0]} is not at the source that the project gives it, and no other is asked.",
                "Check that source and its login, or make the environment with the project's own tool.",
            )
        if not self._builds.allowed and re.search("PYTHONMALLOC|--no-build|[Bb]uilding .* disabled", error.complaint):
            return PForgeError(f"{failure}: it takes a build.", UNCONFINED)
        return error

    def _uv(self, arguments: Sequence[str | Path], variables: dict[str, str], failure: str) -> None:
        scratch = self._scratch
        # The cache does not last, so symbolic links into it would not either.
        own = {"UV_CACHE_DIR": str(scratch / "uv"), "UV_LINK_MODE": "hardlink", "UV_NO_WRAP": "1"}
        given = {**build_variables(scratch), **variables, **own}
        given = {name: value for name, value in given.items() if value or not name.startswith("UV_")}
        command = self._builds.confine([find_uv_bin(), "--quiet", *arguments], [*self._writable, scratch], self._hidden)
        run_tool(command, self._folder, failure, REMEDY, self._left, given)

    @property
    def _left(self) -> float:
        return max(self._deadline - time.monotonic(), 1)


def _redirections(mirrors: dict[str, Path]) -> dict[str, str]:
    variables = {"GIT_CONFIG_COUNT": str(len(mirrors))}
    for number, (url, mirror) in enumerate(mirrors.items()):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"url.{mirror.as_uri()}.insteadOf"
        variables[f"GIT_CONFIG_VALUE_{number}"] = url
    return variables


def _logins(urls: list[str], scratch: Path) -> Path:
    """The user's netrc, with only the hosts of these addresses."""
    stored: Iterator[tuple[str, tuple[str, str, str] | None]] = iter(())
    with contextlib.suppress(OSError, ValueError, netrc.NetrcParseError):  # uv too goes on without one
        whole = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc"))
        stored = ((host, whole.authenticators(host)) for host in sorted({urlsplit(url).hostname or "" for url in urls}))
    lines = (f"machine {host} login {_quoted(one[0])} password {_quoted(one[2])}\n" for host, one in stored if one)
    (file := scratch / "netrc").write_text("".join(lines), encoding="utf-8")
    return file


def _quoted(word: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def _bundle(certificates: list[str], scratch: Path) -> Path:
    """uv takes one file of authorities for all hosts, so the usual ones go in too."""
    with open(file := scratch / "authorities.pem", "wb") as bundle:
        for path in filter(None, [ssl.get_default_verify_paths().cafile, *certificates]):
            try:
                with open(os.path.expanduser(path), "rb") as part:
                    shutil.copyfileobj(part, bundle)
            except OSError as error:
                cause = f"The certificates in {path} cannot be read: {error.strerror}."
                raise PForgeError(cause, "Correct the path in the index's settings.") from None
            bundle.write(b"\n")
    return file
