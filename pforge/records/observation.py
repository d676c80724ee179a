"""A run of the suite, with the lines that are suspected of its failures."""

from pforge.engine.protocol.suspects import Blamed, Library, Suspect
from pforge.records.conditions import Attempt
from pforge.records.patches import Edit
from pforge.records.request import Older
from pforge.records.runs import Run


class Observation(Run):
    suspects: list[Suspect] = []
    libraries: list[Library] = []
    older: Older = {}
    editable: list[str] = []
    executed: dict[str, list[int]] = {}  # for tidying: the lines that ran, in a test or at import
    without: list[str] = []
    retraction: list[Edit] = []  # of the fewest recent changes without which the failing tests pass
    blamed: list[Blamed] = []
    attempt: Attempt | None = None
    new_homes: dict[str, list[str]] = {}  # the project's own missing modules, and where their names are now
