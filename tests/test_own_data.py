"""Training as a user does it: their own files, starting points and launchers."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import ctrlgen
from ctrlgen.columns import Columns
from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.records.examples import read_rows
from ctrlgen.training import systems
from ctrlgen.training.recipe import load_recipe
from ctrlgen.training.run import train

ROOT = Path(__file__).parents[1]
FORECAST = {"Ort": "Lübeck", "Tag": "Freitag", "Himmel": "sonnig", "Temperatur": 21}
NEWS = "The miners closed 4 ports in Lima on Friday, officials said."


def last_metrics(folder):
    return json.loads((folder / "metrics.jsonl").read_text().splitlines()[-1])


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("german")
    settings = [f"output={folder}", f"data.folder={ROOT}", "model.width=48", "model.layers=3"]
    settings += ["train.steps=300", "train.learning_rate=0.005"]
    train(load_recipe(ROOT / "recipes/scratch.yaml", settings), "cpu")
    return ctrlgen.load(folder)


def test_a_model_from_scratch_writes_german_under_control(german):
    text = german.generate(FORECAST, keep="Ort,Temperatur", drop="Tag").text
    assert "Lübeck" in text and "21 Grad" in text and "Freitag" not in text


def test_a_custom_model_refuses_another_kind_of_source(german):
    for source, code in [(NEWS, "wrong_source"), ({"colour": "red"}, "foreign_table")]:
        with pytest.raises(InputError) as caught:
            german.generate(source)
        assert caught.value.code == code


def test_the_custom_recipe_has_a_dry_run_that_writes_nothing(
    cli, monkeypatch, toy_recipe, tmp_path
):
    monkeypatch.chdir(ROOT)
    settings = [f"output={tmp_path / 'model'}", f"model.backbone={toy_recipe.parent / 't5'}"]
    status, out, _ = cli("train", "recipes/custom.yaml", *settings, "--dry-run")
    assert status == 0 and not (tmp_path / "model").exists()
    assert all(part in out for part in ("dev pairs", "median", "alignment:", "expected time"))


@pytest.mark.parametrize("weights", ["adapters", "all"])
def test_training_goes_on_from_a_checkpoint(toy_recipe, toy_folder, tmp_path, weights):
    settings = [f"model.checkpoint={toy_folder}", f"model.weights={weights}", "train.steps=4"]
    settings += [f"output={tmp_path}", "train.learning_rate=1e-5"]
    train(load_recipe(toy_recipe, settings), "cpu")
    assert last_metrics(tmp_path)["dev_loss"] < last_metrics(toy_folder)["dev_loss"] + 0.1
    assert (tmp_path / "spiece.model").exists() == (weights == "all")
    assert ctrlgen.load(tmp_path).generate(NEWS).text.startswith("Miners close")


def test_a_time_budget_becomes_a_number_of_steps_with_both_phases(toy_recipe, tmp_path):
    settings = [f"output={tmp_path}", "train.steps=1000000", "train.max_minutes=0.05"]
    train(load_recipe(toy_recipe, settings), "cpu")
    last = last_metrics(tmp_path)
    assert last["step"] == last["steps"] < 5000 and last["phase"] == "reinforce"


def test_a_nan_stops_the_run_and_leaves_no_model(toy_recipe, tmp_path, monkeypatch):
    real = systems.log_likelihood
    monkeypatch.setattr(systems, "log_likelihood", lambda *given: real(*given) * torch.nan)
    with pytest.raises(CtrlgenError, match=r"loss is not a number at step 1.*learning_rate"):
        train(load_recipe(toy_recipe, [f"output={tmp_path}"]), "cpu")
    assert not (tmp_path / "config.json").exists()


def test_two_processes_train_one_model(toy_recipe, toy_folder, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--standalone", "--local-addr=127.0.0.1"]
    settings = [f"output={tmp_path}", "train.steps=100", "train.batch_size=16", "--device=cpu"]
    done = subprocess.run(
        [*launcher, "-m", "ctrlgen", "train", toy_recipe, *settings],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Saved the weights") == 1
    assert last_metrics(tmp_path)["dev_loss"] < 1
    assert ctrlgen.load(tmp_path).generate(NEWS).text.startswith("Miners close")


@pytest.mark.parametrize(
    ("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_a_flat_catalogue_is_a_table_without_its_description(tmp_path, delimiter, encoding):
    with (tmp_path / "shop.csv").open("w", encoding=encoding, newline="") as file:
        rows = [["Name", "SKU", "Description"], [], ["Café", "7", "Café; small, and red."]]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    rows = read_rows(tmp_path / "shop.csv", Columns(ignore_fields="sku"))
    assert rows == [({"Name": "Café"}, "Café; small, and red.")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "name,price\nDune,3\n", "data.text_field=NAME"),
        ("a.csv", "name,text\nDune,Small, and red\n", "line 2: 3 cells"),
        ("a.jsonl", '{"source": "a", "text": "b"}\n{"source": {"a": 1}, "text": "b"}', "all texts"),
        ("a.jsonl", '{"source": "a", "text": "b"}\n{"source"\n', "line 2: Not JSON"),
    ],
)
def test_a_bad_file_is_named_with_its_fix(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_rows(tmp_path / name, Columns())
