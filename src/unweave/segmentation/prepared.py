"""A scan as it is segmented: its specimen alone, evenly lit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.arrays import Array, fits_float32, namespace, to_device
from .._core.boxes import Box
from .._core.scan import Scan
from .._core.threadpool import serial_blas, spans
from .._ops.grid import along, blank, by_slabs
from .._ops.points import thinned
from .._ops.resample import interpolate
from ..screening import bars
from ..screening.screen import Screened
from . import flicker, shading, specimen
from .flicker import Flicker
from .overview import Overview, positions
from .seeds import Seeds
from .shading import Shading

_SKIN = 3  # voxels under the outline, which the surface's blur and fringe reach
_IN_WORDS = {
    "info bar": "an info bar was masked",
    "outline": "the air or holder around the specimen was masked",
    "flicker": "the slices' gains were evened",
    "shading": "shading was removed",
}


@dataclass(frozen=True, eq=False)
class Preparation:
    """What is masked and corrected in one scan. Each part is None if there was no call for it."""

    shape: tuple[int, ...]
    trims: bool
    flattens: bool
    picture: Box | None = None
    """All but an info bar."""
    outline: np.ndarray | None = None
    flicker: Flicker | None = None
    shading: Shading | None = None
    origin: float = 0.0
    unit: float = 1.0
    """With `origin`, from the overview's values to the scan's."""

    @property
    def masks(self) -> bool:
        return self.picture is not None or self.outline is not None

    @property
    def corrects(self) -> bool:
        return self.flicker is not None or self.shading is not None

    def removed(self, voxels: list[np.ndarray]) -> np.ndarray:
        """What `corrected` takes from a voxel of the typical value, as a share of the range."""
        level = np.zeros(1) if self.shading is None else self.shading.level
        typical = (level * self.unit + self.origin).reshape(-1, *[1] * len(voxels))
        typical = np.broadcast_to(typical, (len(level), *map(len, voxels)))
        removed = (typical - self.corrected(typical, voxels)).mean(axis=0) / self.unit
        return removed * self.inside(voxels, typical)

    @property
    def corrections(self) -> tuple[str, ...]:
        """The name of each thing that was done."""
        parts = self.picture, self.outline, self.flicker, self.shading
        return tuple(name for name, part in zip(_IN_WORDS, parts, strict=True) if part is not None)

    def remarks(self) -> str:
        """What was done, to follow a table's title."""
        return "".join(f"; {_IN_WORDS[name]}" for name in self.corrections)

    def inside(self, voxels: list[np.ndarray], like: Array) -> Array:
        """The specimen's mask, at those `voxels` along each axis."""
        inside = blank("ones", list(map(len, voxels)), "bool", like)
        for axis, (at, part) in enumerate(zip(voxels, self.picture or (), strict=False)):
            inside &= along((part.start <= at) & (at < part.stop), axis, len(voxels), like) > 0
        if self.outline is not None:
            outline = self.outline

            def trim(rows: slice) -> None:
                inside[rows] &= self._at(outline, voxels, rows, like) > 0

            by_slabs(trim, len(inside), np.prod(inside.shape[1:]) // 4, like)
        return inside

    def cuts_off(self, seeds: Seeds) -> bool:
        """Whether it masks some of them."""
        if not (self.masks and seeds.points):
            return False
        points = thinned(np.vstack(seeds.points), 500)
        grids = (self.inside(list(points[run].T), points) for run in spans(len(points), 20))
        return not all(grid[np.diag_indices_from(grid)].all() for grid in grids)

    def corrected(self, data: Array, voxels: list[np.ndarray]) -> Array:
        """The `data` at those `voxels`, evenly lit."""
        xp, kind = namespace(data), "float32" if fits_float32(data) else "float64"
        out = blank("empty", data.shape, kind, data)

        def correct(rows: slice) -> None:
            with np.errstate(over="ignore", invalid="ignore"):  # of what the mask hides
                seen = (xp.astype(data[:, rows], out.dtype) - self.origin) / self.unit
                if self.flicker is not None:
                    gain, offset = (along(a[voxels[0][rows]], 0, 3, data) for a in self.flicker)
                    seen = gain * seen + offset
                if self.shading is not None:
                    field = self._at(self.shading.field, voxels, rows, data)
                    for channel in range(len(seen)):
                        seen[channel] = self.shading.removed(seen[channel], field, channel)
                out[:, rows] = seen * self.unit + self.origin

        by_slabs(correct, data.shape[1], np.prod(data.shape[2:]) // 4, data)
        return out

    def _at(self, nodes: np.ndarray, voxels: list[np.ndarray], rows: slice, like: Array) -> Array:
        at = positions(nodes.shape, self.shape, [voxels[0][rows], *voxels[1:]])
        near = tuple(slice(int(a.min()), int(a.max()) + 2) for a in at)
        part = to_device(np.asarray(nodes[near], np.float32), like)
        return interpolate(part, [a - run.start for a, run in zip(at, near, strict=True)])


@dataclass(frozen=True)
class _Ranges:
    """An array whose every box is that box's own ranges, so that a block knows where it lies."""

    ndim: int

    def __getitem__(self, box: Box) -> np.ndarray:
        return np.array([(part.start, part.stop, part.step or 1) for part in box])


@dataclass(frozen=True, eq=False)
class Prepared(Screened):
    """A volume whose every box passes through a `preparation` too."""

    preparation: Preparation

    @property
    def arrays(self) -> tuple[Any, ...]:
        return *super().arrays, _Ranges(self.ndim)

    @property
    def reading_cost(self) -> float:
        done = self.preparation
        return super().reading_cost + 2 * done.masks + 6 * self.channels * done.corrects

    def scan(self, values: Any, *masks: Any) -> Scan:
        scan, done = super().scan(values, *masks[:-1]), self.preparation
        voxels = [np.arange(*run)[:n] for run, n in zip(masks[-1], scan.shape, strict=True)]
        if done.masks:
            inside = done.inside(voxels, scan.data)
            scan = replace(scan, mask=inside if scan.mask is None else inside & scan.mask)
        return replace(scan, data=done.corrected(scan.data, voxels)) if done.corrects else scan

    def uncorrected(self) -> Prepared:
        """The same specimen, with its own values."""
        return replace(self, preparation=replace(self.preparation, flicker=None, shading=None))


@serial_blas
def prepared(
    volume: Screened, trims: bool, flattens: bool, seeds: Seeds | None = None
) -> tuple[Prepared, Overview | None]:
    """`volume` cut to its specimen if it `trims`, and evenly lit if it `flattens`.

    Also gives its overview, with the same done to it. It is not trimmed if that cuts off `seeds`.
    """
    done = Preparation(volume.shape, trims, flattens, bars.picture(volume) if trims else None)

    def through(preparation: Preparation) -> Prepared:
        return Prepared(**vars(volume), preparation=preparation)

    if not (trims or flattens):
        return through(done), None
    seen = Overview.of(through(done))
    done = replace(done, origin=seen.origin, unit=seen.unit)
    if flattens and seen.slices is not None and (found := flicker.fit(seen.slices)):
        done, seen = replace(done, flicker=found), seen.steadied(found)
    # A mask that goes all round is the caller's own outline.
    drawn = bool(volume.masks) and np.isnan(seen.grey[np.ix_(*[[0, -1]] * volume.ndim)]).all()
    if trims and not drawn and (outline := specimen.outline(seen)) is not None:
        done, seen = replace(done, outline=outline), seen.within(outline > _SKIN)
    if seeds and done.cuts_off(seeds):
        return prepared(volume, False, flattens)
    if flattens and (field := shading.fit(seen)):
        means = [field.removed(own, field.field, c) for c, own in enumerate(seen.means)]
        done, seen = replace(done, shading=field), replace(seen, means=np.stack(means))
    return through(done), seen
