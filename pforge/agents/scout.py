"""Uses the second core while a slow suite is observed: guesses the patch from the failing files, and starts its proof.

The guess decides nothing. The job's own search follows as always, with the whole suite in view. If it arrives at the
same patch, then the proof's run is under way or done.
"""

import contextlib
import threading
import time
from collections.abc import Iterator

from pforge.agents.base_agent import Context
from pforge.agents.searching import search, with_preview
from pforge.errors import PForgeError
from pforge.messaging import amp
from pforge.orchestrator.state import Round
from pforge.planning import selection, waves
from pforge.planning.agenda import Agenda
from pforge.records.observation import Observation
from pforge.records.patches import Survivor
from pforge.records.planning import Outlook
from pforge.sandbox.client import Engine
from pforge.storage.store import save
from pforge.validation.observing import observe, suspects_of
from pforge.validation.patch_check import SLOW_SUITE, start_early
from pforge.validation.protection import editable

HEAD_START, PAUSE = 1.0, 0.1  # seconds
GLANCE_SECONDS, ENOUGH_SECONDS, WAVE_SECONDS = 20.0, 1.5, 5.0
MOST_FILES, MOST_WAVES = 2, 5


@contextlib.contextmanager
def beside(context: Context, observing: Engine) -> Iterator[None]:
    """Scout for as long as the block observes the suite."""
    scout = _Scout(context, observing)
    if context.workspace.has_a_core_to_spare:
        threading.Thread(target=scout.run, daemon=True).start()
    try:
        yield
    finally:
        scout.is_over.set()


class _Scout:
    def __init__(self, context: Context, observing: Engine) -> None:
        self._context, self._workspace, self._observing = context, context.workspace, observing
        self._tree, self._began = context.state.round.tree, time.monotonic()
        self.is_over = threading.Event()

    def run(self) -> None:
        with contextlib.suppress(PForgeError, OSError):  # the observer reports whatever is wrong with the project
            files = self._failing_files()
            if files and (patch := self._guess(files)):
                tree = self._workspace.edited(self._tree, patch.edits)
                self._context.show_patch(with_preview(self._workspace, self._tree, tree, patch))
                start_early(self._workspace, tree, self._context.deadline, replacing=False)

    def _failing_files(self) -> list[str]:
        """Wait until some are known. There are none if the observation is nearly over by then."""
        request = self._context.request
        self.is_over.wait(HEAD_START)
        while not self.is_over.is_set():
            done, total, failing = self._observing.so_far
            if files := failing or request.last_failed_files:
                left = (time.monotonic() - self._began) * (total - done) / done if done else SLOW_SUITE
                return files[:MOST_FILES] if left >= SLOW_SUITE else []
            self.is_over.wait(PAUSE)
        return []

    def _guess(self, files: list[str]) -> Survivor | None:
        observation = self._glance(files)
        round_, digest = Round(self._tree), save(self._workspace.store, observation)
        for number in range(MOST_WAVES):
            options = Agenda(round_, observation, set(), 0.0, Outlook()).options()
            if self.is_over.is_set() or not options:
                break
            actions = [option.action for option in waves.choose(options, waves.wave_budget(number))]
            until = time.time() + WAVE_SECONDS
            task = amp.FixTask(wave=number, actions=actions, until=until - self._context.started, partial=False)
            round_.tasks[str(number)] = task
            round_.reports[str(number)] = search(self._workspace, self._tree, digest, observation, task, until)
            for best in selection.ranked(round_.survivors())[:1]:
                if not best.leaves:
                    return best
        return None

    def _glance(self, files: list[str]) -> Observation:
        workspace, request, tree = self._workspace, self._context.request, self._tree
        with workspace.engine(tree) as engine:
            run, trace = observe(engine, tree, GLANCE_SECONDS, trusted=True, files=files, enough=ENOUGH_SECONDS)
            sources = editable(workspace.tree(tree), run.test_code, request.settings.protect)
            is_worthwhile = run.having("failed") and not self.is_over.is_set()
            suspects = suspects_of(engine, tree, trace, sources, request.older) if is_worthwhile else []
        return Observation(**dict(run), suspects=suspects, editable=sources, older=request.older)
