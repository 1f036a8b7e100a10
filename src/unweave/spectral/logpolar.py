"""The power spectrum as a table, by quarter octave and direction."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core import threadpool
from .._ops.fastmath import F
from .._ops.fourier import fast_length, fft
from ._binning import STEPS as STEPS
from ._binning import add_planes
from .field import Field
from .spectrum import multiplicity, signed_indices
from .sphere import Sphere, sphere
from .taper import Taper


@dataclass(frozen=True, eq=False)
class LogPolar:
    """A field's power, by radius (rows) and direction (columns). On the host.

    A frequency bin that is larger than a cell is shared among the cells that it covers.
    """

    radii: np.ndarray
    """Of the rows, in cycles a unit."""
    power: np.ndarray
    """The share of the field's power in each cell."""
    count: np.ndarray
    """The frequency bins in each cell."""
    resolved: np.ndarray
    """`power`, weighed down where the image holds too few cycles to tell a pattern."""
    moment: np.ndarray
    """The sum of power times frequency: its last axis has the components."""
    resolution: np.ndarray
    """One cycle across the field, along each axis."""
    sampling: np.ndarray
    """One cycle a voxel, along each axis."""
    blur: np.ndarray
    """The mean square frequency that the taper gives a constant, along each axis."""

    @property
    def sphere(self) -> Sphere:
        return sphere(len(self.resolution))

    @cached_property
    def nodes(self) -> np.ndarray:
        """The frequency of each cell, with the components last."""
        return self.radii[:, None, None] * self.sphere.nodes

    @cached_property
    def centres(self) -> np.ndarray:
        """The mean frequency of the power in each cell, which is far finer than the table."""
        power = self.power[..., None]
        return np.divide(self.moment, power, out=self.nodes.copy(), where=power > 0)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of the `centres`."""
        return np.maximum(
            np.sqrt(np.einsum("rda,rda->rd", self.centres, self.centres)), 1e-3 * self.radii[0]
        )

    @cached_property
    def dyads(self) -> np.ndarray:
        """The outer product of each centre's direction with itself, a row a cell."""
        units = (self.centres / self.lengths[..., None]).reshape(self.power.size, -1)
        return (units[:, :, None] * units[:, None]).reshape(len(units), -1)


@dataclass(frozen=True, eq=False)
class Periodogram:
    """A field's spectrum as seen through a taper: bin by bin, and as a table."""

    table: LogPolar
    cells: np.ndarray
    """The table's cell for each bin of `half`."""
    half: np.ndarray
    """The ``rfftn``, channels first."""
    size: tuple[int, ...]
    spacing: tuple[float, ...]
    taper: Taper


def periodogram(field: Field) -> Periodogram:
    """Measure the power spectrum of a field on the host."""
    taper, ndim = Taper.of(field), len(field.shape)
    size = tuple(map(fast_length, field.shape))
    half = fft("rfftn", taper.apply(field, size), axes=range(1, ndim + 1), norm="forward")
    return Periodogram(
        *tabulate(half, size, field, taper.blur(size)), half, size, field.spacing, taper
    )


def tabulate(
    half: np.ndarray, size: tuple[int, ...], field: Field, blur: np.ndarray
) -> tuple[LogPolar, np.ndarray]:
    """The table of a field's ``rfftn`` at `size`, and the cell of each of its bins."""
    ndim = len(size)
    finest = min(d for d, n in zip(field.spacing, field.shape, strict=True) if n > 1)
    extent = np.multiply(field.shape, field.spacing) / finest  # from here on, in finest voxels
    rows = math.ceil(STEPS * math.log2(extent.max())) + 1
    radii = 2.0 ** (np.arange(1 - rows, 1) / STEPS)
    steps = finest / np.multiply(size, field.spacing)
    axes = [(k * step).astype(F) for k, step in zip(signed_indices(size), steps, strict=True)]
    twice = multiplicity(size[-1])
    geometry = np.array([steps * (np.array(size) > 1), 1 / extent], F)
    if ndim == 2:  # an image is a volume that is one voxel thick along the middle axis
        axes.insert(1, np.zeros(1, F))
        geometry = np.insert(geometry, 1, 0, axis=1)
    fz, fy, fx = axes
    pairs = half.view(F).reshape(len(half), size[0], -1, 2 * half.shape[-1])
    cells: np.ndarray = np.empty(half.shape[1:], np.int32)
    nodes = len(sphere(ndim).nodes)
    total = 2 * float(np.vdot(pairs, pairs)) or 1.0

    def add_up(part: slice) -> np.ndarray:
        sums = np.zeros((rows * nodes, 6))
        found, run = cells.reshape(len(cells), -1, cells.shape[-1]), (part.start, part.stop)
        add_planes(pairs, *run, fz, fy, fx, twice, geometry, F(1 / total), nodes, sums, found)
        return sums

    parts = threadpool.spans(
        len(cells), max(len(cells) // 32, (1 << 19) * len(cells) // cells.size)
    )
    sums = np.sum(threadpool.parallel(add_up, parts), axis=0).reshape(rows, nodes, 6)
    scale = sums[..., 0].sum() or 1.0
    table = LogPolar(
        radii=radii / finest,
        power=sums[..., 0] / scale,
        count=sums[..., 1],
        resolved=sums[..., 2] / scale,
        moment=sums[..., [3, 5] if ndim == 2 else [3, 4, 5]] / (scale * finest),
        resolution=1 / (extent * finest),
        sampling=1 / np.array(field.spacing),
        blur=blur / np.square(field.spacing),
    )
    return table, cells
