"""What `decompose` and `segment` do to an input's values before anything else, box by box.

Padding and no-data values are masked, hot and dead voxels are filled from their neighbours, and
values that floating point cannot work with are shifted or scaled. Each step is settled once, on a
sample that follows from the input alone.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, namespace, to_device, to_host
from .._core.boxes import Box
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.outliers import Bulk, despiked, is_measured, prominence
from .._ops.points import scattered
from ..blocks import Block, probes
from ..blocks.running import await_worker, in_boxes
from ..errors import InputError
from . import padding
from .padding import Marks, Padding

_WHOLE = 1 << 23  # voxels: a larger input is sampled in its probes
_VALUES = 1 << 16
_COUNTED = 64  # probes in which outliers are counted
_RARE = 1e-4  # fewer jumps within the range of the values harm nothing, and real scenes have them
_NO_DATA = 20, 1000  # ranges of the rest, below and above it. Saturation is real, and above.
_EXPONENT = 32  # scales and offsets are round to this many bits, so that like scans share them


@dataclass(frozen=True, eq=False)
class Screen:
    """The treatment of one input. A job sees ``(value − offset) / scale``."""

    paddings: tuple[Padding, ...] = ()
    offset: int = 0
    scale: float = 1.0
    bulks: tuple[Bulk, ...] = ()
    """Of each channel less the offset, unless it is known that there is no outlier."""
    outliers: float = 0.0
    """Their share of the voxels inside."""
    limits: tuple[float, float] = (0.0, 0.0)
    """About the least and the greatest value that a job sees."""
    cohesion: float = 1.0
    """The share of the voxels inside whose next is too, along the second best axis."""

    @property
    def padding(self) -> float:
        """The share of the voxels that are masked."""
        return sum((each.share for each in self.paddings), 0.0)

    def apply(self, scan: Scan, marks: list[np.ndarray]) -> Scan:
        """`scan` as a job sees it. Each of the `paddings` has its `marks` for the same box."""
        for each, own in zip(self.paddings, marks, strict=True):
            scan = each.masked(scan, own)
        data, _ = self.despiked(scan)
        if self.scale != 1:
            xp = namespace(data)
            with np.errstate(over="ignore"):  # of what the mask hides
                data = xp.astype(data, xp.float64) / self.scale
        return scan if data is scan.data else replace(scan, data=data, original=scan.data)

    def despiked(self, scan: Scan) -> tuple[Array, int]:
        """The values less the offset and without outliers, and how many of those there were."""
        data = scan.data
        if self.offset:
            data = to_device(_shifted(to_host(data), self.offset), data)
        return despiked(data, scan.mask, self.bulks)

    def unscaled(self, values: Array) -> Array:
        """A map in the input's own units. It is float64 only where float32 cannot hold those."""
        if self.scale == 1:
            return values
        xp = namespace(values)
        return xp.astype(values, getattr(xp, self.map_type)) * self.scale

    @property
    def map_type(self) -> str:
        return "float32" if 1e-25 < self.scale < 1e25 else "float64"

    def require_cohesion(self, least: float, way_out: str = "") -> None:
        """Refuse a mask through which no texture shows."""
        if self.cohesion < least:
            raise InputError(
                "the mask, with any NaN, leaves only scattered voxels or thin lines, which show no "
                f"texture: give one of whole regions{way_out}"
            )

    def remarks(self) -> str:
        """What was done, to follow a table's title."""
        masked = f"; {_percent(self.padding)} is padding, and was masked" * bool(self.padding)
        filled = f"; {_percent(self.outliers)} is hot or dead, and was filled from around it"
        return masked + filled * bool(self.outliers)


@dataclass(frozen=True, eq=False)
class Screened(Volume):
    """A volume whose every box passes through a `screen`."""

    screen: Screen

    @property
    def arrays(self) -> tuple[Any, ...]:
        return *super().arrays, *(each.marked for each in self.screen.paddings)

    @property
    def reading_cost(self) -> float:
        screen, channels = self.screen, self.channels
        if screen.offset or screen.scale != 1:
            return super().reading_cost + 16 * channels
        return super().reading_cost + self.dtype.itemsize * len(screen.bulks)

    def scan(self, values: Any, *masks: Any) -> Scan:
        own = len(masks) - len(self.screen.paddings)
        return self.screen.apply(super().scan(values, *masks[:own]), list(masks[own:]))


def screened(volume: Volume, keep_padding: bool = False) -> Screened:
    """`volume` with the screen that its values call for."""

    def through(screen: Screen) -> Screened:
        return Screened(**vars(volume), screen=screen)

    await_worker(volume)
    margin = None if keep_padding else padding.find(volume)
    screen = Screen((margin,) if margin else ())
    boxes, glances = _glance(through(screen))
    filled = np.array([each.filled for each in glances])
    rows = np.concatenate([each.rows for each in glances], axis=-1)
    if not keep_padding and (value := _no_data(rows[1])) is not None:
        missing = (rows == value).all(axis=1)
        everywhere = Marks(((np.ones((1,) * volume.ndim, bool), 1),))
        share = float(missing[1].mean() * filled.mean())
        more = Padding(everywhere, (value.item(),) * rows.shape[1], share)
        screen, rows = Screen((*screen.paddings, more)), rows[..., ~missing[1]]

    offset = _offset(rows[1])
    rows = _shifted(rows, offset) if offset else rows.astype(float)
    with np.errstate(over="ignore"):
        bulks = tuple(map(Bulk.of, rows[1], prominence(*rows), strict=True))
    low, high = min(bulk.low for bulk in bulks), max(bulk.high for bulk in bulks)
    low, high = (low, high) if low < high else (float(rows.min()), float(rows.max()))
    scale = _scale(max(-low, high))
    cohesion = float(np.average([each.cohesion for each in glances], weights=filled))
    found = Screen(screen.paddings, offset, scale, bulks, 0, (low / scale, high / scale), cohesion)

    some = list(itertools.compress(boxes, filled))
    some = [some[i] for i in scattered(len(some), _COUNTED)]

    def share_of(candidate: Screen) -> float:
        counts = in_boxes(
            partial(_outliers, candidate), through(screen), some, "Looking for outliers"
        )
        outliers, inside = np.sum(counts, axis=0).tolist()
        return outliers / max(inside, 1)

    far_only = replace(found, bulks=tuple(replace(bulk, jump=math.inf) for bulk in bulks))
    every = share_of(found)
    far = every and share_of(far_only)
    found, share = (found, every) if every - far > _RARE else (far_only, far)
    clean = not share and some == [volume.box]
    return through(replace(found, bulks=() if clean else found.bulks, outliers=share))


class _Glance(NamedTuple):
    """At one box."""

    filled: float
    """Its share that is inside."""
    cohesion: float
    rows: np.ndarray
    """Some values inside, between those to their left and right, by channel."""


def _glance(volume: Volume) -> tuple[list[Box], list[_Glance]]:
    if volume.voxels > _WHOLE:
        return probes.visit(partial(_look, _VALUES // 128), volume)
    found = in_boxes(partial(_look, _VALUES), volume, [volume.box], "Looking around")
    if not found[0].filled:
        raise volume.nothing_inside()
    return [volume.box], found


def _look(count: int, scan: Scan, _: Block) -> _Glance:
    scan, size = scan.on_host(), math.prod(scan.shape)
    where = None if scan.mask is None else np.flatnonzero(scan.mask)
    own = scattered(size, count) if where is None else where[scattered(len(where), count)]
    places, cohesion = np.clip(own + np.array([[-1], [0], [1]]), 0, size - 1), 1.0
    if scan.mask is not None and where is not None:
        places = np.where(scan.mask.flat[places], places, own)
        lines = (np.moveaxis(scan.mask, a, 0) for a, n in enumerate(scan.shape) if n > 1)
        pairs = sorted(np.count_nonzero(line[1:] & line[:-1]) for line in lines)
        cohesion = pairs[-2] / max(len(where), 1) if len(pairs) > 1 else 0.0
    rows = scan.data.reshape(len(scan.data), -1)[:, places].swapaxes(0, 1)
    return _Glance(1.0 if where is None else len(where) / size, cohesion, rows)


def _outliers(screen: Screen, scan: Scan, _: Block) -> tuple[int, int]:
    """How many values of a box are outliers, of how many."""
    scan = scan.on_host()
    mask = math.prod(scan.shape) if scan.mask is None else np.count_nonzero(scan.mask)
    return screen.despiked(scan)[1], int(mask) * len(scan.data)


def _no_data(values: np.ndarray) -> np.generic | None:
    """A value such as −9999 that is too common for an outlier, and too far off to be measured."""
    for value, ranges in zip((values.min(), values.max()), _NO_DATA, strict=True):
        rest = values[:, (values != value).any(axis=0)]
        if rest.size < 0.996 * values.size and rest.size and is_measured(rest[0]):
            ordered = np.quantile(rest, [0.004, 0.996], method="nearest").tolist()
            near = min(abs(value.item() - end) for end in ordered)
            if near > ranges * (ordered[1] - ordered[0]):
                return value
    return None


def _offset(values: np.ndarray) -> int:
    """For 64-bit integers so far from 0 that float64 would round their differences."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return 0
    middle = int(np.quantile(values, 0.5, method="nearest"))
    return (middle + (1 << _EXPONENT - 1)) >> _EXPONENT << _EXPONENT if abs(middle) > 2**50 else 0


def _shifted(values: np.ndarray, offset: int) -> np.ndarray:
    """Less `offset`, as float64 and exactly."""
    high, low = values >> _EXPONENT, values & (1 << _EXPONENT) - 1
    return (high.astype(float) - (offset >> _EXPONENT)) * 2.0**_EXPONENT + low


def _scale(magnitude: float) -> float:
    """A power of 2 for values whose squares float32 could not add up."""
    if not magnitude or 1e-12 < magnitude < 1e12:
        return 1.0
    return 2.0 ** (math.trunc(math.log2(magnitude) / _EXPONENT) * _EXPONENT)


def _percent(share: float) -> str:
    return (
        f"{share:.1%}" if share >= 0.001 else f"{float(f'{100 * share:.1g}'):f}".rstrip("0") + "%"
    )
