"""An input without its stripes, and what was found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from .._core.arrays import Array, is_dask, is_lazy, namespace
from .._core.volume import Volume
from .removal import floating

if TYPE_CHECKING:
    from .view import StripeView


@dataclass(frozen=True, eq=False, repr=False)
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

    image: Array
    _volume: Volume = field(repr=False)
    kind: Literal["lines", "rings"] | None = None
    direction: tuple[float, ...] | None = None
    centre: tuple[float, float] | None = None
    axis: int | None = None
    multiplicative: bool = False
    dead_lines: int = 0

    def removed(self) -> Array:
        """The input less `image`, in floating point. It is lazy if they are."""
        return difference(self._volume.data, self.image)

    def _view(self) -> StripeView:
        from .view import StripeView

        return StripeView(self, self._volume, self.image)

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
