"""Records what a release leaves in a project and in Redis: `python record.py FOLDER ARCHIVE`.

Run it with that release's interpreter, and with its `tests` folder as PYTHONPATH. FOLDER is made, and its path is
stored in the archive.
"""

import base64
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from fleets import Fleet
from support import BASE, BROKEN, Project

KEPT = ("journal", "causes", "jobs", "blob", "note", "shelf", "format")


def work(project, run):
    """A rejected patch, an applied one, a review, and a proposal that waits. Returns their ids."""
    jobs = {"rejected": run("fix")["job"]}
    run("reject", jobs["rejected"])
    project.write({"tram/fares.py": BROKEN.replace("- fee", "* fee")})
    jobs["applied"] = run("fix", "--apply")["job"]
    jobs["review"] = run("review")["job"]
    tests = "from tram.stops import last\n\n\ndef test_last():\n    assert [last([4, 9, 2]), last([7, 5])] == [2, 5]\n"
    project.write({"tram/stops.py": "def last(stops):\n    return stops[0]\n", "tests/test_stops.py": tests})
    jobs["waiting"] = run("fix")["job"]
    return jobs


def dump(redis):
    read = {
        b"string": lambda key: base64.b64encode(redis.get(key)).decode(),
        b"list": lambda key: [one.decode() for one in redis.lrange(key, 0, -1)],
        b"hash": lambda key: {name.decode(): text.decode() for name, text in redis.hgetall(key).items()},
        b"zset": lambda key: {name.decode(): score for name, score in redis.zrange(key, 0, -1, withscores=True)},
    }
    keys = {key: redis.type(key) for kind in KEPT for key in redis.scan_iter(f"pforge:{kind}*")}
    return {key.decode(): [kind.decode(), read[kind](key)] for key, kind in keys.items()}


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if ".git" in member.name.split("/") else member


def main(folder, archive):
    subprocess.run(["uv", "venv", "-q", folder / "venv"], check=True)
    os.environ.update(VIRTUAL_ENV=str(folder / "venv"), PFORGE_PYTHON=str(folder / "venv/bin/python"))
    subprocess.run(["uv", "pip", "install", "-q", "pytest"], check=True)
    files = {**BASE, ".gitignore": ".env\n", ".env": "DB_PASSWORD=plum4817tart\n"}
    local, sent = (Project(folder / name).write(files).commit() for name in ("local", "sent"))
    # The release took this file for an ordinary one, since another repository ignores it.
    Project(local.root / "vendor").write({".gitignore": "login.txt\n", "login.txt": "fig9034flan\n"}).commit()
    facts = {"local": work(local, lambda *words: local.json(*words)[1])}
    with Fleet(folder, VIRTUAL_ENV=str(folder / "venv")) as fleet:
        fleet.worker()
        facts["sent"] = work(sent, lambda *words: fleet.json(*words, "--broker", fleet.url, cwd=sent.root))
        facts["redis"] = dump(fleet.hub.redis)
    (folder / "facts.json").write_text(json.dumps({**facts, "folder": str(folder)}))
    for project in (local, sent):
        (project.root / ".pforge/events.jsonl").unlink()  # it names the machine
    with tarfile.open(archive, "w:xz") as packed:
        for name in ("local", "sent", "facts.json"):
            packed.add(folder / name, name, filter=anonymous)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
