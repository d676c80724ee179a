"""The dialog that shows a whole patch, and asks for confirmation before it is approved or rejected."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from pforge.cli.dashboard import panels
from pforge.cli.dashboard.widgets import Wrapped, text_of
from pforge.records.results import FixResult


class Question(ModalScreen[bool]):
    """Only `y` agrees: Enter or a key that is held down must not write to the project."""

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
