from typing import TYPE_CHECKING, Annotated

from typer import Option

from pforge.cli import options

if TYPE_CHECKING:
    from pforge.api.doctor import Checkup
    from pforge.reflector.bus import Line

DONE = {
    "env_create": "made .venv",
    "env_relock": "renewed uv.lock",
    "project_install": "installed the project",
    "pkg_resolve": "installed what is declared",
}


def doctor(
    folder: options.Folder = options.HERE,
    apply: Annotated[bool, Option("--apply", help="Mend the environment with uv, or make a .venv.")] = False,
    python: options.Python = None,
    isolated: options.Isolated = False,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Check the environment against what the project declares.

    It exits 0 if the environment is sound. It changes only with --apply.
    """
    from pforge.api import doctor as api
    from pforge.api.project import Project
    from pforge.cli.console import console

    with (
        console("doctor", output_format, color, output_file) as out,
        Project(folder, {"python": python}, isolated=isolated) as project,
    ):
        found = api.doctor(project, apply=apply)
        out.say(checkup(found), found.model_dump(mode="json"), int(not found.healthy))


def checkup(found: "Checkup") -> "list[Line]":
    from pforge.reflector.report import labelled

    lines = labelled("Python", f"{found.python_version} at {found.python}" if found.python else "")
    lines += labelled("Applied", ", ".join(DONE[one] for one in found.applied), style="green")
    for one in found.problems:
        minor = one.harmless and one.check != "lock"
        lines += labelled(
            "Note" if minor else "Problem", f"{one.cause} {one.advice}".strip(), style="" if minor else "red"
        )
        if one.remedy == "env_create" and found.python:
            lines += labelled("", "Remove the environment, and `pforge doctor --apply` makes one that fits.")
    if found.healthy:
        return [*lines, *labelled("Sound", "The environment has what the tests need.", style="green")]
    without = "" if found.python else "`pforge fix` does without, in an environment of its own."
    return [
        *lines,
        *labelled("Mend it", "pforge doctor --apply" * found.mendable, style="cyan"),
        *labelled("", without),
    ]
