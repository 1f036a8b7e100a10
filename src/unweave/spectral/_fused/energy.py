"""One band's energy: transformed back axis by axis, never touching a line of only zeros."""

import math
from collections.abc import Callable

import numpy as np

from ..._core import threadpool
from ..._core.jit import kernel, leaf
from ..._ops.fastmath import F, U
from ..._ops.lanes import WIDTH, add_power, load, prefetch, store
from ..loggabor import Band
from ..spectrum import Spectrum
from ..support import Passband
from .butterflies import Plan, buffer_for, columns, plan, rows, to_rows
from .product import BandPlan, product_rows


def add_energy(
    spectrum: Spectrum,
    band: Band,
    box: Passband,
    grid: tuple[int, ...],
    gain: float,
    out: np.ndarray,
    spare: list[np.ndarray],
) -> None:
    """What `pruned.add_energy` does. `spare` keeps room to work in from one call to the next."""
    band_plan, count = BandPlan.of(spectrum, band, box, grid), min(len(box[0]), grid[0])
    half = spectrum.half.view(F).reshape(*spectrum.half.shape[:2], -1, 2 * spectrum.half.shape[-1])
    lengths = np.minimum(band_plan.length, band_plan.grid).tolist()
    first, middle, last = map(plan, band_plan.grid.tolist(), lengths, strict=True)
    volume, level = out.reshape(len(out), -1, out.shape[-1]), F(gain / len(half) ** 0.5)
    shape = len(half), count, volume.shape[1], _padded(volume.shape[2])
    if not spare or spare[0].size < math.prod(shape):
        spare.clear()
        spare.append(np.empty(math.prod(shape), np.complex64))
    planes = spare[0][: math.prod(shape)].reshape(shape)
    strips = volume.shape[1] * -(-volume.shape[2] // _strip(len(out)))
    _share(
        count, lambda part: _planes(half, band_plan, middle, last, part.start, part.stop, planes)
    )
    _share(strips, lambda part: _strips(planes, count, first, level, part.start, part.stop, volume))


def _share(count: int, work: Callable[[slice], None]) -> None:
    threadpool.parallel(work, threadpool.spans(count, -(-count // (4 * threadpool.count() - 3))))


@kernel
def _padded(n: int) -> int:
    return -(-n // WIDTH) * WIDTH


@kernel
def _strip(length: int) -> int:
    """How many columns of that length go together: they must fit in a core's cache."""
    return max(4, 2048 // length) * 2 * WIDTH


@kernel
def _planes(
    half: np.ndarray,
    band_plan: BandPlan,
    middle: Plan,
    last: Plan,
    start: int,
    stop: int,
    work: np.ndarray,
) -> None:
    """Filter the box's planes from `start` to `stop`, and transform them along their own axes."""
    height, width = (
        min(band_plan.length[1], band_plan.grid[1]),
        min(band_plan.length[2], band_plan.grid[2]),
    )
    ny, nx = work.shape[2:]
    flat = band_plan.grid[1] == 1  # then eight planes of one line each go together
    batch = WIDTH if flat else 1
    lines = np.zeros((_padded(batch * height), _padded(width)), np.complex64)
    mixed = np.zeros(
        (max(len(lines), ny), nx + WIDTH), np.complex64
    )  # an odd pitch suits the cache
    across, buffer = buffer_for(last), buffer_for(middle)
    for channel in range(len(half)):
        for row in range(start, stop, batch):
            count = min(batch, stop - row)
            pairs = lines[: count * height].view(F).reshape(count, height, -1)
            pairs.reshape(-1)[:] = 0
            product_rows(half[channel], band_plan, row, pairs)
            for line in range(0, len(lines), WIDTH):
                rows(lines, line, width, last, across)
                to_rows(across, nx, mixed, line)
            for x in range(0, 0 if flat else nx, WIDTH):
                columns(mixed[:height], x, middle, buffer)
                for y in range(ny):
                    store(mixed, y * mixed.shape[1] + x, load(buffer, y * WIDTH))
            _copy(mixed[: count * ny], 0, work[channel, row : row + count].reshape(-1, nx), nx)


@kernel
def _strips(
    work: np.ndarray,
    count: int,
    first: Plan,
    gain: np.float32,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Transform strips of columns along the first axis, and add their magnitude to `out`."""
    nz, _, nx = out.shape
    most = _strip(nz)
    across, pitch = -(-nx // most), most + 2 * WIDTH
    strip, power = np.empty((count, most + WIDTH), np.complex64), np.zeros((nz, pitch), F)
    buffer, target = buffer_for(first), out.reshape(nz, -1)
    for index in range(start, stop):
        y, left = index // across, index % across * most
        width = min(most, nx - left)
        for channel in range(len(work)):
            _copy(work[channel, :count].reshape(count, -1), y * work.shape[3] + left, strip, width)
            for x in range(0, width, WIDTH):
                columns(strip, x, first, buffer)
                for z in range(nz):
                    add_power(power, z * pitch + x, load(buffer, z * WIDTH))
        _add_roots(power, gain, target, y * nx + left, width)


@leaf
def _copy(source: np.ndarray, left: int, target: np.ndarray, width: int) -> None:
    for row in range(len(source)):
        for x in range(0, width, WIDTH):
            prefetch(source, (row + 4) * source.shape[1] + left + x)
            store(target, row * target.shape[1] + x, load(source, row * source.shape[1] + left + x))


@leaf
def _add_roots(power: np.ndarray, gain: np.float32, out: np.ndarray, left: int, width: int) -> None:
    """This also clears `power`."""
    for z in range(len(power)):
        for x in range(0, width, 2 * WIDTH):
            prefetch(out, (z + 6) * out.shape[1] + left + x)
        for x in range(width):
            out[z, U(left + x)] += gain * np.sqrt(power[z, x])
        for x in range(power.shape[1]):
            power[z, x] = 0
