"""The project's own linters and type checker, and the commands that it names."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from pforge.sandbox.launch import bundled_ruff
from pforge.settings import CheckName
from pforge.validation.flaws import Asker, Check, Flaw, Unusable

# A tool -> the files that configure it, each with the words that it must hold for that.
CONFIGURED = {
    "ruff": {"ruff.toml": "", ".ruff.toml": "", "pyproject.toml": r"^\[tool\.ruff"},
    "flake8": {".flake8": "", "setup.cfg": r"^\[flake8]", "tox.ini": r"^\[flake8]"},
    "mypy": {"mypy.ini": "", ".mypy.ini": "", "pyproject.toml": r"^\[tool\.mypy", "setup.cfg": r"^\[mypy]"},
}
COMPLAINT = re.compile(r"(?m)^(?:\./)?(.+?\.pyi?):(\d+):(?:\d+:)* (?!note:)(?:error: )?(.+)$")


def configured(texts: Mapping[str, str]) -> list[str]:
    def is_in(path: str, words: str) -> bool:
        return path in texts and bool(re.search(words, texts[path], re.MULTILINE))

    return [tool for tool, files in CONFIGURED.items() if any(is_in(path, words) for path, words in files.items())]


def ruff_command(python: str, packages: Mapping[str, str]) -> list[str]:
    """The project's own Ruff if it has one, else pForge's."""
    return [python, "-m", "ruff"] if "ruff" in packages else [bundled_ruff()]


def linters(
    ask: Asker, tools: Sequence[str], changed: Mapping[str, Sequence[str]], sources: Collection[str]
) -> Iterator[Check]:
    """`changed` has the changed Python files that each tree has. Types are checked only in `sources`."""
    python, packages = ask.engine.confinement.placement.python, ask.engine.versions["packages"]
    ruff = ["check", "--no-cache", "--no-fix", "--force-exclude", "--output-format=concise", "--quiet"]
    commands: dict[str, tuple[CheckName, list[str]]] = {
        "ruff": ("lint", [*ruff_command(python, packages), *ruff]),
        "flake8": ("lint", [python, "-m", "flake8", "--format=default", "--color=never", "--jobs=1"]),
        "mypy": ("types", [python, "-m", "mypy", "--no-pretty", "--no-color-output", "--cache-dir=/dev/null"]),
    }

    moved = set.symmetric_difference(*map(set, changed.values())) if len(changed) > 1 else set()

    def identity(path: str, text: str) -> str:
        """Ignore numbers, and the path of a file that may have been renamed, so that old complaints stay old."""
        return ("" if path in moved else path) + re.sub(r"\d+", "", text)

    def flaws(tool: str, tree: str) -> list[Flaw]:
        if not (paths := [f"./{path}" for path in changed[tree] if tool != "mypy" or path in sources]):
            return []
        done = ask.command(tree, [*commands[tool][1], *paths])
        found = COMPLAINT.findall(done["output"])
        if done["code"] and not found:
            raise Unusable(_last_words(done["output"]))
        return [Flaw(identity(path, text), path, int(line), f"{tool}: {text}") for path, line, text in found]

    for tool in (tool for tool in tools if tool in packages or tool == "ruff"):
        yield Check(commands[tool][0], tool, functools.partial(flaws, tool), steady=True)


def command_check(ask: Asker, command: str) -> Check:
    def flaws(tree: str) -> list[Flaw]:
        done = ask.command(tree, ["/bin/sh", "-c", command])
        text = f"`{command}` exits with {done['code']}: {_last_words(done['output'])}".removesuffix(": ")
        return [Flaw(command, "", 0, text)] if done["code"] else []

    return Check("commands", f"`{command}`", flaws)


def _last_words(output: str) -> str:
    return " ".join(line.strip() for line in output.strip().splitlines()[-2:])[-300:]
