"""`pforge ask`: runs the command that a request in plain words means. `dialogue.py` has its questions."""

from typing import Annotated

import typer
from typer import Argument, Option

from pforge.cli import options


def ask(
    context: typer.Context,
    words: Annotated[list[str], Argument(metavar="TEXT", help="What you want, in English.", show_default=False)],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before writing.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say how the request is read, and do nothing.")] = False,
    folder: options.ProjectFolder = options.HERE,
    python: options.Python = None,
    model: options.Model = None,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Run the command that a request in plain words stands for.

    It asks when it is unsure, and before it writes. It exits as that command does, and with 2 if none was run.
    """
    from pforge.api import asking
    from pforge.api.project import Project
    from pforge.cli import dialogue
    from pforge.cli.console import COULD_NOT_RUN, console, has_terminal
    from pforge.records.intents import Answer

    shared = {"--python": python, "--model": model, "--broker": broker, "--fleet": fleet, "--cache-dir": cache_dir}
    with console("ask", output_format, color, output_file) as out:
        flags, attended = {"model": model, "cache_dir": cache_dir}, has_terminal()
        with Project(folder, flags, broker=options.chosen_broker(broker, fleet)) as project:
            intent = asking.understand(project, " ".join([*words, *(context.obj or [])]))
            if not intent.kind and attended and not dry_run:
                intent = dialogue.choose(intent)
            answer = Answer.of(intent, intent.command()) if dry_run else asking.resolve_target(project, intent)
            about = asking.summary_of(project, answer.target.job) if intent.writes and not dry_run else ""
        if dry_run or not intent.kind:
            return out.say(dialogue.reading(answer), answer, 0 if intent.kind else COULD_NOT_RUN)
        if intent.writes and not yes and not (attended and dialogue.confirm(answer, about)):
            answer = dialogue.unconfirmed(answer, attended)
            lines = dialogue.reading(answer)
            return out.say(lines[1:] if attended else lines, answer, COULD_NOT_RUN)  # `confirm` has printed the first
        if output_format == "text" and (yes or not intent.writes):
            dialogue.announce(answer)
        shared |= {"--output-format": output_format, "--output-file": str(output_file or ""), "--color": color}
        out.exit_code, result = dialogue.run_command(context.find_root().command, answer, project.root, shared)
        if output_format == "json":
            out.say([], answer.model_copy(update={"result": result}), out.exit_code)
        return None
