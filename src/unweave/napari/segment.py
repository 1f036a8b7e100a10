"""The Segment widget."""

from collections.abc import Sequence
from typing import Any

import napari
from magicgui.widgets import ComboBox, Widget
from napari.layers import Layer
from napari.utils import DirectLabelColormap

from ..image import Image
from ..report.colours import NEUTRAL, colour
from ..segmentation.api import segment
from ..segmentation.seeds import MOST_CLASSES
from .job import JobWidget, Outcome, Work
from .layers import browsable, painted


class SegmentWidget(JobWidget):
    """Adds the labels of an image layer, and their confidence."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Segment")

    def fields(self) -> Sequence[Widget]:
        return [
            self.count_field("classes", MOST_CLASSES),
            ComboBox(name="by", choices=["auto", "texture", "phase"]),
            self.labels_field("seeds", "A labels layer with a scribble on each class."),
        ]

    def work(self, layer: Layer) -> Work:
        flags = self.form.asdict()
        seeds = painted(flags["seeds"], layer)

        def run(image: Image, mask: Any) -> Outcome:
            result = segment(image, flags["classes"], flags["by"], seeds=seeds, mask=mask)
            colours = {int(number): colour(i) for i, number in enumerate(result.model.numbers)}
            colormap = DirectLabelColormap(color_dict={0: "transparent", None: NEUTRAL} | colours)
            hidden = {"visible": False, "colormap": "magma", "contrast_limits": (0, 1)}
            confidence, labels = browsable([result.confidence, result.labels])
            return result._view().table, [
                (confidence, {"name": "confidence", "rgb": False, **hidden}, "image"),
                (labels, {"name": "labels", "colormap": colormap, "opacity": 0.5}, "labels"),
            ]

        return run
