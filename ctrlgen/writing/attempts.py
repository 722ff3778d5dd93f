"""Searches for a brief's text, harder each time that nothing obeys its rules."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ctrlgen.decoding.beam import Strategy
from ctrlgen.errors import CtrlgenError
from ctrlgen.results import Generation, Output
from ctrlgen.sources.matching import dropped_phrase
from ctrlgen.sources.words import read_words
from ctrlgen.writing.brief import Brief
from ctrlgen.writing.engine import Engine, Written

_RETRY_WIDTH = 12
_ANY = {"margin": 4.0}
_HEADLINE = {**_ANY, "ample": 18}
# One sentence offers one story, so its headlines differ little and a lean search does as well.
_ONE_STORY = {**_HEADLINE, "margin": 2.0}
_ONE_STORY_WITH_KEEPS = {**_HEADLINE, "margin": 1.0, "patient": 1, "credit": 3.0, "lookahead": 0}


def first_strategy(engine: Engine, brief: Brief) -> Strategy:
    domain, width, items = engine.domain, brief.request.beam, len(brief.rules.required)
    owed = brief.required_words()
    kept_pieces = sum(at in owed for at in brief.passage.word_of_piece)
    exponent = engine.config.length_exponent
    if domain.kind == "table" and len({word.field for word in brief.passage.words}) <= 2:
        exponent = min(exponent, 1)  # a longer text could only be padding
    settings: dict[str, Any] = {"length_exponent": exponent, "patient": (width - 1) * bool(items)}
    if domain.kind != "article":
        settings |= _ANY
    elif brief.sentences > 1:
        settings |= _HEADLINE
    else:
        settings |= _ONE_STORY_WITH_KEEPS if items and width > 1 else _ONE_STORY
    return Strategy(width, domain.habits.longest + kept_pieces + 2 * items, **settings)


def write_checked(engine: Engine, jobs: Sequence[tuple[Brief, Strategy]]) -> list[list[Written]]:
    """Each finished string is checked afresh, so the guarantees do not rest on the search."""
    return [
        [text for text in found if not text.brief.rules.broken_by(text.text)]
        for found in engine.write(jobs)
    ]


def write_surely(engine: Engine, briefs: Sequence[Brief]) -> list[list[Written]]:
    """Each brief's texts, best first; none only if every attempt failed."""
    jobs = [(brief, first_strategy(engine, brief)) for brief in briefs]
    found = write_checked(engine, jobs)
    for_tables = [_without_role] if engine.domain.kind == "table" else []
    for attempt in (_unpruned, _wider, *for_tables, _focused, _unguarded):
        failed = [row for row, texts in enumerate(found) if not texts]
        retried = write_checked(engine, [attempt(*jobs[row]) for row in failed])
        for row, texts in zip(failed, retried, strict=True):
            found[row] = texts
    return found


def to_generation(brief: Brief, texts: Sequence[Written], asked: int) -> Generation | CtrlgenError:
    if not texts:
        message = "Found no text that meets every control. Keep fewer words or allow more room."
        return CtrlgenError("no_text", message)
    warnings, outputs = list(brief.warnings), []
    for written in texts:
        source = written.brief.passage.words
        # A table's `yes` is read as several words, and listed once.
        places = {
            (w.field, w.start): w for w in map(source.__getitem__, sorted(written.brief.selected))
        }
        selected = [word.text for word in places.values()]
        outputs.append(Output(written.text, round(written.score, 4), selected))
        warnings += written.brief.warnings_for(read_words(written.text))
    if len(texts) < asked:
        warnings.append(f"Found only {len(texts)} of the {asked} different texts asked for.")
    return Generation(outputs, warnings=list(dict.fromkeys(warnings)), read=brief.read)


def _unpruned(brief: Brief, strategy: Strategy) -> tuple[Brief, Strategy]:
    return brief, replace(strategy, width=max(strategy.width, 3), margin=math.inf)


def _wider(brief: Brief, strategy: Strategy) -> tuple[Brief, Strategy]:
    width = max(strategy.width, _RETRY_WIDTH)
    return brief, replace(
        strategy, width=width, margin=math.inf, credit=5.0, least_end_probability=0.02
    )


def _without_role(brief: Brief, strategy: Strategy) -> tuple[Brief, Strategy]:
    """A table may give no ground for anything that could follow `is a`."""
    rules = brief.rules
    articles = [dropped_phrase(word, (), rules.domain.casing) for word in ("a", "an")]
    rules = replace(rules, banned=[*rules.banned, *articles])
    return _wider(replace(brief, rules=rules), strategy)


def _focused(brief: Brief, strategy: Strategy) -> tuple[Brief, Strategy]:
    """Hide all but the kept words, so that the model spends no room on others."""
    strategy = replace(_wider(brief, strategy)[1], credit=12.0, least_end_probability=1e-3)
    return brief.deciding(()) if brief.selected else brief, strategy


def _unguarded(brief: Brief, strategy: Strategy) -> tuple[Brief, Strategy]:
    brief, strategy = _focused(brief.without_guards(), strategy)
    return brief, replace(strategy, credit=30.0, least_end_probability=1e-9)
