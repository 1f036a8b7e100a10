import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import unweave
from unweave import InputError, soar

GRAVEL = data.gravel()[:120, :131].astype(float)


def warped(b, size=3.0):
    """A frame `a`, and the flow for which a[p] is b[p + flow[p]]."""
    grid = np.indices(b.shape)
    flow = size * np.sin(np.roll(grid, 1, axis=0) / 25 + 1)
    return ndimage.map_coordinates(b, grid + flow, order=3, mode="reflect"), flow


def errors(flow, truth, margin=6):
    return np.linalg.norm(flow - truth, axis=0)[(slice(margin, -margin),) * len(flow)]


def speckle(shape, sigma=1.2):
    return ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), sigma)


@pytest.mark.parametrize(("field", "limit"), [("piecewise", 0.2), ("smooth", 0.12)])
def test_a_known_warp_under_other_lighting(field, limit):
    a, truth = warped(GRAVEL)
    relit = GRAVEL**0.6 * (0.7 + 0.3 * np.sin(np.arange(131) / 30))
    assert errors(soar.motion(a, relit, field=field), truth).mean() < limit


@pytest.mark.parametrize(("noise", "limit"), [(0, 0.05), (0.3, 0.15)])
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


def test_only_order_counts_and_threads_do_not():
    a, b = data.camera()[:300, :300], data.camera()[1:301, 2:302]
    with unweave.threads(1):
        wanted = soar.motion(a, b)
    with unweave.threads(3):
        assert np.array_equal(soar.motion(1 + a * 2.0**-50, (b**0.5).astype(">f4")), wanted)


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
@pytest.mark.parametrize("field", ["piecewise", "smooth"])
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


def test_frames_too_large_for_the_memory_are_refused():
    frame = np.broadcast_to(np.uint8(0), (9000,) * 3)
    with pytest.raises(InputError, match="crop or bin"):
        soar.motion(frame, frame)
