"""Finds the false pieces of a tree: code and dependencies that nothing needs, and stray files."""

import functools
import posixpath
import sys
from collections.abc import Callable, Sequence

from pforge.engine.protocol import replies, requests
from pforge.errors import PForgeError
from pforge.records.observation import Observation
from pforge.records.pieces import Piece
from pforge.sandbox.workspace import Workspace
from pforge.snapshots.tree import matches
from pforge.tidy.manifests import Read, excused_files, library_folders
from pforge.tidy.strays import find_strays
from pforge.tidy.unused_dependencies import declarations, pieces_of

UNUSED = {
    "module": "nothing imports it or names it",
    "import": "its module never uses the name, and no other takes it from there",
    "function": "nothing calls it or names it",
    "class": "nothing uses it or names it",
}
MOST_NAMED = 3


def find(workspace: Workspace, tree: str, observation: Observation, seconds: float) -> list[Piece]:
    """Raises PForgeError if the project cannot be read in so many seconds."""
    snapshot = workspace.tree(tree)

    def ask(request: requests.Unused) -> replies.Unused | None:
        with workspace.engine(tree) as engine:
            return engine.unused(**request)

    read, files = functools.partial(workspace.read, snapshot), snapshot.files()
    # What git ignores can use the code around it too, as local settings and generated modules do.
    folders = {posixpath.dirname(path) for path in files if path.endswith(".py")}
    ignored = [path for path, entry in snapshot.entries.items() if entry.ignored and entry.kind == "file"]
    local = [path for path in ignored if path.endswith(".py") and posixpath.dirname(path) in folders]
    protect = workspace.request.settings.protect
    return among({"tree": tree, "seconds": seconds}, files, read, ask, observation, protect, local)


def among(
    task: requests.Request,
    files: Sequence[str],
    read: Read,
    ask: Callable[[requests.Unused], replies.Unused | None],
    observation: Observation,
    protect: Sequence[str] = (),
    ignored: Sequence[str] = (),
) -> list[Piece]:
    """`ask` puts a request to the engine, which also reads the `ignored` files."""
    files = sorted(files)
    strays = [piece for piece in find_strays(files, read, observation) if not matches(piece.path, protect)]
    litter, leaving = {piece.path for piece in strays}, {piece.path for piece in strays if not piece.doubt}
    declared = declarations(files, read)
    answer = ask(
        {
            **task,
            "files": [path for path in [*files, *ignored] if path not in leaving],
            "editable": [path for path in observation.editable if path not in litter and not matches(path, protect)],
            "executed": observation.executed,
            "libraries": library_folders(files, read),
            "excused": excused_files(files, read),
            "standard": sorted(sys.stdlib_module_names),
            "dependencies": sorted({entry.name for entry in declared}),
        }
    )
    if answer is None:
        raise PForgeError("The time ran out while looking for unused code.", "Allow more with --time-limit.")
    found = answer["pieces"]
    code = [Piece.model_validate({**piece, "needs": [], "evidence": ""}) for piece in found]
    pieces = []
    for piece, links in zip(code, found, strict=True):
        evidence = _evidence(piece, [code[index] for index in links["users"]])
        needs = sorted({code[index].key for index in links["needs"]} - {piece.key})
        pieces.append(piece.model_copy(update={"evidence": evidence, "needs": needs}))
    dependencies = pieces_of(declared, answer["dependencies"], code, read)
    pieces += (piece for piece in dependencies if not matches(piece.path, protect))
    return sorted([*pieces, *strays], key=lambda piece: (piece.path, piece.line, piece.key))


def _evidence(piece: Piece, users: Sequence[Piece]) -> str:
    if not users:
        return UNUSED[piece.kind]
    names = list(dict.fromkeys(f"the import in {user.path}" if user.kind == "import" else user.name for user in users))
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return f"only unused code refers to it: {', '.join(names[:MOST_NAMED])}{more}"
