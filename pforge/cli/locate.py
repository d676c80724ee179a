"""`pforge locate`: fault localization without a search for a patch."""

from typing import Annotated

import typer

from pforge.cli import options
from pforge.cli.console import Console, command


@command("cache_dir", *options.OUTPUT, exports=True)
def locate(
    out: Console,
    target: options.Target = options.HERE,
    keyword: options.Keyword = None,
    top: Annotated[int, typer.Option("--top", min=1, max=20, metavar="N", help="How many lines to print.")] = 5,
    time_limit: options.TimeLimit = None,
    python: options.Python = None,
    from_junit: options.FromJunit = None,
    isolated: options.Isolated = False,
) -> None:
    """Rank the lines that may hold the fault, with the evidence.

    Arguments after `--` go to pytest.
    """
    from pforge.api.repair import repair
    from pforge.reflector.report import report

    project = out.open_project(out.select(target, keyword), isolated=isolated, time_limit=time_limit, python=python)
    result = repair(project, out.bus, out.pytest_args, goal="locate", junit=from_junit)
    out.present(project, result, report(result, shown_suspects=top), result.exit_code)
