"""A checkpoint's figures on a test set, by section."""

import random
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from statistics import fmean
from typing import Any

from ctrlgen.errors import InputError
from ctrlgen.evaluation.entailment import entailed
from ctrlgen.evaluation.judging import numbers, random_controls, says
from ctrlgen.evaluation.measures import oracle, overlap, self_bleu_1
from ctrlgen.evaluation.trials import Case, Trial, Trials
from ctrlgen.generator import Generator
from ctrlgen.request import make_request
from ctrlgen.results import Generation
from ctrlgen.sources.words import Word, join_labelled
from ctrlgen.writing.brief import make_brief

Figures = dict[str, float]
# The selections that each objective trains the model to write from. The rest have a prior alone.
_SELECTIONS = {
    "partial": ("open", "prior", "posterior"),
    "vrs": ("prior", "posterior"),
    "enc_dec": ("open",),
}


@dataclass
class Evaluation:
    generator: Generator
    cases: list[Case]
    enforced: bool
    sampled_rows: int  # how many the slower measures take
    samples: int

    def __post_init__(self) -> None:
        self._engine = self.generator.engine_for(self.cases[0].request.source)
        self._trials = Trials(self._engine, self.enforced, self.samples)
        self._passages = list(map(self._words_read, self.cases))
        self._usable = [row for row, passage in enumerate(self._passages) if passage]
        if not self._usable:
            raise self._refusal
        self._few = self._usable[: self.sampled_rows]
        self._written: dict[str, dict[int, Trial]] = {}

    def sections(self, asked: Collection[str]) -> Iterator[tuple[str, Figures]]:
        """Those that the checkpoint's objective gives a meaning to."""
        objective = self._engine.config.objective
        selections = _SELECTIONS.get(objective, ("prior",))
        makers: dict[str, Callable[[], Figures]] = {
            name: partial(self._quality, name) for name in selections
        }
        if "prior" in selections:
            makers["diversity"] = self._diversity
        if objective == "partial" and self.enforced:
            makers |= {"controls": self._obedience, "entailment": self._entailment}
        return ((name, make()) for name, make in makers.items() if name in asked)

    def _words_read(self, case: Case) -> Sequence[Word]:
        """None for a row that the checkpoint refuses, which then counts as failed."""
        try:
            return make_brief(
                case.request, self._engine.vocabulary, self._engine.domain
            ).passage.words
        except InputError as error:
            self._refusal = error
            return ()

    def _shared(self, work: Callable[[list[Any]], list[Any]], items: Sequence[Any]) -> list[Any]:
        return list(chain.from_iterable(self.generator.crew.share(work, items)))

    def _write(self, selection: str, rows: Sequence[int]) -> dict[int, Trial]:
        written = self._written.setdefault(selection, {})
        missing = [row for row in rows if row not in written]
        work = partial(self._trials.written, selection)
        written.update(
            zip(missing, self._shared(work, [self.cases[r] for r in missing]), strict=True)
        )
        return written

    def _quality(self, selection: str) -> Figures:
        written = self._write(selection, self._usable)
        texts = [written[row].text if row in written else "" for row in range(len(self.cases))]
        return text_figures(texts, [case.references for case in self.cases]) | {
            "% selected": 100 * fmean(trial.selected for trial in written.values()),
            "% with a new number": _percent(
                [self._invents(row, trial.text) for row, trial in written.items()]
            ),
        }

    def _diversity(self) -> Figures:
        cases = [self.cases[row] for row in self._few]
        rows = self._shared(self._trials.sampled, cases)
        best = oracle([row.texts for row in rows], [case.references for case in cases])
        alike = [self_bleu_1(row.from_one_mask) for row in rows if len(row.from_one_mask) > 1]
        return {
            "rows": len(rows),
            **{f"oracle {name}": score for name, score in best.items()},
            "% unique texts": 100 * fmean(len(set(row.texts)) for row in rows) / self.samples,
            "% unique masks": 100 * fmean(row.masks for row in rows) / self.samples,
            "% effect": 100 * fmean(len(set(row.texts)) / row.masks for row in rows),
            "entropy": fmean(row.entropy for row in rows),
            **({"self-BLEU-1": fmean(alike)} if alike else {}),
        }

    @cached_property
    def _controls(self) -> dict[int, dict[str, list[str]]]:
        plain, language = self._write("open", self._few), self._engine.domain.language
        chance = random.Random(self.cases[0].request.seed)
        drawn = {
            row: random_controls(
                " ".join(w.text for w in self._passages[row]), plain[row].text, chance, language
            )
            for row in self._few
        }
        return {row: controls for row, controls in drawn.items() if controls}

    def _controlled(self, soft: bool) -> dict[int, str]:
        requests = [
            make_request(given.source, {"beam": given.beam, "soft": soft, **controls})
            for row, controls in self._controls.items()
            for given in [self.cases[row].request]
        ]
        outcomes = self._shared(partial(self.generator.run, "generate"), requests)
        texts = [one.text if isinstance(one, Generation) else "" for one in outcomes]
        return dict(zip(self._controls, texts, strict=True))

    def _obedience(self) -> Figures:
        if not self._controls:
            return {"rows": 0}
        hard, soft = self._controlled(soft=False), self._controlled(soft=True)

        def kept(texts: dict[int, str]) -> float:
            rows = self._controls.items()
            return _percent([all(says(texts[r], word) for word in own["keep"]) for r, own in rows])

        leaks = [says(hard[row], own["drop"][0]) for row, own in self._controls.items()]
        return {
            "rows": len(hard),
            "% with both kept words": kept(hard),
            "% with both under --soft": kept(soft),
            "% with the dropped word": _percent(leaks),
            "% with a new number": _percent([self._invents(*row) for row in hard.items()]),
            "words": fmean(len(text.split()) for text in hard.values()),
            "failed rows": list(hard.values()).count(""),
        }

    def _entailment(self) -> Figures:
        plain = {row: self._write("open", self._few)[row].text for row in self._few}
        figures: Figures = {"rows": len(plain)}
        for name, texts in [("plain", plain), ("controlled", self._controlled(soft=False))]:
            if texts:
                verdicts = entailed(
                    [(join_labelled(self._passages[row]), text) for row, text in texts.items()]
                )
                both = zip(verdicts, texts.values(), strict=True)
                figures[f"% of {name} texts"] = _percent([yes and bool(text) for yes, text in both])
        return figures

    def _invents(self, row: int, text: str) -> bool:
        return bool(
            numbers(text)
            - numbers(f"{join_labelled(self._passages[row])} {self.cases[row].request.source}")
        )


def text_figures(texts: Sequence[str], references: Sequence[Sequence[str]]) -> Figures:
    return {
        "rows": len(texts),
        **overlap(texts, references),
        "words": fmean(len(text.split()) for text in texts),
        "reference words": fmean(fmean(len(one.split()) for one in own) for own in references),
        "failed rows": list(texts).count(""),
    }


def _percent(flags: Sequence[bool]) -> float:
    return 100 * fmean(flags)
