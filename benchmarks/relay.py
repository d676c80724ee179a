"""A `command:` model that hands each prompt to whoever watches a folder, and prints their answer.

usage: pforge fix --model "command:python benchmarks/relay.py FOLDER"
       python benchmarks/relay.py FOLDER --tokens

A prompt appears as FOLDER/JOB-TURN.prompt, and holds the whole dialogue so far. The relay then waits for
FOLDER/JOB-TURN.answer. JOB is the id of the process that asks, so that no name gives the case away. `--tokens` sums up
the jobs in the folder, as pForge counts a command's tokens.
"""

import os
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

PAUSE = 0.5  # seconds


def relay(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    job = os.getppid()
    name = folder / f"{job}-{len(list(folder.glob(f'{job}-*.prompt'))) + 1}"
    name.write_bytes(sys.stdin.buffer.read())
    name.rename(name.with_suffix(".prompt"))
    answer, seen = name.with_suffix(".answer"), b""
    while os.getppid() == job:
        text = answer.read_bytes() if answer.exists() else b""
        if text and text == seen:  # it is no longer being written
            sys.stdout.buffer.write(text)
            return
        seen = text
        time.sleep(PAUSE)


def count(folder: Path) -> None:
    from pforge.llm.texts import tokens_in

    tokens = Counter[str]()
    for file in [*folder.glob("*.prompt"), *folder.glob("*.answer")]:
        tokens[file.name.partition("-")[0]] += tokens_in(file.read_text(errors="replace"))
    calls, spent = len(list(folder.glob("*.prompt"))), tokens.values()
    print(f"{len(spent)} jobs, {calls} calls; tokens: median {statistics.median(spent):,.0f}, most {max(spent):,}")


if __name__ == "__main__":
    (count if "--tokens" in sys.argv else relay)(Path(sys.argv[1]))
