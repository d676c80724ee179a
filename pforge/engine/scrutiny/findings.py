"""What scrutiny reports."""

from __future__ import annotations

from typing import NamedTuple


class Finding(NamedTuple):
    """A feature of a patch. The fitted table says how much it speaks for or against the patch."""

    name: str
    value: float
    doubt: str = ""  # a sentence that lets the user check it
