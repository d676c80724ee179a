"""Widgets that show Lines. All text goes through `text_of`, so it is never read as markup or terminal control."""

from collections.abc import Callable, Mapping, Sequence

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text
from textual.events import Resize
from textual.widget import Widget
from textual.widgets import OptionList, RichLog
from textual.widgets.option_list import Option

from pforge.cli.dashboard.panels import event_line
from pforge.reflector.events import RuntimeEvent
from pforge.reflector.flux import KEPT_EVENTS
from pforge.reflector.layout import LABEL, Line, printable


def text_of(*lines: Line) -> Text:
    text = Text("\n").join(Text.assemble(*((printable(piece), style) for piece, style in line)) for line in lines)
    text.expand_tabs(4)
    return text


class Wrapped:
    """Wraps long lines with a hanging indent, which keeps the column of labels and a diff's signs clear."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.lines:
            text, margin = text_of(line), LABEL + 2 if line and len(line[0][0]) == LABEL + 2 else 2
            first, *rest = text[margin:].wrap(console, max(options.max_width - margin, 1), overflow="fold")
            yield text[:margin] + first
            yield from (Text(" " * margin) + part for part in rest)


class Events(RichLog):
    """The event log. It is not updated while hidden, and catches up when it is shown."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id, max_lines=KEPT_EVENTS, min_width=1)
        self._latest: Sequence[RuntimeEvent] = []
        self._seen = self._written = 0

    def show(self, latest: Sequence[RuntimeEvent], seen: int) -> None:
        self._latest, self._seen = latest, seen
        if self.size.height and (new := seen - self._written):
            following = self.is_vertical_scroll_end or not self.has_focus  # a user who has scrolled back stays there
            for event in latest[-new:]:
                self.write(text_of(event_line(event)), shrink=False, scroll_end=False)
            self._written = seen
            if following:
                self.scroll_end(animate=False, x_axis=False)

    def on_resize(self, event: Resize) -> None:
        self.call_after_refresh(self._catch_up)

    def on_show(self) -> None:
        self.call_after_refresh(self._catch_up)

    def _catch_up(self) -> None:
        self.show(self._latest, self._seen)
        self.scroll_end(animate=False, x_axis=False)


class Panel(Widget):
    """A panel whose lines are computed from its width and height."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._draw: Callable[[int, int], Sequence[Line]] = lambda _width, _height: []

    def show(self, draw: Callable[[int, int], Sequence[Line]]) -> None:
        self._draw = draw
        self.refresh()

    def render(self) -> Text:
        return text_of(*self._draw(self.size.width, self.size.height))


class Rows(OptionList):
    """A line for each job. The cursor stays with its job while others come and go."""

    def __init__(self, id: str, if_none: str, *, follows: bool = False) -> None:
        """With `follows`, a cursor on the first row stays on the first row instead."""
        super().__init__(id=id)
        self._if_none, self._follows = if_none, follows
        self._shown: Mapping[str, Line] | None = None

    @property
    def chosen(self) -> str | None:
        return self.highlighted_option.id if self.highlighted_option else None

    def show(self, rows: Mapping[str, Line]) -> None:
        if self._shown is not None and list(rows) == list(self._shown):
            for job in (job for job in rows if rows[job] != self._shown[job]):
                self.replace_option_prompt(job, text_of(rows[job]))
        else:
            chosen = None if self._follows and not self.highlighted else self.chosen
            nothing = Option(text_of([(self._if_none, "dim")]), disabled=True)
            self.set_options([Option(text_of(line), job) for job, line in rows.items()] or [nothing])
            self.highlighted = list(rows).index(chosen) if chosen and chosen in rows else 0 if rows else None
        self._shown = rows
