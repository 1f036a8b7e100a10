"""The plugin in a real viewer. Without a screen, run these under ``xvfb-run -a``."""

import os
import sys
import threading
import time

import dask.array as da
import numpy as np
import pytest
from needs import need, need_module
from weaves import halves

import unweave

IMAGE = halves((128, 192))


@pytest.fixture(scope="module")
def window():
    need_module("napari")
    need(sys.platform != "linux" or os.environ.get("DISPLAY"), "a display: run under xvfb-run -a")
    import napari

    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(window):
    yield window
    window.window.remove_dock_widget("all")
    window.layers.clear()


def docked(viewer, name):
    return viewer.window.add_plugin_dock_widget("unweave", name)[1]


def finish(widget):
    from qtpy.QtWidgets import QApplication

    deadline = time.monotonic() + 300
    while widget.button.text() == "Stop":
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.01)


def run(widget):
    widget.button.click()
    finish(widget)
    return widget.status.text()


def test_the_selected_volume_is_decomposed_at_its_scale(viewer):
    widget, spacing = docked(viewer, "Decompose"), (2, 1, 0.5)
    volume = halves((16, 48, 128), spacing)
    layer = viewer.add_image(volume, name="scan", scale=spacing, translate=(5, 6, 7), units="um")
    viewer.add_image(volume[::-1], name="other", scale=spacing, units="um")
    viewer.layers.selection.active = layer
    widget.form.layers.value = True
    steps = []
    widget._progressed.connect(lambda step, *_: steps.append(step))
    assert run(widget) == "scan: 2 patterns"
    assert "Mapping the patterns" in steps
    length, unit = widget.table.item(0, 2).text().split()
    assert (float(length), unit) == (pytest.approx(8, rel=0.1), "um")
    energy = viewer.layers["pattern 1 of scan"]
    expected = unweave.decompose(volume, spacing=spacing).patterns[0].energy()
    np.testing.assert_allclose(energy.data, expected, atol=1e-4)
    np.testing.assert_allclose(energy.data_to_world((1, 2, 3)), layer.data_to_world((1, 2, 3)))
    parts = [viewer.layers[f"{name} of scan"].data for name in ("layer 1", "layer 2", "residual")]
    np.testing.assert_allclose(sum(parts), volume, atol=1e-4)


def test_painted_seeds_and_a_mask_steer_a_segmentation(viewer):
    widget = docked(viewer, "Segment")
    viewer.add_image(IMAGE, name="scan", scale=(2, 2))
    seeds = viewer.add_labels(np.zeros(IMAGE.shape, np.uint8), scale=(2, 2))
    seeds.brush_size = 24
    seeds.paint((64, 40), 7)
    seeds.paint((64, 150), 3)
    mask = viewer.add_labels((np.indices(IMAGE.shape)[0] >= 10).astype(int), scale=(2, 2))
    widget.form.seeds.value, widget.form.mask.value = seeds, mask
    assert run(widget) == "scan: 2 classes by texture"
    labels = viewer.layers["labels of scan"].data
    assert (labels[10:, :85] == 7).mean() > 0.95 and (labels[10:, 107:] == 3).mean() > 0.95
    assert not labels[:10].any()
    seeds.translate = (30, 0)
    assert "does not lie on scan" in run(widget)


def test_the_labels_follow_each_stroke_and_their_model_is_saved(viewer, tmp_path, monkeypatch):
    from qtpy.QtWidgets import QApplication, QFileDialog

    def after(change, *arguments):
        change(*arguments)
        QApplication.processEvents()
        finish(widget)
        return np.unique(viewer.layers["labels of scan"].data).tolist()

    image = IMAGE + 3.0 * (np.indices(IMAGE.shape)[0] > 100)
    widget = docked(viewer, "Segment")
    viewer.add_image(image, name="scan")
    seeds = viewer.add_labels(np.zeros(IMAGE.shape, np.uint8), name="seeds")
    seeds.brush_size, seeds.mode, widget.form.seeds.value = 16, "paint", seeds
    seeds.paint((50, 40), 1)
    assert "name 1 class" in run(widget) and not widget.save.isEnabled()
    assert after(seeds.paint, (50, 150), 2) == [1, 2]
    assert viewer.layers.selection.active is seeds and seeds.mode == "paint"
    assert len(viewer.layers["next strokes of scan"].data) and "would help" in widget.advice.text()

    monkeypatch.delattr("unweave.segmentation.fit.described")  # the features are kept
    assert after(seeds.paint, (116, 96), 4) == [1, 2, 4]
    assert (viewer.layers["labels of scan"].data[106:] == 4).mean() > 0.95
    assert len(viewer.layers) == 5 and widget.table.rowCount() == 3
    assert after(seeds.undo) == [1, 2]
    widget.form.follow.value = False
    assert after(seeds.redo) == [1, 2]

    run(widget)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "m"), ""))
    widget.save.click()
    labels = unweave.load(tmp_path / "m").apply(image).labels
    shown = viewer.layers["labels of scan"]
    assert np.mean(labels == shown.data) > 0.999

    shown.paint((10, 10), 9)  # a correction by hand is not written over
    run(widget)
    assert shown.data[10, 10] == 9 and len(viewer.layers) == 6


def test_typed_thresholds_steer_a_segmentation(viewer):
    widget = docked(viewer, "Segment")
    viewer.add_image(IMAGE, name="scan")
    widget.form.thresholds.value = "-0.3, 0.3"
    assert run(widget).startswith("scan: 3 classes by phase")
    widget.form.thresholds.value = "dark"
    assert "thresholds are numbers" in run(widget)


def test_colour_in_several_resolutions_is_decomposed_in_the_finest(viewer):
    colour = np.repeat(np.uint8(128 + 80 * IMAGE)[..., None], 3, -1)
    viewer.add_image([colour, colour[::2, ::2]], name="photo", rgb=True)
    assert run(docked(viewer, "Decompose")) == "photo: 2 patterns"
    assert viewer.layers["pattern 2 of photo"].data.shape == IMAGE.shape


@pytest.mark.parametrize(("name", "first"), [("Decompose", "pattern 1"), ("Segment", "labels")])
def test_a_lazy_layer_gets_lazy_results_whose_files_go_with_them(
    viewer, monkeypatch, tmp_path, name, first
):
    from unweave.napari.layers import browsable

    monkeypatch.setattr("unweave.napari.layers.scratch", lambda: tmp_path)
    volume = halves((16, 48, 128))
    viewer.add_image(da.from_array(volume, 40), name="scan")
    widget = docked(viewer, name)
    assert run(widget).startswith("scan: 2 ")
    found = viewer.layers[f"{first} of scan"].data
    if name == "Segment":
        assert (np.asarray(found) == unweave.segment(volume).labels).mean() > 0.999
    else:
        expected = unweave.decompose(volume).patterns[0].energy()
        np.testing.assert_allclose(found, expected, atol=0.01 * expected.max())
    assert found.folder.parent == tmp_path
    [own] = browsable([da.ones((4, 4))])
    folder = own.folder
    del own
    assert not folder.exists()


def test_bad_input_is_told_in_the_widget(viewer):
    widget = docked(viewer, "Decompose")
    assert "no image layer" in run(widget)
    viewer.add_image(np.where(IMAGE > 1, np.inf, IMAGE), contrast_limits=(0, 1))
    assert "infinite values" in run(widget)
    viewer.add_image(np.zeros((5, 6, 7, 8)))
    assert "has 4 axes" in run(widget)
    assert len(viewer.layers) == 2


def test_work_runs_in_another_thread_and_can_be_stopped(viewer, monkeypatch):
    clicked, threads = threading.Event(), []

    def held(*arguments, **options):
        threads.append(threading.current_thread())
        clicked.wait(60)
        return unweave.decompose(*arguments, **options)

    monkeypatch.setattr("unweave.napari.decompose.decompose", held)
    viewer.add_image(IMAGE)
    widget = docked(viewer, "Decompose")
    widget.button.click()
    widget.button.click()
    clicked.set()
    finish(widget)
    assert (widget.status.text(), len(viewer.layers)) == ("Stopped", 1)
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


@pytest.mark.parametrize("lazy", [False, True])
def test_directions_are_shown_as_colours_and_as_vectors_in_physical_space(viewer, lazy):
    y, x = np.mgrid[:64, :128]
    image = np.sin((2 * y + x) / 2)  # at a scale of (2, 1), these stripes run at 45°
    layer = viewer.add_image(da.from_array(image) if lazy else image, name="a", scale=(2, 1))
    widget = docked(viewer, "Orient")
    assert run(widget).startswith("a: the mean axis")
    assert float(widget.table.item(0, 1).text().rstrip("°")) == pytest.approx(45, abs=0.5)
    red, green, blue = np.asarray(viewer.layers["colours of a"].data)[32, 64]
    assert green > red > blue
    vectors = viewer.layers["vectors of a"]
    down, right = (vectors.data[:, 1] * vectors.scale).T
    assert len(down) > 20 and tuple(vectors.scale) == tuple(layer.scale)
    np.testing.assert_allclose(down, -right, rtol=0.1)


def test_destripe_adds_a_clean_layer_and_the_stripes(viewer):
    import skimage.data

    clean = skimage.data.coins()
    image = clean + np.random.default_rng(0).normal(0, 10, clean.shape[1])
    source = viewer.add_image(image, name="scan", scale=(2, 2), colormap="green")
    widget = docked(viewer, "Destripe")
    widget.button.click()
    finish(widget)
    found = viewer.layers["destriped copy of scan"]
    assert np.std(found.data - clean) < 4 and tuple(found.scale) == (2, 2)
    assert found.contrast_limits == source.contrast_limits and found.colormap.name == "green"
    np.testing.assert_allclose(viewer.layers["stripes of scan"].data, image - found.data)
    source.data = clean
    widget.button.click()
    finish(widget)
    assert len(viewer.layers) == 3 and "no stripes" in widget.status.text()


@pytest.mark.parametrize("lazy", [False, True])
def test_motion_between_two_layers(viewer, lazy):
    from skimage import data

    widget, wrap = docked(viewer, "Motion"), da.from_array if lazy else np.asarray
    viewer.add_image(wrap(data.gravel()[:90, 3:103]), name="before", scale=(2, 1))
    assert "another image layer" in run(widget)
    later = viewer.add_image(wrap(data.gravel()[:90, :100]), name="after", scale=(2, 1))
    widget.form["image"].value, widget.form["later"].value = viewer.layers["before"], later
    assert "Mean strain" in run(widget)
    arrows = viewer.layers["moves of before"]
    assert np.allclose(arrows.data[:, 1], (0, 3), atol=0.01)
    assert tuple(arrows.scale) == (2, 1)
    assert np.abs(viewer.layers["principal-1 of before"].data[...]).max() < 1e-3
