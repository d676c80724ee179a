"""Hands over a job's result, with its proof and its patch as files on this machine."""

from pathlib import Path

from pforge.messaging.amp import JobClosed
from pforge.messaging.results import FixResult
from pforge.storage.files import write_atomically
from pforge.storage.store import Store, load


def deliver(store: Store, closed: JobClosed, folder: Path) -> FixResult:
    result = load(store, FixResult, closed.result)
    if not closed.patch:
        return result
    proof, patch = folder / "proofs" / f"{result.job}.json", folder / "patches" / f"{result.job}.diff"
    for file, digest in ((proof, closed.proof), (patch, closed.patch)):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, store.get(digest))
    return result.model_copy(update={"proof": str(proof), "patch": str(patch)})
