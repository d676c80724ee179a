"""Runs `pforge fix` on a manifest's cases, and records each search's suspects and survivors for the fits.

usage: python benchmarks/learning/record.py CORPUS JOBS [--manifest FILE] [--name NAME] [--time-limit S]

CORPUS holds the corpus's tools. JOBS keeps each job's store, and a case that has one there is not run again.
The records go to `records/NAME.jsonl.gz` and hold no code. JOBS/NAME.txt shows the survivors that want a label.
"""

import argparse
import contextlib
import gzip
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import searches
from truth import Truth

from pforge.orchestrator.journal import Journal
from pforge.orchestrator.state import PuzzleState, Round
from pforge.planning import selection, trust
from pforge.records.observation import Observation
from pforge.results import confidence
from pforge.snapshots.tree import Tree
from pforge.storage.local import LocalStore
from pforge.storage.store import load

FAMILIES = ("history", "seeded", "multi", "regression")
Row = dict[str, Any]


def run(corpus: Path, manifest: Path, case: str, jobs: Path, seconds: int) -> None:
    """Each core takes one case, which keeps the cores busier than one case on all of them."""
    with tempfile.TemporaryDirectory() as folder:
        project, store = Path(folder, "project"), jobs / f"{case}.running"
        subprocess.run([corpus / "corpus.py", "make", "--manifest", manifest, case, project], check=True)
        command = [sys.executable, "-P", "-m", "pforge", "fix", project, "--jobs", "1", "--cache-dir", store]
        done = subprocess.run([*command, "--time-limit", str(seconds)], capture_output=True)
        (store / "report.txt").write_bytes(done.stdout + done.stderr)
        store.rename(jobs / case)


class Job:
    def __init__(self, store: LocalStore, clean: dict[str, bytes]) -> None:
        self._store, self._clean = store, clean
        self.state: PuzzleState = Journal(store).state(next(iter(store.jobs())))
        self.unsure: dict[str, str] = {}  # the survivors that may be right without being exact, each with its diff

    def _read(self, round_: Round, path: str) -> bytes:
        return self._store.get(Tree.load(self._store, round_.tree).entries[path].content)

    def truth(self, round_: Round, paths: set[str]) -> Truth:
        return Truth({path: self._read(round_, path) for path in paths}, self._clean)

    def round(self, round_: Round, faulty_paths: set[str]) -> Row:
        suspects = load(self._store, Observation, round_.observation).suspects
        truth = self.truth(round_, faulty_paths | {edit.path for one in round_.survivors() for edit in one.edits})
        kinds = [(json.dumps(_rounded(one.evidence)), truth.is_faulty(one.path, one.line)) for one in suspects]
        counts = Counter(kinds)
        kind_at = {(one.path, (one.line, one.column)): kind for one, kind in zip(suspects, kinds, strict=True)}
        rows = []
        for survivor in (one for one in round_.survivors() if one.site and one.op_id in round_.scrutiny):
            scrutiny = round_.scrutiny[survivor.op_id]
            files = {edit.path: self._read(round_, edit.path) for edit in survivor.edits}
            for edit in survivor.edits:
                files[edit.path] = edit.applied_to(files[edit.path])
            is_exact = truth.is_step(files) if survivor.leaves or round_.path else truth.is_whole(files)
            is_refuted = survivor.op_id in round_.refuted()
            if not (is_exact or survivor.leaves or is_refuted):
                self.unsure[survivor.op_id] = truth.diff(files)
            rows.append(
                {
                    "id": survivor.op_id,
                    "suspect": list(counts).index(kind_at[survivor.edit.path, survivor.site]),
                    "features": _rounded(trust.features(survivor, scrutiny)),
                    "doubts": sorted(scrutiny.doubts),
                    "exact": is_exact,
                    "refuted": is_refuted,
                    "chance": round(selection.chance(round_, survivor), 3),
                }
            )
        listed = [[json.loads(evidence), count, is_faulty] for (evidence, is_faulty), count in counts.items()]
        return {"depth": len(round_.path), "suspects": listed, "survivors": rows}

    def offered(self) -> list[str]:
        """The repairs of the job's patch, if that turned the suite green."""
        is_green = self.state.patches and not self.state.patches[-1].verdict.remaining
        return [repair.survivor.op_id for repair in confidence.repairs_of(self.state)] if is_green else []

    def contrasts(self) -> list[list[Any]]:
        """Pairs of survivors, on how many inputs they were compared, and whether they differed."""
        return [
            [repair.survivor.op_id, rival.op_id, contrast.inputs, bool(contrast.input)]
            for repair in confidence.repairs_of(self.state)
            for rival, contrast in repair.contrasts
        ]


def _rounded(features: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in sorted(features.items()) if round(value, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("--manifest", type=Path)
    parser.add_argument("--name", default="public")
    parser.add_argument("--time-limit", type=int, default=30, help="0 runs nothing, and records what JOBS has")
    parser.add_argument("--at-once", type=int, default=os.cpu_count(), help="cases")
    parser.add_argument("--families", nargs="+", default=FAMILIES, help="to run")
    arguments = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.append(str(arguments.corpus))
    path, jobs = arguments.manifest or arguments.corpus / "cases.json", arguments.jobs / arguments.name
    manifest, projects = importlib.import_module("manifest").load(path), importlib.import_module("projects")
    cases = [case for case in manifest.cases.values() if case.family in FAMILIES]
    jobs.mkdir(parents=True, exist_ok=True)
    quickest = sorted(cases, key=lambda case: case.release.seconds)  # so that a run which is stopped has the most
    due = [
        case.id
        for case in quickest
        if case.family in arguments.families and arguments.time_limit and not (jobs / case.id).exists()
    ]
    with ThreadPoolExecutor(arguments.at_once) as pool:
        list(pool.map(lambda case: run(arguments.corpus, path, case, jobs, arguments.time_limit), due))
    rows, questions, labels = [], [], searches.labels()
    for case in (case for case in cases if (jobs / case.id).exists()):
        (folder,) = (one for one in (jobs / case.id).iterdir() if one.is_dir())
        with contextlib.closing(LocalStore(folder)) as store:
            job = Job(store, projects.clean_tree(case.release, manifest.sha256))
            paths = {edit.path for edit in case.edits}
            rounds = [job.round(round_, paths) for round_ in job.state.rounds if round_.tick]
            facts = {"case": case.id, "family": case.family, "package": case.release.package}
            rows.append({**facts, "rounds": rounds, "contrasts": job.contrasts(), "offered": job.offered()})
            if asked := {key: diff for key, diff in job.unsure.items() if f"{case.id} {key}" not in labels}:
                questions.append(f"##### {case.id}: the true fix\n{job.truth(job.state.rounds[0], paths).fix()}")
                questions += [f"=== {case.id} {key}\n{diff}" for key, diff in asked.items()]
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    (searches.RECORDS / f"{arguments.name}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    (arguments.jobs / f"{arguments.name}.txt").write_text("".join(questions))


if __name__ == "__main__":
    main()
