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
        """Remove the other blobs that nobody has stored for so long, and say how many."""

    def remember(self, name: str, text: str) -> None:
        """Keep a note that belongs to no job, in place of the last of that name."""

    def recall(self, name: str) -> str | None: ...

    def count(self, amount: int, limits: Mapping[str, int | None]) -> str | None:
        """Add to all these counters in one step; or to none, and return one that would pass its limit."""

    def file(self, shelf: str, name: str, text: str) -> bool:
        """Keep a text for good, unless the shelf has one of that name. Says whether it is new."""

    def filed(self, shelf: str) -> list[str]: ...

    def commit(self, job: str, agent: str, cause: str, entry: str, length: int | None = None) -> str | None:
        """Append an entry, and return the one that stands under (agent, cause): an earlier one wins.

        With `length`, append only if the journal has just so many entries, and return None otherwise.
        """

    def committed(self, job: str, agent: str, cause: str) -> str | None: ...

    def entries(self, job: str, start: int = 0) -> list[str]: ...

    def jobs(self) -> list[str]:
        """Oldest first."""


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
