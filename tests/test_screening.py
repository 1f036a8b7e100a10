"""Values that would swamp the rest, in both jobs: outliers, padding, masks and extreme numbers."""

import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from weaves import blobs, halves, rock

import unweave
from unweave import datasets
from unweave._ops.outliers import Bulk, despiked

SHAPES = [(200, 210), (40, 48, 56)]


def fractions(result):
    return [100 * found.fraction for found in result.classes]


def assert_same_patterns(found, clean):
    assert [p.kind for p in found.patterns] == [p.kind for p in clean.patterns]
    for one, other in zip(found.patterns, clean.patterns, strict=True):
        assert one.wavelength == pytest.approx(other.wavelength, rel=0.05)
        assert one.share == pytest.approx(other.share, abs=0.03)
        assert one.direction is None or abs(np.dot(one.direction, other.direction)) > 0.998


def faults(shape, form, rng):
    """Up to 0.3% of the voxels."""
    bad, count = np.zeros(shape, bool), int(0.003 * np.prod(shape))
    if form == "single":
        bad.flat[rng.choice(bad.size, count, replace=False)] = True
    elif form == "line":
        bad[(slice(0, count), *(rng.integers(5, 20) for _ in shape[1:]))] = True
    else:
        side = 2 if form == "clumps" else int(count ** (1 / len(shape)))
        for _ in range(count // side ** len(shape)):
            bad[tuple(slice(a := rng.integers(n - side), a + side) for n in shape)] = True
    return bad


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("form", ["single", "clumps", "line", "patch"])
def test_hot_and_dead_voxels_change_no_pattern_and_no_label(shape, form):
    rng = np.random.default_rng(0)
    woven, phases = 1000 + 50 * halves(shape), 10 * rock(shape)
    patterns, labels = unweave.decompose(woven), unweave.segment(phases).labels
    for value in (-9999, 2800, 65535, 1e30):
        bad = faults(shape, form, rng)
        image = np.where(bad, np.float32(value), woven)
        found = unweave.decompose(image)
        assert_same_patterns(found, patterns)
        assert found.outliers == pytest.approx(bad.mean())
        layers = sum(pattern.layer() for pattern in found.patterns)
        np.testing.assert_allclose(layers + found.residual(), image, rtol=1e-5)
        assert np.abs(layers).max() < 100
        result = unweave.segment(np.where(bad, value, phases))
        assert np.mean((result.labels == labels)[~bad]) > 0.995
        assert result.classes[1].mean[0] == pytest.approx(1570, rel=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_single_faults_of_any_value(seed):
    rng = np.random.default_rng(seed)
    shape = SHAPES[seed % 2]
    bad = faults(shape, "single", rng)
    for make, low, high in ((rock, -100, 350), (halves, -4, 4)):
        clean = make(shape)
        image = np.where(bad, rng.uniform(low, high, shape if seed % 4 > 1 else None), clean)
        assert_same_patterns(unweave.decompose(image), unweave.decompose(clean))
        same = unweave.segment(image).labels == unweave.segment(clean).labels
        assert max(same[~bad].mean(), 1 - same[~bad].mean()) > 0.99  # the halves are as large


def test_a_few_voxels_hide_no_fibres():
    clean = datasets.composite(64).image
    image = clean.copy()
    image.flat[np.random.default_rng(0).choice(image.size, 5)] = -9999
    assert_same_patterns(unweave.decompose(image), unweave.decompose(clean))


def test_blocks_and_colour_lose_the_same_outliers():
    image = np.stack([1000 + 50 * halves((1500, 150), seed=s) for s in (0, 1)], -1).astype("u2")
    image[faults(image.shape, "single", np.random.default_rng(0))] = 65535
    found, result = (job(image, channel_axis=-1) for job in (unweave.decompose, unweave.segment))
    assert [round(p.wavelength) for p in found.patterns] == [8, 12]
    with unweave.memory("16MB"):
        lazy = found.model.apply(da.from_array(image), channel_axis=-1).residual()
        labels = result.model.apply(da.from_array(image), channel_axis=-1).labels
    assert min(lazy.npartitions, labels.npartitions) > 1
    np.testing.assert_allclose(lazy.compute(), found.residual(), atol=2)
    assert np.mean(labels.compute() == result.labels) > 0.999


def test_far_voxels_against_a_naive_fill():
    rng = np.random.default_rng(0)
    image, inside = rng.normal(size=(9, 10, 11)), rng.random((9, 10, 11)) > 0.1
    bad = np.zeros(image.shape, bool)
    bad[::3, ::3, ::5] = True
    image[bad] = 1e3
    expected = image.copy()
    for at in np.argwhere(bad & inside):
        steps = [*np.eye(3, dtype=int), *-np.eye(3, dtype=int)]
        last = np.array(image.shape) - 1
        near = [tuple(last - np.abs(last - np.abs(at + step))) for step in steps]
        expected[tuple(at)] = np.mean([image[p] for p in near if inside[p]])
    values, count = despiked(image[None], inside, [Bulk(-3, 0, 3, True, np.inf)])
    assert count == (bad & inside).sum() and image.max() == 1e3
    np.testing.assert_allclose(values[0], expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("saturated", [False, True])
def test_what_a_scanner_sees_is_no_outlier(shape, saturated):
    spots = np.zeros(shape)
    spots[(slice(10, None, 150),) * len(shape)] = 1
    spots = ndimage.gaussian_filter(spots, 1.5 if saturated else 0.8)
    image = np.minimum(rock(shape) + (1e5 if saturated else 3000) * spots / spots.max(), 4095)
    assert unweave.decompose(image).outliers == unweave.decompose(rock(shape)).outliers == 0


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("share", "level"), [(0.01, 10000), (0.01, 1500), (0.002, 10000), (0.05, 60000), (0.01, -3000)]
)
def test_a_small_phase_far_off_is_one_and_hides_no_other(shape, share, level):
    spots = blobs(shape, share, 3, seed=7)
    image = np.where(spots, np.random.default_rng(0).normal(level, 50, shape), rock(shape))
    image[faults(shape, "single", np.random.default_rng(0))] = 1e6
    expected = np.roll([30 * (1 - share), 70 * (1 - share), 100 * share], level < 0)
    found = fractions(unweave.segment(image))
    assert found == pytest.approx(expected, abs=1)
    assert min(found) == pytest.approx(100 * share, rel=0.15)


def framed(kind):
    """An image with a frame of zeros, and where that is."""
    shape = SHAPES[kind in ("box", "shifts")]
    seen = np.ones(shape)
    if kind == "turned":
        seen = ndimage.rotate(seen, 12, reshape=False, order=0)
    elif kind == "shifts":
        moves = np.random.default_rng(0).integers(-4, 5, (len(seen), 2))
        seen = np.stack([ndimage.shift(p, m, order=0) for p, m in zip(seen, moves, strict=True)])
    elif kind == "side":
        seen[:, -9:] = 0
    else:
        seen = ndimage.shift(seen, [6] * len(shape), order=0)
    return shape, seen == 0


@pytest.mark.parametrize("kind", ["corner", "side", "turned", "box", "shifts"])
@pytest.mark.parametrize("offset", [1000, -45])
def test_a_frame_is_masked_and_reported(kind, offset):
    shape, frame = framed(kind)
    image = np.where(frame, 0, rock(shape) + offset).clip(0).astype("u2")
    image[faults(shape, "single", np.random.default_rng(0))] = 65535
    result = unweave.segment(image)
    assert np.mean((result.labels == 0) == frame) > 0.993
    assert fractions(result) == pytest.approx(
        [100 * (rock(shape)[~frame] < 110).mean(), 100 * (rock(shape)[~frame] > 110).mean()], abs=1
    )
    assert result.padding == pytest.approx(frame.mean(), abs=0.007)
    assert "padding" in result._repr_html_()
    assert unweave.segment(image, keep_padding=True).labels.all()


def test_a_frame_makes_no_pattern():
    shape, frame = framed("turned")
    clean = 1000 + 50 * halves(shape)
    found = unweave.decompose(np.where(frame, 0, clean))
    assert_same_patterns(found, unweave.decompose(clean, mask=~frame))
    assert found.padding == pytest.approx(frame.mean(), abs=0.001)
    assert not found.residual()[frame].any()


@pytest.mark.parametrize("kind", ["beads", "flat square", "small square"])
def test_a_flat_ground_is_no_padding(kind):
    z, y, x = np.indices((10, 32, 38))
    beads = [(3 + k % 3, 16 + 7 * np.sin(k), 19 + 7 * np.cos(k)) for k in range(6)]
    reach = [np.sqrt(9 * (z - c) ** 2 + (y - b) ** 2 + (x - a) ** 2) for c, b, a in beads]
    image = (1 - np.min(reach, axis=0) / 7.5).clip(0)  # seen along z, they make a disc
    if kind != "beads":
        image = (
            np.pad(np.ones((80, 80)), 8) if kind == "flat square" else np.pad(rock((40, 40)), 30)
        )
    assert unweave.segment(image).padding == 0


@pytest.mark.parametrize("value", [-9999, -3.4e38, 9.97e36])
def test_a_no_data_value_without_a_tag_is_masked(value):
    missing = blobs(SHAPES[0], 0.05, 5, seed=3)
    result = unweave.segment(np.where(missing, np.float32(value), rock(SHAPES[0])))
    np.testing.assert_array_equal(result.labels == 0, missing)
    assert fractions(result) == pytest.approx([30, 70], abs=1.5)


@pytest.mark.parametrize("wrap", [np.ma.asarray, lambda a: da.from_array(a, 64, asarray=False)])
def test_a_masked_array_keeps_its_mask(wrap):
    hidden = blobs(SHAPES[0], 0.1, 8, seed=3)
    noise = np.random.default_rng(0).normal(0, 1e4, hidden.shape)
    image = wrap(np.ma.array(np.where(hidden, noise, halves(hidden.shape)), mask=hidden))
    assert_same_patterns(
        unweave.decompose(image), unweave.decompose(halves(hidden.shape), mask=~hidden)
    )
    np.testing.assert_array_equal(np.asarray(unweave.segment(image).labels) == 0, hidden)
    classes = unweave.soar.learn(image, 4).assign(image)
    np.testing.assert_array_equal(np.asarray(classes) == 0, hidden)
    mask = wrap(np.ma.array(np.ones(hidden.shape), mask=hidden))
    np.testing.assert_array_equal(
        unweave.segment(rock(hidden.shape), mask=mask).labels == 0, hidden
    )


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize(
    ("gain", "offset"),
    [(1, np.uint64(2**63 - 100)), (1, np.int64(-(2**62))), (1e200, 0), (1e-200, 0), (1e30, 0)],
)
def test_numbers_beyond_floating_point(wrap, gain, offset, tmp_path):
    def changed(image):
        return wrap(image.astype(type(offset)) + offset if offset else gain * image.astype(float))

    woven, phases = (128 + 50 * halves(SHAPES[0])).astype("u1"), rock(SHAPES[0]).astype("u1")
    clean, found = unweave.decompose(woven), unweave.decompose(changed(woven))
    assert_same_patterns(found, clean)
    for name in ("energy", "layer"):
        values = np.asarray(getattr(found.patterns[0], name)())
        np.testing.assert_allclose(values / gain, getattr(clean.patterns[0], name)(), atol=0.1)
    for image in (woven, phases):
        plain, result = unweave.segment(image), unweave.segment(changed(image))
        assert np.mean(np.asarray(result.labels) == plain.labels) > 0.999
        mean = gain * plain.classes[0].mean[0] + int(offset)
        assert result.classes[0].mean[0] == pytest.approx(mean, rel=1e-3, abs=0)
        result.model.save(tmp_path / "model")
        again = unweave.load(tmp_path / "model").apply(changed(image), match_gain=False)
        assert np.mean(np.asarray(again.labels) == plain.labels) > 0.999


@pytest.mark.parametrize("job", [unweave.decompose, unweave.segment])
@pytest.mark.parametrize("kind", ["one", "line", "scattered"])
def test_a_mask_that_shows_no_texture_is_refused(job, kind):
    mask = np.zeros(SHAPES[0], bool)
    mask[5, slice(5, 6) if kind == "one" else slice(None)] = kind != "scattered"
    mask |= (np.random.default_rng(0).random(mask.shape) < 0.01) & (kind == "scattered")
    with pytest.raises(unweave.InputError, match="scattered voxels or thin lines"):
        job(halves(mask.shape), mask=mask)


@pytest.mark.parametrize("memory", [None, "2MB"])
def test_a_result_outlives_its_input(memory):
    image, mask = rock((400, 400)), np.ones((400, 400), bool)
    model = unweave.segment(image).model
    with unweave.memory(memory):
        result = model.apply(image, mask=mask)
    energies = unweave.FilterBank().energies(image)
    image[:], mask[:200] = 7, False
    assert [c.mean[0] for c in result.classes] == pytest.approx([66, 157], abs=2)
    assert next(energies)[1].max() > 1


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_results_go_to_another_process(wrap):
    streaks = np.random.default_rng(0).normal(size=150)
    image = wrap(halves((150, 150)).T + streaks)
    found, result = unweave.decompose(image), unweave.segment(image)
    assert any(template.streaks for template in found.model.templates)
    other, pattern, labelled = pickle.loads(pickle.dumps((found, found.patterns[0], result)))
    assert repr(other) == repr(found) and labelled.classes == result.classes
    np.testing.assert_allclose(other.without(pattern), found.without(found.patterns[0]), atol=1e-4)
