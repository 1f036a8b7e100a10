"""The classes by a voxel's own tones alone."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.arrays import Array, namespace, to_device
from ..._ops.kmeans import closest, kmeans
from ..._ops.labels import group_sums
from ..._ops.points import thinned
from .. import thresholds as t
from ..crf import Discriminant, Linear
from ..logits import evidence
from .context import blended
from .voxel_features import sharp


@dataclass(frozen=True, eq=False)
class ToneMixture:
    """Each class as a few Gaussians in the `sharp` features."""

    parts: Discriminant
    owners: np.ndarray
    """The class of each part, in ascending order."""
    weight: float
    """Of its evidence. The better tones alone tell the seeds apart, the less else is heard."""

    @classmethod
    def fit(cls, rows: np.ndarray, classes: np.ndarray, spread: np.ndarray) -> ToneMixture:
        """From the seeds' `rows` of sharp features, whose variances in the image are `spread`."""
        parts = t.TONE_PARTS * classes
        for k in np.unique(classes):
            own = rows[classes == k]
            parts[classes == k] += closest(own.T, kmeans(thinned(own, 400), t.TONE_PARTS, 5))
        kept = ~_strays(rows, classes, parts)
        found, owners, missed = _fitted(rows[kept], parts[kept], spread)
        if missed >= t.STRAYS_MISS:  # where classes share tones, seeds with another's are no slip
            found, owners, missed = _fitted(rows, parts, spread)
        return cls(found, owners, float(np.interp(missed, t.TONES_MISS, t.TONE_WEIGHT)))

    def heard(self, cohesion: float) -> float:
        """The weight of its evidence in an image of that `cohesion`."""
        return blended((self.weight, t.REGIONS_TONE_WEIGHT), cohesion)

    def evidence(self, features: Array) -> Array:
        """For each class, from all features of some voxels."""
        xp, used = namespace(features), sharp(self.parts.means.shape[1] // 2)
        scores = self._linear(xp.take(features, to_device(used, features), axis=0))
        ends = np.searchsorted(self.owners, np.arange(self.owners[-1] + 2)).tolist()
        best = [xp.max(scores[a:b, :], axis=0) for a, b in itertools.pairwise(ends)]
        return evidence(xp.stack(best))

    @cached_property
    def _linear(self) -> Linear:
        return self.parts.linear()


def _fitted(
    rows: np.ndarray, parts: np.ndarray, spread: np.ndarray
) -> tuple[Discriminant, np.ndarray, float]:
    """The parts, their owners, and the mean share of a class's seeds that they misname."""
    used, own = np.unique_inverse(parts)
    found, owners = Discriminant.fit(rows, own, spread, t.TONE_RIDGE), used // t.TONE_PARTS
    classes = owners[own]
    wrong = owners[found.scores(rows).argmax(axis=0)] != classes
    return found, owners, float(np.mean(np.bincount(classes, wrong) / np.bincount(classes)))


def _strays(rows: np.ndarray, classes: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The seeds in small parts that have another class's tones: their stroke crossed a boundary."""
    sums, sizes = group_sums(rows, parts, parts.max() + 1)
    levels = np.array([np.median(rows[classes == k], axis=0) for k in np.unique(classes)])
    apart = np.linalg.norm((sums / sizes.clip(min=1)[:, None])[:, None] - levels, axis=-1)
    foreign = apart.min(axis=1)[parts] < t.STRAY_TONES * apart[parts, classes]
    return foreign & (sizes[parts] < t.STRAY * np.bincount(classes)[classes])
