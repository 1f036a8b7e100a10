"""One scan that is ready to be drawn on."""

from typing import NamedTuple

import numpy as np

from ..._core.progress import report
from .. import fit
from ..features import FeatureExtractor
from ..labellers import Labelling, finished
from ..prepared import Prepared
from ..scene import Scene
from ..seeds import Seeds, classes_of
from ..tones import PrincipalChannels
from .classifier import Scribbled
from .sheet import Sheet
from .training import Drawn


class Canvas(NamedTuple):
    volume: Prepared
    channels: PrincipalChannels
    extractor: FeatureExtractor
    sheet: Sheet

    @classmethod
    def of(
        cls, volume: Prepared, scene: Scene, channels: PrincipalChannels, scale: float | None
    ) -> Canvas:
        """Learn the features of the `scene` of `volume`, which is in the tones of `channels`."""
        scene, extractor, maps = fit.described(scene, volume, scale)
        return cls(volume, channels, extractor, Sheet.of(scene, volume.spacing, extractor, maps))

    @property
    def is_whole(self) -> bool:
        """Whether it holds all of the scan, and so suits any seeds."""
        return self.sheet.scene.box is not None

    def drawn(self, seeds: Seeds) -> Drawn:
        """With `seeds` on it. Unless it `is_whole`, they are those that it was read for."""
        scene = self.sheet.scene
        if scene.box is None:
            return Drawn(self.sheet, scene.seeds)
        return Drawn(self.sheet, classes_of(seeds.values[scene.box], seeds.numbers, scene.mask))

    def labelled(self, known: Scribbled, numbers: np.ndarray, drawn: Drawn) -> Labelling:
        """The maps of the scan, if it `is_whole`."""
        report("Drawing boundaries")
        scene, grid = self.sheet.scene, self.sheet.maps.grid
        scorer = known.scorer(self.volume.spacing)
        settled = scorer.settled(scorer.projected(self.sheet.unpooled, grid, scene.mask), grid)
        found = scorer.labelled(self.sheet.voxels[0], scene.mask, settled, grid)
        return finished(
            *found, numbers, scene.mask, drawn.seeds, scene.box or (), self.volume.shape
        )
