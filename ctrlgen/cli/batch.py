import sys
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from ctrlgen.cli.options import ColumnOptions, ControlOptions, ModelOptions, with_option_groups
from ctrlgen.cli.terminal import note
from ctrlgen.errors import InputError

HAS_ERROR_ROWS = 3


@with_option_groups
def batch(
    *,
    rows: Annotated[
        Path, Argument(metavar="[INPUT]", help="JSONL, gzipped or not; - for standard input.")
    ] = Path("-"),
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A new file for the output.")
    ] = None,
    task: Annotated[
        Literal["generate", "select", "paraphrase", "explain"],
        Option(help="What to do with a row."),
    ] = "generate",
    columns: ColumnOptions,
    result_field: Annotated[str, Option(metavar="KEY", help="Where the result goes.")] = "result",
    ignore_row_controls: Annotated[
        bool, Option("--no-row-controls", help="Ignore keys such as keep and n in the rows.")
    ] = False,
    controls: ControlOptions,
    model: ModelOptions,
) -> None:
    """Answer each row of a JSONL stream. Controls given here are the rows' defaults."""
    from ctrlgen.batch.rows import RowFormat
    from ctrlgen.columns import Columns
    from ctrlgen.files import open_input
    from ctrlgen.request import make_controls

    defaults = make_controls(controls.settings())
    where = Columns(**columns.settings())
    form = RowFormat(task, defaults, where, result_field, not ignore_row_controls)
    if output and output.exists():
        raise InputError("output_exists", f"{output} exists. Remove it or name another file.")
    with open_input(rows) as source:
        from ctrlgen.batch.stream import run_batch

        generator = model.generator
        started = time.monotonic()
        with output.open("xb") if output else nullcontext(sys.stdout.buffer) as sink:
            tally = run_batch(generator, source, sink, form)
    rate = tally.rows / (time.monotonic() - started)
    note(f"{tally.rows:,} rows, {tally.errors:,} errors, {rate:.1f} rows a second")
    if tally.errors:
        raise Exit(HAS_ERROR_ROWS)
