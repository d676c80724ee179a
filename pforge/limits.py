"""Limits on the size of inputs. `docs/security.md` says what happens beyond each limit."""

from pathlib import Path
from typing import BinaryIO

from pforge.errors import PForgeError

MEGABYTE = 1 << 20
MOST_FILES, DEEPEST_FOLDER = 200_000, 100
LARGEST_SOURCE, LARGEST_PAYLOAD, LARGEST_EVIDENCE = 16 * MEGABYTE, 64 * MEGABYTE, 200 * MEGABYTE
LONG_FILE = 1000  # lines; in a longer file a diff skips the commonest lines, which would take quadratic time


class TooLarge(PForgeError):
    def __init__(self, what: object, limit: int) -> None:
        super().__init__(f"{what} is larger than {limit // MEGABYTE} MB.", "Give a smaller one.")


def read_stream(stream: BinaryIO, what: object, limit: int = LARGEST_PAYLOAD) -> bytes:
    """A pipe or a device has no size to ask for, so the excess is found by reading."""
    if len(data := stream.read(limit + 1)) > limit:
        raise TooLarge(what, limit)
    return data


def read_file(file: Path, limit: int = LARGEST_PAYLOAD) -> bytes:
    with file.open("rb") as stream:
        return read_stream(stream, file, limit)
