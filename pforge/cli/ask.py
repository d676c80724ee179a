"""`pforge ask`: runs the command that a request in plain words means. `dialogue.py` has its questions."""

from typing import Annotated

from typer import Argument, Option

from pforge.cli import options
from pforge.cli.console import COULD_NOT_RUN, Console, command, has_terminal


@command("python", "model", *options.STORAGE, *options.OUTPUT)
def ask(
    out: Console,
    words: Annotated[list[str], Argument(metavar="TEXT", help="What you want, in English.", show_default=False)],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before writing.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say how the request is read, and do nothing.")] = False,
    folder: options.ProjectFolder = options.HERE,
) -> None:
    """Run the command that a request in plain words stands for.

    It asks when it is unsure, and before it writes. It exits as that command does, and with 2 if none was run.
    """
    from pforge.api import asking
    from pforge.api.project import Project
    from pforge.cli import dialogue
    from pforge.records.intents import Answer

    shared, attended = out.options, has_terminal()
    flags = {"model": shared.model, "cache_dir": shared.cache_dir}
    with Project(folder, flags, broker=shared.chosen_broker) as project:
        intent = asking.understand(project, " ".join([*words, *out.pytest_args]))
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
    if shared.output_format == "text" and (yes or not intent.writes):
        dialogue.announce(answer)
    out.exit_code, result = dialogue.run_command(out.root_command, answer, project.root, shared)
    if shared.output_format == "json":
        out.say([], answer.model_copy(update={"result": result}), out.exit_code)
    return None
