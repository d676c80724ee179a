"""`pforge doctor`: checks the project's environment, and prints the findings."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.reflector.layout import Line, labelled

if TYPE_CHECKING:
    from pforge.api.doctor import Checkup

APPLIED_REMEDIES = {
    "env_create": "made .venv",
    "env_relock": "renewed uv.lock",
    "project_install": "installed the project",
    "pkg_resolve": "installed what is declared",
}


@command("python", "isolated", *options.OUTPUT)
def doctor(
    out: Console,
    folder: options.Folder = options.HERE,
    apply: Annotated[bool, Option("--apply", help="Mend the environment with uv, or make a .venv.")] = False,
) -> None:
    """Check the environment against what the project declares.

    It exits 0 if the environment is sound. It changes only with --apply.
    """
    from pforge.api import doctor as api

    checkup = api.doctor(out.open_project(folder), apply=apply)
    out.say(_report(checkup), checkup, 0 if checkup.healthy else 1)


def _report(checkup: "Checkup") -> list[Line]:
    lines = labelled("Python", f"{checkup.python_version} at {checkup.python}" if checkup.python else "")
    lines += labelled("Applied", ", ".join(APPLIED_REMEDIES[remedy] for remedy in checkup.applied), style="green")
    for problem in checkup.problems:
        label, style = ("Note", "") if problem.harmless and problem.check != "lock" else ("Problem", "red")
        lines += labelled(label, f"{problem.cause} {problem.advice}".strip(), style=style)
        if problem.remedy == "env_create" and checkup.python:
            lines += labelled("", "Remove the environment, and `pforge doctor --apply` makes one that fits.")
    if checkup.healthy:
        return lines + labelled("Sound", "The environment has what the tests need.", style="green")
    lines += labelled("Mend it", "pforge doctor --apply" if checkup.mendable else "", style="cyan")
    return lines + labelled("", "" if checkup.python else "`pforge fix` does without, in an environment of its own.")
