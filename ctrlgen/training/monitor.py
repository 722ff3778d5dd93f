"""What a user sees of a run: its progress, or what it would do."""

import json
import random
import time
from itertools import islice
from pathlib import Path
from statistics import mean, median

import torch
from rich.console import Console
from rich.progress import Progress

from ctrlgen.request import Request
from ctrlgen.sources.rules import Rules
from ctrlgen.sources.words import join, join_labelled
from ctrlgen.text import printable
from ctrlgen.training.loop import Figures, Trainer
from ctrlgen.training.setup import Setup
from ctrlgen.training.state import Position
from ctrlgen.writing.attempts import first_strategy
from ctrlgen.writing.brief import Brief
from ctrlgen.writing.engine import Engine

METRICS_FILE = "metrics.jsonl"
_SAMPLES = 2
_TIMED_STEPS = 8


class Monitor:
    def __init__(self, setup: Setup, output: Path, console: Console, first_step: int) -> None:
        self.setup, self.log, self.console = setup, output / METRICS_FILE, console
        self.progress = Progress(console=console)
        self._task = self.progress.add_task("Training", completed=first_step)
        self._first_step, self._started = first_step, time.monotonic()
        self._samples = random.Random(0).sample(setup.dev, min(_SAMPLES, len(setup.dev)))
        if not first_step:
            self.log.write_text("")

    def report(self, position: Position, figures: Figures | None) -> None:
        self.progress.update(self._task, completed=position.step, total=position.steps)
        if not figures:
            return
        shown = {name: round(v, 4) if isinstance(v, float) else v for name, v in figures.items()}
        with self.log.open("a") as log:
            print(json.dumps({"step": position.step, "steps": position.steps, **shown}), file=log)
        pace = (time.monotonic() - self._started) / (position.step - self._first_step)
        self.console.print(
            f"step {position.step}/{position.steps}:",
            ", ".join(f"{name} {value}" for name, value in shown.items()) + ",",
            f"{pace * (position.steps - position.step) / 60:.1f} minutes left",
        )
        for text in self._write_samples():
            self.console.print(f"  {printable(text)}")

    @torch.no_grad()
    def _write_samples(self) -> list[str]:
        setup, nothing = self.setup, frozenset[int]()
        engine = Engine(setup.checkpoint({}), setup.model, setup.vocabulary)
        request = Request.model_validate({"source": "", "beam": 1})
        briefs = [
            Brief(request, source, None, Rules(source.words, setup.domain), nothing, nothing)
            for source in (example.source for example in self._samples)
        ]
        written = engine.write([(brief, first_strategy(engine, brief)) for brief in briefs])
        return [texts[0].text if texts else "(no complete text yet)" for texts in written]


def describe_data(setup: Setup) -> list[str]:
    lines = [f"{len(setup.examples):,} training pairs, {len(setup.dev):,} dev pairs"]
    return lines + [f"  {kind}: {count:,}" for kind, count in setup.counts.items() if count]


def describe_run(trainer: Trainer) -> list[str]:
    """The dry run's report. It takes a few steps, to time them."""
    setup, settings = trainer.setup, trainer.settings
    lines = describe_data(setup)
    for side in ("source", "text"):
        lengths = [len(getattr(example, side).words) for example in setup.examples]
        lines.append(
            f"{side} words and marks: median {median(lengths):.0f}, longest {max(lengths)}"
        )
    habits = [
        name.replace("_", " ") for name, has in vars(setup.domain.habits).items() if has is True
    ]
    lines.append(
        f"rules that the texts break, and so will not be enforced: {', '.join(habits) or 'none'}"
    )
    for example in random.Random(0).sample(setup.examples, min(3, len(setup.examples))):
        source, text = example.source.words, example.text.words
        links = ", ".join(
            f"{source[at].spelling} → {text[to].spelling}" for at, to in example.links
        )
        lines += [
            "",
            f"source:    {join_labelled(source)}",
            f"text:      {join(text)}",
            f"alignment: {links}",
        ]
    paces = []
    for rows in islice(trainer.batches(), _TIMED_STEPS):
        started = time.monotonic()
        trainer.step(setup.collate(rows))
        paces.append(time.monotonic() - started)
    pace, steps = mean(paces[2:]), trainer.position.steps
    if settings.max_minutes:
        steps = max(min(steps, trainer.steps_within(60 * settings.max_minutes, pace)), 1)
    passes = steps * settings.batch_size / len(setup.examples)
    return [
        *lines,
        "",
        f"expected time: {steps * pace / 60:.1f} minutes for {steps:,} steps, "
        f"{passes:.1f} passes over the data",
    ]
