"""From a recipe to a checkpoint."""

import hashlib
import time
from dataclasses import replace

from rich.console import Console

from ctrlgen.checkpoints.config import FILES
from ctrlgen.errors import InputError
from ctrlgen.files import write_atomically
from ctrlgen.training.calibration import calibrate
from ctrlgen.training.card import model_card
from ctrlgen.training.loop import Trainer
from ctrlgen.training.monitor import Monitor, describe_data, describe_run
from ctrlgen.training.recipe import Recipe
from ctrlgen.training.setup import set_up
from ctrlgen.training.state import STATE_FILE, State
from ctrlgen.training.team import Team

_RECIPE_FILE = "recipe.yaml"
_CLOSING_SECONDS = 15  # for imports before the clock starts, and calibrating and saving after


def train(recipe: Recipe, device_name: str | None = None) -> None:
    """Train, or resume, and write the checkpoint to `recipe.output`."""
    started, output = time.monotonic(), recipe.output
    _check_output(recipe)
    team = Team(device_name)
    console = Console(
        stderr=True, quiet=not team.leads, markup=False, highlight=False, soft_wrap=True
    )
    console.print("Preparing the data")
    setup = set_up(recipe, team.device, team.size)
    console.print("\n".join(describe_data(setup)))
    settings = recipe.as_yaml()
    ids = [(example.source.ids, example.text.ids) for example in setup.examples]
    trainer = Trainer(
        setup, team, hashlib.sha256(f"{settings}{ids}{team.size}".encode()).hexdigest()
    )
    if state := team.agree(_earlier_state(recipe, trainer.identity) if team.leads else None):
        trainer.restore(state)
        console.print(f"Resuming at step {state.position.step} of {state.position.steps}")

    # Slow preparation, such as a teacher's, takes at most half of the budget from training.
    budget = 60 * (recipe.train.max_minutes or 0)
    seconds = max(budget - (time.monotonic() - started) - _CLOSING_SECONDS, budget / 2)
    if team.leads:
        output.mkdir(parents=True, exist_ok=True)
        monitor = Monitor(setup, output, console, trainer.position.step)
        with monitor.progress:
            trainer.run(seconds, lambda state: state.save(output / STATE_FILE), monitor.report)
        _finish(trainer, recipe, settings)
        console.print(f"Saved the weights of step {trainer.position.best_step} in {output}")
    else:
        trainer.run(seconds, lambda _: None, lambda *_: None)
    team.part()


def dry_run(recipe: Recipe, device_name: str | None = None) -> list[str]:
    """What `train` would do. Writes no model."""
    team = Team(device_name)
    return describe_run(Trainer(set_up(recipe, team.device), team, ""))


def _check_output(recipe: Recipe) -> None:
    output = recipe.output
    if output.exists() and not output.is_dir():
        raise InputError("output_exists", f"{output} is a file. Name a folder with output=FOLDER.")
    in_the_way = [name for name in (*FILES, _RECIPE_FILE) if (output / name).exists()]
    if in_the_way and not recipe.overwrite:
        is_model = "config.json" in in_the_way
        if is_model or not (output / STATE_FILE).exists():
            raise InputError(
                "output_exists",
                f"{output} holds {'a finished model' if is_model else in_the_way[0]}. Choose "
                "another folder with output=FOLDER, or replace it with overwrite=true.",
            )


def _earlier_state(recipe: Recipe, identity: str) -> State | None:
    path = recipe.output / STATE_FILE
    state = State.read(path) if path.exists() else None
    if state and state.identity != identity and not recipe.overwrite:
        raise InputError(
            "output_exists",
            f"{recipe.output} holds an unfinished run with other settings or data. Run that "
            "command again to finish it, choose another output, or start anew with overwrite=true.",
        )
    return state if state and state.identity == identity else None


def _finish(trainer: Trainer, recipe: Recipe, settings: str) -> None:
    setup, output = trainer.setup, recipe.output
    setup.model.load_state_dict(trainer.best, strict=False)
    checkpoint = setup.checkpoint(setup.start.to_store(trainer.best))
    learnt = {"calibration": calibrate(setup.model, setup.dev), "objective": recipe.train.objective}
    config = checkpoint.config.model_copy(update=learnt)
    card = model_card(recipe, setup.settings, config, setup.domain, setup.counts, trainer.position)
    # An older config must not vouch for a folder that is half replaced.
    (output / "config.json").unlink(missing_ok=True)
    write_atomically(output / _RECIPE_FILE, settings.encode())
    write_atomically(output / "README.md", card.encode())
    replace(checkpoint, config=config).save(output)
    (output / STATE_FILE).unlink()
