"""`pforge show`: prints or exports the result of a past job."""

from typing import Annotated

from typer import Option

from pforge.cli import options
from pforge.cli.console import Console, broker_option, command, project_option
from pforge.reflector.layout import labelled


@command(*options.STORAGE, *options.OUTPUT, exports=True, writes_file_with="html")
def show(
    out: Console,
    job: options.Job,
    html: Annotated[
        bool, Option("--html", help="Write a page with the suspects, the patch and its proof, and name the file.")
    ] = False,
    folder: options.ProjectFolder = options.HERE,
) -> None:
    """Print a job's result again."""
    from pforge.api.history import result_of
    from pforge.records.reviews import ReviewResult
    from pforge.reflector.report import report
    from pforge.reflector.review_report import review_report

    project = out.open_project(folder)
    result = result_of(project, job)
    if html:
        from pforge.api.result_sources import write_page

        page = str(write_page(project, result, out.options.output_file))
        return out.say(labelled("Page", page), {"job": result.job, "page": page})
    if isinstance(result, ReviewResult):
        return out.present(project, result, review_report(result), 0)
    on_fleet = "" if result.applied else broker_option(out.options.broker, out.options.fleet)  # `undo` takes no fleet
    return out.present(project, result, report(result, project_option(project) + on_fleet), 0)
