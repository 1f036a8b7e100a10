import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import unweave
from unweave import Image, InputError, soar
from unweave.soar import Codebook, Token

GRASS = data.grass()[:90, :101]


@pytest.fixture(scope="module")
def book():
    return soar.learn(GRASS)


@pytest.mark.parametrize("image", [GRASS, data.brick()[:128, :128], data.camera()[::4, ::4]])
@pytest.mark.parametrize("token", [Token.square(3), Token.square(4), Token.tee(3)])
def test_every_codeword_is_used_and_similarity_never_falls(image, token):
    book = soar.learn(image, 16, token)
    assert np.array_equal(np.unique(book.assign(image)), np.arange(1, 17))
    sizes, curve = np.array(book.history).T
    assert (np.diff(curve)[np.diff(sizes) == 0] >= 0).all()
    assert curve[-1] > curve[sizes == 2].max() > curve[0]


def test_the_literal_rule_keeps_sums_and_starves_most_codewords():
    book = soar.learn(GRASS, rule="paper")
    assert np.count_nonzero(book.histogram(GRASS)) <= 8
    padded = np.pad(GRASS, 1, "reflect")
    tokens = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 3, 3)
    whole = soar.association(*tokens)
    assert np.array_equal(book.at(0).codewords[0], whole[*book.token.pairs.T])
    assert book.history[0].similarity == pytest.approx((whole**2).sum() / GRASS.size)


CHANGES = [
    lambda v: (v / 255) ** 0.3,
    lambda v: 1 + v * 2.0**-50,
    lambda v: np.exp(v * 2.7 - 300),
    lambda v: v.astype(np.int64) + 2**62,
    lambda v: (v.astype(np.uint16) ** 2).astype(">u2"),
    lambda v: np.asfortranarray(v.astype(np.float16) - 100),
    lambda v: 1 + v.astype(np.longdouble) * np.finfo(np.longdouble).eps,
]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("mask", [None, np.indices(GRASS.shape).sum(axis=0) % 50 > 5])
def test_only_order_counts(change, mask):
    changed = change(GRASS)
    changed.flags.writeable = False
    books = [soar.learn(each, 8, scales=(1, 3), mask=mask) for each in (GRASS, changed)]
    assert np.array_equal(books[0].codewords, books[1].codewords)
    assert np.array_equal(books[0].assign(GRASS, mask=mask), books[0].assign(changed, mask=mask))


def test_what_is_outside_does_not_count():
    inside = np.hypot(*np.indices(GRASS.shape) - 45) < 35
    book = soar.learn(GRASS, scales=(1, 4), mask=inside)
    wanted = book.assign(GRASS, mask=inside)
    assert np.array_equal(wanted > 0, [inside, inside])
    for image in (np.where(inside, GRASS, np.nan), Image(GRASS * inside, mask=inside)):
        assert np.array_equal(soar.learn(image, scales=(1, 4)).assign(image), wanted)
        assert np.allclose(book.histogram(image).sum(axis=1), 1)
        assert np.array_equal(book.synthesize(image) != 0, inside)


@pytest.mark.parametrize("n", [1, 2, 5, 11, 300])
def test_any_number_of_codewords_makes_a_tree(n):
    book = soar.learn(GRASS, n)
    leaves = book.assign(GRASS)
    assert len(np.unique(leaves)) == book.n_codewords == n
    for level in range(len(book.levels)):
        classes = book.assign(GRASS, level=level)
        assert len(np.unique(classes)) == min(2**level, n) == book.at(level).n_codewords
        assert len(set(zip(leaves.ravel(), classes.ravel(), strict=True))) == n


def test_an_earlier_level_is_the_smaller_codebook(book):
    assert np.array_equal(book.at(2).codewords, soar.learn(GRASS, 4).codewords)


def test_learning_goes_on_from_a_given_codebook():
    ramps = [np.indices((3, 3))[axis] * sign for axis in (0, 1) for sign in (1, -1)]
    given = Codebook.from_codewords([soar.association(ramp) for ramp in ramps], Token.square(3))
    assert (given.assign(np.indices((9, 9))[1])[1:-1, 1:-1] == 3).all()
    book = soar.learn(GRASS, 8, start=given)
    assert [len(level.weights) for level in book.levels] == [4, 8]
    assert (np.sum(book.at(0).codewords * given.codewords, axis=1) > 0.9).all()


def test_synthesis_paints_class_means(book):
    labels = book.assign(GRASS)
    means = ndimage.mean(GRASS, labels, range(1, 17))
    assert np.allclose(book.synthesize(GRASS), means[labels - 1])


def test_colour_volumes_lists_and_flat_images():
    colour = data.astronaut()[::8, ::8]
    book = soar.learn([colour, colour[:20] / 2], 4, channel_axis=-1)
    assert book.synthesize(colour, channel_axis=2).shape == colour.shape
    relit = colour ** np.array([0.5, 1, 2])
    assert np.array_equal(book.assign(relit, channel_axis=2), book.assign(colour, channel_axis=2))
    volume = np.random.default_rng(0).random((3, 17, 13))
    assert soar.learn(volume, scales=(1, 8)).assign(volume).shape == (2, 3, 17, 13)
    flat = np.zeros((2, 2))
    assert (soar.learn(flat, scales=(1, 2)).assign(flat) == 1).all()


def test_a_tolerance_hides_noise():
    steps = np.indices((40, 40))[1] // 5 * 10.0
    noisy = steps + np.random.default_rng(0).random(steps.shape)
    book = soar.learn(noisy, 4, tolerance=1)
    assert np.array_equal(book.assign(noisy), book.assign(steps))


def test_the_sample_reaches_a_corner_whatever_the_threads():
    image = np.zeros((1000, 1000), np.uint8)
    image[-90:, -101:] = GRASS
    books = []
    for n in (1, 3):
        with unweave.threads(n):
            books.append(soar.learn(image, 8, max_tokens=20000))
    assert np.array_equal(books[0].codewords, books[1].codewords)
    assert books[0].histogram(GRASS).min() > 0.02


def test_another_array_library_gets_its_own_kind_back(book):
    xp = pytest.importorskip("array_api_strict")
    labels = book.assign(xp.asarray(GRASS))
    assert xp.all(labels == xp.asarray(book.assign(GRASS)))


@pytest.mark.parametrize(
    "options",
    [
        {"n_codewords": 0},
        {"n_codewords": 2.5},
        {"token": Token.square(3, 3)},
        {"token": 3},
        {"scales": ()},
        {"scales": (1, 0)},
        {"scales": 10**6},
        {"rule": "other"},
        {"tolerance": -1},
        {"delta": np.nan},
        {"start": "book"},
        {"mask": [np.ones(GRASS.shape)] * 2},
        {"images": []},
        {"images": [GRASS, np.ones((4, 4, 4))]},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match=r"^[^\n]+$"):
        soar.learn(**{"images": GRASS, **options})


def test_the_image_and_level_must_suit_the_codebook(book):
    with pytest.raises(InputError, match="channel_axis"):
        book.assign(np.ones((5, 5, 3)))
    with pytest.raises(InputError, match="level"):
        book.assign(GRASS, level=5)


def test_scikit_learn_waits_for_the_classifier():
    code = "import sys; from unweave import soar; soar.learn, soar.motion, soar.compress"
    assert not subprocess.run(
        [sys.executable, "-c", f"{code}; exit('sklearn' in sys.modules)"]
    ).returncode
