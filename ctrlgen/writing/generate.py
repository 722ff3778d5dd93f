"""`generate`: the best text under a brief, or several that say different things."""

import random
from collections.abc import Sequence
from dataclasses import replace

from ctrlgen.errors import CtrlgenError
from ctrlgen.results import Generation
from ctrlgen.sources.english import kinship, lemma
from ctrlgen.sources.language import is_content
from ctrlgen.sources.words import read_words
from ctrlgen.writing.attempts import first_strategy, to_generation, write_checked, write_surely
from ctrlgen.writing.brief import Brief
from ctrlgen.writing.engine import Engine, Written

_FEWEST_SELECTED = 3
_ROUNDS = 3
_LONGEST_ADDED = 4  # words of a field
_MOST_CHANGED = 2  # words added to the best text's selection, and words taken from it


def generate(engine: Engine, briefs: Sequence[Brief]) -> list[Generation | CtrlgenError]:
    found = write_surely(engine, with_selections(engine, briefs))
    texts = [candidates[:1] for candidates in found]
    several = [row for row, brief in enumerate(briefs) if (brief.request.n or 1) > 1 and found[row]]
    varied = _varied(engine, [briefs[row] for row in several], [found[row] for row in several])
    for row, candidates in zip(several, varied, strict=True):
        texts[row] = candidates
    return [to_generation(b, t, b.request.n or 1) for b, t in zip(briefs, texts, strict=True)]


def with_selections(engine: Engine, briefs: Sequence[Brief]) -> list[Brief]:
    """Decide the words that the user did not name, as `--select` asks."""
    chosen = list(briefs)
    rows = [row for row, brief in enumerate(briefs) if brief.request.select != "open"]
    priors = engine.probabilities([briefs[row].passage for row in rows])
    for row, prior in zip(rows, priors, strict=True):
        brief = briefs[row]
        if brief.request.select == "sample":
            chosen[row] = brief.deciding(_draw(brief, prior, brief.chance("mask")))
        else:
            ranked = sorted(brief.open_words(), key=lambda at: -prior[at])
            count = round(engine.config.best_factor * sum(prior[at] for at in ranked))
            chosen[row] = brief.deciding(ranked[: max(count, _FEWEST_SELECTED)])
    return chosen


def _draw(brief: Brief, prior: Sequence[float], chance: random.Random) -> list[int]:
    """A mask from the prior, topped up with the nearest misses if it is too small for a text."""
    margins = {at: chance.random() / (prior[at] + 1e-9) for at in brief.open_words()}
    ranked = sorted(margins, key=margins.__getitem__)
    return ranked[: max(sum(margin < 1 for margin in margins.values()), _FEWEST_SELECTED)]


def _varied(
    engine: Engine, briefs: Sequence[Brief], firsts: Sequence[list[Written]]
) -> list[list[Written]]:
    """Write more texts than were asked for, each from its own mask, and keep the likeliest."""
    priors = engine.probabilities([brief.passage for brief in briefs])
    chances = [brief.chance("variety") for brief in briefs]
    pools: list[dict[frozenset[str], Written]] = [{} for _ in briefs]
    fresh = [(row, found[0]) for row, found in enumerate(firsts)]
    for attempt in range(_ROUNDS):
        rows, jobs = [], []
        for row, brief in enumerate(briefs):
            asked = brief.request.n or 1
            drawn = (
                _variation(brief, firsts[row][0], priors[row], chances[row], attempt)
                for _ in range(2 * asked if len(pools[row]) < asked else 0)
            )
            for job in {(one.selected, one.unselected): one for one in drawn}.values():
                rows.append(row)
                jobs.append((job, first_strategy(engine, job)))
        written = zip(rows, write_checked(engine, jobs), strict=True)
        # Once masks stop giving new texts, the beams' runners-up make up the number.
        fresh += [(row, text) for row, found in written for text in found[: 1 + 2 * attempt]]
        fresh = list({(row, text.ids): (row, text) for row, text in fresh}.values())
        # Scored under the user's own controls, so that texts from different masks compare.
        scores = engine.score([(briefs[row], text.ids) for row, text in fresh])
        for (row, text), score in zip(fresh, scores, strict=True):
            content = _content(text.text, engine.domain.language)
            if content not in pools[row] or score > pools[row][content].score:
                pools[row][content] = replace(text, score=score)
        fresh = []
    return [
        sorted(pool.values(), key=lambda text: -text.score)[: brief.request.n]
        for brief, pool in zip(briefs, pools, strict=True)
    ]


def _variation(
    brief: Brief, best: Written, prior: Sequence[float], chance: random.Random, attempt: int
) -> Brief:
    # Later rounds flatten the prior, to reach words that the first did not.
    drawn = _draw(brief, [probability ** (1 / (1 + attempt)) for probability in prior], chance)
    if brief.request.select != "open":
        return brief.deciding(drawn)
    # A whole mask of independent draws seldom makes a sentence, so only part of it is fixed.
    said, words = read_words(best.text), brief.passage.words
    used = [at for at in brief.open_words() if any(kinship(words[at].key, w.key) for w in said)]
    added = [at for at in drawn if at not in used]
    removed = [at for at in used if at not in drawn]
    added, removed = (
        chance.sample(some, min(len(some), chance.randint(least, _MOST_CHANGED)))
        for some, least in [(added, 1), (removed, 0)]
    )
    # Half a table's value says nothing, so fields come and go whole.
    away = {other for at in removed for other in brief.value_of(at)} - brief.subject()
    towards = [other for at in added for other in brief.value_of(at)[:_LONGEST_ADDED]]
    towards = [at for at in used if at in drawn] + [
        at for at in towards if brief.passage.content[at]
    ]
    return brief.steered([at for at in towards if at not in away], away)


def _content(text: str, language: str) -> frozenset[str]:
    return frozenset(lemma(w.key) for w in read_words(text) if is_content(w.spelling, language))
