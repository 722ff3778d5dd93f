from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def train(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A YAML recipe.")],
    overrides: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Such as train.steps=100.")
    ] = None,
    device: Annotated[str | None, Option(help="cpu or cuda; a GPU if there is one.")] = None,
) -> None:
    """Train a checkpoint from a recipe. The same command resumes a run that was stopped."""
    from ctrlgen.training.recipe import load_recipe

    checked = load_recipe(recipe, overrides or [])
    from ctrlgen.training.run import train

    train(checked, device)
