"""Plants slips in large projects, and gives `pforge fix` five plain runs of the suite and a minute for each.

usage: python benchmarks/large.py FOLDER [--bugs N] [PACKAGE...]

The releases are built in FOLDER and kept there. Tests that fail on a release are deselected.
django-model-utils needs a PostgreSQL on 127.0.0.1 that trusts the user postgres, with its port in POSTGRES_PORT.
"""

import argparse
import ast
import hashlib
import json
import os
import random
import re
import subprocess
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# Each with its source folder, and what its tests need.
PROJECTS = {
    "flask": ("src/flask", ["asgiref", "python-dotenv", "pytest<9"]),
    "markupsafe": ("src/markupsafe", []),
    "jinja2": ("src/jinja2", ["trio"]),
    "attrs": ("src/attr", ["hypothesis", "cloudpickle", "pympler"]),
    "click": ("src/click", []),
    "networkx": ("networkx", ["numpy", "scipy"]),
    "django-model-utils": ("model_utils", ["django<5.2", "pytest-django", "psycopg2-binary", "time-machine<3"]),
}
SWAPS = {
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In,
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.And: ast.Or, ast.Or: ast.And,
}  # fmt: skip
MEMORY = ["prlimit", f"--data={4 << 30}"]
Slip = tuple[str, ast.expr, str]  # its kind, its place and its text


def build(folder: Path, package: str, python: str = sys.executable) -> Path:
    root = folder / package
    if not root.exists():
        download = ["uv", "tool", "run", "-q", "pip", "download", "-q", "--no-deps"]
        subprocess.run([*download, f"--no-binary={package}", "-d", folder, package], check=True)
        with tarfile.open(next(folder.glob(f"{package.replace('-', '?')}-*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
            (folder / archive.getnames()[0].split("/")[0]).rename(root)
        subprocess.run(["uv", "venv", "-q", root / ".venv", "-p", python], check=True)
        wanted = ["-e", root, "pytest", *PROJECTS[package][1]]
        subprocess.run(["uv", "pip", "install", "-q", "--compile-bytecode", "-p", root / ".venv", *wanted], check=True)
    return root


def run_suite(
    root: Path, arguments: list[str], seconds: float, with_cache: bool = False
) -> subprocess.CompletedProcess[str]:
    command = ["timeout", "-s", "KILL", str(seconds), *MEMORY, ".venv/bin/python", "-m", "pytest", "-q", "--tb=no"]
    command += [] if with_cache else ["-p", "no:cacheprovider"]
    return subprocess.run([*command, *arguments], cwd=root, capture_output=True, text=True)


def slips_in(function: ast.FunctionDef) -> Iterator[Slip]:
    names = [one.arg for one in function.args.args if one.arg not in ("self", "cls")]
    for node in (node for statement in function.body for node in ast.walk(statement)):
        if not isinstance(node, ast.expr) or node.lineno != node.end_lineno:
            continue
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            yield (
                "comparison",
                node,
                ast.unparse(ast.Compare(node.left, [SWAPS[type(node.ops[0])]()], node.comparators)),
            )
        elif isinstance(node, ast.BinOp | ast.BoolOp) and type(node.op) in SWAPS:
            yield "operator", node, ast.unparse(type(node)(**{**vars(node), "op": SWAPS[type(node.op)]()}))
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            yield "negation", node, ast.unparse(node.operand)
        elif isinstance(node, ast.Constant) and isinstance(node.value, int):
            yield "constant", node, repr(not node.value if isinstance(node.value, bool) else node.value + 1)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in names[1:]:
            yield "variable", node, names[names.index(node.id) - 1]
        elif isinstance(node, ast.Call) and len(node.args) == 2:
            yield "swapped-arguments", node, ast.unparse(ast.Call(node.func, node.args[::-1], node.keywords))
        elif isinstance(node, ast.Call) and node.keywords:
            yield "lost-keyword", node, ast.unparse(ast.Call(node.func, node.args, node.keywords[:-1]))


def broken_files(root: Path, package: str) -> Iterator[tuple[str, Path, bytes]]:
    """In a seeded order, with the kinds taking turns."""
    kinds: dict[str, list[tuple[Path, Slip]]] = {}
    for file in sorted((root / PROJECTS[package][0]).rglob("*.py")):
        functions = (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.FunctionDef))
        for slip in (slip for one in functions for slip in slips_in(one)) if "tests" not in file.parts else ():
            kinds.setdefault(slip[0], []).append((file, slip))
    chance = random.Random(package)
    while kinds := {kind: some for kind, some in sorted(kinds.items()) if some}:
        for some in kinds.values():
            file, (kind, node, text) = some.pop(chance.randrange(len(some)))
            lines = file.read_bytes().splitlines(keepends=True)
            line = lines[node.lineno - 1]
            lines[node.lineno - 1] = line[: node.col_offset] + text.encode() + line[node.end_col_offset :]
            yield f"{kind} at {file.relative_to(root)}:{node.lineno}", file, b"".join(lines)


def digests(root: Path) -> dict[Path, bytes]:
    files = (file for file in root.rglob("*") if {".venv", ".pforge"}.isdisjoint(file.parts) and file.is_file())
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in files}


def mend(root: Path, arguments: list[str], limit: float, file: Path, original: bytes) -> tuple[str, str]:
    """The verdict, and what pForge has said."""
    before = digests(root)
    command = [sys.executable, "-P", "-m", "pforge", "fix", "--apply", f"--time-limit={limit}", "--output-format=json"]
    database = {"PFORGE_SERVICES": f"localhost:{os.environ.get('POSTGRES_PORT')}", "PFORGE_PASS_ENV": "POSTGRES_PORT"}
    variables = {**os.environ, **(database if "django" in root.name else {})}
    began = time.monotonic()
    done = subprocess.run([*command, "--", *arguments], cwd=root, env=variables, capture_output=True)
    result, seconds = json.loads(done.stdout), time.monotonic() - began
    if result.get("status") == "plausible":  # it is scored all the same
        approve = [sys.executable, "-P", "-m", "pforge", "approve", result["job"]]
        result["applied"] = not subprocess.run(approve, cwd=root, capture_output=True).returncode
    patched = {root / one["path"] for one in result.get("files", [])} if result.get("applied") else set()
    is_harmed = {path for path, _ in before.items() ^ digests(root).items()} != patched
    is_exact = ast.dump(ast.parse(file.read_bytes())) == ast.dump(ast.parse(original))
    verdict = "HARMED" if is_harmed else "exact" if is_exact else "plausible" if patched else result.get("status")
    if patched:
        verdict = "FAILING" if run_suite(root, arguments, limit).returncode else verdict
        subprocess.run([sys.executable, "-P", "-m", "pforge", "undo"], cwd=root, capture_output=True, check=True)
    verdict = "LATE" if verdict in ("exact", "plausible") and seconds > limit else verdict
    said = [one["reason"] for one in result.get("changes", [])] or [result.get("message") or result["error"]]
    return verdict or "error", f"{seconds:5.1f} of {limit:3.0f} s  {'; '.join(said)}"


def without_failures(root: Path) -> list[str]:
    """The pytest arguments that leave out the tests which fail on the release."""
    said = run_suite(root, ["--continue-on-collection-errors"], 3600).stdout
    failing = re.findall(r"(?m)^(?:FAILED|ERROR) (\S+)", said)
    return [f"--deselect={one.partition('[')[0]}" if "::" in one else f"--ignore={one}" for one in failing]


def planted(
    root: Path, package: str, arguments: list[str], bugs: int, plain: float
) -> Iterator[tuple[str, Path, bytes]]:
    """Plant one slip at a time that turns the suite red. Yields its name, its file and the file's right content."""
    for name, file, data in broken_files(root, package):
        original = file.read_bytes()
        file.write_bytes(data)
        try:
            if run_suite(root, [*arguments, "-x"], 3 * plain + 10).returncode:
                yield name, file, original
                bugs -= 1
        finally:
            file.write_bytes(original)
            for stale in file.parent.glob(f"__pycache__/{file.stem}.*"):
                stale.unlink()
        if not bugs:
            return


def measure(root: Path, package: str, bugs: int) -> Iterator[str]:
    arguments = without_failures(root)
    began, plain = time.monotonic(), run_suite(root, arguments, 3600)
    seconds = time.monotonic() - began
    print(f"{package}: {plain.stdout.splitlines()[-1]}", flush=True)
    for name, file, original in planted(root, package, arguments, bugs, seconds) if not plain.returncode else ():
        subprocess.run(["rm", "-rf", root / ".pforge"], check=True)
        verdict, said = mend(root, arguments, 5 * seconds + 60, file, original)
        print(f"  {name:<62}{verdict:<12}{said}", flush=True)
        yield verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="*")
    parser.add_argument("--bugs", type=int, default=10)
    arguments = parser.parse_intermixed_args()
    arguments.folder.mkdir(exist_ok=True)
    verdicts = Counter[str]()
    for package in arguments.packages or PROJECTS:
        verdicts.update(measure(build(arguments.folder.resolve(), package), package, arguments.bugs))
    print(f"mended {verdicts['exact'] + verdicts['plausible']} of {verdicts.total()}:", dict(verdicts))


if __name__ == "__main__":
    main()
