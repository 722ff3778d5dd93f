from dataclasses import replace

import pytest
import torch
import transformers

from ctrlgen.checkpoints.backbone import load_backbone
from ctrlgen.checkpoints.folder import Checkpoint, empty_model
from ctrlgen.model.adapters import add_adapters, merge_adapters
from ctrlgen.model.cache import Past
from ctrlgen.model.inputs import NO_LIMIT, Plan, pad_cues
from ctrlgen.sources.pieces import Vocabulary
from ctrlgen.sources.words import read_words
from ctrlgen.tensors import pieces_of

SOURCES = ["The police closed 4 schools in Oslo on Monday, officials said.", "Miners opened ports."]


def open_plan(passages, vocabulary):
    words = max(len(passage.words) for passage in passages)
    nothing = torch.zeros(len(passages), words)
    cues = pad_cues([list(map(vocabulary.cues, p.read_as)) for p in passages], words)
    return Plan(nothing, nothing.clone(), cues, torch.full((len(passages), 2), NO_LIMIT))


@pytest.fixture
def setting(toy):
    vocabulary = toy.engine_for("").vocabulary
    passages = [vocabulary.read(read_words(source)) for source in SOURCES]
    plan = open_plan(passages, vocabulary)
    plan.selected[0, 4] = plan.unselected[0, 6] = 1
    text = [0, *vocabulary.read_text(read_words("Police close schools on Monday")).ids]
    model = toy.engine_for("").model
    return model, model.encode(pieces_of(passages)), plan, torch.tensor([text, text])


@torch.no_grad()
def test_backbone_matches_transformers():
    config = Checkpoint.open("gigaword").config
    backbone = load_backbone(config.backbone, config.revision)
    vocabulary = Vocabulary(backbone.vocabulary, config.prompt, "en")
    model = empty_model(backbone.shape, vocabulary)
    model.load_state_dict(backbone.weights, strict=False)
    # Long enough to reach the farthest position buckets, and padded.
    passages = [vocabulary.read(read_words(text)) for text in [SOURCES[0] * 12, SOURCES[1]]]
    pieces = pieces_of(passages)
    text = torch.tensor([[0, *passages[0].ids[3:43]]] * 2)
    memory = model.condition(model.encode(pieces), open_plan(passages, vocabulary))
    ours = model.decode(memory, text)[0] @ model.t5.output.T

    theirs = transformers.T5ForConditionalGeneration.from_pretrained(
        config.backbone, revision=config.revision
    )
    expected = theirs(pieces.ids, pieces.ids != 0, decoder_input_ids=text).logits
    torch.testing.assert_close(ours, expected, atol=2e-3, rtol=1e-4)


def test_stepping_equals_reading_at_once(setting):
    model, encoding, plan, text = setting
    memory = model.condition(encoding, replace(plan, room=torch.tensor([[30, 5], [NO_LIMIT, 4]])))
    past, later, steps = Past(model.t5.table_rows), memory, []
    for column in text.split(1, 1):
        states, later = model.decode(later, column, past)
        steps.append(states)
    torch.testing.assert_close(
        torch.cat(steps, 1), model.decode(memory, text)[0], atol=1e-4, rtol=0
    )


def test_unselected_words_get_no_attention(setting):
    model, encoding, plan, text = setting
    memory = model.condition(encoding, plan)
    before = model.decode(memory, text)[0]

    def after_spoiling(word):
        pieces = encoding.pieces.membership[0, word].nonzero().squeeze(1)
        spoilt = [table.index_fill(1, pieces + 1, 9.0) for table in memory.tables]
        return model.decode(replace(memory, tables=spoilt), text)[0]

    assert torch.equal(after_spoiling(6)[0], before[0])
    assert not torch.allclose(after_spoiling(4)[0], before[0])


def test_an_empty_selection_is_safe(setting):
    model, encoding, plan, text = setting
    empty = replace(plan, selected=plan.selected * 0, unselected=torch.ones_like(plan.selected))
    assert model.decode(model.condition(encoding, empty), text)[0].isfinite().all()


def test_a_selected_word_is_pending_until_it_is_said(setting):
    model, encoding, plan, text = setting
    pending = model.decode(model.condition(encoding, plan), text)[1].progress.pending[0, :, 0]
    assert pending[0] == 1 and pending[-1] == 0


def test_merged_adapters_compute_the_same(toy):
    plain, adapted = (
        empty_model(toy.engine_for("").model.t5.shape, toy.engine_for("").vocabulary) for _ in "ab"
    )
    adapted.load_state_dict(toy.engine_for("").model.state_dict())
    add_adapters(adapted.t5, 4)
    for name, parameter in adapted.named_parameters():
        if name.endswith(".up"):
            torch.nn.init.normal_(parameter, std=0.1)
    plain.load_state_dict(merge_adapters(adapted.state_dict()))
    states = torch.randn(2, 3, 48)
    ours, theirs = (model.t5.decoder[0].feed_forward(states) for model in (plain, adapted))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
