"""The loop that adds a spectrum's bins to the cells of a `LogPolar` table."""

import math
from typing import Any

import numpy as np

from .._core.jit import inlined, kernel, leaf
from .._ops.fastmath import F, U, log2
from .sphere import nearest

Triple = tuple[Any, Any, Any]

STEPS = 4  # rows to the octave
_SPREAD = 0.35  # a frequency is spread over its own bin, but by no more than this share of itself
_COVER = 12  # points that a cell gets at least, where it is smaller than a bin
_POINTS = 200_000  # more points, shared out by power, so that a lone peak is drawn smoothly


@inlined
def _cell(z: np.float32, y: np.float32, x: np.float32, rows: int, nodes: int) -> Any:
    row = F(STEPS / 2) * log2(z * z + y * y + x * x) + F(rows - 0.5)
    return np.int32(min(max(row, F(0)), F(rows - 1))) * nodes + nearest(z, y, x, nodes < 1000)


@kernel
def add_planes(
    pairs: np.ndarray,
    start: int,
    stop: int,
    fz: np.ndarray,
    fy: np.ndarray,
    fx: np.ndarray,
    twice: np.ndarray,
    geometry: np.ndarray,
    gain: np.float32,
    nodes: int,
    sums: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Add power, count, resolved power and moment to `sums`, for planes `start` to `stop`."""
    rows, flat, width = len(sums) // nodes, nodes < 1000, len(fx)
    dz, dy, dx = geometry[0, 0], geometry[0, 1], geometry[0, 2]
    ez, ey, ex = geometry[1, 0], geometry[1, 1], geometry[1, 2]
    blunt = F(max(dz, dy, dx) / (0.018 if flat else 0.09))  # within this radius, bins span cells
    # The points that a bin needs, if it is as wide as it may be along each axis.
    cover = F(_COVER * STEPS * nodes / ((np.pi if flat else 2 * np.pi) * math.log(2)))
    power, trust, points = np.empty(width, F), np.empty(width, F), np.empty(width, np.int32)
    for i in range(start, stop):
        for j in range(len(fy)):
            z, y, line = fz[i], fy[j], cells[i, j]
            power[:] = 0
            for channel in range(len(pairs)):
                source = pairs[channel, i, j]
                for k in range(width):
                    power[k] += (
                        source[2 * k] * source[2 * k] + source[2 * k + 1] * source[2 * k + 1]
                    )
            for k in range(width):
                line[k] = _cell(z, y, fx[k] + F(1e-15), rows, nodes)
            coarsest = max(abs(z) * ez, abs(y) * ey, F(1e-30))
            for k in range(width):
                square = z * z + y * y + fx[k] * fx[k] + F(1e-30)
                unit = F(1) / np.sqrt(square)
                volume = _width(dz, unit) * _width(dy, unit) * _width(dx, unit)
                power[k] *= gain * twice[k]
                needed = max(cover * volume, F(_POINTS) * power[k])
                points[k] = np.int32(needed) + 1 if (needed >= 1) | (blunt * unit > 1) else 0
                ramp = (square / max(coarsest, fx[k] * ex) - F(1.2)) / F(3.3)  # of the cycles
                ramp = min(max(ramp, F(0)), F(1))
                trust[k] = ramp * ramp * (F(3) - F(2) * ramp)
            k = 1 if i == 0 and j == 0 else 0
            while k < width:
                if points[k]:
                    seed = (i * 7919 + j) * 104729 + k * 1299709
                    amounts = power[k], twice[k] / 2, power[k] * trust[k]
                    _scatter(sums, (z, y, fx[k]), (dz, dy, dx), amounts, points[k], seed, nodes)
                    k += 1
                    continue
                # A run of bins that lie whole in one cell.
                cell, x = line[k], fx[k]
                amount = count = resolved = moment = F(0)
                while k < width and line[U(k)] == cell and not points[U(k)]:
                    amount += power[U(k)]
                    count += twice[U(k)]
                    resolved += power[U(k)] * trust[U(k)]
                    moment += power[U(k)] * fx[U(k)]
                    k += 1
                sign = _sign(z, y, x)
                moments = sign * amount * z, sign * amount * y, sign * moment
                _add(sums, cell, (amount, count / F(2), resolved), moments)


@leaf
def _scatter(
    sums: np.ndarray,
    centre: Triple,
    steps: Triple,
    amounts: Triple,
    points: int,
    seed: int,
    nodes: int,
) -> None:
    """Share a bin's `amounts` among evenly spread points around its `centre`."""
    z, y, x = centre
    limit, part = F(_SPREAD) * np.sqrt(z * z + y * y + x * x), F(1) / F(points)
    shares = F(amounts[0] * part), F(amounts[1] * part), F(amounts[2] * part)
    for at in range(seed, seed + points):
        a = z + min(steps[0], limit) * _tent(np.uint32(at * 3518319155))
        b = y + min(steps[1], limit) * _tent(np.uint32(at * 2882110345))
        c = x + min(steps[2], limit) * _tent(np.uint32(at * 2360945575))
        signed = shares[0] * _sign(a, b, c)
        cell = _cell(a, b, c, len(sums) // nodes, nodes)
        _add(sums, cell, shares, (signed * z, signed * y, signed * x))


@inlined
def _add(sums: np.ndarray, cell: int, amounts: Triple, moments: Triple) -> None:
    for i in range(3):
        sums[U(cell), i] += amounts[i]
        sums[U(cell), 3 + i] += moments[i]


@inlined
def _width(step: np.float32, unit: np.float32) -> np.float32:
    """How far a bin is spread along an axis, over its radius. 1 if there is no such axis."""
    return min(step * unit, F(_SPREAD)) if step else F(1)


@inlined
def _sign(z: np.float32, y: np.float32, x: np.float32) -> np.float32:
    """What turns a frequency to the side of its node."""
    lead = z if abs(z) >= max(abs(y), abs(x)) else y if abs(y) >= abs(x) else x
    return F(1) if lead >= 0 else F(-1)


@kernel
def _tent(bits: np.uint32) -> np.float32:
    """Evenly spread `bits` as a number from −1 to 1, of triangular density."""
    even = F(np.int32(bits)) * F(2.0**-31)
    depth = F(1) - np.sqrt(F(1) - abs(even))
    return depth if even >= 0 else -depth
