import os
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from ctrlgen.cli.options import ColumnOptions, ControlOptions, ModelOptions, with_option_groups
from ctrlgen.errors import InputError

HAS_ERROR_ROWS = 3


@with_option_groups
def batch(
    *,
    rows: Annotated[
        Path, Argument(metavar="[INPUT]", help="JSONL, CSV or TSV, gzipped or not; a folder; or -.")
    ] = Path("-"),
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="JSONL, or CSV if it is named so."),
    ] = None,
    task: Annotated[
        Literal["generate", "select", "paraphrase", "explain"],
        Option(help="What to do with a row."),
    ] = "generate",
    resume: Annotated[bool, Option("--resume", help="Carry on an unfinished output.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output.")] = False,
    max_errors: Annotated[
        int | None, Option(metavar="N", min=0, help="Stop once more than N rows have failed.")
    ] = None,
    is_csv: Annotated[bool, Option("--csv", help="The input is CSV, whatever its name.")] = False,
    columns: ColumnOptions,
    result_field: Annotated[str, Option(metavar="KEY", help="Where the result goes.")] = "result",
    ignore_row_controls: Annotated[
        bool, Option("--no-row-controls", help="Ignore keys such as keep and n in the rows.")
    ] = False,
    controls: ControlOptions,
    model: ModelOptions,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="Processes; by default one for each core.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", min=1, max=65536, help="Rows that a worker takes at once.")
    ] = None,
    on_ray: Annotated[bool, Option("--ray", help="Run on a Ray cluster.")] = False,
) -> None:
    """Answer each row of a file or stream. Controls given here are the rows' defaults."""
    from ctrlgen.batch.job import Tally, find_parts, job_settings, rows_of, write_answers
    from ctrlgen.batch.rows import Row, RowFormat, answer_rows
    from ctrlgen.cli.progress import Progress
    from ctrlgen.columns import Columns
    from ctrlgen.request import make_controls

    if resume and (overwrite or not output):
        raise InputError("usage", "--resume needs -o FILE, and does not go with --overwrite.")
    defaults = make_controls(controls.settings())
    where = Columns(**columns.settings())
    form = RowFormat(task, defaults, where, result_field, not ignore_row_controls)
    settings = job_settings(form, model.model, model.precision) if output else {}
    parts = find_parts(rows, output, form, is_csv, settings)
    for part in parts:
        part.check("resume" if resume else "overwrite" if overwrite else "refuse")

    if on_ray:
        from ctrlgen.batch.cluster import answer_on_cluster

        loading = model.model, model.device, model.precision
        windows = answer_on_cluster(parts, *loading, workers, batch_size)
    else:
        usual = model.generator.crew
        crew = replace(usual, window=batch_size or usual.window, asked=workers or usual.asked)
        every = chain.from_iterable(map(rows_of, parts, range(len(parts))))
        windows = crew.stream(partial(answer_rows, model.generator, form), every, Row.weight)
    tally = Tally(sum(part.done for part in parts), sum(part.failed for part in parts))
    progress = Progress(tally, rows_on_terminal=not output and sys.stdout.isatty())
    try:
        with closing(windows):
            write_answers(parts, windows, max_errors, tally, progress.report)
    except BrokenPipeError:  # the reader has all that it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    except BaseException:
        if tally.rows:
            progress.close()
        raise
    progress.close()
    if tally.errors:
        raise Exit(HAS_ERROR_ROWS)
