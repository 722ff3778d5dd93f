"""The tuned operations against the plain ones that they stand in for."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import ctrlgen
from ctrlgen.model import int8, tuning
from ctrlgen.model.hardware import has_fast_int8, has_vnni
from ctrlgen.model.t5 import HIDDEN, Attend, Gate, Norm, T5Shape
from ctrlgen.request import make_request
from ctrlgen.writing.brief import make_brief

SHAPE = T5Shape(100, 96, 64, 80, 3, 3, 2)
SNOW = "Heavy snow closed the main road to the coast on Sunday and stranded 300 drivers."
on_x86 = pytest.mark.skipif(not has_fast_int8(torch.device("cpu")), reason="needs AVX2")
quickly = settings(max_examples=20, deadline=None, derandomize=True)


@on_x86
@pytest.mark.parametrize("make", [int8.rounded_linear, int8.OneDnnLinear])
@quickly
@given(st.sampled_from([1, 5, 6, 13, 390]), st.sampled_from([4, 96]), st.sampled_from([7, 64, 192]))
def test_a_rounded_product_is_close_and_ignores_other_rows(make, rows, inputs, outputs):
    torch.manual_seed(0)
    weight, states = torch.randn(outputs, inputs), torch.randn(rows, 1, inputs)
    states[0] *= 1000
    product, exact = make(weight), states @ weight.T
    assert ((product(states) - exact).norm(dim=2) < 0.05 * exact.norm(dim=2)).all()
    assert torch.equal(product(states)[-1], product(states[-1:])[0])


@pytest.mark.skipif(not has_vnni(), reason="needs VNNI")
@pytest.mark.parametrize("rows", [1, 13, 390])
def test_a_gated_product_is_the_gate_of_the_product(rows):
    weight, states = torch.randn(384, 96) / 4, torch.randn(rows, 1, 96)
    torch.testing.assert_close(
        int8.VnniLinear(weight, is_gated=True)(states),
        Gate()(int8.VnniLinear(weight)(states)),
        atol=1e-4,
        rtol=1e-4,
    )


@torch.no_grad()
def test_norm_and_gate():
    states, norm = 30 * torch.randn(3, 5, 96), Norm(SHAPE)
    norm.weight.normal_()
    torch.testing.assert_close(tuning.KernelNorm(norm)(states), norm(states))
    states = 30 * torch.randn(3, 5, 256)
    torch.testing.assert_close(tuning.kernel_gate(states), Gate()(states), atol=1e-4, rtol=1e-4)


@quickly
@given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 70))
def test_attention(rows, steps, length):
    torch.manual_seed(0)
    queries, table = torch.randn(rows, steps, 192) / 4, torch.randn(rows, length, 384)
    bias = torch.randn(rows, 3, steps, length)
    bias[..., 1::3] = HIDDEN
    plain, tuned = Attend(SHAPE), tuning.KernelAttend(Attend(SHAPE))
    torch.testing.assert_close(
        tuned(queries, table, None, bias), plain(queries, table, None, bias), atol=1e-4, rtol=0
    )
    places = torch.randint(rows * length, (rows, length))
    torch.testing.assert_close(
        tuned(queries, tuning.compact_rows(table), places, bias[:1]),
        plain(queries, table.flatten(0, 1), places, bias[:1]),
        atol=0.08,
        rtol=0,
    )


@torch.inference_mode()
def scores(generator):
    engine = generator.engine_for(SNOW)
    requests = [
        make_request(SNOW, controls) for controls in ({}, {"keep": "Sunday", "drop": "main"})
    ]
    briefs = [make_brief(request, engine.vocabulary, engine.domain) for request in requests]
    briefs.append(briefs[0].deciding([1, 2, 4, 5]))
    text = engine.vocabulary.read_text(briefs[0].passage.words[:9]).ids
    return engine.score([(brief, text) for brief in briefs])


@pytest.fixture(scope="module")
def exact_scores():
    return scores(ctrlgen.load("gigaword", "cpu", "float32"))


def test_the_tuned_model_agrees_with_the_plain_one(shipped, exact_scores):
    assert scores(shipped) == pytest.approx(exact_scores, abs=0.06)


@torch.inference_mode()
def test_tuning_keeps_the_order_of_a_heads_layers(shipped):
    tuned, plain = (
        g.engine_for(SNOW).model for g in (shipped, ctrlgen.load(None, "cpu", "float32"))
    )
    states = torch.randn(2, 1, 512)
    torch.testing.assert_close(
        tuned.summary(states.to(tuned.device)).cpu(), plain.summary(states), atol=1e-4, rtol=0
    )


def test_it_agrees_without_8_bit_products(monkeypatch, exact_scores):
    monkeypatch.setattr(tuning, "has_fast_int8", lambda _: False)
    assert scores(ctrlgen.load("gigaword", "cpu")) == pytest.approx(exact_scores, abs=0.02)


@on_x86
def test_products_do_not_overflow_without_vnni():
    check = """if True:
        import torch
        from ctrlgen.model.int8 import rounded_linear
        print(rounded_linear(torch.ones(64, 64))(torch.ones(1, 1, 64)).min().item())
    """
    older = {"ONEDNN_MAX_CPU_ISA": "AVX2", "NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    printed = subprocess.check_output([sys.executable, "-c", check], env=os.environ | older)
    assert float(printed) == pytest.approx(64)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_is_chosen_and_agrees_in_bf16(exact_scores):
    generator = ctrlgen.load("gigaword")
    model = generator.engine_for(SNOW).model
    assert (model.device.type, model.t5.compute_dtype != torch.float16) == ("cuda", True)
    assert scores(generator) == pytest.approx(exact_scores, abs=0.1)
    assert all("Sunday" in result.text for result in generator.generate([SNOW] * 9, keep="Sunday"))


def test_the_layers_that_a_gpu_runs_work_in_bf16(exact_scores):
    generator = ctrlgen.load("gigaword", "cpu", "float32")
    engine = generator.engine_for(SNOW)
    tuning.compute_in(engine.model, torch.bfloat16)
    engine._shortlist = type(engine._shortlist)(
        engine.model, torch.tensor(list(engine._shortlist.columns))
    )
    assert scores(generator) == pytest.approx(exact_scores, abs=0.1)
    assert "Sunday" in generator.paraphrase(SNOW, keep="Sunday", n=2, beam=2).text
