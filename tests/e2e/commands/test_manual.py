"""The manual says what the program does."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from pforge.cli import app
from pforge.cli.repl.grammar import Grammar, options_of, subcommands
from pforge.settings import Settings

TOP = Path(__file__).parents[3]
PAGES = {file: file.read_text() for file in [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]}
ROOT = typer.main.get_command(app)


def lines_of(text):
    return [line for block in re.findall(r"(?s)```sh\n(.*?)```", text) for line in block.splitlines()]


def anchors_of(text):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)}


def test_the_tutorial_runs_as_it_says(tmp_path):
    steps = (
        f"{line}\n[ $? = {''.join(re.findall(r'# exits (.)', line)) or 0} ] || exit {number}"
        for number, line in enumerate(lines_of(PAGES[TOP / "docs/tutorial.md"]), 1)
    )
    who = {f"GIT_{role}_{part}": "tests" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    variables = {**os.environ, **who, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", "\n".join(steps)], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ("rollback" in done.stdout, list(tmp_path.rglob("*.orig"))) == (True, [])


@pytest.mark.parametrize("page", PAGES, ids=lambda file: file.stem)
def test_every_command_and_option_that_a_page_shows_exists_and_its_links_lead_somewhere(page):
    shown = [*lines_of(PAGES[page]), *re.findall(r"`(pforge [^`]*)`", PAGES[page])]
    for text in (found[1] for line in shown if (found := re.search(r"(?:^|\| |bin/)pforge ([a-z].*)", line))):
        command, depth = Grammar(ROOT, TOP, {}).descend(words := shlex.split(text, comments=True))
        options = {word for word in words[: [*words, "--"].index("--")] if word.startswith("-")}
        assert (text, depth > 0, options - options_of(command).keys()) == (text, True, set())
    for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(PAGES[target]), f"{name}#{anchor}"


def test_the_manual_has_every_command_option_and_setting():
    def names(command):
        below = subcommands(command)
        return {*below, *options_of(command), *(name for one in below.values() for name in names(one))}

    manual = " ".join(PAGES.values()).lower().replace("pforge_", "").replace("_", "-")
    settings, reference = {field.alias for field in Settings.model_fields.values()}, PAGES[TOP / "docs/reference.md"]
    for wanted, text in ((settings, manual), (names(ROOT), reference)):
        assert {name for name in wanted if not re.search(rf"(?<![\w-]){name}(?![\w-])", text)} == set()
    assert set(re.findall(r"`(--[\w-]+)", reference)) <= names(ROOT)
