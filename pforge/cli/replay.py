"""`pforge replay`: checks that a job's journal reproduces its decisions."""

from pforge.cli import options
from pforge.cli.console import Console, command
from pforge.reflector.layout import labelled, plural


@command(*options.STORAGE, *options.OUTPUT)
def replay(out: Console, job: options.Job, folder: options.ProjectFolder = options.HERE) -> None:
    """Make a job's decisions again from its journal.

    No test runs. It exits 0 if they lead to the same activations and the same state, and 1 if not.
    """
    from pforge.api.history import find_job
    from pforge.runtime import replay as replaying

    found = replaying.replay(*find_job(out.open_project(folder), job))
    counts = f"{plural(sum(found.activations.values()), 'activation')}, {found.decisions:,} of them decided anew"
    same = labelled("Same", f"{counts}, lead to the same state Σ {found.state[:12]}", style="green")
    agents = labelled("Agents", ", ".join(f"{name} {count}" for name, count in found.activations.items()))
    verdict = same if found.same else labelled("Differs", found.difference, style="red")
    out.say([*verdict, *agents], found, 0 if found.same else 1)
