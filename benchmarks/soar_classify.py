"""Accuracy of soar.Classifier on KTH-TIPS, with multi-scale LBP under the same classifier.

python benchmarks/soar_classify.py DATA    # DATA/kth-tips has a folder for each material
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from skimage.feature import local_binary_pattern

import unweave
from unweave import soar
from unweave.soar.flow.pyramid import Frame, ranked
from unweave.soar.ordinal import ridge, signature


def lbp_views(images: list[unweave.Image], method: str, bins: int) -> np.ndarray:
    """LBP histograms on the ranks, scales and views that the classifier uses."""

    def describe(frame: Frame, spacing: int) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # it warns of any floating-point input
            codes = local_binary_pattern(frame.values[0], 8, spacing, method)
        codes = codes[spacing:-spacing, spacing:-spacing].astype(int)
        return np.bincount(codes.ravel(), minlength=bins) / codes.size

    frames = (ranked(image.data[None], None) for image in images)
    return np.array([signature.views(f, soar.Classifier().scales, describe) for f in frames])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--train", type=int, default=40, help="training images a class")
    options = parser.parse_args()

    paths = sorted((options.data / "kth-tips").glob("*/*.png"))
    images = [unweave.read(path) for path in paths]
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    peers = {
        "LBP, 256 bins": lbp_views(images, "default", 256),
        "LBP, 59 uniform bins": lbp_views(images, "nri_uniform", 59),
    }
    scores: dict[str, list[float]] = {name: [] for name in ("SOAR", *peers)}
    for seed in range(options.splits):
        order = np.random.default_rng(seed).permutation(len(labels))
        train = np.concatenate([order[labels[order] == k][: options.train] for k in set(labels)])
        test = np.setdiff1d(order, train)
        model = soar.Classifier().fit([images[i] for i in train], labels[train])
        scores["SOAR"].append(model.score([images[i] for i in test], labels[test]))
        for name, views in peers.items():
            guessed = ridge.fit(views[train], labels[train], model.alpha).scores(views[test])
            scores[name].append(np.mean(guessed.argmax(axis=1) == labels[test]))
        print(f"split {seed}:", *(f"{each[-1]:.2%}" for each in scores.values()), flush=True)
    for name, each in scores.items():
        print(f"{name:22} {np.mean(each):.2%} ± {np.std(each):.2%}")


if __name__ == "__main__":
    main()
