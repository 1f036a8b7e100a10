"""Accuracy of soar.Classifier on KTH-TIPS, with multi-scale LBP under the same classifier.

python benchmarks/soar_classify.py DATA    # DATA/kth-tips has a folder for each material
python benchmarks/soar_classify.py DATA --turn test    # or all: the training images too
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.feature import local_binary_pattern

import unweave
from unweave import soar
from unweave.soar.flow.pyramid import Frame, ranked
from unweave.soar.ordinal import ridge, signature

RINGS = ((8, 1), (16, 2), (24, 3))  # points and radius, as in Ojala, Pietikäinen and Mäenpää


def lbp_shares(
    frame: Frame, points: int, radius: int, method: str, bins: int, groups: np.ndarray | int = 0
) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # it warns of any floating-point input
        codes = local_binary_pattern(frame.values[0], points, radius, method).astype(int) + groups
    edge = min(radius, (min(codes.shape) - 1) // 2)
    codes = codes[edge:-edge, edge:-edge]
    return np.bincount(codes.ravel(), minlength=bins) / codes.size


def one_ring(method: str, bins: int, frame: Frame, spacing: int) -> np.ndarray:
    return lbp_shares(frame, 8, spacing, method, bins)


def three_rings(split: bool, frame: Frame, spacing: int) -> np.ndarray:
    """Rotation-invariant uniform LBP, which is `split` by contrast and brightness as SOAR is."""
    quarter = 0
    if split:
        contrast = (
            Frame(np.abs(frame.detail(spacing).values), None).blurred(0.7 * spacing).values[0]
        )
        quarter = 2 * (contrast > np.median(contrast)) + (frame.values[0] > 0.5)
    rows = []
    for points, radius in RINGS:
        bins = points + 2
        size = bins * (4 if split else 1)
        rows.append(lbp_shares(frame, points, radius * spacing, "uniform", size, bins * quarter))
    return np.concatenate(rows)


FIXED_PEERS = {
    "LBP, 256 bins": partial(one_ring, "default", 256),
    "LBP, 59 uniform bins": partial(one_ring, "nri_uniform", 59),
}
TURNED_PEERS = {
    "LBP riu2, 3 rings": partial(three_rings, False),
    "LBP riu2, 3 rings, split": partial(three_rings, True),
}


def peer_views(images: list[np.ndarray], describe: signature.Describe) -> np.ndarray:
    """A peer's histograms on the ranks, scales and views that the classifier uses."""
    frames = (ranked(image[None], None) for image in images)
    return np.array([signature.views(f, soar.Classifier().scales, describe) for f in frames])


def middle(image: np.ndarray, angle: float, rng: np.random.Generator) -> np.ndarray:
    """The middle square that fits at any angle, so that turning leaves no corners.

    It is also moved by a part of a pixel, so that it is resampled whether it is turned or not.
    """
    side = int((min(image.shape) - 2) / 2**0.5)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    centre = (np.array(image.shape) - 1) / 2 + rng.uniform(-0.5, 0.5, 2)
    offset = centre - turn @ np.full(2, (side - 1) / 2)
    moved = ndimage.affine_transform(image, turn, offset, (side, side), float, mode="mirror")
    return np.rint(moved).clip(0, 255).astype(np.uint8)


def timed[R](work: Callable[[], R], count: int) -> tuple[R, float]:
    """What `work` gives, and its CPU time in ms for each of `count` images."""
    start = time.process_time()
    return work(), 1000 * (time.process_time() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--train", type=int, default=40, help="training images a class")
    parser.add_argument("--turn", choices=["test", "all"], help="images to turn at random")
    options = parser.parse_args()

    paths = sorted((options.data / "kth-tips").glob("*/*.png"))
    known = asked = [unweave.read(path).data for path in paths]
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    if options.turn:
        rng = np.random.default_rng(0)
        asked = [middle(image, rng.uniform(0, 2 * np.pi), rng) for image in known]
        known = asked if options.turn == "all" else [middle(image, 0, rng) for image in known]
    peers, times = {}, {}
    for name, describe in (TURNED_PEERS if options.turn else FIXED_PEERS).items():
        views, times[name] = timed(partial(peer_views, asked, describe), len(asked))
        peers[name] = views if known is asked else peer_views(known, describe), views
    rotations = {f"SOAR, {each}": each for each in ("fixed", "any")}
    scores: dict[str, list[float]] = {name: [] for name in (*rotations, *peers)}
    for seed in range(options.splits):
        order = np.random.default_rng(seed).permutation(len(labels))
        train = np.concatenate([order[labels[order] == k][: options.train] for k in set(labels)])
        test = np.setdiff1d(order, train)
        for name, rotation in rotations.items():
            model = soar.Classifier(rotation=rotation).fit([known[i] for i in train], labels[train])
            scoring = partial(model.score, [asked[i] for i in test], labels[test])
            score, times[name] = timed(scoring, len(test))
            scores[name].append(score)
        for name, (taught, views) in peers.items():
            guessed = ridge.fit(taught[train], labels[train], model.alpha).scores(views[test])
            scores[name].append(np.mean(guessed.argmax(axis=1) == labels[test]))
        print(f"split {seed}:", *(f"{each[-1]:.2%}" for each in scores.values()), flush=True)
    for name, each in scores.items():
        print(f"{name:26} {np.mean(each):.2%} ± {np.std(each):.2%} {times[name]:5.1f} ms an image")


if __name__ == "__main__":
    with unweave.threads(1):
        main()
