"""What the user of `pick` has chosen so far, apart from how the screen shows it."""

from copy import copy
from typing import Literal

from ctrlgen.cli.layout import Layout
from ctrlgen.errors import InputError
from ctrlgen.generator import Generator
from ctrlgen.request import Controls, Request
from ctrlgen.sources.article import Article
from ctrlgen.sources.field_items import named_by
from ctrlgen.sources.matching import dropped_phrase, locate
from ctrlgen.sources.words import Word

State = Literal["open", "keep", "drop"]
MAX_WORDS = 5000


class Picking:
    """Choices are kept as items, just as on the command line, so that a command reproduces them."""

    def __init__(self, generator: Generator, request: Request) -> None:
        self.generator, self._initial = generator, request
        domain = generator.engine_for(request.source).domain
        self._casing, layout = domain.casing, Layout.of(request.source)
        self.source, self._fields = layout.text, layout.names
        if self._fields:  # in a table the user moves from one field's name to the next
            self._all = self.words = [
                Word(name, *span, name, name, True) for name, span in self._fields.items()
            ]
        else:
            sentences = Article(self.source, domain).all_sentences()
            self._all = [word for sentence in sentences for word in sentence]
            self.words = [word for word in self._all if not word.is_punctuation]
        if len(self.words) > MAX_WORDS:
            raise InputError("too_large", f"pick shows at most {MAX_WORDS:,} words.")
        likeliest_last = sorted(generator.select(request.source).words, key=lambda w: w.probability)
        self.probabilities = {
            self._fields[word.field][0] if word.field else word.start: word.probability
            for word in likeliest_last
        }
        self.items: dict[str, State] = dict.fromkeys(request.keep, "keep")
        self.items |= dict.fromkeys(request.drop, "drop")
        self._places = {item: self._starts(item, state) for item, state in self.items.items()}

    def states(self) -> dict[int, State]:
        """The state of each decided word, by its offset."""
        return {start: state for item, state in self.items.items() for start in self._places[item]}

    def set(self, word: Word, state: State) -> None:
        places = self._starts(word.text, state) | {word.start}
        self.items = {
            item: was for item, was in self.items.items() if not places & self._places[item]
        }
        if state != "open":
            self.items[word.text] = state
            self._places = self._places | {word.text: places}

    def request(self) -> Request:
        keep, drop = (
            tuple(item for item, state in self.items.items() if state == wanted)
            for wanted in ("keep", "drop")
        )
        only = self._initial.only and bool(keep)
        return self._initial.model_copy(
            update={"keep": keep, "drop": drop, "only": only, "n": None}
        )

    def request_if(self, word: Word, state: State) -> Request:
        trial = copy(self)
        trial.set(word, state)
        return trial.request()

    def _starts(self, item: str, state: State) -> frozenset[int]:
        if self._fields:
            return frozenset(self._fields[name][0] for name in named_by(item, list(self._fields)))
        if state == "drop":
            places = dropped_phrase(item, self._all, self._casing).find(self._all)
        else:
            places = [found[1]] if (found := locate(item, self._all, self._casing)) else []
        return frozenset(self._all[at].start for place in places for at in place)


def command_line(request: Request) -> list[str]:
    """The options that give these controls."""
    arguments = []
    for name, field in Controls.model_fields.items():
        value, option = getattr(request, name), "--" + name.replace("_", "-")
        if isinstance(value, tuple):
            arguments += [f"{option}={item.replace(',', chr(92) + ',')}" for item in value]
        elif value != field.default:
            arguments += [option] if value is True else [option, str(value)]
    return arguments
