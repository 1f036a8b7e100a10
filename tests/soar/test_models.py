"""Saved codebooks and classifiers, and files that every later release must still open."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from unweave import InputError, soar

IMAGES = [data.brick()[:64, :64], data.grass()[:64, :64]]
FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture(scope="module")
def book():
    return soar.learn(IMAGES, 5, soar.Token.tee(3, pairs="adjacent"), scales=(1, 2), tolerance=1)


@pytest.fixture(scope="module")
def classifier():
    return soar.Classifier(4).fit(IMAGES, ["brick", "grass"])


@pytest.fixture(scope="module")
def turned():
    return soar.Classifier(4, rotation="any").fit(IMAGES, ["brick", "grass"])


def test_a_codebook_comes_back(book, tmp_path):
    book.save(tmp_path / "book")
    loaded = soar.Codebook.load(tmp_path / "book")
    assert (loaded.token, loaded.history) == (book.token, book.history)
    for level in (None, 1):
        assert np.array_equal(*(each.assign(IMAGES[1], level=level) for each in (book, loaded)))
    with pytest.raises(InputError, match="soar-codebook"):
        soar.Classifier.load(tmp_path / "book")


@pytest.mark.parametrize("name", ["classifier", "turned"])
def test_a_classifier_comes_back(request, name, tmp_path):
    classifier = request.getfixturevalue(name)
    classifier.save(tmp_path / "model")
    loaded = soar.Classifier.load(tmp_path / "model")
    assert np.array_equal(loaded.class_scores(IMAGES), classifier.class_scores(IMAGES))
    assert list(loaded.predict(IMAGES)) == ["brick", "grass"]
    assert loaded.rotation == classifier.rotation


def test_only_a_turned_classifier_needs_format_2(classifier, turned):
    classifier.to_stored().require("soar-classifier", 1)
    with pytest.raises(InputError, match="format 2"):
        turned.to_stored().require("soar-classifier", 1)


def test_a_cut_or_changed_file_is_refused(book, tmp_path):
    book.save(path := tmp_path / "book")
    whole = path.read_bytes()
    for at in range(0, len(whole), 5):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError):
                soar.Codebook.load(path)


@pytest.mark.parametrize("name", ["book", "classifier", "turned"])
def test_parts_that_do_not_fit_are_refused(request, name):
    model = request.getfixturevalue(name)
    stored = model.to_stored()
    later = replace(stored, version=model.VERSION + 1)
    broken = [later, replace(stored, fields={}), replace(stored, arrays={})]
    for key, array in stored.arrays.items():
        changes = [array[None]] + [array[:0], np.array(3)] * (key != "history")
        changes += [array[:-1]] * (key not in ("history", "token_mask"))
        broken += [
            replace(stored, arrays=stored.arrays | {key: each})
            for each in changes
            if key != "token_mask" or each.ndim < 3
        ]
    broken += [replace(stored, fields=stored.fields | {key: "?"}) for key in stored.fields]
    for each in broken:
        with pytest.raises(InputError):
            type(model).from_stored(each)


def test_format_1_means_what_it_did():
    book = soar.Codebook.load(FORMAT_1 / "codebook.unweave")
    shares = [[0.231, 0.282, 0.236, 0.251], [0.206, 0.311, 0.263, 0.221]]
    assert np.allclose(book.histogram(IMAGES[1]), shares, atol=0.002)
    model = soar.Classifier.load(FORMAT_1 / "classifier.unweave")
    scores = [[1.0, 0.0], [0.0, 1.0], [0.393, 0.607]]
    assert np.allclose(model.class_scores([*IMAGES, data.gravel()[:64, :64]]), scores, atol=0.003)
    kept = soar.decompress((FORMAT_1 / "image.soar").read_bytes())
    assert np.abs(kept.astype(int) - IMAGES[0]).sum() == 9659


def test_format_2_means_what_it_did():
    model = soar.Classifier.load(FORMAT_1.with_name("format-2") / "classifier.unweave")
    scores = [[1.0, 0.0], [0.0, 1.0], [0.272, 0.728]]
    assert np.allclose(model.class_scores([*IMAGES, data.gravel()[:64, :64]]), scores, atol=0.003)
