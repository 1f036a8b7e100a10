"""The Decompose widget."""

from collections.abc import Sequence
from typing import Any

import napari
from magicgui.widgets import CheckBox, ComboBox, Widget
from napari.layers import Layer
from napari.utils import Colormap

from .._core.progress import track
from ..distances import NAMES
from ..image import Image
from ..patterns.api import decompose
from ..report.colours import colour
from .job import JobWidget, NewLayer, Outcome, Work
from .layers import browsable, limits


class DecomposeWidget(JobWidget):
    """Adds a layer for each pattern of an image layer."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Decompose")

    def fields(self) -> Sequence[Widget]:
        return [
            self.count_field("patterns", 64),
            ComboBox(name="grouping", choices=["peaks", "paper"]),
            ComboBox(name="distance", choices=NAMES, value="correlation"),
            CheckBox(name="layers", text="add layers and the residual too"),
        ]

    def work(self, layer: Layer) -> Work:
        flags, rgb = self.form.asdict(), layer.rgb
        options = {name: flags[name] for name in ("grouping", "distance")}

        def signed(name: str, values: Any) -> NewLayer:
            [grey] = browsable([values[..., :3].mean(-1) if rgb else values])
            shown = {"name": name, "visible": False, "rgb": False, "contrast_limits": limits(grey)}
            return grey, shown, "image"

        def run(image: Image, mask: Any) -> Outcome:
            found = decompose(image, flags["patterns"], mask=mask, **options)
            maps: list[NewLayer] = []
            layers = [signed("residual", found.residual())] if flags["layers"] else []
            for index, pattern in enumerate(track(found.patterns, "Mapping the patterns")):
                [energy] = browsable([pattern.energy()])
                shown = {
                    "name": f"pattern {index + 1}",
                    "rgb": False,
                    "colormap": Colormap(["black", colour(index)], name=f"pattern {index + 1}"),
                    "contrast_limits": (0, limits(energy)[1]),
                    "blending": "additive",
                    "opacity": 0.7,
                }
                maps.append((energy, shown, "image"))
                if flags["layers"]:
                    layers.append(signed(f"layer {index + 1}", pattern.layer()))
            return found._view().table, maps + layers

        return run
