"""Directions as colours, and their key, rose, pole figure and profile as SVG."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .colours import HEAT, colour, rgb
from .layers import Key
from .templating import render

_RADIUS = 150
_POINTS = 400  # of a curve


def direction_colours(vector: Sequence[Any]) -> list[Any]:
    """Red, green and blue from 0 to 1, for unit vectors of either sign.

    In 2D the hue goes once round in half a turn. In 3D they are the sizes of x, y and z.
    """
    if len(vector) == 3:
        return [abs(part) for part in vector[::-1]]
    y, x = vector
    cosine, sine = x * x - y * y, -2 * x * y
    turns = (0, 2 * math.pi / 3, 4 * math.pi / 3)
    return [np.clip(0.5 + 0.7 * (cosine * math.cos(t) + sine * math.sin(t)), 0, 1) for t in turns]


def bar(ndim: int) -> Key:
    """The colours of directions, in brief."""
    if ndim == 3:
        axes = (_hue(0, 0), "along x"), (_hue(90, 0), "along y"), (_hue(0, 90), "along z")
        return Key(swatches=axes)
    ticks = [(angle / 180, f"{angle}°") for angle in range(0, 181, 60)]
    return Key(rgb(list(map(_hue, range(181)))), ticks, caption="anticlockwise from x")


def palette(angles: np.ndarray, rises: np.ndarray | None = None) -> np.ndarray:
    """Red, green and blue from 0 to 255 on a last axis, for directions in degrees."""
    vector = [-np.sin(np.radians(angles)), np.cos(np.radians(angles))]
    if rises is not None:
        vector = [np.sin(np.radians(rises)), *np.multiply(vector, np.cos(np.radians(rises)))]
    return np.rint(255 * np.stack(direction_colours(vector), axis=-1)).astype(np.uint8)


def key(ndim: int) -> str:
    """The colour of each direction."""
    if ndim == 2:
        return _disc("Key", [_sector(0.55, 1, a, 5, _hue(a)) for a in range(0, 360, 5)])
    cells = itertools.product(range(0, 91, 10), range(0, 360, 10))
    return _disc("Key", [_cell(e, a, 10, _hue(a, e)) for e, a in cells], hemisphere=True)


def rose(shares: np.ndarray) -> str:
    """Of bins that divide half a turn, the first centred on 0°."""
    width, lengths = 180 / len(shares), np.sqrt(np.tile(shares, 2) / shares.max())
    petals = [_sector(0, r, k * width, width, _hue(k * width)) for k, r in enumerate(lengths)]
    return _disc("Rose", petals)


def pole_figure(joint: np.ndarray) -> tuple[str, float]:
    """Of shares by elevation and angle; and its peak, in multiples of a uniform density."""
    bins = joint.shape[1]
    width, rises = 180 / bins, np.linspace(-90, 90, bins + 1)
    tops, bottoms = (np.sin(np.radians((rises + s * width / 2).clip(-90, 90))) for s in (1, -1))
    density = joint * 2 * bins / (tops - bottoms)[:, None]
    density[[0, -1]] = density[[0, -1]].mean()  # a pole has no angle
    density = np.hstack([density, density[::-1]])[rises >= 0]
    levels = (255 * density / density.max()).astype(int)
    every = max(1, bins // 60)  # finer cells would be too many to draw
    cells = [
        _cell(rise, k * width, every * width, "#" + HEAT[level].tobytes().hex())
        for rise, row in zip(rises[rises >= 0][::-every], levels[::-every], strict=True)
        for k, level in list(enumerate(row))[::every]
    ]
    return _disc("Pole figure", cells, hemisphere=True), float(density.max())


def profile(positions: np.ndarray, curves: Mapping[str, np.ndarray], label: str) -> str:
    """Curves from 0 to 1, broken where they are NaN."""
    end, lines = float(positions[-1]) or 1.0, []
    for index, (name, values) in enumerate(curves.items()):
        pairs = zip(positions, values, strict=True)
        points = list(pairs)[:: -(-len(values) // _POINTS)]
        runs = (run for known, run in itertools.groupby(points, lambda p: p[1] >= 0) if known)
        steps = ("L".join(f"{300 * x / end:.1f} {240 * (1 - y):.1f}" for x, y in r) for r in runs)
        lines.append((name, colour(index), "".join(f"M{step}h0" for step in steps)))
    return render("profile.svg", lines=lines, end=end, label=label)


@lru_cache(1024)  # every report draws the same keys
def _hue(angle: float, rise: float | None = None) -> str:
    return "#" + palette(np.array(angle), None if rise is None else np.array(rise)).tobytes().hex()


def _equal_area(rise: float) -> float:
    """The radius of an elevation, in Lambert's projection."""
    return math.sqrt(1 - math.sin(math.radians(min(max(rise, 0), 90))))


def _cell(rise: float, angle: float, width: float, fill: str) -> tuple[str, str]:
    return _sector(_equal_area(rise + width / 2), _equal_area(rise - width / 2), angle, width, fill)


def _sector(inner: float, outer: float, angle: float, width: float, fill: str) -> tuple[str, str]:
    """A part of a ring about `angle`, as a path with its colour."""
    a, b = math.radians(angle - width / 2), math.radians(angle + width / 2)
    near, far = _RADIUS * inner, _RADIUS * outer
    corners = (far, a), (far, b), (near, b), (near, a)
    p, q, r, s = (f"{d * math.cos(turn):.1f} {-d * math.sin(turn):.1f}" for d, turn in corners)
    return f"M{p}A{far:.1f} {far:.1f} 0 0 0 {q}L{r}A{near:.1f} {near:.1f} 0 0 1 {s}Z", fill


def _disc(title: str, sectors: Sequence[tuple[str, str]], hemisphere: bool = False) -> str:
    rings = [_RADIUS * _equal_area(rise) for rise in (0, 30, 60)[: 3 if hemisphere else 1]]
    turns = [(math.radians(angle), angle) for angle in range(0, 180, 30)]
    ticks = [(1.1 * _RADIUS * math.cos(t), -1.1 * _RADIUS * math.sin(t), a) for t, a in turns]
    return render("disc.svg", title=title, sectors=sectors, rings=rings, ticks=ticks)
