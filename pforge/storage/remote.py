"""The fleet's store: journals and blobs in Redis, where they expire, and a copy of the blobs on this machine."""

import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pforge.errors import PForgeError
from pforge.messaging.capabilities import LIFETIME_SECONDS
from pforge.storage.blobs import BlobFolder
from pforge.storage.store import digest_of

JOBS, BLOB = "pforge:jobs", "pforge:blob:"
BATCH = 100
COMMIT = """
local journal, causes, jobs = KEYS[1], KEYS[2], KEYS[3]
local job, cause, entry, length, seconds = unpack(ARGV)
local position = redis.call('HGET', causes, cause)
if position then return redis.call('LINDEX', journal, position) end
position = redis.call('LLEN', journal)
if length ~= '' and position ~= tonumber(length) then return nil end
redis.call('RPUSH', journal, entry)
redis.call('HSET', causes, cause, position)
if position == 0 then
    local now = redis.call('TIME')
    redis.call('ZADD', jobs, now[1] .. '.' .. string.format('%06d', now[2]), job)
end
for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, seconds) end
return entry
"""
COUNT = """
local once, amount, seconds = table.remove(KEYS), tonumber(ARGV[1]), ARGV[2]
if redis.call('EXISTS', once) == 1 then return 0 end
for index, key in ipairs(KEYS) do
    local limit = tonumber(ARGV[index + 2])
    if limit and tonumber(redis.call('GET', key) or 0) + amount > limit then return index end
end
for _, key in ipairs(KEYS) do
    redis.call('INCRBY', key, amount)
    redis.call('EXPIRE', key, seconds)
end
redis.call('SET', once, 1, 'EX', 600)
return 0
"""
DISCARD = """
local removed = 0
for _, key in ipairs(KEYS) do
    if redis.call('TTL', key) <= tonumber(ARGV[1]) then removed = removed + redis.call('DEL', key) end
end
return removed
"""


class RedisStore:
    """Every operation is idempotent, since redis-py repeats a command whose reply was lost in a restart."""

    def __init__(self, redis: Any, cache: BlobFolder, retention: int) -> None:
        self._redis, self.cache, self._retention = redis, cache, retention
        self._blob_life = retention + LIFETIME_SECONDS  # a job's first blobs must outlive its last entry
        self._commit, self._discard = redis.register_script(COMMIT), redis.register_script(DISCARD)
        self._count = redis.register_script(COUNT)

    def put(self, data: bytes) -> str:
        digest = self.cache.put(data)
        self._redis.set(BLOB + digest, zlib.compress(data, 1), ex=self._blob_life)
        return digest

    def upload(self, source: BlobFolder, digests: Iterable[str]) -> None:
        """Upload the blobs that Redis lacks, and renew the expiry of the rest."""
        for batch in _batches(list(set(digests))):
            pipeline = self._redis.pipeline(transaction=False)
            for digest in batch:
                pipeline.expire(BLOB + digest, self._blob_life)
            for digest, known in zip(batch, pipeline.execute(), strict=True):
                if not known:
                    if (data := source.find(digest)) is None:
                        raise PForgeError(f"{source.path / digest} is missing or damaged.", "Send the job again.")
                    pipeline.set(BLOB + digest, zlib.compress(data, 1), ex=self._blob_life)
            pipeline.execute()

    def get(self, digest: str) -> bytes:
        if (data := self.cache.find(digest)) is None:
            (data,) = self._download([digest])
        return data

    def folder(self, digests: Iterable[str]) -> Path:
        for batch in _batches([digest for digest in set(digests) if not self.cache.touch(digest)]):
            self._download(batch)
        return self.cache.path

    def aside(self) -> Path:
        return self.cache.path

    def collect(self, keep: Iterable[str], seconds: float) -> int:
        wanted = {f"{BLOB}{digest}".encode() for digest in keep}
        unwanted = [key for key in self._redis.scan_iter(f"{BLOB}*", 1000) if key not in wanted]
        return sum(int(self._discard(batch, [self._blob_life - seconds])) for batch in _batches(unwanted))

    def remember(self, name: str, text: str) -> None:
        self._redis.set(f"pforge:note:{name}", text, ex=self._retention)

    def recall(self, name: str) -> str | None:
        return _text(self._redis.get(f"pforge:note:{name}"))

    def count(self, amount: int, limits: Mapping[str, int | None]) -> str | None:
        keys = [*(f"pforge:counter:{name}" for name in limits), f"pforge:counted:{uuid.uuid4().hex}"]
        bounds = ["" if limit is None else limit for limit in limits.values()]
        return [None, *limits][int(self._count(keys, [amount, LIFETIME_SECONDS, *bounds]))]

    def add_to_shelf(self, shelf: str, name: str, text: str) -> bool:
        return bool(self._redis.hsetnx(f"pforge:shelf:{shelf}", name, text))

    def read_shelf(self, shelf: str) -> list[str]:
        return [text.decode() for text in self._redis.hvals(f"pforge:shelf:{shelf}")]

    def commit(self, job: str, agent: str, cause: str, entry: str, length: int | None = None) -> str | None:
        keys = [f"pforge:journal:{job}", f"pforge:causes:{job}", JOBS]
        arguments = [job, f"{agent}/{cause}", entry, "" if length is None else length, self._retention]
        return _text(self._commit(keys, arguments))

    def committed(self, job: str, agent: str, cause: str) -> str | None:
        position = self._redis.hget(f"pforge:causes:{job}", f"{agent}/{cause}")
        return _text(position and self._redis.lindex(f"pforge:journal:{job}", int(position)))

    def entries(self, job: str, start: int = 0) -> list[str]:
        return [entry.decode() for entry in self._redis.lrange(f"pforge:journal:{job}", start, -1)]

    def jobs(self) -> list[str]:
        listed = [job.decode() for job in self._redis.zrange(JOBS, 0, -1)]
        pipeline = self._redis.pipeline(transaction=False)
        for job in listed:
            pipeline.exists(f"pforge:journal:{job}")
        if expired := {job for job, exists in zip(listed, pipeline.execute(), strict=True) if not exists}:
            self._redis.zrem(JOBS, *expired)
        return [job for job in listed if job not in expired]

    def _download(self, digests: Sequence[str]) -> list[bytes]:
        blobs = []
        for digest, packed in zip(digests, self._redis.mget([BLOB + digest for digest in digests]), strict=True):
            try:
                data = zlib.decompress(packed or b"")
            except zlib.error:
                data = None
            if data is None or digest_of(data) != digest:
                cause = f"The blob {digest[:12]} has expired from Redis, or is damaged."
                raise PForgeError(cause, "Run the job again.")
            self.cache.put(data)
            blobs.append(data)
        return blobs


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode()


def _batches(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))
