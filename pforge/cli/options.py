"""The arguments and options that several commands share."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from pforge.errors import PForgeError
from pforge.reflector.exports import ExportFormat


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pforge {version('pforge')}")
        raise typer.Exit


def complete_job_id(incomplete: str) -> list[tuple[str, str]]:
    from pforge.api.jobs import list_jobs
    from pforge.api.project import Project

    with contextlib.suppress(PForgeError, OSError), Project(HERE, {}) as project:
        return [(job.job[:8], job.status) for job in list_jobs(project, False) if job.job.startswith(incomplete)]
    return []


HERE = Path()
Version = Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]
Folder = Annotated[
    Path, Argument(metavar="DIR", help="The project. By default, the one around this folder.", show_default=False)
]
Target = Annotated[
    Path,
    Argument(
        metavar="DIR", help="The project, or a test's file or id. By default, the project here.", show_default=False
    ),
]
Keyword = Annotated[str | None, Option("-k", metavar="EXPRESSION", help="Only the tests that match, as in pytest.")]
ProjectFolder = Annotated[
    Path, Option("--project", "-C", metavar="DIR", help="The project, if you are not in it.", show_default=False)
]
Job = Annotated[str, Argument(metavar="ID", help="A job's id, or the start of it.", autocompletion=complete_job_id)]
Format = Annotated[Literal["text", "json"], Option("--output-format", help="For people, or for programs.")]
ResultFormat = Annotated[
    Literal["text", "json", ExportFormat], Option("--output-format", help="For people, for programs, or for CI.")
]
OutputFile = Annotated[
    Path | None, Option("--output-file", metavar="FILE", help="Write the result there instead of to stdout.")
]
Color = Annotated[Literal["auto", "always", "never"], Option("--color", help="Whether to use colour.")]
CacheDir = Annotated[
    str | None, Option("--cache-dir", metavar="DIR", help="Keep jobs and proofs there instead of in .pforge/.")
]
Python = Annotated[
    str | None, Option("--python", metavar="PATH", help="The interpreter, or the environment, that runs the tests.")
]
TimeLimit = Annotated[
    float | None,
    Option(
        "--time-limit",
        metavar="SECONDS",
        help="Bound the whole command. Without it the search gets 60 s, and the suite what it needs.",
    ),
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="openai:NAME, anthropic:NAME, ollama:NAME, URL#NAME or command:COMMAND. It is sent parts of your code.",
    ),
]
Isolated = Annotated[bool, Option("--isolated", help="Ignore [tool.pforge].")]
FromJunit = Annotated[
    Path | None, Option("--from-junit", metavar="FILE", help="Start with the tests that fail in this report.")
]
Broker = Annotated[str | None, Option("--broker", metavar="URL", help="The Redis of a fleet.", show_default=False)]
Fleet = Annotated[bool, Option("--fleet", help="Like --broker, with PFORGE_BROKER_URL or the Redis of `pforge up`.")]
Concurrency = Annotated[
    int | None,
    Option(
        "--concurrency", "-c", min=1, max=256, metavar="N", help="The most processes. By default, one for each core."
    ),
]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"] | None,
    Option("--log-level", case_sensitive=False, help="By default info, which has each job's start and end."),
]
LogFormat = Annotated[Literal["text", "json"] | None, Option("--log-format", help="Text, or JSON lines.")]


@dataclass
class SharedOptions:
    """The options that `@command` can add to a command. Those that it does not take keep their defaults."""

    time_limit: TimeLimit = None
    python: Python = None
    model: Model = None
    isolated: Isolated = False
    broker: Broker = None
    fleet: Fleet = False
    cache_dir: CacheDir = None
    output_format: Format = "text"
    output_file: OutputFile = None
    color: Color = "auto"

    @property
    def chosen_broker(self) -> str | None:
        """None for a local run. An empty URL stands for PFORGE_BROKER_URL, or the Redis of `pforge up`."""
        return "" if self.broker is None and self.fleet else self.broker


STORAGE = ("broker", "fleet", "cache_dir")  # where jobs are kept
OUTPUT = ("output_format", "output_file", "color")
