"""`pforge tidy`: proposes removing dead code and reformatting files."""

from typing import Annotated

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, command, project_option


@command("time_limit", "python", "model", "isolated", *options.STORAGE, *options.OUTPUT, exports=True)
def tidy(
    out: Console,
    folder: options.Folder = options.HERE,
    apply: Annotated[bool, Option("--apply", help="Write the proposal, if it is proven.")] = False,
) -> None:
    """Propose removing dead code, and formatting misfit files.

    It exits 1 while there is something to tidy. Arguments after `--` go to pytest.
    """
    from pforge.api.repair import repair
    from pforge.reflector.report import report

    project = out.open_project(folder)
    result = repair(project, out.bus, out.pytest_args, goal="tidy", apply=apply)
    out.present(project, result, report(result, project_option(project)), result.exit_code)
