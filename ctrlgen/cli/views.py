"""Results as blocks of marked text. The terminal and the HTML page draw the same blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ctrlgen.cli.layout import Layout
from ctrlgen.results import Explanation, Generation, Result, Selection

if TYPE_CHECKING:
    from ctrlgen.request import Source

LIKELIEST = 10
# Pale backgrounds under dark ink, so that they read on light and dark terminals alike.
INK = "#111111"
PALETTE = ("#ffd966", "#9fd8ff", "#b6e8a0", "#e2c2ff", "#ffc08a", "#8fe8dc", "#d9d9a8", "#c3cbff")
SHADES = ((0.7, "#ffa62b"), (0.5, "#ffc464"), (0.3, "#ffdfa0"), (0.15, "#fff3d6"))
UNSUPPORTED = "#c62828"


@dataclass(frozen=True)
class Run:
    text: str
    background: str | None = None
    ink: str = INK
    faint: bool = False
    plain: str = "{}"  # how it is written where there is no colour
    tip: str = ""


@dataclass(frozen=True)
class Block:
    title: str
    runs: list[Run]


def shade(probability: float) -> str | None:
    return next((colour for least, colour in SHADES if probability >= least), None)


def blank_unread(source: "Source", result: Result) -> "Source":
    """A text with spaces where it was not read, so that offsets still hold."""
    if not isinstance(source, str):
        return source
    blanked = ""
    for start, end in Layout(source).passages(result):
        blanked += " " * (start - len(blanked)) + source[start:end]
    return blanked


def selection_blocks(source: "Source", result: Selection) -> list[Block]:
    from ctrlgen.sources.language import is_content

    layout, marks = Layout.of(source), []
    for word in result.words:
        percent = f"{word.probability:.0%}"
        plain = f"{{}}({percent})" if word.probability >= 0.3 else "{}"
        run = Run(word.word, shade(word.probability), plain=plain, tip=percent)
        marks.append((*layout.span(word), run))
    content = [word for word in result.words if is_content(word.word)]
    likeliest = sorted(content, key=lambda word: -word.probability)[:LIKELIEST]
    listing = []
    for word in likeliest:
        bar = "█" * round(word.probability * 20)
        listing += [
            Run(f"{word.probability:4.0%} {bar:<20} "),
            Run(word.word, shade(word.probability)),
            Run(f"  {word.field}" if word.field else "", faint=True),
            Run("\n"),
        ]
    passages = _passages(layout, result, marks)
    title = "Passage read" if result.read and not layout.names else "Source"
    return [Block(title, passages), Block("Likeliest words", listing[:-1])]


def explanation_blocks(source: "Source", text: str, result: Explanation) -> list[Block]:
    layout = Layout.of(source)
    source_marks, text_marks = _link_marks(result, layout)
    blocks = [
        Block("Source", _passages(layout, result, source_marks)),
        Block("Text", _marked(text, 0, len(text), text_marks)),
    ]
    if result.unsupported:
        blocks.append(Block("Not supported by the source", [Run(", ".join(result.unsupported))]))
    return blocks


def generation_blocks(
    source: "Source", result: Generation, explanations: Sequence[Explanation]
) -> list[Block]:
    layout, blocks = Layout.of(source), []
    for number, (output, links) in enumerate(zip(result.outputs, explanations, strict=True), 1):
        source_marks, text_marks = _link_marks(links, layout)
        runs = _marked(output.text, 0, len(output.text), text_marks)
        if output.selected:
            runs.append(Run(f"\nselected: {', '.join(output.selected)}", faint=True))
        runs += [Run("\n\n"), *_passages(layout, result, source_marks)]
        blocks.append(Block(f"Text {number}", runs))
    if result.warnings:
        blocks.append(Block("Warnings", [Run("\n".join(result.warnings))]))
    return blocks


Mark = tuple[int, int, Run]


def _link_marks(result: Explanation, layout: Layout) -> tuple[list[Mark], list[Mark]]:
    """A source word and the text words that say it share a colour, or without colour a number."""
    order = list(dict.fromkeys(word.says for word in result.text_words if word.says is not None))
    numbers = {said: number for number, said in enumerate(order)}

    def run(word: str, said: int | None) -> Run:
        if said is None:
            return Run(word, UNSUPPORTED, "#ffffff", plain="[{}]?", tip="not in the source")
        colour, origin = PALETTE[numbers[said] % len(PALETTE)], result.words[said]
        tip = f"{origin.word}: {origin.probability:.0%}"
        return Run(word, colour, plain=f"[{{}}]{numbers[said] + 1}", tip=tip)

    source = [(*layout.span(w), run(w.word, at)) for at, w in enumerate(result.words) if w.covered]
    return source, [(w.start, w.end, run(w.word, w.says)) for w in result.text_words]


def _passages(layout: Layout, result: Result, marks: Sequence[Mark]) -> list[Run]:
    runs = []
    for start, end in layout.passages(result):
        runs += [Run("\n[…]\n", faint=True), *_marked(layout.text, start, end, marks)]
    return runs[1:]


def _marked(text: str, start: int, end: int, marks: Iterable[Mark]) -> list[Run]:
    runs, position = [], start
    for begin, stop, run in sorted(marks, key=lambda mark: mark[0]):
        if start <= begin < end:
            runs += [Run(text[position:begin]), run]
            position = stop
    return [*runs, Run(text[position:end].rstrip())]
