"""The model card that goes into a checkpoint's folder."""

from ctrlgen.training.recipe import Recipe


def model_card(recipe: Recipe, counts: dict[str, int], steps: int) -> str:
    model, data, train = recipe.model, recipe.data, recipe.train
    corpora = "\n".join(f"| {corpus.file.name} | {corpus.terms} |" for corpus in data.train)
    pairs = "\n".join(f"| {kind} | {count:,} |" for kind, count in counts.items() if count)
    taught = (
        f"\nThe `headlines` and `long_headlines` pairs are model-labelled, by {data.teacher}.\n"
        if any(corpus.teacher for corpus in data.train)
        else ""
    )
    return f"""---
library_name: ctrlgen
base_model: {model.backbone}
language: en
---

# {recipe.output.name}

A ctrlgen checkpoint: it writes a headline from the opening of an article, under its user's
choice of words. It holds rank-{model.adapter_rank} adapters and the selector's heads for
{model.backbone} (revision {model.revision or "main"}), which is loaded separately.

## Training

Variational Reinforce-Select (Shen et al. 2019) with partly decided selections: {steps:,} steps of
{train.batch_size} pairs, epsilon {train.epsilon}. `recipe.yaml` holds every setting. The prior's
probabilities are calibrated on {data.dev.name}.

| training file | publisher and terms |
| --- | --- |
{corpora}

| pairs after cleaning | count |
| --- | --- |
{pairs}
{taught}
## Limits

The search guarantees kept words, dropped words, lengths and numbers. It does not guarantee that
a headline is true to its source, so read it before you publish it. The training data has terms of
its own, listed above.
"""
