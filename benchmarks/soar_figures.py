"""Redraw figures 2 to 4 of the SOAR paper on scikit-image's pictures, and print their numbers.

python benchmarks/soar_figures.py docs/images
"""

import argparse
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data

from unweave import soar

IMAGES = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}


def against_mse(image: np.ndarray) -> np.ndarray:
    """E, MSE, and MSE with the means removed, for 3000 random pairs of 4 × 4 tokens."""
    patches = sliding_window_view(image.astype(float), (4, 4)).reshape(-1, 4, 4)
    pairs = patches[np.random.default_rng(0).integers(len(patches), size=(3000, 2))]
    return np.array(
        [(soar.similarity(a, b), np.mean((a - b) ** 2), np.var(a - b)) for a, b in pairs]
    ).T


def similarity() -> Figure:
    figure = Figure((9, 2.8), layout="constrained")
    picture, *plots = figure.subplots(1, 3)
    for name, image in IMAGES.items():
        crop = image[200:232, 200:232]
        e, *errors = against_mse(crop)
        correlations = [np.corrcoef(e, error)[0, 1] for error in errors]
        print(f"{name}: E against MSE {correlations[0]:.2f}, means removed {correlations[1]:.2f}")
        if name == "grass":
            picture.imshow(crop, cmap="gray")
            picture.set(title="grass, 32 × 32", xticks=[], yticks=[])
            labels = ("MSE", "MSE, means removed")
            for plot, error, label, r in zip(plots, errors, labels, correlations, strict=True):
                plot.plot(e, error, ".", markersize=2)
                plot.set(xlabel="similarity E", ylabel=label, title=f"r = {r:.2f}")
    return figure


def synthesis() -> Figure:
    figure = Figure((9, 3.9), layout="constrained")
    for row, name in zip(figure.subplots(2, 5), ("brick", "gravel"), strict=True):
        crop = IMAGES[name][:96, :96]
        book = soar.learn(crop, 16)
        panels = {name: crop}
        panels |= {f"{2**n} classes": book.at(n).synthesize(crop) for n in range(1, 5)}
        for plot, (title, panel) in zip(row, panels.items(), strict=True):
            plot.imshow(panel, cmap="gray")
            plot.set(title=title, xticks=[], yticks=[])
        explained = panels["16 classes"].var() / crop.var()
        print(f"{name}: 16 classes explain {explained:.0%} of the variance")
    return figure


def learning() -> Figure:
    figure = Figure((9, 2.8), layout="constrained")
    for plot, rule in zip(figure.subplots(1, 2), ("unit", "paper"), strict=True):
        for name, image in IMAGES.items():
            book = soar.learn(image, 16, rule=rule)
            sizes, curve = np.array(book.history).T
            splits = np.flatnonzero(np.diff(sizes)) + 1
            plot.plot(curve, marker="o", markersize=4, markevery=splits.tolist(), label=name)
            used = np.count_nonzero(book.histogram(image))
            print(f"{name}, {rule}: {used} codewords in use, {(np.diff(curve) < 0).sum()} falls")
        plot.set(
            title=f'rule="{rule}"', xlabel="iteration (dots: splits)", ylabel="mean similarity"
        )
        plot.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    output.mkdir(parents=True, exist_ok=True)
    for draw in (similarity, synthesis, learning):
        path = output / f"soar-{draw.__name__}.png"
        draw().savefig(path, dpi=80)
        PIL.Image.open(path).convert("RGB").quantize(64).save(path, optimize=True)


if __name__ == "__main__":
    main()
