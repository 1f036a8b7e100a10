"""A model set to the voxel size, the gain and the noise of one scan, measured on a sample."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.volume import Volume
from ..errors import InputError
from ..screening.screen import Screened
from . import features
from . import thresholds as t
from .denoising import Cleaned
from .format import StoredClasses
from .histogram import Histogram
from .labellers import ByPhase, Labeller
from .phases import Phases
from .scene import Scene, room_for
from .scribbles.classifier import Scribbled
from .scribbles.labeller import ByScribbles
from .scribbles.lighting import Lighting, relit
from .textures import Textures
from .two_passes import ByTexture

_SAMPLE = 2**21, 2**24  # the fewest and the most voxels that gain and noise are measured on


class Calibration(NamedTuple):
    labeller: Labeller
    gain: float = 1.0
    histogram: Histogram | None = None


def calibrated(model: StoredClasses, volume: Screened, match_gain: bool) -> Calibration:
    steps, known = spacing_of(model, volume), model.classifier
    model = replace(model, tones=model.tones.for_values_times(1 / volume.screen.scale))
    if isinstance(known, Phases):
        return _by_phase(model, known, volume, steps, match_gain)
    volume.screen.require_cohesion(features.COHESION)
    if isinstance(known, Scribbled):
        return _by_scribbles(model, known, volume, steps, match_gain)
    return Calibration(*_by_texture(model, known, volume, steps, match_gain))


def _by_phase(
    model: StoredClasses,
    known: Phases,
    volume: Screened,
    steps: tuple[float, ...],
    match_gain: bool,
) -> Calibration:
    """For this scan's noise and gain."""
    scene = Scene.of(volume, _SAMPLE[0], 128).cropped()
    own, gain, offset = model.tones.matched(scene.values())
    scene = scene.in_tones(own)
    cleaned = Cleaned.of(scene, steps, known.scale, known.strength)
    zero = -model.tones.axes @ model.tones.origin
    line = known.calibration(cleaned, (gain, offset), zero) if match_gain else None
    factor, shift = line or (1.0, 0 * offset)
    moved = known.moved(factor / gain, (shift - offset) / gain)
    cuts = moved.thresholds
    histogram = None if cuts is None else Histogram.of(cleaned.sampled, own, cuts, volume.screen)
    if line is None:
        labeller = ByPhase(model.own_numbers, model.tones, known, known.denoiser(cleaned, gain))
    else:
        labeller = ByPhase(model.own_numbers, own, moved, cleaned.denoiser)
    return Calibration(labeller, factor, histogram)


def _by_texture(
    model: StoredClasses,
    known: Textures,
    volume: Screened,
    steps: tuple[float, ...],
    match_gain: bool,
) -> tuple[Labeller, float]:
    """The labeller for this scan's gain, and that gain."""
    labeller = ByTexture(model.own_numbers, model.tones, steps, known)
    if not match_gain:
        return labeller, 1.0
    grid = features.grid_for(volume.shape, steps, known.extractor.scale)
    scene = Scene.of(volume, int(np.clip(room_for(grid, 8), *_SAMPLE)), 8)
    own, gain, offset = model.tones.matched(values := scene.cropped().values())
    if max(abs(math.log(gain)), np.abs(offset).max()) < t.SAME_MOMENTS:
        return labeller, 1.0
    scene = scene.on_cells(grid)
    tones = own.of(scene.data, scene.mask)
    described = features.describe(tones, scene.mask, steps, known.extractor, scene.tiles)
    line = known.calibration(described, steps, own.of(values.T, None).T, (gain, offset))
    if line is None:
        return labeller, 1.0
    return replace(labeller, tones=own.corrected(*line)), gain / line[0]


def _by_scribbles(
    model: StoredClasses,
    known: Scribbled,
    volume: Screened,
    steps: tuple[float, ...],
    match_gain: bool,
) -> Calibration:
    line = None
    if match_gain:
        seen = Lighting.of(Scene.of(volume, _SAMPLE[0], 32), model.tones, known.extractor, steps)
        line = known.exposure.line(*seen.sample())
    labeller = ByScribbles(model.own_numbers, relit(model.tones, line), steps, known.scorer(steps))
    return Calibration(labeller, 1 / line[0] if line else 1.0)


def spacing_of(model: StoredClasses, volume: Volume) -> tuple[float, ...]:
    """The scan's voxel size in the model's unit: the model's own if it is that, or unknown."""
    scale = None if isinstance(model.classifier, Phases) else model.scale
    return spacing_beside(model, len(model.tones.origin), scale, volume)


def spacing_beside(
    home: StoredClasses | Volume, channels: int, scale: float | None, volume: Volume
) -> tuple[float, ...]:
    """The same for a model that is fitted at `home`, with textures of that `scale` if any."""
    if (volume.ndim, volume.channels) != (len(home.spacing), channels):
        raise InputError(
            f"the model is for {len(home.spacing)}D images with {channels} channel(s), but this is "
            f"{volume.ndim}D with {volume.channels}: fit a model on an image like it"
        )
    steps = np.array(volume.in_terms_of(home.spacing, home.calibrated, home.unit).spacing)
    if np.allclose(steps, home.spacing, rtol=0.03, atol=0):
        return home.spacing
    if scale and not 1 / 64 < steps.min() / scale * 4 <= 1.5:
        raise InputError(
            f"the model's textures were fitted on voxels of {min(home.spacing):g}, and do not "
            f"show in voxels of {steps.min():g}: check the spacing and its unit, or fit anew"
        )
    return tuple(steps.tolist())
