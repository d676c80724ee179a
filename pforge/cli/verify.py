"""`pforge verify`: runs a proof again."""

from pathlib import Path
from typing import Annotated

import typer

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.reflector.layout import labelled, plural


@command("python", *options.STORAGE, *options.OUTPUT)
def verify(
    out: Console,
    proof: Annotated[
        str,
        typer.Argument(metavar="PROOF", help="A proof's file, or a job's id.", autocompletion=options.complete_job_id),
    ],
    folder: Annotated[
        Path | None, typer.Option("--project", "-C", metavar="DIR", help="The project, if you are not in it.")
    ] = None,
) -> None:
    """Run a proof again, on the tree before or after its patch.

    It exits 0 if the proof holds, and 1 if it is false, altered or for another tree.
    """
    from pforge.api import verify as verification
    from pforge.api.history import proposal

    project = out.open_project(folder or verification.project_for(Path(proof)))
    is_id = proof.replace("-", "").isalnum() and not Path(proof).exists()
    file = Path(str(proposal(project, proof).proof) if is_id else proof)
    found = verification.verify(project, out.bus, file)
    if not found.holds:
        return out.say(labelled("Rejected", *found.problems, style="red"), found, 1)
    left = f"{plural(found.failing, 'test')} still failing, as it says" if found.failing else "the suite green"
    does = f"mends {plural(found.mended, 'test')}, breaks none" if found.mended else "breaks no test"
    return out.say(labelled("Holds", f"The patch {does}, and leaves {left}.", style="green"), found)
