"""The Orient widget."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, Widget
from napari.layers import Layer

from ..image import Image
from ..orientation.api import orient
from ..report.angles import direction_colours
from .job import JobWidget, NewLayer, Outcome, Work
from .layers import browsable, limits, painted

_VECTORS = 20_000  # places, at most
_CLOSEST = 6  # voxels between them
_COUNTS = 0.25  # the least weight of a voxel that is given one


class OrientWidget(JobWidget):
    """Adds the directions of an image layer as colours and as vectors, and its other maps."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Orient")

    def fields(self) -> Sequence[Widget]:
        scale = "The sigma of the finest gradient, in the layer's unit. At 0 it is found."
        return [
            ComboBox(name="of", label="show", choices=["axis", "normal"]),
            FloatSpinBox(name="scale", min=0, max=1e6, step=0.001, tooltip=scale),
            CheckBox(name="crossings", tooltip="In 2D, tell apart two families that cross."),
            self.labels_field("where", "Count only where this layer is painted."),
        ]

    def work(self, layer: Layer) -> Work:
        flags = self.form.asdict()
        where, of = painted(flags["where"], layer), flags["of"]

        def run(image: Image, mask: Any) -> Outcome:
            field = orient(image, flags["scale"] or None, flags["crossings"], mask=mask)
            maps = field._maps()
            hues = direction_colours(list(getattr(field, of)))
            rgb = np.stack(
                [(255 * hue * field.coherence**0.5).astype(np.uint8) for hue in hues], -1
            )
            rgb, *found = browsable([rgb, *maps.values()])
            maps = dict(zip(maps, found, strict=True))
            view = field._view(maps, where, of)
            hidden = {"rgb": False, "visible": False, "colormap": "magma"}
            layers: list[NewLayer] = [
                (
                    maps[name],
                    {"name": name, "contrast_limits": limits(maps[name]), **hidden},
                    "image",
                )
                for name in ("wavelength", "coherence")
            ]
            layers.append((rgb, {"name": "colours", "rgb": True, "opacity": 0.6}, "image"))
            return view.table, [*layers, _vectors(maps, of, np.array(view.volume.spacing))]

        return run


def _vectors(maps: Mapping[str, Any], of: str, spacing: np.ndarray) -> NewLayer:
    """Strokes on a regular grid, in voxels, each centred on its place."""
    shape = np.array(maps["weight"].shape)
    extents = (shape * spacing)[shape > 1]
    gap = max((math.prod(extents) / _VECTORS) ** (1 / len(extents)), _CLOSEST * spacing.min())
    steps = np.ceil(gap / spacing).astype(int)
    starts = np.minimum(steps, shape) // 2
    grid = tuple(map(slice, starts.tolist(), shape.tolist(), steps.tolist(), strict=True))
    counts = np.asarray(maps["weight"][grid]) > _COUNTS
    places, strokes = np.argwhere(counts) * steps + starts, []
    for name in of, "second":
        parts = [np.asarray(m[grid])[counts] for key, m in maps.items() if key.startswith(name)]
        if parts and name == "second" and of == "axis":
            a, b = np.flatnonzero(shape > 1)
            parts[a], parts[b] = -parts[b], parts[a]
        if parts:
            lines = 0.9 * gap * np.stack(parts, axis=1) / spacing
            strokes.append(np.stack([places - lines / 2, lines], 1)[np.isfinite(lines).all(1)])
    look = {"vector_style": "line", "edge_color": "white", "edge_width": float(steps.min()) / 10}
    return np.concatenate(strokes), {"name": "vectors", "ndim": len(shape), **look}, "vectors"
