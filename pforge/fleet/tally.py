"""Running totals of the jobs that have ended, in one Redis hash. They outlast any worker, and Flower too."""

import math
import uuid
from typing import Any, NamedTuple

TALLY = "pforge:tally:1"  # the number is the version of its fields
PATCH_BUCKETS = (2, 5, 10, 20, 40, 80, 160, 320, 640, 1280, math.inf)  # seconds
# The caller's mark tells a command that redis-py has repeated from a second caller.
ADD = """
local tally, counted, spent = unpack(KEYS)
local mark, life, status, bucket, seconds = unpack(ARGV)
if not redis.call('SET', counted, mark, 'NX', 'EX', life) then return redis.call('GET', counted) == mark end
if status ~= '' then redis.call('HINCRBY', tally, 'status:' .. status, 1) end
if bucket ~= '' then
    redis.call('HINCRBY', tally, 'patch:' .. bucket, 1)
    redis.call('HINCRBYFLOAT', tally, 'patch-seconds', seconds)
end
local tokens = redis.call('GET', spent)
if tokens then redis.call('HINCRBY', tally, 'tokens', tokens) end
redis.call('EXPIRE', tally, life)
return true
"""


class Totals(NamedTuple):
    statuses: dict[str, int]
    patches: list[int]  # how many fell into each of PATCH_BUCKETS
    patch_seconds: float
    tokens: int


class Tally:
    def __init__(self, redis: Any, retention: int) -> None:
        self._redis, self._retention = redis, retention
        self._add = redis.register_script(ADD)

    def add(self, job: str, status: str, patch_seconds: float | None = None) -> bool:
        """Count a job and its tokens, unless that has been done. A call that asked for no job has no `status`."""
        bucket = "" if patch_seconds is None else next(bound for bound in PATCH_BUCKETS if patch_seconds <= bound)
        keys = [TALLY, f"pforge:tallied:{job}", f"pforge:counter:spend:job:{job}"]  # the last is the Meter's
        return bool(self._add(keys, [uuid.uuid4().hex[:8], self._retention, status, str(bucket), patch_seconds or 0]))

    def totals(self) -> Totals:
        fields = {name.decode(): float(value) for name, value in self._redis.hgetall(TALLY).items()}
        return Totals(
            {name.partition(":")[2]: int(count) for name, count in fields.items() if name.startswith("status:")},
            [int(fields.get(f"patch:{bound}", 0)) for bound in PATCH_BUCKETS],
            fields.get("patch-seconds", 0),
            int(fields.get("tokens", 0)),
        )
