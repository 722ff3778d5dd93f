"""Everything that a run needs, made from its recipe. A dry run stops here."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ctrlgen.checkpoints.folder import Checkpoint
from ctrlgen.model.hardware import reuse_freed_memory
from ctrlgen.model.inputs import to_device
from ctrlgen.model.vrs import VRS
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.pieces import Vocabulary
from ctrlgen.training import batches
from ctrlgen.training.batches import Batch, Example
from ctrlgen.training.corpus import prepare
from ctrlgen.training.habits import with_habits
from ctrlgen.training.recipe import Recipe, Train
from ctrlgen.training.start import Start, choose_start

_FEWEST_STEPS = 150


@dataclass(frozen=True)
class Setup:
    settings: Train  # with nothing left to a default
    start: Start
    domain: Domain
    vocabulary: Vocabulary
    model: VRS
    examples: list[Example]
    dev: list[Example]
    shortlist: Tensor
    counts: dict[str, int]

    def collate(self, rows: Sequence[Example]) -> Batch:
        return to_device(batches.collate(rows, self.vocabulary, self.shortlist), self.model.device)

    def checkpoint(self, weights: dict[str, Tensor]) -> Checkpoint:
        own = None if self.start.config.backbone else self.start.backbone.vocabulary
        return Checkpoint(self.start.config, weights, self.shortlist, self.domain, own)


def set_up(recipe: Recipe, device: torch.device, processes: int = 1) -> Setup:
    earlier = Checkpoint.open(recipe.model.checkpoint) if recipe.model.checkpoint else None
    threads = torch.get_num_threads()
    prepared = prepare(recipe.data, earlier.domain if earlier else None)
    torch.set_num_threads(threads)  # the teacher's library lowers it for the whole process
    torch.manual_seed(recipe.train.seed)
    start, domain = choose_start(recipe.model, earlier, prepared), prepared.domain
    vocabulary = Vocabulary(start.backbone.vocabulary, start.config.prompt, domain.language)
    if recipe.data.cleaning != "headlines":  # that cleaning holds its texts to every rule
        domain = with_habits(domain, prepared.train, vocabulary)
    examples, dev = batches.make_examples(
        [prepared.train, prepared.dev], vocabulary, start.backbone.weights["t5.embedding"]
    )
    shortlist = batches.choose_shortlist(examples, vocabulary, recipe.model.shortlist)
    if earlier:
        shortlist = torch.cat([shortlist, earlier.shortlist]).unique()
    reuse_freed_memory()
    model = start.trainable_model(vocabulary, device)

    train = recipe.train
    steps = train.epochs * len(examples) / (train.batch_size * processes)
    is_pretrained = earlier or recipe.model.backbone != "scratch"
    defaults = {
        "steps": max(round(steps), _FEWEST_STEPS),
        "epsilon": 0.15 if domain.kind == "table" else 0.25,
        "alpha": 0.35 if domain.kind == "table" else 0.25,
        "learning_rate": 3e-4 if is_pretrained and not start.adapter_rank else 1e-3,
    }
    settings = train.model_copy(update=defaults | train.model_dump(exclude_none=True))
    return Setup(
        settings, start, domain, vocabulary, model, examples, dev, shortlist, prepared.counts
    )
