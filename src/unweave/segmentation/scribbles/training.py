"""Self-training: fit on the seeds, label a sample, and fit again on what is sure of it.

Strokes show a few deep and typical places of each class. The sample shows the rest, and so which
features only seemed to tell the classes apart.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.progress import report
from ..._ops.kmeans import closest
from ..._ops.labels import highest
from ..._ops.order import median
from ..._ops.points import thinned
from ...errors import InputError
from .. import thresholds as t
from ..crf import Discriminant
from ..features import FeatureExtractor
from ..logits import evidence, softmax
from . import cell_features, context, voxel_features
from .classifier import Scribbled
from .exposure import Exposure
from .mixture import ToneMixture
from .points import Points
from .sheet import Sheet

_MOST_SEEDS = 3000  # of each class in each scan
_COHESION_REACH = 4  # cells


class Drawn(NamedTuple):
    """A scan, and at each voxel the class of its seed counted from 1, if it has seeds."""

    sheet: Sheet
    seeds: np.ndarray | None


def trained(
    scans: Sequence[Drawn],
    extractor: FeatureExtractor,
    count: int,
    rounds: int = t.TRAINING_ROUNDS,
    start: Scribbled | None = None,
    regions: bool = False,
) -> Scribbled:
    """The classifier of `count` classes, each of which has seeds in some scan.

    With a `start` that was trained on the same seeds, the `rounds` go on from there. If the classes
    are known to be `regions`, their cohesion is not measured.
    """
    report("Learning the classes")
    sheets, tones = [scan.sheet for scan in scans], len(scans[0].sheet.scene.data)
    seeds = [(sheet, *_seeds(sheet, own)) for sheet, own in scans if own is not None]
    rows = np.vstack([sheet.rows(points) for sheet, points, _ in seeds])
    classes = np.concatenate([own for *_, own in seeds])
    if len(np.unique(classes)) < count:
        raise InputError("the seeds of a class all lie at the very edge: draw some deeper inside")
    some = (s.sample.only(thinned(np.arange(len(s.sample.cells)), 2000)) for s in sheets)
    typical = np.vstack([sheet.rows(own) for sheet, own in zip(sheets, some, strict=True)])
    spread, ridge = _spread(typical, rows), _ridge(extractor, tones)

    features = np.hstack([points.features for _, points, _ in seeds])
    sampled = np.hstack([sheet.sample.features for sheet in sheets])
    usual, drawn = (each[voxel_features.sharp(tones)].T for each in (sampled, features))
    mixture = ToneMixture.fit(drawn, classes, _spread(usual, drawn))
    fitted = start.broad if start else Discriminant.fit(rows, classes, spread, ridge)
    broad = _evidence(sheets, fitted)
    by_tone = [mixture.evidence(sheet.sample.features) for sheet in sheets]

    def unary(cohesion: float) -> list[np.ndarray]:
        each = zip(broad, by_tone, strict=True)
        return [own + mixture.heard(cohesion) * more for own, more in each]

    shares = list(map(softmax, unary(0)))
    cohesion = 1.0 if regions else start.cohesion if start else _cohesion(sheets, shares)
    votes = [_votes(scan, own, cohesion) for scan, own in zip(scans, shares, strict=True)]

    for _ in range(rounds):
        each = zip(sheets, unary(cohesion), votes, strict=True)
        shares = [_shares(sheet, own + voted, cohesion) for sheet, own, voted in each]
        more, named = _sure(sheets, shares)
        both = np.vstack([rows, more]), np.concatenate([classes, named])
        fitted = Discriminant.fit(*both, spread, ridge * t.TRAINED_RIDGE)
        broad = _evidence(sheets, fitted)

    labels = np.append(highest(np.hstack(unary(cohesion))), classes)
    features = np.hstack([sampled, features])
    plain, blurred = (features[voxel_features.blurred(tones, sigma)] for sigma in (0, 1))
    exposure = Exposure.of(plain[0], blurred[0], labels, count)
    by = "phase" if not regions and _are_levels(blurred, labels, count) else "texture"
    return Scribbled(extractor, fitted, mixture, cohesion, exposure, by)


def _are_levels(tones: np.ndarray, labels: np.ndarray, count: int) -> bool:
    """Whether most of each class lies nearest to its own median tones."""
    levels = np.array([[median(tone[labels == k]) for tone in tones] for k in range(count)])
    same = np.bincount(labels, closest(tones, levels) == labels) / np.bincount(labels)
    return bool(same.mean() > t.BY_TONE)


def _seeds(sheet: Sheet, seeds: np.ndarray) -> tuple[Points, np.ndarray]:
    """Some seeds of each class, and their classes from 0."""
    where = np.flatnonzero(seeds)
    drawn = seeds.ravel()[where]
    chosen = np.concatenate([thinned(where[drawn == k], _MOST_SEEDS) for k in np.unique(drawn)])
    classes = seeds.ravel()[chosen].astype(int) - 1
    return sheet.points(np.unravel_index(chosen, seeds.shape)), classes


def _spread(typical: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Each feature's variance in `typical` rows. The seeds' may show a class that those miss."""
    return typical.var(axis=0, dtype=float) + 0.01 * drawn.var(axis=0, dtype=float) + 1e-6


def _ridge(extractor: FeatureExtractor, tones: int) -> np.ndarray:
    """The wider a feature, the fewer independent values of it the seeds hold."""
    pool, _, families = cell_features.columns(extractor)
    on_cells = np.array(t.POOLED_RIDGE)[pool] * np.array(t.FAMILY_RIDGE)[families]
    return np.append(t.VOXEL_RIDGE * (1 + voxel_features.widths(tones)[1:]), on_cells)


def _evidence(sheets: list[Sheet], broad: Discriminant) -> list[np.ndarray]:
    """For each class, at the sample of each sheet."""
    (weights, offsets), first = broad.linear(), len(sheets[0].sample.features) - 1
    return [
        evidence(
            weights[:, :first] @ sheet.sample.features[1:]
            + sheet.weighted(weights[:, first:])
            - offsets
        )
        for sheet in sheets
    ]


def _votes(scan: Drawn, shares: np.ndarray, cohesion: float) -> np.ndarray:
    """The logits that merged superpixels add, if they agree with the classes' `shares` at large.

    They keep the odd patches of a region in it, but cannot name a class that has no seed here.
    A volume is so few cells wide that they miss small regions, so it has none.
    """
    sheet, seeds = scan
    wanted = cohesion > t.MERGED_COHESION and sheet.maps.grid.ndim == 2
    regions = sheet.regions(seeds) if seeds is not None and wanted else None
    if regions is None:
        return np.zeros_like(shares)
    votes = np.equal.outer(np.arange(len(shares)), regions[sheet.sample.cells])
    agreed = np.sum(votes * shares) > t.AGREED_REGIONS * votes.any(axis=0).sum()
    return votes * np.float32(agreed * cohesion * t.REGION_VOTE)


def _cohesion(sheets: list[Sheet], shares: list[np.ndarray]) -> float:
    nearby = [s.nearby(own, _COHESION_REACH) for s, own in zip(sheets, shares, strict=True)]
    return context.cohesion_of(np.hstack(shares), np.hstack(nearby))


def _shares(sheet: Sheet, unary: np.ndarray, cohesion: float) -> np.ndarray:
    """Each class's probability at the sample, with the neighbours heard."""
    nearby = partial(sheet.nearby, sigma=context.REACH)
    return softmax(unary + context.prior(unary, nearby, cohesion, 1))


def _sure(sheets: list[Sheet], shares: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of equally many sure points of each class, and their classes."""
    joined, ends = np.hstack(shares), np.cumsum([0, *(own.shape[1] for own in shares)])
    sure = (np.flatnonzero(own > t.SURE_SHARE) for own in joined)
    wanted = t.PSEUDO_LABELS
    chosen = np.sort(
        np.concatenate([np.resize(thinned(own, wanted), min(wanted, 8 * len(own))) for own in sure])
    )
    rows = [
        sheet.rows(sheet.sample.only(chosen[(start <= chosen) & (chosen < stop)] - start))
        for sheet, start, stop in zip(sheets, ends, ends[1:], strict=False)
    ]
    return np.vstack(rows), joined[:, chosen].argmax(axis=0)
