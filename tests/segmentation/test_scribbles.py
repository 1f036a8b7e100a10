"""Classes that are learnt from strokes."""

import pickle

import dask.array as da
import numpy as np
import pytest
from generated import solids
from scipy import ndimage

import unweave
from unweave import InputError, SegmentationModel
from unweave.segmentation import fit
from unweave.segmentation.scribbles import voxel_features
from unweave.segmentation.scribbles.exposure import Exposure
from unweave.segmentation.scribbles.voxel_features import VoxelFeatures


def strokes(truth, seed=0):
    """Five short runs of each class along the last axis, clear of its boundary if it is wide."""
    rng, seeds = np.random.default_rng(seed), np.zeros(truth.shape, np.uint8)
    for number in np.unique(truth):
        depth = ndimage.distance_transform_edt(truth == number)
        core = depth >= min(3, np.median(depth[depth > 0]))
        for *line, x in rng.choice(np.argwhere(core), 5):
            run = (*line, slice(max(x - 15, 0), x + 15))
            seeds[run][core[run]] = number
    return seeds


def iou(labels, truth):
    pairs = [(labels == k, truth == k) for k in np.unique(truth)]
    return np.mean([np.sum(a & b) / np.sum(a | b) for a, b in pairs])


def tissue(seed=0, shape=(256, 256)):
    """Cells of two textures with one mean, and between them thin walls as dark as their specks."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 1, (14, 2)) * shape
    far = np.linalg.norm(np.indices(shape)[None] - centres[..., None, None], axis=1)
    first, second = np.sort(far, axis=0)[:2]
    truth = np.where(second - first < 4, 3, 1 + far.argmin(axis=0) % 2)
    layers = [0.6 * solids.blobs(shape, rng, size) for size in (3, 9)]
    image = ndimage.gaussian_filter(np.choose(truth - 1, [*layers, np.full(shape, -1.6)]), 0.6)
    return image + rng.normal(0, 0.15, shape), truth


def rock(fractions=(0.2, 0.3, 0.5), seed=0):
    return solids.porous((160, 170), fractions, size=30, noise=0.1, seed=seed)


def regions(shape=(200, 230), count=3):
    image, truth = solids.solid_mosaic(shape, count)
    return image, np.unique(truth, return_inverse=True)[1] + 1


@pytest.mark.parametrize("shape, stretch", [((30, 37), (1, 1)), ((9, 14, 11), (0.4, 1, 1))])
def test_voxel_features_are_what_their_equations_say(shape, stretch):
    tones = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    ndim, stretch = len(shape), np.array(stretch, float)

    def blurred(tone, sigma):
        radius = np.ceil(3 * sigma * stretch).astype(int).tolist()
        return ndimage.gaussian_filter(tone, sigma * stretch, mode="mirror", radius=radius)

    def stencil(values, taps, axis):
        return ndimage.correlate1d(values, taps, axis, mode="mirror")

    sigma, reach = (1, 2) if ndim == 2 else (0.7, 1)
    light, size = blurred(tones[0], sigma), 2 * np.rint(reach * stretch).astype(int) + 1
    low, high = ndimage.minimum_filter(light, size), ndimage.maximum_filter(light, size)
    expected = [np.where(light - low > high - light, high, low), *tones]
    expected += [blurred(tone, sigma) for sigma in (1, 2, 4) for tone in tones]
    for sigma in (1, 2, 4):
        values, unit = blurred(tones[0], sigma), sigma * stretch
        slopes = [stencil(values, [-0.5, 0, 0.5], a) * unit[a] for a in range(ndim)]
        hessian = np.empty((*shape, ndim, ndim))
        for a, b in np.ndindex(ndim, ndim):
            own = stencil(values, [1, -2, 1], a) * unit[a] ** 2
            hessian[..., a, b] = own if a == b else stencil(slopes[a], [-0.5, 0, 0.5], b) * unit[b]
        bends = np.linalg.eigvalsh(hessian)
        mean, spread = bends.mean(axis=-1), bends.std(axis=-1) * np.sqrt(ndim - 1)
        expected += [np.linalg.norm(slopes, axis=0), *np.maximum([spread + mean, spread - mean], 0)]
    expected = np.reshape(expected, (len(voxel_features.widths(2)), -1))

    features = VoxelFeatures.of(tones, None, stretch)
    slabs = [features.in_slab(rows) for rows in (slice(0, 4), slice(4, shape[0]))]
    np.testing.assert_allclose(np.hstack(slabs), expected, atol=1e-4)
    chosen = np.arange(0, expected.shape[1], 7)
    found = features.at(np.unravel_index(chosen, shape))
    np.testing.assert_allclose(found, expected[:, chosen], atol=1e-4)


@pytest.mark.parametrize("masked", [False, True])
def test_pooling_the_weighted_sums_is_weighting_the_pooled_features(masked):
    image, truth = regions()
    mask = np.add(*np.indices(truth.shape)) > 90 if masked else None
    sketch = unweave.Sketch(image, mask=mask)
    known = sketch.segment(strokes(truth)).model.classifier
    sheet, scorer = sketch._canvas.sheet, known.scorer((1.0, 1.0))
    grid = sheet.maps.grid
    settled = scorer.settled(scorer.projected(sheet.unpooled, grid, sheet.scene.mask), grid)
    cells = sheet.sample.interpolation @ settled[:3].reshape(3, -1).T
    found = scorer.on_voxels(sheet.sample.features[1:]) + cells.T
    np.testing.assert_allclose(found, known.broad.scores(sheet.rows(sheet.sample)), atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_thin_walls_and_wide_textures_are_learnt_together(seed):
    image, truth = tissue(seed)
    result = unweave.segment(image, seeds=(seeds := strokes(truth, seed)))
    assert iou(result.labels, truth) > 0.8
    assert np.array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    right = result.labels == truth
    assert result.confidence[~right].mean() < result.confidence[right].mean() - 0.2


def test_the_neighbours_have_a_say_in_regions_and_none_in_phases():
    for (image, truth), by, cohesion in ((regions(), "texture", 1), (rock(), "phase", 0)):
        result = unweave.segment(image, seeds=strokes(truth))
        assert (result.by, round(result.model.classifier.cohesion)) == (by, cohesion)
        assert iou(result.labels, truth) > 0.9


def test_a_stroke_that_strays_into_another_phase_does_not_take_it():
    image, truth = rock()
    seeds = strokes(truth)
    seeds[*np.argwhere(ndimage.distance_transform_edt(truth == 1) > 3)[:8].T] = 3
    assert np.mean(unweave.segment(image, seeds=seeds).labels[truth == 1] == 1) > 0.9


@pytest.mark.parametrize("thick", [1, 3])
def test_strokes_on_one_slice_label_a_volume(thick):
    image, truth = (a[::thick] for a in regions((72, 64, 64), 2))
    seeds, z = np.zeros(truth.shape, np.uint8), np.abs(truth.mean(axis=(1, 2)) - 1.5).argmin()
    seeds[z] = strokes(truth[z])
    assert iou(unweave.segment(image, seeds=seeds, spacing=(thick, 1, 1)).labels, truth) > 0.9


def test_what_a_mask_hides_changes_nothing():
    (image, truth), mask = tissue(), solids.blobs((256, 256), np.random.default_rng(1), 90) > -0.7
    one, other = (
        unweave.segment(np.where(mask, image, hidden), seeds=strokes(truth), mask=mask).labels
        for hidden in (0, 1e6)
    )
    assert np.array_equal(one, other) and np.array_equal(one > 0, mask)
    assert iou(one[mask], truth[mask]) > 0.75


def test_gain_offset_and_numbering_change_nothing():
    image, truth = tissue()
    numbers, first = np.array([0, 900, 4, 31]), unweave.segment(image, seeds=strokes(truth))
    second = unweave.segment(1e4 + 700 * image, seeds=numbers[strokes(truth)])
    assert np.mean(second.labels == numbers[first.labels]) > 0.995


@pytest.mark.parametrize("make", [tissue, regions, rock])
def test_a_saved_model_labels_its_scan_alike_in_memory_and_by_blocks(make, tmp_path):
    image, truth = make()
    seeds, mask = strokes(truth), np.add(*np.indices(truth.shape)) > 60
    result = unweave.segment(image, seeds=seeds, mask=mask)
    result.model.save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(unweave.load(tmp_path / "model")))
    again = model.apply(image, mask=mask)
    assert (again.gain, again.by) == (1, result.by)
    assert np.array_equal(again.labels[seeds == 0], result.labels[seeds == 0])
    with unweave.memory("3MB"):
        lazy = model.apply(da.from_array(image, 50), mask=mask)
    assert lazy.labels.npartitions > 2
    assert np.mean(lazy.labels.compute() == again.labels) > 0.999


def test_a_sample_of_tiles_is_learnt_from(monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE", 2**18)
    image, truth = (np.pad(a, [(0, 512)] * 2, "symmetric") for a in tissue())
    sketch = unweave.Sketch(image)
    for seed in range(2):
        assert iou(sketch.segment(strokes(truth, seed)).labels, truth) > 0.75
        assert not sketch._canvas.is_whole


@pytest.mark.parametrize("side", [770, 771, 773])
def test_a_sample_keeps_seeds_that_lie_along_the_far_edge(side, monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE", 2**18 + 4000 * (side - 770))
    image, truth = solids.porous((side, 700), (0.4, 0.6), size=30, noise=0.1)
    seeds = np.zeros_like(truth)
    seeds[-1, :100] = truth[-1, :100]
    assert np.mean(unweave.segment(image, seeds=seeds).labels == truth) > 0.95


def test_seeds_by_texture_give_regions_whatever_they_name():
    image, truth = tissue()
    results = [unweave.segment(image, by=by, seeds=strokes(truth)) for by in ("auto", "texture")]
    thin, wide = (result.model.classifier.cohesion for result in results)
    assert thin < wide == 1 and results[1].by == "texture"


@pytest.mark.parametrize("gain, offset", [(1, 0), (1.7, 40), (0.5, -3)])
@pytest.mark.parametrize("fractions", [(0.2, 0.3, 0.5), (0.05, 0.3, 0.65), (0.45, 0.2, 0.35)])
def test_a_model_follows_another_gain_whatever_the_mix(fractions, gain, offset):
    (image, truth), (other, wanted) = rock(), rock(fractions, seed=1)
    result = unweave.segment(image, seeds=strokes(truth)).model.apply(gain * other + offset)
    assert result.gain == pytest.approx(gain, rel=0.06)
    assert np.mean(result.labels == wanted) > 0.94


@pytest.mark.parametrize("fractions", [(0, 0, 1), (0, 1, 0), (0.4, 0, 0.6), (0, 0.4, 0.6)])
def test_a_scan_that_lacks_classes_is_not_given_them(fractions):
    (image, truth), (other, wanted) = rock(), rock(fractions, seed=1)
    result = unweave.segment(image, seeds=strokes(truth)).model.apply(other)
    assert result.gain == pytest.approx(1, abs=0.06)
    assert np.mean(result.labels == wanted) > 0.94


def test_the_exposure_of_a_sample_is_undone():
    rng = np.random.default_rng(0)
    classes = rng.choice(3, 20000, p=[0.2, 0.3, 0.5])

    def tones(levels):
        blurred = rng.normal(levels, 0.15)
        return np.array([rng.normal(blurred, 0.3), blurred])

    known = Exposure.of(*tones(np.array([-2, 0, 1])[classes]), classes, 3)
    other = tones(rng.choice([-2, 0, 1], 20000, p=[0.5, 0.1, 0.4]))
    assert known.line(*other) is None and known.line(*np.ones((2, 10))) is None
    assert known.line(*(other - 0.7) / 3) == pytest.approx((3, 0.7), abs=0.03)


def test_a_model_labels_another_voxel_size():
    image, truth = (ndimage.zoom(a, 1.5, order=n) for a, n in zip(rock(), (1, 0), strict=True))
    model = unweave.segment(rock()[0], seeds=strokes(rock()[1]), spacing=3).model
    assert np.mean(model.apply(image, spacing=2).labels == truth) > 0.92


def test_a_sketch_gives_what_segment_gives_from_features_that_it_keeps(monkeypatch):
    image, truth = tissue()
    sketch, seeds = unweave.Sketch(image), strokes(truth)
    expected = unweave.segment(image, seeds=seeds)
    assert sketch.segment(seeds * (seeds < 3)).n_classes == 2
    monkeypatch.delattr(fit, "described")
    found = sketch.segment(seeds)
    assert np.array_equal(found.labels, expected.labels)
    assert np.array_equal(found.confidence, expected.confidence)


def test_an_image_too_small_for_textures_is_sketched_by_phase():
    image, seeds = np.tile([0.0] * 6 + [1.0] * 6, (10, 1)), np.zeros((10, 12), int)
    seeds[5, 1], seeds[5, 10] = 2, 1
    assert np.array_equal(unweave.Sketch(image).segment(seeds).labels, 2 - image)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_stroke_is_asked_for_in_a_patch_like_no_class(lazy):
    image, truth = solids.porous((200, 220), (0.4, 0.6), size=40, noise=0.1)
    seeds, odd = strokes(truth), np.s_[120:170, 30:80]
    seeds[odd] = 0
    model = unweave.segment(image, seeds=seeds).model
    image[odd] = np.mean([np.median(image[truth == k]) for k in (1, 2)])
    image[odd] += np.random.default_rng(0).normal(0, 0.1, (50, 50))
    with unweave.memory("3MB" if lazy else "1GB"):
        places = model.apply(da.from_array(image) if lazy else image).next_strokes(3)
    assert 120 <= places[0, 0] < 170 and 30 <= places[0, 1] < 80
    assert places.shape == (3, 2) and np.abs(places[1:] - places[0]).max(axis=1).min() > 40


@pytest.mark.parametrize("gain", [1, 256])
def test_one_model_learns_classes_that_are_named_on_different_scans(gain):
    scans = [rock((0.4, 0.6, 0), 1), rock((0.3, 0.4, 0.3), 2), rock(seed=3), rock(seed=4)]
    images = [scans[0][0], gain * scans[1][0], scans[2][0] / gain]
    seeds = [10 * strokes(scans[0][1]), 10 * strokes(scans[1][1]), None]
    seeds[1][seeds[1] == 10] = 0
    model = SegmentationModel.fit(images, seeds)
    assert model.numbers.tolist() == [10, 20, 30]
    for image, (_, truth) in zip([*images, scans[3][0]], scans, strict=True):
        assert np.mean(model.apply(image).labels == 10 * truth) > 0.93


def test_each_scan_may_show_one_class_alone():
    rng = np.random.default_rng(0)
    images = [solids.blobs((96, 110), rng, size) for size in (4, 12)]
    seeds = [np.pad(np.full((4, 60), number), [(46, 46), (25, 25)]) for number in (1, 2)]
    labels = SegmentationModel.fit(images, seeds).apply(np.hstack(images)).labels
    assert np.mean(labels == np.repeat([1, 2], 110)) > 0.95


def test_without_seeds_the_scan_with_most_classes_gives_the_model():
    images = [rock((0, 0, 1))[0], rock()[0]]
    found = SegmentationModel.fit(images).apply(images[1]).labels
    assert np.array_equal(found, unweave.segment(images[1]).model.apply(images[1]).labels)


IMAGE, SEEDS = rock()[0], strokes(rock()[1])


@pytest.mark.parametrize(
    "images, options, message",
    [
        (IMAGE, {}, "as a list"),
        ([], {}, "not empty"),
        ([IMAGE] * 2, {"seeds": [SEEDS]}, "seeds as a list of 2"),
        ([IMAGE], {"masks": SEEDS}, "masks as a list of 1"),
        ([IMAGE] * 2, {"seeds": [SEEDS, SEEDS[1:]]}, "scan 2: the seeds have shape"),
        ([IMAGE, IMAGE[None].repeat(9, 0)], {"seeds": [SEEDS, None]}, "scan 2: .* is 3D"),
        ([IMAGE] * 2, {"seeds": [SEEDS == 1, 0 * SEEDS]}, "name 1 class"),
        ([IMAGE], {"seeds": [SEEDS], "n_classes": 2}, "name 3 classes"),
        ([IMAGE], {"seeds": [SEEDS], "by": "phase"}, "leave out by"),
    ],
)
def test_a_fit_names_what_is_wrong(images, options, message):
    with pytest.raises(InputError, match=message):
        SegmentationModel.fit(images, **options)
