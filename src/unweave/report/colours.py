"""Colours that readers with any kind of colour blindness can tell apart."""

import numpy as np
from PIL import ImageColor

# Okabe and Ito's, less black.
_HUES = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")
_RAMP = ("#05061a", "#33206e", "#8a2f7c", "#d9594c", "#f8a93a", "#fdf6b8")  # ever lighter
NEUTRAL = "#9aa0a8"

HEAT = np.stack(
    [
        np.interp(np.linspace(0, len(_RAMP) - 1, 256), range(len(_RAMP)), channel)
        for channel in zip(*map(ImageColor.getrgb, _RAMP), strict=True)
    ],
    axis=1,
).astype(np.uint8)
"""The colour of each of 256 levels of a map."""


def colour(index: int) -> str:
    """Of the pattern or class `index`, from 0. After seven the hues return, darker or lighter."""
    turn, hue = divmod(index, len(_HUES))
    toward, by = 0 if turn % 2 else 255, 1 - 0.55 ** ((turn + 1) // 2)
    parts = (round(part + by * (toward - part)) for part in ImageColor.getrgb(_HUES[hue]))
    return "#" + bytes(parts).hex()
