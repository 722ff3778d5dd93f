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

from ctrlgen.model.kernels import Array, aligned_floats, as_rows, kernel, round_rows
from ctrlgen.model.vectors import address, call, splat

ZERO = 128  # the instruction takes unsigned inputs
COLUMNS = 64  # outputs in a panel of weights
_ROWS, _LANES = 6, 16  # a tile's 6 x 64 sums fill 24 of the 32 registers
_ROWS_IN_CACHE = 384
_DOT_OF_FOURS = "llvm.x86.avx512.vpdpbusd.512"
_INT, _INDEX = ir.IntType(32), ir.IntType(64)
_INTO_SECOND_LEVEL = _INT(0), _INT(2), _INT(1)  # to read, for the L2 cache, as data
_SUMS, _FLOATS = ir.VectorType(_INT, _LANES), ir.VectorType(ir.FloatType(), _LANES)


def pack(rounded: Array) -> Array:
    """[outputs, inputs] in int8 gives [panels * inputs / 4, COLUMNS], four inputs to an int32."""
    fours = rounded.view(np.int32).reshape(-1, COLUMNS, rounded.shape[1] // 4)
    return fours.transpose(0, 2, 1).copy().reshape(-1, COLUMNS)


@intrinsic
def _tile(
    _: Any, inputs: Any, weights: Any, output: Any, starts: Any, scales: Any, row_scales: Any,
    first_row: Any, panel: Any, ahead: Any,
) -> Any:  # fmt: skip
    """One tile of the output. Meanwhile a line for each step is fetched from row `ahead` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def at(matrix: int, row: Any, column: Any, kind: ir.Type) -> Any:
            place = arguments[matrix], row, column
            return address(context, builder, signature.args[matrix], place, kind)

        def load(*place: Any) -> Any:
            return builder.load(at(*place), align=4)

        first_row, panel, ahead = arguments[6:]
        shape = context.make_array(signature.args[0])(context, builder, arguments[0]).shape
        count, depth = cgutils.unpack_tuple(builder, shape)
        # Past the last row, a tile repeats its first.
        rows = [builder.add(first_row, _INDEX(row)) for row in range(_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", r, count), r, first_row) for r in rows]
        lanes = [_INDEX(lane) for lane in range(0, COLUMNS, _LANES)]
        sums = [
            [cgutils.alloca_once_value(builder, load(3, panel, lane, _SUMS)) for lane in lanes]
            for _ in rows
        ]
        with cgutils.for_range(builder, depth) as loop:
            line = builder.add(builder.mul(panel, depth), loop.index)
            fours = [load(1, line, lane, _SUMS) for lane in lanes]
            wanted = at(1, ahead, builder.mul(loop.index, _INDEX(_LANES)), ir.IntType(8))
            call(builder, "llvm.prefetch.p0", ir.VoidType(), wanted, *_INTO_SECOND_LEVEL)
            for row, row_sums in zip(rows, sums, strict=True):
                given = splat(builder, load(0, row, loop.index, _INT), _LANES)
                for total, four in zip(row_sums, fours, strict=True):
                    terms = builder.load(total), given, four
                    builder.store(call(builder, _DOT_OF_FOURS, _SUMS, *terms), total)
        for row, row_sums in zip(rows, sums, strict=True):
            row_scale = splat(builder, load(5, row, _INDEX(0), ir.FloatType()), _LANES)
            for total, lane in zip(row_sums, lanes, strict=True):
                value = builder.fmul(builder.sitofp(builder.load(total), _FLOATS), row_scale)
                value = builder.fmul(value, load(4, panel, lane, _FLOATS))
                column = builder.add(builder.mul(panel, _INDEX(COLUMNS)), lane)
                builder.store(value, at(2, row, column, _FLOATS), align=4)

    matrices = inputs, weights, output, starts, scales, row_scales
    return types.void(*matrices, types.intp, types.intp, types.intp), emit


@kernel
def multiply(given: Array, weights: Array, starts: Array, scales: Array) -> Array:
    """`starts` and `scales`, [panels, COLUMNS], undo the inputs' zero and the weights' rounding."""
    states = as_rows(given)
    rounded, row_scales = round_rows(states, 127, ZERO)
    inputs, by_row = rounded.view(np.int32), row_scales.reshape(-1, 1)
    output, depth = aligned_floats(len(states), scales.size), inputs.shape[1]
    for first in range(0, len(states), _ROWS_IN_CACHE):
        for panel in range(len(scales)):
            for row in range(first, min(first + _ROWS_IN_CACHE, len(states)), _ROWS):
                # The first four tiles each fetch a quarter of the next panel.
                ahead = (panel + 1) * depth + min((row - first) // _ROWS, 3) * depth // 4
                _tile(inputs, weights, output, starts, scales, by_row, row, panel, ahead)
    return output.reshape(len(given), -1, scales.size)
