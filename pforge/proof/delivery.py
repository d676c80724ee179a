"""Writes a closed job's proof and patch, or its review report, to files on this machine."""

from pathlib import Path

from pforge.messaging.amp import JobClosed
from pforge.records.results import FixResult, Result
from pforge.records.reviews import ReviewResult
from pforge.storage.files import write_atomically
from pforge.storage.store import Store, load


def deliver(store: Store, closed: JobClosed, folder: Path) -> Result:
    if closed.review:
        return _deliver_review(load(store, ReviewResult, closed.result), folder)
    result = load(store, FixResult, closed.result)
    if not closed.patch:
        return result
    proof, patch = folder / "proofs" / f"{result.job}.json", folder / "patches" / f"{result.job}.diff"
    for file, digest in ((proof, closed.proof), (patch, closed.patch)):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, store.get(digest))
    return result.model_copy(update={"proof": str(proof), "patch": str(patch)})


def _deliver_review(result: ReviewResult, folder: Path) -> ReviewResult:
    """The first delivery also replaces report.json, and adds a line to progress.jsonl."""
    report_file = folder / "reviews" / f"{result.job}.json"
    result = result.model_copy(update={"report": str(report_file)})
    if not report_file.exists():
        report_file.parent.mkdir(parents=True, exist_ok=True)
        for file in (report_file, folder / "report.json"):
            write_atomically(file, result.model_dump_json(indent=1).encode())
        line = result.model_dump_json(include={"version", "job", "project", "decision", "score", "step", "report"})
        with open(folder / "progress.jsonl", "ab", buffering=0) as progress:
            progress.write(f"{line}\n".encode())
    return result
