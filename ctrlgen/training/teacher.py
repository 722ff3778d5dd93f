"""A larger T5 that writes further headlines for a source and checks them.

With one text per source a model learns to guess the text and ignores the selection. The teacher
supplies second texts that say other things. Every answer is cached, so labelling resumes.
"""

import json
import os
import random
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from rich.console import Console
from rich.progress import track
from sentencepiece import SentencePieceProcessor

HEADLINE_PROMPT = "Write a headline for this article: {}"
ENTAILMENT_PROMPT = "Premise: {}\nHypothesis: {}\nDoes the premise entail the hypothesis? yes or no"
# Made to go on, the teacher would add a publisher's tag: "(Update1)", "- Reuters".
TAG_OPENERS = ["▁(", "(", "▁ -", "–", "▁|", "&", ":", ";", "_", "▁[", "..."]
LONG_PIECES = 18
CHUNK = 256


class Teacher:
    def __init__(self, model: str, cache: Path) -> None:
        self.model = model
        self.cache = cache / model.replace("/", "--")
        self.cache.mkdir(parents=True, exist_ok=True)

    def headlines(self, sources: Sequence[str]) -> list[str]:
        """The teacher's own best headline for each source."""
        return self._cached("headlines", sources, lambda chunk: self._write(chunk, beam_size=1))

    def long_headlines(self, sources: Sequence[str]) -> list[str]:
        """Headlines made to say more; half of them must open with the source's own words."""

        def write(chunk: Sequence[str]) -> list[str]:
            return self._write(
                chunk,
                beam_size=2,
                min_decoding_length=LONG_PIECES,
                target_prefix=[self._pieces(_opening(source)) or None for source in chunk],
                suppress_sequences=[pieces.split() for pieces in TAG_OPENERS],
            )

        return self._cached("long_headlines", sources, write)

    def entails(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        prompts = [ENTAILMENT_PROMPT.format(*pair) for pair in pairs]
        answers = self._cached(
            "entailment",
            prompts,
            lambda chunk: self._run(chunk, beam_size=1, max_decoding_length=1),
        )
        return [answer.lower() == "yes" for answer in answers]

    def _write(self, sources: Sequence[str], **options: Any) -> list[str]:
        prompts = [HEADLINE_PROMPT.format(source) for source in sources]
        return self._run(prompts, max_decoding_length=36, no_repeat_ngram_size=3, **options)

    def _run(self, prompts: Sequence[str], **options: Any) -> list[str]:
        inputs = [[*self._pieces(prompt), "</s>"] for prompt in prompts]
        results = self._translator.translate_batch(inputs, max_batch_size=32, **options)
        return [self._tokeniser.decode(result.hypotheses[0]) for result in results]

    def _pieces(self, text: str) -> list[str]:
        return list(self._tokeniser.encode(text, out_type=str))

    def _cached(
        self, name: str, questions: Sequence[str], answer: Callable[[Sequence[str]], list[str]]
    ) -> list[str]:
        folder = self.cache / name
        folder.mkdir(exist_ok=True)
        known: dict[str, str] = {}
        for file in folder.glob("*.json"):
            known |= json.loads(file.read_text())
        missing = [question for question in dict.fromkeys(questions) if question not in known]
        starts = range(0, len(missing), CHUNK)
        console = Console(stderr=True)
        for start in track(starts, f"Teacher: {name}", console=console, disable=not missing):
            chunk = missing[start : start + CHUNK]
            answers = dict(zip(chunk, answer(chunk), strict=True))
            partial = folder / "partial"
            partial.write_text(json.dumps(answers))
            partial.replace(folder / f"{len(known)}.json")
            known |= answers
        return [known[question] for question in questions]

    @cached_property
    def _download(self) -> Path:
        patterns = ["*.json", "*.safetensors", "spiece.model"]
        return Path(snapshot_download(self.model, allow_patterns=patterns))

    @cached_property
    def _tokeniser(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_file=str(self._download / "spiece.model"))

    @cached_property
    def _translator(self) -> Any:
        import ctranslate2

        converted = self.cache / "ctranslate2"
        if not converted.exists():
            partial = str(self.cache / "converting")
            converter = ctranslate2.converters.TransformersConverter(str(self._download))
            converter.convert(partial, quantization="int8", force=True)
            Path(partial).rename(converted)
        return ctranslate2.Translator(
            str(converted), compute_type="int8", inter_threads=os.cpu_count(), intra_threads=1
        )


def _opening(source: str) -> str:
    chance = random.Random(source)
    words = source.split()
    if words[0] in ("The", "A", "An"):
        words = words[1:]
    opening = " ".join(words[: chance.randint(2, 5)]) if chance.random() < 0.5 else ""
    return opening[:1].upper() + opening[1:]
