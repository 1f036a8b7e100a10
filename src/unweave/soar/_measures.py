"""What is said of a motion in tables, and the maps and pictures of its strain."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, as_array, to_host
from .._core.volume import Volume, unmasked
from ..report.page import Table

_SAMPLE = 1 << 21  # voxels
SURE = 0.5
"""The confidence from which a voxel counts as well determined."""
_LEAST_RANGE = 1e-3  # of strain in a picture: an even strain should look even


@dataclass(frozen=True)
class Measures:
    """Those of one motion. Of a large one, evenly spread voxels are taken."""

    moves: dict[str, list[float]]
    """The 1st, 50th and 99th percentiles along each axis, within the mask."""
    sure: float
    """The share of the voxels whose confidence is 0.5 or more."""
    means: dict[str, float]
    """Of each map of strain, over those voxels. NaN if there is none."""
    ranges: dict[str, tuple[float, float]]
    """The values between which each of those is shown."""

    @classmethod
    def of(
        cls, first: Volume, flow: Sequence[Array], confidence: Array, strain: Mapping[str, Array]
    ) -> Measures:
        step = math.ceil((first.voxels / _SAMPLE) ** (1 / first.ndim))
        grid = tuple(slice(0, length, step) for length in first.shape)

        def sampled(values: Any) -> np.ndarray:
            return to_host(as_array(unmasked(values[grid])))

        mask, sure = first.part(grid).on_host().mask, sampled(confidence) >= SURE
        inside = mask if mask is not None and mask.any() else np.ones_like(sure)
        moves = {
            axis: np.percentile(sampled(each)[inside], [1, 50, 99]).tolist()
            for axis, each in zip(axis_names(first.ndim), flow, strict=True)
        }
        means, ranges = {}, {}
        for name, each in strain.items():
            values = sampled(each)[sure]
            means[name] = float(values.mean(dtype=float)) if values.size else math.nan
            low, high = np.percentile(values if values.size else 0, [1, 99]).tolist()
            margin = max(_LEAST_RANGE - (high - low), 0) / 2
            ranges[name] = low - margin, high + margin
        return cls(moves, float(sure[inside].mean()), means, ranges)


def axis_names(ndim: int) -> str:
    return "zyx"[-ndim:]


def strain_names(ndim: int) -> list[str]:
    """Those of the upper triangle, row by row, and of the principal values from the greatest."""
    pairs = itertools.combinations_with_replacement(axis_names(ndim), 2)
    return [f"strain-{i}{j}" for i, j in pairs] + [f"principal-{k + 1}" for k in range(ndim)]


def series_table(names: Sequence[str], series: Sequence[Measures]) -> Table:
    """A row for each later frame: its median moves, or its mean strain if that was worked out."""
    first, rows = series[0], []
    parts = [name for name in first.means if name.startswith("strain-")]
    for name, each in zip(names, series, strict=True):
        moves = [f"{middle:.2f}" for _, middle, _ in each.moves.values()]
        rows.append([name, f"{each.sure:.0%}", *([f"{each.means[p]:.5f}" for p in parts] or moves)])
    title = "Mean strain where the motion is well determined" if parts else "Median move in voxels"
    columns = [name.removeprefix("strain-") for name in parts] or list(first.moves)
    return Table(title, ["frame", "well determined", *columns], rows)
