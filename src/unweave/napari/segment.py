"""The Segment widget."""

from collections.abc import Sequence
from typing import Any

import napari
from magicgui.widgets import CheckBox, ComboBox, LineEdit, Widget
from napari.layers import Layer
from napari.utils import DirectLabelColormap

from ..errors import InputError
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
            LineEdit(name="thresholds", tooltip="Grey values between phases, such as 60, 110."),
            self.labels_field("seeds", "A labels layer with a scribble on each class."),
            CheckBox(name="keep_padding", text="keep the air, a tube or a frame"),
            CheckBox(name="keep_shading", text="keep the shading"),
        ]

    def work(self, layer: Layer) -> Work:
        flags = self.form.asdict()
        seeds = painted(flags["seeds"], layer)
        options = {name: flags[name] for name in ("keep_padding", "keep_shading")}
        try:
            greys = [float(text) for text in flags["thresholds"].replace(",", " ").split()]
        except ValueError:
            raise InputError("thresholds are numbers, with commas between them") from None
        options |= {"seeds": seeds, "thresholds": greys or None}

        def run(image: Image, mask: Any) -> Outcome:
            result = segment(image, flags["classes"], flags["by"], mask=mask, **options)
            colours = {int(number): colour(i) for i, number in enumerate(result.model.numbers)}
            colormap = DirectLabelColormap(color_dict={0: "transparent", None: NEUTRAL} | colours)
            hidden = {"visible": False, "colormap": "magma", "contrast_limits": (0, 1)}
            confidence, labels = browsable([result.confidence, result.labels])
            return result._view().table, [
                (confidence, {"name": "confidence", "rgb": False, **hidden}, "image"),
                (labels, {"name": "labels", "colormap": colormap, "opacity": 0.5}, "labels"),
            ]

        return run
