"""What is proposed for removal in the corpus's clean releases, and how much planted dead code is found.

usage: python benchmarks/false_pieces.py CORPUS [--seed N] [PACKAGE...]

The finder gets no coverage, so only its reading protects live code. The suite runs once all that is sure has gone.
"""

import argparse
import ast
import base64
import json
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from pforge.api.project import Project
from pforge.api.repair import own_workspace, request_for
from pforge.records.observation import Observation
from pforge.records.pieces import Piece
from pforge.recovery.preparation import equip
from pforge.tidy.false_pieces import find
from pforge.validation.protection import editable

Plant = tuple[str, str, str]  # the sort of plant, its path, and the last part of its name
VERBS = ["merge", "check", "format", "parse", "load", "convert", "build", "get", "is", "to"]
NOUNS = ["rows", "header", "offset", "entry", "legacy", "window", "token", "default", "range", "label"]
MODULES = ["os", "sys", "json", "re", "time", "string", "random", "shutil", "logging", "copy", "os.path"]
NAMES = ["typing.Optional", "collections.OrderedDict", "itertools.chain", "pathlib.Path", "functools.partial"]
STRAYS = ["{}.py.orig", "{}.py.bak", "{}.py.rej", "{}.py~", "{}.pyc", "{} copy.py", ".DS_Store"]
DEPENDENCIES = ["inflection", "cachetools", "toposort", "sortedcontainers"]


def pieces_in(root: Path) -> tuple[list[Piece], list[str]]:
    """With the files that may change."""
    with Project(root, {}) as project:
        request = request_for(project, [])
        with own_workspace(project, request) as workspace:
            tree = workspace.tree(request.tree)
            tests = [path for path in tree.files() if Path(path).match("test_*.py")]
            observation = Observation(tests=[], test_code=tests, editable=editable(tree, tests, []))
            return find(equip(workspace), request.tree, observation, 300), observation.editable


class Planter:
    def __init__(self, root: Path, package: str, sources: list[str], seed: int) -> None:
        self._root, self._random = root, random.Random(f"{package} {seed}")
        self._sources = [path for path in sources if package in Path(path).parts and (root / path).read_text().strip()]
        self._sources = [path for path in self._sources if not path.endswith("/_version.py")]  # a build writes it
        self._names = [f"_{verb}_{noun}" for verb in VERBS for noun in NOUNS]
        text = "".join((root / path).read_text() for path in sources)
        self._names = [name for name in self._random.sample(self._names, len(self._names)) if name not in text]
        self.plants: list[Plant] = []

    def plant(self) -> None:
        for _ in range(2):
            one, two, three, four, five = (self._names.pop() for _ in range(5))
            self._define("function", f"def {one}(value):\n    return [value]\n", one)
            cycle = f"def {two}(n):\n    return {three}(n - 1)\n\n\ndef {three}(n):\n    return n and {two}(n)\n"
            self._define("cycle", cycle, two, three)
            name = f"_{four.title().replace('_', '')}"
            self._define("class", f"class {name}:\n    def get(self):\n        return {five}()\n", name)
            self._define("helper of dead code", f"def {five}():\n    return 0\n", five, path=self.plants[-1][1])
            self._method()
            self._import("import", self._random.choice(MODULES), "import {0}\n")
            self._import("import", self._random.choice(NAMES), "from {1} import {2}\n")
            self._module()
            self._stray()
        if path := self._import("import of dead code", "zlib", "import {0}\n"):
            name = self._names.pop()
            self._define("function", f"def {name}(data):\n    return zlib.crc32(data)\n", name, path=path)
        self._dependency()

    def _body(self, path: str) -> list[ast.stmt]:
        return ast.parse((self._root / path).read_bytes()).body

    def _insert(self, path: str, line: int, text: str) -> None:
        lines = (self._root / path).read_text().split("\n")
        (self._root / path).write_text("\n".join([*lines[:line], text.removesuffix("\n"), *lines[line:]]))

    def _define(self, sort: str, text: str, *names: str, path: str = "") -> None:
        path = path or self._random.choice(self._sources)
        body = self._body(path)
        after = [node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)] or body[-1:]
        self._insert(path, self._random.choice(after).end_lineno or 0, f"\n\n{text}")
        self.plants += [(sort, path, name) for name in names]

    def _method(self) -> None:
        classes = [
            (path, node) for path in self._sources for node in self._body(path) if isinstance(node, ast.ClassDef)
        ]
        classes = [(path, node) for path, node in classes if all(node.name != plant[2] for plant in self.plants)]
        if classes:
            (path, node), name = self._random.choice(classes), self._names.pop()
            indent = " " * node.body[0].col_offset
            self._insert(path, node.end_lineno or 0, f"\n{indent}def {name}(self):\n{indent * 2}return self\n")
            self.plants.append(("method", path, name))

    def _import(self, sort: str, dotted: str, form: str) -> str:
        """Into a file that has imports, and no use for this one."""
        owner, _, last = dotted.rpartition(".")
        bound = last if form.startswith("from") else dotted.partition(".")[0]
        for path in self._random.sample(self._sources, len(self._sources)):
            nodes = list(ast.walk(ast.Module(body := self._body(path), [])))
            taken = {node.id for node in nodes if isinstance(node, ast.Name)}
            taken |= {node.asname or node.name.partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
            imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
            if imports and bound not in taken:
                self._insert(path, imports[0].end_lineno or 0, form.format(dotted, owner, last))
                self.plants.append((sort, path, last))
                return path
        return ""

    def _module(self) -> None:
        path = Path(self._random.choice(self._sources)).with_name(f"{self._names.pop()}.py")
        (self._root / path).write_text('"""Helpers."""\n\nimport math\n\n\ndef area(r):\n    return math.pi * r * r\n')
        self.plants.append(("module", str(path), path.stem))

    def _stray(self) -> None:
        source = Path(self._random.choice(self._sources))
        path = source.with_name(self._random.choice(STRAYS).format(source.stem))
        (self._root / path).write_bytes((self._root / source).read_bytes())
        self.plants.append(("stray", str(path), path.name.rpartition(".")[2]))

    def _dependency(self) -> None:
        name, file = self._random.choice(DEPENDENCIES), self._root / "pyproject.toml"
        subprocess.run(["uv", "pip", "install", "-q", "-p", self._root / ".venv/bin/python", name], check=True)
        text = file.read_text() if file.exists() else ""
        if "\ndependencies = [" in text:
            file.write_text(text.replace("\ndependencies = [", f'\ndependencies = ["{name}", ', 1))
        elif "[project]\n" in text and '"dependencies"' not in text:
            file.write_text(text.replace("[project]\n", f'[project]\ndependencies = ["{name}"]\n'))
        else:
            with (file := self._root / "requirements.txt").open("a") as listing:
                listing.write(f"\n{name}\n")
        self.plants.append(("dependency", file.name, name))


def passes_without(root: Path, pieces: list[Piece]) -> bool:
    for path in {piece.path for piece in pieces}:
        data, cuts = (root / path).read_bytes(), [cut for piece in pieces if piece.path == path for cut in piece.cuts]
        for cut in sorted(cuts, key=lambda cut: -cut.start):
            data = data[: cut.start] + base64.b64decode(cut.data) + data[cut.end :]
        (root / path).write_bytes(data) if cuts else (root / path).unlink()
    command = [root / ".venv/bin/python", "-m", "pytest", "-q", "-x"]
    return subprocess.run(command, cwd=root, capture_output=True).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("packages", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_intermixed_args()
    planted, found, removals = Counter[str](), Counter[str](), 0
    for package in arguments.packages or json.loads((arguments.corpus / "cases.json").read_text())["packages"]:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, "project")
            subprocess.run([arguments.corpus / "corpus.py", "make", package, root], capture_output=True, check=True)
            clean, sources = pieces_in(root)
            for piece in clean:
                print(
                    f"{package}: {'doubts' if piece.doubt else 'removes'} {piece.key}: {piece.doubt or piece.evidence}"
                )
            removals += sum(not piece.doubt for piece in clean)
            (planter := Planter(root, package, sources, arguments.seed)).plant()
            after = pieces_in(root)[0]
            doubts = {(piece.path, piece.name.rpartition(".")[2]): piece.doubt for piece in after}
            for sort, path, name in dict.fromkeys(planter.plants):
                planted[sort] += 1
                found[sort] += (doubt := doubts.get((path, name), "not reported")) == ""
                if doubt:
                    print(f"{package}: misses the planted {sort} {name} in {path}: {doubt}")
            is_green = passes_without(root, [piece for piece in after if not piece.doubt])
            print(f"{package}: the suite {'passes' if is_green else 'FAILS'} without what is sure", flush=True)
    print(*(f"{sort:<22}{found[sort]:>4} of {count}" for sort, count in planted.items()), sep="\n")
    print(f"{removals} removals in the clean releases; found {found.total()} of {planted.total()} planted")


if __name__ == "__main__":
    main()
