import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys

import psutil
import pytest
import typer
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from pforge.api.dashboard import JobView
from pforge.cli import app
from pforge.cli.repl.completion import CommandCompleter
from pforge.cli.repl.grammar import Grammar
from pforge.cli.repl.session import History
from pforge.reflector.events import RuntimeEvent, resolved
from pforge.reflector.headless import HeadlessReflector
from support import COMMAND, MENDED, gated, wait_for

ROOT = typer.main.get_command(app)


def message(topic, **facts):
    return RuntimeEvent(type="message", source="planner", data={"job": "ab12", "topic": topic, **facts})


ADDED = RuntimeEvent(type="proposal_added", source="summarizer", data={"job": "ab12"})
STARTED = RuntimeEvent(type="task_started", source="fixer", data={"job": "ab12"})
RED, UNFIXED = message("OBS.TICK", gaps=2), message("JOB.CLOSED", status="unfixed")


@pytest.mark.parametrize(
    ("events", "prompt"),
    [
        ([], "pforge > "),
        ([ADDED, resolved("cd34", "undone")], "pforge [2 proposals] > "),
        ([ADDED, resolved("ab12", "applied")], "pforge > "),
        ([ADDED, STARTED], "pforge [fixer...] > "),
        ([STARTED, RED, UNFIXED], "pforge [⚠ no patch for 2 tests] > "),
        ([STARTED, RED, message("JOB.ENDED", reason="located"), UNFIXED], "pforge > "),
        ([message("JOB.CLOSED", status="blocked")], "pforge [⚠ ab12 is blocked] > "),
        ([RED, UNFIXED, message("JOB.OPENED")], "pforge > "),
    ],
)
def test_the_prompt_has_four_states(events, prompt):
    reflector = HeadlessReflector()
    for event in events:
        reflector.on_agent_event(event)
    assert "".join(text for text, _ in reflector.render_prompt(reflector.get_prompt_state())) == prompt


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("  ", []),
        ("pforge fix tram", ["fix", "tram"]),
        ("fix --apply -- -k 'a or b'", ["fix", "--apply", "--", "-k", "a or b"]),
        ("approve 7f3a", ["approve", "7f3a"]),
        ("reflect search fares", ["reflect", "search", "fares"]),
        ("help reflect search", ["reflect", "search", "--help"]),
        ("--version", ["--version"]),
        ("what's wrong?", ["ask", "what's wrong?"]),
        ("ask what's wrong?", ["ask", "what's wrong?"]),
        ("fix the failing tests in fares.py", ["ask", "fix the failing tests in fares.py"]),
        ("fix tram/fares.py", ["ask", "fix tram/fares.py"]),
        ("undo that", ["ask", "undo that"]),
        ("help me", ["ask", "help me"]),
    ],
)
def test_a_line_is_a_command_or_a_request(project, line, arguments):
    assert Grammar(ROOT, project.root, {}).parse(line) == (arguments, False)


def test_commands_inherit_the_options_that_they_have(project):
    parse = Grammar(ROOT, project.root, {"--fleet": [], "--color": ["never"]}).parse
    assert parse("fix -- -x &") == (["fix", "--fleet", "--color", "never", "--", "-x"], True)
    assert parse("undo").arguments == ["undo", "--color", "never"]


def completions(root, project, line):
    facts = {"project": "tram", "fleet": False, "opened": None, "status": "fixed", "summary": ""}
    jobs = [JobView(job="ab12", patch="pending", **facts), JobView(job="cd34", patch="applied", **facts)]
    completer = CommandCompleter(Grammar(root, project.root, {}), lambda: jobs)
    return [one.text for one in completer.get_completions(Document(line), CompleteEvent())]


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("app", ["approve"]),
        ("reflect se", ["search"]),
        ("fix --ti", ["--time-limit"]),
        ("fix --color a", ["auto", "always"]),
        ("approve ", ["ab12"]),
        ("undo --color never ", ["cd34"]),
        ("show ", ["ab12", "cd34"]),
        ("show ab12 ", []),
        ("worker observer fix", ["fixer"]),
        ("fix t", ["tests/", "tram/", "two\\ words/"]),
        ("fix two\\ w", ["two\\ words/"]),
        ("fix -- tests/", ["tests/test_fares.py"]),
        ("what's w", []),
    ],
)
def test_completion(project, line, offers):
    assert completions(ROOT, project.write({"two words/file": ""}), line) == offers


def test_a_new_command_appears_by_itself(project):
    def polish(gently: bool = False): ...

    grown = typer.Typer(add_completion=False)
    grown.registered_commands += app.registered_commands
    grown.command()(polish)
    root = typer.main.get_command(grown)
    assert completions(root, project, "polish --g") == ["--gently"]
    assert Grammar(root, project.root, {}).parse("polish").arguments == ["polish"]


def test_history_is_private_and_keeps_no_password(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for line in ("jobs", "status --broker redis://:hunter22@127.0.0.1", "fix"):
        History().append_string(line)
    assert list(History().load_history_strings()) == ["fix", "jobs"]
    assert (tmp_path / "pforge/history").stat().st_mode & 0o777 == 0o600


def test_a_script_goes_on_after_an_error_and_ends_as_its_last_command(project):
    done = project.run("shell", "--output-format", "json", stdin="fix --python 'x\n# a remark\nundo\nexit\nfix\n")
    error, state = (json.loads(one) for one in re.split(r"(?m)^(?=\{)", done.stdout)[1:])
    assert (done.returncode, "nothing to undo" in error["error"], state["state"]) == (2, True, "quiet")
    assert (done.stderr, (project.root / ".pforge").exists()) == ("pforge: A quotation is not closed.\n", False)


class Terminal:
    """A shell on a pseudo-terminal of its own."""

    def __init__(self, project):
        self.master, slave = pty.openpty()
        state = str(project.root.parent / "state")
        variables = {**os.environ, "TERM": "xterm", "XDG_STATE_HOME": state, "PROMPT_TOOLKIT_NO_CPR": "1"}
        log_in = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
        command = [sys.executable, "-c", log_in, *COMMAND, "shell"]
        self.process, self.unread = subprocess.Popen(command, cwd=project.root, env=variables, stdin=slave), b""
        os.close(slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """prompt_toolkit draws only what has changed, so this asks for the whole prompt again and again."""

        def seen():
            if select.select([self.master], [], [], 0.2)[0]:
                self.unread += os.read(self.master, 65536)
            elif text.endswith(">"):
                self.process.send_signal(signal.SIGWINCH)
            return text.encode() in re.sub(rb"\x1b\[[0-9;?]*[a-zA-Z]", b"", self.unread)

        wait_for(seen)
        self.unread = b""

    def close(self):
        self.process.terminate()
        os.close(self.master)
        self.process.wait()


def test_a_job_in_the_background_from_the_first_prompt_to_approval(project):
    gate = gated(project)
    with contextlib.closing(Terminal(project)) as terminal:
        terminal.expect("pforge >")
        terminal.type("never mind\x03")
        terminal.expect("pforge >")
        terminal.type("fix &\r")
        terminal.expect("pforge [observer...] >")
        terminal.type("watch\r")
        terminal.expect("Watching")
        terminal.type("\x03")  # it ends the command in the foreground, and no other
        terminal.expect("pforge [observer...] >")
        terminal.type("\x04")
        terminal.expect("Still running: fix.")
        gate.touch()
        terminal.expect("[1] fix has ended with exit code 1")
        terminal.expect("pforge [1 proposal] >")
        (proof,) = (project.root / ".pforge/proofs").glob("*.json")
        terminal.type("approve \t")
        terminal.expect(proof.name[:8])
        terminal.type("\r")
        terminal.expect("Applied")
        terminal.expect("pforge >")
        terminal.type("\x04")
        assert (terminal.process.wait(), project.read()) == (0, MENDED)
    assert "+fix &" in (project.root.parent / "state/pforge/history").read_text()


def test_no_command_outlives_the_shell(project):
    gated(project)
    with contextlib.closing(Terminal(project)) as terminal:
        terminal.type("fix &\r")
        terminal.expect("[1] fix has started")
        (fix,) = psutil.Process(terminal.process.pid).children()
        terminal.process.terminate()
        assert (terminal.process.wait(), fix.is_running()) == (130, False)
