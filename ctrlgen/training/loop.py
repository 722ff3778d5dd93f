"""Algorithm 1's loop: distant supervision, then REINFORCE, within a number of steps."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from statistics import mean

import torch
from torch import Tensor

from ctrlgen.errors import CtrlgenError
from ctrlgen.training.batches import Batch, Example, batches_by_length, shuffled_batches
from ctrlgen.training.objective import dev_totals
from ctrlgen.training.setup import Setup
from ctrlgen.training.state import Position, State
from ctrlgen.training.systems import training_loss
from ctrlgen.training.team import Team

PATIENCE = 2  # checks without a better dev bound before REINFORCE starts
# Times the learning rate. REINFORCE blurs the links that `explain` shows, so it gets the gentle one
# unless the aim is the paper's, to bring the KL to epsilon.
POSTERIOR_RATE, GENTLE_POSTERIOR_RATE = 3.0, 0.3
DEV_PAIRS_PER_CHECK = 512
CHECKS = 8  # in a run, unless the recipe says how often
SAVE_SECONDS = 120
Figures = dict[str, float | str]


class Trainer:
    def __init__(self, setup: Setup, team: Team, identity: str) -> None:
        self.setup, self.team, self.identity = setup, team, identity
        self.model, self.settings = setup.model, setup.settings
        self.trained = {name: p for name, p in self.model.named_parameters() if p.requires_grad}
        self.posterior = list(self.model.posterior.parameters())
        self.rest = [p for name, p in self.trained.items() if not name.startswith("posterior.")]
        groups = [{"params": self.rest}, {"params": self.posterior}]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        steps = self.settings.steps or 1
        self.position = Position(steps, min(self.settings.warmup_steps, math.ceil(steps / 4)))
        self.best: dict[str, Tensor] = {}  # the weights with the lowest dev loss so far
        self._mean: dict[str, Tensor] = {}  # of the weights since `average_from`
        spread = setup.dev[:: math.ceil(len(setup.dev) / DEV_PAIRS_PER_CHECK)]
        self._dev = list(map(setup.collate, batches_by_length(spread, self.settings.batch_size)))

    def run(
        self,
        seconds: float | None,
        save: Callable[[State], None],
        report: Callable[[Position, Figures | None], None],
    ) -> None:
        """Train to the end, which comes in about `seconds` if the run is new."""
        settings, position = self.settings, self.position
        sums: Counter[str] = Counter()
        paces, saved = [], time.monotonic()
        for rows in self.batches():
            if position.step >= position.steps:
                break
            started = time.monotonic()
            sums.update(self.step(self.setup.collate(rows)) | {"steps": 1})
            paces.append(time.monotonic() - started)
            if seconds and position.step <= position.warmup:
                self._fit_budget(seconds, paces)
            if position.step >= settings.latest_switch * position.steps:
                self._end_pretraining()
            figures: Figures | None = None
            interval = settings.check_every or max(position.steps // CHECKS, position.warmup)
            if position.step % interval == 0 or position.step >= position.steps:
                steps = sums.pop("steps")
                means = {name: total / steps for name, total in sums.items()}
                with self._as_stored():
                    figures = {"phase": position.phase, **means, **self._check()}
                sums.clear()
            # Not before the budget is a number of steps, and at once when it is.
            is_due = position.step == position.warmup or time.monotonic() - saved > SAVE_SECONDS
            if position.step >= position.warmup and (figures or is_due):
                save(self._state())
                saved = time.monotonic()
            report(position, figures)

    def batches(self) -> Iterator[list[Example]]:
        """This process's share, from where the run stands."""
        every = shuffled_batches(self.setup.examples, self.settings.batch_size, self.settings.seed)
        return islice(every, self._turn(), None, self.team.size)

    def step(self, batch: Batch) -> dict[str, float]:
        settings, position = self.settings, self.position
        torch.manual_seed(settings.seed * 1_000_003 + self._turn())
        rate = (settings.learning_rate or 0) * self._schedule()
        self.optimiser.param_groups[0]["lr"] = rate
        pretraining = position.phase == "pretraining"
        is_gentle = not pretraining and settings.objective == "partial"
        factor = GENTLE_POSTERIOR_RATE if is_gentle else POSTERIOR_RATE
        self.optimiser.param_groups[1]["lr"] = rate * factor
        loss, figures = training_loss(self.model, batch, pretraining, settings)
        self.optimiser.zero_grad()
        loss.backward()
        self.team.average_gradients(list(self.trained.values()))
        # Apart, so that REINFORCE's noise does not shrink the decoder's step.
        norms = [torch.nn.utils.clip_grad_norm_(some, 1.0) for some in (self.rest, self.posterior)]
        if not math.isfinite(sum(norms)):
            cause = "gradient" if math.isfinite(loss.item()) else "loss"
            raise CtrlgenError(
                "diverged",
                f"The {cause} is not a number at step {position.step + 1}, at a learning rate of "
                f"{rate:.2g}. Start again with a lower train.learning_rate and overwrite=true.",
            )
        self.optimiser.step()
        position.step += 1
        self._add_to_mean()
        return figures

    def restore(self, state: State) -> None:
        self.position, self.best = state.position, state.tensors.pop("best", {})
        self._mean = {n: t.to(self.model.device) for n, t in state.tensors.pop("mean", {}).items()}
        self.model.load_state_dict(state.tensors.pop("weight"), strict=False)
        for kind, named in state.tensors.items():
            for name, tensor in named.items():
                self.optimiser.state[self.trained[name]][kind] = tensor.to(self.model.device)

    def steps_within(self, seconds: float, pace: float) -> int:
        """A check costs about half a step a dev batch, and REINFORCE's steps a little more."""
        return int((seconds - CHECKS * (0.6 * pace * len(self._dev) + 1)) / (1.04 * pace))

    def _turn(self) -> int:
        return self.position.step * self.team.size + self.team.rank

    def _fit_budget(self, seconds: float, paces: list[float]) -> None:
        """Until the warm-up ends, the learning rate has not depended on the number of steps."""
        position = self.position
        if self.team.agree(position.step == position.warmup or sum(paces) > seconds / 5):
            fitting = self.steps_within(seconds - sum(paces), mean(paces[len(paces) // 3 :]))
            steps = min(position.steps, position.step + max(fitting, position.step))
            position.warmup, position.steps = position.step, self.team.agree(steps)

    def _schedule(self) -> float:
        step, warmup = self.position.step, self.position.warmup
        if step < warmup:
            return (step + 1) / warmup
        return (self.position.steps - step) / (self.position.steps - warmup)

    def _end_pretraining(self) -> None:
        if self.position.phase == "pretraining":
            self.position.phase = "reinforce"
            # Adam remembers supervision's far larger gradients, and would hold the posterior still.
            for parameter in self.posterior:
                self.optimiser.state.pop(parameter, None)

    def _add_to_mean(self) -> None:
        start, position = self.settings.average_from, self.position
        if start is not None and (count := position.step - int(start * position.steps)) > 0:
            for name, parameter in self.trained.items():
                weight = parameter.detach()
                self._mean[name] = self._mean.get(name, weight).lerp(weight, 1 / count)

    @contextmanager
    def _as_stored(self) -> Iterator[None]:
        """With the weights that a checkpoint would hold."""
        own = {name: self.trained[name].data for name in self._mean}
        for name, weight in self._mean.items():
            self.trained[name].data = weight
        yield
        for name, weight in own.items():
            self.trained[name].data = weight

    def _dev_figures(self) -> tuple[float, float]:
        torch.manual_seed(self.settings.seed)
        totals = torch.stack([dev_totals(self.model, batch) for batch in self._dev]).sum(0)
        bound, undecided = (totals[:2] / totals[2]).tolist()
        return bound, -undecided

    def _check(self) -> dict[str, float]:
        """Keep the best weights, and end pretraining once the dev bound no longer improves."""
        bound, loss = self.team.agree(self._dev_figures())
        position = self.position
        if position.best_bound is None or bound > position.best_bound:
            position.best_bound, position.stale_checks = bound, 0
        else:
            position.stale_checks += 1
        if position.stale_checks >= PATIENCE:
            self._end_pretraining()
        # The paper's systems are compared at an equal budget, and most never train open.
        is_compared = self.settings.objective != "partial"
        if position.best_loss is None or loss < position.best_loss or is_compared:
            position.best_loss, position.best_step = loss, position.step
            self.best = {name: p.detach().clone() for name, p in self.trained.items()}
        return {"dev_bound": bound, "dev_loss": loss}

    def _state(self) -> State:
        tensors: defaultdict[str, dict[str, Tensor]] = defaultdict(
            dict, best=self.best, mean=self._mean
        )
        for name, parameter in self.trained.items():
            for kind, tensor in [
                ("weight", parameter.detach()),
                *self.optimiser.state[parameter].items(),
            ]:
                tensors[kind][name] = tensor
        return State(self.identity, self.position, tensors)
