"""Draw the pictures of docs/orient.md into a folder."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import unweave
from unweave.report.picture import picture

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#5b6470"


def arrow(axes, end, text, colour=GREY, start=(0, 0)):
    axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 1.8})
    axes.text(*np.multiply(end, 1.16), text, color=colour, ha="center", va="center", size=11)


def arc(axes, points, text, colour):
    axes.plot(*points, color=colour)
    axes.text(*1.08 * points[:, points.shape[1] // 2], text, color=colour, va="center", size=11)


def conventions():
    figure = Figure(figsize=(9, 4), layout="constrained")
    flat, solid = figure.subplots(1, 2)
    turn, rise = np.radians(30), np.radians(40)
    y, x = np.mgrid[-1:1:200j, -1:1:200j]
    stripes = np.cos(25 * (y * np.cos(turn) + x * np.sin(turn)))
    flat.imshow(stripes, "gray", vmin=-14, vmax=1, extent=(-1.3, 1.3, -1.3, 1.3))
    arrow(flat, (1, 0), "x")
    arrow(flat, (0, -1), "y")
    arrow(flat, (np.cos(turn), np.sin(turn)), "axis", BLUE)
    arrow(flat, (-0.8 * np.sin(turn), 0.8 * np.cos(turn)), "normal", ORANGE)
    steps = np.linspace(0, 1)
    arc(flat, 0.5 * np.array([np.cos(turn * steps), np.sin(turn * steps)]), "angle 30°", BLUE)
    flat.set_title("An image, as it is shown")

    def seen(angle, elevation):
        """With the y-x plane lying flat, and y running towards the reader."""
        x, y = np.cos(elevation) * np.cos(angle), -np.cos(elevation) * np.sin(angle)
        return np.array([x - 0.35 * y, np.sin(elevation) - 0.55 * y])

    solid.fill(*seen(2 * np.pi * steps, 0), color="#eceef1")
    for name, way in {"x": (0, 0), "y": (-np.pi / 2, 0), "z": (0, np.pi / 2)}.items():
        arrow(solid, seen(*way), name)
    arrow(solid, 1.1 * seen(turn, rise), "axis", BLUE)
    solid.plot(*np.transpose([(0, 0), seen(turn, 0)]), color=BLUE, ls=":")
    arc(solid, 0.6 * seen(turn * steps, 0), "angle 30°", BLUE)
    arc(solid, 0.8 * seen(turn, rise * steps), "elevation 40°", ORANGE)
    solid.set(title="A volume", xlim=(-1.2, 1.6), ylim=(-1, 1.4), aspect=1)
    for axes in flat, solid:
        axes.set_axis_off()
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    conventions().savefig(folder / "angles.png", dpi=90)
    field = unweave.orient(unweave.datasets.felt(96, radius=2.5).image)
    sheet = picture(field._view(field._maps()).gallery)
    top, keys = 382, sheet.height - 60  # the first of three planes ends, and the colour bars begin
    sheet.paste(sheet.crop((0, keys, sheet.width, sheet.height)), (0, top))
    sheet.crop((0, 0, sheet.width, top + 50)).save(folder / "orient.png", optimize=True)
