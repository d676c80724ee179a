"""Capability tokens: what an agent may do, signed, bound to one job, and expiring."""

import hmac
import time
from typing import Literal

from pforge.errors import PForgeError
from pforge.records.base import Record

Capability = Literal["fs.read", "fs.write", "exec.test", "llm.call", "env.write"]
LIFETIME_SECONDS = 2 * 24 * 3600


class Refused(PForgeError):
    """A token is forged, expired, for another job or too weak."""


class Token(Record):
    agent: str
    job: str
    capabilities: tuple[Capability, ...]
    expires: int
    subject: str = ""  # for a message's token, the digest of that message
    signature: str = ""


class Authority:
    def __init__(self, key: bytes) -> None:
        self.key = key

    def issue(self, agent: str, job: str, capabilities: tuple[Capability, ...], subject: str = "") -> Token:
        expires = int(time.time()) + LIFETIME_SECONDS
        token = Token(agent=agent, job=job, capabilities=capabilities, expires=expires, subject=subject)
        return token.model_copy(update={"signature": self._signature(token)})

    def check(self, token: Token, job: str, needed: Capability | None = None, subject: str = "") -> None:
        is_signed = hmac.compare_digest(token.signature.encode(), self._signature(token).encode())
        if not is_signed or token.subject != subject:
            raise Refused(f"The capability token of {token.agent!r} is forged.", "All workers must share one key.")
        if token.job != job:
            raise Refused(f"The capability token of {token.agent} belongs to another job.")
        if token.expires < time.time():
            raise Refused(f"The capability token of {token.agent} has expired.", "Start the job again.")
        if needed and needed not in token.capabilities:
            raise Refused(f"The {token.agent} agent lacks the capability {needed}.")

    def _signature(self, token: Token) -> str:
        return hmac.new(self.key, token.model_dump_json(exclude={"signature"}).encode(), "sha256").hexdigest()
