"""Where in the spectrum each band's response has its power, so that the rest can be skipped."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from .._core.arrays import namespace, to_host
from .._core.threadpool import serial_blas
from .._ops.grid import contract, over_slabs
from .loggabor import Band, factors
from .spectrum import Spectrum

Passband = tuple[range, ...]
"""A run of signed frequency indices along each axis."""

_GROWTH = {2: 1.04, 3: 1.2}  # of one cell's distance from zero frequency over the last one's


class Support:
    """The power of each band's response, summed onto each frequency axis in cells.

    It is measured on the data and not read off the gain: a band that lies far from a strong peak
    still gets most of its response from that peak.
    """

    @serial_blas
    def __init__(self, spectrum: Spectrum, bands: Sequence[Band]) -> None:
        self._size = spectrum.size
        ndim = len(self._size)
        self._edges = [_edges(n // 2, _GROWTH[ndim]) for n in self._size]
        centres = [
            ((edges[:-1] + edges[1:] - 1) / 2 * step).astype(np.float32)
            for edges, step in zip(self._edges, spectrum.resolution, strict=True)
        ]
        power = _pool(spectrum, self._edges)
        radial, angular, pairs = factors(bands, np.ix_(*centres))
        # Tiny terms would make their products denormal, which is slow.
        self._terms = np.maximum(radial, 1e-6), np.maximum(angular, 1e-6), pairs
        self._power = self._marginals(np.maximum(power * (1e20 / (power.max() or 1e20)), 1e-3), 2)

    def boxes(self, error: float) -> list[Passband]:
        """For each band, a box outside which lies at most `error` of its root mean square."""
        return self._boxes([(self._power, error**2 / 2)])

    @serial_blas
    def safe_boxes(self, error: float) -> list[Passband]:
        """`boxes`, widened for what has little power but a high peak: a lone voxel, or a seam."""
        widths = [np.diff(edges).astype(np.float32) for edges in self._edges]
        impulse = self._marginals(reduce(np.multiply.outer, widths), 1)
        return self._boxes([(self._power, error**2 / 2), (impulse, 2 * error)])

    def _marginals(self, weight: np.ndarray, exponent: int) -> list[np.ndarray]:
        """For each axis, the share of ``weight * gain ** exponent`` in each band and cell."""
        radial, angular, pairs = self._terms
        terms, shares = (radial**exponent * weight, angular**exponent), []
        for axis, cells in enumerate(weight.shape):
            r, a = (np.moveaxis(t, axis + 1, 0).reshape(cells, len(t), -1) for t in terms)
            sums = (r @ a.mT)[:, *pairs].T.astype(float)
            shares.append(sums / sums.sum(1, keepdims=True))
        return shares

    def _boxes(self, limits: list[tuple[list[np.ndarray], float]]) -> list[Passband]:
        runs = []
        for axis, (edges, n) in enumerate(zip(self._edges, self._size, strict=True)):
            loss = np.array([shares[axis] * len(self._size) / limit for shares, limit in limits])
            below, above = ((m.cumsum(-1).max(0) < 1).sum(1) for m in (loss, loss[..., ::-1]))
            starts = np.clip(edges[below], -(n // 2), (n - 1) // 2)
            stops = np.clip(edges[-1 - above], starts + 1, (n + 1) // 2)
            runs.append(list(map(range, starts, stops, strict=True)))
        return list(zip(*runs, strict=True))


def _edges(last: int, growth: float) -> np.ndarray:
    """The edges of cells that cover the indices from −`last` to `last`, mirrored about 0."""
    upper = [1]
    while upper[-1] < last:
        upper.append(min(max(upper[-1] + 1, round(upper[-1] * growth)), last))
    if last:
        upper.append(last + 1)  # the Nyquist frequency has a cell to itself
    return np.array([1 - edge for edge in reversed(upper)] + upper)


def _pool(spectrum: Spectrum, edges: list[np.ndarray]) -> np.ndarray:
    """The power in each cell of the whole spectrum."""
    xp = namespace(spectrum.half)
    members = [
        (e[:-1, None] <= k) & (k < e[1:, None])
        for e, k in zip(edges, spectrum.indices(), strict=True)
    ]
    members[-1] = members[-1][len(members[-1]) // 2 :]
    members = [m.astype(np.float32) for m in members]

    def pool(part: slice) -> np.ndarray:
        slab = spectrum.half[:, part, ...]
        return to_host(
            contract(xp.sum(xp.real(slab) ** 2 + xp.imag(slab) ** 2, axis=0), members[1:])
        )

    half = np.tensordot(members[0], np.concatenate(over_slabs(pool, spectrum.half)), 1)
    power = np.concatenate([np.flip(half[..., 1:]), half], axis=-1)
    for axis, n in enumerate(spectrum.size):
        if n % 2 == 0:  # the Nyquist frequency is at both ends, and the transform takes the lower
            ends = np.moveaxis(power, axis, 0)
            ends[0] = ends[-1] = np.maximum(ends[0], ends[-1])
    return power
