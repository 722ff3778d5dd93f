"""The Python interface on the shipped checkpoint."""

import doctest
import json
import re
import shutil
from pathlib import Path

import pytest
import torch

import ctrlgen
from ctrlgen.checkpoints.backbone import load_backbone

ROOT = Path(__file__).parents[1]
SOURCE = (
    "The Sri Lankan government on Wednesday announced the closure of government schools with "
    "immediate effect as a military campaign against Tamil separatists escalated in the north."
)


def words_of(text):
    return re.findall(r"\w+", text.lower())


def test_the_python_manual_is_true(monkeypatch, shipped):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("ctrlgen.generator.load", lambda *_: shipped)
    outcome = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert outcome.attempted and not outcome.failed


def test_several_texts_say_different_things_best_first(shipped):
    outputs = shipped.generate(SOURCE, n=5, keep="schools", drop="Wednesday").outputs
    assert len({frozenset(words_of(output.text)) for output in outputs}) == 5
    assert [output.score for output in outputs] == sorted((o.score for o in outputs), reverse=True)
    assert all("school" in o.text and "Wednesday" not in o.text for o in outputs)
    assert all("schools" in output.selected for output in outputs)


def test_too_few_texts_come_with_a_warning(shipped):
    result = shipped.generate("Snow closed roads.", n=30, max_words=2)
    assert len(result.outputs) < 30 and "of the 30" in result.warnings[0]


def test_paraphrases_share_one_selection(shipped):
    outputs = shipped.paraphrase(SOURCE, keep="schools", max_chars=70).outputs
    assert len({tuple(words_of(output.text)) for output in outputs}) == 5
    assert len({tuple(output.selected) for output in outputs}) == 1
    assert all("school" in output.text.lower() and len(output.text) <= 70 for output in outputs)


@pytest.mark.parametrize("task", ["generate", "paraphrase"])
def test_the_seed_decides_the_texts(shipped, task):
    first, again, other = (getattr(shipped, task)(SOURCE, n=5, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_only_says_little_else(shipped):
    result = shipped.generate(SOURCE, keep="Sri Lankan,closure,schools", only=True)
    assert result.outputs[0].selected == ["Sri", "Lankan", "closure", "schools"]
    assert len(words_of(result.text)) <= 7 and "Tamil" not in result.text


@pytest.mark.parametrize("select", ["best", "sample"])
def test_a_decided_selection_is_reported(shipped, select):
    (output,) = shipped.generate(SOURCE, select=select, drop="closure").outputs
    assert len(output.selected) >= 3 and "closure" not in output.selected


def test_keep_if_present_skips_and_warns(shipped):
    result = shipped.generate(SOURCE, keep="schools,zebra", keep_if_present=True)
    assert "school" in result.text and "'zebra'" in result.warnings[0]


def test_dropping_a_denial_warns(shipped):
    source = "The mining company denied on Monday that it had polluted the river."
    result = shipped.generate(source, keep="polluted,river", drop="denied,not,reject")
    assert "'denied'" in result.warnings[0]


@pytest.mark.parametrize("retype", [str.lower, str.upper])
def test_a_source_without_case_gives_a_cased_headline(shipped, retype):
    text = shipped.generate(retype(SOURCE), keep="schools").text
    assert text.startswith("Sri Lanka") and "school" in text


def test_select_favours_the_news(shipped):
    words = shipped.select(SOURCE).words
    assert all(SOURCE[word.start : word.end] == word.word for word in words)
    chance = {word.word: word.probability for word in words}
    assert chance["schools"] > 0.5 > chance["Wednesday"]


def covered(explanation):
    return [word.word for word in explanation.words if word.covered]


def test_explain_sees_through_rewording(shipped):
    result = shipped.explain(SOURCE, "Sri Lanka closes schools after earthquake")
    assert covered(result) == ["Sri", "Lankan", "closure", "schools"]
    assert result.unsupported == ["earthquake"]
    assert "rose" in covered(shipped.explain("Factory orders rose 3% in May.", "Orders up 3%"))


def test_explain_judges_numbers_by_value(shipped):
    result = shipped.explain("Seven people died and 12 were hurt.", "7 die, 13 hurt")
    assert result.unsupported == ["13"] and "Seven" in covered(result)


def test_explain_marks_the_occurrence_that_is_meant(shipped):
    source = "The French president met the Polish president in Rome."
    for country, occurrence in [("French", source.index), ("Polish", source.rindex)]:
        words = shipped.explain(source, f"{country} president visits Rome").words
        marked = [word.start for word in words if word.covered and word.word == "president"]
        assert marked == [occurrence("president")]


def test_explain_reads_all_of_a_long_source_and_text(shipped):
    source = "The council met again on Monday. " * 300 + "A zebra escaped from the zoo."
    result = shipped.explain(source, "The council met. A zebra escaped. Lions slept.")
    assert {"council", "zebra", "escaped"} <= set(covered(result))
    assert result.unsupported == ["Lions", "slept"] and result.read is None


def test_a_damaged_or_newer_checkpoint_says_what_to_do(toy_folder, tmp_path):
    folder = shutil.copytree(toy_folder, tmp_path / "copy")
    (folder / "weights.safetensors").write_bytes(b"torn")
    with pytest.raises(ctrlgen.InputError, match="not a whole"):
        ctrlgen.load(folder)
    (folder / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ctrlgen.InputError, match="Upgrade"):
        ctrlgen.load(folder)


def test_a_cached_backbone_needs_no_network(shipped, monkeypatch):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setattr("ctrlgen.checkpoints.backbone.hf_hub_download", offline)
    config = shipped.engine_for("").config
    assert load_backbone(config.backbone, config.revision).shape.d_model == 512
    with pytest.raises(ctrlgen.CtrlgenError, match="and the network"):
        load_backbone(config.backbone, "0" * 40)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_writes_what_the_cpu_does(shipped):
    on_cpu = ctrlgen.load(device="cpu").generate(SOURCE, keep="north")
    assert shipped.generate(SOURCE, keep="north").text == on_cpu.text


@pytest.mark.parametrize(
    ("source", "is_foreign"),
    [
        ("Die Regierung hat am Montag alle Schulen geschlossen, weil ein Sturm kommt.", True),
        ("Die Regierung hat am Dienstag die Schließung der Schulen angekündigt.", True),
        ("Le gouvernement a annoncé lundi la fermeture des écoles.", True),
        ("政府は月曜日、北部沿岸の学校を閉鎖すると発表した。", True),
        ("Rio de Janeiro mayor Eduardo da Silva dos Santos resigned Monday.", False),
        ("Škoda opens a plant in 東京 with Erdoğan and Zelenskyy.", False),
    ],
)
def test_another_language_is_pointed_out(shipped, source, is_foreign):
    for result in (shipped.select(source), shipped.explain(source, "Schools close")):
        assert any("language" in warning for warning in result.warnings) == is_foreign


def test_a_ceiling_stays_with_its_number(shipped):
    source = "The storm could cut power to up to 110 villages this week, officials said."
    words = shipped.generate(source, keep="110").text.lower().split()
    assert {"up", "could", "may"} & set(words[: words.index("110")])


def test_a_long_source_is_explained_by_the_sentences_that_matter(shipped):
    source = "The council met again on Monday. " * 30 + "Zebras escaped from the zoo. It rained."
    explanation = shipped.explain(source, "Zebras escape as council meets in Oslo")
    assert explanation.unsupported == ["Oslo"]
    assert [word.word for word in explanation.words if word.covered][-2:] == ["Zebras", "escaped"]


@pytest.mark.parametrize("controls", [{"keep": "a" * 1001}, {"drop": list(range(20_001))}])
def test_controls_past_a_limit_are_refused(toy, controls):
    with pytest.raises(ctrlgen.InputError, match=r"1,000 characters|20000 items"):
        toy.generate("The police closed 4 ports.", **controls)
