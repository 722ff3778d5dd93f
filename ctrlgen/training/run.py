"""From a recipe to a checkpoint."""

import hashlib
import json
from collections.abc import Sequence

import torch
import yaml
from rich.console import Console
from rich.progress import Progress

from ctrlgen.checkpoints.backbone import Backbone, load_backbone
from ctrlgen.checkpoints.folder import Checkpoint, Config, empty_model
from ctrlgen.errors import InputError
from ctrlgen.model.adapters import add_adapters
from ctrlgen.model.hardware import choose_device, reuse_freed_memory, training_dtype
from ctrlgen.model.inputs import to_device
from ctrlgen.model.vrs import VRS
from ctrlgen.sources.pieces import Vocabulary
from ctrlgen.training import batches
from ctrlgen.training.calibration import calibrate
from ctrlgen.training.card import model_card
from ctrlgen.training.corpus import prepare
from ctrlgen.training.loop import Trainer
from ctrlgen.training.recipe import Recipe

DEV_PAIRS_PER_CHECK = 512


def train(recipe: Recipe, device_name: str | None = None) -> None:
    """Train, or resume, and write the checkpoint to `recipe.output`."""
    output, device, console = recipe.output, choose_device(device_name), Console(stderr=True)
    if (output / "config.json").exists():
        message = f"{output} holds a finished model. Choose another with output=FOLDER."
        raise InputError("output_exists", message)
    console.print("Preparing the data")
    threads = torch.get_num_threads()
    prepared = prepare(recipe.data)
    torch.set_num_threads(threads)  # the teacher's library lowers it for the whole process
    backbone = load_backbone(recipe.model.backbone, recipe.model.revision)
    vocabulary = Vocabulary(backbone.vocabulary, recipe.model.prompt)
    examples, dev = batches.make_examples(
        [prepared.train, prepared.dev], vocabulary, backbone.weights["t5.embedding"]
    )
    shortlist = batches.choose_shortlist(examples, vocabulary, recipe.model.shortlist)
    console.print(f"{len(examples):,} training pairs, {len(dev):,} dev pairs")

    def collate(rows: Sequence[batches.Example]) -> batches.Batch:
        return to_device(batches.collate(rows, vocabulary, shortlist), device)

    def report(step: int, steps: int, figures: dict[str, float | str] | None) -> None:
        progress.update(task, completed=step, total=steps)
        if figures:
            shown = {k: round(v, 4) if isinstance(v, float) else v for k, v in figures.items()}
            console.print(f"step {step}:", *(f"{k} {v}" for k, v in shown.items()), soft_wrap=True)
            with (output / "metrics.jsonl").open("a") as log:
                print(json.dumps({"step": step, **shown}), file=log)

    reuse_freed_memory()
    torch.manual_seed(recipe.train.seed)
    model = trainable_model(backbone, vocabulary, recipe.model.adapter_rank, device)
    settings = yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False)
    ids = [(example.source.ids, example.text.ids) for example in examples]
    identity = hashlib.sha256(f"{settings}{ids}".encode()).hexdigest()
    output.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(model, recipe.train, output / "state.safetensors", identity)
    checked = batches.batches_by_length(dev[:DEV_PAIRS_PER_CHECK], recipe.train.batch_size)
    with Progress(console=console) as progress:
        task = progress.add_task("Training", total=trainer.position.steps)
        trainer.run(examples, collate, [collate(rows) for rows in checked], report)

    (output / "recipe.yaml").write_text(settings)
    (output / "README.md").write_text(model_card(recipe, prepared.counts, trainer.position.steps))
    config = Config(
        recipe.model.backbone,
        recipe.model.revision,
        recipe.model.prompt,
        calibrate(model, dev),
        recipe.model.best_factor,
    )
    Checkpoint(config, dict(trainer.trained), shortlist, prepared.casing).save(output)
    trainer.state_file.unlink()
    console.print(f"Saved {output}", markup=False)


def trainable_model(
    backbone: Backbone, vocabulary: Vocabulary, rank: int, device: torch.device
) -> VRS:
    """Frozen weights in the device's fast format; adapters and heads in full precision."""
    model = empty_model(backbone.shape, vocabulary)
    model.load_state_dict(backbone.weights, strict=False)
    model.t5.to(training_dtype(device))
    add_adapters(model.t5, rank)
    return model.to(device)
