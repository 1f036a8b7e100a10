"""A classifier of textures: fitted to labelled cells, and applied by local steps."""

from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._ops.grid import as_rows
from .._ops.kmeans import closest
from .._ops.labels import group_sums, highest, looked_up
from . import thresholds as t
from .cells import Grid, interior, renumbered
from .crf import Discriminant, mean_field
from .features import ENERGY, MEAN, ORDER, TONE, FeatureExtractor, FeatureMaps
from .gain import Line, is_change, texture_line, unmixed
from .logits import evidence
from .outline import outline

_ROUNDS = 6
_REACH = 10  # cells: what the rounds carry farther than this moves no boundary


@dataclass(frozen=True, eq=False)
class Textures:
    """Each class is known as a whole, and by its parts, which may look rather different."""

    extractor: FeatureExtractor
    wholes: Discriminant
    parts: Discriminant
    owners: np.ndarray
    """The class of each part."""
    trust: np.ndarray
    """The chance that each part was put in the right class."""
    fine: bool = False
    """Whether its regions are a few voxels wide, so that neighbours have no say."""

    @classmethod
    def fit(
        cls,
        extractor: FeatureExtractor,
        described: FeatureMaps,
        labels: np.ndarray,
        superpixels: np.ndarray,
        risk: np.ndarray,
    ) -> Textures:
        """From each cell's class. The parts are what the classes hold of each superpixel."""
        count = labels.max() + 1
        parts = np.where(labels >= 0, superpixels * count + labels, -1)
        small = np.bincount(parts.ravel() + 1)[parts + 1] < t.SMALLEST_PART
        orphans = np.bincount(labels[~small & (labels >= 0)], minlength=count) == 0
        parts = np.where(small, np.where(orphans[labels], labels, -1), parts)
        owners, parts = np.unique(parts[parts >= 0]) % count, renumbered(parts)
        sums, sizes = group_sums(risk.reshape(-1, 1), parts, len(owners))
        wholes, pieces = (
            Discriminant.fit(described.smooth, groups, described.spread)
            for groups in (labels, parts)
        )
        return cls(extractor, wholes, pieces, owners, 1 - sums[:, 0] / sizes)

    @property
    def n_classes(self) -> int:
        return len(self.wholes.means)

    def potentials(self, described: FeatureMaps, spacing: tuple[float, ...]) -> Array:
        """Each cell's unary potentials, from blurred and sharp features, and last its trust."""
        usable = None if spacing == self.extractor.spacing else self.extractor.shared_with(spacing)
        return self._potentials(described, usable, np.zeros(len(described.families)))

    def regularised(self, unary: Array, grid: Grid) -> Array:
        """Each cell's logits after the mean field of a Potts CRF, and last its trust."""
        count = self.n_classes
        if self.fine:
            return namespace(unary).concat([t.FINE_GAIN * unary[count:-1], unary[-1:]])
        logits = mean_field(unary[:count], grid, _ROUNDS)
        logits = mean_field(unary[count:-1], grid, _ROUNDS, logits, reach=1.2)
        return namespace(logits).concat([logits, grid.blur(unary[-1:], 1.5)])

    @staticmethod
    def halo(grid: Grid) -> np.ndarray:
        """The voxels along each axis that bear on what `regularised` gives."""
        return grid.span(_REACH)

    def upsample(
        self, settled: Array, grid: Grid, codes: list[Array], spacing: tuple[float, ...]
    ) -> tuple[Array, Array]:
        """Each voxel's class and confidence. Codes mean nothing at another `spacing`."""
        first = np.count_nonzero(self.extractor.families == ENERGY)
        shares = np.split(self.wholes.means, first + np.cumsum([0, *self.extractor.n_codes]), 1)[
            1:-1
        ]
        codes = codes if spacing == self.extractor.spacing else []
        return outline(settled[:-1], settled[-1], grid, codes, shares[: len(codes)])

    def calibration(
        self, described: FeatureMaps, spacing: tuple[float, ...], tones: np.ndarray, moments: Line
    ) -> Line | None:
        """What gives each class of an image the tones it had in the fit, if they have changed.

        `tones` are a sample of the image's, standardised, and `moments` takes them back. Its
        classes are told apart by what gain and offset do not change, or by all features if they
        fit better.
        """
        families, usable = described.families, self.extractor.shared_with(spacing)
        energies = usable & (families == ENERGY)
        if not energies.any():
            return 1.0, 0 * moments[1]
        blind = (
            np.isin(families, (ENERGY, ORDER)) if spacing == self.extractor.spacing else energies
        )
        floors = self.extractor.floors[energies[: len(self.extractor.floors)]]

        def summarised(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return np.maximum(np.exp(rows[:, energies]) - floors, 1e-4), rows[:, families == MEAN]

        def fitted(unary: np.ndarray) -> tuple[float, Line]:
            labels = highest(self.regularised(unary, described.grid)[:-1])
            labels = np.where(described.known, labels, -1)
            sums, sizes = group_sums(described.smooth, labels, self.n_classes)
            seen = sums / np.maximum(sizes, 1)[:, None]
            return texture_line(summarised(seen), summarised(self.wholes.means), sizes)

        def distance(line: Line) -> float:
            codes = closest((line[0] * tones + line[1]).T, self.extractor.palette)
            histogram = np.bincount(codes, minlength=len(self.extractor.palette)) / len(codes)
            return unmixed(histogram, self.parts.means[:, families == TONE])

        tries = self._potentials(described, blind, 1.0 * (families == ENERGY))
        options = map(fitted, (tries, self.potentials(described, spacing)))
        misfit, line = min(options, key=lambda option: option[0])
        return (
            line if is_change(line, moments, misfit, distance(moments) - distance(line)) else None
        )

    def _potentials(
        self, described: FeatureMaps, usable: np.ndarray | None, drifting: np.ndarray
    ) -> Array:
        features, classes = described.features, np.arange(self.n_classes)
        xp = namespace(features)
        fitted = [
            d if usable is None else d.only(usable, drifting) for d in (self.wholes, self.parts)
        ]
        members = [to_device(np.flatnonzero(self.owners == k), features) for k in classes]

        def unary(rows: Array) -> tuple[Array, Array]:
            wholes, parts = (d.scores(rows) for d in fitted)
            nearest = xp.stack([xp.max(xp.take(parts, own, axis=0), axis=0) for own in members])
            return (evidence(wholes) + evidence(nearest)) / 2, parts

        sharp, _ = unary(xp.reshape(features, (len(features), -1)).T)
        broad, parts = unary(described.smooth)
        trust = looked_up(self.trust.astype(np.float32), highest(parts))
        return xp.reshape(xp.concat([broad, sharp, trust[None]]), (-1, *described.grid.shape))


def tone_moments(
    described: FeatureMaps, palette: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each class's tones, from its histogram over the `palette`."""
    rows = as_rows(described.features[described.families == TONE])
    sums, sizes = group_sums(rows, np.where(interior(labels, 1), labels, -1), labels.max() + 1)
    shares = sums / np.maximum(sizes, 1)[:, None]
    means = shares @ palette
    return means, shares @ (palette**2).sum(axis=1) - (means**2).sum(axis=1)
