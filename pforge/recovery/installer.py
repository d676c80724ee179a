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
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from uv import find_uv_bin

from pforge.errors import PForgeError
from pforge.recovery.declared_dependencies import Files, read_declared
from pforge.recovery.index_proxy import IndexProxy, NameFilter
from pforge.recovery.indexes import UvIndexes, folders_of_links, index_variables, ordered_sources
from pforge.recovery.sources import read_supply
from pforge.recovery.sources.supply import PackageSource
from pforge.recovery.tools import TIMEOUT, ToolFailed, run_tool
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


class Installer(contextlib.ExitStack):
    """Installs into `environment`, from `folder`. Builds may write to both, and under `writable`."""

    def __init__(
        self,
        files: Files,
        folder: Path,
        environment: Path,
        builds: Builds,
        writable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        seconds: float = TIMEOUT,
    ) -> None:
        super().__init__()
        self._files, self._folder, self._environment, self._builds = files, folder, environment, builds
        self._writable, self._hidden = [folder, environment, *writable], hidden
        self._deadline = time.monotonic() + seconds
        self._proxy: IndexProxy | None = None
        self._mirrors: dict[str, Path] = {}

    def install(self, wanted: Sequence[str | Path], failure: str) -> None:
        variables, options = self._index_settings
        if not self._builds.allowed:
            variables, options = {**variables, **NO_PYTHON_STARTS}, [*options, "--no-build"]
        python = self._environment / "bin/python"
        compiled = ["--compile-bytecode"] if self._builds.allowed else []
        self._run_with_mirrors(["pip", "install", "--python", python, *compiled, *options, *wanted], variables, failure)

    def unpack(self, wanted: Sequence[str], python: Path, target: Path, failure: str, *, last: bool = False) -> None:
        """Puts wheels for that Python into `target`, and writes nowhere else. `last` asks only the last index."""
        self._writable = [target]
        variables, options = self._index_settings
        variables = {**variables, **NO_PYTHON_STARTS, **({"UV_INDEX": ""} if last and self.has_untied_indexes else {})}
        arguments = ["pip", "install", "--python", str(python), "--target", str(target), "--no-compile-bytecode"]
        self._uv([*arguments, *options, "--only-binary=:all:", "--no-deps", *wanted], variables, failure)

    @property
    def has_untied_indexes(self) -> bool:
        """Whether the project has several indexes, and ties no package to one of them."""
        variables = self._index_settings[0]
        return "UV_INDEX" in variables and "UV_INDEX_STRATEGY" not in variables

    def lock(self, failure: str) -> None:
        """A lock records its indexes, so uv is left to its own settings."""
        self._run_with_mirrors(["lock"], {"NETRC": self._index_settings[0]["NETRC"]}, failure)

    @functools.cached_property
    def _scratch(self) -> Path:
        """A temporary folder for uv's cache. The user's cache is linked into their environments, so builds lack it."""
        (parent := platformdirs.user_cache_path("pforge") / "builds").mkdir(parents=True, exist_ok=True)
        scratch = Scratch(parent)
        self.callback(scratch.remove)
        return scratch.path

    @functools.cached_property
    def _index_settings(self) -> tuple[dict[str, str], list[str]]:
        """The variables and the options that lead uv to the project's sources."""
        supply, known = read_supply(self._files, self._folder, self._environment), self._uv_indexes()
        sources = ordered_sources(supply, known)
        variables = {**supply.variables, **index_variables(sources, supply.unlisted, known, self._proxied)}
        if links := [*supply.links, *folders_of_links(sources)]:
            variables["UV_FIND_LINKS"] = ",".join(filter(None, [os.environ.get("UV_FIND_LINKS"), *links]))
        if self._proxy:
            direct = ",".join(filter(None, [os.environ.get("NO_PROXY") or os.environ.get("no_proxy"), "127.0.0.1"]))
            variables.update(NO_PROXY=direct, no_proxy=direct)
        if supply.certificates:
            variables["SSL_CERT_FILE"] = str(_bundle(supply.certificates, self._scratch))
        archives = [need.requirement.url or "" for need in read_declared(self._files).wanted]
        used = [known.default, *known.extra, *(source.url for source in sources), *links, *supply.named, *archives]
        variables["NETRC"] = str(_logins([url for url in used if url.startswith("http")], self._scratch))
        return variables, supply.options

    def _uv_indexes(self) -> UvIndexes:
        def indexes(*options: str, **variables: str) -> list[str]:
            listing = self._scratch / "indexes.txt"
            asked = ["pip", "compile", "-", "--python", sys.executable, "--emit-index-url", "-o", str(listing)]
            self._uv([*asked, *options], variables, "uv's settings cannot be read")
            return re.findall(r"^--(?:extra-)?index-url (\S+)", listing.read_text(encoding="utf-8"), re.MULTILINE)

        unset = dict.fromkeys((name for name in os.environ if name.startswith("UV_")), "")
        public = indexes("--no-config", **unset)[0]
        default, *extra = indexes() or [public]
        return UvIndexes(public, default, extra)

    def _proxied(self, accepts: NameFilter, source: PackageSource | None) -> str:
        self._proxy = self._proxy or self.enter_context(IndexProxy())
        return self._proxy.add(accepts, source)

    def _run_with_mirrors(self, arguments: Sequence[str | Path], variables: dict[str, str], failure: str) -> None:
        """Runs uv. A private git dependency needs the user's keys, so it is cloned outside the sandbox for uv."""
        while True:
            try:
                return self._uv(arguments, {**variables, **_redirections(self._mirrors)}, failure)
            except ToolFailed as error:
                found = FROM_GIT.search(error.stderr)
                if not found or found[1] in self._mirrors:
                    raise self._explained(error, failure) from None
            self._mirrors[found[1]] = mirror = self._scratch / f"mirror-{len(self._mirrors)}"
            remedy = f"See that git can read {found[1]} without asking for a password."
            clone: list[str | Path] = ["git", "clone", "-q", "--mirror", "--", found[1], mirror]
            run_tool(clone, Path("/"), failure, remedy, self._seconds_left)

    def _explained(self, error: ToolFailed, failure: str) -> PForgeError:
        refused = sorted(self._proxy.refused) if self._proxy else []
        if missing := [name for name in refused if re.search(rf"{re.escape(name)}\S* was not found", error.stderr)]:
            return PForgeError(
                f"{failure}: {missing[0]} is not at the source that the project gives it, and no other is asked.",
                "Check that source and its login, or make the environment with the project's own tool.",
            )
        if not self._builds.allowed and re.search("PYTHONMALLOC|--no-build|[Bb]uilding .* disabled", error.stderr):
            return PForgeError(f"{failure}: it takes a build.", UNCONFINED)
        return error

    def _uv(self, arguments: Sequence[str | Path], variables: dict[str, str], failure: str) -> None:
        scratch = self._scratch
        # The cache does not last, so symbolic links into it would not either.
        fixed = {"UV_CACHE_DIR": str(scratch / "uv"), "UV_LINK_MODE": "hardlink", "UV_NO_WRAP": "1"}
        given = {**build_variables(scratch), **variables, **fixed}
        given = {name: value for name, value in given.items() if value or not name.startswith("UV_")}
        command = self._builds.confine([find_uv_bin(), "--quiet", *arguments], [*self._writable, scratch], self._hidden)
        run_tool(command, self._folder, failure, REMEDY, self._seconds_left, given)

    @property
    def _seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 1)


def _redirections(mirrors: dict[str, Path]) -> dict[str, str]:
    variables = {"GIT_CONFIG_COUNT": str(len(mirrors))}
    for number, (url, mirror) in enumerate(mirrors.items()):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"url.{mirror.as_uri()}.insteadOf"
        variables[f"GIT_CONFIG_VALUE_{number}"] = url
    return variables


def _logins(urls: list[str], scratch: Path) -> Path:
    """Writes a copy of the user's netrc that has only the hosts of these URLs."""
    lines = []
    with contextlib.suppress(OSError, ValueError, netrc.NetrcParseError):  # uv too goes on without a netrc
        stored = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc"))
        for host in sorted({urlsplit(url).hostname or "" for url in urls}):
            if login := stored.authenticators(host):
                lines.append(f"machine {host} login {_quoted(login[0])} password {_quoted(login[2])}\n")
    (file := scratch / "netrc").write_text("".join(lines), encoding="utf-8")
    return file


def _quoted(word: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def _bundle(certificates: list[str], scratch: Path) -> Path:
    """uv takes one file of certificate authorities for all hosts, so the system's go into it too."""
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
