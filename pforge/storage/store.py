"""The store protocol: a content-addressed store (CAS) of blobs, an append-only journal for each job, and notes."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from pforge.errors import PForgeError

Model = TypeVar("Model", bound=BaseModel)


class Sink(Protocol):
    def put(self, data: bytes) -> str:
        """Keep a blob, and return its digest."""


class Store(Sink, Protocol):
    def get(self, digest: str) -> bytes: ...

    def folder(self, digests: Iterable[str]) -> Path:
        """A folder on this machine that holds these blobs, each under its digest."""

    def aside(self) -> Path:
        """A folder on this machine, outside the project, for what must not be stored or sent."""

    def collect(self, keep: Iterable[str], seconds: float) -> int:
        """Remove the blobs that are not in `keep` and were last stored over `seconds` ago. Returns their number."""

    def remember(self, name: str, text: str) -> None:
        """Keep a note that belongs to no job, replacing any note of that name."""

    def recall(self, name: str) -> str | None: ...

    def count(self, amount: int, limits: Mapping[str, int | None]) -> str | None:
        """Add to all these counters atomically. If a counter would pass its limit, add to none and return its name."""

    def add_to_shelf(self, shelf: str, name: str, text: str) -> bool:
        """Add a text to a collection that never expires, unless the name is taken. Returns whether it was added."""

    def read_shelf(self, shelf: str) -> list[str]: ...

    def commit(self, job: str, agent: str, cause: str, entry: str, length: int | None = None) -> str | None:
        """Append an entry, unless one exists for (agent, cause). Returns the entry that is stored for that pair.

        With `length`, append only if the journal has exactly that many entries, and return None otherwise.
        """

    def committed(self, job: str, agent: str, cause: str) -> str | None: ...

    def entries(self, job: str, start: int = 0) -> list[str]: ...

    def jobs(self) -> list[str]:
        """The ids of all jobs, oldest first."""


class Damaged(PForgeError):
    pass


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def save(store: Store, record: BaseModel) -> str:
    return store.put(record.model_dump_json().encode())


def load(store: Store, kind: type[Model], digest: str) -> Model:
    return parse(kind, store.get(digest))


def parse(kind: type[Model], data: str | bytes) -> Model:
    try:
        return kind.model_validate_json(data)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("version",):
            raise PForgeError(f"A stored {kind.__name__} has a format that is too new.", "Upgrade pForge.") from None
        raise Damaged(f"A stored {kind.__name__} is damaged.", "Run the job again.") from None
