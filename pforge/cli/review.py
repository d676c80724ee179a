"""`pforge review`: judges a change, and prints the verdict."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from pforge.cli import options


def review(
    context: typer.Context,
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
    model: options.Model = None,
    time_limit: options.TimeLimit = None,
    python: options.Python = None,
    isolated: options.Isolated = False,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.ResultFormat = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Judge a change: accept, refine or rollback.

    Arguments after `--` go to pytest. It exits 0 for accept, and 1 otherwise.
    """
    from pforge.api.reviewing import review_change
    from pforge.cli.console import console
    from pforge.reflector.review_report import review_report
    from pforge.reviewer.evidence import ReviewInputs

    flags = {"time_limit": time_limit, "python": python, "model": model, "cache_dir": cache_dir}
    handed = ReviewInputs(base, criteria or [], criteria_file, transcript, test_results, plan, step)
    with console("review", output_format, color, output_file) as out:
        project = out.open_project(folder, broker, fleet, isolated=isolated, for_review=True, **flags)
        result = review_change(project, out.bus, context.obj or [], handed)
        out.present(project, result, review_report(result), result.exit_code)
