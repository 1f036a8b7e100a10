"""An input without its stripes, and what was found."""

from .._core.arrays import Array, is_dask, is_lazy
from .._core.volume import Volume
from .finding import Finding
from .removal import floating
from .view import StripeView


class Destriped:
    """What `destripe` gives.

    Attributes
    ----------
    image
        The input without its stripes, in its shape, dtype and library. Integers are rounded and
        clipped. It is a Dask array if the input is lazy.
    kind
        ``"lines"`` or ``"rings"``, or None if it found neither and left the image alone.
    direction
        For lines, their normal: a unit vector in physical space, in array-axis order.
    centre
        For rings, their centre in a slice, in pixels and in array-axis order.
    axis
        For a volume, the axis along which its slices were taken.
    multiplicative
        Whether the stripes multiply the image, in any channel. Otherwise they add to it.
    dead_lines
        How many rows and columns were filled from those beside them, over all slices and channels.

    Examples
    --------
    >>> print(unweave.destripe(data.camera()))
    <Destriped (512, 512): no stripes were found, and the image is unchanged>
    """

    def __init__(self, image: Array, volume: Volume, found: Finding) -> None:
        self.image, self._volume, self._found = image, volume, found
        self.kind, self.direction, self.centre = found.kind, found.direction, found.centre
        self.axis, self.multiplicative = found.axis, found.multiplicative
        self.dead_lines = found.dead_lines

    def removed(self) -> Array:
        """The input less `image`, in floating point. It is lazy if they are."""
        return difference(self._volume.data, self.image)

    def _view(self) -> StripeView:
        return StripeView(self._found, self._volume, self.image)

    def __repr__(self) -> str:
        return f"<Destriped {self._volume.shape}: {self._view().table.title}>"

    def _repr_html_(self) -> str | None:
        return None if self._volume.lazy else self._view().cell()


def difference(before: Array, after: Array) -> Array:
    """In float32, or in float64 if that would round them."""
    if not is_lazy(after):
        return floating(before) - floating(after)
    import dask.array as da

    chunks = after.chunks if is_dask(after) else "auto"
    before, after = (a if is_dask(a) else da.from_array(a, chunks) for a in (before, after))
    return before.map_blocks(floating) - after.map_blocks(floating)
