"""Time and memory for one request of the usual size, and for one ten times as large.

python benchmarks/growth.py DATA_FOLDER
"""

import gzip
import json
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ctrlgen
from ctrlgen.evaluation.judging import content_words

HEADLINE = "Officials announce new plan"


def cost(request: Callable[[], object]) -> tuple[int, float]:
    """Milliseconds, and the peak megabytes of Python's objects and NumPy's arrays."""
    request()
    started = time.perf_counter()
    request()
    seconds = time.perf_counter() - started
    tracemalloc.start()
    request()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(1000 * seconds), round(peak / 1e6, 1)


def main(data: Path) -> None:
    with gzip.open(data / "articles/wikinews_dev.jsonl.gz") as file:
        articles = [json.loads(line)["source"] for line in file]
    words = content_words(" ".join(articles))
    story = max(articles[:10], key=len)
    lead = "The council voted on Monday to close two schools in the north of the city."
    absent = [word for word in words if word.lower()[:4] not in lead.lower()]
    model = ctrlgen.load()

    def article(characters: int) -> str:
        return "\n\n".join(articles)[:characters]

    def table(fields: int) -> dict[str, str]:
        notes = {f"note {word}": word for word in words[:fields]}
        return {"name": "Ada Reed", "occupation": "cellist", "born": "1961-05-04", **notes}

    requests: dict[str, tuple[int, Callable[[int], object]]] = {
        "characters of a source, generate": (10_000, lambda n: model.generate(article(n))),
        "characters of a source, explain": (10_000, lambda n: model.explain(article(n), HEADLINE)),
        "characters of a text to explain": (300, lambda n: model.explain(story, story[:n])),
        "fields": (30, lambda n: model.generate(table(n))),
        "kept words": (2, lambda n: model.generate(story, keep=content_words(story)[10:][:n])),
        "dropped words": (300, lambda n: model.generate(lead, drop=absent[:n])),
        "-n": (5, lambda n: model.generate(story, n=n)),
        "--beam": (3, lambda n: model.generate(story, beam=n)),
    }
    for name, (usual, request) in requests.items():
        found = {size: cost(partial(request, size)) for size in (usual, 10 * usual)}
        print(name, json.dumps(found), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
