"""Scans for the report's tests, and what a browser shows of them."""

import io

import numpy as np
from PIL import Image

from unweave.report import page
from unweave.report.gallery import Gallery, Panel

SETTLED = """(async () => {
  const frame = () => new Promise(requestAnimationFrame);
  for (let n = 0; document.querySelector("[aria-busy=true]"); n++) {
    if (n > 3000) throw new Error("a slice was never loaded");
    await frame();
  }
  await frame();
  await frame();
})()"""
"""JavaScript that waits until the frames in sight are drawn."""


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)


def labelled(scan, labels, confidence=None, spacing=None):
    """The page of a segmentation into two classes."""
    gallery = Gallery(scan, None, spacing or [1] * scan.ndim, "um", 2, channel_axis=None)
    gallery.panels.append(Panel("Labels", "", {"": gallery.labels(labels, [1, 2])}, overlay=True))
    if confidence is not None:
        gallery.panels.append(gallery.confidence(confidence))
    return page.page("scan", "unweave", page.Table("2 classes", [], []), gallery)


def pore(shape, start):
    """The page of a light solid with one dark pore of three voxels a side."""
    labels = np.full(shape, 2, np.uint8)
    labels[tuple(slice(at, at + 3) for at in start)] = 1
    return labelled(200 * (labels - 1), labels)


def dark_extent(shown):
    """The height and width of what is black."""
    dark = shown.max(axis=-1) < 20
    return dark.sum(axis=0).max(), dark.sum(axis=1).max()
