"""Results on standard output, everything else on standard error. Nothing is read as markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rich.console import Console
from rich.style import Style
from rich.text import Text

from ctrlgen.cli.layout import Layout
from ctrlgen.cli.views import Block, Run
from ctrlgen.results import Generation, Result
from ctrlgen.text import printable

if TYPE_CHECKING:
    from ctrlgen.request import Source


def note(message: str, style: str = "dim") -> None:
    Console(stderr=True).print(Text(printable(message), style), soft_wrap=True)


def report_notes(result: Result, source: "Source", show_passage: bool = True) -> None:
    if result.read and isinstance(source, str):  # a table's unread fields are in a warning
        spans = Layout(source).passages(result)
        offsets = ", ".join(f"{start}-{end}" for start, end in spans)
        passage = " […] ".join(" ".join(source[start:end].split()) for start, end in spans)
        ending = f": {passage}" if show_passage else "."
        note(f"Read characters {offsets} of {len(source)}{ending}")
    for warning in result.warnings:
        note(f"Warning: {warning}", "yellow")


def print_json(result: Result) -> None:
    print(json.dumps(result.to_json()))


def print_texts(result: Generation, one_selection: bool) -> None:
    several = len(result.outputs) > 1 and sys.stdout.isatty()
    for output in result.outputs:
        print(printable(output.text), flush=True)
        if several and output.selected and (not one_selection or output is result.outputs[-1]):
            note(f"    selected: {', '.join(output.selected)}")


def print_figures(sections: Mapping[str, Mapping[str, float]]) -> None:
    """Neighbouring sections with the same measures share a table."""
    from rich.table import Table

    for measures, alike in groupby(sections, lambda name: list(sections[name])):
        names, table = list(alike), Table("", box=None)
        for name in names:
            table.add_column(Text(printable(name)), justify="right")
        for measure in measures:
            values = [sections[name][measure] for name in names]
            table.add_row(
                measure, *(f"{v:,}" if isinstance(v, int) else f"{v:.2f}" for v in values)
            )
        Console().print(table, "")


def print_blocks(blocks: Sequence[Block], console: Console | None = None) -> None:
    console = console or Console()
    coloured = console.color_system is not None and not console.no_color
    for block in blocks:
        console.print(Text("\n" * (block is not blocks[0]) + block.title, "bold"))
        console.print(styled(block.runs, coloured), soft_wrap=not console.is_terminal)


def styled(runs: Iterable[Run], coloured: bool) -> Text:
    text = Text()
    for run in runs:
        if coloured and run.background:
            text.append(printable(run.text), Style(color=run.ink, bgcolor=run.background))
        else:
            shown = run.text if coloured else run.plain.format(run.text)
            text.append(printable(shown), "dim" if run.faint else "")
    return text
