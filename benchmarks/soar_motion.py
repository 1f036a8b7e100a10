"""Errors and times of soar.motion, beside OpenCV's DIS, scikit-image's ILK and pyALDIC's subsets.

python benchmarks/soar_motion.py DATA CASES [speckle] [real] [volumes] [scenes] [speed]

CASES is the folder of speckle.py. It needs opencv-python-headless, and `pip install --no-deps
al-dic`, whose own requirements would bring a second OpenCV. Times are of the CPU, on one thread.
"""

import argparse
import logging
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numba
import numpy as np
from scipy import ndimage
from skimage.registration import optical_flow_ilk

import unweave
from unweave import soar

SCENES = "RubberWhale", "Urban2", "Venus", "Grove2"
VOLUMES = "cement_128x128x128", "NT_128x128x128", "100_fiberform"
SEEDS = range(10, 14)
SUBSET = 32  # pixels along a side
MARGIN = 8  # voxels: nearer to a face of either volume, errors do not count


def grey(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def error(flow: np.ndarray, truth: np.ndarray, where: object = ...) -> float:
    return float(np.linalg.norm(flow - truth, axis=0)[where].mean())


def staying(truth: np.ndarray, margin: int) -> np.ndarray:
    """The voxels that are `margin` or more within both frames."""
    grid, last = np.indices(truth.shape[1:]), np.subtract(truth.shape[1:], 1)
    depths = [
        np.minimum(places.T, last - places.T).min(axis=-1).T for places in (grid, grid + truth)
    ]
    return np.minimum(*depths) >= margin


def dis(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(a, b, None)
    return np.moveaxis(flow, -1, 0)[::-1]


def subsets(a: np.ndarray, b: np.ndarray, step: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The places of a grid, and their moves by IC-GN from a search of pyALDIC's own."""
    from al_dic.core.config import dicpara_default
    from al_dic.core.data_structures import GridxyROIRange
    from al_dic.core.pipeline import run_aldic

    region = GridxyROIRange(gridx=(0, a.shape[1] - 1), gridy=(0, a.shape[0] - 1))
    sizes = {"winsize": SUBSET, "winstepsize": step, "winsize_min": min(step, 8)}
    settings = dicpara_default(**sizes, use_global_step=False, gridxy_roi_range=region)
    with warnings.catch_warnings(action="ignore"):
        found = run_aldic(
            settings, [a / 255, b / 255], [np.ones(a.shape)] * 2, compute_strain=False
        )
    x, y = found.dic_mesh.coordinates_fem.astype(int).T
    return (y, x), found.result_disp[0].U.reshape(-1, 2).T[::-1]


def green(flow: np.ndarray) -> np.ndarray:
    slope = np.array([np.gradient(each) for each in flow])
    return (slope + slope.swapaxes(0, 1) + np.einsum("ki...,kj...->ij...", slope, slope)) / 2


def speckle(_: Path) -> None:
    from speckle import KINDS, pair

    for relit in False, True:
        for kind in KINDS:
            rows = []
            for seed in SEEDS:
                a, b, truth = pair(kind, seed, relit=relit)
                flow, confidence = soar.motion(a, b, return_confidence=True)
                if kind == "unrelated":
                    rows.append([np.mean(confidence >= 0.5)])
                    continue
                where, (places, moves) = staying(truth, SUBSET // 2), subsets(a, b, 8)
                strain = np.sqrt(np.mean((soar.strain(flow) - green(truth))[..., where] ** 2))
                apart = np.linalg.norm(moves - truth[:, *places], axis=0)[where[places]]
                rows.append(
                    [error(flow, truth, where), 1e6 * strain, error(dis(a, b), truth, where)]
                )
                rows[-1] += [np.nanmean(apart), np.nanmedian(apart)]
            line = "confident {:.2%}" if kind == "unrelated" else "SOAR {:.4f} px, {:.0f} µε"
            peers = "" if kind == "unrelated" else "; DIS {:.3f}; subsets {:.4f}, median {:.4f}"
            print(f"{kind}{', relit' * relit}:", (line + peers).format(*np.mean(rows, 0)), end="")
            print("; at worst", line.format(*np.max(rows, 0)), flush=True)
        biases = []
        for shift in np.arange(1, 8) / 8:
            pairs = (pair("shift", seed, relit=relit, shift=(shift, shift)) for seed in SEEDS)
            gaps = [(soar.motion(a, b) - truth)[:, staying(truth, 16)] for a, b, truth in pairs]
            biases.append(np.mean(gaps))
        print(f"greatest bias{', relit' * relit}: {np.abs(biases).max():.5f} px", flush=True)


def real(data: Path) -> None:
    folder = data / "real" / "motion"
    a, b = (grey(folder / "challenge-12" / f"{name}.png") for name in "ab")
    theirs = np.load(folder / "challenge-12" / "opencorr.npz")
    y, x = (theirs[name].astype(int) for name in "yx")
    flow, moves = soar.motion(a, b)[:, y, x], np.stack([theirs["v"], theirs["u"]])
    apart, good = np.linalg.norm(flow - moves, axis=0), theirs["zncc"] > 0.9
    pieces, _ = ndimage.label(ndimage.binary_opening(a < 30, iterations=5))
    hole = ndimage.binary_fill_holes(pieces == np.bincount(pieces[pieces > 0]).argmax())
    for name, part in ("with the hole", good), ("on the specimen", good & ~hole[y, x]):
        middle = np.median(apart[part])
        print(
            f"OpenCorr, {name}: {apart[part].mean():.4f} px, median {middle:.4f}, of {part.sum()}"
        )

    paths = sorted((folder / "tensile").glob("*.png"))
    frames = list(map(grey, paths))
    flows, confidences = soar.track(frames, return_confidence=True)
    first = frames[0].astype(float)
    speckled = ndimage.gaussian_filter(np.abs(first - ndimage.gaussian_filter(first, 3)), 5) > 8
    specimen = ndimage.binary_erosion(speckled, iterations=10)
    for path, frame, flow, sure in zip(paths[1:], frames[1:], flows, confidences, strict=True):
        laid = soar.warp(frame, flow)
        seen = specimen & np.isfinite(laid)
        print(
            f"{path.stem}: {np.mean(sure[seen] >= 0.5):.1%} of the specimen in view is confident, "
            f"correlation {np.corrcoef(first[seen], laid[seen])[0, 1]:.3f}, "
            f"longest move {np.linalg.norm(flow, axis=0)[seen].max():.0f} px"
        )


def known_warps(shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """An affine map of 2% with a shift, and sines of one period with a longest move of 4 voxels."""
    rng, grid = np.random.default_rng(19), np.indices(shape)
    middle = np.reshape(shape, (3, 1, 1, 1)) / 2
    affine = np.tensordot(rng.normal(0, 0.02, (3, 3)), grid - middle, 1)
    z, y, x = np.pi * grid / middle
    sines = np.stack([np.sin(y) * np.cos(x), np.sin(x + 1) * np.cos(z), np.sin(z + 2) * np.cos(y)])
    return {
        "affine": affine + rng.uniform(-5, 5, (3, 1, 1, 1)),
        "sines": 4 * sines / np.linalg.norm(sines, axis=0).max(),
    }


def volumes(data: Path) -> None:
    for name in VOLUMES:
        b = unweave.read(data / "scans" / f"{name}.tif").data.astype(np.float32)
        noises = {"none": 0, "10% of std": b.std() / 10, "10% of p99": np.percentile(b, 99) / 10}
        for warp, truth in known_warps(b.shape).items():
            a = ndimage.map_coordinates(b, np.indices(b.shape) + truth, order=3, mode="reflect")
            core, rng = staying(truth, MARGIN), np.random.default_rng(0)
            for noise, sigma in noises.items():
                pair = [each + sigma * rng.standard_normal(b.shape, np.float32) for each in (a, b)]
                flow, confidence = soar.motion(*pair, return_confidence=True)
                sure = np.mean(confidence[core] >= 0.5)
                wrong = error(flow, truth, core)
                print(f"{name}, {warp}, noise {noise}: {wrong:.4f}, {sure:.0%} confident")


def scene(data: Path, name: str) -> list[np.ndarray]:
    return [grey(data / "middlebury" / name / f"frame{n}.png") for n in (10, 11)]


def scenes(data: Path) -> None:
    methods = {
        "SOAR": soar.motion,
        "piecewise": partial(soar.motion, field="piecewise"),
        "DIS": dis,
    }
    rows = {}
    for name in SCENES:
        a, b = scene(data, name)
        truth = np.fromfile(data / "middlebury" / name / "flow10.flo", "<f4")[3:]
        truth = np.moveaxis(truth.reshape(*a.shape, 2), -1, 0)[::-1]
        known = np.abs(truth).max(axis=0) < 1e3
        y, x = np.indices(a.shape) / np.reshape(a.shape, (2, 1, 1))
        light = 0.7 + 0.3 * np.sin(3 * np.pi * x) * np.cos(2 * np.pi * y)
        relit = np.rint(255 * (b / 255) ** 0.6 * light).astype(np.uint8)
        rows[name] = [[error(f(a, s), truth, known) for s in (b, relit)] for f in methods.values()]
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        scores = (f"{m} {e[0]:.3f}, relit {e[1]:.3f};" for m, e in zip(methods, row, strict=True))
        print(f"{name}:", *scores)


def compare(name: str, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    runs = [
        [timeit.timeit(f, timer=time.process_time, number=1) for f in (ours, peer)]
        for _ in range(3)
    ]
    own, other = np.min(runs, axis=0)
    print(f"{name}: {own:.3f} s against {other:.3f} s, {other / own:.1f}x", flush=True)


def speed(data: Path) -> None:
    from speckle import pair

    for name in SCENES:
        a, b = scene(data, name)
        for field in "piecewise", None:
            ours = partial(soar.motion, a, b, field=field)
            compare(f"{name}, field={field}, against ILK", ours, partial(optical_flow_ilk, a, b))
    a, b, _ = pair("sine", SEEDS[0], 512)
    for step in 4, 8, 16:
        peer = partial(subsets, a, b, step)
        name = f"512² speckle at every pixel, against {len(peer()[0][0])} subsets {step} apart"
        compare(name, partial(soar.motion, a, b), peer)


def main() -> None:
    parts = {part.__name__: part for part in (speckle, real, volumes, scenes, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", type=Path)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    options = parser.parse_args()
    sys.path.append(str(options.cases))
    logging.disable(logging.WARNING)
    numba.set_num_threads(1)
    with unweave.threads(1):
        for name in options.parts or parts:
            parts[name](options.data)


if __name__ == "__main__":
    main()
