"""What `orient` gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .. import blocks
from .._core import memory
from .._core.arrays import Array
from .._core.checks import whole
from .._core.placement import lay_on
from .._core.threadpool import serial_blas
from .._core.volume import Volume
from .._ops.pointwise import components
from ..errors import InputError
from ..image import Image
from ..screening.screen import Screened
from . import statistics
from .fit import Gauge, fibre_tone
from .operators import MeasureMaps
from .statistics import AngleHistogram, OrientationProfile, Selection, Tally
from .view import OrientationView

type Vectors = Literal["axis", "normal"]
BINS = 36


@dataclass(frozen=True, eq=False, repr=False)
class OrientationField:
    """The directions of a scan, voxel by voxel, and their statistics.

    Vectors have the shape ``(ndim, *shape)``. They are unit vectors in physical space, in
    array-axis order and of either sign. Every map is float32, and 0 outside the mask.

    `coherence`, `planarity`, `weight` and `wavelength` are made together, when one is first used.
    The maps of a lazy input are Dask arrays, and each statistic of them is a pass over the scan.

    The statistics take `where`: a mask, or a segmentation with the number of one of its classes,
    as in ``where=(result, 2)``. Each voxel there counts once. By default each counts by its
    `weight`. With ``of="normal"`` they are of the normals, which is what sheets need.

    Attributes
    ----------
    axis
        Along fibres.
    normal
        Across sheets, and in 2D across stripes and fibres.
    second
        With `crossings`, the weaker family's normal, and NaN where there is none. Otherwise None.

    Examples
    --------
    >>> field = unweave.orient(data.brick())
    >>> histogram = field.histogram()
    >>> float(histogram.angles[histogram.shares.argmax()])
    90.0
    """

    axis: Array
    normal: Array
    second: Array | None
    _source: Image
    _volume: Screened
    _gauge: Gauge
    _sample: blocks.Sample
    _memory: int | None

    @property
    def scale(self) -> float:
        """The σ of the finest gradient, in the unit of the spacing."""
        return self._gauge.scale

    @property
    def padding(self) -> float:
        """The share of the voxels that were masked as padding."""
        return self._volume.screen.padding

    @property
    def outliers(self) -> float:
        """The share that were hot or dead, and were filled from around them."""
        return self._volume.screen.outliers

    @property
    def angle(self) -> Array:
        """Of the axis, in degrees from 0 to 180: anticlockwise from x, with y running down."""
        return statistics.azimuth(components(self.axis))

    @property
    def elevation(self) -> Array | None:
        """In 3D, the axis's degrees out of the y-x plane towards z, from −90 to 90."""
        return statistics.elevation(components(self.axis)) if self._volume.ndim == 3 else None

    @property
    def coherence(self) -> Array:
        """(λ₁ − λₙ) / (λ₁ + λₙ) of the structure tensor: 1 for clean fibres or sheets."""
        return self._measures[0]

    @property
    def planarity(self) -> Array:
        """(λ₁ − λ₂) / (λ₁ − λₙ): near 0 in fibres, and 1 in sheets and in 2D."""
        return self._measures[1]

    @property
    def weight(self) -> Array:
        """What a voxel counts for: from 0 in the void to 1 in a fibre, be that bright or dark."""
        return self._measures[3]

    @property
    def wavelength(self) -> Array:
        """The local period across fibres or sheets, in the unit of the spacing. 0 if flat."""
        return self._measures[2]

    def tensor(self, where: Any | None = None, *, of: Vectors = "axis") -> np.ndarray:
        """The orientation tensor: the mean of axis ⊗ axis, whose trace is 1."""
        return self._tally(where, of).tensor

    def order(self, where: Any | None = None, *, of: Vectors = "axis") -> float:
        """The nematic order parameter: 0 if no direction is preferred, and 1 if all are one."""
        return float(statistics.order_of(self.tensor(where, of=of)))

    def histogram(
        self, where: Any | None = None, *, bins: int = BINS, of: Vectors = "axis"
    ) -> AngleHistogram:
        """The shares in that many `bins` of `angle`, and in 3D of `elevation` too."""
        return self._tally(where, of, 0, checked_bins(bins)).histogram

    def profile(
        self, axis: int = 0, where: Any | None = None, *, bins: int = BINS, of: Vectors = "axis"
    ) -> OrientationProfile:
        """The tensor, order and histogram of each slice across an `axis` of the array."""
        axis = whole(axis, "axis", -self._volume.ndim, self._volume.ndim - 1) % self._volume.ndim
        return self._tally(where, of, axis, checked_bins(bins)).profile(self._volume.spacing[axis])

    def __repr__(self) -> str:
        shape = " x ".join(map(str, self._volume.shape))
        return f"<OrientationField of {shape} at scale {self.scale:.3g}>"

    def _repr_html_(self) -> str | None:
        return None if self._volume.lazy else self._view(self._maps()).cell()

    def _maps(self) -> dict[str, Array]:
        """Each map or component, by the name of its file."""
        letters = "zyx"[-self._volume.ndim :]
        found: dict[str, Array] = {}
        for name in "axis", "normal", *["second"] * (self.second is not None):
            parts = zip(letters, components(getattr(self, name)), strict=True)
            found |= {f"{name}-{letter}": part for letter, part in parts}
        own = "angle" if self._volume.ndim == 2 else "planarity"
        return found | {n: getattr(self, n) for n in (own, "coherence", "wavelength", "weight")}

    def _view(
        self,
        maps: dict[str, Array],
        where: Any | None = None,
        of: Vectors = "axis",
        axis: int = 0,
        bins: int = BINS,
    ) -> OrientationView:
        """Of its `_maps`, or of copies of them that are cheaper to read."""

        def vector(name: str) -> list[Array]:
            return [values for stem, values in maps.items() if stem.startswith(f"{name}-")]

        weight = maps["weight"] if where is None else self._selection(where)
        counted = self._counted(vector(of), vector("second"), weight, of, axis, bins)
        return OrientationView(self._volume, vector(of), maps, counted, of, axis, self.scale)

    @cached_property
    def _measures(self) -> list[Array]:
        with serial_blas, memory.memory(memory.setting() or self._memory):
            gauge = self._gauge.for_measures()
            tone = fibre_tone(gauge, self._sample)
            return blocks.apply(MeasureMaps(gauge, self._volume.shape, tone), self._volume)

    def _tally(self, where: Any | None, of: Vectors, axis: int = 0, bins: int = 0) -> Tally:
        if of not in ("axis", "normal"):
            raise InputError(f"of must be 'axis' or 'normal', not {of!r:.40}")
        weight = self.weight if where is None else self._selection(where)
        second = () if self.second is None else components(self.second)
        return self._counted(components(getattr(self, of)), second, weight, of, axis, bins)

    def _counted(
        self,
        first: Sequence[Array],
        second: Sequence[Array],
        weight: Array | Selection,
        of: Vectors,
        axis: int,
        bins: int,
    ) -> Tally:
        plane = self._gauge.axes if of == "axis" else None
        with memory.memory(memory.setting() or self._memory):
            counted = statistics.tally(first, second, plane, weight, axis, bins)
        if isinstance(weight, Selection) and not counted.weight:
            raise InputError(
                "where selects no voxel inside the mask: nonzero, or the class's number, marks "
                "those to count"
            )
        return counted

    def _selection(self, where: Any) -> Selection:
        label = None
        if isinstance(where, tuple) and len(where) == 2 and np.ndim(where[1]) == 0:
            where, label = getattr(where[0], "labels", where[0]), where[1]
            label = whole(label, "the class", 0, 2**31)
        values = lay_on(where, self._source)
        shape = tuple(getattr(values, "shape", None) or np.shape(values))
        if shape != self._volume.shape:
            raise InputError(
                f"where must be a mask of shape {self._volume.shape}, or a segmentation with the "
                "number of a class, as in (result, 2)" + f", but has shape {shape}" * bool(shape)
            )
        return Selection(Volume.of(Image(values)).data, label)


def checked_bins(bins: Any) -> int:
    return whole(bins, "bins", 2, 720)
