"""Colours that readers with any kind of colour blindness can tell apart."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor

# Okabe and Ito's, less black.
_HUES = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")
NEUTRAL = "#9aa0a8"
TINT = _HUES[5]
MASKED = "#425c68"
"""In none of the ramps."""


def rgb(colours: Sequence[str]) -> np.ndarray:
    """A row of red, green and blue for each."""
    return np.array(list(map(ImageColor.getrgb, colours)), np.uint8)


def _ramp(*stops: str) -> np.ndarray:
    """The colour of each of 256 levels of a map."""
    places = np.linspace(0, len(stops) - 1, 256)
    channels = [np.interp(places, range(len(stops)), channel) for channel in rgb(stops).T]
    return np.rint(np.stack(channels, axis=1)).astype(np.uint8)


GREY = _ramp("#000", "#fff")
HEAT = _ramp("#05061a", "#33206e", "#8a2f7c", "#d9594c", "#f8a93a", "#fdf6b8")  # ever lighter
DIVERGING = _ramp("#123f85", "#4f9bd0", "#f6f6f4", "#e5825a", "#8c1420")


def colour(index: int) -> str:
    """Of the pattern or class `index`, from 0. After seven the hues return, darker or lighter."""
    turn, hue = divmod(index, len(_HUES))
    toward, by = 0 if turn % 2 else 255, 1 - 0.55 ** ((turn + 1) // 2)
    parts = (round(part + by * (toward - part)) for part in ImageColor.getrgb(_HUES[hue]))
    return "#" + bytes(parts).hex()
