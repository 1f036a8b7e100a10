"""The Motion widget."""

import math
from collections.abc import Sequence
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Widget
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from ..blocks.graph import stacked
from ..errors import InputError
from ..image import Image
from ..soar._measures import SURE, Measures, axis_names, series_table, strain_names
from ..soar._motion import follow
from ..soar._scans import volumes_of
from ..soar._strain import strain_maps
from .job import JobWidget, NewLayer, Outcome, Work
from .layers import browsable, image_of, limits

_ARROWS = {2: 1000, 3: 8000}  # places, at most


class MotionWidget(JobWidget):
    """Adds the motion from an image layer to a later one as arrows and maps, and its strain."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Follow")

    def fields(self) -> Sequence[Widget]:
        fields = [("automatic", None), ("smooth", "smooth"), ("piecewise", "piecewise")]
        return [
            ComboBox(name="later", label="later frame", choices=lambda _: self._layers(ImageLayer)),
            ComboBox(name="field", choices=fields, tooltip="Whether the motion may jump."),
            CheckBox(name="strain", value=True),
            CheckBox(name="remove_rigid", tooltip="Take the turn and the shift out of the flow."),
        ]

    def work(self, layer: Layer) -> Work:
        flags = self.form.asdict()
        if flags["later"] is layer:
            raise InputError("choose another image layer as the later frame")
        later, name = image_of(flags["later"]), flags["later"].name

        def run(image: Image, mask: Any) -> Outcome:
            first, _ = volumes = volumes_of([image, later], [mask, None], None)
            flow, sure = next(follow(volumes, None, flags["field"], 1, flags["remove_rigid"], 2))
            sure, *flow = browsable([sure, *(flow[axis] for axis in range(first.ndim))])
            strain = {}
            if flags["strain"]:
                found = browsable(strain_maps(stacked(flow), first, None)[1])
                strain = dict(zip(strain_names(first.ndim), found, strict=True))
            measures = Measures.of(first, flow, sure, strain)
            moves = zip(axis_names(first.ndim), flow, strict=True)
            layers = [_map("confidence", sure, (0, 1))]
            layers += [_map(f"flow-{axis}", each, limits(each)) for axis, each in moves]
            layers += [_map(key, each, measures.ranges[key]) for key, each in strain.items()]
            return series_table([name], [measures]), [*layers, _arrows(flow, sure)]

        return run


def _map(name: str, values: Any, shown: tuple[float, float]) -> NewLayer:
    look = {"rgb": False, "colormap": "viridis", "opacity": 0.7, "visible": name == "principal-1"}
    return values, {"name": name, "contrast_limits": shown, **look}, "image"


def _arrows(flow: Sequence[Any], confidence: Any) -> NewLayer:
    """The moves on a regular grid, where they are well determined. The longest spans one gap."""
    shape = confidence.shape
    axes = sum(length > 1 for length in shape)
    gap = max(math.ceil((math.prod(shape) / _ARROWS[axes]) ** (1 / axes)), 4)
    starts = np.minimum(gap, shape) // 2
    grid = tuple(slice(int(start), n, gap) for start, n in zip(starts, shape, strict=True))
    sure = np.asarray(confidence[grid]) >= SURE
    moves = np.stack([np.asarray(each[grid])[sure] for each in flow], axis=1)
    length = gap / max(float(np.linalg.norm(moves, axis=1).max(initial=0)), 0.1)
    look = {
        "length": length,
        "edge_color": "white",
        "edge_width": gap / 12,
        "vector_style": "arrow",
    }
    data = np.stack([np.argwhere(sure) * gap + starts, moves], axis=1)
    return data, {"name": "moves", "ndim": len(shape), **look}, "vectors"
