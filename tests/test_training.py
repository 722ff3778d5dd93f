import hashlib
import json
from itertools import product

import pytest
import torch
from safetensors.torch import load_file

from ctrlgen.errors import InputError
from ctrlgen.model.inputs import NO_LIMIT, Plan, take_rows
from ctrlgen.sources.words import read_words
from ctrlgen.training import batches, objective
from ctrlgen.training.loop import Trainer
from ctrlgen.training.pairs import Pair
from ctrlgen.training.recipe import load_recipe
from ctrlgen.training.reveal import reveal
from ctrlgen.training.run import train


def batch_of(toy, source, text, copies=1, typical=True):
    vocabulary = toy.engine_for("").vocabulary
    pair = Pair(read_words(source), read_words(text), typical)
    ((example,),) = batches.make_examples(
        [[pair]], vocabulary, toy.engine_for("").model.t5.embedding
    )
    return batches.collate([example] * copies, vocabulary, torch.arange(len(vocabulary.surfaces)))


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def test_reinforce_estimates_the_exact_gradient(toy):
    model = toy.engine_for("").model
    batch = batch_of(toy, "Police closed Oslo schools", "Police close schools", copies=16)
    encoding = model.encode(batch.source)
    masks = torch.tensor(list(product([0.0, 1.0], repeat=4)))
    plan = Plan(masks, 1 - masks, batch.cues, torch.full((16, 2), NO_LIMIT))
    rewards = objective.log_likelihood(model, encoding, plan, batch.text.ids, batch.candidates)
    logits = torch.tensor([[1.0, 0.3, -0.5, 0.8]], requires_grad=True)
    chances = (masks * logits.sigmoid() + (1 - masks) * (-logits).sigmoid()).prod(1)
    (exact,) = torch.autograd.grad(chances @ rewards, logits)
    first = take_rows((encoding, plan, batch.text.ids), torch.tensor([0]))
    soft = objective.soft_select(first[1], logits)
    baseline = objective.log_likelihood(model, first[0], soft, first[2], batch.candidates)

    def estimates(control):
        rows = logits.detach().repeat(16, 1).requires_grad_()
        objective.reinforce(rows, masks, rewards, control).sum().backward()
        return rows.grad

    def variance(control):
        return chances.detach() @ (estimates(control) - exact).square().sum(1)

    assert exact.abs().max() > 0.05
    torch.testing.assert_close(chances.detach() @ estimates(baseline), exact[0], atol=1e-4, rtol=0)
    assert variance(baseline) < variance(0 * baseline)


def test_kl_equals_its_definition():
    posterior, prior = torch.tensor([2.0, -20.0, 0.3]), torch.tensor([-1.0, 1.0, 0.3])
    expected = torch.distributions.kl_divergence(
        *(torch.distributions.Bernoulli(logits=logits) for logits in (posterior, prior))
    )
    torch.testing.assert_close(objective.bernoulli_kl(posterior, prior), expected)


@pytest.mark.parametrize("epsilon", [0.02, 0.25])
def test_kl_follows_epsilon(toy_recipe, tmp_path, epsilon):
    settings = ["steps=200", "latest_switch=0.1", f"epsilon={epsilon}", "kl_weight=20"]
    overrides = [f"output={tmp_path}", "train.check_every=20", *(f"train.{s}" for s in settings)]
    train(load_recipe(toy_recipe, overrides), "cpu")
    first, *_, last = metrics(tmp_path)
    assert last["phase"] == "reinforce" and abs(first["kl"] - epsilon) > 0.05
    assert last["kl"] == pytest.approx(epsilon, abs=0.03)


def test_pretraining_ends_when_the_dev_bound_stops_rising(toy_recipe, tmp_path, monkeypatch):
    bounds = iter([-3.0, -2.0, -2.1, -1.9, -2.0, -2.2, -1.0])
    monkeypatch.setattr(Trainer, "_dev_figures", lambda *_: (next(bounds), 0.0))
    settings = ["train.steps=7", "train.check_every=1", "train.latest_switch=1"]
    train(load_recipe(toy_recipe, [f"output={tmp_path}", *settings]), "cpu")
    assert [row["phase"] for row in metrics(tmp_path)] == ["pretraining"] * 6 + ["reinforce"]


def test_a_stopped_run_resumes_to_the_same_weights(toy_recipe, tmp_path, monkeypatch):
    def recipe(name, *more):
        settings = ["train.steps=12", "train.check_every=4", "train.latest_switch=0.5"]
        settings += ["train.average_from=0.3", *more]
        return load_recipe(toy_recipe, [f"output={tmp_path / name}", *settings])

    step = Trainer.step

    def interrupted(trainer, batch):
        if trainer.position.step == 10:
            raise KeyboardInterrupt
        return step(trainer, batch)

    train(recipe("whole"), "cpu")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "step", interrupted)
        train(recipe("resumed"), "cpu")
    with pytest.raises(InputError, match="other settings"):
        train(recipe("resumed", "train.seed=1"), "cpu")
    train(recipe("resumed"), "cpu")
    whole, resumed = (tmp_path / name / "weights.safetensors" for name in ("whole", "resumed"))
    assert whole.read_bytes() == resumed.read_bytes()
    with pytest.raises(InputError, match="finished model"):
        train(recipe("whole"), "cpu")


def test_the_checkpoint_is_the_mean_of_the_later_weights(toy_recipe, tmp_path, monkeypatch):
    step, seen = Trainer.step, []

    def watched(trainer, batch):
        figures = step(trainer, batch)
        seen.append(trainer.model.marks.detach().clone())
        return figures

    monkeypatch.setattr(Trainer, "step", watched)
    settings = [f"output={tmp_path}", "train.steps=6", "train.average_from=0.5"]
    train(load_recipe(toy_recipe, settings), "cpu")
    stored = load_file(tmp_path / "weights.safetensors")["marks"].float()
    torch.testing.assert_close(stored, torch.stack(seen[3:]).mean(0), atol=2e-5, rtol=1e-3)


def test_a_recipe_of_format_1_still_names_its_saved_state(tmp_path):
    (tmp_path / "recipe.yaml").write_text("output: out\ndata: {train: rows.csv}\n")
    named = hashlib.sha256(load_recipe(tmp_path / "recipe.yaml").as_yaml().encode()).hexdigest()
    assert named.startswith("81d3d5e616c5ba44")


def test_revealed_words_agree_with_the_text(toy):
    torch.manual_seed(0)
    batch = batch_of(toy, "Police closed schools in Oslo on Monday", "Police close schools", 400)
    mask = batch.links.amax(2).bool()
    plan, full = reveal(batch, mask, torch.full(mask.shape, 0.5))
    decided = (plan.selected + plan.unselected).sum(1)
    assert not (plan.selected.bool() & ~mask).any() and not (plan.unselected.bool() & mask).any()
    assert (decided[full] == 7).all() and full.any()
    assert (decided == 0).any() and ((decided > 0) & ~full).any()
    assert (plan.room >= batch.size).all()


def test_a_longer_text_always_shows_the_word_that_explains_it(toy):
    source, text = "Police closed schools on Monday", "Police close schools on Monday"
    batch = batch_of(toy, source, text, copies=100, typical=False)
    plan, _ = reveal(batch, batch.links.amax(2).bool(), torch.full((100, 5), 0.5))
    assert plan.selected[:, 4].all()


def test_the_trained_model_follows_a_soft_selection(toy):
    sources = [f"The {who} closed 4 ports in Lima on Friday, officials said." for who in
               ("police", "miners", "pilots", "doctors")]  # fmt: skip
    assert not any(
        "Lima" in result.text for result in toy.generate(sources, keep="Friday", only=True)
    )
    for word in ("Lima", "Friday"):
        assert all(word in result.text for result in toy.generate(sources, keep=word, soft=True))


@pytest.mark.parametrize(
    ("override", "message"),
    [("train.stpes=3", "train.stpes"), ("train.steps=-1", "train.steps"), ("steps", "such as")],
)
def test_a_bad_setting_is_named(toy_recipe, override, message):
    with pytest.raises(InputError, match=message):
        load_recipe(toy_recipe, [override])


def test_a_bad_row_is_named(toy_recipe, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"source": "a", "text": "b"}\n\n{"source": 3}\n')
    recipe = load_recipe(toy_recipe, [f"data.train={tmp_path}/rows.jsonl", f"output={tmp_path}/m"])
    with pytest.raises(InputError, match="line 3"):
        train(recipe, "cpu")
