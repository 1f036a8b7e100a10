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
from .labellers import ByPhase, ByTexture, Labeller
from .phases import Phases
from .scene import Scene, room_for
from .textures import Textures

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
    scene = replace(scene, data=own.of(scene.data, scene.mask))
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
    volume.screen.require_cohesion(features.COHESION)
    labeller = ByTexture(model.own_numbers, model.tones, known, steps)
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


def spacing_of(model: StoredClasses, volume: Volume) -> tuple[float, ...]:
    """The scan's voxel size in the model's unit: the model's own if it is that, or unknown."""
    wanted = len(model.spacing), len(model.tones.origin)
    if (len(volume.shape), volume.channels) != wanted:
        raise InputError(
            f"the model is for {wanted[0]}D images with {wanted[1]} channel(s), but this is "
            f"{len(volume.shape)}D with {volume.channels}: fit a model on an image like it"
        )
    steps = np.array(volume.in_terms_of(model.spacing, model.calibrated, model.unit).spacing)
    if np.allclose(steps, model.spacing, rtol=0.03, atol=0):
        return model.spacing
    if model.by == "texture" and not 1 / 64 < steps.min() / (model.scale or 1) * 4 <= 1.5:
        raise InputError(
            f"the model's textures were fitted on voxels of {min(model.spacing):g}, and do not "
            f"show in voxels of {steps.min():g}: check the spacing and its unit, or fit anew"
        )
    return tuple(steps.tolist())
