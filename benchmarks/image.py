"""Builds the Dockerfile with buildah, and has its worker mend a project. It needs root, buildah and debootstrap.

usage: python benchmarks/image.py FOLDER

No registry is asked: Debian 12 with its own Python stands in for `python:3.12-slim`. FOLDER keeps that base and the
images between runs. The worker shares this machine's network, for a Redis on loopback.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(CHECKOUT / "tests"))

from faults import slipped  # noqa: E402
from fleets import Fleet, logged  # noqa: E402

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# Like the real base, it has `python` and `pip` on the PATH, and lets pip install there.
LIKE_PYTHON_SLIM = "ln -s python3 /usr/bin/python && rm /usr/lib/python3*/EXTERNALLY-MANAGED && apt-get clean"
IN_PLACE = ["--isolation=chroot", "--network=host"]  # buildah's way for a machine that is itself a container


def main(folder: Path) -> None:
    def buildah(*arguments: object) -> str:
        return subprocess.run(
            [*own, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
        ).stdout.strip()

    own = ["buildah", f"--root={folder}/images", f"--runroot={folder}/run", "--storage-driver=vfs"]
    if not (base := folder / "base").exists():
        packages = "--include=python3,python3-pip,ca-certificates"
        subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", base], check=True)
        subprocess.run(["chroot", base, "sh", "-c", LIKE_PYTHON_SLIM], check=True)
        shutil.copy(CERTIFICATES, base / "etc/pip-authorities.crt")  # pip trusts what this machine does
        (base / "etc/pip.conf").write_text("[global]\ncert = /etc/pip-authorities.crt\n")
    if "stand-in" not in buildah("images"):
        buildah("add", container := buildah("from", "scratch"), base, "/")
        buildah("config", "--env=PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        buildah("commit", "--rm", container, "stand-in")
    print(buildah("build", *IN_PLACE, "--pull-never", "--from=localhost/stand-in", "--tag=pforge", CHECKOUT)[-300:])

    container = buildah("from", "--pull-never", "localhost/pforge")
    try:
        with tempfile.TemporaryDirectory() as scratch, Fleet(Path(scratch)) as fleet:
            slipped(fleet.folder / "projects", 0).commit()
            inside = [*own, "run", *IN_PLACE, "--cap-drop=ALL", f"--volume={scratch}/projects:/projects:ro"]
            inside += [f"--env=PFORGE_BROKER_URL={fleet.url}", container, "--"]
            worker = fleet.spawn([*inside, "pforge", "worker", "--name=image@here"])
            worker.name = "image@here"
            fleet.joined(worker)
            result = fleet.fix("/projects/tram0")
            print(worker.said(), result if isinstance(result, str) else f"{result['status']} under {result['sandbox']}")
            assert (result["status"], len(logged(worker, "job_ended"))) == ("fixed", 1), result
            subprocess.run([*inside, "sh", "-c", "id && celery -A pforge inspect ping -t 10 -d image@here"], check=True)
    finally:
        buildah("rm", container)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
