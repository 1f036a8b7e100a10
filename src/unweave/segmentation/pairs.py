"""Pair features: what the merge classifier is told about two regions."""

from itertools import pairwise

import numpy as np

from .._ops.labels import group_sums
from .._ops.points import thinned
from .cells import interior
from .features import MEAN, ORDER, TONE, FeatureMaps

_FACES = 4000  # enough boundary to measure
_FAMILIES = MEAN + 1


class PairFeatures:
    """The maps of an image that pairs of regions are judged by, whatever the regions are."""

    def __init__(self, described: FeatureMaps) -> None:
        grid, families = described.grid, described.families
        self.grid, self.families = grid, families
        self.unit = np.sqrt(described.spread).astype(np.float32)
        self.centre = described.smooth.mean(axis=0)
        members = np.equal.outer(families, np.arange(_FAMILIES))
        self.by_family = (members / np.maximum(members.sum(axis=0), 1)).astype(np.float32)
        self.rows = (described.smooth - self.centre) / self.unit
        near = np.ascontiguousarray(self.rows.T).reshape(-1, *grid.shape)
        far = grid.blur(near, 2)
        self.far_rows = described.rows(far)
        raw = described.features / self.unit.reshape(-1, *[1] * len(grid.shape))
        changes = [
            np.log(grid.change(maps[start:stop]) / max(stop - start, 1) + 1e-4).ravel()
            for maps in (raw, near, far)
            for start, stop in pairwise([0, *members.sum(axis=0).cumsum()])
        ]
        self.changes = np.stack(changes, axis=1).astype(np.float32)
        self.powers = np.hstack([rows**2 @ self.by_family for rows in (self.rows, self.far_rows)])

    def pairs(
        self, labels: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs of regions with the smaller first, whether they touch, and a row of cues for each.

        `scores` are the regions' discriminant scores.
        """
        regions = _Regions(self, labels, scores)
        faces = _Faces(labels, regions.sizes)
        touch = faces.lengths + faces.lengths.T > 0
        ranks = np.argsort(np.argsort(regions.sizes, kind="stable"))
        a, b = np.nonzero(ranks[:, None] < ranks)
        contrast, border = (
            regions.contrast(a, b, touch),
            _border(self, labels, regions, faces, a, b),
        )
        cues = np.hstack([contrast, border * touch[a, b, None], touch[a, b, None]])
        return np.stack([a, b], axis=1), touch[a, b], np.nan_to_num(cues.astype(np.float32))


def _means(rows: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    sums, counts = group_sums(rows, groups, count)
    return sums / np.maximum(counts, 1)[:, None]


def _log(values: np.ndarray, floor: float = 1e-3) -> np.ndarray:
    return np.log(np.maximum(values, 0) + floor)


class _Regions:
    """What each region is like inside."""

    def __init__(self, maps: PairFeatures, labels: np.ndarray, scores: np.ndarray) -> None:
        count = len(scores)
        self.maps, self.scores = maps, scores
        self.sizes = np.bincount(labels.ravel() + 1)[1:]
        core = interior(labels, 2)
        cores = np.bincount(labels[core], minlength=count)
        self.thickness = cores / self.sizes
        own = np.where(core | (cores < 8)[labels], labels, -1).ravel()
        self.means = _means(maps.rows, own, count)
        self.changes = _means(maps.changes, own, count)
        squares = [m**2 @ maps.by_family for m in (self.means, _means(maps.far_rows, own, count))]
        self.unevenness = _log(_means(maps.powers, own, count) - np.hstack(squares))
        # lead[k, j]: by how much the cells of k score more as k than as j.
        chosen = thinned(np.flatnonzero(own >= 0), 8000)
        leads = scores[own[chosen], chosen][:, None] - scores[:, chosen].T
        self.lead = _means(leads, own[chosen], count)
        self.scatter = np.maximum(_means(leads**2, own[chosen], count) - self.lead**2, 0)
        self.gap = np.maximum(self.lead + self.lead.T, 1e-2)
        near = leads < (self.lead - 0.3 * self.gap)[own[chosen]]
        self.strays = _means(near, own[chosen], count)

    def contrast(self, a: np.ndarray, b: np.ndarray, touch: np.ndarray) -> np.ndarray:
        """Cues that need no boundary."""
        maps, gap = self.maps, self.gap
        distance = _log((self.means[a] - self.means[b]) ** 2 @ maps.by_family)
        plain = self.means * maps.unit + maps.centre
        shares = np.isin(maps.families, (ORDER, TONE))
        plain[:, shares] = np.sqrt(np.maximum(plain[:, shares], 0))
        steps = plain[a] - plain[b]
        level = steps @ maps.by_family[:, 0]
        others = gap + np.diag(np.full(len(gap), 1e4))
        typical = np.median(gap[touch]) if touch.any() else 1.0
        cues = [
            distance,
            _log((steps**2 @ maps.by_family) * (maps.by_family > 0).sum(axis=0), 1e-4),
            _log(steps**2 @ maps.by_family[:, 0] - level**2, 1e-4),
            _log(gap[a, b]),
            _log(gap[a, b] / typical),
            _log(gap[a, b] ** 2 / (self.scatter[a, b] + self.scatter[b, a] + 1e-3)),
            np.tile(
                [maps.grid.ndim, np.log(len(gap)), (maps.families == MEAN).sum() > 1],
                (len(a), 1),
            ),
        ]
        for one, other in ((a, b), (b, a)):
            cues += [
                np.log(self.sizes[one]),
                np.log(self.sizes[one] / self.sizes.sum()),
                self.thickness[one],
                distance - self.unevenness[one, :_FAMILIES],
                distance - self.unevenness[one, _FAMILIES:],
                distance - self.changes[one, _FAMILIES : 2 * _FAMILIES],
                _log(self.scatter[one, other] / gap[a, b]),
                _log(self.strays[one, other], 0.01),
                _log(gap[a, b] / others.min(axis=1)[one]),
            ]
        return np.column_stack(cues)


class _Faces:
    """A sample of the faces between regions, each looking from the smaller to the larger."""

    def __init__(self, labels: np.ndarray, sizes: np.ndarray) -> None:
        found = []
        for axis in range(labels.ndim):
            lines = np.moveaxis(labels, axis, 0)
            low, high = lines[:-1], lines[1:]
            first, *rest = np.nonzero((low != high) & (low >= 0) & (high >= 0))
            where = np.ravel_multi_index((*rest[:axis], first, *rest[axis:]), labels.shape)
            found.append(np.stack([where, first, np.full_like(first, axis)]))
        cell, place, axes = np.hstack(found)
        stride = np.array([np.prod(labels.shape[a + 1 :], dtype=int) for a in range(labels.ndim)])
        low, high = labels.flat[cell], labels.flat[cell + stride[axes]]
        forward = (sizes[low] < sizes[high]) | ((sizes[low] == sizes[high]) & (low < high))
        a, b, count = np.where(forward, low, high), np.where(forward, high, low), len(sizes)
        self.lengths = np.bincount(a * count + b, minlength=count**2).reshape(count, count)
        kept = thinned(np.arange(len(cell)), _FACES)
        self.a, self.b, self.axis, self.forward = a[kept], b[kept], axes[kept], forward[kept]
        self._cell, self._place = cell[kept], place[kept]
        self._stride, self._last = stride[self.axis], np.array(labels.shape)[self.axis] - 1

    def sides(self, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The cells `depth` behind each face, on the smaller's side and on the larger's."""
        low, high = (
            self._cell + (np.clip(self._place + step, 0, self._last) - self._place) * self._stride
            for step in (1 - depth, depth)
        )
        return np.where(self.forward, low, high), np.where(self.forward, high, low)


def _border(
    maps: PairFeatures,
    labels: np.ndarray,
    regions: _Regions,
    faces: _Faces,
    a: np.ndarray,
    b: np.ndarray,
) -> np.ndarray:
    """Cues from the boundary: whether it is long, straight, and a step rather than a slope."""
    number = np.full(faces.lengths.shape, -1)
    number[a, b] = np.arange(len(a))
    pair = number[faces.a, faces.b]

    def mean(*columns: np.ndarray) -> np.ndarray:
        return _means(np.column_stack(columns), pair, len(a))

    length, outline = faces.lengths[a, b], (faces.lengths + faces.lengths.T).sum(axis=1) + 1
    ndim = len(maps.grid.shape)
    normal = np.eye(ndim)[faces.axis] * np.where(faces.forward, 1, -1)[:, None]
    cues = [_log(length, 1), length / outline[a], length / outline[b], np.abs(mean(normal)).sum(1)]
    cues += [_log(length / regions.sizes[a] ** (1 - 1 / maps.grid.ndim), 0.01)]

    change = mean(maps.changes[np.array(faces.sides(1))].mean(axis=0))
    cues += [change - regions.changes[a], change - regions.changes[b]]

    between = regions.means[a] - regions.means[b]
    for depth in (2, 4):
        inner, outer = faces.sides(depth)
        steps = maps.rows[inner] - maps.rows[outer]
        step = mean(steps)
        steady = _log(step**2 @ maps.by_family)
        cues += [steady - _log(between**2 @ maps.by_family)]
        cues += [steady - _log(mean(steps**2 @ maps.by_family))]

    for depth in (1, 2, 3, 6):
        inner, outer = (
            (regions.scores[faces.a, side] - regions.scores[faces.b, side])
            / regions.gap[faces.a, faces.b]
            for side in faces.sides(depth)
        )
        rise = np.clip(inner - outer, -3, 3)
        first, second, weak = mean(rise, rise**2, rise < 0.15 * min(depth, 3)).T
        cues += [first, np.sqrt(np.maximum(second - first**2, 0)), weak]

    # Blurred, two regions weigh the same on a straight boundary, and not on a bend.
    shapes = np.equal.outer(np.arange(len(outline)), labels)
    for sigma in (1.5, 4):
        near = maps.grid.blur(shapes, sigma).reshape(len(shapes), -1)
        own, other = (near[k, np.array(faces.sides(1))].sum(axis=0) for k in (faces.a, faces.b))
        bend = (own - other) / (own + other)
        lean, rough = mean(bend, np.abs(bend)).T
        cues += [lean, _log(rough, 0.01)]
    for one in (a, b):
        cues += [np.log(outline[one] / regions.sizes[one] ** (1 - 1 / maps.grid.ndim))]
    return np.column_stack(cues)
