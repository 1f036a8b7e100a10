"""Sums along stripes, to which each block adds its part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.boxes import Box


@dataclass(frozen=True, eq=False)
class Sums:
    """What some voxels add to a part `box` of a profile: on the host, a map for each quantity."""

    box: Box
    maps: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[Sums | None]) -> Sums | None:
        """The `parts` added up."""
        known = [part for part in parts if part is not None]
        if not known:
            return None
        box = tuple(
            slice(min(run.start for run in runs), max(run.stop for run in runs))
            for runs in zip(*(part.box for part in known), strict=True)
        )
        return cls(box, sum_into(box, known))


def sum_into(box: Box, parts: Sequence[Sums]) -> np.ndarray:
    maps = np.zeros((len(parts[0].maps), *(run.stop - run.start for run in box)), np.float32)
    for part in parts:
        pairs = zip(part.box, box, strict=True)
        maps[:, *(slice(p.start - b.start, p.stop - b.start) for p, b in pairs)] += part.maps
    return maps
