"""What two aligned frames say in each cell: how well they match, and how to move to do better.

A is the detail of the first frame and B that of the warped second. Their products are summed by
cell, and all else is worked out from those sums, so a volume can be gone through in tiles.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..._core.jit import kernel
from ..._core.threadpool import parallel, spans
from ..._ops.flat import FlatLayout
from ..._ops.smooth import gaussian
from . import thresholds
from .affine import steadied
from .cells import Cells
from .tensors import principal, symmetric

_COUNT, _AA, _BB, _AB, _VECTORS = range(5)
_TINY = np.float32(1e-12)


REACH = math.ceil(3 * max(thresholds.DENOISE)) + math.ceil(3 * thresholds.LIGHTING) + 2
"""The voxels around a cell that bear on its `sums`."""


def sums(
    a: np.ndarray, b: np.ndarray, valid: np.ndarray, step: tuple[int, ...], noisy: bool = False
) -> np.ndarray:
    """The rows of a `Correlation`, over the channels and the `valid` voxels of cells of `step`.

    Frames that are `noisy` are blurred more.
    """
    cells, layout, weight = Cells(valid.shape, step), FlatLayout(valid.shape, 2), valid.astype("f4")
    fine, wide = thresholds.DENOISE[noisy], thresholds.LIGHTING
    cover = [1 / np.maximum(gaussian(weight, sigma), _TINY) for sigma in (fine, wide)]

    def detail(values: np.ndarray) -> np.ndarray:
        values = gaussian(values * weight, fine) * cover[0]
        values -= gaussian(values * weight, wide) * cover[1]
        return layout.flat(values * (cover[0] < 1e6), "edge")

    # The rows of voxels, in the order of the rows of cells that they lie in.
    index = np.indices(valid.shape[:-1]).reshape(valid.ndim - 1, -1)
    owners = np.ravel_multi_index(tuple(index // np.c_[list(step[:-1])]), cells.shape[:-1])
    starts = (np.dot(layout.strides[:-1], index + 2) + 2)[np.argsort(owners, stable=True)]
    bounds = np.append(0, np.cumsum(np.bincount(owners)))
    factors, known = _factors(valid.ndim), layout.flat(weight)
    out = np.zeros((len(factors), len(bounds) - 1, cells.shape[-1]), np.float32)
    runs = spans(len(bounds) - 1, 2**16 // (valid.shape[-1] * math.prod(step[:-1])))
    rows = np.array(layout.strides), starts, bounds, valid.shape[-1], step[-1], factors, out
    for first, second in zip(a, b, strict=True):
        work = partial(_accumulate, detail(first), detail(second), known, *rows)
        parallel(lambda run: work(run.start, run.stop), runs)  # noqa: B023
    out[_COUNT] /= len(a)
    return out.reshape(-1, *cells.shape)


def _factors(ndim: int) -> np.ndarray:
    """For each row of the sums, the two of `_accumulate`'s terms whose product it is."""
    mean, half = range(3, 3 + ndim), range(3 + ndim, 3 + 2 * ndim)
    upper = list(zip(*np.triu_indices(ndim), strict=True))
    vectors = [(frame, slope) for frame in (1, 2) for slope in mean]
    matrices = [(slopes[i], slopes[j]) for slopes in (mean, half) for i, j in upper]
    return np.array([(0, 0), (1, 1), (2, 2), (1, 2), *vectors, *matrices])


@kernel
def _accumulate(
    a: np.ndarray,
    b: np.ndarray,
    valid: np.ndarray,
    strides: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    width: int,
    step: int,
    factors: np.ndarray,
    out: np.ndarray,
    first: int,
    end: int,
) -> None:
    """The terms are 1, A, B, ∇(A + B) / 2 and ∇(A - B) / 2, with slopes of the fourth order."""
    ndim, near, far = len(strides), np.float32(8 / 24), np.float32(1 / 24)
    terms = np.empty((3 + 2 * ndim, width), np.float32)
    totals = np.empty((len(factors), width), np.float32)
    for cells in range(first, end):
        totals[:] = 0
        for start in starts[bounds[cells] : bounds[cells + 1]]:
            here = np.uintp(start)
            for x in range(np.uintp(width)):
                known = valid[here + x]
                terms[0, x], terms[1, x], terms[2, x] = (
                    known,
                    known * a[here + x],
                    known * b[here + x],
                )
            for axis in range(ndim):
                up, down = np.uintp(start + strides[axis]), np.uintp(start - strides[axis])
                top, bottom = up + up - here, down + down - here
                mean, half = terms[3 + axis], terms[3 + ndim + axis]
                for x in range(np.uintp(width)):
                    da = near * (a[up + x] - a[down + x]) - far * (a[top + x] - a[bottom + x])
                    db = near * (b[up + x] - b[down + x]) - far * (b[top + x] - b[bottom + x])
                    mean[x], half[x] = valid[here + x] * (da + db), valid[here + x] * (da - db)
            for row in range(len(factors)):
                total, left, right = totals[row], terms[factors[row, 0]], terms[factors[row, 1]]
                for x in range(width):
                    total[x] += left[x] * right[x]
        for row in range(len(factors)):
            for cell in range(out.shape[2]):
                value = np.float32(0)
                for x in range(np.uintp(cell * step), np.uintp(min(cell * step + step, width))):
                    value += totals[row, x]
                out[row, cells, cell] += value


@dataclass(frozen=True, eq=False)
class Correlation:
    """The `sums` of a whole frame, on its `cells`."""

    rows: np.ndarray
    cells: Cells
    flow: np.ndarray
    """That which aligned the frames, on the cells."""

    @property
    def overlap(self) -> np.ndarray:
        """The voxels of each cell that both frames show."""
        return self.rows[_COUNT]

    @cached_property
    def match(self) -> np.ndarray:
        """From 0 where the frames agree no better than unrelated ones might, to 1.

        They must agree close by, and in a window that is wide enough to rule out chance. That takes
        more where the window is partly empty, and where the flow bends: it may have fitted noise.
        """
        ndim, step = len(self.cells.step), np.minimum(self.cells.step, self.cells.voxels)
        wide, close = (self.agreement(share * self._window) for share in (1, thresholds.CLOSE))
        maps = np.stack([self.overlap / float(step.prod()), self._departure(thresholds.STIFF)])
        filled, bend = self._pooled(maps, self._window)
        wide *= np.sqrt(_ramp(filled, 0, thresholds.FILLED))
        wide -= thresholds.OVERFIT * _ramp(bend, 0, thresholds.FREE)
        return _ramp(np.minimum(wide, close), *thresholds.CHANCE[ndim])

    @cached_property
    def gain(self) -> np.ndarray:
        """The contrast of B over that of A, where they match."""
        a, b = self._pooled(self.rows[[_AA, _BB]] * (self.match + 1e-3), thresholds.GAIN_WINDOW)
        return np.sqrt((b + _TINY) / (a + _TINY)).clip(0.01, 100)

    @property
    def noisy(self) -> bool:
        """Whether, where the frames match, much of their gradients is noise."""
        diagonal = np.equal(*np.triu_indices(len(self.cells.step)))
        mean, half = ((each[diagonal] * self.match).sum() for each in self._slopes)
        return bool(half > thresholds.NOISY * mean)

    def agreement(self, sigma: float) -> np.ndarray:
        """The correlation of A and B in a window of `sigma` voxels."""
        a, b, both = self._pooled(self._evened(self.rows[[_AA, _BB, _AB]]), sigma)
        return both / np.sqrt(a * b + _TINY)

    def confidence(self) -> np.ndarray:
        """How well the move is `determined`, but 0 in a cell that a jump runs through."""
        rough = gaussian(self._departure(1), 1) / float(np.mean(self.cells.step))
        return self.determined * (1 - _ramp(rough, *thresholds.ROUGH))

    @cached_property
    def determined(self) -> np.ndarray:
        """The `match`, where the texture that the frames share fixes the move in every direction.

        The covariance of their gradients holds nothing of their independent noise. Less what chance
        could give, its least eigenvalue is the shared texture in the worst direction. That is 0
        along stripes, and where only the lines of two different things have been matched.
        """
        mean, half = self._slopes
        shared = mean - half - thresholds.SLOPE_CHANCE[len(self.cells.step)] * (mean + half)
        spectrum = principal(symmetric(self._pooled(self._evened(shared), self._window)))
        weakest = spectrum[-1] / np.maximum(spectrum[0], _TINY)
        return self.match * _ramp(weakest, *thresholds.APERTURE)

    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """H and r of each cell, with indices first: the further move d that fits has H d = r.

        They are Gauss-Newton's for the zero-normalised sum of squared differences, with the mean
        gradient of the two frames (Benhimane and Malis). Each cell is weighted by the inverse of
        the variance that is left around it, and by the share of its gradients that is not noise.
        A cell of pure noise counts for nothing, or it would hold the flow where it is.
        """
        ndim, (mean, half) = len(self.cells.step), self._slopes
        diagonal = np.equal(*np.triu_indices(ndim))
        traces = [each[diagonal].sum(axis=0) for each in (mean, half)]
        near = self._pooled(np.stack([*self.rows[:_VECTORS], *traces]), thresholds.NOISE_WINDOW)
        agreement = near[_AB] / np.sqrt(near[_AA] * near[_BB] + _TINY**2)
        a = np.sqrt((near[_AA] + near[_BB]) / ((1 + self.gain**2) * near[_COUNT] + _TINY) + _TINY)
        b = self.gain * a
        weight = self.match / (np.maximum(1 - agreement, 0) + thresholds.LEAST_MISMATCH)
        signal = np.clip(1 - near[-1] / (near[-2] + _TINY), 0, 1)
        slope = 2 / (a + b)
        weight *= _ramp(1 - traces[1] / (traces[0] + _TINY), *thresholds.OWN_SIGNAL)
        with_a, with_b = self.rows[_VECTORS : _VECTORS + 2 * ndim].reshape(2, ndim, *a.shape)
        pull = (with_a / a - with_b / b) * (slope * weight * signal)
        steepness = np.maximum(signal, thresholds.LEAST_SIGNAL)
        return symmetric(mean * (slope**2 * weight * signal * steepness)), pull

    @property
    def _slopes(self) -> list[np.ndarray]:
        return np.split(self.rows[_VECTORS + 2 * len(self.cells.step) :], 2)

    @cached_property
    def _window(self) -> float:
        """The window that holds enough grains of the texture to tell a match from chance."""
        ndim, (mean, half) = len(self.cells.step), self._slopes
        slopes = self._evened((mean + half)[np.equal(*np.triu_indices(ndim))]).sum()
        grain = np.sqrt(ndim * self._evened(self.rows[[_AA, _BB]]).sum() / (2 * slopes + _TINY))
        return thresholds.MATCH_WINDOW[ndim] * float(np.clip(grain, 1, 16))

    def _departure(self, sigma: float) -> np.ndarray:
        """How far the flow is from its blur over `sigma` cells."""
        return np.linalg.norm(self.flow - steadied(self.flow, sigma), axis=0)

    def _evened(self, rows: np.ndarray) -> np.ndarray:
        """Sums in which one strong edge does not outweigh all the fainter texture near it."""
        return rows * self._evenness

    @cached_property
    def _evenness(self) -> np.ndarray:
        power = (self.rows[_AA] + self.rows[_BB]) / np.maximum(self.overlap, 1)
        return 1 / (power + thresholds.EVENING * power.mean() + _TINY)

    def _pooled(self, rows: np.ndarray, sigma: float) -> np.ndarray:
        """Sums in a window of `sigma` voxels, or of more where the cells are wide."""
        return gaussian(rows, (0, *np.maximum(np.divide(sigma, self.cells.step), 0.6)))


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip((values - low) / (high - low), 0, 1)
