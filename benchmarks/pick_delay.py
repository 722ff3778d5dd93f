"""The time from a key in `pick` to the new text on its screen.

python benchmarks/pick_delay.py ROWS.jsonl.gz [--rows N] [--rest SECONDS]
"""

import argparse
import asyncio
import gzip
import json
import random
import time
from itertools import islice
from statistics import median, quantiles

from textual.events import Key

import ctrlgen
from ctrlgen.cli.pick_screen import PickScreen
from ctrlgen.cli.picking import Picking
from ctrlgen.request import make_request
from ctrlgen.sources.language import is_content

KEYS = "kdk"
NEAR_THE_TOP = 40  # words


async def delays(picking: Picking, chance: random.Random, rest: float) -> list[float]:
    """Keep a word, drop another and keep a third."""
    screen, found = PickScreen(picking), []
    places = [at for at, word in enumerate(picking.words[:NEAR_THE_TOP]) if is_content(word.text)]
    async with screen.run_test(size=(100, 30)) as pilot:
        while not str(screen.text.content):
            await pilot.pause(0.05)
        for key, place in zip(KEYS, chance.sample(places, len(places)), strict=False):
            screen.action_move(place - screen.view.cursor, 0)
            await asyncio.sleep(rest)
            before = str(screen.text.content)
            started = time.monotonic()
            screen.post_message(Key(key, key))
            while str(screen.text.content) == before:
                await asyncio.sleep(0.005)
            found.append(time.monotonic() - started)
            await pilot.pause()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--rest", type=float, default=0, help="on a word, before its key")
    given = parser.parse_args()
    model, chance, found = ctrlgen.load(), random.Random(0), []
    with gzip.open(given.file) as file:
        for line in islice(file, given.rows):
            picking = Picking(model, make_request(json.loads(line)["source"], {}))
            found += asyncio.run(delays(picking, chance, given.rest))
    print(
        f"{len(found)} keys: median {1000 * median(found):.0f} ms, "
        f"nine in ten within {1000 * quantiles(found, n=10)[-1]:.0f} ms"
    )


if __name__ == "__main__":
    main()
