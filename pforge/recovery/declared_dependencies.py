"""What a project says that it needs, in whichever of the usual files it says so."""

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
from pforge.settings import read_pyproject

Reader = Callable[[str], bytes | None]  # a path in the project -> its contents
FOR_TESTS = ("test", "tests", "testing")
FILE_FORMS = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")
MARKERS = (
    "markers",
    "os_name",
    "sys_platform",
    "platform_system",
    "platform_machine",
    "python_version",
)  # in a Pipfile
INCLUSION = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*(\S+)")


class Need(NamedTuple):
    requirement: Requirement
    source: str  # the file
    for_developers: bool = False  # the tests may well do without it

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


@dataclass
class Declared:
    name: str = ""
    python: str = ""  # a version specifier
    builds: bool = False  # it is a package, that can be installed
    wanted: list[Need] = field(default_factory=list)  # to run the project and its tests
    others: list[Need] = field(default_factory=list)  # in the remaining extras and groups
    arguments: list[str] = field(default_factory=list)  # with which uv installs what is wanted
    extras: list[str] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)  # of the requirements files in `arguments`, with paths


class Files:
    """A project's files as text and as tables."""

    def __init__(self, read: Reader, root: Path | None = None) -> None:
        self._read, self.root = read, root  # the folder, if they are on disk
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


def read_needs(files: Files) -> Declared:
    pyproject = files.toml("pyproject.toml")
    needs = Declared(builds="build-system" in pyproject or files.has("setup.py"))
    _from_setup_cfg(needs, files)
    if poetry := table(pyproject, "tool", "poetry"):
        _from_poetry(needs, poetry)
    _from_pyproject(needs, pyproject)
    _from_pipfile(needs, files)
    _from_requirement_files(needs, files)
    own = canonicalize_name(needs.name)
    needs.wanted = [one for one in needs.wanted if one.name != own]
    return needs


def _from_pyproject(needs: Declared, pyproject: dict[str, Any]) -> None:
    project, source = table(pyproject, "project"), "pyproject.toml"
    needs.name, needs.python = str(project.get("name", needs.name)), str(project.get("requires-python", needs.python))
    extras, groups = table(project, "optional-dependencies"), table(pyproject, "dependency-groups")
    older_group = table(pyproject, "tool", "uv").get("dev-dependencies", [])

    def expanded(items: Any, seen: frozenset[str] = frozenset()) -> Iterator[str]:
        """An extra may name other extras of the project, and a group other groups."""
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict):
                inner = {f"group {item.get('include-group')}": groups.get(str(item.get("include-group")))}
            elif canonicalize_name((found := _parsed(item, source)).name) == canonicalize_name(needs.name):
                inner = {extra: extras.get(extra) for extra in sorted(found.extras)}
            else:
                yield item
                continue
            for name in (name for name in inner if name not in seen):
                yield from expanded(inner[name], seen | {name})

    _add(needs.wanted, expanded(project.get("dependencies")), source)
    chosen = _chosen([*extras, *groups, *["dev"] * bool(older_group)])
    for name, items in [*extras.items(), *groups.items(), ("dev", older_group)]:
        _add(needs.wanted if name in chosen else needs.others, expanded(items), source, name == "dev")
    needs.extras += [name for name in chosen if name in extras]
    if project and not {"dependencies", "optional-dependencies"}.intersection(project.get("dynamic", [])):
        needs.arguments += ["-r", source, *(f"--extra={name}" for name in chosen if name in extras)]
    needs.arguments += [f"--group={name}" for name in chosen if name in groups or (name == "dev" and older_group)]


def _from_poetry(needs: Declared, poetry: dict[str, Any]) -> None:
    from poetry.core.constraints.version import parse_constraint
    from poetry.core.factory import Factory

    def lines(declared: dict[str, Any]) -> Iterator[str]:
        for name, given in declared.items():
            for one in given if isinstance(given, list) else [given]:
                if name != "python" and "path" not in table(one):
                    yield Factory.create_dependency(name, one).to_pep_508(with_extras=False)

    def folders(declared: dict[str, Any]) -> list[str]:
        return [_from_folder(one, "develop") for one in map(table, declared.values()) if "path" in one]

    main = table(poetry, "dependencies")
    groups = {name: table(group, "dependencies") for name, group in table(poetry, "group").items()}
    groups["dev"] = {**table(poetry, "dev-dependencies"), **groups.get("dev", {})}
    chosen = _chosen([name for name, group in groups.items() if group])
    needs.name, needs.builds = str(poetry.get("name", "")), poetry.get("package-mode", True)
    try:
        versions = str(parse_constraint(main["python"])) if "python" in main else "*"
        needs.python = "" if "||" in versions or versions == "*" else re.sub(r"^(?=\d)", "==", versions)
        optional = {name: one for name, one in main.items() if table(one).get("optional")}
        _add(needs.others, lines(optional), "pyproject.toml")
        for name, group in [("", {name: one for name, one in main.items() if name not in optional}), *groups.items()]:
            is_wanted = not name or name in chosen
            _add(needs.wanted if is_wanted else needs.others, lines(group), "pyproject.toml", name == "dev")
            needs.arguments += [*lines(group), *folders(group)] * is_wanted
    except (ValueError, TypeError, KeyError) as error:
        raise PForgeError(f"[tool.poetry] cannot be read: {error}.", "`poetry check` says more.") from None


def _from_pipfile(needs: Declared, files: Files) -> None:
    for group in ("packages", "dev-packages"):
        for name, given in files.toml("Pipfile", group).items():
            one = given if isinstance(given, dict) else {"version": given}
            if "path" in one:
                needs.arguments.append(_from_folder(one, "editable"))
                continue
            where = str(one.get("version", "")).strip().removeprefix("*") + f" @ {one.get('file')}" * ("file" in one)
            if "git" in one:
                where = f" @ git+{str(one['git']).removeprefix('git+')}" + f"@{one.get('ref')}" * ("ref" in one)
                where += f"#subdirectory={one.get('subdirectory')}" * ("subdirectory" in one)
            markers = [f"({one[key]})" if key == "markers" else f"{key} {one[key]}" for key in MARKERS if key in one]
            line = f"{name}{_extras(one)}{where}" + f" ; {' and '.join(markers)}" * bool(markers)
            _add(needs.wanted, [line], "Pipfile", group == "dev-packages")
            needs.arguments.append(line)


def _from_folder(dependency: dict[str, Any], editable: str) -> str:
    path = posixpath.join(".", str(dependency["path"]))
    return "--editable=" * bool(dependency.get(editable)) + path + _extras(dependency)


def _extras(dependency: dict[str, Any]) -> str:
    return f"[{','.join(map(str, dependency['extras']))}]" if dependency.get("extras") else ""


def _from_setup_cfg(needs: Declared, files: Files) -> None:
    def lines(text: str) -> list[str]:
        return [] if text.strip().startswith("file:") else list(_lines(text))

    options, extras = files.ini("setup.cfg", "options"), files.ini("setup.cfg", "options.extras_require")
    needs.name, needs.python = files.ini("setup.cfg", "metadata").get("name", ""), options.get("python_requires", "")
    needs.extras += _chosen(extras)
    _add(needs.wanted, lines(options.get("install_requires", "")), "setup.cfg")
    for name, text in extras.items():
        _add(needs.wanted if name in needs.extras else needs.others, lines(text), "setup.cfg", name == "dev")
    own = canonicalize_name(needs.name)
    needs.arguments += [str(one.requirement) for one in needs.wanted if one.name != own]


def _from_requirement_files(needs: Declared, files: Files) -> None:
    def existing(*names: str) -> list[str]:
        return [path for name in names for form in FILE_FORMS if files.has(path := form.format(name))]

    def read(path: str, into: list[Need], for_developers: bool, seen: tuple[str, ...] = ()) -> None:
        for line in _lines(files.text(path)) if path not in seen else ():
            needs.lines += [(path, line)] * (into is not needs.others)
            if included := INCLUSION.match(line):
                inner = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[2]))
                asks = included[1] in ("-r", "--requirement")  # a constraint asks for nothing, and may name an index
                read(inner, into if asks else [], for_developers, (*seen, path))
            with contextlib.suppress(InvalidRequirement):  # an option, a folder or an address, which uv reads
                into.append(Need(Requirement(line.partition(" --")[0]), path, for_developers))

    for_tests = [*existing(*FOR_TESTS), *filter(files.has, ["tests/requirements.txt"])]
    for path in [*filter(files.has, ["requirements.txt"]), *(for_tests or existing("dev"))]:
        read(path, needs.wanted, path in existing("dev"))
        needs.arguments.append(f"--requirements={path}")
    for path in existing("dev") if for_tests else ():
        read(path, needs.others, True)


def _lines(text: str) -> Iterator[str]:
    joined = re.sub(r"\\\r?\n", " ", text)
    return filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in joined.splitlines()))


def _chosen(names: Iterable[str]) -> list[str]:
    """What developers need is often much more than what the tests do."""
    known = set(names)
    return [name for name in FOR_TESTS if name in known] or ["dev"] * ("dev" in known)


def _add(into: list[Need], lines: Iterable[str], source: str, for_developers: bool = False) -> None:
    into += [Need(_parsed(line, source), source, for_developers) for line in lines]


def _parsed(line: object, source: str) -> Requirement:
    try:
        return Requirement(str(line))
    except InvalidRequirement:
        raise PForgeError(
            f"{source} declares {line!r}, which is not a requirement.", 'Write it like "name>=1.2".'
        ) from None
