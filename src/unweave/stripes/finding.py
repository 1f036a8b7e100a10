"""What `destripe` says of the stripes that it has taken out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .._core.volume import Volume
from .frames import Rings, Straight
from .removal import Stripes


@dataclass(frozen=True)
class Finding:
    """`Destriped` describes each of these."""

    kind: Literal["lines", "rings"] | None = None
    direction: tuple[float, ...] | None = None
    centre: tuple[float, float] | None = None
    axis: int | None = None
    multiplicative: bool = False
    dead_lines: int = 0

    @staticmethod
    def of(channels: Sequence[Stripes], volume: Volume) -> Finding:
        frame = channels[0].frame
        found = Finding(
            axis=frame.order[0] if volume.ndim == 3 else None,
            multiplicative=any(each.light.multiplies for each in channels),
            dead_lines=sum(int(d.dead.sum()) for each in channels for d in each.defects),
        )
        if isinstance(frame, Rings):
            return replace(found, kind="rings", centre=frame.centre)
        assert isinstance(frame, Straight)
        normal = frame.normal[-volume.ndim :] / volume.spacing
        unit = normal / math.hypot(*normal) + 0.0  # no −0
        return replace(found, kind="lines", direction=tuple(unit.tolist()))
