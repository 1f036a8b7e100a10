"""What a whole image is classified by, whichever way it is turned: histograms of steered tokens.

Saved classifiers hold these features. A change to them needs a new classifier format.
"""

from collections.abc import Sequence

import numpy as np

from ..flow.pyramid import Frame
from .nearest import nearest
from .signature import joined, rounded
from .signs import channel_pairs
from .steering import lattice, steered
from .token import Token

_DISTANCES = (1, 2**0.5, 2)
_OCTAVES = 6  # of contrast, down from a quarter of the range of the ranks
_ANISOTROPY = {2: 1, 3: 3}  # its weight by dimension, set on turned photographs and CT


def views(
    frame: Frame, scales: Sequence[int], token: Token, fine: np.ndarray, coarse: np.ndarray
) -> np.ndarray:
    """Three rows of square-root histograms: `frame` as it is, and as if 1.4 and 2 times as far."""
    rows = [[scale * distance for scale in scales] for distance in _DISTANCES]
    found = {scale: histograms(token, fine, coarse, frame, scale) for scale in set().union(*rows)}
    return joined([[found[scale] for scale in row] for row in rows])


def histograms(
    token: Token, fine: np.ndarray, coarse: np.ndarray, frame: Frame, scale: float
) -> np.ndarray:
    """The shares of the classes of the `fine` codewords, and of the `coarse` ones on the detail.

    Both are split four ways, by whether the rank and the local contrast are above their medians.
    The first are also split by how far their gradient lies along the frame's others, and the second
    by their contrast itself. Last come the squared gaps between the eigenvalues of the gradients'
    orientation tensor, which tell sheets from fibres, and both from a tangle.
    """
    tokens = steered(frame, token, scale, lattice(frame, scale))
    pairs = channel_pairs(token, len(frame.values))
    labels = nearest(rounded(tokens.ranks), pairs, fine)[0].astype(np.intp)
    of_detail = nearest(rounded(tokens.detail), pairs, coarse)[0].astype(np.intp)
    contrast, uphill = rounded(tokens.contrast), tokens.uphill
    quarter = 2 * (contrast > np.median(contrast)) + (rounded(tokens.brightness - 0.5) > 0)
    tensor = uphill @ uphill.T / len(labels)
    aligned = 0.5 + 2 * ((tensor @ uphill * uphill).sum(axis=0) - 1 / token.ndim)
    octave = -2 - np.log2(tokens.contrast + 1e-9)
    counts = [
        np.bincount(4 * labels + quarter, minlength=4 * len(fine)),
        _shared(labels, len(fine), aligned, 2),
        np.bincount(4 * of_detail + quarter, minlength=4 * len(coarse)),
        _shared(of_detail, len(coarse), octave, _OCTAVES),
    ]
    gaps = _ANISOTROPY[token.ndim] * np.diff(np.linalg.eigvalsh(tensor))
    return np.append(np.concatenate(counts) / len(labels), gaps**2)


def n_features(n_fine: int, n_coarse: int, ndim: int) -> int:
    """The length of what `histograms` returns."""
    return 6 * n_fine + (4 + _OCTAVES) * n_coarse + ndim - 1


def _shared(labels: np.ndarray, n_labels: int, values: np.ndarray, n_bins: int) -> np.ndarray:
    """A histogram of `values` for each label. A value is shared by its two nearest bins."""
    values = values.clip(0, n_bins - 1)
    below = np.minimum(values.astype(np.intp), n_bins - 2)
    bins, past, size = labels * n_bins + below, values - below, n_labels * n_bins
    return np.bincount(bins, 1 - past, size) + np.bincount(bins + 1, past, size)
