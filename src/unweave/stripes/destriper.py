"""Stripes of a known direction, as a pattern model keeps them. Each scan has its own measured."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Array
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Block
from ..screening.screen import Screen
from . import fit
from . import thresholds as t
from .frames import Straight
from .operator import Removal
from .removal import Stripes
from .survey import View

_ASKEW = 0.03  # voxels over the whole length: stripes that stray less are upright
_SLANT = 0.008  # as are those that fade, up to this slope: resampling would cost them more


@dataclass(frozen=True, eq=False)
class Destriper:
    """Straight stripes that add to the image, as a pattern's layer does."""

    direction: tuple[float, ...]
    """In physical space: the axis of `fibres`, or else the normal."""
    fibres: bool
    whole: bool
    """Whether they run the whole length. If not, they may also fade."""

    def removal(self, volume: Volume) -> Removal:
        """The stripes of `volume`. This takes several passes over it."""
        frame, channels = self._frame(volume), []
        kind = t.VOLUME_STREAKS if min(frame.shape) > 3 else t.STREAKS
        for view in View.each(volume, frame.order[0]):
            light = replace(view.light_for(frame, multiplies=False), clipped=())
            stripes = Stripes(view.channel, frame, light, fades=not self.whole, kind=kind)
            channels.append(fit.measured(stripes, volume, periodic=False, drifts=False))
        return Removal(tuple(channels), Screen())

    def layer(self, scan: Scan) -> Array:
        """The stripes of a scan that is in memory, with channels first."""
        volume = Volume.holding(scan)
        return self.removal(volume).layer(scan, Block(volume.box, volume.box))

    def halo(self, volume: Volume) -> np.ndarray:
        """What a block needs for its part of the `removal`."""
        return np.array(fit.removal_halo(self._frame(volume), volume, not self.whole))

    def _frame(self, volume: Volume) -> Straight:
        voxels = np.multiply(self.direction, np.power(volume.spacing, -1.0 if self.fibres else 1.0))
        least = _ASKEW / max(volume.shape) if self.whole else _SLANT
        voxels[np.abs(voxels) < least * np.abs(voxels).max()] = 0
        if self.fibres:
            return Straight.with_axis(volume.shape, voxels.tolist())
        stack = int(np.abs(voxels).argmin()) if volume.ndim == 3 else 0
        return Straight.with_normal(volume.shape, voxels.tolist(), stack)
