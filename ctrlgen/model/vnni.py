"""The 8-bit matrix product for a processor with AVX-512 VNNI.

torch's kernels repack the weights or wait for them, which doubles the time of a decoder's step.
Here they are packed once, fetched ahead, and the sums are scaled as they leave the registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ctrlgen.model.kernels import Array, aligned_floats, as_rows, gelu, kernel, round_rows
from ctrlgen.model.vectors import SIZE, address, call, fetch_ahead, load, splat, store

ZERO = 128  # the instruction takes unsigned inputs
COLUMNS = SIZE  # outputs in a panel of weights
_ROWS, _LANES = 6, 16  # a tile's 6 x 64 sums fill 24 of the 32 registers
_ROWS_IN_CACHE = 384
_DOT_OF_FOURS = "llvm.x86.avx512.vpdpbusd.512"
_BYTE, _INT, _INDEX = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_SUMS = ir.VectorType(_INT, _LANES)


@kernel
def pack(rounded: Array, order: Array) -> tuple[Array, Array]:
    """[outputs, inputs] in int8 gives [panels * inputs / 4, COLUMNS], four inputs to an int32, and
    the sums to start from. `order`, [panels, COLUMNS], names each column's output.
    """
    fours = rounded.view(np.int32)
    depth = fours.shape[1]
    packed = aligned_floats(len(order) * depth, COLUMNS).view(np.int32)
    starts = np.empty(order.shape, np.int32)
    for panel, column in np.ndindex(order.shape):
        starts[panel, column] = -ZERO * rounded[order[panel, column]].sum()
        for line in range(depth):
            packed[panel * depth + line, column] = fours[order[panel, column], line]
    return packed, starts


@intrinsic
def _tile(
    _: Any, inputs: Any, weights: Any, starts: Any, output: Any, first_row: Any, panel: Any,
    ahead: Any,
) -> Any:  # fmt: skip
    """One tile's sums. Meanwhile a line for each step is fetched from row `ahead` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def at(matrix: int, row: Any, column: Any, kind: ir.Type) -> Any:
            place = arguments[matrix], row, column
            return address(context, builder, signature.args[matrix], place, kind)

        def read(*place: Any) -> Any:
            return builder.load(at(*place), align=4)

        first_row, panel, ahead = arguments[4:]
        shape = context.make_array(signature.args[0])(context, builder, arguments[0]).shape
        count, depth = cgutils.unpack_tuple(builder, shape)
        # Past the last row, a tile repeats its first.
        rows = [builder.add(first_row, _INDEX(row)) for row in range(_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", r, count), r, first_row) for r in rows]
        lanes = [_INDEX(lane) for lane in range(0, COLUMNS, _LANES)]
        sums = [
            [cgutils.alloca_once_value(builder, read(2, panel, lane, _SUMS)) for lane in lanes]
            for _ in rows
        ]
        with cgutils.for_range(builder, depth) as loop:
            line = builder.add(builder.mul(panel, depth), loop.index)
            fours = [read(1, line, lane, _SUMS) for lane in lanes]
            fetch_ahead(builder, at(1, ahead, builder.mul(loop.index, _INDEX(_LANES)), _BYTE))
            for row, row_sums in zip(rows, sums, strict=True):
                given = splat(builder, read(0, row, loop.index, _INT), _LANES)
                for total, four in zip(row_sums, fours, strict=True):
                    terms = builder.load(total), given, four
                    builder.store(call(builder, _DOT_OF_FOURS, _SUMS, *terms), total)
        for row, row_sums in enumerate(sums):
            for total, lane in zip(row_sums, lanes, strict=True):
                builder.store(builder.load(total), at(3, _INDEX(row), lane, _SUMS), align=4)

    return types.void(inputs, weights, starts, output, types.intp, types.intp, types.intp), emit


@kernel
def multiply(given: Array, weights: Array, starts: Array, scales: Array, is_gated: bool) -> Array:
    """`starts` and `scales`, [panels, COLUMNS], undo the inputs' zero and the weights' rounding.

    If it is gated, panels of gates and of values take turns, and only their products are kept.
    """
    states = as_rows(given)
    rounded, row_scales = round_rows(states, 127, ZERO)
    inputs, depth = rounded.view(np.int32), states.shape[1] // 4
    output = aligned_floats(len(states), scales.size >> is_gated)
    sums = aligned_floats(_ROWS, COLUMNS).view(np.int32)
    gates = aligned_floats(_ROWS_IN_CACHE * is_gated, COLUMNS)
    for first in range(0, len(states), _ROWS_IN_CACHE):
        end = min(first + _ROWS_IN_CACHE, len(states))
        for panel in range(len(scales)):
            for top in range(first, end, _ROWS):
                # The first four tiles each fetch a quarter of the next panel.
                ahead = (panel + 1) * depth + min((top - first) // _ROWS, 3) * depth // 4
                _tile(inputs, weights, starts, sums, top, panel, ahead)
                for row in range(top, min(top + _ROWS, end)):
                    found = load(sums, row - top, 0) * row_scales[row] * load(scales, panel, 0)
                    if not is_gated:
                        store(output, row, panel * COLUMNS, found)
                    elif panel % 2:
                        store(
                            output, row, panel // 2 * COLUMNS, found * load(gates, row - first, 0)
                        )
                    else:
                        store(gates, row - first, 0, gelu(found))
    return output.reshape(len(given), -1, output.shape[1])
