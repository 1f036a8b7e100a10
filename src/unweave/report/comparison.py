"""An input beside a corrected copy of it, and their difference."""

from .._core.arrays import Array
from .._core.volume import Volume
from .gallery import Gallery, Panel, _frames, _range


def compared(volume: Volume, corrected: Array, title: str) -> Gallery:
    """The panels of the input, of `corrected` under that `title`, and of what it has lost."""
    gallery = Gallery.of(volume, maps=2)
    before, after = (gallery._stacks(a, volume.channel_axis) for a in (volume.data, corrected))
    lost = [a - b for a, b in zip(before, after, strict=True)]
    reach = max(map(abs, _range(lost))) or 1.0
    views = {
        "the input's contrast": _frames(after, *_range(before)),
        "its own contrast": _frames(after, *_range(after)),
    }
    note = f"dark at {-reach:+.3g}, light at {reach:+.3g}"
    gallery.panels += [
        Panel(title, "", views),
        Panel("Removed", note, {"": _frames(lost, -reach, reach)}),
    ]
    return gallery
