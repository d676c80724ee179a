"""`pforge show`: prints or exports the result of a past job."""

from typing import Annotated

from typer import Option

from pforge.cli import options


def show(
    job: options.Job,
    html: Annotated[
        bool, Option("--html", help="Write a page with the suspects, the patch and its proof, and name the file.")
    ] = False,
    folder: options.ProjectFolder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.ResultFormat = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Print a job's result again."""
    from pforge.api.history import result_of
    from pforge.cli.console import broker_option, console, project_option
    from pforge.records.reviews import ReviewResult
    from pforge.reflector.layout import labelled
    from pforge.reflector.report import report
    from pforge.reflector.review_report import review_report

    with console("show", output_format, color, None if html else output_file) as out:
        project = out.open_project(folder, broker, fleet, cache_dir=cache_dir)
        result = result_of(project, job)
        if html:
            from pforge.api.result_sources import write_page

            page = str(write_page(project, result, output_file))
            return out.say(labelled("Page", page), {"job": result.job, "page": page})
        if isinstance(result, ReviewResult):
            return out.present(project, result, review_report(result), 0)
        on_fleet = "" if result.applied else broker_option(broker, fleet)  # `undo` takes no fleet
        return out.present(project, result, report(result, project_option(project) + on_fleet), 0)
