"""A sample of a large image is itself an image: tiles of one shape, laid in a row."""

from collections.abc import Sequence
from typing import NamedTuple

from .._core.boxes import Box


class Tiles(NamedTuple):
    axis: int = 0
    """Along which they are laid."""
    shares: tuple[float, ...] = (1.0,)
    """How much of the large image each stands for. They add up to 1."""

    def boxes(self, shape: Sequence[int]) -> list[Box]:
        """Where each lies in a row of `shape`."""
        length = shape[self.axis] // len(self.shares)
        return [
            tuple(
                slice(at, at + length) if a == self.axis else slice(0, n)
                for a, n in enumerate(shape)
            )
            for at in range(0, shape[self.axis], length)
        ]

    def shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """That of one, in a row of `shape`."""
        return tuple(part.stop for part in self.boxes(shape)[0])


WHOLE = Tiles()
