"""Algorithm 1's loop, with a state that a later run resumes from."""

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save

from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.files import write_atomically
from ctrlgen.model.vrs import VRS
from ctrlgen.training.batches import Batch, Example, shuffled_batches
from ctrlgen.training.objective import dev_totals, training_loss
from ctrlgen.training.recipe import Train

STATE_VERSION = 1
PATIENCE = 2  # checks without a better dev bound before REINFORCE starts
POSTERIOR_RATE = {"pretraining": 3.0, "reinforce": 0.3}  # times the learning rate
Report = Callable[[int, int, dict[str, float | str] | None], None]


@dataclass
class Position:
    steps: int
    step: int = 0
    phase: str = "pretraining"
    best_bound: float | None = None
    stale_checks: int = 0


class Trainer:
    def __init__(self, model: VRS, settings: Train, state_file: Path, identity: str) -> None:
        """`identity` names the recipe and data, so that a state resumes only its own run."""
        self.model, self.settings = model, settings
        self.state_file, self.identity = state_file, identity
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.posterior = list(model.posterior.parameters())
        self.rest = [p for name, p in self.trained.items() if not name.startswith("posterior.")]
        groups = [{"params": self.rest}, {"params": self.posterior}]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self.position = Position(settings.steps)
        if state_file.exists():
            self._restore()

    def run(
        self,
        examples: Sequence[Example],
        collate: Callable[[Sequence[Example]], Batch],
        dev: Sequence[Batch],
        report: Report,
    ) -> None:
        settings, position = self.settings, self.position
        batches = shuffled_batches(examples, settings.batch_size, settings.seed)
        sums: Counter[str] = Counter()
        started, resumed_at = time.monotonic(), position.step
        for rows in islice(batches, position.step, None):
            if position.step >= position.steps:
                break
            sums.update(self._step(collate(rows)) | {"steps": 1})
            if position.step == settings.warmup_steps and settings.max_minutes:
                # Until now the learning rate has not depended on the number of steps.
                pace = (time.monotonic() - started) / (position.step - resumed_at)
                position.steps = min(position.steps, int(settings.max_minutes * 60 / pace))
            if position.step >= settings.latest_switch * position.steps:
                position.phase = "reinforce"
            figures: dict[str, float | str] | None = None
            if position.step % settings.check_every == 0 or position.step >= position.steps:
                steps = sums.pop("steps")
                means = {name: total / steps for name, total in sums.items()}
                figures = {"phase": position.phase, **means, **self._check(dev)}
                sums.clear()
                self._save()
            report(position.step, position.steps, figures)

    def _step(self, batch: Batch) -> dict[str, float]:
        settings, position = self.settings, self.position
        torch.manual_seed(settings.seed * 1_000_003 + position.step)
        rate = settings.learning_rate * self._schedule()
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.param_groups[1]["lr"] = rate * POSTERIOR_RATE[position.phase]
        loss, figures = training_loss(
            self.model, batch, position.phase == "pretraining", settings.epsilon, settings.kl_weight
        )
        if not math.isfinite(loss.item()):
            message = f"The loss is not finite at step {position.step}. Lower train.learning_rate."
            raise CtrlgenError("diverged", message)
        self.optimiser.zero_grad()
        loss.backward()
        # Apart, so that REINFORCE's noise does not shrink the decoder's step.
        for parameters in (self.rest, self.posterior):
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        self.optimiser.step()
        position.step += 1
        return figures

    def _schedule(self) -> float:
        step, warmup = self.position.step, self.settings.warmup_steps
        if step < warmup:
            return (step + 1) / warmup
        return (self.position.steps - step) / (self.position.steps - warmup)

    def _dev_figures(self, dev: Sequence[Batch]) -> tuple[float, float]:
        torch.manual_seed(self.settings.seed)
        totals = torch.stack([dev_totals(self.model, batch) for batch in dev]).sum(0)
        bound, undecided = (totals[:2] / totals[2]).tolist()
        return bound, -undecided

    def _check(self, dev: Sequence[Batch]) -> dict[str, float]:
        """Measure the dev bound, and end pretraining once it no longer improves."""
        bound, loss = self._dev_figures(dev)
        position = self.position
        if position.best_bound is None or bound > position.best_bound:
            position.best_bound, position.stale_checks = bound, 0
        else:
            position.stale_checks += 1
        if position.stale_checks >= PATIENCE:
            position.phase = "reinforce"
        return {"dev_bound": bound, "dev_loss": loss}

    def _save(self) -> None:
        tensors = {}
        for name, parameter in self.trained.items():
            tensors[f"weight/{name}"] = parameter.detach()
            tensors |= {f"{k}/{name}": v for k, v in self.optimiser.state[parameter].items()}
        header = {"version": STATE_VERSION, "identity": self.identity, **asdict(self.position)}
        write_atomically(self.state_file, save(tensors, {"ctrlgen": json.dumps(header)}))

    def _restore(self) -> None:
        with safe_open(self.state_file, "pt") as file:
            header = json.loads(file.metadata()["ctrlgen"])
        if (header.pop("version"), header.pop("identity")) != (STATE_VERSION, self.identity):
            raise InputError(
                "output_exists",
                f"{self.state_file.parent} holds an unfinished run with other settings or data. "
                "Run that command again to finish it, or choose another output.",
            )
        self.position = Position(**header)
        for key, tensor in load_file(self.state_file, str(self.model.device)).items():
            kind, name = key.split("/")
            if kind == "weight":
                self.trained[name].data.copy_(tensor)
            else:
                self.optimiser.state[self.trained[name]][kind] = tensor.clone()
