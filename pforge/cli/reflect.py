"""`pforge reflect`: stores, searches and lists the episodes in memory."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.errors import PForgeError
from pforge.reflector.layout import Line, labelled

if TYPE_CHECKING:
    from pforge.memory.service import Episode

app = typer.Typer(help="The memory of finished work.", no_args_is_help=True, rich_markup_mode=None)
Group = Annotated[str | None, Option("--group", metavar="G", help="By default, the project.")]
Limit = Annotated[int, Option("--limit", min=1, max=10**6, metavar="N", help="The most to print.")]


@app.command()
@command(*options.STORAGE, "output_format", "color")
def capture(
    out: Console,
    payload: Annotated[str | None, Argument(help="A `task.completed` payload. By default, stdin has it.")] = None,
    task: Annotated[str | None, Option("--task", metavar="ID", help="Backfill one task, with --notes.")] = None,
    notes: Annotated[str | None, Option("--notes", metavar="TEXT", help="What was done and learnt.")] = None,
    failed: Annotated[bool, Option("--failed", help="The task did not succeed.")] = False,
    group: Annotated[str | None, Option("--group", metavar="G", help="For --task. By default, the project.")] = None,
    episodes: Annotated[
        Path | None, Option("--episodes", metavar="FILE", help="Backfill from a payload on each line.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be stored.")] = False,
    folder: options.ProjectFolder = options.HERE,
) -> None:
    """Store what a finished task has to say."""
    from pforge.api import reflection
    from pforge.limits import read_stream

    project = out.open_project(folder)
    if (task is None) != (notes is None) or ((failed or group) and not task):
        raise PForgeError("--task and --notes go together, and --failed and --group go with them.")
    payloads = [] if task is None else [reflection.backfill(task, notes or "", not failed, group)]
    payloads += reflection.payloads_in(episodes) if episodes else []
    payloads += [payload] if payload and payload != "-" else []
    if payload == "-" or not (payloads or episodes):
        if sys.stdin.isatty():
            remedy = "Give one as an argument or on stdin, or use --task and --notes."
            raise PForgeError("There is no payload.", remedy)
        payloads.append(read_stream(sys.stdin.buffer, "The payload"))
    lines, listed = [], []
    for captured in reflection.capture(project, payloads, dry_run):
        label = "Would be" if dry_run else "Stored" if captured.stored else "Known"
        lines += labelled(label, f"{captured.episode.task}: {captured.episode.summary}")
        listed.append({**captured.episode.model_dump(mode="json"), "stored": captured.stored})
    out.say(lines, {"episodes": listed, "dry_run": dry_run})


@app.command()
@command(*options.STORAGE, "output_format", "color")
def search(
    out: Console,
    text: Annotated[list[str], Argument(help="The words to look for.")],
    group: Group = None,
    limit: Limit = 10,
    folder: options.ProjectFolder = options.HERE,
) -> None:
    """Search the facts of one group, best match first."""
    from pforge.api.reflection import service_of

    hits = service_of(out.open_project(folder)).search(" ".join(text), group, limit)
    lines = [line for hit in hits for line in _rows(hit.episode, hit.fact)]
    listed = [{**hit.episode.model_dump(mode="json"), "match": hit.fact} for hit in hits]
    out.say(lines or [[("  Nothing matches.", "")]], {"episodes": listed})


@app.command()
@command(*options.STORAGE, "output_format", "color")
def episodes(
    out: Console, group: Group = None, limit: Limit = 50, folder: options.ProjectFolder = options.HERE
) -> None:
    """List the episodes of one group, newest first."""
    from pforge.api.reflection import service_of

    found = service_of(out.open_project(folder)).episodes(group)[:limit]
    lines = [line for episode in found for line in _rows(episode)]
    listed = [episode.model_dump(mode="json") for episode in found]
    out.say(lines or [[("  No episodes yet. Every job leaves one.", "")]], {"episodes": listed})


def _rows(episode: "Episode", fact: str = "") -> list[Line]:
    outcome = ("done    ", "green") if episode.success else ("failed  ", "red")
    head = [(f"  {episode.task[:12]:<14}", "cyan"), (f"{episode.at.astimezone():%Y-%m-%d %H:%M}  ", "dim"), outcome]
    match = [[(f"    {' '.join(fact.split())[:300]}", "dim")]] if fact not in ("", episode.summary) else []
    return [[*head, (" ".join(episode.summary.split())[:300], "")], *match]
