"""Finds stray files: those that an editor, a merge, a file manager or the interpreter left behind."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pforge.records.observation import Observation
from pforge.records.pieces import Piece
from pforge.tidy.manifests import Read
from pforge.validation.protection import ANSWERS

# A pattern for each kind of stray file. Its groups, joined, name the original that the file was made from.
KINDS = {
    r"\.DS_Store|Thumbs\.db|ehthumbs\.db": "a file manager's notes",
    r"\._(.+)": "a file manager's notes",
    r"(.+)\.(?:orig|rej)": "left by a merge or a patch",
    r"(.+)[._](?:BACKUP|BASE|LOCAL|REMOTE)[._]\d+(\.\w+)": "left by a merge",
    r"(.+?)(?:\.(?:bak|BAK|backup|old|save|tmp)|\.~\d+~|~)": "a backup",
    r"(.+)\.(?:bak|backup|old|orig)(\.py)": "a backup",
    r"\.(.+)\.sw[n-p]|#(.+)#": "an editor's working copy",
    r"(.+?)(?:\.[\w-]+)?(\.py)[co]": "compiled bytecode",
    r"(.+?)(?: - Copy| copy| \(copy\)| \([^)]*conflicted copy[^)]*\))(?: \(?\d+\)?)?(\.\w+)?": "a copy",
    r"(?:Copy of )(.+)|(.+?)(?: ?\(\d+\)| \d)(\.py)": "a copy",
}
# These name files in order to leave them out.
EXCLUSIONS = re.compile(r"\.\w*ignore|\.gitattributes|SOURCES\.txt|RECORD")
DATA_FOLDER = re.compile(r"(?i)_?(data|samples?|examples?|resources|assets|static|vendor(ed)?|third_?party)")


def find_strays(files: Sequence[str], read: Read, observation: Observation) -> Iterator[Piece]:
    present = set(files)
    found = {path: litter for path in files if (litter := _kind_of(path)) and not observation.executed.get(path)}
    readers = [path for path in files if path not in found and not EXCLUSIONS.fullmatch(PurePosixPath(path).name)]
    texts = {path: data for path in (readers if found else ()) if b"\0" not in (data := read(path))}
    test_folders = {PurePosixPath(path).parent for path in observation.test_code}
    test_folders -= {PurePosixPath(path).parent for path in observation.editable}
    for path, (kind, original) in found.items():
        file, doubt = PurePosixPath(path), ""
        is_test_data = test_folders.intersection(file.parents[:-1]) or any(map(ANSWERS.fullmatch, file.parts[:-1]))
        if path in observation.test_code or (original and _is_named(file, texts)):
            continue
        if is_test_data:
            doubt = "it lies among the tests, and may be their data"
        elif original and any(map(DATA_FOLDER.fullmatch, file.parts[:-1])):
            doubt = "it lies among data, which may be read by the folder"
        elif original and str(file.parent / original) not in present:
            doubt = _doubt_without(original, file, texts)
        if original and not doubt and not original.endswith(".py"):
            doubt = _doubt_by_suffix(file, texts)
        size = 1 if b"\0" in (data := read(path)) else max(len(data.splitlines()), 1)
        evidence = f"{kind}, and nothing refers to it" if original else kind
        yield Piece(kind="stray", path=path, line=1, name=file.name, evidence=evidence, size=size, doubt=doubt)


def _kind_of(path: str) -> tuple[str, str] | None:
    for pattern, kind in KINDS.items():
        if match := re.fullmatch(pattern, PurePosixPath(path).name):
            return kind, "".join(filter(None, match.groups()))
    return None


def _is_named(file: PurePosixPath, texts: dict[str, bytes]) -> bool:
    name = (file.stem if file.suffix == ".py" else file.name).encode(errors="replace")
    return any(name in data for data in texts.values())


def _doubt_without(original: str, file: PurePosixPath, texts: dict[str, bytes]) -> str:
    """The doubt about a stray file whose original is gone. That of a Python file goes, unless it can be imported."""
    if not original.endswith(".py") or file.suffix == ".py":
        return f"there is no {original} beside it, so it may be the only copy"
    word = re.compile(rb"\b%s\b" % re.escape(original.removesuffix(".py").encode(errors="replace")))
    is_imported = file.suffix == ".pyc" and any(map(word.search, texts.values()))
    return "it may be imported in place of its source" if is_imported else ""


def _doubt_by_suffix(file: PurePosixPath, texts: dict[str, bytes]) -> str:
    suffix = re.compile(rb"""%s["']""" % re.escape(file.suffix.encode(errors="replace")))
    users = (path for path, data in texts.items() if path.endswith(".py") and file.suffix and suffix.search(data))
    return next((f"{path} deals with {file.suffix} files" for path in users), "")
