"""What `orient` finds in images whose directions are known."""

import pickle

import numpy as np
import pytest
from scipy import ndimage
from strands import degrees, noisy, normal_at, phase, rods, unit, waves

import unweave
from unweave import InputError, orient

SLANT = np.array([0.3, 0.5, 0.8])


@pytest.mark.parametrize("angle", [0, 25, 90, 140])
def test_angles_run_anticlockwise_from_x_as_the_image_is_shown(angle):
    field = orient(waves((67, 83), normal_at(angle)))
    assert np.abs((field.angle - angle + 90) % 180 - 90).mean() < 0.5
    assert degrees(field.axis, (-np.sin(np.radians(angle)), np.cos(np.radians(angle)))).max() < 3
    histogram = field.histogram()
    assert histogram.shares[histogram.angles == angle] > 0.99
    assert field.order() > 0.99 and field.coherence.min() > 0.9
    assert field.second is field.elevation is None


def test_fibres_have_an_axis_and_sheets_a_normal():
    fibres = rods((41, 43, 47), (1, -1, 1))
    field = orient(noisy(fibres))
    assert degrees(field.axis, (1, -1, 1))[fibres > 0.5].mean() < 2
    assert np.median(field.angle) == pytest.approx(45, abs=1)
    assert np.median(field.elevation) == pytest.approx(35.3, abs=1)
    histogram = field.histogram()
    rise, turn = np.unravel_index(histogram.joint.argmax(), histogram.joint.shape)
    assert (histogram.elevations[rise], histogram.angles[turn]) == (35, 45)
    assert np.average(field.planarity, weights=field.weight) < 0.4
    sheets = orient(waves((31, 37, 41), SLANT))
    assert degrees(sheets.normal, SLANT).mean() < 0.5 and sheets.planarity.min() > 0.9
    assert sheets.order(of="normal") > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_any_shape_and_spacing_gives_unit_vectors_in_physical_space(seed):
    rng, ndim = np.random.default_rng(seed), 2 + seed % 2
    shape = rng.permutation([*rng.integers(29, 48, 2), rng.choice([1, 3, 5, 23])][:ndim])
    spacing = rng.choice([1, 1, 2], ndim) * (size := 10 ** rng.uniform(-6, 3))
    normal = rng.normal(size=ndim) * (shape > 1)
    field = orient(waves(shape, normal, 11 * size, 0.05, spacing), spacing=spacing)
    assert field.axis.shape == (ndim, *shape) and field.axis.dtype == np.float32
    assert degrees(field.normal, normal).mean() < 2
    np.testing.assert_allclose(np.linalg.norm(field.axis, axis=0), 1, atol=1e-5)
    np.testing.assert_allclose((field.axis * field.normal).sum(0), 0, atol=1e-5)
    assert np.median(field.wavelength) == pytest.approx(11 * size, rel=0.1)


@pytest.mark.parametrize("period", [4, 5, 7, 10, 14, 23, 36])
def test_the_wavelength_of_a_noisy_wave(period):
    field = orient(waves((150, 150), normal_at(7 * period), period, 0.4))
    assert np.median(np.abs(field.wavelength / period - 1)) < 0.02


@pytest.mark.parametrize("shape", [(120, 120), (48, 48, 48)])
def test_thin_lines_have_their_spacing_and_not_their_width(shape):
    lines = np.exp(-0.5 * (phase(shape, SLANT[: len(shape)]) % 14 - 7) ** 2)
    assert np.median(orient(noisy(lines)).wavelength) == pytest.approx(14, rel=0.02)


def test_two_families_are_told_apart_where_they_cross():
    strong, weak = (waves((128, 192), normal_at(angle)) for angle in (20, 80))
    weak[:, 128:] = 0
    field = orient(strong + 0.8 * weak, crossings=True)
    assert degrees(field.normal, normal_at(20)).mean() < 2
    assert degrees(field.second, normal_at(80))[:, :112].mean() < 2
    assert np.isnan(field.second[..., 160:]).mean() > 0.98
    left = np.indices(weak.shape)[1] < 112
    np.testing.assert_allclose(field.histogram(left, bins=9).shares[[1, 4]], 0.5, atol=0.02)


def test_a_strong_edge_does_not_spread_its_direction():
    across = np.indices((200, 200))[0] - 100
    field = orient(waves((200, 200), normal_at(70), 20, 0.3) + 8 * (across > 0))
    beside = (abs(across) > 10) & (abs(across) < 25)
    assert degrees(field.normal, normal_at(70))[beside].mean() < 3
    assert np.median(field.wavelength[beside]) == pytest.approx(20, rel=0.05)


def test_the_scale_follows_a_blur_and_can_be_set():
    fibres = rods((48,) * 3, SLANT, radius=5, count=6)
    grain = ndimage.gaussian_filter(noisy(0 * fibres, 1), 1.3)
    assert orient(noisy(fibres, 0.3)).scale < orient(fibres + 0.2 * grain / grain.std()).scale
    yarns = waves((160, 160), normal_at(0), 4, 0) + waves((160, 160), normal_at(90), 40)
    assert degrees(orient(yarns, scale=5).normal, normal_at(90)).mean() < 1


@pytest.mark.parametrize("shape", [(90, 90), (40, 40, 40)])
def test_what_a_mask_hides_has_no_effect_and_its_rim_is_no_edge(shape):
    image = 5 + waves(shape, normal := SLANT[: len(shape)])
    ball = np.square(np.indices(shape) - shape[0] / 2).sum(0) < (0.4 * shape[0]) ** 2
    field, same = (
        orient(np.where(ball, image, 1e30), mask=ball),
        orient(np.where(ball, image, np.nan)),
    )
    assert degrees(field.normal[:, ball], normal).max() < 3
    for name in "axis", "normal", "coherence", "wavelength", "weight":
        np.testing.assert_array_equal(getattr(field, name), getattr(same, name))
        assert not getattr(field, name)[..., ~ball].any()


def test_gain_offset_and_colour_change_nothing():
    grey = waves((60, 70), normal_at(30))
    plain, colour = orient(grey), np.stack([grey, -grey, 0 * grey], -1)  # whose mean is flat
    for field in (
        orient(1e6 + 1e-3 * grey.astype(float)),
        orient(1e-25 * grey),
        orient(colour, channel_axis=-1),
    ):
        assert degrees(field.axis, plain.axis).max() < 0.1
        np.testing.assert_allclose(field.wavelength, plain.wavelength, rtol=0.01)


@pytest.mark.parametrize("shape", [(40, 40), (12, 12, 12)])
def test_a_constant_has_no_direction_and_noise_has_little(shape):
    field = orient(np.full(shape, 7, np.uint8))
    assert np.isfinite(field.axis).all() and np.isnan(field.tensor()).all()
    assert not (field.coherence.any() or field.weight.any() or field.wavelength.any())
    assert "nothing has a direction" in field._repr_html_()
    field = orient(noisy(np.zeros(np.multiply(shape, 4))))
    assert field.order() < 0.1 and field.coherence.mean() < 0.2


@pytest.fixture(scope="module")
def plies():
    """Fibres along x, fibres along y, and a void as large as both."""
    shape = 24, 48, 48
    layers = [rods(shape, (0, 0, 1), 20), rods(shape, (0, 1, 0), 10), *np.zeros((2, *shape))]
    return np.concatenate(layers)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_tensor_counts_bright_or_dark_fibres_and_not_the_void(plies, sign):
    share = plies[:24].sum() / plies.sum()
    field = orient(noisy(sign * plies))
    np.testing.assert_allclose(field.tensor(), np.diag([0, 1 - share, share]), atol=0.05)
    assert field.weight[56:].mean() < 0.01


def test_statistics_where_the_user_says_and_slice_by_slice(plies, tmp_path):
    field = orient(noisy(plies), spacing=0.5)
    labels = (plies > 0.5) * (1 + (np.indices(plies.shape)[0] >= 24))
    axes = field.axis[:, labels == 2].astype(float)
    for where in labels == 2, (labels, 2), unweave.Image(labels == 2):
        np.testing.assert_allclose(field.tensor(where), axes @ axes.T / axes.shape[1], atol=1e-6)
    phases = unweave.segment(noisy(plies), 2, "phase")
    np.testing.assert_array_equal(field.tensor((phases, 2)), field.tensor(phases.labels == 2))
    profile = field.profile(0, labels)
    np.testing.assert_allclose(profile.weight, (labels > 0).sum((1, 2)), rtol=1e-5)
    assert profile.positions[-1] == 47.5 and np.isnan(profile.order[48:]).all()
    assert np.nanmin(profile.tensor[:20, 2, 2]) > 0.95 < np.nanmin(profile.shares[28:48, 18])
    across = field.profile(-1)
    mean = np.average(across.tensor, 0, across.weight)
    np.testing.assert_allclose(mean, field.tensor(), atol=1e-6)
    profile.save(tmp_path / "profile.csv")
    table = np.genfromtxt(tmp_path / "profile.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["A_yx"], profile.tensor[:, 1, 2], rtol=1e-6)


def test_a_field_outlives_its_input_and_can_be_pickled():
    image = waves((50, 50), normal_at(30))
    field = orient(image)
    image[:] = 0
    assert np.median(pickle.loads(pickle.dumps(field)).wavelength) == pytest.approx(8, rel=0.03)


def test_bad_input_is_named():
    image = waves((30, 30), unit((1, 2)))
    field = orient(image)
    for message, call in {
        "2D only": lambda: orient(np.stack([image] * 4), crossings=True),
        "scale must": lambda: orient(image, scale=0),
        "scattered": lambda: orient(image, mask=np.indices(image.shape).sum(0) % 2),
        "mask of shape": lambda: field.tensor(image[1:]),
        "number of a class": lambda: field.tensor(2),
        "selects no voxel": lambda: field.order((np.ones(image.shape), 2)),
        "bins must": lambda: field.histogram(bins=0),
        "axis must": lambda: field.profile(2),
        "of must": lambda: field.tensor(of="sheets"),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
