"""Runs a proof again on a project of this machine."""

from pathlib import Path

from pforge.api.project import Project
from pforge.api.repair import own_workspace
from pforge.intake.request import MARKERS, find_root, make_request
from pforge.proof.verification import Rejected, Verification, read_proof, rerun, trees_of
from pforge.recovery.preparation import check_environment, equip
from pforge.reflector.bus import EventBus
from pforge.reflector.events import RuntimeEvent


def verify(project: Project, bus: EventBus, file: Path) -> Verification:
    def progress(done: int, total: int) -> None:
        bus.publish(RuntimeEvent(type="progress", source="spec_oracle", data={"done": done, "total": total}))

    try:
        proof = read_proof(file)
        settings = project.settings.model_copy(update={"mend_docs": proof.with_docs})
        request = make_request(project.root, project.store.blobs, settings, proof.pytest_args)
        request = request.model_copy(update={"conditions": proof.conditions})
        with own_workspace(project, request) as workspace:
            before, after = trees_of(proof, workspace.tree(request.tree), project.store)
            workspace = equip(workspace)
            check_environment(workspace, request.tree)
            return rerun(proof, workspace, before, after, progress)
    except Rejected as rejection:
        return Verification(holds=False, problems=[str(rejection)])


def project_for(proof: Path) -> Path:
    """The project that the user is in; outside any, the one whose `.pforge/` holds the proof."""
    here, cache = find_root(Path()), proof.resolve().parent.parent
    in_project = any((here / marker).exists() for marker in (*MARKERS, ".pforge", "tests"))
    return cache.parent if cache.name == ".pforge" and cache.is_dir() and not in_project else here
