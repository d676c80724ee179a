"""Rewrites one file of each clean release in a foreign style, and asks whether it is found as a misfit.

usage: python benchmarks/misfits.py CORPUS [--seed N]

A release with fewer than four source files is left out, as is a style that changes under a fifth of a file's lines.
"""

import argparse
import ast
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pforge.api.project import Project
from pforge.api.repair import own_workspace, request_for
from pforge.records.pieces import Piece
from pforge.recovery.preparation import equip
from pforge.tidy.misfits import find
from pforge.validation.protection import editable


def formatted(option: str) -> Callable[[str], str]:
    options = ["--isolated", "--config=format.quote-style='preserve'", f"--config={option}"]
    command = [sys.executable, "-m", "ruff", "format", *(options[::2] if "quote" in option else options), "-"]
    return lambda text: subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def other_quotes(text: str) -> str:
    usual = text.replace('"""', "").count('"') > text.count("'")
    return formatted(f"format.quote-style='{'single' if usual else 'double'}'")(text)


STYLES: dict[str, Callable[[str], str]] = {
    "other quotes": other_quotes,
    "tabs": formatted("format.indent-style='tab'"),
    "two spaces": formatted("indent-width=2"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "cramped": lambda text: re.sub(r" ([-+*<>=!]?=|[-+*<>]) ", r"\1", text).replace(", ", ","),
    "padded": lambda text: re.sub(r"\(([^()\n]+)\)", r"( \1 )", text),
    "trailing spaces": lambda text: re.sub(r"(?m)([:),])$", r"\1  ", text),
    "machine-written": lambda text: ast.unparse(ast.parse(text)) + "\n",
}


def misfits_in(root: Path) -> tuple[list[Piece], list[str]]:
    with Project(root, {}) as project:
        request = request_for(project, [])
        with own_workspace(project, request) as workspace:
            tree = workspace.tree(request.tree)
            sources = editable(tree, [path for path in tree.files() if Path(path).match("test_*.py")], [])
            return find(equip(workspace), request.tree, sources, None), sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    planted, found = Counter[str](), Counter[str]()
    for package in json.loads((arguments.corpus / "cases.json").read_text())["packages"]:
        with tempfile.TemporaryDirectory() as folder:
            root, chance = Path(folder, "project"), random.Random(f"{package} {arguments.seed}")
            subprocess.run([arguments.corpus / "corpus.py", "make", package, root], capture_output=True, check=True)
            clean, sources = misfits_in(root)
            print(*(f"{package}: as released, {one.path}: {one.evidence}\n" for one in clean), sep="", end="")
            fitting = sorted(set(sources) - {one.path for one in clean})
            paths = [path for path in fitting if package in path and (root / path).read_text().count("\n") > 60]
            for name, rewrite in STYLES.items() if len(sources) > 3 and paths else ():
                file = root / (path := chance.choice(paths))
                lines = (text := file.read_text()).split("\n")
                if len(set((foreign := rewrite(text)).split("\n")) - set(lines)) * 5 < len(set(lines)):
                    continue
                file.write_text(foreign)
                is_found = any(one.path == path for one in misfits_in(root)[0])
                file.write_text(text)
                planted[name] += 1
                found[name] += is_found
                print(f"{package}: misses {name} in {path}\n" * (not is_found), end="", flush=True)
    print(*(f"{name:<18}{found[name]:>3} of {count}" for name, count in planted.items()), sep="\n")
    print(f"found {found.total()} of {planted.total()}")


if __name__ == "__main__":
    main()
