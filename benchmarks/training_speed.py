"""Examples a second in training: ctrlgen, then transformers' Seq2SeqTrainer on the same tables.

python benchmarks/training_speed.py TRAIN_FILE [--seconds N]

The peer keeps its default settings, in bf16 and in fp32.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import transformers

from ctrlgen.records.examples import read_rows
from ctrlgen.training.loop import Trainer
from ctrlgen.training.recipe import Recipe, load_recipe
from ctrlgen.training.setup import set_up
from ctrlgen.training.team import Team

UNTIMED_STEPS = 2
RECIPE = Path(__file__).parents[1] / "recipes/custom.yaml"


def ctrlgen_rates(recipe: Recipe, seconds: float) -> Iterator[tuple[str, float]]:
    team = Team("cpu")
    trainer = Trainer(set_up(recipe, team.device), team, "")
    batches = trainer.batches()
    for rows in islice(batches, UNTIMED_STEPS):
        trainer.step(trainer.setup.collate(rows))
    for phase in ("pretraining", "reinforce"):
        trainer.position.phase, examples, started = phase, 0, time.monotonic()
        while time.monotonic() - started < seconds:
            trainer.step(trainer.setup.collate(rows := next(batches)))
            examples += len(rows)
        yield phase, examples / (time.monotonic() - started)


class Stopwatch(transformers.TrainerCallback):
    def __init__(self, seconds: float) -> None:
        self.seconds, self.started, self.rate = seconds, 0.0, 0.0

    def on_step_end(self, args, state, control, **_) -> None:
        if state.global_step <= UNTIMED_STEPS:
            self.started = time.monotonic()
            return
        spent = time.monotonic() - self.started
        self.rate = (state.global_step - UNTIMED_STEPS) * args.train_batch_size / spent
        control.should_training_stop = spent > self.seconds


def peer_rate(recipe: Recipe, seconds: float, bf16: bool) -> float:
    backbone = {"pretrained_model_name_or_path": recipe.model.backbone}
    tokeniser = transformers.AutoTokenizer.from_pretrained(**backbone)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(**backbone)
    rows = read_rows(recipe.data.train[0].file, recipe.data)
    examples = [
        tokeniser("; ".join(f"{name}: {value}" for name, value in table.items()), text_target=text)
        for table, text in rows[:: max(len(rows) // 4000, 1)]
    ]
    stopwatch = Stopwatch(seconds)
    with tempfile.TemporaryDirectory() as folder:
        transformers.Seq2SeqTrainer(
            model,
            transformers.Seq2SeqTrainingArguments(
                folder, bf16=bf16, use_cpu=True, save_strategy="no", disable_tqdm=True
            ),
            transformers.DataCollatorForSeq2Seq(tokeniser, model),
            examples,
            callbacks=[stopwatch],
        ).train()
    return stopwatch.rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("--seconds", type=float, default=30)
    given = parser.parse_args()
    recipe = load_recipe(RECIPE, [f"data.train={given.train}"])
    for phase, rate in ctrlgen_rates(recipe, given.seconds):
        print(f"ctrlgen, {phase}: {rate:.1f}", flush=True)
    for name, bf16 in [("bf16", True), ("fp32", False)]:
        print(f"Seq2SeqTrainer, {name}: {peer_rate(recipe, given.seconds, bf16):.1f}", flush=True)


if __name__ == "__main__":
    main()
