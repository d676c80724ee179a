"""What a job is asked to do, with all that it may know of the project's past."""

from typing import Literal

from pforge.records.base import Record
from pforge.records.conditions import Conditions, Report
from pforge.records.environment import Shipment
from pforge.records.memory import Lesson, PastPatch
from pforge.records.reviews import Submission
from pforge.settings import Settings

Goal = Literal["fix", "locate", "review", "tidy", "update"]
Older = dict[str, list[tuple[str, bool]]]  # a path -> earlier blobs, each with whether the change since is uncommitted


class Base(Record):
    """An earlier state of the project, which may have been green."""

    name: str
    files: dict[str, tuple[str, bool]]  # the files that differ, as in `Older`


class Request(Record):
    version: Literal[1] = 1
    goal: Goal
    project: str  # a folder, or a git URL
    ref: str = ""  # the commit, if the files came from git
    name: str  # of the distribution
    tree: str
    pytest_args: list[str]
    settings: Settings
    older: Older = {}
    in_git: bool = False
    bases: list[Base] = []  # the latest first
    green_packages: dict[str, str] = {}  # package versions when the suite was last green
    lessons: list[Lesson] = []  # the oldest first
    remedies: list[PastPatch] = []
    rejected: list[str] = []  # the fingerprints of the patches that the user has rejected
    submission: Submission | None = None  # for a review
    report: Report | None = None
    named_files: list[str] = []  # where the report says that tests fail
    conditions: Conditions | None = None  # under which all tests of the job run
    last_failed_files: list[str] = []
    shipment: Shipment | None = None  # None for a job that stays in one process

    @property
    def kept_back(self) -> list[str]:
        return self.shipment.kept_back if self.shipment else []

    @property
    def trees(self) -> list[str]:
        return [self.tree, self.submission.base] if self.submission else [self.tree]

    def earlier_blobs(self) -> list[str]:
        versions = [*self.older.values(), *(base.files.values() for base in self.bases)]
        return [blob for pairs in versions for blob, _ in pairs]
