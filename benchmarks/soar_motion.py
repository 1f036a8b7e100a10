"""End-point error of soar.motion, beside OpenCV's DIS and scikit-image's ILK.

python benchmarks/soar_motion.py DATA    # needs opencv-python-headless
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from skimage.registration import optical_flow_ilk

import unweave
from unweave import soar

VOLUMES = ("cement_128x128x128", "NT_128x128x128", "100_fiberform")
MARGIN = 8


def error(flow: np.ndarray, truth: np.ndarray, where: object) -> str:
    return f"{np.linalg.norm((flow - truth)[:, where], axis=0).mean():.3f}"


def dis(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(a, b, None)
    return np.moveaxis(flow, -1, 0)[::-1]


def rubber_whale(folder: Path) -> None:
    a, b = (cv2.imread(str(folder / f"frame{n}.png"), cv2.IMREAD_GRAYSCALE) for n in (10, 11))
    truth = np.fromfile(folder / "flow10.flo", "<f4")[3:].reshape(*a.shape, 2)
    truth = np.moveaxis(truth, -1, 0)[::-1]
    known = np.abs(truth).max(axis=0) < 1e3
    y, x = np.indices(a.shape) / np.reshape(a.shape, (2, 1, 1))
    light = 0.7 + 0.3 * np.sin(3 * np.pi * x) * np.cos(2 * np.pi * y)
    relit = np.rint(255 * (b / 255) ** 0.6 * light).astype(np.uint8)
    for name, second in (("as it is", b), ("relit", relit)):
        flows = {
            "SOAR": soar.motion(a, second),
            "DIS": dis(a, second),
            "ILK": optical_flow_ilk(a, second),
        }
        scores = (f"{method} {error(flow, truth, known)}" for method, flow in flows.items())
        print(f"RubberWhale, {name}:", *scores, flush=True)


def known_warp(shape: tuple[int, ...]) -> np.ndarray:
    """Sines of one period across the volume, with a longest move of 4 voxels."""
    z, y, x = 2 * np.pi * np.indices(shape) / np.reshape(shape, (3, 1, 1, 1))
    flow = np.stack([np.sin(y) * np.cos(x), np.sin(x + 1) * np.cos(z), np.sin(z + 2) * np.cos(y)])
    return 4 * flow / np.linalg.norm(flow, axis=0).max()


def volume(path: Path, with_ilk: bool) -> None:
    b = unweave.read(path).data.astype(np.float32)
    truth, rng = known_warp(b.shape), np.random.default_rng(0)
    a = ndimage.map_coordinates(b, np.indices(b.shape) + truth, order=3, mode="reflect")
    core = np.pad(np.ones(np.subtract(b.shape, 2 * MARGIN), bool), MARGIN)
    noises = {"none": 0, "10% of std": b.std() / 10, "10% of p99": np.percentile(b, 99) / 10}
    for name, sigma in noises.items():
        pair = [each + sigma * rng.standard_normal(b.shape, np.float32) for each in (a, b)]
        flow, confidence = soar.motion(*pair, return_confidence=True)
        sure = core & (confidence >= 0.5)
        line = f"{path.stem}, noise {name}: SOAR {error(flow, truth, core)}"
        line += f" ({error(flow, truth, sure)} on the confident {sure.sum() / core.sum():.0%})"
        if with_ilk:
            line += f" ILK {error(optical_flow_ilk(*pair), truth, core)}"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ilk-3d", action="store_true", help="also run ILK on the volumes (slow)")
    options = parser.parse_args()
    rubber_whale(options.data / "middlebury" / "RubberWhale")
    for name in VOLUMES:
        volume(options.data / "scans" / f"{name}.tif", options.ilk_3d)


if __name__ == "__main__":
    main()
