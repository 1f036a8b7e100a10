import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import unweave
from unweave import InputError, soar
from unweave.soar.flow import thresholds

GRAVEL = data.gravel()[:120, :131].astype(float)


def warped(b, size=3.0):
    """A frame `a`, and the flow for which a[p] is b[p + flow[p]]."""
    grid = np.indices(b.shape)
    flow = size * np.sin(np.roll(grid, 1, axis=0) / 25 + 1)
    return ndimage.map_coordinates(b, grid + flow, order=3, mode="reflect"), flow


def errors(flow, truth, margin=6):
    return np.linalg.norm(flow - truth, axis=0)[(slice(margin, -margin),) * len(flow)]


def speckle(shape, sigma=1.2, seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), sigma)


def turn(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def pair(shape, moves):
    """Two noisy views of one pattern, and their flow: `moves` of the places from the middle."""
    grid, rng = np.indices(shape), np.random.default_rng(1)
    truth = moves(grid - (np.reshape(shape, (-1, *[1] * len(shape))) - 1) / 2)
    ground = speckle(np.add(shape, 60), 1.3)
    views = (ndimage.map_coordinates(ground, at + 30, mode="mirror") for at in (grid + truth, grid))
    return *(view / ground.std() + rng.normal(0, 0.02, shape) for view in views), truth


@pytest.mark.parametrize(("field", "limit"), [("piecewise", 0.2), ("smooth", 0.04)])
def test_a_known_warp_under_other_lighting(field, limit):
    a, truth = warped(GRAVEL)
    relit = GRAVEL**0.6 * (0.7 + 0.3 * np.sin(np.arange(131) / 30))
    assert errors(soar.motion(a, relit, field=field), truth).mean() < limit


@pytest.mark.parametrize(("noise", "limit"), [(0, 0.02), (0.3, 0.06)])
def test_a_known_warp_in_3d(noise, limit):
    b = speckle((37, 40, 43))
    a, truth = warped(b, 2.3)
    a += noise * b.std() * np.random.default_rng(1).standard_normal(b.shape)
    assert errors(soar.motion(a, b), truth).mean() < limit


def test_two_objects_keep_their_own_motion():
    right = np.indices(GRAVEL.shape)[1] > 65
    a = np.where(right, np.roll(GRAVEL, 2, 0), np.roll(GRAVEL, -2, 0))
    wrong = errors(soar.motion(a, GRAVEL), np.array([2 - 4 * right, 0 * right])) > 0.3
    assert wrong.mean() < 0.06


@pytest.mark.parametrize("field", ["piecewise", "smooth"])
@pytest.mark.parametrize(("side", "shift", "radius"), [(150, 20, 32), (40, 6, 8)])
def test_fine_speckle_moved_far(field, side, shift, radius):
    ground = speckle((200, 200), 0.5)
    flow = soar.motion(
        ground[shift : shift + side, :side], ground[:side, :side], radius, field=field
    )
    assert np.median(errors(flow, np.reshape([shift, 0], (2, 1, 1)))) < 0.1


def test_only_order_counts_in_piecewise_motion():
    a, b = data.camera()[:200, :200], data.camera()[1:201, 2:202]
    toned = soar.motion(1 + a * 2.0**-50, (b**0.5).astype(">f4"), field="piecewise")
    assert np.array_equal(toned, soar.motion(a, b, field="piecewise"))


def test_threads_do_not_count():
    a, b = data.camera()[:300, :300], data.camera()[1:301, 2:302]
    with unweave.threads(1):
        wanted = soar.motion(a, b)
    with unweave.threads(3):
        assert np.array_equal(soar.motion(a, b), wanted)


@pytest.mark.parametrize(
    ("matrix", "shift"),
    [
        (np.eye(2), (0.25, -0.4)),
        (np.eye(2), (-52.3, 31.5)),
        (np.diag([1.25, 0.9]), (3, 0)),
        (turn(10), (0.3, 0)),
        (turn(-125), (9, 4)),
    ],
)
def test_any_affine_motion_is_found_to_thousandths(matrix, shift):
    a, b, truth = pair(
        (150, 161), lambda p: np.tensordot(matrix - np.eye(2), p, 1) + np.reshape(shift, (2, 1, 1))
    )
    flow, confidence = soar.motion(a, np.exp(b / 2), return_confidence=True)
    reached = np.moveaxis(np.indices(a.shape) + truth, 0, -1)
    seen = ((reached > 0) & (reached < np.subtract(a.shape, 1))).all(axis=-1)
    assert np.linalg.norm(flow - truth, axis=0)[seen].mean() < 0.004
    assert confidence[seen].mean() > 0.95
    assert not confidence[((reached < -1) | (reached > a.shape)).any(axis=-1)].any()
    assert (
        np.abs(soar.strain(flow)[..., seen].T - (matrix.T @ matrix - np.eye(2)) / 2).mean() < 1e-4
    )


def test_a_volume_turned_about_an_axis_of_flat_voxels():
    spacing, matrix = np.array([2.0, 1, 1]), np.eye(3)
    matrix[:2, :2] = turn(40)
    change = matrix * np.outer(1 / spacing, spacing) - np.eye(3)
    a, b, truth = pair((30, 50, 41), lambda p: np.tensordot(change, p, 1))
    frames = unweave.Image(a, spacing), unweave.Image(b, spacing)
    flow, confidence = soar.motion(*frames, return_confidence=True)
    assert np.mean(confidence > 0.5) > 0.6
    assert np.linalg.norm(flow - truth, axis=0)[confidence > 0.5].mean() < 0.01
    assert np.abs(soar.motion(*frames, remove_rigid=True)).mean() < 0.01


def test_a_sample_in_air_is_not_held_back_by_the_noise_around_it():
    ground, grid = speckle((70, 70, 70), 1.5), np.indices((70, 70, 70))
    ground = ndimage.gaussian_filter(
        (3 + ground / ground.std()) * (np.hypot(*grid[1:] - 35) < 20), 1
    )
    truth = np.stack([0 * grid[0], *np.tensordot(turn(12) - np.eye(2), grid[1:] - 35, 1)])
    a = ndimage.map_coordinates(ground, grid + truth, mode="mirror")
    flow = soar.motion(*np.random.default_rng(0).normal([a, ground], 0.05))
    assert np.linalg.norm(flow - truth, axis=0)[np.hypot(*grid[1:] - 35) < 20].mean() < 0.02


def test_rigid_motion_is_taken_out_and_the_stretch_stays():
    change = turn(7) @ np.diag([1.02, 1]) - np.eye(2)
    a, b, _ = pair((128, 128), lambda p: np.tensordot(change, p, 1) + 2)
    flow = soar.motion(a, b, remove_rigid=True)
    assert np.allclose(np.diff(flow[0], axis=0), 0.02, atol=3e-4)
    assert np.abs(flow[1]).max() < 0.1


@pytest.mark.parametrize("field", [None, "piecewise", "smooth"])
@pytest.mark.parametrize(
    ("shape", "grain"), [((128, 140), 1.2), ((200, 190), 3), ((36, 40, 32), 1)]
)
def test_unrelated_frames_are_not_confident(shape, grain, field):
    frames = (speckle(shape, grain, seed) for seed in (1, 2))
    assert np.mean(soar.motion(*frames, field=field, return_confidence=True)[1] >= 0.5) < 0.01


def test_a_crack_stays_sharp_and_the_rest_is_refined():
    a, b, truth = pair((240, 200), lambda p: np.stack([3.0 * (p[0] > 0), 0.01 * p[1]]))
    wrong = np.linalg.norm(soar.motion(a, b) - truth, axis=0)
    assert np.mean(wrong > 0.3) < 0.025
    assert wrong[:80].mean() < 0.015


def test_bodies_that_a_mask_parts_do_not_strain_each_other():
    a, b, _ = pair((140, 120), lambda p: np.stack([2.5 * (p[0] > 0), 0.01 * p[1]]))
    inside = np.abs(np.indices(a.shape)[0] - 69.5) > 3
    strain = soar.strain(soar.motion(a, b, mask=[inside, None]))
    assert np.abs(strain[0, 0][inside]).max() < 1e-3


def test_a_series_is_followed_beyond_the_period_of_its_pattern():
    ground = np.tile(speckle((100, 24)), 9)
    frames = [ground[:, 40 - x : 160 - x] for x in (0, 7, 14, 21, 28)]
    flows, confidences = soar.track(frames, return_confidence=True)
    assert (flows.shape, confidences.shape) == ((4, 2, 100, 120), (4, 100, 120))
    assert np.allclose(np.median(flows[:, 1], axis=(1, 2)), [7, 14, 21, 28], atol=0.01)
    assert np.array_equal(flows[0], soar.motion(*frames[:2]))
    with pytest.raises(InputError, match="two frames"):
        soar.track(frames[:1])


@pytest.mark.parametrize("field", [None, "piecewise"])
def test_tiles_of_lazy_frames_give_what_memory_does(field, monkeypatch):
    a, b, truth = pair(
        (150, 1, 170), lambda p: np.stack([np.sin(p[2] / 30) + 20, 0 * p[0], 0.02 * p[0]])
    )
    colours = [np.stack([each, -each], axis=-1) for each in (a, b)]
    inside = np.indices(a.shape)[2] > 70
    options = {"field": field, "channel_axis": -1, "return_confidence": True}
    whole, sure = soar.motion(*colours, mask=inside, **options)
    monkeypatch.setattr(thresholds, "TILE", 64**2)
    monkeypatch.setattr(thresholds, "OVERVIEW", {2: 90**2})
    tiled = soar.motion(*colours, mask=inside, **options)
    lazy = soar.motion(
        *(da.from_array(each, 50) for each in colours), mask=da.from_array(inside, 40), **options
    )
    assert lazy[0].npartitions > 4
    assert all(map(np.array_equal, tiled, da.compute(*lazy), strict=True))
    for flow in whole, tiled[0]:
        assert np.linalg.norm(flow - truth, axis=0)[sure > 0.5].mean() < (0.06 if field else 0.01)


def test_lazy_volumes_on_a_cluster(monkeypatch):
    from distributed import Client

    monkeypatch.setattr(thresholds, "TILE", 32**3)
    a, b, _ = pair((64, 33, 40), lambda p: 0.02 * p + 1.5)
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None):
        flows = soar.track([da.from_array(each, 30) for each in (a, b)])
        found = da.compute(flows[0], soar.strain(flows[0]))
    assert np.array_equal(found[0], soar.motion(a, b))
    assert np.allclose(found[1], soar.strain(found[0]), atol=1e-6)


def test_confidence_is_low_on_flat_ground_noise_and_stripes():
    rng = np.random.default_rng(0)
    a = np.hstack([GRAVEL[:, :60], np.full((120, 120), 99), np.tile(GRAVEL[0, :60], (120, 1))])
    b = np.roll(a, 1, axis=0)
    a[:, 120:180], b[:, 120:180] = rng.normal(99, 20, (2, 120, 60))
    _, confidence = soar.motion(a, b, return_confidence=True)
    texture, *others = (confidence[10:-10, x + 15 : x + 45].mean() for x in range(0, 240, 60))
    assert texture > 0.8
    assert max(others) < 0.1


def test_what_is_outside_does_not_count():
    a, truth = warped(GRAVEL)
    inside = np.hypot(*np.indices(a.shape) - 60) < 45
    flow, confidence = soar.motion(a, GRAVEL, mask=inside, return_confidence=True)
    assert np.array_equal(flow, soar.motion(*np.where(inside, [a, GRAVEL], np.nan)))
    assert not flow[:, ~inside].any()
    assert not confidence[~inside].any()
    assert np.linalg.norm(flow - truth, axis=0)[inside].mean() < 0.25


def test_colour_and_warp():
    picture = data.astronaut()[100:200, 150:250]
    a, b = picture[2:, :-1], picture[:-2, 1:]
    aligned = soar.warp(b, soar.motion(a, b, channel_axis=-1), channel_axis=-1)
    assert np.nanmean(np.abs(aligned - a)) < 0.5
    assert np.isnan(aligned[-1]).all()


@pytest.mark.parametrize("shape", [(2, 2), (3, 97), (1, 30, 31), (2, 13, 29), (31, 1, 5)])
@pytest.mark.parametrize("field", [None, "piecewise", "smooth"])
def test_a_still_frame_of_any_shape(shape, field):
    for frame in (speckle(shape), np.zeros(shape, bool)):
        flow, confidence = soar.motion(frame, frame, field=field, return_confidence=True)
        assert flow.shape == (len(shape), *shape)
        assert np.abs(flow).max() < 1e-3
        assert ((confidence >= 0) & (confidence <= 1)).all()


@pytest.mark.parametrize(
    "options", [{"b": GRAVEL.T}, {"radius": 0}, {"field": "rigid"}, {"smoothness": 0}, {"b": "b"}]
)
def test_bad_input(options):
    with pytest.raises(InputError):
        soar.motion(**{"a": GRAVEL, "b": GRAVEL, **options})


def test_a_flow_too_large_for_the_memory_is_refused():
    frame = np.broadcast_to(np.uint8(0), (9000,) * 3)
    with pytest.raises(InputError, match="lazy=True"):
        soar.motion(frame, frame)
