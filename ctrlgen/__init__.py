"""Write a headline from an article, or a sentence from a table, and decide what it says."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.results import Explanation, Generation, Selection

if TYPE_CHECKING:
    from ctrlgen.generator import Generator, load

__all__ = [
    "CtrlgenError",
    "Explanation",
    "Generation",
    "Generator",
    "InputError",
    "Selection",
    "load",
]


def __getattr__(name: str) -> Any:
    # torch takes seconds to import, which `ctrlgen --help` should not pay.
    if name in ("Generator", "load"):
        return getattr(import_module("ctrlgen.generator"), name)
    raise AttributeError(f"module 'ctrlgen' has no attribute {name!r}")
