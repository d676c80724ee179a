"""`pforge replay`: checks that a job's journal reproduces its decisions."""

from pforge.cli import options


def replay(
    job: options.Job,
    folder: options.ProjectFolder = options.HERE,
    broker: options.Broker = None,
    fleet: options.Fleet = False,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "text",
    output_file: options.OutputFile = None,
    color: options.Color = "auto",
) -> None:
    """Make a job's decisions again from its journal.

    No test runs. It exits 0 if they lead to the same activations and the same state, and 1 if not.
    """
    from pforge.api.history import find_job
    from pforge.cli.console import console
    from pforge.reflector.layout import labelled, plural
    from pforge.runtime import replay as replaying

    with console("replay", output_format, color, output_file) as out:
        project = out.open_project(folder, broker, fleet, cache_dir=cache_dir)
        found = replaying.replay(*find_job(project, job))
        counts = f"{plural(sum(found.activations.values()), 'activation')}, {found.decisions:,} of them decided anew"
        same = labelled("Same", f"{counts}, lead to the same state Σ {found.state[:12]}", style="green")
        agents = labelled("Agents", ", ".join(f"{name} {count}" for name, count in found.activations.items()))
        verdict = same if found.same else labelled("Differs", found.difference, style="red")
        out.say([*verdict, *agents], found, 0 if found.same else 1)
