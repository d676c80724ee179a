"""`pforge locate`: fault localization without a search for a patch."""

from typing import Annotated

import typer

from pforge.cli import options


def locate(
    context: typer.Context,
    folder: options.Folder = options.HERE,
    top: Annotated[int, typer.Option("--top", min=1, max=20, metavar="N", help="How many lines to print.")] = 5,
    time_limit: options.TimeLimit = None,
    python: options.Python = None,
    from_junit: options.FromJunit = None,
    isolated: options.Isolated = False,
    cache_dir: options.CacheDir = None,
    output_format: options.ResultFormat = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Rank the lines that may hold the fault, with the evidence.

    Arguments after `--` go to pytest.
    """
    from pforge.api.repair import repair
    from pforge.cli.console import console
    from pforge.reflector.report import report

    with console("locate", output_format, color, output_file) as out:
        project = out.open_project(folder, isolated=isolated, time_limit=time_limit, python=python, cache_dir=cache_dir)
        result = repair(project, out.bus, context.obj or [], goal="locate", junit=from_junit)
        out.present(project, result, report(result, shown_suspects=top), result.exit_code)
