"""The strip of text and scale bar that an electron microscope puts at the foot of a picture."""

import numpy as np

from ..screening import bars
from ._contents import Contents


def mask(contents: Contents, rows: int | None) -> None:
    """Mask the last `rows` of `contents`. If they are None, the bar is sought in the pixels."""
    axes, height = contents.axes, contents.data.shape[contents.axes.index("y")]
    if rows is None:
        foot = {"y": slice(int((1 - bars.SOUGHT) * height), None), "x": slice(None)}
        rows = bars.rows(contents.data[tuple(foot.get(axis, 0) for axis in axes)], height)
    if 0 < rows < height:
        inside = np.arange(height) < height - rows
        contents.mask = inside.reshape([-1 if axis == "y" else 1 for axis in axes])
        contents.notes.append(
            f"Its last {rows} rows are the microscope's info bar, and are masked."
        )
