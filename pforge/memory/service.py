"""Keeps an episode for each finished task, and searches the facts of one group."""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

from pforge.memory.events import TaskCompletedEvent
from pforge.records.base import Record
from pforge.records.redaction import SECRET_NAME, Text
from pforge.storage.store import Store, digest_of, parse

MOST_FACTS, LONGEST_FACT = 200, 4000


class Episode(Record):
    version: Literal[1] = 1
    event: str
    task: str
    group: str
    success: bool
    at: datetime
    summary: Text
    facts: list[Text]
    related: list[str] = []  # other tools' episodes


class Hit(Record):
    episode: Episode
    fact: str  # the episode's fact that matches best


class ReflectionService:
    def __init__(self, store: Store, group: str) -> None:
        """`group` is the default for events that name no group."""
        self._store, self.group = store, group

    def reflect(self, event: TaskCompletedEvent) -> Episode:
        task = event.task
        details = [*_lines(task.tool_traces), *_lines({**event.metadata, **task.metadata})]
        texts = [task.summary, *task.objectives, *task.instructions, *details]
        facts = dict.fromkeys(text[:LONGEST_FACT] for text in texts)
        return Episode(
            event=event.event_id or digest_of(json.dumps(event.model_dump(mode="json"), sort_keys=True).encode())[:32],
            task=task.id,
            group=task.group_id or self.group,
            success=event.succeeded,
            at=(task.completed_at or datetime.now(UTC)).astimezone(UTC),
            summary=task.summary[:LONGEST_FACT],
            facts=[fact for fact in facts if fact][:MOST_FACTS],
            related=task.episode_ids,
        )

    def keep(self, episode: Episode) -> bool:
        """Store the episode. Returns False if its event is known already."""
        return self._store.add_to_shelf(f"episodes:{episode.group}", episode.event, episode.model_dump_json())

    def episodes(self, group: str | None = None) -> list[Episode]:
        """Newest first."""
        stored = (parse(Episode, text) for text in self._store.read_shelf(f"episodes:{group or self.group}"))
        return sorted(stored, key=lambda episode: (episode.at, episode.event), reverse=True)

    def search(self, text: str, group: str | None = None, most: int = 10) -> list[Hit]:
        """Ranks by BM25 over stemmed words. The text is taken as plain words, never as a query language."""
        query, episodes = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text)[:100]), self.episodes(group)
        rows = ((number, fact) for number, episode in enumerate(episodes) for fact in [*episode.facts, episode.task])
        with contextlib.closing(sqlite3.connect(":memory:")) as index:
            index.execute("CREATE VIRTUAL TABLE facts USING fts5(episode UNINDEXED, fact, tokenize='porter unicode61')")
            index.executemany("INSERT INTO facts VALUES (?, ?)", rows)
            best = "SELECT episode, fact, min(rank) FROM facts(?) GROUP BY episode ORDER BY sum(rank), episode LIMIT ?"
            found = index.execute(best, (query, most)).fetchall() if query else []
        return [Hit(episode=episodes[number], fact=fact) for number, fact, _ in found]


def _lines(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from [] if key == "success" or SECRET_NAME.search(key) else _lines(inner, key)
    elif isinstance(value, list):
        yield from (line for inner in value for line in _lines(inner, name))
    elif isinstance(value, str) and value:
        yield f"{name}: {value}" if name else value
