"""Lists the blobs that a job still needs: to go on, or to be shown, approved, verified and replayed."""

from pforge.messaging import amp
from pforge.orchestrator.state import PuzzleState
from pforge.records.request import Request
from pforge.snapshots.tree import Tree
from pforge.storage.store import Store, load


def blobs_of_request(store: Store, request: Request) -> set[str]:
    contents = (Tree.load(store, digest).blobs(request.kept_back) for digest in request.trees)
    return {*request.trees, *request.earlier_blobs()}.union(*contents)


def trees_of(store: Store, state: PuzzleState) -> list[Tree]:
    """The files that a job was given, and those of a review's base."""
    if not state.opened:
        return []
    return [Tree.load(store, digest) for digest in load(store, Request, state.opened.request).trees]


def blobs_of(store: Store, state: PuzzleState) -> set[str]:
    """The trees of survivors that were never checked count only while the job is open."""
    if not state.opened:
        return set()
    request = load(store, Request, state.opened.request)
    found, trees = {state.opened.request, *blobs_of_request(store, request)}, set[str]()
    for message in (envelope.payload for envelope in state.sent.values()):
        match message:
            case amp.ObsTick():
                found.add(message.observation)
            case amp.SpecChecked():
                found.add(message.verdict.run)
                trees.add(message.tree)
            case amp.PatchApplied() if not state.closed:
                trees.update(message.trees.values())
            case amp.BacktrackCompleted() if message.tree:
                trees.add(message.tree)
            case amp.JobClosed():
                found.update([message.result, message.proof, message.patch, state.completion])
    original = Tree.load(store, request.tree)
    for digest in trees:
        tree = Tree.load(store, digest)
        found.update([digest, *(tree.blob(path) or "" for path in original.differences(tree))])
    return found - {""}
