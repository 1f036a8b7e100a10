import json
import pickle
from pathlib import Path

import array_api_strict
import numpy as np
import pytest
import skimage.data
from naive import correlation, grating

import unweave
from unweave import Image, InputError, decompose
from unweave._core import store
from unweave.datasets import parts

PINNED = Path(__file__).parent / "format-1"


def scene(shape, spacing=None, seed=0):
    first, second = (1, 0.4, 0.2)[: len(shape)], (-0.3, 1, 0.7)[: len(shape)]
    top = np.indices(shape)[0] < shape[0] / 2
    image = np.where(top, 2 * grating(shape, first, 7, spacing), grating(shape, second, 9, spacing))
    return image + 0.2 * np.random.default_rng(seed).normal(size=shape)


def streaked():
    clean = skimage.data.coins()[:200, :256]
    return (
        clean
        + 30
        * parts.streaks(clean.shape, np.array([0.6, 0.8]), 1.5, np.random.default_rng(0)).signal
    )


@pytest.mark.parametrize("shape", [(120, 320), (40, 36, 240)])
@pytest.mark.parametrize("grouping", ["peaks", "paper"])
def test_two_overlapping_halves_give_the_maps_of_the_whole(shape, grouping):
    image, middle = scene(shape), shape[-1] // 2
    whole = decompose(image, grouping=grouping, bank=unweave.FilterBank((4, 8, 16)))
    left = whole.model.apply(image[..., : middle + 48])
    right = whole.model.apply(image[..., middle - 48 :])
    for a, b, c in zip(whole.patterns, left.patterns, right.patterns, strict=True):
        for name in ("energy", "layer") if a.share > 0.05 else ():
            full, first, second = (getattr(p, name)() for p in (a, b, c))
            joined = np.concatenate([first[..., :middle], second[..., 48:]], axis=-1)
            assert np.abs(joined - full).max() < 0.03 * np.abs(full).max()


@pytest.mark.parametrize("image", [scene((70, 81)), scene((30, 33, 36)), streaked()])
@pytest.mark.parametrize("grouping", ["peaks", "paper"])
def test_another_librarys_arrays_come_back_as_that_librarys(image, grouping):
    image = image.copy()
    image[4:8, 5:9] = np.nan
    ours, theirs = (
        decompose(x, grouping=grouping) for x in (image, array_api_strict.asarray(image))
    )
    pairs = [(ours.residual(), theirs.residual())]
    for a, b in zip(ours.patterns, theirs.patterns, strict=True):
        pairs += [(a.energy(), b.energy()), (a.layer(), b.layer())]
    for a, b in pairs:
        assert b.__array_namespace__() is array_api_strict
        assert np.allclose(a, np.from_dlpack(b), atol=5e-3 * np.nanmax(np.abs(a)), equal_nan=True)


def test_a_model_keeps_its_numbering_at_another_voxel_size_and_unit():
    model = decompose(Image(scene((128, 128)), (1, 1), "um")).model
    finer = np.flip(scene((256, 200), (0.5, 0.5), 1))
    finer[128:] *= 0.2
    first, second = model.apply(Image(finer, (500, 500), "nm")).patterns
    bottom = np.indices(finer.shape)[0] >= 128
    assert correlation(first.energy(), bottom) > 0.9
    assert correlation(second.energy(), ~bottom) > 0.9
    assert first.share < second.share
    with pytest.raises(InputError, match="2D"):
        model.apply(np.zeros((9, 9, 9)))


@pytest.mark.parametrize("image", [scene((30, 33, 36)), streaked(), np.zeros((20, 20))])
@pytest.mark.parametrize("grouping", ["peaks", "paper"])
def test_a_saved_model_gives_the_same_results(tmp_path, image, grouping):
    found = decompose(image, grouping=grouping)
    found.model.save(tmp_path / "model")
    again = unweave.load(tmp_path / "model").apply(image)
    assert repr(again) == repr(found) == repr(pickle.loads(pickle.dumps(found.model)).apply(image))
    assert np.allclose(again.residual(), found.residual(), atol=1e-4)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda fields, arrays: arrays.update({"weights-0": arrays["weights-0"][:, :5]}),
        lambda fields, arrays: arrays["weights-0"].fill(np.nan),
        lambda fields, arrays: fields["patterns"][0].update(direction=[1, 0, 0]),
        lambda fields, arrays: fields["patterns"][0].update(bands=[]),
        lambda fields, arrays: fields.update(spacing=[1, -1]),
        lambda fields, arrays: fields.pop("bank"),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(tmp_path, spoil):
    stored = decompose(scene((64, 64))).model.to_stored()
    spoil(stored.fields, stored.arrays)
    store.save(tmp_path / "model", stored.kind, stored.version, stored.fields, stored.arrays)
    with pytest.raises(InputError, match="altered"):
        unweave.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "image"), [("volume", scene((30, 33, 36))), ("streaks", streaked())]
)
def test_models_of_format_1_keep_their_meaning(name, image):
    found = unweave.load(PINNED / f"{name}.unweave").apply(image)
    expected = json.loads((PINNED / "expected.json").read_text())[name]
    seen = [
        [p.wavelength, float(p.layer().std()), float(p.energy().mean())] for p in found.patterns
    ]
    assert np.allclose(seen, expected, rtol=0.02)
