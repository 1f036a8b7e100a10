"""How well two frames determine the motion between them."""

import numpy as np

from ..._ops.resample import enlarge
from ..._ops.smooth import gaussian
from .pyramid import Frame

_WINDOW = 3.0


def confidence(a: Frame, b: Frame, flow: np.ndarray) -> np.ndarray:
    """From 0 to 1 at each voxel: the texture that both frames show, against their mismatch.

    The local covariance of the gradients of `a` with those of the warped `b` holds nothing of
    their independent noise. Its least eigenvalue is the shared texture in the worst direction, so
    it is 0 on flat ground, in pure noise, and along stripes. Its trace is their correlation.
    """
    a, b = a.blurred(0.7), b.blurred(0.7)
    steady = np.stack([gaussian(each, 2) for each in flow])  # a rough flow can match any noise
    moved, valid = b.moved(steady, a.mask)
    axes = tuple(range(1, a.values.ndim))
    first, second = (np.gradient(each, axis=axes) for each in (a.values, moved))

    def local(product: np.ndarray) -> np.ndarray:
        return gaussian(product.sum(axis=0) * valid, _WINDOW, 2)

    shared = np.zeros((*valid[(slice(None, None, 2),) * valid.ndim].shape, len(axes), len(axes)))
    for i, j in zip(*np.tril_indices(len(axes)), strict=True):
        shared[..., i, j] = local(first[i] * second[j] + first[j] * second[i]) / 2
    power = [np.sqrt(sum(local(slope**2) for slope in slopes)) for slopes in (first, second)]
    shared /= (power[0] * power[1] + 1e-9)[..., None, None]
    spectrum = np.linalg.eigvalsh(shared)
    correlation = spectrum.sum(axis=-1).clip(0, 1)
    weakest = np.maximum(spectrum[..., 0], 0) * correlation**2
    score = weakest / (weakest + 0.1 * (1.05 - correlation))
    return enlarge(score.astype(np.float32), valid.shape) * valid
