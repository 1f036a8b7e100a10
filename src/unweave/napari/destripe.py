"""The Destripe widget."""

from collections.abc import Sequence
from typing import Any

import napari
from magicgui.widgets import ComboBox, FloatSpinBox, Widget
from napari.layers import Layer

from ..image import Image
from ..stripes.api import destripe
from .job import JobWidget, Outcome, Work
from .layers import browsable, limits

_STRIPES: dict[str, dict[str, Any]] = {
    "automatic": {},
    "lines": {"kind": "lines"},
    "vertical lines": {"direction": (0, 1)},
    "horizontal lines": {"direction": (1, 0)},
    "rings": {"kind": "rings"},
}


class DestripeWidget(JobWidget):
    """Adds an image layer without its stripes, and what was taken out of it."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Destripe")

    def fields(self) -> Sequence[Widget]:
        effects = [("automatic", None), ("additive", False), ("multiplicative", True)]
        hint = "Below 1 leaves some of the stripes. Above 1 takes fainter ones too."
        return [
            ComboBox(name="stripes", choices=list(_STRIPES)),
            ComboBox(name="effect", choices=effects),
            FloatSpinBox(name="strength", value=1.0, min=0.1, max=10.0, step=0.1, tooltip=hint),
        ]

    def work(self, layer: Layer) -> Work:
        flags, rgb = self.form.asdict(), layer.rgb
        options: dict[str, Any] = {"multiplicative": flags["effect"], "strength": flags["strength"]}
        options |= _STRIPES[flags["stripes"]]
        like = {name: getattr(layer, name) for name in ("contrast_limits", "gamma", "rgb")}
        like |= {} if rgb else {"colormap": layer.colormap}

        def run(image: Image, mask: Any) -> Outcome:
            found = destripe(image, mask=mask, **options)
            if found.kind is None:
                return found._view().table, []
            removed = found.removed()
            clean, removed = browsable([found.image, removed[..., :3].mean(-1) if rgb else removed])
            reach = max(map(abs, limits(removed)))
            hidden = {"visible": False, "rgb": False, "contrast_limits": (-reach, reach)}
            return found._view().table, [
                (removed, {"name": "stripes", **hidden}, "image"),
                (clean, {"name": "destriped copy", **like}, "image"),
            ]

        return run
