"""`pforge tidy`: proposes removing dead code and reformatting files."""

from typing import Annotated, Any

import typer
from typer import Option

from pforge.cli import options


def tidy(
    context: typer.Context,
    folder: options.Folder = options.HERE,
    apply: Annotated[bool, Option("--apply", help="Write the proposal, if it is proven.")] = False,
    time_limit: options.TimeLimit = None,
    python: options.Python = None,
    model: options.Model = None,
    isolated: options.Isolated = False,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.ResultFormat = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Propose removing dead code, and formatting misfit files.

    It exits 1 while there is something to tidy. Arguments after `--` go to pytest.
    """
    from pforge.api.repair import repair
    from pforge.cli.console import console, project_option
    from pforge.reflector.report import report

    flags: dict[str, Any] = {"time_limit": time_limit, "python": python, "model": model, "cache_dir": cache_dir}
    with console("tidy", output_format, color, output_file) as out:
        project = out.open_project(folder, broker, fleet, isolated=isolated, **flags)
        result = repair(project, out.bus, context.obj or [], goal="tidy", apply=apply)
        out.present(project, result, report(result, project_option(project)), result.exit_code)
