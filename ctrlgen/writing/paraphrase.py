"""`paraphrase`: several wordings of one selection."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ctrlgen.errors import CtrlgenError
from ctrlgen.results import Generation
from ctrlgen.sources.english import inflections, kinship
from ctrlgen.sources.matching import Phrase, Requirement, Slot
from ctrlgen.sources.words import Word, read_words
from ctrlgen.writing.attempts import first_strategy, to_generation, write_checked, write_surely
from ctrlgen.writing.brief import Brief
from ctrlgen.writing.engine import Engine, Written
from ctrlgen.writing.generate import with_selections
from ctrlgen.writing.links import Links, find_links

USUAL_COUNT = 5
TEMPERATURES = (1.0, 1.3, 1.6)  # one round of sampling at each, until there are enough wordings
EXTRA_WORDS = 1  # content words that a wording may add to those of the best text


def paraphrase(engine: Engine, briefs: Sequence[Brief]) -> list[Generation | CtrlgenError]:
    found = write_surely(engine, with_selections(engine, briefs))
    best = {row: texts[0] for row, texts in enumerate(found) if texts}
    said = {row: read_words(written.text) for row, written in best.items()}
    pairs = [
        ([briefs[row].passage], [engine.vocabulary.read_text(words)]) for row, words in said.items()
    ]
    fixed = {
        row: best[row].brief
        if briefs[row].request.only
        else _fix(best[row].brief, said[row], links)
        for row, links in zip(best, find_links(engine, pairs), strict=True)
    }
    counts = [brief.request.n or USUAL_COUNT for brief in briefs]
    wordings: list[dict[tuple[str, ...], Written]] = [{} for _ in briefs]
    scores = engine.score([(fixed[row], written.ids) for row, written in best.items()])
    for (row, written), score in zip(best.items(), scores, strict=True):
        wordings[row][_wording(written.text)] = replace(written, brief=fixed[row], score=score)
    for temperature in TEMPERATURES:
        rows = [row for row in best if len(wordings[row]) < counts[row]]
        jobs = [
            (
                fixed[row],
                replace(
                    first_strategy(engine, fixed[row]),
                    width=2 * counts[row] + 2,
                    temperature=temperature,
                    credit=2.0,
                    margin=math.inf,
                    seed=str(briefs[row].chance(f"wording {temperature}").random()),
                ),
            )
            for row in rows
        ]
        for row, texts in zip(rows, write_checked(engine, jobs), strict=True):
            for written in texts:
                if len(wordings[row]) < counts[row]:
                    wordings[row].setdefault(_wording(written.text), written)
    return [
        to_generation(brief, sorted(found.values(), key=lambda text: -text.score), count)
        for brief, found, count in zip(briefs, wordings, counts, strict=True)
    ]


def _fix(brief: Brief, said: Sequence[Word], links: Links) -> Brief:
    """Require the source words that the text uses. Those that it rewords stay open."""
    source, rules = brief.passage.words, brief.rules
    linked = {at: word for word, at in zip(said, links.says, strict=True) if at is not None}
    used = {at: word for at, word in linked.items() if kinship(source[at].key, word.key)}
    already = brief.required_words()
    added = sorted(used.keys() - already - rules.dropped)
    required = []
    for at in added:
        word = source[at]
        forms = inflections(word.key, False) | inflections(used[at].key, False)
        way = Phrase(word.text, (Slot(forms),), (word,))
        required.append(Requirement(word.text, range(at, at + 1), (way,)))
    content = [*said, *(source[at] for at in linked)]
    selected = frozenset([*added, *already])
    return replace(
        brief,
        rules=replace(
            rules,
            required=[*rules.required, *required],
            content=frozenset().union(*(inflections(word.key) for word in content)),
            extra_content=EXTRA_WORDS,
        ),
        selected=selected,
        unselected=frozenset(range(len(source))) - selected - (linked.keys() - rules.dropped),
    )


def _wording(text: str) -> tuple[str, ...]:
    """Equal for texts that differ only in case or punctuation."""
    return tuple(filter(str.isalnum, text.casefold()))
