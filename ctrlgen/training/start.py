"""What training starts from: a pretrained T5, a ctrlgen checkpoint, or nothing."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from sentencepiece import SentencePieceTrainer
from torch import Tensor

from ctrlgen.checkpoints.backbone import Backbone, fetch_backbone, load_backbone
from ctrlgen.checkpoints.config import Config
from ctrlgen.checkpoints.folder import Checkpoint, empty_model
from ctrlgen.ids import EOS, PAD
from ctrlgen.model.adapters import add_adapters, merge_adapters
from ctrlgen.model.hardware import fast_dtype, has_vnni
from ctrlgen.model.t5 import T5Shape, random_weights
from ctrlgen.model.vrs import VRS
from ctrlgen.sources.pieces import Vocabulary
from ctrlgen.sources.words import join
from ctrlgen.training.pairs import Pair, Prepared
from ctrlgen.training.recipe import Model

SCRATCH = "scratch"
_PROMPTS = {"article": "Headline:", "text": "Summarize:", "table": "Describe:"}


@dataclass(frozen=True)
class Start:
    backbone: Backbone
    config: Config  # of the checkpoint to come
    adapter_rank: int | None  # None if every weight is trained

    def trainable_model(self, vocabulary: Vocabulary, device: torch.device) -> VRS:
        """Frozen weights in the device's fast format; trained ones in full precision."""
        weights = self.backbone.weights
        model = empty_model(self.backbone.shape, vocabulary)
        model.t5.compute_dtype = fast_dtype(device)
        model.load_state_dict(weights, strict=False)
        if self.adapter_rank:
            model.t5.to(model.t5.compute_dtype)
            int8 = model.t5.compute_dtype == torch.float32 and device.type == "cpu" and has_vnni()
            add_adapters(model.t5, self.adapter_rank, int8)
            adapters = {name: w for name, w in weights.items() if name.endswith((".up", ".down"))}
            model.load_state_dict(adapters, strict=False)
        return model.to(device)

    def to_store(self, trained: dict[str, Tensor]) -> dict[str, Tensor]:
        trained = {name: weight.detach().cpu() for name, weight in trained.items()}
        return trained if self.config.backbone else merge_adapters(self.backbone.weights | trained)


def choose_start(settings: Model, earlier: Checkpoint | None, prepared: Prepared) -> Start:
    name: str | None = settings.backbone
    revision, prompt = None, settings.prompt or _PROMPTS[prepared.domain.kind]
    rank = settings.adapter_rank if settings.weights == "adapters" else None
    if earlier:
        backbone, name, revision = (
            earlier.with_backbone(),
            earlier.config.backbone,
            earlier.config.revision,
        )
        ranks = [len(w) for key, w in earlier.weights.items() if key.endswith(".down")]
        prompt, rank = settings.prompt or earlier.config.prompt, rank and next(iter(ranks), rank)
        if not rank:
            backbone = Backbone(
                backbone.shape, merge_adapters(backbone.weights), backbone.vocabulary
            )
    elif settings.backbone == SCRATCH:
        backbone, prompt, rank = _from_scratch(settings, prepared.train), "", None
    else:
        is_folder = Path(settings.backbone).is_dir()
        name = str(Path(settings.backbone).resolve()) if is_folder else settings.backbone
        backbone = load_backbone(name, settings.revision)
        # The snapshot's folder is named for its commit. Adapters fit no other weights.
        revision = None if is_folder else fetch_backbone(name, settings.revision).name
    name = name if rank else None
    config = Config(
        backbone=name,
        revision=revision if name else None,
        shape=None if name else asdict(backbone.shape),
        prompt=prompt,
        best_factor=settings.best_factor,
        length_exponent=settings.length_exponent,
    )
    return Start(backbone, config, rank)


def _from_scratch(settings: Model, pairs: Sequence[Pair]) -> Backbone:
    labels = {word.label + ":" for pair in pairs for word in pair.source if word.label}
    lines = [join(words) for pair in pairs for words in (pair.source, pair.text)]
    vocabulary = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, *sorted(labels) * 20]),
        model_writer=vocabulary,
        model_type="bpe",
        vocab_size=settings.vocabulary_size,
        hard_vocab_limit=False,
        byte_fallback=True,
        split_digits=True,
        character_coverage=1.0,
        normalization_rule_name="identity",
        pad_id=PAD,
        eos_id=EOS,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
    )
    pieces = len(Vocabulary(vocabulary.getvalue(), "", "en").surfaces)
    width, layers = settings.width, settings.layers
    shape = T5Shape(pieces, width, width // 4, 2 * width, 4, layers, layers - 1)
    weights = {f"t5.{name}": weight for name, weight in random_weights(shape).items()}
    return Backbone(shape, weights, vocabulary.getvalue())
