"""Draw the README's picture of the five jobs, and that of docs/destripe.md.

Each result is what the job gives with no option. The images ship with scikit-image.

    python benchmarks/figures.py docs/images
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from skimage import data

import unweave
from unweave import soar
from unweave.report.angles import palette
from unweave.report.colours import colour, rgb
from unweave.report.picture import picture


def decompose():
    image = data.cell()[:280, :280]
    found = unweave.decompose(image).patterns
    (fringes,) = (pattern for pattern in found if pattern.kind == "stripes")
    return "A hologram's background", image, f"One of its {len(found)} patterns", fringes.layer()


def segment():
    image = data.immunohistochemistry()
    result = unweave.segment(image, channel_axis=-1)
    colours = rgb([colour(n) for n in range(result.n_classes)])
    return (
        "A section of colon",
        image,
        f"Its {result.n_classes} classes",
        colours[result.labels - 1],
    )


def orient():
    image = data.retina()[300:900, 130:730]
    field = unweave.orient(image, channel_axis=-1)
    shown = palette(field.angle) * field.weight[..., None] / 255
    return "A retina", image, "Its vessels' angle, as hue", shown


def destripe():
    ground = data.hubble_deep_field()[400:700, 550:850].mean(axis=-1)
    image = ground + np.random.default_rng(0).normal(0, 15, 300)
    return "Galaxies, with stripes added", image, "Without them", unweave.destripe(image).image


def motion():
    left, right, _ = data.stereo_motorcycle()
    moves = np.hypot(*soar.motion(left, right, channel_axis=-1))
    return "One view of a stereo pair", left[:, 150:650], "How far it moves", moves[:, 150:650]


def jobs():
    figure = Figure((10, 4.65), 110, layout="constrained")
    columns = figure.subplots(2, 5).T
    for job, column in zip((decompose, segment, orient, destripe, motion), columns, strict=True):
        caption, image, result_caption, result = job()
        column[0].set_title(job.__name__, family="monospace", weight="bold", size=12)
        for axes, text, values in zip(
            column, (caption, result_caption), (image, result), strict=True
        ):
            low, high = np.percentile(image if job is destripe else values, [0.5, 99.5])
            axes.imshow(values, "viridis" if job is motion else "gray", vmin=low, vmax=high)
            axes.set(xticks=[], yticks=[], frame_on=False)
            axes.set_xlabel(text, size=9)
    (canvas := FigureCanvasAgg(figure)).draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def rings():
    ground = data.coins()[:300, :300]
    radii = np.hypot(*(np.indices(ground.shape) - 149.5))
    offsets = np.random.default_rng(0).normal(0, 12, 220)
    clean = unweave.destripe(ground + np.interp(radii, np.arange(220), offsets))
    gallery = clean._view().gallery()
    gallery.panels[1].views.pop("its own contrast")
    return picture(gallery)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    jobs().save(folder / "jobs.jpg", quality=88, subsampling=0)
    rings().convert("L").save(folder / "destripe.png", optimize=True)
