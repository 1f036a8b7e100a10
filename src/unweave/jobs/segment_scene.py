"""The part of an input that is segmented, and its seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import find_objects

from .._array import as_array, to_host
from .._input import Scan, check
from .._placement import lay_on
from ..errors import InputError
from ..image import Image
from ..regions import padding

MOST_CLASSES = 64


@dataclass(frozen=True, eq=False)
class Scene:
    """A scan less its padding, cut to the box that holds its mask."""

    scan: Scan
    box: tuple[slice, ...]
    data: np.ndarray
    inside: np.ndarray | None
    padding: float
    """The share of the scan's voxels that were masked as padding."""

    @classmethod
    def of(
        cls,
        image: Any,
        spacing: Sequence[float] | float | None,
        mask: Any | None,
        channel_axis: int | None,
        keep_padding: bool,
    ) -> "Scene":
        scan = check(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
        data, inside = to_host(scan.data), None if scan.inside is None else to_host(scan.inside)
        box, share = tuple(slice(0, n) for n in scan.shape), 0.0
        outside = None if keep_padding else padding.find(data, inside, scan.spacing)
        if outside is not None:
            before = np.ones(scan.shape, bool) if inside is None else inside
            inside, share = before & ~outside, float(np.mean(before & outside))
        if inside is not None:
            box = find_objects(inside.view(np.uint8))[0]
            inside = None if inside[box].all() else np.ascontiguousarray(inside[box])
        return cls(scan, box, data[:, *box], inside, share)

    def restored(self, values: np.ndarray) -> np.ndarray:
        """A map of the scene, which is used up, on the scan's grid and 0 outside."""
        if self.inside is not None:
            values *= self.inside
        if values.shape == self.scan.shape:
            return values
        whole = np.zeros(self.scan.shape, values.dtype)
        whole[self.box] = values
        return whole


@dataclass(frozen=True, eq=False)
class Seeds:
    numbers: np.ndarray
    """The user's number for each class, ascending."""
    classes: np.ndarray
    """At each voxel of the scene, its class counted from 1, or 0."""

    @classmethod
    def of(cls, seeds: Any, image: Any, scene: Scene) -> "Seeds":
        given = image if isinstance(image, Image) else Image(image)
        laid = lay_on(seeds, replace(given, channel_axis=scene.scan.channel_axis), "the seed image")
        values = to_host(as_array(laid))
        if values.dtype.kind not in "biuf":
            raise InputError(
                "seeds must be an array of class numbers; open a file with unweave.read"
            )
        if values.shape != scene.scan.shape:
            raise InputError(
                f"the seeds have shape {values.shape}, but the image has {scene.scan.shape}"
            )
        drawn = (values > 0) | (values < 0)  # NaN is no seed
        numbers = np.unique(values[drawn]).astype(float)
        if ((numbers < 0) | (numbers >= 2**32) | (numbers != numbers.round())).any():
            raise InputError("seeds must be whole numbers: 1 or more for a class, and 0 elsewhere")
        if not 2 <= len(numbers) <= MOST_CLASSES:
            raise InputError(
                f"the seeds name {len(numbers)} classes: scribble on 2 to {MOST_CLASSES}, "
                "each with its own number, and leave the rest 0"
            )
        drawn = drawn[scene.box] if scene.inside is None else drawn[scene.box] & scene.inside
        classes = np.zeros(drawn.shape, np.uint8)
        classes[drawn] = np.searchsorted(numbers, values[scene.box][drawn]) + 1
        lost = numbers[np.bincount(classes[drawn], minlength=len(numbers) + 1)[1:] == 0]
        if len(lost):
            raise InputError(
                f"every seed of class {lost[0]:.0f} is masked: draw it inside the mask"
            )
        return cls(numbers.astype(np.min_scalar_type(int(numbers[-1]))), classes)
