"""The model card that goes into a checkpoint's folder."""

from pathlib import Path

from ctrlgen.checkpoints.config import Config
from ctrlgen.sources.domain import Domain
from ctrlgen.training.recipe import Recipe, Train
from ctrlgen.training.state import Position

_TASKS = {
    "article": "a headline from the opening of an article",
    "text": "a text from a source text",
    "table": "a text from a table of fields",
}


def model_card(
    recipe: Recipe,
    train: Train,
    config: Config,
    domain: Domain,
    counts: dict[str, int],
    position: Position,
) -> str:
    data, habits = recipe.data, domain.habits
    backbone = (
        Path(config.backbone).name if config.backbone and not config.revision else config.backbone
    )
    contents = (
        f"It holds adapters and the selector's heads for {backbone}, which is loaded separately."
        if backbone
        else "It holds every weight and its vocabulary."
    )
    corpora = "\n".join(f"| {corpus.file.name} | {corpus.terms} |" for corpus in data.train)
    pairs = "\n".join(f"| {kind} | {count:,} |" for kind, count in counts.items() if count)
    taught = (
        f"\nThe `headlines` and `long_headlines` pairs are model-labelled, by {data.teacher}.\n"
        if any(corpus.teacher for corpus in data.train)
        else ""
    )
    numbers = (
        "Its training texts add numbers, so it may write one that the source does not hold."
        if habits.adds_numbers
        else "It writes no number that the source does not hold."
    )
    method = (
        "Variational Reinforce-Select (Shen et al. 2019) with partly decided selections"
        if train.objective == "partial"
        else f"The `{train.objective}` system of Shen et al. 2019"
    )
    start = f" on top of {Path(recipe.model.checkpoint).name}" if recipe.model.checkpoint else ""
    first = int((train.average_from or 0) * position.steps) + 1
    is_mean = train.average_from is not None and position.best_step > first
    kept = f"the mean from step {first:,} to" if is_mean else "those of"
    base_model = f"base_model: {backbone}\n" if config.revision else ""
    return f"""---
library_name: ctrlgen
{base_model}language: {domain.language}
---

# {recipe.output.name}

A ctrlgen checkpoint: it writes {_TASKS[domain.kind]}, under its user's choice of words.
{contents}

## Training

{method}:
{position.steps:,} steps of {train.batch_size} pairs{start}, epsilon {train.epsilon}.
The weights are {kept} step {position.best_step:,}, with a dev loss of
{position.best_loss or 0:.3f} nats a piece. The selector's probabilities are calibrated on
{data.dev.name if data.dev else "a part split off from the training file"}.

| training file | publisher and terms |
| --- | --- |
{corpora}

| pairs | count |
| --- | --- |
{pairs}
{taught}
## Limits

The search guarantees kept words, dropped words and lengths. {numbers}
Nothing guarantees that a text is true to its source, so read it before you publish it. The
training data has terms of its own, listed above.
"""
