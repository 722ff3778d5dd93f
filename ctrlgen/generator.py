"""A request goes in, a result comes out: the one path behind commands, batches and Python."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, get_args, overload

import torch

from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.model.hardware import choose_device
from ctrlgen.request import Request, Source, Task, make_request
from ctrlgen.results import Explanation, Generation, Result, Selection
from ctrlgen.workers.crew import Crew
from ctrlgen.writing.brief import Brief, make_brief
from ctrlgen.writing.engine import Engine
from ctrlgen.writing.generate import generate
from ctrlgen.writing.inspection import explain, make_comparison, select
from ctrlgen.writing.paraphrase import paraphrase

Precision = Literal["fast", "float32"]
Sources = list[str] | list[dict[str, Any]] | list[Source] | tuple[Source, ...]


class Options(TypedDict, total=False):
    """The controls, under the names of the command line's options. See docs/controls.md."""

    keep: str | Sequence[str]
    keep_if_present: bool
    drop: str | Sequence[str]
    only: bool
    soft: bool
    select: Literal["open", "best", "sample"]
    max_words: int | None
    max_chars: int | None
    n: int
    beam: int
    seed: int


def load(
    model: str | Path | None = None,
    device: str | None = None,
    precision: Precision = "fast",
    workers: int | None = None,
) -> "Generator":
    """Load a checkpoint: a built-in name, a folder or a Hub id. A GPU is used if there is one.

    With none named, each source gets the built-in checkpoint for its kind, loaded when needed.
    A long list of sources is shared among `workers`, by default one for each core.
    """
    if precision not in get_args(Precision):
        raise InputError("usage", f"precision is fast or float32, not {precision!r}.")
    return Generator(model, choose_device(device), precision, workers)


class Generator:
    """Each method takes one source and gives one result, or takes a list and gives a list."""

    def __init__(
        self,
        model: str | Path | None,
        device: torch.device,
        precision: Precision = "fast",
        workers: int | None = None,
    ) -> None:
        self._settings = model, device, precision, workers
        self._load = partial(Engine.load, device=device, tuned=precision == "fast")
        self._named = None if model is None else self._load(model)
        self._built_in: dict[str, Engine] = {}
        self.crew = Crew.on(device.type, workers)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads the checkpoint for itself."""
        return Generator, self._settings

    def engine_for(self, source: Source) -> Engine:
        is_text = isinstance(source, str)
        if self._named is None:
            name = "gigaword" if is_text else "wikibio"
            if name not in self._built_in:
                try:
                    self._built_in[name] = self._load(name)
                except (InputError, RuntimeError) as error:  # not the fault of this source
                    raise CtrlgenError("bad_model", f"Cannot load {name}: {error}") from error
            return self._built_in[name]
        if is_text == (self._named.domain.kind == "table"):
            given, read = ("text", "tables") if is_text else ("a table", "text")
            raise InputError("wrong_source", f"The source is {given}, and this model reads {read}.")
        return self._named

    @overload
    def generate(self, source: Source, **controls: Unpack[Options]) -> Generation: ...
    @overload
    def generate(self, source: Sources, **controls: Unpack[Options]) -> list[Generation]: ...
    def generate(self, source: Source | Sources, **controls: Unpack[Options]) -> Any:
        """The best text, or `n` that say different things."""
        return self._answer("generate", source, controls)

    @overload
    def paraphrase(self, source: Source, **controls: Unpack[Options]) -> Generation: ...
    @overload
    def paraphrase(self, source: Sources, **controls: Unpack[Options]) -> list[Generation]: ...
    def paraphrase(self, source: Source | Sources, **controls: Unpack[Options]) -> Any:
        """`n` wordings of one selection; five unless told."""
        return self._answer("paraphrase", source, controls)

    @overload
    def select(self, source: Source, **controls: Unpack[Options]) -> Selection: ...
    @overload
    def select(self, source: Sources, **controls: Unpack[Options]) -> list[Selection]: ...
    def select(self, source: Source | Sources, **controls: Unpack[Options]) -> Any:
        """How likely each source word is to be said."""
        return self._answer("select", source, controls)

    @overload
    def explain(self, source: Source, text: str) -> Explanation: ...
    @overload
    def explain(self, source: Sources, text: Sequence[str]) -> list[Explanation]: ...
    def explain(self, source: Source | Sources, text: str | Sequence[str]) -> Any:
        """Which source words a text covers, and which of its own words have no support."""
        if isinstance(source, str | Mapping):
            return self._answer("explain", source, {"text": text})
        if isinstance(text, str) or len(text) != len(source):
            raise InputError("bad_control", "Give one text for each source.")
        pairs = zip(source, text, strict=True)
        return self._or_raise("explain", [make_request(s, {"text": t}) for s, t in pairs])

    @torch.inference_mode()
    def run(self, task: Task, requests: Sequence[Request]) -> list[Result | CtrlgenError]:
        """Answer requests together, each with its own controls. One that fails gives its error."""
        prepare: Callable[[Request, Engine], Any] = make_comparison if task == "explain" else _brief
        outcomes: list[Any] = []
        rows_of = defaultdict(list)
        for row, request in enumerate(requests):
            try:
                engine = self.engine_for(request.source)
                outcomes.append(prepare(request, engine))
                rows_of[engine].append(row)
            except InputError as error:
                outcomes.append(error)
        for engine, rows in rows_of.items():
            answers = _TASKS[task](engine, [outcomes[row] for row in rows])
            for row, answer in zip(rows, answers, strict=True):
                outcomes[row] = answer
        return outcomes

    def _answer(self, task: Task, source: Any, controls: Mapping[str, Any]) -> Any:
        many = isinstance(source, Iterable) and not isinstance(source, str | bytes | Mapping)
        requests = [make_request(one, controls) for one in (source if many else [source])]
        results = self._or_raise(task, requests)
        return results if many else results[0]

    def _or_raise(self, task: Task, requests: Sequence[Request]) -> list[Result]:
        results: list[Result] = []
        with closing(self.crew.share(partial(self.run, task), requests)) as outcomes:
            for outcome in chain.from_iterable(outcomes):
                if isinstance(outcome, CtrlgenError):
                    if len(requests) > 1:
                        outcome.add_note(f"In source {len(results)}.")
                    raise outcome
                results.append(outcome)
        return results


def _brief(request: Request, engine: Engine) -> Brief:
    return make_brief(request, engine.vocabulary, engine.domain)


_TASKS: dict[Task, Callable[[Engine, Any], Sequence[Result | CtrlgenError]]] = {
    "generate": generate,
    "paraphrase": paraphrase,
    "select": select,
    "explain": explain,
}
