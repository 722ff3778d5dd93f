import io
import json
import random
import sys

import pytest
import sentencepiece
import torch
import transformers
import yaml
from safetensors.torch import save_file

import ctrlgen
from ctrlgen.cli.main import main
from ctrlgen.training.recipe import load_recipe
from ctrlgen.training.run import train

ACTORS = ["police", "farmers", "doctors", "students", "miners", "pilots"]
ACTS = [("blocked", "block"), ("opened", "open"), ("closed", "close"), ("visited", "visit")]
THINGS = ["roads", "schools", "ports", "farms", "mines", "bridges"]
PLACES = ["Oslo", "Lima", "Cairo", "Delhi"]
DAYS = ["Monday", "Friday", "Sunday"]


def toy_pair(chance):
    """A headline that says the place, the day and the number only sometimes."""
    actor, (past, present), thing = (chance.choice(some) for some in (ACTORS, ACTS, THINGS))
    place, day, count = chance.choice(PLACES), chance.choice(DAYS), chance.randint(2, 9)
    source = f"The {actor} {past} {count} {thing} in {place} on {day}, officials said."
    number, where, when = (
        part if chance.random() < 0.4 else ""
        for part in (f"{count} ", f" in {place}", f" on {day}")
    )
    return {"source": source, "text": f"{actor.title()} {present} {number}{thing}{where}{when}"}


@pytest.fixture(scope="session")
def toy_recipe(tmp_path_factory):
    """A recipe for a tiny random T5, with its own vocabulary and data."""
    folder = tmp_path_factory.mktemp("toy")
    chance = random.Random(0)
    rows = [toy_pair(chance) for _ in range(700)]
    for name, part in [("train", rows[:640]), ("dev", rows[640:])]:
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in part))
    vocabulary = io.BytesIO()
    alphabet = "abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ 0123456789 .,:'-$%"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([alphabet, *(text for row in rows for text in row.values())]),
        model_writer=vocabulary,
        model_type="bpe",
        vocab_size=300,
        hard_vocab_limit=False,
        character_coverage=1.0,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
    )
    torch.manual_seed(0)
    config = transformers.T5Config(
        vocab_size=300, d_model=48, d_kv=12, d_ff=96, num_heads=4, num_layers=3,
        num_decoder_layers=2, feed_forward_proj="gated-gelu",
    )  # fmt: skip
    backbone = transformers.T5ForConditionalGeneration(config)
    weights = {name: weight.clone() for name, weight in backbone.state_dict().items()}
    weights["lm_head.weight"] = torch.randn(300, 48) / 3
    config.save_pretrained(folder / "t5")
    save_file(weights, folder / "t5" / "model.safetensors")
    (folder / "t5" / "spiece.model").write_bytes(vocabulary.getvalue())
    recipe = {
        "output": str(folder / "model"),
        "data": {"folder": str(folder), "train": "train.jsonl", "dev": "dev.jsonl"},
        "model": {"backbone": str(folder / "t5"), "adapter_rank": 16},
        "train": {
            "steps": 400,
            "learning_rate": 0.008,
            "warmup_steps": 20,
            "check_every": 100,
            "batch_size": 32,
        },
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "recipe.yaml"


@pytest.fixture(scope="session")
def toy_folder(toy_recipe):
    recipe = load_recipe(toy_recipe)
    train(recipe, "cpu")
    return recipe.output


@pytest.fixture(scope="session")
def toy(toy_folder):
    """In full precision, which the tests of exact arithmetic need."""
    return ctrlgen.load(toy_folder, "cpu", "float32")


@pytest.fixture(scope="session")
def shipped():
    """The built-in checkpoints, each loaded when a source needs it."""
    return ctrlgen.load()


@pytest.fixture
def cli(monkeypatch, capfd, shipped):
    """Runs the command line in this process. Gives the exit status, stdout and stderr."""
    load = ctrlgen.load
    monkeypatch.setattr(
        "ctrlgen.generator.load",
        lambda *given: shipped if given == (None, None, "fast") else load(*given),
    )

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["ctrlgen", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        sys.stdout.flush()
        return (stop.value.code or 0, *capfd.readouterr())

    return run
