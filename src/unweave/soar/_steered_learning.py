"""Learning a codebook from tokens that turn with their images."""

from collections.abc import Sequence

import numpy as np

from .._core.checks import whole
from .._core.scan import Scan
from .._core.threadpool import parallel
from .._ops.points import stratified
from ._codebook import Codebook, checked_settings
from ._sampling import MAX_SIGNS
from ._scans import kind, require_like
from .flow.pyramid import ranked
from .ordinal import lloyd
from .ordinal.signature import rounded
from .ordinal.signs import channel_pairs
from .ordinal.steering import lattice, steered
from .ordinal.token import Token

_TOKENS = 2**16


def learn_steered(
    scans: Sequence[Scan], n_codewords: int, token: Token, scales: Sequence[int], seed: int
) -> Codebook:
    """The classes of steered tokens, of which each scan and scale gives an equal share."""
    scales, _ = checked_settings(token, scales, "unit", 0)
    ndim, channels = kind(scans[0])
    require_like((ndim, channels), (token.ndim, channels), "the token")
    n_codewords = whole(n_codewords, "n_codewords", 1, lloyd.MAX_CODEWORDS)
    pairs = channel_pairs(token, channels)
    share = max(min(_TOKENS, MAX_SIGNS // len(pairs)) // (len(scans) * len(scales)), 1)

    def take(index: int) -> np.ndarray:
        frame, rng = (
            ranked(scans[index].data, scans[index].mask),
            np.random.default_rng([seed, index]),
        )
        taken = []
        for scale in scales:
            places = lattice(frame, scale)
            chosen = places[:, stratified(places.shape[1], share, rng)]
            taken.append(steered(frame, token, scale, chosen).ranks)
        return rounded(np.hstack(taken))

    sample = lloyd.TokenSample([(each, 0.0) for each in parallel(take, range(len(scans)))], pairs)
    levels, history = lloyd.learn(sample, n_codewords, "unit", 1e-3)
    return Codebook(token, tuple(levels), scales, history=tuple(history))
