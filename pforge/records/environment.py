"""Where a project's tests run, what is wrong there, and what it takes to build that environment again."""

from typing import Literal

from pforge.records.base import Record
from pforge.records.redaction import Text
from pforge.settings import Level

RemedyName = Literal["env_create", "env_relock", "project_install", "pkg_resolve"]


class Recipe(Record):
    """What it takes to build a project's environment again, anywhere."""

    python_version: str
    folder: str  # the name of the project's folder
    packages: list[str]  # pinned requirements
    left_out: list[str] = []  # packages that came from a folder or a file, which no other machine has
    paths: list[str] = []  # the project's folders that it is imported from
    installed: tuple[str, str] | None = None  # the name and version under which the project itself is installed
    entry_points: str = ""


class Original(Record):
    """The environment that a recipe was read from."""

    python: str
    libraries: list[str]
    stamp: str  # a digest of the listing of those library folders


class Shipment(Record):
    """What a worker needs if it has never seen the project's folder."""

    recipe: Recipe
    original: Original | None
    kept_back: list[str] = []  # ignored files, whose contents reach no broker
    bulky: list[str] = []  # too large to send


class Placement(Record):
    """Where one machine runs a project's tests."""

    folder: str  # the path at which the tests see the project
    python: str
    sandbox: Level
    rebuilt: bool = False  # from a shipment alone
    provided: bool = False  # pForge manages the environment, since the project has none


class Environment(Record):
    python: str
    python_version: str
    pytest_version: str
    sandbox: Level
    packages: dict[str, str] = {}  # name -> version


class Problem(Record):
    """A prerequisite that does not hold."""

    check: Literal["interpreter", "pytest", "plugin", "dependency", "lock", "project", "import"]
    cause: Text
    remedy: RemedyName | None = None
    advice: Text = ""  # what the user can do, where pForge cannot
    package: str = ""
    requirement: Text = ""
    harmless: bool = False  # the tests can probably run all the same


class EnvironmentReport(Record):
    """What the recovery agent has found out about an environment."""

    problems: list[Problem] = []
    moved: dict[str, str] = {}  # packages whose version has changed, each with a phrase for the earlier version
    notes: list[Text] = []
