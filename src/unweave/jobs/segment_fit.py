"""The steps of fitting a segmentation."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import _memory
from .._array import Array, is_numpy
from .._progress import report
from ..blocks import Volume
from ..errors import InputError
from ..regions import features, seeded
from ..regions import scale as scales
from ..regions.cells import renumbered
from ..regions.kmeans import closest
from ..regions.merging import Merged, merge
from ..regions.patches import oversegment
from ..regions.phases import Cleaned, Phases
from ..regions.textures import Textures, only_levels_differ
from ..regions.tones import Tones
from .segment_labeller import ByTexture, finished
from .segment_scene import Scene, room_for
from .segment_seeds import Seeds

_SURE = 1.5  # the log odds that two regions must have of differing in texture
_SAMPLE = 2**24  # voxels
_WHOLE = 1.1  # a scan of up to so many samples is fitted on whole
_TILES = 12
_CELL = 2500  # bytes that the fit holds for each cell
_CELLS = 55000  # the most that a scale which is not given leaves


def cost(channels: int) -> float:
    """The bytes a voxel that a fit takes, with its labelling but without its cells."""
    return 16 + 14 * min(channels, 6) + 2 * channels


def _sample_size(volume: Volume, scale: float | None) -> int:
    """The voxels to fit on, which follow from the input alone. There must be room for them."""
    grid = features.grid_for(volume.shape, volume.given.spacing, scale or 0.0)
    wanted = max(_SAMPLE, room_for(grid, _TILES))
    voxels = volume.voxels if volume.voxels <= _WHOLE * wanted else wanted
    cells = voxels / math.prod(grid.cell) if scale else min(_CELLS, voxels / 16)
    _memory.require(cost(volume.given.channels) * voxels + _CELL * cells, "to fit the classes")
    return voxels


@dataclass(eq=False)
class Fit:
    """Each step is taken once, and only if it is needed."""

    volume: Volume
    tones: Tones
    scene: Scene
    """In those tones."""
    n_classes: int | None
    scale: float | None
    blur: float
    seeds: Seeds | None

    @classmethod
    def on(
        cls,
        volume: Volume,
        n_classes: int | None,
        by: str,
        scale: float | None,
        seeds: Seeds | None,
    ) -> Fit:
        blur, scale = (scale or 0.0, None) if by == "phase" else (0.0, scale)
        scene = Scene.of(volume, _sample_size(volume, scale), _TILES, seeds)
        tones = Tones.fit(scene.cropped().values())
        scene = replace(scene, data=tones.of(scene.data, scene.inside))
        return cls(volume, tones, scene, n_classes, scale, blur, seeds)

    @property
    def saw_all(self) -> bool:
        """Whether what the fit has worked out is what labelling the input would."""
        return self.scene.box is not None and is_numpy(self.volume.given.data)

    def is_textured(self) -> bool:
        """Whether the image has regions of different texture, or the seeds are drawn on such."""
        if sorted(self._tight.shape)[-2] < 16 or self._tight.data[0].size < 2000:
            return False
        described, found = self._described, self._merged
        if self.n_classes and found.distinct < 0:
            found = merge(described, found.labels)
        sure = _SURE if self.scene.box else _SURE / 2  # tiles show less of the true boundaries
        regions = found.distinct > sure and not only_levels_differ(described, found.labels)
        drawn, on_cells = self._tight.seeds, self._gridded[0].seeds
        if drawn is None or on_cells is None:
            return regions
        nearest = closest(self._cleaned.tones[:, drawn > 0], self.phases().levels)
        by_level = seeded.agreement(nearest, drawn[drawn > 0] - 1)
        where = tuple(i // c for i, c in zip(on_cells.nonzero(), described.grid.cell, strict=True))
        by_patch = seeded.agreement(self._patches[where] + 1, on_cells[on_cells > 0] - 1)
        return by_level < (by_patch + 0.05 if regions else min(by_patch - 0.1, 0.85))

    def textures(self) -> Textures:
        (recipe, described), scene = self._learnt, self._gridded[0]
        if self.seeds:
            pins = seeded.on_cells(described.grid, scene.seeds, self.seeds.totals)
            pins[~described.known] = -1
            if len(np.unique(pins[pins >= 0])) < len(self.seeds.numbers):
                raise InputError(
                    "some seeds lie too close to others or to the mask's edge to name a texture: "
                    "draw them deeper in their regions, or segment by phase"
                )
            labels, _, doubt = seeded.grow(described, self._patches, pins)
        else:
            labels, _, doubt = self._merged
            labels = self._largest_first(labels)
        return Textures.fit(recipe, described, labels, self._patches, doubt)

    def phases(self) -> Phases:
        if self.seeds and self._tight.seeds is not None:
            return Phases.seeded(self._cleaned, self._tight.seeds, len(self.seeds.numbers))
        return Phases.fit(self._cleaned, self.n_classes)

    def maps(self, numbers: np.ndarray, known: Textures | Phases) -> tuple[Array, Array]:
        """The labels and the confidence of the input, if the fit `saw_all` of it."""
        if isinstance(known, Phases):
            scene = self._tight
            found = known.classify(self._cleaned.tones, scene.inside)
        else:
            scene, totals = self._gridded[0], self.seeds.totals if self.seeds else None
            labeller = ByTexture(numbers, self.tones, known, known.recipe.spacing, totals)
            found = labeller.classify_described(self._described, scene.seeds)
        box, shape = scene.box or (), self.volume.shape
        return finished(*found, numbers, scene.inside, scene.seeds, box, shape)

    def _largest_first(self, labels: np.ndarray) -> np.ndarray:
        tiles, sizes = self.scene.tiles, np.zeros(labels.max() + 1)
        for box, share in zip(tiles.boxes(labels.shape), tiles.shares, strict=True):
            counts = np.bincount(labels[box].ravel() + 1, minlength=len(sizes) + 1)[1:]
            sizes += share * counts / counts.sum().clip(min=1)
        return renumbered(np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels])

    @cached_property
    def _tight(self) -> Scene:
        return self.scene.cropped()

    @cached_property
    def _cleaned(self) -> Cleaned:
        report("Denoising")
        scene = self._tight
        return Cleaned.of(
            scene.data, scene.inside, self.volume.given.spacing, self.blur, scene.tiles
        )

    @cached_property
    def _gridded(self) -> tuple[Scene, float, float]:
        """The scene on whole cells, and the longest and shortest wavelengths."""
        scene, spacing = self._tight, self.volume.given.spacing
        scale, detail = scales.choose(scene.data[0], scene.inside, spacing, self.scale)
        return (
            self.scene.on_cells(features.grid_for(self.volume.shape, spacing, scale)),
            scale,
            detail,
        )

    @cached_property
    def _learnt(self) -> tuple[features.Recipe, features.Description]:
        (scene, scale, detail), spacing = self._gridded, self.volume.given.spacing
        return features.learn(scene.data, scene.inside, spacing, scale, detail, scene.tiles)

    @property
    def _described(self) -> features.Description:
        return self._learnt[1]

    @cached_property
    def _patches(self) -> np.ndarray:
        return oversegment(self._described, self.n_classes or 1)

    @cached_property
    def _merged(self) -> Merged:
        return merge(self._described, self._patches, self.n_classes)
