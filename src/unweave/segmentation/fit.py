"""The steps of fitting a segmentation."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import memory
from .._core.progress import report
from .._core.volume import Volume
from ..screening.screen import Screen
from . import features
from . import scale as scales
from .cells import renumbered
from .denoising import Cleaned
from .format import StoredClasses
from .histogram import Histogram
from .labellers import Labelling, finished
from .phases import Phases
from .scene import Scene, room_for
from .seeds import Seeds
from .textures import Textures
from .tones import PrincipalChannels
from .two_passes import ByTexture

_SAMPLE = 2**24  # voxels
_WHOLE = 1.1  # a scan of up to so many samples is fitted on whole
_SHARED_BY = 4  # scans at most: each of more than that still has this share of the sample
_TILES = 12
_CELL = 2500  # bytes that the fit holds for each cell
_CELLS = 55000  # the most that a scale which is not given leaves
_FINE_CELLS = 2**18


def cost(channels: int) -> float:
    """The bytes a voxel that a fit takes, with its labelling but without its cells."""
    return 16 + 14 * min(channels, 6) + 2 * channels


def read_sample(
    volume: Volume, scale: float | None, seeds: Seeds | None
) -> tuple[Scene, PrincipalChannels]:
    """What is fitted on, in its own principal channels."""
    scene = read_scene(volume, scale, seeds)
    channels = PrincipalChannels.fit(scene.cropped().values())
    return scene.in_tones(channels), channels


def read_scene(volume: Volume, scale: float | None, seeds: Seeds | None, scans: int = 1) -> Scene:
    """The sample of one of that many `scans`. Its size follows from the input alone."""
    grid = features.grid_for(volume.shape, volume.spacing, scale or 0.0)
    wanted = max(_SAMPLE // min(scans, _SHARED_BY), room_for(grid, _TILES))
    voxels = volume.voxels if volume.voxels <= _WHOLE * wanted else wanted
    cells = voxels / math.prod(grid.cell) if scale else min(_CELLS, voxels / 16)
    each = cost(volume.channels) + (0 if seeds is None else 12 * min(volume.channels, 6))
    memory.require(each * voxels + _CELL * cells, "to fit the classes")
    return Scene.of(volume, voxels, _TILES, seeds)


def can_show_textures(scene: Scene) -> bool:
    shape = scene.cropped().shape
    return sorted(shape)[-2] >= 16 and math.prod(shape) >= 2000


class TextureFit(NamedTuple):
    """A scene that is cut to whole cells, with its features."""

    scene: Scene
    extractor: features.FeatureExtractor
    maps: features.FeatureMaps

    def shares(self, labels: np.ndarray) -> np.ndarray:
        """The share of the scan that each of the cells' `labels` has."""
        tiles, shares = self.scene.tiles, np.zeros(labels.max() + 1)
        for box, share in zip(tiles.boxes(labels.shape), tiles.shares, strict=True):
            counts = np.bincount(labels[box].ravel() + 1, minlength=len(shares) + 1)[1:]
            shares += share * counts / counts.sum().clip(min=1)
        return shares


def describe_finely(scene: Scene, volume: Volume) -> TextureFit:
    """What `described` gives on the narrowest cells that there is room for."""
    for width in itertools.count(2):
        scale = features.CELLS_PER_SCALE * width * min(volume.spacing)
        cells = math.prod(features.grid_for(scene.shape, volume.spacing, scale).shape)
        if cells <= _FINE_CELLS:
            break
    memory.require(
        cost(volume.channels) * math.prod(scene.shape) + _CELL * cells, "to fit the classes"
    )
    return described(scene, volume, scale)


def described(scene: Scene, volume: Volume, scale: float | None) -> TextureFit:
    """Choose the scale unless it is given, and learn the features."""
    tight, spacing = scene.cropped(), volume.spacing
    scale, detail = scales.choose(tight.data[0], tight.mask, spacing, scale)
    scene = scene.on_cells(features.grid_for(volume.shape, spacing, scale))
    learnt = features.learn(scene.data, scene.mask, spacing, scale, detail, scene.tiles)
    return TextureFit(scene, *learnt)


def fit_textures(
    cells: TextureFit,
    labels: np.ndarray,
    merged: tuple[np.ndarray, np.ndarray] | None = None,
    fine: bool = False,
) -> Textures:
    """The classifier of the cells' `labels`, largest first.

    Regions that were `merged` have superpixels and a risk. A cluster is all of a piece.
    """
    sizes = cells.shares(labels)
    labels = renumbered(np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels])
    parts = merged or (np.zeros_like(labels), np.zeros(labels.shape))
    return replace(Textures.fit(cells.extractor, cells.maps, labels, *parts), fine=fine)


class PhaseFit(NamedTuple):
    """A scene that is cut to its mask, with its denoised tones and their phases."""

    scene: Scene
    cleaned: Cleaned
    phases: Phases


def fit_phases(
    scene: Scene,
    volume: Volume,
    blur: float,
    wanted: int | np.ndarray | None,
    others: np.ndarray | None,
) -> PhaseFit:
    """Denoise, and find the phases of the scene's seeds, or the count or thresholds `wanted`.

    `others` are tones from all over the scan, among which is any phase that a sample misses.
    """
    report("Denoising")
    scene = scene.cropped()
    cleaned = Cleaned.of(scene, volume.spacing, blur, others=None if scene.box else others)
    if scene.seeds is not None:
        return PhaseFit(scene, cleaned, Phases.seeded(cleaned, scene.seeds))
    if isinstance(wanted, np.ndarray):
        return PhaseFit(scene, cleaned, Phases.cut_at(cleaned, wanted))
    return PhaseFit(scene, cleaned, Phases.fit(cleaned, wanted))


def histogram(
    fit: TextureFit | PhaseFit, channels: PrincipalChannels, screen: Screen
) -> Histogram | None:
    """That of a fit which has thresholds."""
    if isinstance(fit, TextureFit) or fit.phases.thresholds is None:
        return None
    return Histogram.of(fit.cleaned.sampled, channels, fit.phases.thresholds, screen)


def label_fitted(
    model: StoredClasses, fit: TextureFit | PhaseFit, shape: tuple[int, ...]
) -> Labelling:
    """The maps of an input of `shape` that the `fit` saw all of, from what that has worked out."""
    scene, known = fit.scene, model.classifier
    if isinstance(fit, PhaseFit):
        found = fit.phases.classify(fit.cleaned.tones, scene.mask)
    else:
        assert isinstance(known, Textures)
        labeller = ByTexture(model.numbers, model.tones, model.spacing, known)
        found = labeller.classify_described(fit.maps)
    return finished(*found, model.numbers, scene.mask, scene.seeds, scene.box or (), shape)
