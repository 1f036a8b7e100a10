import numpy as np
import pytest
from naive import correlation, degrees_between, grating
from scipy import ndimage

from unweave import InputError, datasets, decompose
from unweave.datasets import parts


def assert_families(patterns, axes, within=8):
    assert [pattern.kind for pattern in patterns] == ["fibres"] * len(axes)
    for axis in axes:
        assert min(degrees_between(p.direction, axis) for p in patterns) < within


def pores(seed, count=60):
    centres = np.random.default_rng(seed).uniform(0, 64, (count, 3))
    squares = [parts.square_distance((64, 64, 64), centre, None) for centre in centres]
    return ndimage.gaussian_filter(np.float32(1) * (np.min(squares, axis=0) < 4.5**2), 1)


@pytest.fixture(scope="module")
def felt():
    return datasets.felt(64, 7, radius=3)


@pytest.mark.parametrize(("families", "radius"), [(1, 4), (2, 4), (3, 3), (4, 2)])
def test_a_felt_is_its_fibre_families_each_in_its_place(families, radius):
    case = datasets.felt(64, families, families=families, radius=radius)
    found = decompose(case.image).patterns
    assert_families(found, [part.direction for part in case.parts])
    for pattern in found:
        own = min(case.parts, key=lambda part: degrees_between(part.direction, pattern.direction))
        energy = pattern.energy()
        assert own is max(case.parts, key=lambda part: correlation(part.where, energy))


def test_many_thin_fibres_are_not_taken_for_streaks_over_grains():
    case = datasets.felt(80, 3, radius=1.8)
    assert_families(decompose(case.image).patterns, [part.direction for part in case.parts])


def test_a_felts_directions_are_physical(felt):
    found = decompose(felt.image[::2], spacing=(2, 1, 1)).patterns
    assert_families(found, [part.direction for part in felt.parts])


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_felt_keeps_a_given_number_of_patterns(felt, count):
    assert [p.kind for p in decompose(felt.image, count).patterns] == ["fibres"] * count


def test_sheets_across_a_felt_stay_a_pattern(felt):
    found = decompose(felt.image + 0.15 * grating(felt.image.shape, (1, 0.2, 0), 5)).patterns
    (sheets,) = [p for p in found if p.kind == "sheets"]
    assert_families([p for p in found if p is not sheets], [p.direction for p in felt.parts])


def test_lines_through_a_felt_are_streaks_that_can_be_taken_out(felt):
    lines = 0.15 * np.random.default_rng(0).normal(size=(64, 64))
    found = decompose(felt.image + lines)
    streaks = min(
        found.patterns, key=lambda p: degrees_between(p.direction or (0, 0, 1), (1, 0, 0))
    )
    assert (found.without(streaks) - felt.image).std() < 0.4 * lines.std()


@pytest.mark.parametrize("seed", range(3))
def test_round_pores_are_no_felt_alone_or_among_fibres(seed):
    assert [p.kind for p in decompose(pores(seed)).patterns] == ["grains"]
    fibres = datasets.felt(64, seed, families=1, radius=2).image
    found = decompose(0.6 * fibres + pores(seed)).patterns
    assert sorted(p.kind for p in found) == ["fibres", "grains"]


def test_two_families_that_fill_one_specimen_stay_two():
    shape, rng = (64, 64, 64), np.random.default_rng(0)
    axes = np.array([[1.0, 0, 0], [0, 0.8, 0.6]])
    plies = sum(parts.texture(shape, "fibres", axis, 5, rng).signal for axis in axes)
    specimen = parts.square_distance(shape, np.full(3, 32), None) < 22**2
    assert_families(decompose(plies * specimen).patterns, axes, within=3)


def test_a_felt_that_cannot_be_made_is_refused():
    with pytest.raises(InputError, match="1 to 5 families"):
        datasets.felt(families=9)
