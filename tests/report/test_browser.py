"""``report.html`` in headless Chromium."""

import io
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from needs import need, need_module
from PIL import Image, ImageColor
from weaves import halves

import unweave
from unweave import cli
from unweave.report.colours import colour

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    need_module("playwright")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def report(browser, tmp_path, monkeypatch):
    """Runs a command on an image, and opens its report, which must fetch nothing and not fail."""
    monkeypatch.chdir(tmp_path)
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.endswith("/report.html") or problems.append(r.url))

    def run(job, image, *flags, name="a.tif"):
        unweave.write(name, image)
        assert cli.run([job, name, "-o", "out", *flags]) == 0
        page.goto((tmp_path / "out" / "report.html").as_uri())
        return page

    yield run
    page.close()
    assert problems == []


def seen(frame):
    """The pixels of an element on the screen."""
    return np.asarray(Image.open(io.BytesIO(frame.screenshot())).convert("RGB"), float)


def test_each_slider_moves_through_its_own_axis(report):
    shape, spacing = (24, 48, 64), (2, 1, 1)
    shading = sum(index / n for index, n in zip(np.indices(shape), shape, strict=True))
    page = report("decompose", unweave.Image(halves(shape, spacing) + 9 * shading, spacing, "um"))
    for axis, aspect in enumerate((64 / 48, 64 / 48, 48 / 48)):
        plane = page.locator(".plane").nth(axis)
        frame, levels = plane.locator(".frame").first, []
        for key, index in (("Home", 0), ("End", shape[axis] - 1)):
            plane.locator(".slider").press(key)
            assert plane.locator("output").inner_text() == f"{'zyx'[axis]} = {index}"
            levels.append(seen(frame).mean())
        assert levels[1] > levels[0] + 50
        box = frame.bounding_box()
        assert box["width"] / box["height"] == pytest.approx(aspect, rel=0.01)
        bar = plane.locator(".bar")
        assert bar.inner_text() == "20 um"
        assert bar.bounding_box()["width"] / box["height"] == pytest.approx(20 / 48, rel=0.02)


def test_patterns_are_shown_where_they_are_with_their_bands(report):
    image = halves((96, 128))
    page = report("decompose", image)
    first = page.locator(".frame").nth(1)
    left, right = np.array_split(seen(first), 2, axis=1)
    assert left.mean() > 2 * right.mean()
    page.get_by_label("What it looks like").check()
    left, right = np.array_split(seen(first), 2, axis=1)
    assert left.std() > 2 * right.std() and right.mean() == pytest.approx(128, abs=10)
    assert page.locator("tbody tr").count() == 2
    assert page.locator(".dendrogram .leaf").count() == len(unweave.decompose(image).bands)
    for marker in page.locator(".directions .pattern").all():
        x, y = map(float, marker.get_attribute("transform")[10:-1].split())
        assert (abs(x) > abs(y)) == (marker.locator("text").text_content() == "1")


def test_labels_lie_over_the_input(report):
    page = report("segment", halves((128, 192)), "--classes", "2")
    labels, frames = unweave.read("out/labels.tif").data, page.locator(".frame")
    page.locator("#opacity").press("End")
    pixels = seen(frames.nth(1))
    for x in (20, -20):
        assert tuple(pixels[len(pixels) // 2, x]) == ImageColor.getrgb(colour(labels[64, x] - 1))
    page.locator("#opacity").press("Home")
    assert seen(frames.nth(1)).mean() == pytest.approx(seen(frames.first).mean(), abs=3)


def test_names_stay_text_and_the_command_repeats_the_run(report):
    name, unit = "é <img src=x> & {{ 1 }} 'a'.tif", "</script><i>"
    page = report("decompose", halves((64, 96)), "--spacing", "2", "--unit", unit, name=name)
    assert page.locator("h1").inner_text() == name
    assert page.locator(".bar").inner_text().endswith(unit)
    assert page.locator("i").count() == 0
    program, *arguments = shlex.split(page.locator("pre").inner_text())
    Path("out").rename("first")
    assert (program, cli.run(arguments)) == ("unweave", 0)
    assert Path("out/summary.json").read_text() == Path("first/summary.json").read_text()
