"""A training run's settings: a YAML file with dotted overrides, checked before any work."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from ctrlgen.checkpoints.config import Objective
from ctrlgen.columns import Columns
from ctrlgen.errors import InputError
from ctrlgen.files import read_text

_USUAL_BACKBONE, _USUAL_REVISION = (
    "google/flan-t5-small",
    "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Corpus(Section):
    file: Path
    terms: str = "not stated"  # for the model card
    cased: bool = True  # whether its sources show how words are capitalised
    texts: bool = True  # whether its own texts are trained on
    repeat: PositiveInt = 1
    # How many of its sources the teacher writes each kind of text for.
    teacher: dict[Literal["headlines", "long_headlines"], PositiveInt] = {}


class Data(Columns):
    folder: Path = Path()
    train: list[Corpus] = Field(min_length=1)
    dev: Path | None = None
    language: str = "en"
    source_words: int = Field(160, ge=16, le=1000)  # how much of a source is read
    cleaning: Literal["none", "headlines", "biographies"] = "none"
    # The rest is for `cleaning: headlines`.
    teacher: str = "google/flan-t5-base"
    cache: Path = Path("runs/cache")
    endings: float = Field(0.0, ge=0, le=1)  # share of fitting pairs that get a second, longer text
    joined: float = Field(0.0, ge=0, le=1)  # two-sentence sources, as a share of the pairs

    @field_validator("train", mode="before")
    @classmethod
    def _plain_files(cls, value: Any) -> Any:
        files = value if isinstance(value, list) else [value]
        return [{"file": file} if isinstance(file, str) else file for file in files]

    @field_validator("language")
    @classmethod
    def _spacy_has_it(cls, code: str) -> str:
        from ctrlgen.sources.language import sentence_splitter

        try:
            sentence_splitter(code)
        except ImportError as error:
            raise ValueError(f"give a spaCy language code such as en or de. {error}") from error
        return code


class Model(Section):
    backbone: str = _USUAL_BACKBONE  # a Hub id, a folder, or `scratch`
    revision: str | None = None
    checkpoint: str | None = None  # a ctrlgen checkpoint to start from, in place of the backbone
    weights: Literal["adapters", "all"] = "adapters"
    adapter_rank: PositiveInt = 32
    prompt: str | None = None
    shortlist: PositiveInt = 4000
    best_factor: PositiveFloat = 1.2  # `--select best`: words taken, over the number expected
    length_exponent: NonNegativeFloat = 1.0  # higher favours longer texts
    # From scratch only.
    vocabulary_size: int = Field(default=4000, ge=500)
    width: int = Field(default=256, ge=16, multiple_of=8)
    layers: int = Field(default=4, ge=3)

    @model_validator(mode="before")
    @classmethod
    def _pinned(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("backbone", _USUAL_BACKBONE) == _USUAL_BACKBONE:
            return {**given, "revision": given.get("revision") or _USUAL_REVISION}
        return given


class Train(Section):
    """A setting left at None follows the data and the model."""

    objective: Objective = "partial"
    epochs: PositiveFloat = 8
    steps: PositiveInt | None = None  # in place of `epochs`
    max_minutes: PositiveFloat | None = None  # lowers the steps to what fits
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat | None = None
    warmup_steps: PositiveInt = 60
    epsilon: NonNegativeFloat | None = None  # Eq. 5's KL target, in nats a word
    kl_weight: NonNegativeFloat = 1.0  # the lambda of Eq. 4 and Eq. 5
    alpha: float | None = Field(default=None, ge=0, le=1)  # Eq. 4's share of words to select
    # From this share of the steps on, the checkpoint is the mean of the weights since.
    average_from: float | None = Field(default=None, ge=0, le=1)
    # REINFORCE starts by this share of the steps.
    latest_switch: float = Field(default=0.85, ge=0, le=1)
    check_every: PositiveInt | None = None
    seed: int = 0


class Recipe(Section):
    output: Path
    overwrite: bool = False
    data: Data
    model: Model = Model.model_validate({})
    train: Train = Train()

    def as_yaml(self) -> str:
        """It names a run's saved state, so a setting that a state of format 1 lacks appears only
        where it is used.
        """
        settings = self.model_dump(mode="json", exclude={"overwrite"})
        for name in _LATER_SETTINGS:
            if settings["train"][name] == Train.model_fields[name].default:
                del settings["train"][name]
        return yaml.safe_dump(settings, sort_keys=False)


_SECTIONS: dict[str, type[BaseModel]] = {"": Recipe, "data": Data, "model": Model, "train": Train}
_LATER_SETTINGS = ("objective", "alpha", "average_from")


def load_recipe(path: Path, overrides: Sequence[str] = ()) -> Recipe:
    try:
        settings = yaml.safe_load(_as_meant(read_text(path)))
        if not isinstance(settings, dict):
            raise InputError("bad_recipe", f"{path} holds no settings. See recipes/custom.yaml.")
        for override in overrides:
            _apply(settings, override)
        return Recipe.model_validate(settings)
    except yaml.YAMLError as error:
        raise InputError("bad_recipe", f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        faults = " ".join(map(_described, error.errors()))
        raise InputError("bad_recipe", f"In {path}: {faults}") from error


def _as_meant(text: str) -> str:
    """What a word processor or a web page does to YAML's spaces and quotes, undone."""
    spaced = re.sub(r"(?m)(?:^|(?<=[:-]))[ \u00a0]+", lambda gap: " " * len(gap[0]), text)
    return re.sub(r"(?m)(?<=[:-] )[“‘]([^\"\\\n]*)[”’](?=\s*(?:#|$))", r'"\1"', spaced)


def _described(fault: Mapping[str, Any]) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{name} is missing. Add it, or give {name}=... on the command line."
    if fault["type"] != "extra_forbidden":
        return f"{name}: {fault['msg'].removeprefix('Value error, ')}."
    known = [
        f"{section}.{key}".lstrip(".")
        for section, kind in _SECTIONS.items()
        for key in kind.model_fields
    ]
    known += [f"data.train.0.{key}" for key in Corpus.model_fields]
    misplaced = [key for key in known if key.endswith(f".{fault['loc'][-1]}")]
    (nearest,) = misplaced[:1] or difflib.get_close_matches(name, known, 1, 0)
    return f"{name} is not a setting. Did you mean {nearest}?"


def _apply(settings: dict[str, Any], override: str) -> None:
    name, equals, value = override.partition("=")
    *parents, leaf = name.split(".")
    for parent in parents:
        settings = settings.setdefault(parent, {}) if isinstance(settings, dict) else settings
    if not equals or not isinstance(settings, dict):
        raise InputError("bad_recipe", f"Write {override!r} as a setting such as train.steps=100.")
    # Left as text for pydantic to convert, or `output=2027` would be a number.
    settings[leaf] = yaml.safe_load(value) if value[:1] in "[{" or value == "null" else value
