"""Two linear discriminants whose evidence is added: one for a voxel's tones, and one for all."""

import math
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, is_numpy, namespace, to_device
from ..._core.threadpool import parallel, spans
from ..._ops.grid import blank
from ..._ops.labels import looked_up, top_two
from .. import edges
from .. import thresholds as t
from ..cells import Grid
from ..crf import Discriminant, Linear
from ..features import FeatureExtractor
from ..logits import evidence
from . import cell_features, context
from .exposure import Exposure
from .mixture import ToneMixture
from .voxel_features import VoxelFeatures

_SLAB, _DEVICE_SLAB = (2**11, 2**15), (2**14, 2**22)  # the fewest and most voxels scored at once


@dataclass(frozen=True, eq=False)
class Scribbled:
    """What is learnt from scribbles."""

    extractor: FeatureExtractor
    broad: Discriminant
    """On the voxel features but the first, and then on the cell features."""
    mixture: ToneMixture
    cohesion: float
    exposure: Exposure
    by: str
    """It is "phase" if the tones alone give nearly the same labels, and else "texture"."""

    @property
    def n_classes(self) -> int:
        return len(self.broad.means)

    def scorer(self, spacing: tuple[float, ...]) -> Scorer:
        """For a scan of that `spacing`."""
        pool, source, _ = cell_features.columns(self.extractor)
        first, broad = self.broad.means.shape[1] - len(pool), self.broad
        if spacing != self.extractor.spacing:
            usable = np.append([True] * first, cell_features.shared(self.extractor, spacing))
            broad = broad.only(usable, np.zeros(len(usable)))
        both = broad.linear()
        cells = Discriminant(broad.means[:, first:], broad.covariance[first:, first:]).linear()
        on_cells = np.zeros((pool.max() + 1, 2 * self.n_classes, source.max() + 1), np.float32)
        on_cells[pool, :, source] = np.vstack([both.weights[:, first:], cells.weights]).T
        on_voxels = Linear(both.weights[:, :first], both.offsets)
        stretch = min(self.extractor.spacing) / np.array(spacing)
        return Scorer(self, on_voxels, on_cells, cells.offsets, stretch)


@dataclass(frozen=True, eq=False)
class Scorer:
    """The discriminants as weights, and the three steps that apply them.

    They are linear, so the cells' features are weighted first, and only the sums are pooled.
    """

    known: Scribbled
    on_voxels: Linear
    on_cells: np.ndarray
    """For each pooling: the classes' weights, and then those of a discriminant on cells alone."""
    cell_offsets: np.ndarray
    stretch: np.ndarray

    @property
    def components(self) -> int:
        """The number of maps that `projected` gives."""
        return math.prod(self.on_cells.shape[:2]) + 1

    def halo(self, grid: Grid) -> np.ndarray:
        """The voxels along each axis that bear on what `settled` gives."""
        neighbours = 2 * context.REACH if self.known.cohesion else 0
        return grid.span(3 * cell_features.SIGMAS[-1] + neighbours)

    def projected(self, maps: Array, grid: Grid, mask: Array | None) -> Array:
        """The weighted sums of the unpooled `maps`, and last each cell's share that is inside."""
        xp, weights = namespace(maps), self.on_cells.reshape(self.components - 1, -1)
        sums = to_device(weights, maps) @ xp.reshape(maps, (maps.shape[0], -1))
        filled = cell_features.filled(grid, mask)
        filled = blank("ones", grid.shape, "float32", maps) if filled is None else filled
        return xp.concat([xp.reshape(sums, (-1, *grid.shape)), filled[None, ...]])

    def settled(self, projected: Array, grid: Grid) -> Array:
        """What each cell adds to the classes' scores, and then what its neighbours add."""
        xp, count, filled = namespace(projected), self.known.n_classes, projected[-1, ...]
        sums = xp.zeros_like(projected[: 2 * count, ...])
        for i, sigma in enumerate(cell_features.SIGMAS):
            own = projected[2 * count * i : 2 * count * (i + 1), ...]
            sums += cell_features.pooled(own, filled, grid, sigma)
        if not (cohesion := self.known.cohesion):
            return sums[:count, ...]
        offsets = to_device(self.cell_offsets.reshape(-1, *[1] * filled.ndim), sums)
        sums[count:, ...] = context.prior(
            evidence(sums[count:, ...] - offsets),
            lambda shares: cell_features.pooled(shares, filled, grid, context.REACH),
            cohesion,
            cohesion,
        )
        return sums

    def labelled(
        self, voxels: VoxelFeatures, mask: Array | None, settled: Array, grid: Grid
    ) -> tuple[Array, Array]:
        """Each voxel's class from 0, and its confidence.

        The blur between a dark and a bright phase is not given to a grey one.
        """
        labels, confidence = self._scored(voxels, settled, grid)
        known, (grey, *colours) = self.known, voxels.blurs[0]
        if known.by != "phase" or known.n_classes < 3 or colours:
            return labels, confidence
        levels = known.exposure.levels
        order = np.argsort(levels).astype(np.uint8)
        ranks = looked_up(np.argsort(order).astype(np.uint8), labels)
        kept = edges.without_rims(grey, mask, levels[order], ranks)
        confidence = namespace(kept).where(kept == ranks, confidence, t.RIM_CONFIDENCE)
        return looked_up(order, kept), confidence

    def _scored(self, voxels: VoxelFeatures, settled: Array, grid: Grid) -> tuple[Array, Array]:
        xp, known, count = namespace(settled), self.known, self.known.n_classes
        labels, confidence = (blank("empty", grid.voxels, k, settled) for k in ("uint8", "float32"))

        def decide(rows: slice) -> None:
            features, cells = voxels.in_slab(rows), grid.upsampled(settled, rows)
            shape, cells = cells.shape[1:], xp.reshape(cells, (cells.shape[0], -1))
            logits = evidence(self.on_voxels(features[1:, :]) + cells[:count, :])
            logits += known.mixture.heard(known.cohesion) * known.mixture.evidence(features)
            if known.cohesion:
                logits += cells[count:, :]
            best, margin = top_two(logits[k, :] for k in range(count))
            labels[rows, ...] = xp.reshape(best, shape)
            confidence[rows, ...] = xp.reshape(xp.tanh(margin / t.SURE_MARGIN), shape)

        fewest, most = _SLAB if is_numpy(settled) else _DEVICE_SLAB
        size = min(max(math.prod(grid.voxels) // 8, fewest), most)
        slabs = spans(grid.voxels[0], size // math.prod(grid.voxels[1:]))
        if is_numpy(settled):
            parallel(decide, slabs)
        else:
            for rows in slabs:
                decide(rows)
        return labels, confidence
