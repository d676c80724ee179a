from pforge.cli import options


def approve(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Write a waiting patch to the project.

    It exits 1 after writing a patch that is partial or unconfirmed.
    """
    from pforge.api.history import adopt, differences, proposal
    from pforge.api.project import Project
    from pforge.api.repair import write
    from pforge.cli.console import console, project_option
    from pforge.reflector.report import applied, labelled

    with (
        console("approve", output_format, color, output_file) as out,
        Project(folder, {"cache_dir": cache_dir}, broker=options.chosen_broker(broker, fleet)) as project,
    ):
        result = proposal(project, job)
        if project.ledger.standing(result.files) != "changed":
            adopt(project, result.job)
        result = write(project, out.bus, result)
        others = differences(project, result)
        drift = (
            f"It was proven with another {', '.join(others[:3])}{' and more' * (len(others) > 3)}, so run the tests."
        )
        caveat = "" if result.status == "fixed" else f"The patch is {result.status}, so the suite may still be red."
        out.say(
            [*applied(result, project_option(project.root)), *labelled("Note", caveat, drift if others else "")],
            result.model_dump(mode="json"),
            result.exit_code,
        )
