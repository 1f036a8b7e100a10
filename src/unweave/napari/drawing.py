"""What is kept from one stroke to the next."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import napari
import numpy as np
from napari.layers import Labels, Layer

from .._core.arrays import is_lazy
from ..image import Image
from ..segmentation.api import Sketch


class Drawing:
    """A layer of `seeds` on a `source` image, with its features and the layers of its results."""

    def __init__(
        self, source: Layer, seeds: Layer, options: dict[str, Any], changed: Callable[..., None]
    ) -> None:
        self.source, self.seeds, self._options = source, seeds, options
        self.shown: dict[str, Layer] = {}
        self.seen: Any = None
        """The seeds of the last run."""
        self._kept: tuple[Image, Any, Sketch] | None = None
        for event in (seeds.events.paint, seeds.events.set_data):  # undoing emits only the second
            event.connect(changed)

    def is_on(self, source: Layer, seeds: Layer, options: dict[str, Any]) -> bool:
        return (source, seeds, options) == (self.source, self.seeds, self._options)

    def has_changed(self) -> bool:
        """Since the last run. Lazy seeds are not read to find that out."""
        return not is_lazy(self.seen) and not np.array_equal(self.seeds.data, self.seen)

    def sketch(self, image: Image, mask: Any) -> Sketch:
        """The last one, unless the image, its voxel size or the mask is another."""
        if not (self._kept and _same(image, self._kept[0]) and _equal(mask, self._kept[1])):
            self._kept = None
            values = image.data if is_lazy(image.data) else np.array(image.data)  # it may be edited
            image = replace(image, data=values)
            self._kept = image, mask, Sketch(image, mask=mask, **self._options)
        return self._kept[2]

    def show(self, name: str, layer: Layer) -> None:
        """Have later results replace the data of `layer`, until the user paints on it."""

        def let_go(_event: object) -> None:
            if self.shown.get(name) is layer:
                del self.shown[name]

        self.shown[name] = layer
        if isinstance(layer, Labels):
            layer.events.paint.connect(let_go)

    def bring_forward(self, viewer: napari.Viewer, mode: str) -> None:
        """Leave the seeds on top and selected, in their `mode`, so that the next stroke goes on."""
        if self.seeds in (layers := viewer.layers):
            layers.move(layers.index(self.seeds), len(layers))
            layers.selection.active, self.seeds.mode = self.seeds, mode


def _same(one: Image, other: Image) -> bool:
    return (one.spacing, one.unit) == (other.spacing, other.unit) and _equal(one.data, other.data)


def _equal(one: Any, other: Any) -> bool:
    if any(each is None or is_lazy(each) for each in (one, other)):
        return one is other
    return bool(np.array_equal(one, other, equal_nan=True))
