"""The work between matrix products on a CPU, each in one pass where torch takes several.

States are [N, T, D]. Numba compiles these on first use and caches them.
A row's result depends on that row alone.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from numpy import float32, int32, uintp
from numpy.typing import NDArray

from ctrlgen.model import vectors
from ctrlgen.model.vectors import SIZE, load, store, total

Array = NDArray[Any]
_UNSEEN, _LEAST_PEAK = float32(-1e8), float32(1e-30)


def kernel(function: Callable[..., Any]) -> Any:
    compiled = njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        compiled.enable_caching()
    return compiled


@kernel
def as_rows(states: Array) -> Array:
    return np.ascontiguousarray(states).reshape(-1, states.shape[-1])


@kernel
def aligned_floats(rows: int, columns: int) -> Array:
    """On a cache line's boundary, or every 512-bit access would touch two lines."""
    room = np.empty(rows * columns + 16, float32)
    skipped = np.intp(-room.ctypes.data % uintp(64)) // 4
    return room[skipped : skipped + rows * columns].reshape(rows, columns)


@njit(forceinline=True)
def _exp(values: Any) -> Any:
    """Of a vector, to a millionth."""
    power = min(max(values, -60), 60) * 1.44269504
    whole = vectors.floor(power)
    part = power - whole
    series = 0.05582631 + part * (0.00898934 + part * 0.00187758)
    series = 0.99999994 + part * (0.69315308 + part * (0.24015361 + part * series))
    return series * vectors.two_to_the(whole)


@njit(forceinline=True)
def gelu(x: Any) -> Any:
    """Of a vector: the tanh form, written as a sigmoid."""
    return x / (1 + _exp(x * (-1.59576912 - 0.07135482 * x * x)))


@kernel
def normalise(given: Array, weight: Array, epsilon: float) -> Array:
    states = as_rows(given)
    rows, width = states.shape
    output = aligned_floats(rows, width)
    for row in range(rows):
        squares = float32(0)
        for at in range(width):
            squares += states[row, at] * states[row, at]
        scale = float32(1 / np.sqrt(squares / width + epsilon))
        for at in range(width):
            output[row, at] = states[row, at] * scale * weight[at]
    return output.reshape(given.shape)


@kernel
def gate(given: Array) -> Array:
    gates_and_values = as_rows(given)
    rows, width = len(gates_and_values), gates_and_values.shape[1] // 2
    output = aligned_floats(rows, width)
    for row in range(rows):
        for at in range(0, width, SIZE):
            gates, values = load(gates_and_values, row, at), load(gates_and_values, row, width + at)
            store(output, row, at, gelu(gates) * values)
    return output.reshape(len(given), -1, width)


@kernel
def round_rows(states: Array, largest: int, zero: int) -> tuple[Array, Array]:
    """Each row as integers within `largest` of `zero`, and the scales that undo this."""
    rows, width = states.shape
    rounded, scales = np.empty((rows, width), np.int8), np.empty(rows, float32)
    bits = states.view(int32)  # sizes compare as integers, whose maximum vectorises
    for row in range(rows):
        peak = int32(1 << 24)
        for at in range(width):
            peak = max(peak, int32(bits[row, at] & 0x7FFFFFFF))
        scales[row] = int32(peak).view(float32) / float32(largest)
        inverse = float32(largest) / int32(peak).view(float32)
        for at in range(width):
            rounded[row, at] = int32(np.rint(states[row, at] * inverse)) + zero
    return rounded, scales


@kernel
def compact(keys_values: Array) -> Array:
    """Each row as a scale for each head's key and value, and then those in 8 bits."""
    rows = as_rows(keys_values)
    parts = rows.shape[1] // SIZE
    front = -(-4 * parts // SIZE) * SIZE  # so that each part is one cache line
    output = aligned_floats(len(rows), (front + rows.shape[1]) // 4)
    rounded = output.view(np.int8)
    for row in range(len(rows)):
        for part in range(parts):
            given = load(rows, row, part * SIZE)
            peak = max(vectors.largest(max(given, 0 - given)), _LEAST_PEAK)
            output[row, part] = peak / float32(127)
            store(rounded, row, front + part * SIZE, given * (float32(127) / peak))
    return rounded


@kernel
def attend(
    given: Array, table: Array, scales: Array | None, places: Array, bias: Array, heads: int
) -> Array:
    """Queries [N, T, H * d + ...] over the rows of `table` that `places`, [N, L], names.

    A row of `table` ends with its keys and its values. If it is compact, `scales` is the same
    memory as floats. `bias` is [N or 1, H, T, L].
    """
    queries = as_rows(given)
    steps, length, width = bias.shape[2], bias.shape[3], heads * SIZE
    keys, values = table.shape[1] - 2 * width, table.shape[1] - width
    output = aligned_floats(len(queries), width)
    # Unsigned, since Numba tests a signed index for counting from the end.
    seen, spots = np.empty(length, uintp), np.empty(length, uintp)
    scores, weights = aligned_floats(1, length + SIZE), aligned_floats(1, length + SIZE)
    for row in range(len(places)):
        own, visible, following = uintp(min(row, len(bias) - 1)), 0, min(row + 1, len(places) - 1)
        for at in range(length):
            seen[visible], spots[visible] = places[row, at], at
            visible += bias[own, 0, steps - 1, at] > _UNSEEN
        store(scores, 0, visible, vectors.zeros() + _UNSEEN)
        # One head's keys and values stay in the cache for all the row's queries.
        for head in range(heads):
            for step in range(steps):
                asking, best = load(queries, row * steps + step, head * SIZE), _UNSEEN
                for at in range(visible):
                    score = total(asking * load(table, seen[at], keys + head * SIZE))
                    if scales is not None:
                        score *= scales[seen[at], head]
                        for part in range(2):
                            vectors.prefetch(table, places[following, at], (2 * head + part) * SIZE)
                    score += bias[own, head, step, spots[at]]
                    scores[0, at], best = score, max(best, score)
                sums = mixed = vectors.zeros()
                for at in range(0, visible, SIZE):
                    block = _exp(load(scores, 0, at) - best)
                    store(weights, 0, at, block)
                    sums = sums + block
                for at in range(visible):
                    weight = weights[0, at]
                    if scales is not None:
                        weight *= scales[seen[at], uintp(heads + head)]
                    mixed = mixed + weight * load(table, seen[at], values + head * SIZE)
                store(output, row * steps + step, head * SIZE, mixed * (1 / total(sums)))
    return output.reshape(len(given), steps, width)
