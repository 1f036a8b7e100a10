import array_api_strict
import naive
import numpy as np
import pytest
from numba.core.errors import TypingError
from scipy import ndimage

from unweave import FilterBank, Image, InputError, threads
from unweave.spectral import pruned

SHAPES = [(64, 64), (67, 90), (131, 71), (32, 32, 32), (33, 20, 37), (5, 41, 48), (1, 40, 40)]


def picture(kind, shape):
    noise = np.random.default_rng(0).normal(size=shape)
    if kind == "smooth":
        return 1000 + ndimage.gaussian_filter(noise, 2)
    if kind == "grating":
        return naive.grating(shape, [0.3, 1, 0.5][: len(shape)], 7) + 0.01 * noise
    if kind == "impulse":
        return (noise == noise.max()).astype(float)
    return noise


def worst_error(bank, image, spacing=None):
    errors = []
    for band, energy in bank.energies(image, boundary="wrap", spacing=spacing):
        expected = naive.energy(image, band, spacing)
        errors.append(np.abs(energy - expected).max() / expected.max())
    return max(errors)


@pytest.mark.parametrize("kind", ["noise", "smooth", "grating", "impulse"])
@pytest.mark.parametrize("shape", SHAPES)
def test_wrapped_energies_follow_the_equations(kind, shape):
    assert worst_error(FilterBank(), picture(kind, shape)) < 0.005


def test_a_periodic_grating_is_right_even_in_bands_far_from_it():
    assert worst_error(FilterBank(), naive.grating((64, 64), (0, 1), 8)) < 0.005


def test_other_banks_and_spacings_follow_the_equations():
    bank = FilterBank((3, 7.5), n_orientations=5, octaves=1, angular_sigma=60)
    assert worst_error(bank, picture("noise", (21, 30, 25)), (2, 0.7, 1)) < 0.005


def test_a_large_image_goes_by_slabs_to_the_same_result():
    assert (
        worst_error(FilterBank((4, 64), n_orientations=2), picture("noise", (1031, 1100))) < 0.005
    )


def test_the_default_is_the_papers_bank():
    assert len(FilterBank().bands((64, 64))) == 24
    assert len(FilterBank().bands((64, 64, 64))) == 92
    directions = np.array(FilterBank().directions(3))
    assert np.allclose(np.linalg.norm(directions, axis=1), 1)
    assert np.unique(directions[:, 0].round(6), return_counts=True)[1].tolist() == [6, 10, 6, 1]


def test_a_band_longer_than_half_an_axis_is_dropped():
    bands = FilterBank().bands((20, 64))
    assert {b.direction for b in bands if b.wavelength == 32} == {(0.0, 1.0)}
    assert sum(b.wavelength == 16 for b in bands) == 3
    assert sum(b.wavelength == 8 for b in bands) == 6


def test_default_wavelengths_follow_the_finest_spacing_and_given_ones_are_physical():
    assert {b.wavelength for b in FilterBank().bands((99, 99), (2, 0.5))} == {2, 4, 8, 16}
    assert {b.wavelength for b in FilterBank((4, 8)).bands((99, 99), (2, 0.5))} == {4, 8}


def test_a_ramp_has_no_energy_at_the_borders():
    ramp = np.add.outer(np.arange(61.0), 2 * np.arange(80.0))
    assert max(e.max() for _, e in FilterBank().energies(ramp)) < 1e-3
    assert max(e.max() for _, e in FilterBank().energies(ramp, boundary="wrap")) > 5


def test_energy_does_not_wrap_to_the_far_border():
    image = naive.grating((128, 128), (0, 1), 8) * (np.arange(128) < 40)
    energy = next(FilterBank((8, 16)).energies(image))[1]
    assert energy[:, -1].max() < 0.03 * energy.max()


def test_what_lies_outside_the_mask_does_not_matter():
    image = picture("smooth", (70, 64))
    mask = np.hypot(*np.ix_(np.arange(70) - 30, np.arange(64) - 30)) < 25
    masked = FilterBank().energies(np.where(mask, image, -1e9), mask=mask)
    holed = FilterBank().energies(np.where(mask, image, np.nan))
    for (_, a), (_, b) in zip(masked, holed, strict=True):
        assert np.array_equal(a, b)
        assert not a[~mask].any()
        assert 0 < a.max() < 0.5


def test_equal_channels_have_the_energy_of_one():
    grey = picture("noise", (40, 50))
    colour = Image(np.dstack([grey] * 3), channel_axis=-1)
    for (_, a), (_, b) in zip(*map(FilterBank().energies, (grey, colour)), strict=True):
        assert np.allclose(a, b, atol=1e-5)


@pytest.mark.parametrize("shape", [(45, 52), (17, 24, 21)])
@pytest.mark.parametrize("boundary", ["smooth", "wrap"])
def test_another_librarys_arrays_give_the_same_maps(shape, boundary):
    image = picture("noise", shape)
    image[3:6, 4:9] = np.nan
    device = array_api_strict.Device("device1")
    foreign = FilterBank().energies(
        array_api_strict.asarray(image, device=device), boundary=boundary
    )
    for (_, a), (_, b) in zip(
        FilterBank().energies(image, boundary=boundary), foreign, strict=True
    ):
        assert b.device == device
        assert np.allclose(
            a, np.from_dlpack(b.to_device(array_api_strict.Device())), atol=2e-3 * a.max()
        )


def test_the_number_of_threads_changes_nothing():
    image = picture("noise", (300, 700))
    with threads(1):
        serial = [e for _, e in FilterBank().energies(image)]
    with threads(3):
        assert np.allclose(serial, [e for _, e in FilterBank().energies(image)], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"wavelengths": ()}, {"wavelengths": (4, -1)}, {"octaves": 0}, {"n_orientations": 0}],
)
def test_a_bank_that_cannot_be_is_refused(options):
    with pytest.raises(InputError):
        FilterBank(**options)


def test_bad_input_is_refused_before_the_first_map_is_asked_for():
    with pytest.raises(InputError, match="boundary"):
        FilterBank().energies(np.zeros((9, 9)), boundary="mirror")


@pytest.mark.parametrize("shape", [(61, 90), (20, 33, 41)])
@pytest.mark.parametrize("broken", [False, True])
def test_scipy_gives_what_the_fused_kernels_do(shape, broken, monkeypatch):
    def fail(*_):
        raise TypingError("it does not compile")

    image = np.random.default_rng(0).normal(size=shape)
    monkeypatch.setattr(pruned, "fused", True)
    fused = dict(FilterBank().energies(image))
    assert pruned.fused
    monkeypatch.setattr(pruned, "fused", broken)
    monkeypatch.setattr("unweave.spectral._fused.energy._planes", fail)
    for band, energy in FilterBank().energies(image):
        np.testing.assert_allclose(energy, fused[band], atol=1e-3 * energy.max())
    assert not pruned.fused
