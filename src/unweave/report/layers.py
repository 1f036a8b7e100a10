"""What is kept of a map, and how it is coloured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._core.boxes import Box
from . import wording
from .coding import Coding, Spread
from .colours import MASKED, rgb

INPUT_UNITS = "input's units"


@dataclass(eq=False)
class Raster:
    """A map's slices as codes, with channels last. The code 0 is for what is masked."""

    stacks: list[np.ndarray]
    """For each plane, ordered ``slice, down, right, channel``."""
    read: Callable[[Box], np.ndarray] | None
    """Gives the codes of a box. It holds on to the map, so it is dropped once there are `crops`."""
    coding: Coding | None = None
    """None for labels."""
    crops: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Key:
    """A colour bar of `colours` with `ticks` from 0 to 1 along it, or else named `swatches`."""

    colours: np.ndarray | None = None
    ticks: Sequence[tuple[float, str]] = ()
    swatches: Sequence[tuple[str, str]] = ()
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Shades:
    """Numbers, drawn from `low` to `high` in a `ramp` of 256 colours. Three channels are RGB."""

    raster: Raster
    spread: Spread
    low: float
    high: float
    ramp: np.ndarray
    unit: str = ""
    remark: str = ""

    @property
    def key(self) -> Key:
        """Its ends say if values lie beyond them."""
        low, high = self.low, self.high
        if not low < high:
            return Key(caption=f"all {low:.15g}")
        first, middle, last = wording.numbers([low, (low + high) / 2, high])
        slack = (high - low) / 512
        first = "≤ " * (self.spread.least < low - slack) + first
        last = "≥ " * (self.spread.most > high + slack) + "+" * (low < 0 < high) + last
        inner = (low / (low - high), "0") if low < 0 < high else (0.5, middle)
        caption = self.unit or "no unit"
        caption += ", in each of red, green and blue" * (self.raster.stacks[0].shape[-1] == 3)
        return Key(self.ramp, [(0, first), inner, (1, last)], caption=caption)

    def values(self, codes: np.ndarray) -> np.ndarray:
        assert self.raster.coding is not None
        return self.raster.coding.values(codes)

    def painted(self, codes: np.ndarray) -> np.ndarray:
        """Red, green and blue from 0 to 255."""
        shares = (self.values(codes) - self.low) / (self.high - self.low or 1)
        levels = np.rint(255 * np.nan_to_num(shares).clip(0, 1)).astype(np.uint8)
        colours = levels if codes.shape[-1] == 3 else self.ramp.take(levels[..., 0], axis=0)
        colours[codes[..., 0] == 0] = rgb([MASKED])
        return colours


@dataclass(frozen=True, eq=False)
class Classes:
    """Labels. The code 1 has the first of the `names`, and of the `palette`, which repeats."""

    raster: Raster
    names: Sequence[str]
    palette: np.ndarray
    key: Key
    none: str = "none"
    """The name of the code 0, which is clear."""
    exact: bool = True
    """False if the names are rounded measurements."""

    def painted(self, codes: np.ndarray) -> np.ndarray:
        """Red, green and blue from 0 to 255."""
        return self.palette[(codes[..., 0].astype(int) - 1) % len(self.palette)]


type Layer = Shades | Classes
