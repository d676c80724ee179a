"""`pforge fix`: finds and proves a patch, and prints its report."""

import json
from typing import Annotated, Any

import typer
from typer import Option

from pforge.cli import options


def fix(
    context: typer.Context,
    folder: options.Folder = options.HERE,
    apply: Annotated[bool, Option("--apply", help="Write the patch, if it is proven and whole.")] = False,
    diff: Annotated[
        bool, Option("--diff", help="Print only the patch, for `git apply`. The report goes to stderr.")
    ] = False,
    allow_revert: Annotated[bool, Option("--allow-revert", help="Let --apply take back a recent change.")] = False,
    docs: Annotated[
        bool, Option("--docs", help="Count the examples in the documents as tests, and mend them too.")
    ] = False,
    time_limit: options.TimeLimit = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", metavar="N", help="Engines to run at once. By default, one for each core.")
    ] = None,
    python: options.Python = None,
    model: options.Model = None,
    from_junit: options.FromJunit = None,
    isolated: options.Isolated = False,
    show_settings: Annotated[bool, Option("--show-settings", help="Print the settings in force, and stop.")] = False,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.ResultFormat = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Find and prove a patch for the failing tests.

    Arguments after `--` go to pytest. Your files change only with --apply.
    """
    from pforge.api.repair import repair
    from pforge.cli.console import console, project_option
    from pforge.errors import PForgeError
    from pforge.reflector.report import report

    flags: dict[str, Any] = {"time_limit": time_limit, "jobs": jobs, "python": python, "model": model}
    flags |= {"allow_revert": allow_revert or None, "mend_docs": docs or None}  # an absent switch overrides nothing
    with console("fix", output_format, color, output_file) as out:
        project = out.open_project(folder, broker, fleet, isolated=isolated, cache_dir=cache_dir, **flags)
        if show_settings:
            settings = project.settings.model_dump(by_alias=True)
            return out.say([[(f"{key} = {json.dumps(value)}", "")] for key, value in settings.items()], settings)
        if diff and apply:
            raise PForgeError("--diff changes nothing, and --apply writes the patch.", "Choose one of them.")
        result = repair(project, out.bus, context.obj or [], junit=from_junit, apply=apply)
        if diff and output_format == "text":
            out.export_format = "diff"
        return out.present(project, result, report(result, project_option(project)), result.exit_code)
