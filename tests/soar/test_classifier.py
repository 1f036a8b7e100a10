import pickle

import numpy as np
import pytest
from scipy import ndimage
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


@pytest.fixture(scope="module")
def model():
    return soar.Classifier(32).fit(*crops(0))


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
    assert np.isfinite(model.class_scores([np.eye(2), np.zeros((3, 50)), dot])).all()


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
def test_a_stack_of_volumes_or_of_colour_images(channel_axis):
    noise = np.random.default_rng(0).random((12, 20, 21, 4))
    stack = np.array([ndimage.gaussian_filter1d(v, 2, i % 2) for i, v in enumerate(noise)])
    labels = np.arange(12) % 2
    model = soar.Classifier(16, channel_axis=channel_axis).fit(stack[:6], labels[:6])
    assert model.score(stack[6:], labels[6:]) == 1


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
