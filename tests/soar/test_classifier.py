import pickle

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from unweave import Image, InputError, soar
from unweave.soar.ordinal import ridge

TEXTURES = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}


def crops(top):
    places = [np.s_[top : top + 60 + 3 * i, 80 * i : 80 * i + 71 - i] for i in range(6)]
    return [t[at] for t in TEXTURES.values() for at in places], np.repeat(list(TEXTURES), 6)


def turned(image, turn, side):
    """The middle of `image` under the matrix `turn`."""
    offset = (np.array(image.shape) - 1) / 2 - turn @ np.full(image.ndim, (side - 1) / 2)
    return ndimage.affine_transform(image, turn, offset, (side,) * image.ndim, float)


@pytest.fixture(scope="module", params=["fixed", "any"])
def model(request):
    return soar.Classifier(32, rotation=request.param).fit(*crops(0))


def test_it_names_new_crops_of_mixed_sizes(model):
    assert model.score(*crops(300)) == 1


def test_only_order_counts(model):
    images = crops(200)[0][::4]
    changed = [1 + image.astype(float) ** 2 * 2.0**-52 for image in images]
    assert np.array_equal(model.decision_function(images), model.decision_function(changed))


def test_masks_pick_the_texture(model):
    left = np.indices((90, 180))[1] < 90
    mixed = np.where(left, TEXTURES["brick"][-90:, :180], TEXTURES["grass"][-90:, :180])
    assert list(model.predict([mixed, mixed], mask=[left, ~left])) == ["brick", "grass"]
    same = [Image(mixed, mask=left), np.where(left, mixed, np.nan)]
    assert np.allclose(*model.class_scores(same))


def test_tiny_and_flat_images_get_finite_scores(model):
    dot = Image(np.eye(9), mask=np.arange(81).reshape(9, 9) == 31)
    ends = Image(np.eye(9), mask=np.arange(81).reshape(9, 9) % 80 == 0)
    assert np.isfinite(model.class_scores([np.eye(2), np.zeros((3, 50)), dot, ends])).all()


def test_what_is_outside_the_mask_has_no_effect(model):
    image, inside = TEXTURES["grass"][:70, :70], np.hypot(*np.indices((70, 70)) - 30) < 25
    assert np.array_equal(*(model.class_scores([x], mask=inside) for x in (image, image * inside)))


@pytest.mark.parametrize(
    "blurs", [[(1, 1), (1, 3), (3, 9)], [(1, 1, 1), (1, 1, 3), (3, 3, 1)]], ids=["2D", "3D"]
)
def test_textures_are_known_at_any_angle(blurs):
    rng, ndim, labels = np.random.default_rng(0), len(blurs[0]), np.arange(18) % 3
    side = 80 if ndim == 2 else 20
    images = [ndimage.gaussian_filter(rng.random((2 * side,) * ndim), blurs[k]) for k in labels]
    known = [turned(image, np.eye(ndim), side) for image in images[:6]]
    angles = np.radians(np.linspace(25, 155, 12))
    turns = Rotation.random(12, rng) if ndim == 3 else Rotation.from_euler("z", angles[:, None])
    turns = turns.as_matrix()[:, :ndim, :ndim]
    asked = [turned(image, turn, side) for image, turn in zip(images[6:], turns, strict=True)]
    fixed, free = (
        soar.Classifier(32, rotation=each).fit(known, labels[:6]).score(asked, labels[6:])
        for each in ("fixed", "any")
    )
    assert free == 1
    assert fixed < 0.8


@pytest.mark.parametrize("shape", [(50, 63), (17, 20, 22)])
@pytest.mark.parametrize("masked", [False, True])
def test_quarter_turns_and_mirrors_leave_the_scores(shape, masked):
    rng = np.random.default_rng(0)
    *known, image = (ndimage.gaussian_filter1d(rng.random(shape), s, 0) for s in (0.5, 3, 1.2))
    model = soar.Classifier(16, rotation="any").fit(known, [0, 1])
    if masked:
        image[:9, :7] = np.nan
    scores = model.class_scores([image, np.rot90(image), image.T, image[::-1]])
    assert 0.1 < scores[0, 0] < 0.9
    assert np.allclose(scores, scores[0], atol=0.005)


@pytest.mark.parametrize("rotation", ["fixed", "any"])
@pytest.mark.parametrize("state", [np.random.RandomState, np.random.default_rng])
def test_the_seed_may_be_drawn_from_a_random_state(rotation, state):
    images, labels = crops(0)
    plain = soar.Classifier(8, rotation=rotation, random_state=state(1))
    first, same = (clone(plain).fit(images, labels) for _ in range(2))
    other = clone(plain).set_params(random_state=state(2)).fit(images, labels)
    again = clone(soar.Classifier.from_stored(first.to_stored())).fit(images, labels)
    words = first.codebook_.codewords
    equal = [np.array_equal(each.codebook_.codewords, words) for each in (same, again, other)]
    assert equal == [True, True, False]


@pytest.mark.parametrize(
    "option",
    [
        {"rotation": "some"},
        {"rotation": None},
        {"random_state": "1"},
        {"random_state": -1},
        {"n_codewords": 0},
        {"scales": ()},
        {"token": soar.Token.cross(3, 3)},
    ],
)
def test_bad_options(option):
    with pytest.raises(InputError, match=next(iter(option))):
        soar.Classifier(rotation="any").set_params(**option).fit([np.eye(9), np.eye(8)], [0, 1])


def test_it_is_a_scikit_learn_estimator(model):
    images, labels = crops(100)
    small = soar.Classifier(8, soar.Token.cross(3), scales=(1,))
    assert clone(small).get_params() == small.get_params()
    pipeline = make_pipeline(FunctionTransformer(lambda x: [each.T for each in x]), small)
    assert cross_val_score(pipeline, images, labels, cv=2).mean() > 0.8
    search = GridSearchCV(small, {"alpha": [1e-4, 1]}, cv=2, scoring="roc_auc")
    assert search.fit(images[:12], labels[:12]).best_score_ == 1
    assert pickle.loads(pickle.dumps(model)).score(*crops(0)) == 1
    with pytest.raises(NotFittedError):
        clone(model).predict(images)


@pytest.mark.parametrize("channel_axis", [None, -1])
@pytest.mark.parametrize("rotation", ["fixed", "any"])
def test_a_stack_of_volumes_or_of_colour_images(channel_axis, rotation):
    noise = np.random.default_rng(0).random((12, 20, 21, 4))
    blurs = [(2, 0, 0), (0, 2, 0) if rotation == "fixed" else (1, 1, 0)]
    stack = np.array([ndimage.gaussian_filter(v, blurs[i % 2]) for i, v in enumerate(noise)])
    labels = np.arange(12) % 2
    model = soar.Classifier(16, rotation=rotation, channel_axis=channel_axis)
    assert model.fit(stack[:6], labels[:6]).score(stack[6:], labels[6:]) == 1


def test_the_ridge_is_kernel_ridge(monkeypatch):
    classes = np.arange(60) % 3
    views = np.random.default_rng(0).random((60, 1, 9)) + np.eye(3, 9)[classes, None]
    found = ridge.fit(views, classes, 0.1)
    plain = KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / found.width)
    plain.fit(views[:, 0], np.eye(3)[classes] - 1 / 3)
    assert np.allclose(found.scores(views), plain.predict(views[:, 0]) + 1 / 3, atol=1e-3)
    monkeypatch.setattr(ridge, "_MAX_CENTRES", 15)
    bounded = ridge.fit(views, classes, 0.1)
    assert len(bounded.centres) == 15
    assert np.array_equal(bounded.scores(views).argmax(axis=1), classes)


@pytest.mark.parametrize("labels", [[0], [1, 1], [0.5, 0.25], None, [[0, 1], [1, 0]]])
def test_bad_labels(labels):
    with pytest.raises(InputError, match="label"):
        soar.Classifier().fit([np.eye(9), np.eye(8)], labels)


@pytest.mark.parametrize("images", [np.eye(9), [], "a.png", [np.ones((4, 4, 4))]])
def test_bad_images(model, images):
    with pytest.raises(InputError):
        model.predict(images)
