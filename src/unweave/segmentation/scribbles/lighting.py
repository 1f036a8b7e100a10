"""A scan's first tone, as `Exposure` looks at it, and the map that changes its gain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._ops.smooth import masked_gaussian
from ..features import FeatureExtractor
from ..scene import Scene
from ..tones import PrincipalChannels, sample
from .voxel_features import SIGMAS


class Lighting(NamedTuple):
    scene: Scene
    maps: np.ndarray
    """The tone as it is and with the least blur, standardised so that no gain clips it."""
    gain: float
    offset: float
    """With `gain`, from those to the model's tones."""

    @classmethod
    def of(
        cls,
        scene: Scene,
        tones: PrincipalChannels,
        extractor: FeatureExtractor,
        spacing: Sequence[float],
    ) -> Lighting:
        """From a `scene` of the scan's own values, and the model's `tones`."""
        scene = scene.cropped()
        own, gain, offset = tones.matched(scene.values())
        first = PrincipalChannels(own.origin, own.axes[:1]).of(scene.data, scene.mask)[0]
        sigma = SIGMAS[0] * min(extractor.spacing) / np.array(spacing)
        maps = np.stack([first, masked_gaussian(first, scene.mask, sigma)])
        return cls(scene, maps, gain, float(offset[0]))

    def sample(self) -> np.ndarray:
        """Both maps at voxels from all over the scan, in the model's tones."""
        return self._in_tones(sample(self.maps, self.scene.mask, tiles=self.scene.tiles).T)

    def at_seeds(self, index: int) -> np.ndarray:
        """The same at the seeds of one class, counted from 0."""
        return self._in_tones(self.maps[:, self.scene.seeds == index + 1])

    def _in_tones(self, values: np.ndarray) -> np.ndarray:
        return self.gain * values.astype(float) + self.offset


def relit(tones: PrincipalChannels, line: tuple[float, float] | None) -> PrincipalChannels:
    """The map whose first tone has that gain and offset, by the same in each of the channels.

    Where grey does not move the first tone, the offset goes to that tone alone.
    """
    if line is None:
        return tones
    white, black = tones.axes.sum(axis=1), (1 - line[0]) * (tones.axes @ tones.origin)
    moves = abs(white[0]) > 0.1 * np.abs(white).max()
    along = white / white[0] if moves else np.eye(len(white))[0]
    return tones.corrected(line[0], (line[1] + black[0]) * along - black)
