import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from unweave import Image, InputError, soar
from unweave.soar import Token

patches = arrays(np.int8, (3, 4), elements=st.integers(-3, 3))


@pytest.mark.parametrize("shape", [(3, 3), (4, 4), (8, 8), (3, 3, 3), (5,)])
def test_equal_and_inverted_patches_reach_the_extremes(shape):
    q = int(np.prod(shape))
    patch = np.random.default_rng(0).permutation(q).reshape(shape).astype(np.uint8)
    assert soar.similarity(patch, patch) == q * q - q
    assert soar.similarity(patch, 255 - patch) == q - q * q


@settings(derandomize=True, max_examples=40, deadline=None)
@given(patches, patches, st.sampled_from([0, 1]))
def test_similarity_is_equation_4(a, b, tolerance):
    def sign(step):
        return 0 if abs(step) <= tolerance else np.sign(step)

    voxels = list(zip(a.ravel().tolist(), b.ravel().tolist(), strict=True))
    wanted = sum(
        sign(p[0] - q[0]) * sign(p[1] - q[1]) for p, q in itertools.permutations(voxels, 2)
    )
    assert soar.similarity(a, b, tolerance=tolerance) == wanted


@settings(derandomize=True, max_examples=20, deadline=None)
@given(patches, patches, patches)
def test_an_ensemble_is_antisymmetric_and_sums_the_similarities(a, b, probe):
    stored = soar.association(a, b)
    assert np.array_equal(stored, -stored.T)
    total = soar.similarity(a, probe) + soar.similarity(b, probe)
    assert (stored * soar.association(probe)).sum() == total


def test_masked_and_nan_voxels_are_left_out():
    patch = np.arange(9.0).reshape(3, 3)
    holed = np.where(patch == 4, np.nan, patch)
    for other in (holed, Image(patch, mask=patch != 4), np.ma.masked_equal(patch, 4)):
        assert soar.similarity(patch, other) == 8 * 7
    assert soar.similarity(patch, patch, mask=patch < 3) == 3 * 2
    assert soar.similarity(patch, patch, Token.cross(3, pairs="centre")) == 2 * 4


@pytest.mark.parametrize(
    ("token", "voxels", "pairs"),
    [
        (Token.square(3), 9, 36),
        (Token.square(8), 64, 2016),
        (Token.square(3, ndim=3), 27, 351),
        (Token.square(3, pairs="centre"), 9, 8),
        (Token.square(3, pairs="adjacent"), 9, 20),
        (Token.cross(5), 9, 36),
        (Token.tee(3), 5, 10),
        (Token.tee(3, 3), 7, 21),
        (Token.ball(2), 13, 78),
        (Token.ball(1, 3), 7, 21),
        (Token([[1, 0, 1, 1]], pairs=[(2, 0), (0, 2), (1, 2)]), 3, 2),
    ],
)
def test_shapes(token, voxels, pairs):
    assert (token.size, len(token.pairs)) == (voxels, pairs)
    assert token == Token(token.mask, token.pairs)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Token(np.zeros((3, 3))),
        lambda: Token(np.ones(5)),
        lambda: Token.square(1),
        lambda: Token.square(3, ndim=4),
        lambda: Token.square(20),
        lambda: Token.ball(1.5),
        lambda: Token.square(3, pairs="some"),
        lambda: Token.square(3, pairs=[(0, 9)]),
        lambda: Token.square(3, pairs=[(1, 1)]),
        lambda: soar.similarity(np.ones((3, 3)), np.ones((4, 4))),
        lambda: soar.similarity("ab", "cd"),
        lambda: soar.similarity(np.ones((4, 4)), np.ones((4, 4)), Token.square(3)),
        lambda: soar.association(),
    ],
)
def test_bad_input(call):
    with pytest.raises(InputError):
        call()
