"""`pforge watch`: tests and repairs on every save."""

import contextlib
import time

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
    from pforge.api.watch import Watch
    from pforge.cli.console import console, project_option
    from pforge.reflector.layout import labelled
    from pforge.reflector.report import report
    from pforge.runtime.watcher import Tick

    with console("watch", output_format, color, output_file, ends_by_signal=True) as out:
        project = out.open_project(folder, isolated=isolated, time_limit=time_limit, python=python, cache_dir=cache_dir)
        findings = out.resources.enter_context(contextlib.closing(Watch(project, out.bus, context.obj or []).run()))
        root = str(project.root)
        out.stream(labelled("Watching", f"{root}; Ctrl-C ends it"), {"type": "watching", "project": root})
        for found in findings:
            if isinstance(found, Tick):
                style = "red" if found.watched.failing or found.watched.problem else "green"
                lines = labelled(time.strftime("%H:%M:%S"), found.describe(), style=style)
                facts = found.watched.model_dump(include={"failing", "job", "problem"})
                out.stream(lines, {"type": "tick", "ran": found.ran, **facts})
            else:
                lines = [[], *report(found, project_option(project)), []]
                out.stream(lines, {"type": "result", **found.model_dump(mode="json")})
