"""``report.html`` in headless Firefox."""

import shutil
import time

import numpy as np
import pytest
from firefox import launched
from needs import need, need_module
from reports import SETTLED, dark_extent, pixels, pore

BOX = """(() => {
  const frame = document.querySelector(".frame");
  frame.scrollIntoView({ block: "center" });
  const { x, y, width, height } = frame.getBoundingClientRect();
  return { x, y, width, height };
})()"""


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    need_module("tornado")
    need(program := shutil.which("firefox-esr") or shutil.which("firefox"), "firefox on the PATH")
    with launched(program, tmp_path_factory.mktemp("profile")) as browser:
        yield browser


def opened(firefox, path):
    """The box of the first frame."""
    firefox.open(path)
    firefox.evaluate(SETTLED)
    box = firefox.evaluate(BOX)
    firefox.evaluate(SETTLED)
    return box


def seen(firefox, box):
    firefox.evaluate(SETTLED)
    y, x, height, width = (round(box[name]) for name in ("y", "x", "height", "width"))
    return pixels(firefox.screenshot())[y + 1 : y + height - 1, x + 1 : x + width - 1]


def test_every_job_s_page_loads_zooms_and_reads_values(firefox, reports):
    for path in reports.values():
        box = opened(firefox, path)
        before = seen(firefox, box)
        middle = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        click = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        firefox.act("pointer", {"type": "pointerMove", **middle}, *click)
        firefox.act("key", *[{"type": kind, "value": "+"} for kind in ("keyDown", "keyUp")] * 2)
        after = seen(firefox, box)
        edges = [
            np.count_nonzero(np.diff(shown[len(shown) // 2 + 40, :, 0]))
            for shown in (before, after)
        ]
        assert 5 < edges[1] < edges[0] / 3
        assert "Input: " in firefox.evaluate("document.getElementById('readout').textContent")


def test_the_wheel_enlarges_a_pore(firefox, tmp_path):
    (path := tmp_path / "report.html").write_text(pore((200, 200), (60, 130)), encoding="utf-8")
    box = opened(firefox, path)
    at = {"x": int(box["x"] + box["width"] * 0.6575), "y": int(box["y"] + box["height"] * 0.3075)}
    time.sleep(0.3)  # the wheel is the page's just after it has scrolled
    firefox.act(
        "wheel", *[{"type": "scroll", "deltaX": 0, "deltaY": -240, "duration": 0, **at}] * 4
    )
    assert min(dark_extent(seen(firefox, box))) >= 100
