import typer

from pforge.cli import options


def watch(
    context: typer.Context,
    folder: options.Folder = options.HERE,
    time_limit: options.TimeLimit = None,
    python: options.Python = None,
    isolated: options.Isolated = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Run the affected tests on every save.

    When they fail, it has a patch waiting. Arguments after `--` go to pytest. It never changes your files.
    """
    import contextlib
    import time

    from pforge.api.project import Project
    from pforge.api.watch import Watch
    from pforge.cli.console import console, project_option
    from pforge.reflector.report import labelled, report
    from pforge.runtime.watcher import Tick

    flags = {"time_limit": time_limit, "python": python, "cache_dir": cache_dir}
    with (
        console("watch", output_format, color, output_file, ends_by_signal=True) as out,
        Project(folder, flags, isolated=isolated) as project,
        contextlib.closing(Watch(project, out.bus, context.obj or []).run()) as findings,
    ):
        out.stream(
            labelled("Watching", f"{project.root}; Ctrl-C ends it"), {"type": "watching", "project": str(project.root)}
        )
        for found in findings:
            if isinstance(found, Tick):
                watched = found.watched
                style = "red" if watched.failing or watched.problem else "green"
                facts = {"ran": found.ran, **watched.model_dump(include={"failing", "job", "problem"})}
                out.stream(
                    labelled(time.strftime("%H:%M:%S"), found.describe(), style=style), {"type": "tick", **facts}
                )
            else:
                lines = [[], *report(found, project_option(project)), []]
                out.stream(lines, {"type": "result", **found.model_dump(mode="json")})
