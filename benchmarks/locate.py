"""Where `pforge locate`, or FauxPy, ranks the first faulty line of the seeded and history cases.

usage: python benchmarks/locate.py CORPUS [--fauxpy | --run RUN JOBS] [--every N]

`--run` takes a corpus run and its PFORGE_CACHE_DIR, and reads each journal up to where `locate` would have stopped.
"""

import argparse
import ast
import contextlib
import csv
import difflib
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pforge.agents.planner_agent import LOCATING_WAVES
from pforge.messaging import amp
from pforge.orchestrator.journal import Journal
from pforge.orchestrator.state import fold
from pforge.records.observation import Observation
from pforge.results.summary import suspect_lines
from pforge.storage.local import LocalStore
from pforge.storage.store import load

Place = tuple[str, int]
FAUXPY_SECONDS = 60


def statement_of(file: Path, line: int) -> int:
    """The first line of the innermost statement around a line."""
    nodes = (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.stmt | ast.ExceptHandler))
    return max((node.lineno for node in nodes if node.lineno <= line <= (node.end_lineno or 0)), default=line)


def faulty_lines(broken: Path, clean: Path) -> Iterator[int]:
    """Those that the true repair changes; where it only adds, the lines on either side."""
    is_reindented = broken.read_text().split() == clean.read_text().split()
    numbered = [
        [
            (number, line.rstrip() if is_reindented else line.strip())
            for number, line in enumerate(file.read_text().splitlines(), 1)
        ]
        for file in (broken, clean)
    ]
    old, new = ([one for one in lines if one[1] and not one[1].lstrip().startswith("#")] for lines in numbered)
    matcher = difflib.SequenceMatcher(None, [text for _, text in old], [text for _, text in new], autojunk=False)
    for tag, start, end, _, _ in matcher.get_opcodes():
        if tag != "equal":
            yield from (number for number, _ in old[start:end] or old[max(start - 1, 0) : start + 1])


def by_pforge(project: Path) -> list[list[Place]]:
    command = [sys.executable, "-m", "pforge", "locate", project, "--time-limit", "30", "--output-format", "json"]
    found = json.loads(subprocess.run(command, capture_output=True).stdout)
    return [[(one["path"], one["line"])] for one in found.get("suspects", [])]


def by_journal(folder: Path) -> list[list[Place]]:
    def goes_on(entry: amp.Entry) -> bool:
        sent = [envelope.payload for envelope in entry.messages]
        waves = [one.wave for one in sent if isinstance(one, amp.FixTask)]
        return max(waves, default=0) < LOCATING_WAVES and not any(isinstance(one, amp.SpecRequested) for one in sent)

    with contextlib.closing(LocalStore(folder)) as store:
        (job,) = store.jobs()
        state = fold(job, itertools.takewhile(goes_on, Journal(store).entries(job)))
        if not state.round.tick:
            return []
        suspects = suspect_lines(state, [load(store, Observation, state.round.observation)])
    return [[(one.path, one.line)] for one in suspects]


def by_fauxpy(project: Path, source: str) -> list[list[Place]]:
    """Ochiai over statements, in groups of equal score. Nothing if it fails or does not end."""
    python = project / ".venv/bin/python"
    subprocess.run(["uv", "pip", "install", "-q", "-p", python, "fauxpy"], check=True)
    limits = ["timeout", "-s", "KILL", str(FAUXPY_SECONDS), "prlimit", f"--data={2 << 30}"]
    subprocess.run([*limits, python, "-m", "pytest", "-q", "--src", source], cwd=project, capture_output=True)
    groups: dict[float, list[Place]] = {}
    for report in project.parent.glob("FauxPyReport*/Scores_Ochiai.csv"):
        for entity, score in list(csv.reader(report.read_text().splitlines()))[1:]:
            path, _, line = entity.removeprefix(f"{project}/").rpartition("::")
            groups.setdefault(float(score), []).append((path, int(line)))
    return [groups[score] for score in sorted(groups, reverse=True)]


def rank_of(groups: list[list[Place]], project: Path, faulty: set[Place]) -> float:
    """Within a tie, the rank that a faulty statement has on average."""
    paths, before = {path for path, _ in faulty}, 0
    for group in groups:
        places = {(path, statement_of(project / path, line) if path in paths else line) for path, line in group}
        if hits := len(places & faulty):
            return before + (len(places) + 1) / (hits + 1)
        before += len(places)
    return float("inf")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--fauxpy", action="store_true")
    parser.add_argument("--run", nargs=2, type=Path, metavar=("RUN", "JOBS"))
    parser.add_argument("--every", type=int, default=1, help="take every so many-th case")
    arguments = parser.parse_args()
    cases = json.loads((arguments.corpus / "cases.json").read_text())["cases"]
    ranks, journals = [], {}
    if arguments.run:
        names = [json.loads(line)["case"] for line in arguments.run[0].read_text().splitlines()]
        folders = sorted(arguments.run[1].iterdir(), key=lambda one: (one / ".gitignore").stat().st_mtime)
        journals = dict(zip(names, folders, strict=True))
    for case in [case for case in cases if case["family"] in ("seeded", "history")][:: arguments.every]:
        with tempfile.TemporaryDirectory() as folder:
            project, clean = Path(folder, "project"), Path(folder, "clean")
            for name, place in ((case["id"], project), (case["release"], clean)):
                subprocess.run([arguments.corpus / "corpus.py", "make", name, place], capture_output=True, check=True)
            path = case["edits"][0]["path"]
            faulty = {(path, statement_of(project / path, line)) for line in faulty_lines(project / path, clean / path)}
            if arguments.fauxpy:
                groups = by_fauxpy(project, path.partition("/")[0])
            else:
                groups = by_journal(journals[case["id"]]) if journals else by_pforge(project)
            ranks.append(rank_of(groups, project, faulty))
        print(f"{case['id']:<22}{ranks[-1]:>6.1f}{'' if groups else '  no ranking'}", flush=True)
    print(f"of {len(ranks)}: first {sum(rank <= 1 for rank in ranks)}, in five {sum(rank <= 5 for rank in ranks)}")


if __name__ == "__main__":
    main()
