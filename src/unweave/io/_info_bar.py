"""The strip of text and scale bar that an electron microscope puts at the foot of a picture."""

import numpy as np

from ._contents import Contents

_SOUGHT, _THINNEST, _MARGIN = 0.3, 0.02, 0.05  # of the picture's height
_RULED, _LETTERED = 0.9, 0.5  # of a row's pixels equal their neighbour: at an edge, and in text
_EDGE = 0.2  # of a row's pixels change at the bar's top, at the least


def mask(contents: Contents, rows: int | None) -> None:
    """Mask the last `rows` of `contents`. If they are None, the bar is sought in the pixels."""
    axes, height = contents.axes, contents.data.shape[contents.axes.index("y")]
    if rows is None:
        foot = {"y": slice(int((1 - _SOUGHT) * height), None), "x": slice(None)}
        rows = _drawn(contents.data[tuple(foot.get(axis, 0) for axis in axes)], height)
    if 0 < rows < height:
        inside = np.arange(height) < height - rows
        contents.mask = inside.reshape([-1 if axis == "y" else 1 for axis in axes])
        contents.notes.append(
            f"Its last {rows} rows are the microscope's info bar, and are masked."
        )


def _drawn(foot: np.ndarray, height: int) -> int:
    """The rows from the top of a bar down, or 0.

    A specimen has noise, and a bar is flat but for its text. So it is a run of flat rows that
    starts at a straight edge, has text, and ends near the foot.
    """
    flat = (foot[:, 1:] == foot[:, :-1]).mean(axis=1)
    edges = ((foot[1:] != foot[:-1]).mean(axis=1) > _EDGE) & (flat[1:] > _RULED)
    for top in (np.flatnonzero(edges) + 1).tolist():
        end = top + int(np.argmin(np.append(flat[top:], 0) > _LETTERED))
        low = end - top >= _THINNEST * height and len(foot) - end <= _MARGIN * height
        if low and flat[top:end].min() < 1 - 8 / foot.shape[1]:  # more strokes than a frame has
            return len(foot) - top
    return 0
