"""Has an engine migrate the source, with each earlier version in turn until one tells how."""

import base64
import contextlib
import time
from pathlib import Path

from pforge.agents.upgrades.releases import Releases
from pforge.engine.protocol import replies
from pforge.engine.protocol.outcomes import Outcome
from pforge.engine.protocol.requests import Release
from pforge.errors import PForgeError
from pforge.messaging import amp
from pforge.records.patches import SUCCESSOR, Survivor
from pforge.recovery.declared_dependencies import Files
from pforge.sandbox.workspace import Workspace
from pforge.snapshots import text_edits
from pforge.validation.observing import patience
from pforge.validation.patch_check import seconds_until

LONGEST, FETCHING_SHARE = 180.0, 0.6  # seconds, and how much of them may go into downloads


def migration(
    workspace: Workspace, tree: str, observation: str, test: Outcome, gaps: int, until: float
) -> amp.FixReport:
    """`test` fails on the upgrade, and `gaps` tests fail in all."""
    until, given = min(until, time.time() + LONGEST), list[Release]()

    def ask(previous: Release | None, oldest: Release | None) -> replies.Migrate:
        given.extend(filter(None, [previous]))
        with workspace.engine(tree, observation) as engine:
            return engine.migrate(
                tree=tree,
                seconds=seconds_until(until),
                observation=observation,
                test=test.key,
                previous=previous,
                oldest=oldest,
                options={"patience": patience(workspace.request.settings)},
            )

    assert test.failure
    with _releases(workspace, tree, test.failure.library, until) or contextlib.nullcontext() as releases:
        oldest = releases.oldest() if releases else None
        earlier = releases.previous() if releases and not test.failure.kind.endswith("Warning") else ()
        answers = (ask(previous, oldest) for previous in earlier)
        found = next((answer for answer in answers if answer["files"]), None) or ask(None, oldest)
        notes = (
            [f"No earlier version was read: {releases.setback}"] if releases and releases.setback and not given else []
        )
    old = workspace.tree(tree)
    sides = {one["path"]: (workspace.read(old, one["path"]), base64.b64decode(one["data"])) for one in found["files"]}
    if not (edits := text_edits.with_reasons(text_edits.edits_between(sides, "", SUCCESSOR), found["reasons"])):
        return amp.FixReport(notes=notes)
    patch = Survivor(
        edits=edits,
        score=1,
        mends=max(gaps - found["leaves"], int(test.is_collection)),
        leaves=found["leaves"],
        replaces=test.failure.gone,
        evidence=found["evidence"],
        doubts=found["doubts"],
    )
    return amp.FixReport(judged=1, survivors=[patch], notes=notes)


def _releases(workspace: Workspace, digest: str, module: str, until: float) -> Releases | None:
    """None if no earlier version may be fetched. Weak confinement is no place for code that the user never chose."""
    site, tree = workspace.placement, workspace.tree(digest)
    if not (module and site and site.sandbox != "audit" and workspace.request.settings.fetch_previous):
        return None
    workspace.require("env.write")
    known = set(tree.files())
    shipped = Files(lambda path: workspace.read(tree, path) if path in known else None)
    files = shipped if site.rebuilt else Files.under(Path(site.folder))
    with contextlib.suppress(PForgeError):  # the declarations cannot be read, which `pforge doctor` reports
        return Releases(module, workspace.request, site, files, time.time() + FETCHING_SHARE * seconds_until(until))
    return None
