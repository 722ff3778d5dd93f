"""The `ctrlgen` command. Commands import the model only when they run, so that help is quick."""

import atexit
import io
import os
import sys
from typing import Annotated

import typer

from ctrlgen.cli import batch, evaluate, explain, generate, models, pick, select, train
from ctrlgen.cli.terminal import note
from ctrlgen.errors import CtrlgenError

app = typer.Typer(
    help="Write a headline from an article, or a sentence from a table, and decide what it says.",
    epilog='Example: ctrlgen generate article.txt --keep "schools,closure" --drop Wednesday',
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command, example in [
    (generate.generate, 'generate article.txt --keep "schools,closure" --max-chars 60'),
    (select.select, "select article.txt"),
    (generate.paraphrase, "paraphrase article.txt -n 5 --keep schools"),
    (explain.explain, "explain --source article.txt --text headline.txt"),
    (pick.pick, "pick article.txt"),
    (batch.batch, "batch in.jsonl -o out.jsonl --max-chars 60"),
    (train.train, "train recipes/custom.yaml data.train=my.csv output=runs/mine"),
    (evaluate.evaluate, "evaluate test.jsonl --model runs/mine"),
]:
    app.command(epilog=f"Example: ctrlgen {example}")(command)
app.add_typer(models.app, name="models")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ctrlgen {version('ctrlgen')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except CtrlgenError as error:
        note(f"Error: {error}", "red")
        sys.exit(error.exit_status)
    except Exception as error:
        if os.environ.get("CTRLGEN_DEBUG"):
            raise
        hint = "" if isinstance(error, OSError) else " (CTRLGEN_DEBUG=1 shows where.)"
        note(f"Error: {type(error).__name__}: {error}{hint}", "red")
        sys.exit(1)


def main_and_leave() -> None:
    """Skips the interpreter's teardown, which is slow with torch loaded, and which aborts if a
    batch job's reader still waits on standard input.
    """
    status = 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a source's letters
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        main()
    except SystemExit as stop:
        status = int(stop.code or 0)
    atexit._run_exitfuncs()
    try:
        sys.stdout.flush()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            note(f"Error: Cannot write the output: {error.strerror}.", "red")
            status = 1
    sys.stderr.flush()
    os._exit(status)
