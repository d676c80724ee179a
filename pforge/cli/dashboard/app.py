"""The dashboard. It draws a monitor's snapshots, and hands decisions to the inbox."""

import asyncio
from typing import Literal

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Footer, Static

from pforge.api import inbox
from pforge.api.dashboard import Snapshot
from pforge.api.monitor import Monitor
from pforge.cli.dashboard import panels
from pforge.cli.dashboard.widgets import Events, Panel, Rows, Wrapped, text_of
from pforge.errors import PForgeError
from pforge.records.results import FixResult
from pforge.reflector.bus import EventBus
from pforge.reflector.layout import printable

Decision = Literal["approve", "reject"]
LOOK_SECONDS = 0.3
PAGES = {"overview": "#jobs", "inbox": "#inbox", "events": "#events"}  # for each page, the widget that gets the focus


class Question(ModalScreen[bool]):
    """Shows a patch and asks to confirm. Only `y` agrees: Enter or a held key must not write to the project."""

    BINDINGS = [
        Binding("y", "answer(True)", "Yes"),
        Binding("n", "answer(False)", "No"),
        Binding("escape,q,ctrl+c", "answer(False)", show=False),
    ]

    def __init__(self, question: str, result: FixResult) -> None:
        super().__init__()
        self._question, self._result = question, result

    def compose(self) -> ComposeResult:
        yield Static(text_of([(self._question, "bold")]), id="question")
        with VerticalScroll():
            yield Static(Wrapped([*panels.diff(self._result), [], *panels.patch_summary(self._result)]), id="evidence")
        yield Footer()

    def action_answer(self, agreed: bool) -> None:
        self.dismiss(agreed)


class Board(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (150, "wide")]
    VERTICAL_BREAKPOINTS = [(0, "short"), (34, "tall")]
    BINDINGS = [
        *(Binding(str(key), f"page('{page}')", page.title()) for key, page in enumerate(PAGES, 1)),
        Binding("a", "decide('approve')", "Approve"),
        Binding("r", "decide('reject')", "Reject"),
        Binding("q", "app.quit", "Quit"),
        Binding("ctrl+c", "app.quit", show=False),
    ]

    def __init__(self, monitor: Monitor, bus: EventBus) -> None:
        super().__init__()
        self._monitor, self._bus = monitor, bus
        self.snapshot: Snapshot | None = None
        self._patch: FixResult | None = None
        self._jobs, self._inbox = Rows("jobs", panels.NO_JOBS, follows=True), Rows("inbox", panels.NO_PROPOSALS)

    def compose(self) -> ComposeResult:
        yield Static(id="headline")
        yield Static(id="note")
        with Horizontal(id="main"):
            with Vertical(id="overview"):
                yield self._jobs
                with Horizontal(id="middle"):
                    yield Panel("agents")
                    with Vertical():
                        yield Panel("trend")
                        yield Panel("pheromones")
            with Vertical(id="decisions"):
                yield self._inbox
                with VerticalScroll(id="patch"):
                    yield Static(id="summary")
        yield Events("events")
        yield Footer()

    def on_mount(self) -> None:
        for name in ("jobs", "agents", "trend", "pheromones", "inbox", "patch", "events"):
            self.query_one(f"#{name}").border_title = panels.TITLES.get(name, name.title())
        self.action_page("overview")
        self._follow()

    def on_option_list_option_highlighted(self) -> None:
        self._draw_choices()

    def action_page(self, page: str) -> None:
        self.remove_class(*PAGES).add_class(page)
        self.query_one(PAGES[page]).focus()

    @work
    async def action_decide(self, decision: Decision) -> None:
        if not (result := self._chosen_patch()):
            return self.notify(panels.NO_PROPOSALS)
        paths = ", ".join(file.path for file in result.files)
        questions = {
            "approve": f"Write {result.job[:8]} to {paths}?",
            "reject": f"Reject {result.job[:8]}? No file changes, and this patch is not offered again.",
        }
        if await self.app.push_screen_wait(Question(questions[decision], result)):
            try:
                message = await asyncio.to_thread(self._decide, decision, result.job)
                self.notify(printable(message), markup=False)
            except (PForgeError, OSError) as error:
                self.notify(printable(str(error)), severity="error", timeout=15, markup=False)
        return None

    def _decide(self, decision: Decision, job: str) -> str:
        with self._monitor.deciding(job) as project:
            if decision == "reject":
                return f"Rejected {inbox.reject(project, self._bus, job)[:8]}; no file has changed."
            notes = inbox.approve(project, self._bus, job).notes
            return " ".join([f"Applied {job[:8]}; `pforge undo` takes it back.", *notes])

    @work
    async def _follow(self) -> None:
        while True:
            snapshot = await asyncio.to_thread(self._monitor.look)
            if snapshot != self.snapshot and self.app.is_running:
                self._draw(snapshot)
            await asyncio.sleep(LOOK_SECONDS)

    def _draw(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.query_one("#headline", Static).update(text_of(panels.headline(snapshot)))
        note = self.query_one("#note", Static)
        note.update(text_of([(snapshot.note, "")]))
        note.display = bool(snapshot.note)
        self._jobs.show({job.job: panels.job_line(job) for job in snapshot.jobs})
        self._inbox.show({result.job: panels.proposal_line(result) for result in snapshot.proposals})
        self.query_one("#agents", Panel).show(lambda _width, _height: panels.agents(snapshot))
        self.query_one(Events).show(snapshot.events, snapshot.seen)
        self._draw_choices()

    def _draw_choices(self) -> None:
        """Draw the panels that depend on the selected job and the selected patch."""
        if not (snapshot := self.snapshot):
            return
        project = next((job.project for job in snapshot.jobs if job.job == self._jobs.chosen), snapshot.project)
        measures, marks = panels.measures_of(snapshot, project), snapshot.pheromones.get(project, {})
        self.query_one("#trend", Panel).show(lambda width, height: panels.trend(measures, width, height))
        self.query_one("#pheromones", Panel).show(lambda width, _height: panels.pheromones(marks, width))
        if (patch := self._chosen_patch()) != self._patch:
            self._patch = patch
            self.query_one("#summary", Static).update(Wrapped(panels.patch_summary(patch) if patch else []))
            self.query_one("#patch").scroll_home(animate=False)

    def _chosen_patch(self) -> FixResult | None:
        waiting = self.snapshot.proposals if self.snapshot else []
        return next((result for result in waiting if result.job == self._inbox.chosen), None)


class Dashboard(App[None]):
    TITLE = "pforge top"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, monitor: Monitor, bus: EventBus) -> None:
        """Decisions on patches are published on `bus`."""
        super().__init__()
        self.board = Board(monitor, bus)

    def get_default_screen(self) -> Board:
        return self.board
