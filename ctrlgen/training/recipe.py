"""A training run's settings: a YAML file with dotted overrides, checked before any work."""

from collections.abc import Sequence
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
)

from ctrlgen.errors import InputError
from ctrlgen.files import read_text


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


class Data(Section):
    folder: Path = Path()
    train: list[Corpus]
    dev: Path
    teacher: str = "google/flan-t5-base"
    cache: Path = Path("runs/cache")
    endings: float = Field(0.0, ge=0, le=1)  # share of fitting pairs that get a second, longer text
    joined: float = Field(0.0, ge=0, le=1)  # two-sentence sources, as a share of the pairs

    @field_validator("train", mode="before")
    @classmethod
    def _one_file(cls, value: Any) -> Any:
        return [{"file": value}] if isinstance(value, str) else value


class Model(Section):
    backbone: str = "google/flan-t5-small"
    revision: str | None = None
    prompt: str = "Headline:"
    adapter_rank: PositiveInt = 32
    shortlist: PositiveInt = 4000
    best_factor: PositiveFloat = 1.2  # `--select best`: words taken, over the number expected


class Train(Section):
    steps: PositiveInt = 1000
    max_minutes: PositiveFloat | None = None  # lowers `steps` to what fits
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-3
    warmup_steps: PositiveInt = 60
    epsilon: NonNegativeFloat = 0.25  # Eq. 5's KL target, in nats a word
    kl_weight: NonNegativeFloat = 1.0  # Eq. 5's lambda
    latest_switch: float = Field(
        default=0.85, ge=0, le=1
    )  # REINFORCE starts by this share of the steps
    check_every: PositiveInt = 250
    seed: int = 0


class Recipe(Section):
    output: Path
    data: Data
    model: Model = Model()
    train: Train = Train()


def load_recipe(path: Path, overrides: Sequence[str] = ()) -> Recipe:
    try:
        settings = yaml.safe_load(read_text(path))
        if not isinstance(settings, dict):
            raise InputError("bad_recipe", f"{path} holds no settings. See recipes/gigaword.yaml.")
        for override in overrides:
            _apply(settings, override)
        return Recipe.model_validate(settings)
    except yaml.YAMLError as error:
        raise InputError("bad_recipe", f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise InputError("bad_recipe", f"In {path}, {'; '.join(faults)}.") from error


def _apply(settings: dict[str, Any], override: str) -> None:
    name, equals, value = override.partition("=")
    *parents, leaf = name.split(".")
    for parent in parents:
        settings = settings.setdefault(parent, {}) if isinstance(settings, dict) else settings
    if not equals or not isinstance(settings, dict):
        raise InputError("bad_recipe", f"Write {override!r} as a setting such as train.steps=100.")
    settings[leaf] = yaml.safe_load(value)
