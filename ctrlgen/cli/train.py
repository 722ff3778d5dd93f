from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ctrlgen.cli.options import ColumnOptions, with_option_groups
from ctrlgen.text import printable


@with_option_groups
def train(
    *,
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A YAML recipe.")],
    overrides: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Such as train.max_minutes=5.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show counts, alignments and the expected time, and stop.")
    ] = False,
    columns: ColumnOptions,
    device: Annotated[str | None, Option(help="cpu or cuda; a GPU if there is one.")] = None,
) -> None:
    """Train a checkpoint from a recipe. The same command resumes a run that was stopped."""
    from ctrlgen.training.recipe import load_recipe

    named = [f"data.{name}={value}" for name, value in columns.settings().items()]
    checked = load_recipe(recipe, [*(overrides or []), *named])
    from ctrlgen.training import run

    if dry_run:
        print(printable("\n".join(run.dry_run(checked, device))))
    else:
        run.train(checked, device)
