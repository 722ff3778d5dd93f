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

from ctrlgen.model.vectors import SIZE, add_scaled, dot, load, store, zeros

Array = NDArray[Any]
_UNSEEN = float32(-1e8)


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


@kernel
def _exp(value: float32) -> float32:
    """To a millionth. The C library's cannot be vectorised."""
    power = min(max(value, float32(-60)), float32(60)) * float32(1.44269504)
    whole = np.floor(power)
    part = power - whole
    series = float32(0.00898934) + part * float32(0.00187758)
    series = float32(0.24015361) + part * (float32(0.05582631) + part * series)
    series = float32(0.99999994) + part * (float32(0.69315308) + part * series)
    return series * int32((int32(whole) + 127) << 23).view(float32)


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
    """GELU's tanh form, written as a sigmoid."""
    gates_and_values = as_rows(given)
    rows, width = len(gates_and_values), gates_and_values.shape[1] // 2
    output = aligned_floats(rows, width)
    for row in range(rows):
        gates, values = gates_and_values[row, :width], gates_and_values[row, width:]
        for at in range(width):
            x = gates[at]
            closed = _exp(x * (float32(-1.59576912) - float32(0.07135482) * x * x))
            output[row, at] = x * values[at] / (float32(1) + closed)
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
    rounded, scales = round_rows(rows.reshape(-1, SIZE), 127, 0)
    parts = scales.view(np.int8).reshape(len(rows), -1), rounded.reshape(rows.shape)
    output = np.empty((len(rows), parts[0].shape[1] + rows.shape[1]), np.int8)
    for row in range(len(rows)):
        line = output[row]
        for part in parts:
            for at in range(part.shape[1]):
                line[at] = part[row, at]
            line = line[part.shape[1] :]
    return output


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
    scores = np.empty((heads, length), float32)
    for query in range(len(queries)):
        row, step = divmod(query, steps)
        own, visible = uintp(min(row, len(bias) - 1)), 0
        for at in range(length):
            seen[visible], spots[visible] = places[row, at], at
            visible += bias[own, 0, step, at] > _UNSEEN
        for head in range(heads):
            asking = load(queries, query, head * SIZE)
            for at in range(visible):
                score = dot(asking, load(table, seen[at], keys + head * SIZE))
                if scales is not None:
                    score *= scales[seen[at], head]
                scores[head, at] = score + bias[own, head, uintp(step), spots[at]]
        for head in range(heads):
            best, total = _UNSEEN, float32(0)
            for at in range(visible):
                best = max(best, scores[head, at])
            for at in range(visible):
                scores[head, at] = weight = _exp(scores[head, at] - best)
                total += weight
            mixed = zeros()
            for at in range(visible):
                weight = scores[head, at]
                if scales is not None:
                    weight *= scales[seen[at], uintp(heads + head)]
                mixed = add_scaled(mixed, weight, load(table, seen[at], values + head * SIZE))
            store(output, query, head * SIZE, add_scaled(zeros(), float32(1) / total, mixed))
    return output.reshape(len(given), steps, width)
