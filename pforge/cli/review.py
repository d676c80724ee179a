"""`pforge review`: judges a change, and prints the verdict."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, command


@command("model", "time_limit", "python", "isolated", *options.STORAGE, *options.OUTPUT, exports=True)
def review(
    out: Console,
    folder: options.Folder = options.HERE,
    base: Annotated[
        str | None, Option("--base", metavar="REF", help="By default, the merge base with the default branch.")
    ] = None,
    criteria: Annotated[
        list[str] | None, Option("--criteria", metavar="TEXT", help="What the change must do. It may be repeated.")
    ] = None,
    criteria_file: Annotated[Path | None, Option("--criteria-file", metavar="FILE", help="One on each line.")] = None,
    transcript: Annotated[
        Path | None, Option("--transcript", metavar="FILE", help="The author's conversation, as JSON or JSON lines.")
    ] = None,
    test_results: Annotated[
        Path | None, Option("--test-results", metavar="FILE", help="What the author says that the tests did.")
    ] = None,
    plan: Annotated[Path | None, Option("--plan", metavar="FILE", help="Steps that depend on each other.")] = None,
    step: Annotated[str | None, Option("--step", metavar="ID", help="The plan's step that this change is.")] = None,
) -> None:
    """Judge a change: accept, refine or rollback.

    Arguments after `--` go to pytest. It exits 0 for accept, and 1 otherwise.
    """
    from pforge.api.reviewing import review_change
    from pforge.reflector.review_report import review_report
    from pforge.reviewer.evidence import ReviewInputs

    handed = ReviewInputs(base, criteria or [], criteria_file, transcript, test_results, plan, step)
    project = out.open_project(folder, for_review=True)
    result = review_change(project, out.bus, out.pytest_args, handed)
    out.present(project, result, review_report(result), result.exit_code)
