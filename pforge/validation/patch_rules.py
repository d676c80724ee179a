"""Has an engine review a patch. The rules are the engine's, since only the project's Python can parse the project."""

from pforge.records.verdicts import Revert, Violation
from pforge.sandbox.workspace import Workspace


def review_patch(
    workspace: Workspace, observation: str, tree: str, originals: dict[str, str], seconds: float, patience: float
) -> tuple[list[Violation], list[Revert]]:
    signatures = "signatures" not in workspace.request.settings.skip_checks
    with workspace.engine(tree, observation, *originals.values()) as engine:
        answer = engine.check_rules(
            tree=tree,
            seconds=seconds,
            observation=observation,
            originals=originals,
            options={"patience": patience},
            signatures=signatures,
        )
    violations = [
        Violation(
            constraint=one["rule"], witness=f"{one['path']}: {one['message']}", path=one["path"], line=one["line"]
        )
        for one in answer["breaches"]
    ]
    return violations, [Revert(path=path, uncommitted=uncommitted) for path, uncommitted in answer["reverts"]]
