"""An input beside a corrected copy of it, and their difference."""

from dataclasses import replace

from .._core.arrays import Array
from .._core.volume import Volume
from .colours import GREY
from .crops import Sought
from .gallery import Gallery, Panel
from .layers import INPUT_UNITS, Layer


def compared(volume: Volume, corrected: Array, title: str) -> Gallery:
    """The panels of the input, of `corrected` under that `title`, and of what it has lost."""
    gallery = Gallery.of(volume, maps=6 if volume.channels == 3 else 2)
    before, after = map(gallery.sampler.values, (volume.data, corrected))
    own, lost = gallery.grey(after), gallery.signed(before - after, INPUT_UNITS, ramp=GREY)
    views: dict[str, Layer] = {
        "the input's contrast": replace(own, low=gallery.input.low, high=gallery.input.high),
        "its own contrast": own,
    }
    gallery.panels += [Panel(title, "", views), Panel("Removed", "", {"": lost})]
    if lost.spread.reach:
        gallery.sought = Sought("Most removed", lost, greatest=True)
    return gallery
