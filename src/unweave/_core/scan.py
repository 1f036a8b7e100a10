"""An input, or a part of one, in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array, namespace, to_host
from .boxes import Box


@dataclass(frozen=True, eq=False)
class Scan:
    """A checked input. Its values may be the caller's own, and are never changed."""

    data: Array
    """Ordered ``channel, (z,) y, x``: a grey image has one channel."""
    mask: Array | None
    """True in the mask and where no channel is NaN. None if that is everywhere."""
    spacing: tuple[float, ...]
    """Ones where none was given."""
    calibrated: bool
    """Whether a spacing was given."""
    unit: str | None
    channel_axis: int | None
    """Where the caller's array has its channels."""
    original: Array | None = None
    """The caller's values, if `data` is not those."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def empty(self) -> bool:
        """Whether no voxel is inside, which only a block can be."""
        return self.mask is not None and not namespace(self.mask).any(self.mask)

    def part(self, box: Box) -> Scan:
        mask = None if self.mask is None else self.mask[box]
        return replace(self, data=self.data[(..., *box)], mask=mask, original=None)

    def on_host(self) -> Scan:
        """The same scan as NumPy arrays."""
        mask = None if self.mask is None else to_host(self.mask)
        return replace(self, data=to_host(self.data), mask=mask, original=None)

    @staticmethod
    def joined(tiles: Sequence[Scan], axis: int) -> Scan:
        """One scan of `tiles` on the host, in a row along `axis`. It has a mask in any case."""
        masks = [np.ones(t.shape, bool) if t.mask is None else t.mask for t in tiles]
        data = np.concatenate([tile.data for tile in tiles], axis + 1)
        return replace(tiles[0], data=data, mask=np.concatenate(masks, axis))

    @property
    def unscreened(self) -> Array:
        """The caller's values, of a scan that is no part of another."""
        return self.data if self.original is None else self.original

    def like_input(self, channels: Array) -> Array:
        """An array ordered as `data` is, put in the order of the caller's."""
        if self.channel_axis is None:
            return channels[0, ...]
        return namespace(channels).moveaxis(channels, 0, self.channel_axis)
