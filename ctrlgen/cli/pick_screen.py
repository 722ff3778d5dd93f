"""The screen of `pick`."""

import time
from bisect import bisect_right
from threading import Lock
from typing import ClassVar

import torch
from rich.text import Text
from textual import events, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.geometry import Region
from textual.widgets import Footer, Static
from textual.worker import get_current_worker

from ctrlgen.cli.picking import Picking, State
from ctrlgen.cli.views import INK, UNSUPPORTED, shade
from ctrlgen.errors import CtrlgenError
from ctrlgen.request import Request, Task
from ctrlgen.results import Generation, Result
from ctrlgen.text import printable

# Underline and strike-through tell the states apart without colour.
_STYLES = {"keep": "bold underline #ffffff on #1b7f3b", "drop": f"strike #ffffff on {UNSUPPORTED}"}
_NEXT: dict[State, State] = {"open": "keep", "keep": "drop", "drop": "open"}
_RESTING_SECONDS = 0.15


class SourceView(VerticalScroll, can_focus=False):
    """The source, wrapped here so that each word's line and column are known."""

    def __init__(self, picking: Picking) -> None:
        super().__init__()
        self.picking, self.cursor = picking, 0
        self.places: list[tuple[int, int]] = []  # line and column of each word
        self._spans: list[tuple[int, int]] = []
        self._plain = ""
        self._body = Static()

    def compose(self) -> ComposeResult:
        yield self._body

    def on_resize(self, _: events.Resize) -> None:
        self._lay_out(max(self.size.width - 3, 20))
        self.redraw()

    def redraw(self) -> None:
        text, states = Text(self._plain), self.picking.states()
        for word, span in zip(self.picking.words, self._spans, strict=True):
            colour = shade(self.picking.probabilities.get(word.start, 0))
            if word.start in states:
                text.stylize(_STYLES[states[word.start]], *span)
            elif colour:
                text.stylize(f"{INK} on {colour}", *span)
        text.stylize("bold reverse", *self._spans[self.cursor])
        self._body.update(text)
        line = self.places[self.cursor][0]
        self.call_after_refresh(self.scroll_to_region, Region(0, line, 1, 1), animate=False)

    def move(self, words: int, lines: int) -> None:
        line, column = self.places[self.cursor]
        if lines:
            # The nearest line in that direction that holds a word, at about the same column.
            edge = bisect_right(self.places, (line + (lines > 0), -1)) - (lines < 0)
            if 0 <= edge < len(self.places):
                row = [
                    at for at, place in enumerate(self.places) if place[0] == self.places[edge][0]
                ]
                self.cursor = min(row, key=lambda at: abs(self.places[at][1] - column))
        self.cursor = min(max(self.cursor + words, 0), len(self.places) - 1)
        self.redraw()

    def _lay_out(self, width: int) -> None:
        source, words = self.picking.source, self.picking.words
        self.places, self._spans = [], []
        plain, position = "", 0
        for word, following in zip(words, [*words[1:], None], strict=True):
            plain += printable(source[position : word.start]).replace("\t", " ")
            glued = source[word.start : following.start if following else None].split()[0]
            line = plain[plain.rfind("\n") + 1 :]
            if len(line) + len(glued) > width and " " in line:
                space = plain.rfind(" ")
                plain = f"{plain[:space]}\n{plain[space + 1 :]}"
            self.places.append((plain.count("\n"), len(plain) - plain.rfind("\n") - 1))
            self._spans.append((len(plain), len(plain) + len(word.text)))
            plain, position = plain + word.text, word.end
        self._plain = plain + printable(source[position:]).rstrip()


class PickScreen(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    SourceView, #text { border: round $primary; padding: 0 1; }
    #text { min-height: 5; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "move(-1, 0)", "move", key_display="←↑↓→"),
        Binding("right", "move(1, 0)", show=False),
        Binding("up", "move(0, -1)", show=False),
        Binding("down", "move(0, 1)", show=False),
        Binding("space", "toggle_word", "toggle"),
        Binding("k", "decide('keep')", "keep"),
        Binding("d", "decide('drop')", "drop"),
        Binding("o", "decide('open')", "open"),
        Binding("p", "paraphrase", "paraphrase"),
        Binding("q,enter,escape,ctrl+c", "quit", "done", key_display="q"),
    ]

    def __init__(self, picking: Picking) -> None:
        super().__init__()
        self.picking = picking
        self.view, self.text = SourceView(picking), Static(id="text")
        self._model_in_use = Lock()
        self._answers: dict[tuple[object, ...], Result | CtrlgenError] = {}

    def compose(self) -> ComposeResult:
        self.view.border_title, self.text.border_title = "Source", "Text"
        yield from (self.view, self.text, Footer())

    def on_mount(self) -> None:
        self._write("generate", self.picking.request())

    def action_move(self, words: int, lines: int) -> None:
        self.view.move(words, lines)
        self._write_ahead(self.view.cursor)

    def action_toggle_word(self) -> None:
        word = self.picking.words[self.view.cursor]
        self.action_decide(_NEXT[self.picking.states().get(word.start, "open")])

    def action_decide(self, state: State) -> None:
        self.picking.set(self.picking.words[self.view.cursor], state)
        self.view.redraw()
        self._write("generate", self.picking.request())
        self._write_ahead(self.view.cursor)

    def action_paraphrase(self) -> None:
        self._write("paraphrase", self.picking.request())

    def _answer(self, task: Task, request: Request) -> Result | CtrlgenError | None:
        """None if a later key made the request stale before its turn came."""
        key = task, request.keep, request.drop
        if key not in self._answers:
            with self._model_in_use:
                if key not in self._answers and not get_current_worker().is_cancelled:
                    torch.set_num_threads(1)  # off the main thread, a second one only slows it
                    (self._answers[key],) = self.picking.generator.run(task, [request])
        return self._answers.get(key)

    @work(thread=True, exclusive=True, group="ahead")
    def _write_ahead(self, cursor: int) -> None:
        """While the cursor rests on a word, write what each choice for it would give."""
        time.sleep(_RESTING_SECONDS)
        for state in _NEXT.values():
            if not get_current_worker().is_cancelled:
                self._answer("generate", self.picking.request_if(self.picking.words[cursor], state))

    @work(thread=True, exclusive=True)
    def _write(self, task: Task, request: Request) -> None:
        worker, outcome = get_current_worker(), self._answer(task, request)
        if isinstance(outcome, Generation):
            lines = [(output.text, "bold") for output in outcome.outputs]
            lines += [(warning, "yellow") for warning in outcome.warnings]
        else:
            lines = [(str(outcome), "red")]
        for name, items in [("keep", request.keep), ("drop", request.drop)]:
            lines += [(f"{name}: {', '.join(items)}", "dim")] if items else []
        if not worker.is_cancelled:
            shown = Text("\n").join(Text(printable(line), style) for line, style in lines)
            self.call_from_thread(self.text.update, shown)
