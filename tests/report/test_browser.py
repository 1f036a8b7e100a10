"""``report.html`` in headless Chromium."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from needs import need, need_module
from PIL import ImageColor
from reports import SETTLED, dark_extent, labelled, pixels, pore
from scipy import ndimage
from weaves import halves

import unweave
from unweave import cli
from unweave.report.colours import colour
from unweave.soar import _view

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
ORANGE, BLUE = (ImageColor.getrgb(colour(i)) for i in range(2))


@pytest.fixture(scope="module")
def browser():
    need_module("playwright")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, or the text of one, which must fetch nothing and not fail."""
    pages, problems = [], []

    def opened(report, **options):
        if isinstance(report, str):
            (tmp_path / "report.html").write_text(report, encoding="utf-8")
            report = tmp_path / "report.html"
        if not pages:
            size = {"viewport": {"width": 1000, "height": 1000}}
            pages.append(page := browser.new_page(offline=True, **size | options))
            page.on("pageerror", lambda error: problems.append(error))
            page.on("request", lambda r: r.url.endswith("/report.html") or problems.append(r.url))
        pages[0].goto(report.absolute().as_uri())
        pages[0].evaluate(SETTLED)
        return pages[0]

    yield opened
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def run(show, tmp_path, monkeypatch):
    """Runs a command on an image, and opens its report."""
    monkeypatch.chdir(tmp_path)

    def ran(job, image, *flags, name="a.tif"):
        unweave.write(name, image)
        assert cli.run([job, name, "-o", "out", *flags]) == 0
        return show(Path("out/report.html"))

    return ran


def box_of(frame):
    frame.evaluate("frame => frame.scrollIntoView({ block: 'center' })")
    frame.page.evaluate(SETTLED)
    return frame.bounding_box()


def seen(frame):
    """The pixels of an element on the screen, less those at its edge, which it may share."""
    return pixels(frame.page.screenshot(clip=box_of(frame)))[1:-1, 1:-1]


def point(frame, down, right):
    """Moves the mouse to those shares of a frame, and gives the voxel there and its values."""
    box, page = box_of(frame), frame.page
    page.mouse.move(box["x"] + right * box["width"], box["y"] + down * box["height"])
    place, *values = page.locator("#readout span").all_text_contents()
    return tuple(map(int, re.findall(r"[zyx] (\d+)", place))), values


def speckled(shape):
    """Two classes in squares of 7 voxels, and a scan that is dark in the first."""
    coarse = np.random.default_rng(0).integers(1, 3, [n // 7 + 1 for n in shape], np.uint8)
    labels = coarse[np.ix_(*(np.arange(n) // 7 for n in shape))]
    return 200 * (labels - 1), labels


@pytest.mark.parametrize("shape", [(340, 340, 340), (1025, 1025), (4099, 3001)])
def test_the_overlay_lies_on_the_scan_at_every_zoom(show, shape):
    page = show(labelled(*speckled(shape)))
    page.locator("#opacity").press("End")
    planes = page.locator(".plane").all()
    for zoom in range(0, 9, 2):
        for plane in planes if zoom < 3 else planes[-1:]:
            scan, overlay = (seen(frame) for frame in plane.locator(".frame").all())
            # Where cells or screen pixels are means, their greys are neither class's. Crops have
            # white borders.
            dark, light = scan.max(-1) <= 50, scan.min(-1) >= 205
            sure = (dark | light) & ~ndimage.binary_dilation(overlay.min(-1) > 170, iterations=3)
            orange = overlay[..., 0] > overlay[..., 2]
            assert sure.mean() > 0.2 and (orange == dark)[sure].all()
        for key in ("+", "+", "ArrowRight", "ArrowDown", "Escape"):
            plane.locator(".frame").first.press(key)


@pytest.mark.parametrize("means", ["mouse", "keyboard", "touch"])
def test_a_pore_of_three_voxels_is_enlarged_to_100_pixels(show, means):
    page = show(pore((1025, 1025), (205, 717)), **PHONE if means == "touch" else {})
    box = box_of(frame := page.locator(".frame").first)
    x, y = box["x"] + box["width"] * 718.5 / 1025, box["y"] + box["height"] * 206.5 / 1025
    if means == "mouse":
        page.mouse.move(x, y)
        page.wait_for_timeout(300)  # the wheel is the page's just after it has scrolled
        for _ in range(3):
            page.mouse.wheel(0, -240)
        down, right = ndimage.center_of_mass(seen(frame).max(-1) < 20)
        page.mouse.move(box["x"] + 1 + right, box["y"] + 1 + down)
        for _ in range(4):
            page.mouse.wheel(0, -240)
    elif means == "keyboard":
        for key in ["ArrowRight"] * 2 + ["ArrowUp"] * 3 + ["+"] * 7 + ["Shift+ArrowDown"] * 2:
            frame.press(key)
    else:
        send = page.context.new_cdp_session(page).send
        for _ in range(4):
            for kind, gap in (("Start", 20), ("Move", 40), ("Move", 66), ("End", 0)):
                fingers = [{"x": x + side * gap, "y": y} for side in (-1, 1) if gap]
                send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
        page.touchscreen.tap(x, y)
    assert "class 1" in page.locator("#readout").inner_text()
    assert 100 <= min(dark_extent(seen(frame))) <= max(dark_extent(seen(frame))) < 250
    page.locator("#opacity").press("End")
    assert (seen(page.locator(".frame").nth(1)) == ORANGE).all(-1).sum() > 100 * 95


def test_dragging_pans_all_pictures_and_outlines_lie_on_the_boundary(show):
    page = show(pore((40, 40), (18, 18)))
    page.get_by_label("Zoom in").click()
    first, second = page.locator(".frame").all()
    before, _ = point(first, 0.52, 0.52)
    page.mouse.down()
    box = first.bounding_box()
    page.mouse.move(box["x"] + 0.72 * box["width"], box["y"] + 0.32 * box["height"], steps=3)
    page.mouse.up()
    assert point(second, 0.32, 0.72)[0] == before == (20, 20)
    page.get_by_label("Outlines").check()
    dark, shown = seen(first).max(-1) < 20, seen(second)
    rim = dark & ~ndimage.binary_erosion(dark, iterations=2)
    orange = (shown == ORANGE).all(-1)
    assert rim.sum() > 400 and (orange != rim).sum() < 0.05 * rim.sum()
    assert (shown[ndimage.binary_erosion(dark, iterations=3)] == 0).all()


def test_the_pointer_gives_true_values_or_says_that_they_are_rounded(show, reports):
    folder = reports["segment"].parent
    files = folder.with_suffix(".tif"), folder / "labels.tif", folder / "confidence.tif"
    scan, labels, confidence = (unweave.read(file).data for file in files)
    page = show(reports["segment"])
    for down, right in np.random.default_rng(0).uniform(0.01, 0.99, (6, 2)):
        voxel, values = point(page.locator(".frame").nth(2), down, right)
        assert np.abs(np.multiply((down, right), scan.shape) - voxel - 0.5).max() < 0.8
        assert values[:2] == [f"Input: {scan[voxel]}", f"Labels: class {labels[voxel]}"]
        rounded = float(values[2].removeprefix("Confidence: ≈ "))
        assert rounded == pytest.approx(confidence[voxel], abs=0.00501)
    voxel, values = point(show(reports["orient"]).locator(".frame").first, 0.5, 0.2)
    angle = unweave.read(reports["orient"].with_name("angle.tif")).data[voxel]
    assert values[1] == f"Axis: ≈ {angle:.0f}°" and values[3] == "Wavelength: ≈ 4 um"


def test_a_large_scan_has_means_and_its_least_confident_place_in_full(show):
    scan = np.random.default_rng(0).integers(0, 256, (4000, 4000), np.uint8)
    confidence = np.ones(scan.shape, np.float32)
    confidence[3000:3550, 900:1450] = 0.2
    page = show(labelled(scan, 1 + (scan > 127), confidence))
    frame = page.locator(".frame").first
    (y, x), values = point(frame, 0.9, 0.9)
    side = int(re.match(r"each is the mean of (\d+) × \1 voxels", values[-1])[1])
    mean = scan[y - y % side :, x - x % side :][:side, :side].mean()
    assert float(values[0].removeprefix("Input: ≈ ")) == pytest.approx(mean, abs=0.51)
    page.get_by_text("Least confident 1").click()
    voxel, values = point(frame, 0.8, 0.7)
    assert values[0] == f"Input: {scan[voxel]}" and values[2:] == [
        "Confidence: ≈ 0.2",
        "≈ is rounded",
    ]


def test_each_slider_moves_a_slice_at_a_time_along_its_own_axis(show):
    scan = np.random.default_rng(0).integers(0, 4000, (100, 100, 100), np.uint16)
    page = show(labelled(scan, 1 + (scan > 2000), scan / 4000, spacing=(1.5, 1, 1)))
    for axis, plane in enumerate(page.locator(".plane").all()):
        for key, index in (("ArrowRight", 51), ("End", 99), ("ArrowLeft", 98)):
            plane.locator(".slider").press(key)
            assert plane.locator("output").inner_text() == f"{'zyx'[axis]} = {index}"
        voxel, values = point(plane.locator(".frame").first, 0.3, 0.6)
        assert voxel[axis] == 98 and values[0] == f"Input: {scan[voxel]}"
        box, bar = plane.locator(".frame").first.bounding_box(), plane.locator(".bar")
        assert box["height"] / box["width"] == pytest.approx(1.5 if axis else 1, rel=0.01)
        assert bar.inner_text() == "20 um"
        assert bar.bounding_box()["width"] / box["width"] == pytest.approx(0.2, rel=0.02)
    page.mouse.down()
    page.mouse.up()
    shown = page.locator("output").all_inner_texts()
    assert shown == [f"{axis} = {index}" for axis, index in zip("zyx", voxel, strict=True)]
    assert page.locator("#opacity").bounding_box()["y"] >= 0 < page.evaluate("scrollY")


def test_the_sections_of_a_long_volume_are_large(show):
    page = show(labelled(np.zeros((600, 40, 40)), np.ones((600, 40, 40), np.uint8)))
    across, along, _ = (
        dark_extent(seen(p.locator(".frame").first)) for p in page.locator(".plane").all()
    )
    assert min(across) > 400 and along[1] > 900 and along[0] == pytest.approx(along[1] / 15, abs=2)


def test_patterns_are_shown_where_they_are_with_their_bands(run):
    image = halves((96, 128))
    page = run("decompose", image)
    first = page.locator(".frame").nth(1)
    left, right = np.array_split(seen(first), 2, axis=1)
    assert left.mean() > 2 * right.mean()
    page.get_by_label("What it looks like").check()
    left, right = np.array_split(seen(first), 2, axis=1)
    assert left.std() > 2 * right.std() and right.mean() == pytest.approx(128, abs=10)
    assert page.locator(".key:visible .ticks").nth(1).locator("span").nth(1).inner_text() == "0"
    assert page.locator("tbody td:last-child").all_inner_texts() == [
        "normal at 0°",
        "normal at 90°",
    ]
    assert page.locator(".dendrogram .leaf").count() == len(unweave.decompose(image).bands)
    for marker in page.locator(".directions .pattern").all():
        x, y = map(float, marker.get_attribute("transform")[10:-1].split())
        assert (abs(x) > abs(y)) == (marker.locator("text").text_content() == "1")


def test_motion_has_arrows_and_signed_lengths_in_the_scan_s_unit(show, reports):
    page = show(reports["soar motion"])
    _, arrows, along_y, along_x, _ = page.locator(".panels figure").all()
    assert point(arrows.locator(".frame"), 0.5, 0.5)[1][1:3] == [
        "Move along y: ≈ 0 um",
        "Move along x: ≈ 1.5 um",
    ]
    shown = seen(arrows.locator(".frame"))
    parts, count = ndimage.label(shown[..., 0] > shown[..., 2] + 80, np.ones((3, 3)))
    arrow = parts[ndimage.find_objects(parts)[count // 2]] > 0
    tail, head = np.array_split(arrow, 2, axis=1)
    assert count > 30 and arrow.shape[1] > 2 * arrow.shape[0] and head.sum() > 1.3 * tail.sum()
    reach, unit = arrows.locator(".arrow").inner_text().split()
    assert unit == "um" and arrow.shape[1] == pytest.approx(26 * 1.5 / float(reach), abs=3)
    low, zero, high, unit = along_x.locator(".key:visible :is(span, small)").all_inner_texts()
    assert "-1." in low and (zero, unit) == ("0", "um") and "+1." in high
    red, _, blue = np.median(seen(along_x.locator(".frame")), axis=(0, 1))
    assert red > 2 * blue and np.median(seen(along_y.locator(".frame"))) > 235


def test_strain_is_signed_and_in_percent_where_the_motion_is_sure(show):
    left = np.indices((40, 40))[1] < 20
    strain, moves = {"strain-xx": np.full((40, 40), -0.012)}, dict.fromkeys("yx", (0, 0, 0))
    maps = halves((40, 40)), np.zeros((2, 40, 40)), 1.0 * left
    frame = show(_view.motion(*maps, moves, 0.5, "a", "unweave", [], strain)).locator(".frame").last
    assert "Strain xx: ≈ -1.2 %" in point(frame, 0.5, 0.2)[1]
    assert "Strain xx: masked" in point(frame, 0.5, 0.8)[1]


def test_on_a_phone_nothing_is_cut_off_or_tiny(show, reports):
    for path in reports.values():
        page = show(path, **PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        boxes = "all => all.map((each) => each.getBoundingClientRect().toJSON())"
        shown = [box for box in page.locator("body *").evaluate_all(boxes) if box["width"]]
        assert min(box["left"] for box in shown) >= 0 and max(box["right"] for box in shown) <= 390
        for label in page.locator(".plots text:not(:empty)").evaluate_all(boxes):
            assert label["height"] >= 10
        assert page.locator(".panels figure:not(:has(.key *, .arrow))").count() == 0
        assert page.locator("#findings").inner_text().count(". ") >= 1


def test_on_a4_no_picture_is_split_and_the_key_keeps_its_colours(show, tmp_path):
    need(shutil.which("pdftoppm"), "pdftoppm, from Poppler")
    shape = 60, 40, 40
    page = show(labelled(np.zeros(shape), np.full(shape, 2), np.ones(shape)), color_scheme="dark")
    page.locator("#opacity").press("End")
    page.pdf(path=tmp_path / "a.pdf", format="A4")
    subprocess.run(["pdftoppm", "-r", "72", "-png", "a.pdf", "page"], cwd=tmp_path, check=True)
    sheets = [pixels(path.read_bytes()) for path in sorted(tmp_path.glob("page*.png"))]

    def patches(fill):
        """The height and width of each patch of that colour."""
        found = (ndimage.label(np.abs(sheet - fill).max(-1) < 3)[0] for sheet in sheets)
        return [
            [run.stop - run.start for run in box] for f in found for box in ndimage.find_objects(f)
        ]

    aspects = [height / width for height, width in patches(BLUE) if width > 50]
    assert len(sheets) > 1 and aspects == pytest.approx([1, 1.5, 1.5], abs=0.03)
    assert len(patches(ORANGE)) == 3 and len(patches(BLUE)) == 6  # a swatch in each plane


def test_names_stay_text_and_the_command_repeats_the_run(run):
    name, unit = "é <img src=x> & {{ 1 }} 'a'.tif", '</script><i>"'
    page = run("decompose", halves((64, 96)), "--spacing", "2", "--unit", unit, name=name)
    assert page.locator("h1").inner_text() == name
    assert page.locator(".bar").inner_text().endswith(unit)
    point(page.locator(".frame").first, 0.5, 0.5)
    assert unit in page.locator("#readout").inner_text() and page.locator("i").count() == 0
    program, *arguments = shlex.split(page.locator("pre").inner_text())
    Path("out").rename("first")
    assert (program, cli.run(arguments)) == ("unweave", 0)
    assert Path("out/summary.json").read_text() == Path("first/summary.json").read_text()
