"""Tones with their noise measured and taken out."""

from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, namespace
from .._ops.smooth import masked_gaussian
from .._ops.tv import ROUNDS, denoised
from . import levels
from . import thresholds as t
from .noise import noise_level
from .scene import Scene
from .tone_sample import ToneSample, grey_step, is_noise
from .tones import sample


@dataclass(frozen=True, eq=False)
class Denoiser:
    """Denoises each tone by its own noise, after a blur that is `scale` wide at half height."""

    noises: np.ndarray
    strength: float
    spacing: tuple[float, ...]
    scale: float

    @property
    def halo(self) -> np.ndarray:
        """The voxels along each axis that bear on a denoised one."""
        return ROUNDS + np.ceil(3 * self._sigma).astype(int)

    @property
    def _sigma(self) -> np.ndarray:
        return self.scale / 2.355 / np.array(self.spacing)

    def of(self, tones: Array, mask: Array | None) -> Array:
        each = []
        for i, noise in enumerate(self.noises.tolist()):
            tone = masked_gaussian(tones[i], mask, self._sigma) if self.scale else tones[i]
            each.append(denoised(tone, mask, self.spacing, self.strength * noise))
        return each[0][None] if len(each) == 1 else namespace(tones).stack(each)


@dataclass(frozen=True, eq=False)
class Cleaned:
    """An image's tones after denoising."""

    denoiser: Denoiser
    strength: float
    """Of the denoising, over the noise."""
    tones: np.ndarray
    sampled: ToneSample
    whole: levels.ToneGroup
    """All of that sample."""
    peaks: levels.Levels
    """The levels that show by themselves."""

    @classmethod
    def of(
        cls,
        scene: Scene,
        spacing: tuple[float, ...],
        scale: float,
        strength: float | None = None,
        others: np.ndarray | None = None,
    ) -> Cleaned:
        """Measure the noise of a scene's tones, and take it out.

        `others` are tones from all over the scan that the scene is a sample of.
        """
        tones, mask, tiles = scene.data, scene.mask, scene.tiles
        # The noise of a reconstruction is shared by neighbours, and shows better two voxels apart.
        beside, apart = ([noise_level(one, mask, lag, tiles) for one in tones] for lag in (1, 2))
        noises = [max(a, t.SHARED_NOISE * b) for a, b in zip(beside, apart, strict=True)]
        solid = min(tones.shape[1:]) > 2 and tones.ndim == 4
        if not (strength or solid):
            strength = _shortfall(noises[0], apart[0], noise_level(tones[0], mask, 4, tiles))
        strength = strength or 1.0
        weight = strength * (t.VOLUME_DENOISING if solid else 1)
        denoiser = Denoiser(np.array(noises), weight, spacing, scale)
        clean = denoiser.of(tones, mask)
        step = grey_step(sample(tones, mask, 2000, tiles))
        sampled = ToneSample.of(clean, mask, tiles, max(noises[0], min(step, t.COARSEST_STEP)))
        sampled = sampled if others is None else sampled.with_strangers(others)
        whole = levels.ToneGroup.of(sampled)
        peaks = levels.find(whole, 1 if is_noise(tones, mask) else None)
        return cls(denoiser, strength, clean, sampled, whole, peaks)

    @property
    def noise(self) -> float:
        """That of the first tone, before."""
        return float(self.denoiser.noises[0])


def _shortfall(noise: float, near: float, far: float) -> float:
    """By how much grainy noise exceeds the estimate `noise`, from those 2 and 4 voxels apart.

    Differences grow with distance until the noise is no longer shared. If they stop growing before
    they reach the image's own deviation, all that they show is noise.
    """
    levelled = 0 < far < t.LEVELLED * near and near < t.MOST_NOISE
    return max(near / noise, 1.0) if levelled else 1.0
