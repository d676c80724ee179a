"""Reads the dependencies that a project declares, in pyproject.toml, requirements files and its tools' settings."""

import configparser
import contextlib
import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from pforge.errors import PForgeError
from pforge.recovery import runner_settings
from pforge.settings import read_pyproject

Reader = Callable[[str], bytes | None]  # a path in the project -> its contents
FOR_TESTS = ("test", "tests", "testing")
FILE_FORMS = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")
PIPFILE_MARKERS = ("markers", "os_name", "sys_platform", "platform_system", "platform_machine", "python_version")
INCLUSION = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*(\S+)")


class Dependency(NamedTuple):
    requirement: Requirement
    source: str  # the file that declares it
    for_developers: bool = False  # from a `dev` group, which the tests may not need

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


@dataclass
class Declared:
    name: str = ""
    python: str = ""  # a version specifier
    builds: bool = False  # the project is a package that can be installed
    wanted: list[Dependency] = field(default_factory=list)  # to run the project and its tests
    others: list[Dependency] = field(default_factory=list)  # in the remaining extras and groups
    arguments: list[str] = field(default_factory=list)  # for `uv pip install`, to install `wanted`
    extras: list[str] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)  # of the requirements files in `arguments`, with paths


class Files:
    """A project's files as text and as tables."""

    def __init__(self, read: Reader, root: Path | None = None) -> None:
        self._read, self.root = read, root  # `root` is None for a snapshot's files
        self.seen: dict[str, bytes | None] = {}

    @classmethod
    def under(cls, root: Path) -> "Files":
        return cls(lambda path: (root / path).read_bytes() if (root / path).is_file() else None, root)

    def data(self, path: str) -> bytes | None:
        if path not in self.seen:
            self.seen[path] = self._read(path)
        return self.seen[path]

    def has(self, path: str) -> bool:
        return self.data(path) is not None

    def text(self, path: str) -> str:
        data = self.data(path) or b""
        return data.decode(json.detect_encoding(data), errors="replace")

    def toml(self, path: str, *keys: str) -> dict[str, Any]:
        return table(read_pyproject(Path(path), self.data(path) or b""), *keys)

    def json(self, path: str) -> dict[str, Any]:
        try:
            return table(json.loads(self.text(path) or "{}"))
        except ValueError as error:
            raise PForgeError(f"{path} cannot be read: {error}.", "Have its tool write it anew.") from None

    def ini(self, path: str, section: str) -> dict[str, str]:
        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        with contextlib.suppress(configparser.Error):  # the tool that owns the file will say what is wrong with it
            parser.read_string(self.text(path))
        return {key: value or "" for key, value in parser.items(section)} if parser.has_section(section) else {}


def table(parent: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        parent = parent.get(key) if isinstance(parent, dict) else None
    return parent if isinstance(parent, dict) else {}


def tables(given: object) -> list[dict[str, Any]]:
    """The value of a key that takes one table or several, as a list."""
    return [item for item in (given if isinstance(given, list) else [given]) if isinstance(item, dict)]


def read_declared(files: Files) -> Declared:
    """What tox or Hatch installs counts only if nothing else declares pytest: they may pin what others leave open."""
    declared = _read(files, runner_settings.RunnerNeeds("", [], []))
    for runner in () if any(need.name == "pytest" for need in declared.wanted) else _runners(files):
        if runner.lines or runner.names:
            return _read(files, runner)
    return declared


def _runners(files: Files) -> Iterator[runner_settings.RunnerNeeds]:
    yield runner_settings.of_tox("tox.ini", files.ini("tox.ini", "testenv"))
    yield runner_settings.of_tox("pyproject.toml", files.toml("pyproject.toml", "tool", "tox", "env_run_base"))
    yield runner_settings.of_tox("tox.toml", files.toml("tox.toml", "env_run_base"))
    yield runner_settings.of_hatch("hatch.toml", files.toml("hatch.toml", "envs"))
    yield runner_settings.of_hatch("pyproject.toml", files.toml("pyproject.toml", "tool", "hatch", "envs"))


def _read(files: Files, runner: runner_settings.RunnerNeeds) -> Declared:
    pyproject = files.toml("pyproject.toml")
    declared = Declared(builds="build-system" in pyproject or files.has("setup.py"))
    _from_setup_cfg(declared, files, runner.names)
    if poetry := table(pyproject, "tool", "poetry"):
        _from_poetry(declared, poetry)
    _from_pyproject(declared, pyproject, runner.names)
    _from_pdm(declared, table(pyproject, "tool", "pdm", "dev-dependencies"))
    _from_pipfile(declared, files)
    _from_requirement_files(declared, files, runner)
    declared.wanted = [need for need in declared.wanted if need.name != canonicalize_name(declared.name)]
    return declared


def _from_pyproject(declared: Declared, pyproject: dict[str, Any], also: list[str]) -> None:
    project, source = table(pyproject, "project"), "pyproject.toml"
    declared.name = str(project.get("name", declared.name))
    declared.python = str(project.get("requires-python", declared.python))
    extras, groups = table(project, "optional-dependencies"), table(pyproject, "dependency-groups")
    older_group = table(pyproject, "tool", "uv").get("dev-dependencies", [])

    def expanded(items: Any, seen: frozenset[str] = frozenset()) -> Iterator[str]:
        """An extra may name other extras of the project, and a group other groups."""
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict):
                inner = {f"group {item.get('include-group')}": groups.get(str(item.get("include-group")))}
            elif canonicalize_name((found := _parsed(item, source)).name) == canonicalize_name(declared.name):
                inner = {extra: extras.get(extra) for extra in sorted(found.extras)}
            else:
                yield item
                continue
            for name in (name for name in inner if name not in seen):
                yield from expanded(inner[name], seen | {name})

    _add(declared.wanted, expanded(project.get("dependencies")), source)
    chosen = _chosen([*extras, *groups, *(["dev"] if older_group else [])], also)
    for name, items in [*extras.items(), *groups.items(), ("dev", older_group)]:
        _add(declared.wanted if name in chosen else declared.others, expanded(items), source, name == "dev")
    declared.extras += [name for name in chosen if name in extras]
    if project and not {"dependencies", "optional-dependencies"}.intersection(project.get("dynamic", [])):
        declared.arguments += ["-r", source, *(f"--extra={name}" for name in chosen if name in extras)]
    declared.arguments += [f"--group={name}" for name in chosen if name in groups or (name == "dev" and older_group)]


def _from_poetry(declared: Declared, poetry: dict[str, Any]) -> None:
    from poetry.core.constraints.version import parse_constraint
    from poetry.core.factory import Factory

    def lines(group: dict[str, Any]) -> Iterator[str]:
        for name, given in group.items():
            for spec in given if isinstance(given, list) else [given]:
                if name != "python" and "path" not in table(spec):
                    yield Factory.create_dependency(name, spec).to_pep_508(with_extras=False)

    def folders(group: dict[str, Any]) -> list[str]:
        return [_from_folder(spec, "develop") for spec in map(table, group.values()) if "path" in spec]

    main = table(poetry, "dependencies")
    groups = {name: table(group, "dependencies") for name, group in table(poetry, "group").items()}
    groups["dev"] = {**table(poetry, "dev-dependencies"), **groups.get("dev", {})}
    chosen = _chosen([name for name, group in groups.items() if group])
    declared.name, declared.builds = str(poetry.get("name", "")), poetry.get("package-mode", True)
    try:
        versions = str(parse_constraint(main["python"])) if "python" in main else "*"
        declared.python = "" if "||" in versions or versions == "*" else re.sub(r"^(?=\d)", "==", versions)
        optional = {name: spec for name, spec in main.items() if table(spec).get("optional")}
        _add(declared.others, lines(optional), "pyproject.toml")
        required = {name: spec for name, spec in main.items() if name not in optional}
        for name, group in [("", required), *groups.items()]:
            is_wanted = not name or name in chosen
            _add(declared.wanted if is_wanted else declared.others, lines(group), "pyproject.toml", name == "dev")
            if is_wanted:
                declared.arguments += [*lines(group), *folders(group)]
    except (ValueError, TypeError, KeyError) as error:
        raise PForgeError(f"[tool.poetry] cannot be read: {error}.", "`poetry check` says more.") from None


def _from_pdm(declared: Declared, groups: dict[str, Any]) -> None:
    chosen = _chosen(groups)
    for name, items in groups.items():
        needs = list(_requirements(items if isinstance(items, list) else []))
        _add(declared.wanted if name in chosen else declared.others, needs, "pyproject.toml", name == "dev")
        declared.arguments += needs if name in chosen else []


def _requirements(lines: Iterable[object]) -> Iterator[str]:
    """Leaves out options, folders, and addresses with a variable that only the tool that owns them can fill in."""
    for line in map(str, lines):
        with contextlib.suppress(InvalidRequirement):
            if "{" not in (Requirement(line).url or ""):
                yield line


def _from_pipfile(declared: Declared, files: Files) -> None:
    for group in ("packages", "dev-packages"):
        for name, given in files.toml("Pipfile", group).items():
            spec = given if isinstance(given, dict) else {"version": given}
            if "path" in spec:
                declared.arguments.append(_from_folder(spec, "editable"))
            else:
                declared.arguments.append(line := _pipfile_requirement(name, spec))
                _add(declared.wanted, [line], "Pipfile", group == "dev-packages")


def _pipfile_requirement(name: str, spec: dict[str, Any]) -> str:
    def part(prefix: str, key: str) -> str:
        return f"{prefix}{spec[key]}" if key in spec else ""

    where = str(spec.get("version", "")).strip().removeprefix("*") + part(" @ ", "file")
    if "git" in spec:
        where = f" @ git+{str(spec['git']).removeprefix('git+')}" + part("@", "ref")
        where += part("#subdirectory=", "subdirectory")
    markers = [f"({spec[key]})" if key == "markers" else f"{key} {spec[key]}" for key in PIPFILE_MARKERS if key in spec]
    return f"{name}{_extras(spec)}{where}" + (f" ; {' and '.join(markers)}" if markers else "")


def _from_folder(dependency: dict[str, Any], editable: str) -> str:
    path = posixpath.join(".", str(dependency["path"])) + _extras(dependency)
    return f"--editable={path}" if dependency.get(editable) else path


def _extras(dependency: dict[str, Any]) -> str:
    return f"[{','.join(map(str, dependency['extras']))}]" if dependency.get("extras") else ""


def _from_setup_cfg(declared: Declared, files: Files, also: list[str]) -> None:
    def lines(text: str) -> list[str]:
        return [] if text.strip().startswith("file:") else list(_lines(text))

    options, extras = files.ini("setup.cfg", "options"), files.ini("setup.cfg", "options.extras_require")
    declared.name = files.ini("setup.cfg", "metadata").get("name", "")
    declared.python = options.get("python_requires", "")
    declared.extras += _chosen(extras, also)
    _add(declared.wanted, lines(options.get("install_requires", "")), "setup.cfg")
    for name, text in extras.items():
        _add(declared.wanted if name in declared.extras else declared.others, lines(text), "setup.cfg", name == "dev")
    project = canonicalize_name(declared.name)
    declared.arguments += [str(need.requirement) for need in declared.wanted if need.name != project]


def _from_requirement_files(declared: Declared, files: Files, runner: runner_settings.RunnerNeeds) -> None:
    def existing(*names: str) -> list[str]:
        return [path for name in names for form in FILE_FORMS if files.has(path := form.format(name))]

    def read(path: str, into: list[Dependency], for_developers: bool, seen: tuple[str, ...] = ()) -> None:
        for line in _lines(files.text(path)) if path not in seen else ():
            if into is not declared.others:
                declared.lines.append((path, line))
            if included := INCLUSION.match(line):
                inner = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[2]))
                asks = included[1] in ("-r", "--requirement")  # a constraint asks for nothing, and may name an index
                read(inner, into if asks else [], for_developers, (*seen, path))
            with contextlib.suppress(InvalidRequirement):  # an option, a folder or an address, which uv reads
                into.append(Dependency(Requirement(line.partition(" --")[0]), path, for_developers))

    for_tests = [*existing(*FOR_TESTS), *filter(files.has, ["tests/requirements.txt"])]
    inclusions = (
        found for found in map(INCLUSION.match, runner.lines) if found and found[1] in ("-r", "--requirement")
    )
    for_tests += filter(files.has, (posixpath.normpath(found[2]) for found in inclusions))
    _add(declared.wanted, named := list(_requirements(runner.lines)), runner.source)
    declared.arguments += named
    for path in dict.fromkeys([*filter(files.has, ["requirements.txt"]), *(for_tests or existing("dev"))]):
        read(path, declared.wanted, path in existing("dev"))
        declared.arguments.append(f"--requirements={path}")
    for path in existing("dev") if for_tests else ():
        read(path, declared.others, True)


def _lines(text: str) -> Iterator[str]:
    joined = re.sub(r"\\\r?\n", " ", text)
    return filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in joined.splitlines()))


def _chosen(names: Iterable[str], also: Iterable[str] = ()) -> list[str]:
    """The extras or groups to install: those for the tests, and `dev` only failing them, since it is often large."""
    known = set(names)
    return [name for name in dict.fromkeys([*FOR_TESTS, *also]) if name in known] or (["dev"] if "dev" in known else [])


def _add(into: list[Dependency], lines: Iterable[str], source: str, for_developers: bool = False) -> None:
    into += [Dependency(_parsed(line, source), source, for_developers) for line in lines]


def _parsed(line: object, source: str) -> Requirement:
    try:
        return Requirement(str(line))
    except InvalidRequirement:
        cause = f"{source} declares {line!r}, which is not a requirement."
        raise PForgeError(cause, 'Write it like "name>=1.2".') from None
