"""`pforge fix`: finds and proves a patch, and prints its report."""

import json
from typing import Annotated, Any

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, command, project_option
from pforge.errors import PForgeError


@command(*options.STORAGE, *options.OUTPUT, exports=True)
def fix(
    out: Console,
    target: options.Target = options.HERE,
    keyword: options.Keyword = None,
    apply: Annotated[bool, Option("--apply", help="Write the patch, if it is proven and trusted.")] = False,
    diff: Annotated[
        bool, Option("--diff", help="Print only the patch, for `git apply`. The report goes to stderr.")
    ] = False,
    update_tests: Annotated[
        bool,
        Option("--update-tests", help="Your change is right: make the tests follow it. The source stays as it is."),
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
) -> None:
    """Find and prove a patch for the failing tests.

    Arguments after `--` go to pytest. Your files change only with --apply.
    """
    from pforge.api.repair import repair
    from pforge.reflector.report import report

    flags: dict[str, Any] = {"time_limit": time_limit, "jobs": jobs, "python": python, "model": model}
    flags |= {"allow_revert": allow_revert or None, "mend_docs": docs or None}  # an absent switch overrides nothing
    project = out.open_project(out.select(target, keyword), isolated=isolated, **flags)
    if show_settings:
        settings = project.settings.model_dump(by_alias=True)
        return out.say([[(f"{key} = {json.dumps(value)}", "")] for key, value in settings.items()], settings)
    if diff and apply:
        raise PForgeError("--diff changes nothing, and --apply writes the patch.", "Choose one of them.")
    result = repair(
        project, out.bus, out.pytest_args, goal="update" if update_tests else "fix", junit=from_junit, apply=apply
    )
    if diff and out.options.output_format == "text":
        out.export_format = "diff"
    return out.present(project, result, report(result, project_option(project)), result.exit_code)
