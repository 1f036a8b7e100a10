"""What stripes an input has, if any: their frame, and in each channel how they take the light."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._core.boxes import Box, extent, whole_box
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Block
from . import evidence, search
from . import thresholds as t
from .frames import Rings, Straight, StripeFrame
from .light import Light, fitted
from .removal import Stripes
from .search import Tile
from .tiles import Slices, planes, tiles

_LEAST = 16  # pixels: a narrower slice is not searched


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame that stripes may have."""

    frame: StripeFrame
    score: float
    """Above 1 where there are stripes."""


@dataclass(frozen=True, eq=False)
class View:
    """One channel, in slices along one axis."""

    slices: Slices
    channel: int
    light: Light
    tiles: list[Tile]
    read: list[tuple[Scan, Box]]
    _scores: dict[StripeFrame, float] = field(default_factory=dict)

    @classmethod
    def each(cls, volume: Volume, stack: int) -> list[View]:
        """One for each channel."""
        slices, views = Slices(volume, stack), []
        read = slices.read(slices.places())
        for channel in range(volume.channels):
            light = Light.of(planes(read, channel) or [np.empty(0)])
            views.append(cls(slices, channel, light, tiles(read, channel, light), read))
        return views

    @property
    def places(self) -> np.ndarray:
        """The middle of each tile, as ``slice, y, x``."""
        return np.array([[(run.start + run.stop) // 2 for run in box] for _, box in self.read])

    @property
    def searchable(self) -> bool:
        return min(self.slices.shape[1:]) >= _LEAST and any(t.detail.any() for t in self.tiles)

    def lines(self) -> Sighting:
        """The likeliest straight stripes."""
        angle = search.direction(self.tiles)
        side = max(self.tiles[0].values.shape)
        angle = search.aligned([[tile] for tile in self.tiles[:3]], angle, 3 / side)
        return self.judged(self._lines_at(angle))

    def followed(self, frame: StripeFrame) -> StripeFrame:
        """Straight stripes, with their direction exact over a length that no tile has."""
        assert isinstance(frame, Straight)
        angle = math.atan2(*frame.normal[self.slices.plane])
        along = np.array([0, math.cos(angle), -math.sin(angle)])
        length, span = float(np.abs(along) @ self.slices.shape), float(t.TILE)
        anchor = self.places[np.argmax([search.sharpness([[tile]], angle) for tile in self.tiles])]
        while span < 0.7 * length:
            reach, span = 0.5 / span, min(3 * span, 2 * length)
            places = anchor + np.outer(np.linspace(-0.5, 0.5, 7), span * along)
            found = tiles(self.slices.read(places, t.TILE // 2), self.channel, self.light)
            distinct = list({tile.origin: tile for tile in found}.values())
            angle = search.aligned([distinct], angle, reach) if distinct else angle
        return self._lines_at(angle)

    def rings(self) -> Sighting:
        """The likeliest rings."""
        middle = self.slices.shape / 2
        levels = list(dict.fromkeys(self.places[:, 0].tolist()))[:3]
        near = self._tiles([(z, *middle[1:]) for z in levels], t.TILE)
        wide = near
        if max(self.slices.shape[1:]) > 1.2 * t.TILE:
            wide = self._tiles([(z, *middle[1:]) for z in levels[:2]], 2 * t.TILE)
        if not near or not wide:
            return Sighting(self.ring_frame(middle[1:] - 0.5), 0.0)
        aspect = self.ring_frame((0, 0)).aspect
        return self.judged(self.ring_frame(search.centre(near, wide, aspect)))

    def ring_frame(self, centre: Sequence[float] | np.ndarray) -> Rings:
        slices = self.slices
        sides = np.take((1, *slices.volume.spacing)[-3:], slices.plane)
        y, x = (sides / sides.min()).tolist()
        order = slices.stack, *slices.plane
        return Rings(
            tuple(slices.shape.tolist()), order, (float(centre[0]), float(centre[1])), (y, x)
        )

    def judged(self, frame: StripeFrame) -> Sighting:
        """How well `frame` fits this channel."""
        if frame not in self._scores:
            self._scores[frame] = self._score(frame)
        return Sighting(frame, self._scores[frame])

    def _score(self, frame: StripeFrame) -> float:
        found = (
            tiles(self._about(frame), self.channel, self.light)
            if isinstance(frame, Rings)
            else self.tiles
        )
        if not found:
            return 0.0
        values, straight = zip(
            *(_straight(frame, self.slices, tile) for tile in found), strict=True
        )
        lines = frame if isinstance(frame, Straight) else None
        score = evidence.score(straight, not lines, bool(lines and abs(lines.slope) > t.OBLIQUE))
        gate = t.LATTICE_GATE if self._on_lattice(frame, found[0]) else 1.0
        if lines:
            gate = max(gate, evidence.recurrence(values[0]) ** t.RECURRENCE_POWER)
        return score / gate

    def fades(self, stripes: Stripes) -> bool:
        """Whether stripes remain once those of full length are out."""
        frame, read = stripes.frame, self._about(stripes.frame)
        before, after = [], []
        for tile, part in zip(tiles(read, self.channel, self.light), read, strict=True):
            rest = tile.values - self._layer(replace(stripes, fades=False), *part)
            before.append(_straight(frame, self.slices, tile)[1])
            after.append(_straight(frame, self.slices, Tile.of(rest, tile.origin))[1])
        left = evidence.remains(before, after, isinstance(frame, Rings))
        return left * max(stripes.strength, 1) ** 0.5 > 1

    def is_specimen(self, stripes: Stripes) -> bool:
        """Whether fading stripes cannot be told from a lattice, or are a weave or a grain.

        Those are much of the image, and yet none too exact.
        """
        if self._on_lattice(stripes.frame, self.tiles[0]):
            return True
        read = self._about(stripes.frame)[:1]
        if not read or np.isnan(values := tiles(read, self.channel, self.light)[0].values).all():
            return False
        if self.judged(stripes.frame).score >= t.SPECIMEN_SCORE:
            return False
        trials = (replace(stripes, fades=fades, kind=t.TRIAL) for fades in (True, False))
        both, whole = (self._layer(trial, *read[0]) for trial in trials)
        known = ~np.isnan(values)
        return bool(np.var((both - whole)[known]) > t.SPECIMEN_SHARE * np.var(values[known]))

    def _on_lattice(self, frame: StripeFrame, tile: Tile) -> bool:
        normal = frame.normal[self.slices.plane] if isinstance(frame, Straight) else None
        return evidence.is_lattice(tile.detail, normal)

    def _layer(self, stripes: Stripes, scan: Scan, box: Box) -> np.ndarray:
        """In one tile, and in the units of its values."""
        own = self.slices.unordered(box)
        layer = replace(stripes, strength=1.0).layer(scan, Block(own, own)) / self.light.scale
        return layer.reshape(extent(box)[1:]).astype(np.float32)

    def _about(self, frame: StripeFrame) -> list[tuple[Scan, Box]]:
        """The tiles that show `frame` best."""
        if not isinstance(frame, Rings) or not self.read:
            return self.read
        levels = dict.fromkeys(self.places[:, 0].tolist())
        return self.slices.read([(z, *frame.centre) for z in levels])

    def light_for(self, frame: StripeFrame, multiplies: bool | None, fades: bool = False) -> Light:
        """Rings come of a reconstruction, and so they add unless the user says otherwise."""
        if isinstance(frame, Rings) and multiplies is None:
            multiplies = False
        straight = [_straight(frame, self.slices, tile)[0][None] for tile in self.tiles]
        return fitted(self.light, straight, multiplies, fades) if straight else self.light

    def _tiles(self, places: Sequence[Sequence[float]], side: int) -> list[Tile]:
        return tiles(self.slices.read(places, side), self.channel, self.light)

    def _lines_at(self, angle: float) -> Straight:
        normal = np.zeros(3)
        normal[self.slices.plane] = np.round([math.sin(angle), math.cos(angle)], 12)
        volume = self.slices.volume
        return Straight.with_normal(
            volume.shape, normal[-volume.ndim :].tolist(), self.slices.stack
        )


def sighted(views: dict[int, list[View]], kind: str) -> Sighting | None:
    """The stripes that show best in any channel. `views` has the usual stack first."""
    usual = next(iter(views))
    lines = {}
    for stack, channels in views.items():
        seen = [(view.lines(), view) for view in channels if view.searchable and kind != "rings"]
        if seen:
            lines[stack] = max(seen, key=lambda pair: pair[0].score)
    best = None
    if lines:
        stack = max(lines, key=lambda a: lines[a][0].score * (t.USUAL_STACK if a == usual else 1))
        best, view = lines[stack]
        if best.score > 0.5:
            others = [pair[0] for axis, pair in lines.items() if axis != stack]
            best = replace(best, frame=_with_shift(view.followed(best.frame), others))
    # Rings that go through the slices are lines in those across them.
    sideways = best is not None and best.frame.order[0] != usual
    if kind != "lines" and (best is None or best.score < t.CERTAIN or sideways):
        for rings in (view.rings() for view in views[usual] if view.searchable):
            if best is None or rings.score > (1 if sideways else best.score):
                best, sideways = rings, False
    return best


def _with_shift(frame: StripeFrame, others: Sequence[Sighting]) -> StripeFrame:
    """Stripes that also show in slices across them are planes, which may lean."""
    assert isinstance(frame, Straight)
    stack, along, across = frame.order
    for other in others:
        if other.score > 1 and isinstance(other.frame, Straight) and other.frame.order[0] == along:
            normal = other.frame.normal
            if abs(normal[stack]) < 4 * abs(normal[across]):
                return replace(frame, shift=float(normal[stack] / normal[across]))
    return frame


def _straight(frame: StripeFrame, slices: Slices, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """A tile's values and its detail, with the stripes of `frame` down the columns."""
    shape = tile.values.shape
    own: StripeFrame
    if isinstance(frame, Rings):
        y, x = np.subtract(frame.centre, tile.origin).tolist()
        own = Rings((1, *shape), (0, 1, 2), (y, x), frame.aspect)
    else:
        assert isinstance(frame, Straight)
        own = Straight.with_normal(shape, frame.normal[slices.plane].tolist())
    values, detail = (
        own.straighten(own.ordered(each), whole_box(own.shape), own.samples)[0]
        for each in (tile.values, tile.detail)
    )
    if isinstance(own, Rings):  # near the centre, any image is alike all round
        detail[:, own.steps(own.samples[2]) * own.turn < t.SHORTEST_RING] = math.nan
    return values, detail
