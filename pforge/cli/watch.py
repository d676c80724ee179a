"""`pforge watch`: tests and repairs on every save."""

import contextlib
import time

from pforge.cli import options
from pforge.cli.console import Console, command, project_option
from pforge.reflector.layout import labelled


@command("time_limit", "python", "isolated", "cache_dir", *options.OUTPUT)
def watch(out: Console, folder: options.Folder = options.HERE) -> None:
    """Run the affected tests on every save.

    When they fail, it has a patch waiting. Arguments after `--` go to pytest. It never changes your files.
    """
    from pforge.api.watch import Watch
    from pforge.reflector.report import report
    from pforge.runtime.watcher import Tick

    out.ends_by_signal = True
    project = out.open_project(folder)
    findings = out.resources.enter_context(contextlib.closing(Watch(project, out.bus, out.pytest_args).run()))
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
