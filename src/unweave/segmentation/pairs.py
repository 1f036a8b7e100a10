"""Pair features: what the merge classifier is told about two regions."""

from itertools import pairwise

import numpy as np

from .._ops.grid import as_rows
from .._ops.labels import group_sums
from .._ops.points import thinned
from .cells import interior
from .features import MEAN, ORDER, TONE, FeatureMaps

_FACES = 4000  # enough boundary to measure
_FAMILY_NAMES = "energy", "order", "tone", "mean"
_FAMILIES = len(_FAMILY_NAMES)

Cues = dict[str, np.ndarray]
"""By name, a value for each pair, or a row with one for each family of features."""


class PairFeatures:
    """The maps of an image that pairs of regions are judged by, whatever the regions are."""

    def __init__(self, described: FeatureMaps) -> None:
        grid, families = described.grid, described.families
        self.described, self.grid, self.families = described, grid, families
        self.unit = np.sqrt(described.spread).astype(np.float32)
        self.centre = described.smooth.mean(axis=0)
        members = np.equal.outer(families, np.arange(_FAMILIES))
        self.by_family = (members / np.maximum(members.sum(axis=0), 1)).astype(np.float32)
        along = -1, *[1] * len(grid.shape)
        raw = described.features - self.centre.reshape(along)
        raw /= self.unit.reshape(along)
        near = grid.blur(raw, 1)
        far = grid.blur(near, 2)
        self.rows, self.far_rows = as_rows(near), as_rows(far)
        changes = [
            np.log(grid.change(maps[start:stop]) / max(stop - start, 1) + 1e-4).ravel()
            for maps in (raw, near, far)
            for start, stop in pairwise([0, *members.sum(axis=0).cumsum()])
        ]
        self.changes = as_rows(np.stack(changes))
        squares = (np.square(maps, out=maps).reshape(len(maps), -1) for maps in (near, far))
        self.powers = as_rows(*(self.by_family.T @ own for own in squares))

    def pairs(self, labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, Cues]:
        """Pairs of regions with the smaller first, and their cues.

        `scores` are the regions' discriminant scores.
        """
        regions = _Regions(self, labels, scores)
        faces = _Faces(labels, regions.sizes)
        touch = faces.lengths + faces.lengths.T > 0
        ranks = np.argsort(np.argsort(regions.sizes, kind="stable"))
        a, b = np.nonzero(ranks[:, None] < ranks)
        border = _border(self, labels, regions, faces, a, b)
        border = {name: (cue.T * touch[a, b]).T for name, cue in border.items()}
        cues = regions.contrast(a, b, touch) | border | {"touching": touch[a, b]}
        return np.stack([a, b], axis=1), cues


def table(cues: Cues) -> np.ndarray:
    """A row for each pair."""
    return np.nan_to_num(np.column_stack(list(cues.values())).astype(np.float32))


def column_names(cues: Cues) -> list[str]:
    """Those of the `table`."""
    return [
        name if cue.ndim == 1 else f"{name}: {family}"
        for name, cue in cues.items()
        for family in _FAMILY_NAMES[: 1 if cue.ndim == 1 else None]
    ]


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

    def contrast(self, a: np.ndarray, b: np.ndarray, touch: np.ndarray) -> Cues:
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
        scatter = self.scatter[a, b] + self.scatter[b, a] + 1e-3
        cues = {
            "distance": distance,
            "raw distance": _log((steps**2 @ maps.by_family) * (maps.by_family > 0).sum(0), 1e-4),
            "spectral distance": _log(steps**2 @ maps.by_family[:, 0] - level**2, 1e-4),
            "gap": _log(gap[a, b]),
            "gap over the typical": _log(gap[a, b] / typical),
            "gap over scatter": _log(gap[a, b] ** 2 / scatter),
            "axes": np.full(len(a), maps.grid.ndim),
            "regions": np.full(len(a), np.log(len(gap))),
            "colour": np.full(len(a), (maps.families == MEAN).sum() > 1),
        }
        for side, one, other in (("smaller", a, b), ("larger", b, a)):
            own = {
                "size": np.log(self.sizes[one]),
                "share": np.log(self.sizes[one] / self.sizes.sum()),
                "thickness": self.thickness[one],
                "distance over unevenness": distance - self.unevenness[one, :_FAMILIES],
                "distance over broad unevenness": distance - self.unevenness[one, _FAMILIES:],
                "distance over change": distance - self.changes[one, _FAMILIES : 2 * _FAMILIES],
                "scatter": _log(self.scatter[one, other] / gap[a, b]),
                "strays": _log(self.strays[one, other], 0.01),
                "gap over the least": _log(gap[a, b] / others.min(axis=1)[one]),
            }
            cues |= {f"{side}'s {name}": cue for name, cue in own.items()}
        return cues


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
) -> Cues:
    """Cues from the boundary: whether it is long, straight, and a step rather than a slope."""
    number = np.full(faces.lengths.shape, -1)
    number[a, b] = np.arange(len(a))
    pair = number[faces.a, faces.b]

    def mean(*columns: np.ndarray) -> np.ndarray:
        return _means(np.column_stack(columns), pair, len(a))

    length, outline = faces.lengths[a, b], (faces.lengths + faces.lengths.T).sum(axis=1) + 1
    ndim = len(maps.grid.shape)
    normal = np.eye(ndim)[faces.axis] * np.where(faces.forward, 1, -1)[:, None]
    widths = regions.sizes ** (1 - 1 / maps.grid.ndim)
    cues = {
        "border": _log(length, 1),
        "border over the smaller's outline": length / outline[a],
        "border over the larger's outline": length / outline[b],
        "border's straightness": np.abs(mean(normal)).sum(1),
        "border over the smaller's width": _log(length / widths[a], 0.01),
    }

    change = mean(maps.changes[np.array(faces.sides(1))].mean(axis=0))
    for side, one in (("smaller", a), ("larger", b)):
        excess = np.split(change - regions.changes[one], 3, axis=1)
        for blur, cue in zip(("sharp", "blurred", "broad"), excess, strict=True):
            cues[f"{blur} change over the {side}'s"] = cue

    between = regions.means[a] - regions.means[b]
    for depth in (2, 4):
        inner, outer = faces.sides(depth)
        steps = maps.rows[inner] - maps.rows[outer]
        step = mean(steps)
        steady = _log(step**2 @ maps.by_family)
        cues[f"step at {depth} over distance"] = steady - _log(between**2 @ maps.by_family)
        cues[f"steadiness at {depth}"] = steady - _log(mean(steps**2 @ maps.by_family))

    for depth in (1, 2, 3, 6):
        inner, outer = (
            (regions.scores[faces.a, side] - regions.scores[faces.b, side])
            / regions.gap[faces.a, faces.b]
            for side in faces.sides(depth)
        )
        rise = np.clip(inner - outer, -3, 3)
        first, second, weak = mean(rise, rise**2, rise < 0.15 * min(depth, 3)).T
        cues[f"rise at {depth}"] = first
        cues[f"rise's deviation at {depth}"] = np.sqrt(np.maximum(second - first**2, 0))
        cues[f"weak rises at {depth}"] = weak

    # Blurred, two regions weigh the same on a straight boundary, and not on a bend.
    shapes = np.equal.outer(np.arange(len(outline)), labels)
    for sigma in (1.5, 4):
        near = maps.grid.blur(shapes, sigma).reshape(len(shapes), -1)
        own, other = (near[k, np.array(faces.sides(1))].sum(axis=0) for k in (faces.a, faces.b))
        bend = (own - other) / (own + other)
        lean, rough = mean(bend, np.abs(bend)).T
        cues |= {f"bend at {sigma}": lean, f"roughness at {sigma}": _log(rough, 0.01)}
    for side, one in (("smaller", a), ("larger", b)):
        cues[f"{side}'s outline over its width"] = np.log(outline[one] / widths[one])
    return cues
