"""Pairs as examples, and examples as batches in an order that a resumed run repeats."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, groupby

import torch
from torch import Tensor

from ctrlgen.ids import EOS, PAD
from ctrlgen.model.inputs import Pieces, pad, pad_cues
from ctrlgen.sources.pieces import Passage, Vocabulary
from ctrlgen.sources.words import join
from ctrlgen.tensors import content_of, kinship_of, pieces_of, stack_matrices
from ctrlgen.training.alignment import Aligner, Matrix
from ctrlgen.training.pairs import Pair

_BATCHES_SORTED_TOGETHER = 60


@dataclass(frozen=True)
class Example:
    source: Passage
    text: Passage
    kinship: Matrix
    links: list[tuple[int, int]]
    typical: bool


@dataclass(frozen=True)
class Batch:
    source: Pieces
    text: Pieces
    content: Tensor  # [B, W]
    fields: Tensor  # [B, W]: which field a word is in, from 1; 0 in a text
    cues: Tensor  # [B, W, C]
    kinship: Tensor  # [B, W, V]
    links: Tensor  # [B, W, V], from distant supervision
    text_content: Tensor  # [B, V]
    typical: Tensor  # [B]
    size: Tensor  # [B, 2]: the text's characters and words
    candidates: Tensor  # sorted piece ids that the softmax runs over


def make_examples(
    parts: Sequence[Sequence[Pair]], vocabulary: Vocabulary, embedding: Tensor
) -> list[list[Example]]:
    """Examples for each part. The aligner learns from the first part only."""

    sources: dict[int, Passage] = {}  # the texts of one source share its passage

    def read(pair: Pair) -> tuple[Passage, Passage, Matrix]:
        if (source := sources.get(id(pair.source))) is None:
            source = sources[id(pair.source)] = vocabulary.read(pair.source)
        text = vocabulary.read_text(pair.text, pair.source)
        return source, text, kinship_of(pair.source, pair.text)

    rows = [[read(pair) for pair in part] for part in parts]
    aligner = Aligner(embedding.float().numpy(), vocabulary, rows[0])
    return [
        [
            Example(*row, aligner.links(*row), pair.typical)
            for row, pair in zip(part_rows, part, strict=True)
        ]
        for part_rows, part in zip(rows, parts, strict=True)
    ]


def choose_shortlist(examples: Sequence[Example], vocabulary: Vocabulary, size: int) -> Tensor:
    """The pieces that texts most often need and their sources do not bring."""
    needed: Counter[int] = Counter()
    for source, group in groupby(examples, lambda example: example.source):
        own = vocabulary.own_pieces(source)
        for example in group:
            needed.update(set(example.text.ids) - own)
    return torch.tensor(sorted({EOS, *(piece for piece, _ in needed.most_common(size))}))


def collate(examples: Sequence[Example], vocabulary: Vocabulary, shortlist: Tensor) -> Batch:
    sources, texts = [e.source for e in examples], [e.text for e in examples]
    # Few distinct widths let the matrix library reuse its kernels.
    source, text = pieces_of(sources, 4), pieces_of(texts, 4)
    kinship = stack_matrices([example.kinship for example in examples])
    links = torch.zeros_like(kinship)
    linked = [(row, *link) for row, example in enumerate(examples) for link in example.links]
    links[torch.tensor(linked, dtype=torch.long).view(-1, 3).unbind(1)] = 1
    cues = [[vocabulary.cues(spelling) for spelling in passage.read_as] for passage in sources]
    own = torch.tensor(list(set().union(*map(vocabulary.own_pieces, sources))))
    written = [join(passage.words) for passage in texts]
    return Batch(
        source=source,
        text=text,
        content=content_of(sources),
        fields=pad([list(accumulate(int(bool(w.label)) for w in p.words)) for p in sources]),
        cues=pad_cues(cues, kinship.shape[1]),
        kinship=kinship,
        links=links,
        text_content=content_of(texts),
        typical=torch.tensor([example.typical for example in examples]),
        size=pad([[len(line), len(line.split())] for line in written]),
        candidates=torch.cat([shortlist, own, text.ids[text.ids != PAD]]).unique(),
    )


def shuffled_batches(examples: Sequence[Example], size: int, seed: int) -> Iterator[list[Example]]:
    """Endless epochs of batches whose sources are of like length."""
    for epoch in count():
        chance = random.Random(f"{seed} {epoch}")
        order = chance.sample(examples, len(examples))
        batches = []
        for start in range(0, len(order), window := size * _BATCHES_SORTED_TOGETHER):
            batches += batches_by_length(order[start : start + window], size)
        yield from chance.sample(batches, len(batches))


def batches_by_length(examples: Sequence[Example], size: int) -> list[list[Example]]:
    # Within a band of source lengths, like texts go together too, in alternating directions so
    # that a batch across two bands is not padded from the shortest to the longest.
    def length(example: Example) -> tuple[int, int]:
        band = -(-len(example.source.ids) // 8)
        return band, len(example.text.ids) * (-1) ** band

    ordered = sorted(examples, key=length)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]
