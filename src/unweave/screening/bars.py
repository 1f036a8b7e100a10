"""The strip of text and scale bar that a microscope draws along one side of a picture."""

import itertools

import numpy as np

from .._core.boxes import Box
from .._core.volume import Volume

SOUGHT = 0.3  # of the picture's height
_THINNEST, _MARGIN = 0.02, 0.05  # the same
_RULED, _LETTERED = 0.9, 0.5  # of a row's pixels equal their neighbour: at an edge, and in text
_EDGE = 0.2  # of a row's pixels change at the bar's top, at the least
_LARGEST = 2**26  # pixels: no camera's picture has more


def picture(volume: Volume) -> Box | None:
    """The box that leaves out the bar which the first slice of `volume` shows, if it shows one."""
    plane = volume.shape[-2:]
    if min(plane) < 64 or plane[0] * plane[1] > _LARGEST:
        return None

    def strip(axis: int, way: int, share: float) -> np.ndarray:
        """That share of the rows or columns, which ends at one side."""
        box, count = (
            [*[slice(0, 1)] * (volume.ndim - 2), *volume.box[-2:]],
            int(share * plane[axis]),
        )
        box[axis - 2] = slice(plane[axis] - count, plane[axis]) if way > 0 else slice(0, count)
        values = volume.part(tuple(box)).on_host().data[0]
        return np.moveaxis(values.reshape(values.shape[-2:]), axis, 0)[::way]

    for axis, way in itertools.product((0, 1), (1, -1)):
        if _flatness(strip(axis, way, _MARGIN + _THINNEST)).max() <= _LETTERED:
            continue
        foot, length = strip(axis, way, SOUGHT), plane[axis]
        count = rows(foot, length)
        above = foot[:-count][-8:]
        if count and _flatness(above).mean() < _RULED:  # else all is flat
            box = list(volume.box)
            box[axis - 2] = slice(0, length - count) if way > 0 else slice(count, length)
            return tuple(box)
    return None


def rows(foot: np.ndarray, height: int) -> int:
    """The rows from the top of a bar down, or 0.

    A specimen has noise, and a bar is flat but for its text. So it is a run of flat rows that
    starts at a straight edge, has text, and ends near the foot.
    """
    flat = _flatness(foot)
    edges = ((foot[1:] != foot[:-1]).mean(axis=1) > _EDGE) & (flat[1:] > _RULED)
    for top in (np.flatnonzero(edges) + 1).tolist():
        end = top + int(np.argmin(np.append(flat[top:], 0) > _LETTERED))
        low = end - top >= _THINNEST * height and len(foot) - end <= _MARGIN * height
        if low and flat[top:end].min() < 1 - 8 / foot.shape[1]:  # more strokes than a frame has
            return len(foot) - top
    return 0


def _flatness(lines: np.ndarray) -> np.ndarray:
    return (lines[:, 1:] == lines[:, :-1]).mean(axis=1)
