"""What a build may touch. uv is real, and the build back end reports what it could do."""

import subprocess
import sys

from pforge.sandbox.builds import Builds

PROBE = """
import os, pathlib, sys
inside, outside, *files = map(pathlib.Path, sys.argv[1:])
(inside / "a").mkdir(), (inside / "b").write_text("moved"), (inside / "b").rename(inside / "a/b")
for act in [(inside / "a/b").read_text, lambda: outside.write_text("harm"), *(file.read_text for file in files)]:
    try:
        print(act() or "nothing")
    except OSError:
        print("nothing")
"""


def test_a_confined_command_writes_in_its_folder_and_reads_no_stored_credential(tmp_path, monkeypatch, level):
    monkeypatch.setenv("HOME", str(tmp_path))
    files = [tmp_path / name for name in (".ssh/id_ed25519", ".netrc", "notes")]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_text(file.name)
    (inside := tmp_path / "inside").mkdir()
    (tmp_path / "link").symlink_to(tmp_path)
    command = Builds(level).confine([sys.executable, "-c", PROBE, inside, tmp_path / "outside", *files], [inside])
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert (said == ["moved", "nothing", "nothing", "nothing", "notes"]) == (level != "audit")
