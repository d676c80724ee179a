"""Extracts the entities of a request: paths, job ids, git refs and a time limit."""

import re
from typing import NamedTuple

TOKEN = re.compile(r"`[^`\n]+`|\"[^\"\n]+\"|(?:[^\s,;\[]|\[[^\]\n]*\]|\[)+")
FILE = re.compile(r"[\w*.~/\\@+-]*\.(?:py[iwx]?|toml|txt|cfg|ini|md|rst|json|ya?ml|lock|ipynb|xml|in)", re.IGNORECASE)
FOLDER = re.compile(r"[\w*.~@+-]*/[\w*.~/@+-]*|\.venv")
TEST = re.compile(r"[\w./-]+::\w.*|(?:test_\w+|Test[A-Z]\w+)(?:\[.*\])?")
NOT_A_FOLDER = re.compile(r"(?i)/|w/o?|and/or|ci/cd|y/n|yes/no|n/a|i/o|b/c|pass/fail|red/green|[\d/]+")
LINE = re.compile(r"(?<=\w)(?::\d+){1,2}$")
HEX = re.compile(r"[0-9a-f]{3,40}|[0-9a-f]{8}(?:-[0-9a-f]{1,12}){1,4}", re.IGNORECASE)
REF = re.compile(
    r"(?:HEAD|head(?=[~^])|main|master|develop|trunk)(?:[~^]\d*)*|v\d[\w.-]*"
    r"|(?:origin|upstream|release|feature|feat|hotfix|bugfix)/[\w./-]*\w"
)
NAME = re.compile(r"\w[\w./~^@{}-]*")
BEFORE_JOB = re.compile(r"\b(?:job|proposal|patch|id|run|approve|undo|explain|accept|apply|revert)$")
BEFORE_BASE = re.compile(
    r"(?:\b(?:against|vs|versus|since|base|baseline|base is|(?:compared?|relative)(?: \w+)? (?:to|with))|--base)"
    r"(?: the)?(?: (?:branch|tag|commit|ref))?$"
)
BEFORE_FOLDER = re.compile(r"\b(?:in|under|inside|within)$")
CONTAINERS = {"folder", "directory", "dir", "package", "module"}
USUAL_FOLDERS = {"src", "lib", "app", "tests", "scripts"}
UNITS = {"s": 1, "m": 60, "h": 3600}
AMOUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10, "fifteen": 15}
AMOUNTS |= {"twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
DURATION = re.compile(
    rf"(?<![\w./~-])(?P<half>half )?(?:(?P<digits>\d{{1,6}}(?:\.\d+)?)[ -]?|(?P<word>{'|'.join(AMOUNTS)})[ -])"
    r"(?P<unit>s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)(?![\w/]|\.\w| ago| opinion| look| pair)"
    r"|(?:--)?time[ -]?(?:limit|out)(?: of|:)?[ =](?P<bare>\d{1,6}(?:\.\d+)?)(?![\w.]| ?(?:[smh]\b|sec|min|hour))",
    re.IGNORECASE | re.ASCII,
)
NOT_A_LIMIT = re.compile(r"(?i)\b(?:last|past|been(?: \w+)?(?: for)?|spent|took|takes|have|got|after|every|wait) $")


class Targets(NamedTuple):
    text: str  # the request, with its entities replaced by <PATH>, <TEST>, <JOB>, <REF> and <TIME>
    paths: list[str]
    jobs: list[str]
    base: str
    time_limit: float | None


def targets_in(request: str, common: frozenset[str]) -> Targets:
    """A `common` word is never taken for a name, as "this" would be in "this folder"."""
    text, time_limit = _without_time(re.sub(r"(?<=--base)=|(?<=\w)\.{2,3}(?=HEAD)", " ", request))
    tokens = TOKEN.findall(text)
    found: dict[str, list[str]] = {role: [] for role in ("PATH", "TEST", "JOB", "REF")}
    paths, bases, masked = [], [], []
    for index, token in enumerate(tokens):
        name, after = _bare(token), "".join(tokens[index + 1 : index + 2]).lower().strip(".?!")
        before = " ".join(tokens[max(0, index - 5) : index]).lower().rstrip(":.")
        role = _role(name, before, after, name.lower() in common)
        masked.append(token.replace(name, f"<{role}>", 1) if role else token)
        if role:
            found[role].append(name)
        if role in ("PATH", "TEST"):
            paths.append(name)
        if role == "REF" and BEFORE_BASE.search(before):
            bases.append(name)
    # A branch of the user's own is what gets reviewed, unless the request compares with it.
    bases += [ref for ref in found["REF"] if not re.match("feat|hotfix|bugfix|HEAD$", ref)]
    replacements = iter(masked)
    return Targets(
        TOKEN.sub(lambda _: next(replacements), text),
        list(dict.fromkeys(paths)),
        list(dict.fromkeys(job.lower() for job in found["JOB"])),
        bases[0] if bases else "",
        time_limit,
    )


def _bare(token: str) -> str:
    name = token.lstrip("`'\"(#").rstrip("`'\").:?!").removesuffix("'s")
    return LINE.sub("", name)


def _role(name: str, before: str, after: str, is_common: bool) -> str:
    if not name or name.startswith("-") or "://" in name or not name.isprintable():
        return ""
    if TEST.fullmatch(name):
        return "TEST"
    if FILE.fullmatch(name.replace(" ", "_") if name.count(" ") == 1 and "/" in name.split()[0] else name):
        return "PATH"
    if REF.fullmatch(name) and after not in CONTAINERS | {"function", "loop", "problem", "suspect", "culprit"}:
        return "REF"
    if BEFORE_BASE.search(before) and NAME.fullmatch(name) and (not is_common or name in ("staging", "production")):
        is_plain_word = name.isalpha() and before.endswith(("since", "since the"))
        return "" if is_plain_word else "REF"
    if FOLDER.fullmatch(name) and not NOT_A_FOLDER.fullmatch(name):
        return "PATH"
    if _is_job(name, before, is_common):
        return "JOB"
    is_usual = name in USUAL_FOLDERS and (BEFORE_FOLDER.search(before) or after in CONTAINERS or name == "src")
    return "PATH" if is_usual or (after in CONTAINERS and not is_common and name.isidentifier()) else ""


def _is_job(name: str, before: str, is_common: bool) -> bool:
    if BEFORE_JOB.search(before) and not is_common and (name.isdecimal() or HEX.fullmatch(name)):
        return name.isascii()
    if name.isdecimal() and re.search(r"\b(?:line|pr|issue|ticket|request|port|mr)$", before):
        return False
    return bool(HEX.fullmatch(name)) and len(name) >= 4 and any(map(str.isdigit, name))


def _without_time(text: str) -> tuple[str, float | None]:
    for match in DURATION.finditer(text):
        if NOT_A_LIMIT.search(text[: match.start()]) and not re.search(r"(?i)you(?:'ve)? \w+ $", text[: match.start()]):
            continue
        amount = AMOUNTS[match["word"].lower()] if match["word"] else float(match["digits"] or match["bare"])
        seconds = amount * UNITS[(match["unit"] or "s")[0].lower()] / (2 if match["half"] else 1)
        return f"{text[: match.start()]}<TIME>{text[match.end() :]}", seconds or None
    return text, None
