"""The search's guarantees, on a toy model that knows none of these words."""

import re
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ctrlgen.decoding.beam import Beam, Strategy
from ctrlgen.errors import CtrlgenError
from ctrlgen.ids import EOS
from ctrlgen.request import make_request

WORDS = "police farmers roads schools ports Oslo Lima Škoda 東京 m² 3,000 17 AT&T zebra".split()
LIMITS = [{}, {"max_words": 5}, {"max_chars": 36}, {"beam": 1}]


@dataclass
class Needs:
    """A guide over bare ids: one piece is required, another banned."""

    required: int
    banned: int
    progress: float = 0

    def extend(self, piece):
        met = self.progress or piece == self.required
        return None if piece == self.banned else Needs(self.required, self.banned, met)

    def can_end(self):
        return bool(self.progress)

    def wanted(self):
        return [] if self.progress else [self.required]


def run(strategy, table):
    """`table` gives each piece's log-probability, whatever came before."""
    beam = Beam(Needs(required=4, banned=2), strategy)
    while True:
        rows = len(beam.wanted())
        if not beam.advance([list(table)] * rows, [list(table.values())] * rows):
            return [hypothesis.ids for hypothesis in beam.results()]


def test_an_unlikely_required_piece_is_reached_and_a_likely_banned_one_is_not():
    found = run(Strategy(width=3, longest=5), {2: -0.1, 3: -0.5, 5: -0.6, 4: -15.0, EOS: -1.0})
    assert found and all(4 in ids and 2 not in ids and ids[-1] == EOS for ids in found)


def test_a_text_does_not_end_where_the_model_would_not():
    assert run(Strategy(width=3, longest=5), {3: -0.1, 4: -0.5, EOS: -9.0}) == []


def test_samples_are_distinct_and_follow_the_seed():
    table = {3: -1.2, 4: -1.2, 5: -2.0, EOS: -1.3}
    first, again, other = (run(Strategy(6, 12, temperature=1.0, seed=s), table) for s in "aab")
    assert first == again != other
    assert len(set(first)) == len(first) > 3


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.permutations(WORDS), st.integers(0, 2), st.integers(0, 2), st.sampled_from(LIMITS))
def test_controls_hold_for_any_source(shipped, words, keeps, drops, limits):
    source = "The {} met {} near {} with {} and {} {}.".format(*words[:6])
    keep, drop = words[:keeps], words[6 - drops : 6]
    text = shipped.generate(source, keep=keep, drop=drop, **limits).text
    assert all(word.lower().removesuffix("s") in text.lower() for word in keep)
    assert not any(word.lower() in text.lower() for word in drop)
    assert len(text.split()) <= limits.get("max_words", 99)
    assert len(text) <= limits.get("max_chars", 999)
    assert set(re.findall(r"\d[\d,]*\d", text)) <= {*words[:6], "3000"}


@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from([*WORDS, *" \n\u00a0.“’-", "e\u0301"]) | st.text(max_size=4)),
    st.booleans(),
)
def test_offsets_slice_back_to_their_words(toy, parts, spaced):
    source = "The police " + (" " * spaced).join(parts)
    explanation = toy.explain(source, source)
    for word in [*toy.select(source).words, *explanation.words, *explanation.text_words]:
        assert source[word.start : word.end] == word.word


def test_a_hypothesis_far_behind_is_not_carried_on():
    def widths(margin):
        beam = Beam(Needs(required=4, banned=2, progress=1), Strategy(3, 5, margin=margin))
        beam.wanted()
        return len(beam.advance([[2, 3, 5, 6]], [[-0.1, -3.0, -4.0, -6.0]]))

    assert (widths(0.5), widths(1.5), widths(9)) == (1, 2, 3)


def test_the_search_enforces_what_the_model_never_learnt(toy):
    source = "The police closed 4 ports in Zagreb on Friday, officials said."
    text = toy.generate(source, keep=["Zagreb", "officials"], drop="police").text
    assert "Zagreb" in text and "official" in text.lower() and "police" not in text.lower()


def test_a_row_does_not_depend_on_its_neighbours(toy):
    requests = [
        make_request("The miners opened 7 roads in Lima on Monday, officials said.", {}),
        make_request("Pilots closed farms.", {"keep": "farms", "beam": 2}),
        make_request("Pilots closed farms.", {"keep": "harms"}),
        make_request("The police visited 3 mines in Oslo on Sunday.", {"drop": "Oslo", "n": 2}),
    ]

    def texts(outcome):
        return (
            str(outcome) if isinstance(outcome, CtrlgenError) else [o.text for o in outcome.outputs]
        )

    together = list(map(texts, toy.run("generate", requests)))
    assert together == [texts(toy.run("generate", [request])[0]) for request in requests]
    assert "Nearest: farms" in together[2]


def test_a_text_that_breaks_a_control_is_never_a_success(toy, monkeypatch):
    monkeypatch.setattr("ctrlgen.writing.guide.Draft.can_end", lambda _: True)
    monkeypatch.setattr("ctrlgen.writing.guide.Draft.wanted", lambda _: [])
    with pytest.raises(CtrlgenError, match="Found no text"):
        toy.generate("The police closed 4 ports in Zagreb on Friday.", keep="Zagreb")
