"""`destripe`, on scikit-image's photographs and on generated volumes."""

import pickle

import dask.array as da
import numpy as np
import pytest
import skimage.data
from needs import need_module
from scipy import ndimage

import unweave
from unweave import InputError, destripe
from unweave._core.volume import Volume
from unweave.blocks import apply
from unweave.stripes.destriper import Destriper

COINS = skimage.data.coins()[:251, :263].astype(float)
Y, X = np.indices(COINS.shape)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def profile(across, seed=0):
    return ndimage.map_coordinates(noise(1200, seed=seed), [across - across.min() + 5])


def gain(spoilt, truth, found):
    return 10 * np.log10(np.var(spoilt - truth) / np.var(np.asarray(found) - truth))


def rock(*shape):
    pores = ndimage.gaussian_filter(noise(*shape, seed=5), 2)
    return 100 + 30 * np.tanh(3 * pores / pores.std()) + noise(*shape, seed=6)


def curtains(shape):
    field = ndimage.gaussian_filter(noise(*shape), (25, 0.6))
    return field / field.std()


CASES = {
    "columns": COINS + 10 * profile(X),
    "oblique": COINS + 10 * profile(0.6 * X + 0.8 * Y),
    "shadows": COINS * np.exp(0.1 * profile(Y)),
    "curtains": COINS * np.exp(0.1 * curtains(COINS.shape)),
    "rings": COINS + 8 * profile(np.hypot(Y - 120.3, X - 135.6)),
}


@pytest.mark.parametrize("degrees", [0, 0.4, 23, 45, 90, 131])
def test_lines_are_found_at_any_angle(degrees):
    normal = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    image = COINS + 10 * profile(normal[0] * Y + normal[1] * X)
    clean = destripe(image)
    assert clean.kind == "lines" and clean.centre is None and not clean.multiplicative
    assert abs(np.dot(clean.direction, normal)) > np.cos(np.radians(0.05))
    assert gain(image, COINS, clean.image) > 9.5
    np.testing.assert_allclose(clean.removed(), image - clean.image)


@pytest.mark.parametrize("offset", [0, 500])
def test_shadows_leave_the_dark_ground_alone(offset):
    inside = np.hypot(Y - 125, X - 130) < 100
    light = np.where(inside, 200 + 3 * COINS, 5)
    ground = offset + noise(*COINS.shape, seed=1)
    image = light * np.exp(0.15 * profile(X)) + ground
    clean = destripe(image)
    assert clean.multiplicative and clean.image.min() > offset - 1
    assert gain(image, light + ground, clean.image) > 10
    assert (clean.image - light - ground)[~inside].std() < 2


def test_shadows_that_fade_leave_a_detectors_offset_alone():
    inside = np.hypot(Y - 125, X - 130) < 100
    light, ground = np.where(inside, 200 + 3 * COINS, 5), 100 + noise(*X.shape, seed=1)
    clean = destripe(light * np.exp(0.15 * curtains(X.shape)) + ground)
    assert clean.multiplicative and (clean.image - light - ground)[~inside].std() < 2


def test_curtains_come_out():
    clean = destripe(CASES["curtains"])
    assert gain(CASES["curtains"], COINS, clean.image) > 4


def test_the_air_beside_a_sinograms_specimen_comes_out_flat():
    centre = 131 + 15 * np.cos(np.pi * Y / len(Y))
    path = np.sqrt(np.maximum(1 - ((X - centre) / 80) ** 2, 0)) * (1 + 0.2 * rock(*X.shape) / 100)
    truth = np.exp(-2 * path) * (1 + 0.005 * noise(*X.shape))
    image = truth * (1 + 0.02 * profile(X))
    error = (destripe(image).image - truth).mean(0)
    assert max(error[:35].std(), error[-35:].std()) < 0.002


def test_the_rows_of_a_strained_lattice_stay():
    truth = 100 + 10 * np.sin(0.8 * X + 0.0002 * X**2) + 10 * np.sin(0.7 * Y) + noise(*X.shape)
    image = truth + 4 * profile(X)
    assert gain(image, truth, destripe(image).image) > 3


def test_long_stripes_come_out_in_memory_and_by_blocks():
    truth = rock(1100, 150)
    image = truth + 8 * noise(150)
    with unweave.memory("4MB"):
        parts = destripe(da.from_array(image)).image
        assert parts.npartitions > 1 and gain(image, truth, parts.compute()) > 15
    assert gain(image, truth, destripe(image).image) > 15


def test_rows_that_drift_are_levelled():
    truth = COINS / 100 + 0.1 * noise(*COINS.shape)
    image = truth + np.cumsum(noise(len(truth), 1, seed=3), axis=0)
    assert gain(image, truth, destripe(image).image) > 25


def test_rows_settle_however_far_they_drift():
    truth = COINS / 100 + 0.1 * noise(*COINS.shape)
    drift = np.cumsum(noise(len(truth), 1, seed=3), axis=0)
    near, far = (np.std(destripe(truth + k * drift).image - truth) for k in (1, 30))
    assert far < 1.2 * near


@pytest.mark.parametrize("centre", [(120.3, 135.6), (70.5, 190.2)])
def test_rings_are_found_wherever_their_centre_is(centre):
    image = COINS + 8 * profile(np.hypot(Y - centre[0], X - centre[1]))
    clean = destripe(image)
    assert clean.kind == "rings" and clean.direction is None
    np.testing.assert_allclose(clean.centre, centre, atol=0.2)
    assert gain(image, COINS, clean.image) > 8


def test_arcs_come_out():
    radius = np.hypot(Y - 125, X - 131)
    image = COINS + 8 * np.where(Y > 125, profile(radius), profile(radius, seed=1))
    assert gain(image, COINS, destripe(image).image) > 5


def test_a_tubes_wall_stays_when_rings_go():
    radius = np.hypot(Y - 125, X - 131)
    truth = COINS + 150 * (np.abs(radius - 100) < 9)
    image = truth + 6 * profile(radius)
    assert gain(image, truth, destripe(image).image) > 4


def test_streaks_near_the_images_own_come_out():
    truth = COINS + 30 * np.sin(0.6 * (np.cos(0.14) * X + np.sin(0.14) * Y))
    image = truth + 10 * profile(X)
    assert gain(image, truth, destripe(image).image) > 4


def test_dead_lines_are_filled_and_nothing_else_changes():
    image = COINS.copy()
    image[:, 40], image[:, 100:102], image[77] = 0, 255, 10
    clean = destripe(image)
    assert clean.kind == "lines" and clean.dead_lines == 4
    alive = ~np.isin(X, (40, 100, 101)) & (Y != 77)
    assert np.array_equal(clean.image[alive], image[alive])
    assert gain(image, COINS, clean.image) > 15


@pytest.mark.parametrize("name", ["camera", "brick", "page", "text", "gravel", "moon"])
def test_a_clean_image_comes_back_unchanged(name):
    image = getattr(skimage.data, name)()
    clean = destripe(image)
    assert clean.kind is None and "no stripes" in repr(clean)
    assert np.array_equal(clean.image, image) and not np.shares_memory(clean.image, image)


@pytest.mark.parametrize("pitch", [5.3, 9, 14])
@pytest.mark.parametrize("woven", [False, True])
def test_threads_at_a_steady_pitch_are_the_specimen(pitch, woven):
    def threads(across, seed):
        wander = ndimage.gaussian_filter(noise(*X.shape, seed=seed), (40, 4))
        return np.abs(np.sin(np.pi * (across + 0.6 * wander / wander.std()) / pitch))

    cloth = threads(X + 0.02 * Y, 1) + woven * threads(Y - 0.02 * X, 2) + 0.05 * noise(*X.shape)
    assert destripe(cloth).kind is None


@pytest.mark.parametrize("side", [2, 3, 4, 8, 25])
def test_a_checkerboard_has_no_stripes(side):
    board = (X // side + Y // side) % 2
    assert destripe(board).kind is destripe(board + 0.05 * noise(*X.shape)).kind is None


def test_a_smooth_image_is_no_lattice():
    truth = skimage.data.cell()[80:336, 58:314] + 50.0
    image = truth * np.exp(0.04 * curtains(truth.shape))
    assert gain(image, truth, destripe(image).image) > 4


def test_tree_rings_and_a_mirrored_image_are_no_rings():
    radius = np.hypot(Y - 125, X - 131) + 150 * ndimage.gaussian_filter(noise(*Y.shape), 20)
    wood = ndimage.map_coordinates(ndimage.gaussian_filter(noise(400), 1), [radius + 30])
    assert destripe(wood + 0.05 * noise(*Y.shape)).kind is None
    assert destripe(np.pad(skimage.data.gravel()[:200, :200], (0, 200), "symmetric")).kind is None


@pytest.mark.parametrize("shape", [(2, 2), (3, 50), (50, 3), (17, 19), (1, 31, 37), (2, 3, 5)])
@pytest.mark.parametrize("given", [{}, {"direction": (0.1, 1)}, {"centre": (1, 1)}])
def test_small_and_constant_images(shape, given):
    assert np.array_equal(destripe(np.full(shape, 7), **given).image, np.full(shape, 7))
    clean = destripe(noise(*shape), **given).image
    assert clean.shape == shape and np.isfinite(clean).all()


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i4", "u8", "f2", "f4"])
def test_the_dtype_is_kept(dtype):
    image = CASES["columns"].clip(0, 255).round().astype(dtype)
    clean = destripe(image).image
    assert clean.dtype.name == image.dtype.name and gain(image * 1.0, COINS, clean * 1.0) > 10


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e200, 0), (1, -1e9), (-1, 0)])
def test_the_unit_does_not_matter(scale, offset):
    clean = destripe(CASES["columns"] * scale + offset).image
    assert gain(CASES["columns"], COINS, (clean - offset) / scale) > 10


@pytest.mark.parametrize("name", CASES)
def test_what_is_masked_stays_and_counts_for_nothing(name):
    inside, image = np.hypot(Y - 60, X - 60) > 40, CASES[name].copy()
    image[~inside], image[200, 200] = 1e4, np.nan
    clean = destripe(image, mask=inside).image
    assert (clean[~inside] == 1e4).all() and np.array_equal(np.isnan(clean), np.isnan(image))
    inside[200, 200] = False
    assert gain(image[inside], COINS[inside], clean[inside]) > (4 if name == "curtains" else 6)
    masked = destripe(np.ma.array(image, mask=~inside)).image
    assert np.array_equal(masked.mask, ~inside)


def test_a_channel_without_stripes_stays():
    image = np.stack([COINS, CASES["columns"], COINS * np.exp(0.1 * profile(X, 1))], axis=1)
    clean = destripe(image, channel_axis=1).image
    assert np.array_equal(clean[:, 0], COINS)
    assert all(gain(image[:, c], COINS, clean[:, c]) > 10 for c in (1, 2))


def test_options():
    image = CASES["oblique"]
    given = destripe(image, direction=(0.4, 0.6), spacing=(2, 1), multiplicative=False)
    np.testing.assert_allclose(given.direction, np.divide((2, 3), 13**0.5))
    assert gain(image, COINS, given.image) > 10
    half = destripe(image, strength=0.5).removed()
    np.testing.assert_allclose(half, destripe(image).removed() / 2, atol=1e-3)
    assert destripe(image, "rings").kind is destripe(CASES["rings"], "lines").kind is None
    assert destripe(image, multiplicative=True).multiplicative
    assert destripe(CASES["rings"], centre=(120.3, 135.6)).centre == (120.3, 135.6)


def test_periodic_stripes_go_once_their_direction_is_given():
    image = COINS + 10 * np.sin(X)
    assert gain(image, COINS, destripe(image, direction=(0, 1)).image) > 10


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "spots"}, "kind must be"),
        ({"kind": "rings", "direction": (0, 1)}, "one kind"),
        ({"direction": (0, 0)}, "must not be 0"),
        ({"direction": 90}, "2 finite numbers"),
        ({"centre": (1, np.nan)}, "2 finite numbers"),
        ({"centre": (1e6, 0)}, "far outside"),
        ({"strength": -1}, "strength"),
        ({"multiplicative": "yes"}, "True, False or None"),
        ({"axis": 0}, "for a volume"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        destripe(COINS, **options)


def volume_stripes(name, shape):
    z, y, x = np.indices(shape)
    table = noise(100, 100)
    return {
        "through": lambda: table[0, x],
        "each": lambda: table[z, y],
        "along the stack": lambda: table[y, x],
        "leaning": lambda: profile(x + 0.3 * y + 0.4 * z),
        "rings": lambda: profile(np.hypot(y - 42, x - 47)),
    }[name]()


@pytest.mark.parametrize("name", ["through", "each", "along the stack", "leaning", "rings"])
def test_volumes(name):
    truth = rock(64, 83, 97)
    image = truth + 8 * volume_stripes(name, truth.shape)
    clean = destripe(image)
    assert clean.kind == ("rings" if name == "rings" else "lines")
    assert gain(image, truth, clean.image) > 10
    totals = []
    with unweave.memory("56MB" if name == "rings" else "20MB"):
        with unweave.progress(lambda step, _, total: totals.append(total * ("pass" in step))):
            lazy = destripe(da.from_array(image)).image
        assert max(totals) > 1
        assert abs(gain(image, truth, lazy.compute()) - gain(image, truth, clean.image)) < 0.5


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_a_thin_stack_of_unrelated_slices(depth):
    truth = np.stack([np.roll(COINS, 50 * z, axis=0) for z in range(depth)])
    image = truth + 10 * noise(depth, 1, COINS.shape[1])
    assert gain(image, truth, destripe(image).image) > 9


@pytest.mark.parametrize("name", ["oblique", "curtains", "rings"])
def test_blocks_gain_as_much(name):
    truth = np.hstack([skimage.data.gravel(), skimage.data.grass()])[:500] + 50.0
    y, x = np.indices(truth.shape)
    stripes = {
        "oblique": lambda: profile(0.3 * y + 0.9 * x),
        "curtains": lambda: curtains(truth.shape),
        "rings": lambda: profile(np.hypot(y - 255, x - 500)) * (1 + 0.5 * np.sign(y - 255)),
    }
    image = truth + 12 * stripes[name]()
    with unweave.memory("28MB"):
        lazy = destripe(da.from_array(image))
        parts = lazy.image.compute()
    assert lazy.image.npartitions > 1 and isinstance(lazy.removed(), da.Array)
    assert abs(gain(image, truth, parts) - gain(image, truth, destripe(image).image)) < 0.5


@pytest.mark.parametrize("name", CASES)
def test_a_tensor_stays_one(name):
    need_module("torch")
    import torch

    image = CASES[name].clip(1, None).astype(np.uint16)
    image[:, 40] = 0
    clean = destripe(torch.asarray(image)).image
    assert isinstance(clean, torch.Tensor) and clean.dtype == torch.uint16
    assert np.std(clean.numpy() * 1.0 - destripe(image).image) < 0.3


@pytest.mark.parametrize("name", CASES)
def test_no_step_mixes_the_host_with_the_device(name):
    """Unlike CPU tensors, these arrays refuse to meet NumPy's, as a GPU's do."""
    xp = pytest.importorskip("array_api_strict")
    image, device = CASES[name].astype(np.float32), xp.Device("device1")
    image[:, 40] = 0
    clean = destripe(xp.asarray(image, device=device), mask=X + Y > 20).image
    assert clean.device == device
    found = np.asarray(clean.to_device(xp.Device("CPU_DEVICE")))
    assert np.std(found - destripe(image, mask=X + Y > 20).image) < 0.1


def test_a_cluster_gives_the_same():
    need_module("distributed")
    from distributed import Client

    image = CASES["oblique"]
    with Client(processes=False, dashboard_address=None, n_workers=1), unweave.memory("4MB"):
        found = destripe(da.from_array(image, 100)).image.compute()
    assert np.std(found - destripe(image).image) < 0.3


def test_a_result_can_be_pickled_and_shown():
    clean = pickle.loads(pickle.dumps(destripe(CASES["rings"])))
    assert clean.kind == "rings" and "rings were taken out" in clean._repr_html_()


def test_a_patterns_streaks_are_taken_out_by_the_same_code():
    image = COINS + 30 * profile(X)
    found = unweave.decompose(image)
    (streaks,) = [p for p in found.patterns if p.direction and abs(p.direction[1]) > 0.999]
    assert np.std(found.without(streaks) - destripe(image).image) < 0.5
    assert found.model.to_stored().version == 2


def test_a_patterns_thin_lines_go_though_they_leave_their_slice():
    truth, (z, y, x) = rock(48, 64, 56), np.indices((48, 64, 56))
    lines = ndimage.map_coordinates(noise(99, 99), [z + 0.37 * y, x + 0.23 * y], order=1)
    volume = Volume.of(image := truth + 30 * lines)
    (found,) = apply(Destriper((-0.37, 1, -0.23), fibres=True, whole=True).removal(volume), volume)
    assert gain(image, truth, found) > 8


@pytest.mark.parametrize(("degrees", "width", "least"), [(0.2, 0.01, 10), (30, 1.5, 10)])
def test_a_patterns_fading_streaks_go_at_every_width(degrees, width, least):
    truth, (y, x) = skimage.data.moon() / 255, np.indices((512, 512)) - 256
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    field = ndimage.gaussian_filter(noise(800, 800), (60, width))
    streaks = ndimage.map_coordinates(field, [400 + cos * y - sin * x, 400 + sin * y + cos * x])
    image = truth + 0.14 * streaks / streaks.std()
    found = unweave.decompose(image)
    assert gain(image, truth, found.without(found.patterns[0])) > least
