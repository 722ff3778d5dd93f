"""A batch job's count and rate, on standard error."""

import sys
import time

from ctrlgen.batch.job import Tally

_SECONDS_BETWEEN_LINES = 30  # in a log


class Progress:
    def __init__(self, tally: Tally, rows_on_terminal: bool) -> None:
        self._tally, self._earlier = tally, tally.rows
        self._started = self._shown = time.monotonic()
        # On the terminal that shows the rows, a line that rewrites itself would garble them.
        self._in_place = sys.stderr.isatty() and not rows_on_terminal

    def report(self) -> None:
        if self._in_place:
            print(self._line(), end="\x1b[K\r", file=sys.stderr, flush=True)
        elif time.monotonic() - self._shown > _SECONDS_BETWEEN_LINES:
            self.close()

    def close(self) -> None:
        self._shown = time.monotonic()
        print(self._line() + "\x1b[K" * self._in_place, file=sys.stderr, flush=True)

    def _line(self) -> str:
        rows, errors = self._tally.rows, self._tally.errors
        rate = (rows - self._earlier) / (time.monotonic() - self._started)
        earlier = f" ({self._earlier:,} from before)" if self._earlier else ""
        return f"{rows:,} rows{earlier}, {errors:,} errors, {rate:.1f} rows a second"
