import naive
import numpy as np
import pytest
import skimage.data
from naive import correlation, degrees_between, grating
from scipy import ndimage

from unweave import FilterBank, Image, InputError, datasets, decompose


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def ball(shape):
    axes = np.ix_(*(np.linspace(-1, 1, n) for n in shape))
    return sum(axis**2 for axis in axes) < 0.7


def halves(shape, first, second, spacing=None):
    left = np.arange(shape[-1]) < shape[-1] / 2
    return np.where(left, grating(shape, *first, spacing), grating(shape, *second, spacing))


def kinds(image, **options):
    return [pattern.kind for pattern in decompose(image, **options).patterns]


def assert_gratings(found, *truths):
    assert len(found.patterns) == len(truths)
    for direction, wavelength in truths:
        match = min(found.patterns, key=lambda p: degrees_between(p.direction, direction))
        assert degrees_between(match.direction, direction) < 3
        assert match.wavelength == pytest.approx(wavelength, rel=0.1)


@pytest.mark.parametrize("shape", [(128, 128), (61, 97), (40, 41, 43), (3, 70, 70), (2, 2)])
@pytest.mark.parametrize("grouping", ["peaks", "paper"])
def test_noise_and_a_constant_have_no_pattern(shape, grouping):
    assert kinds(noise(shape), grouping=grouping) == []
    assert kinds(np.full(shape, 0.1), grouping=grouping) == []


@pytest.mark.parametrize("shape", [(150, 131), (41, 47, 43)])
def test_borders_and_masks_make_no_pattern(shape):
    ramp = noise(shape) + 3 * np.arange(shape[-1])
    assert kinds(ramp) == []
    assert kinds(np.where(ball(shape), ramp, 1e6), mask=ball(shape)) == []
    assert kinds(np.where(noise(shape, 1) > 0.5, np.nan, noise(shape))) == []
    assert kinds(ndimage.gaussian_filter(noise(shape), 1.5), mask=ball(shape)) == ["grains"]


@pytest.mark.parametrize(
    ("sigmas", "kind"),
    [
        ((2, 2), "grains"),
        ((1, 8), "stripes"),
        ((1.5,) * 3, "grains"),
        ((6, 1, 1), "fibres"),
        ((1, 5, 5), "sheets"),
    ],
)
def test_blurred_noise_has_the_kind_of_its_blur(sigmas, kind):
    image = ndimage.gaussian_filter(noise((200, 200) if len(sigmas) == 2 else (56, 56, 56)), sigmas)
    (pattern,) = decompose(image).patterns
    assert pattern.kind == kind
    if kind != "grains":
        assert degrees_between(pattern.direction, np.eye(len(sigmas))[0]) < 3


@pytest.mark.parametrize("seed", range(12))
def test_two_gratings_turned_any_way_are_two_patterns(seed):
    rng, shape = np.random.default_rng(seed), (53, 59, 61) if seed % 2 else (127, 131)
    a, b = np.linalg.qr(rng.normal(size=(len(shape), 2)))[0].T
    turn = np.radians(rng.uniform(35, 60))
    truths = (a, rng.uniform(4, 10)), (a * np.cos(turn) + b * np.sin(turn), rng.uniform(4, 10))
    assert_gratings(decompose(halves(shape, *truths) + 0.3 * noise(shape, seed)), *truths)


@pytest.mark.parametrize("period", [2, 3, 17, 200])
def test_periods_from_the_finest_to_the_longest_are_found(period):
    direction = (0, 1) if period == 2 else (0.6, 0.8)
    found = decompose(grating((640, 640), direction, period, phase=1.2) + 0.2 * noise((640, 640)))
    assert_gratings(found, (direction, period))
    assert found.patterns[0].energy().mean() > 0.4


@pytest.mark.parametrize("slices", [1, 3, 5, 9])
def test_thin_stacks(slices):
    truths = ((0, 1, 0.3), 8), ((0, -0.4, 1), 15)
    shape = (slices, 100, 110)
    assert_gratings(decompose(halves(shape, *truths) + 0.2 * noise(shape)), *truths)


def test_a_texture_drawn_through_a_thin_stack_is_fibres():
    plane = ndimage.gaussian_filter(noise((128, 128)), 2)
    (pattern,) = decompose(np.stack([plane] * 6)).patterns
    assert (pattern.kind, pattern.direction) == ("fibres", (1, 0, 0))


def test_spacing_gives_physical_directions_and_lengths():
    truths = ((1, 0.5, 0.2), 9), ((0.3, -1, 0.6), 6)
    assert_gratings(decompose(halves((32, 64, 64), *truths, (2, 1, 1)), spacing=(2, 1, 1)), *truths)
    tiny = Image(halves((32, 64, 64), *truths, (2, 1, 1)), spacing=(2e-9, 1e-9, 1e-9))
    assert_gratings(decompose(tiny), *((d, length * 1e-9) for d, length in truths))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.astype(">i2"),
        lambda x: x.astype(np.float16),
        lambda x: np.asfortranarray(x.astype(np.int64) + 10**12),
        lambda x: x * 1e-30,
        lambda x: (x * -1e30).astype(np.float32),
        lambda x: x * 1e-3 + 1e6,
        lambda x: Image(np.dstack([x] * 3), channel_axis=-1),
    ],
)
def test_dtype_order_offset_and_gain_change_nothing(change):
    image = (
        128 + 40 * halves((96, 96), ((1, 1), 6), ((1, -0.5), 11)) + 8 * noise((96, 96))
    ).astype(np.uint8)
    for a, b in zip(decompose(image).patterns, decompose(change(image)).patterns, strict=True):
        assert (a.kind, a.bands) == (b.kind, b.bands)
        assert (*a.direction, a.wavelength, a.share) == pytest.approx(
            (*b.direction, b.wavelength, b.share), abs=2e-3
        )
        assert correlation(a.energy(), b.energy().astype(float)) > 0.9999


def test_a_pattern_that_only_colour_shows_is_found():
    wave = grating((90, 90), (1, 2), 7)
    assert_gratings(decompose(np.stack([wave, -wave, 0 * wave]), channel_axis=0), ((1, 2), 7))


def test_photographs():
    assert kinds(skimage.data.brick()) == ["stripes", "stripes"]
    assert kinds(skimage.data.grass()) == ["grains"]


def test_a_plaid_in_one_place_is_one_pattern_and_everywhere_two():
    shape = (160, 160)
    plaid = grating(shape, (1, 0.2), 7) + grating(shape, (-0.2, 1), 9)
    assert len(kinds(plaid)) == 2
    assert len(kinds(np.where(ball(shape), plaid, grating(shape, (1, 1), 5)))) == 2


@pytest.mark.parametrize("seed", [6016, 6040, 6071, 6097])
def test_the_seam_between_two_regions_is_no_pattern(seed):
    assert kinds(datasets.case("collages", seed).image) == ["stripes", "stripes"]


def test_a_plain_weave_is_its_warp_and_its_weft():
    y, x = np.indices((240, 240)) * 2 * np.pi
    over_and_under = 0.6 * np.sin(y / 24) * np.sin(x / 32)
    weave = np.cos(y / 12) + np.cos(x / 16) + over_and_under + 0.1 * noise(x.shape)
    found = decompose(weave)
    assert_gratings(found, ((1, 0), 12), ((0, 1), 16))
    assert sum(pattern.share for pattern in found.patterns) > 0.96


def test_harmonics_belong_to_their_fundamental():
    assert_gratings(decompose(np.sign(grating((256, 256), (0.3, 1), 13))), ((0.3, 1), 13))


@pytest.mark.parametrize("family", datasets.FAMILIES)
def test_a_case_of_each_family_is_solved(family):
    case = datasets.case(family, 11)
    patterns = decompose(case.image).patterns
    assert datasets.solved(case.parts, [p.energy for p in patterns], [p.layer for p in patterns])
    assert [p.share for p in patterns] == sorted((p.share for p in patterns), reverse=True)
    assert sum(p.share for p in patterns) <= 1


def test_cases_repeat_and_scoring_tells_wrong_maps():
    case = datasets.case("gratings", 3)
    assert np.array_equal(case.image, datasets.case("gratings", 3).image)
    right = [part.where.copy for part in case.parts]
    assert datasets.solved(case.parts, right[::-1], right)
    assert not datasets.solved(case.parts, right[:1] * len(right), right)
    assert not datasets.solved(case.parts, right[1:], right[1:])


@pytest.mark.parametrize("grouping", ["peaks", "paper"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_given_number_of_patterns_is_kept(grouping, count):
    image = halves((96, 96), ((1, 1), 6), ((1, -0.5), 11)) + 0.2 * noise((96, 96))
    assert len(kinds(image, n_patterns=count, grouping=grouping)) == count


@pytest.mark.parametrize("shape", [(200, 190), (48, 50, 45)])
def test_energy_is_the_sum_of_the_bands_on_the_layer(shape):
    image = halves(
        shape, ((1, 1, 0.2)[: len(shape)], 6), ((1, -0.5, 0)[: len(shape)], 10)
    ) + 0.3 * noise(shape)
    bank = FilterBank.for_image(shape, [1] * len(shape))
    inner = (slice(20, -20),) * len(shape)
    for pattern in decompose(image).patterns:
        total = sum(e for band, e in bank.energies(pattern.layer()) if band in pattern.bands)
        assert np.abs(pattern.energy() - total)[inner].max() < 0.03 * total.max()
    for pattern in decompose(image, grouping="paper").patterns:
        total = sum(e for band, e in bank.energies(image) if band in pattern.bands)
        assert np.abs(pattern.energy() - total).max() < 0.05 * total.max()


def test_the_papers_distances_are_those_of_its_bands_maps():
    image = datasets.case("collages", 1).image
    found, maps = decompose(image, bank=FilterBank()), dict(FilterBank().energies(image))
    rho = np.corrcoef([maps[band].ravel() for band in found.bands])
    assert np.allclose(found.distances, (1 - np.sqrt((1 + rho) / 2)) ** 2, atol=2e-3)


def test_the_input_is_neither_changed_nor_needed_afterwards():
    image = naive.grating((64, 64), (1, 1), 6).astype(np.float32)
    kept = image.copy()
    found = decompose(image)
    assert np.array_equal(image, kept)
    image[:] = 0
    assert np.allclose(found.residual() + found.patterns[0].layer(), kept, atol=1e-5)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros(50), {}, "spatial axes"),
        (np.zeros((4,) * 4), {}, "spatial axes"),
        (np.zeros((9, 9), complex), {}, "complex"),
        (np.where(np.eye(9), np.inf, 0), {}, "infinite"),
        (np.full((9, 9), np.nan), {}, "NaN"),
        ("scan.tif", {}, "unweave.read"),
        (np.eye(9), {"mask": np.zeros((9, 9))}, "mask is empty"),
        (np.eye(9), {"mask": np.ones((9, 8))}, "shape"),
        (np.eye(9), {"spacing": (1, 0)}, "spacing"),
        (np.eye(9), {"n_patterns": 0}, "number of patterns"),
        (np.eye(9), {"n_patterns": 1000}, "number of patterns"),
        (np.eye(9), {"distance": "near"}, "no distance"),
        (np.eye(9), {"grouping": "best"}, "grouping"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, options, cause):
    with pytest.raises(InputError, match=cause):
        decompose(image, **options)
