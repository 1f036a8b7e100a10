"""`unweave soar motion --strain` on volumes that do not fit, beside the same flow in memory.

python benchmarks/soar_motion_large.py DATA WORK [--side 512] [--memory 4GB]

The volumes are the cement scan, mirrored out to that side, before and after a known affine map.
Each has noise of its own. They and the results take 8 GB in the folder WORK.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

import unweave
from unweave import soar

GRADIENT = np.array([[-0.02, 0.004, 0], [0, 0.006, -0.015], [0.003, 0.015, 0.006]])
SHIFT = np.array([6.3, -4.6, 9.2])
MARGIN = 24  # voxels nearer to a face may have left the frame


def truth(z: int, side: int) -> np.ndarray:
    """The flow in one slice."""
    places = np.stack([np.full((side, side), z), *np.indices((side, side))]) - side / 2
    return np.tensordot(GRADIENT, places, 1) + SHIFT[:, None, None]


def make(data: Path, paths: list[Path], side: int) -> None:
    scan = unweave.read(data / "scans" / "cement_128x128x128.tif").data.astype(np.float32)
    scan = 30000 + 2000 * (scan - scan.mean()) / scan.std()
    spline, rng = ndimage.spline_filter(scan, 3, mode="mirror"), np.random.default_rng(0)
    for path, moves in zip(paths, (1, 0), strict=True):
        frame = np.lib.format.open_memmap(path, "w+", np.uint16, (side,) * 3)
        for z in range(side):
            places = np.stack([np.full((side, side), z), *np.indices((side, side))])
            places = places + moves * truth(z, side)
            values = ndimage.map_coordinates(spline, places, mode="mirror", prefilter=False)
            frame[z] = np.rint(values + rng.normal(0, 200, values.shape)).clip(0, 65535)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("--memory", default="4GB")
    options = parser.parse_args()
    side, out = options.side, options.work / "out"
    options.work.mkdir(parents=True, exist_ok=True)
    paths = [options.work / f"{name}-{side}.npy" for name in "ab"]
    if not all(path.exists() for path in paths):
        make(options.data, paths, side)

    flags = ["-o", out, "--strain", "--memory", options.memory, "--force", "--quiet"]
    program, start = "from unweave.cli import main; main()", time.perf_counter()
    subprocess.run([sys.executable, "-c", program, "soar", "motion", *paths, *flags], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"by blocks, with strain: {time.perf_counter() - start:.0f} s, "
        f"{used.ru_utime + used.ru_stime:.0f} s of CPU, peak {used.ru_maxrss * 1024 / 1e9:.2f} GB",
        flush=True,
    )

    start = time.perf_counter()
    flow = soar.motion(*map(np.load, paths))
    print(f"in memory, the flow alone: {time.perf_counter() - start:.0f} s")
    written = [np.load(out / f"flow-{axis}.npy", mmap_mode="r") for axis in "zyx"]
    apart = max(np.abs(flow[:, z] - [each[z] for each in written]).max() for z in range(side))
    inner = slice(MARGIN, side - MARGIN)
    errors = [
        np.linalg.norm(flow[:, z] - truth(z, side), axis=0)[inner, inner].mean()
        for z in range(side)[inner]
    ]
    print(f"greatest difference {apart:.2g} voxels, mean error {np.mean(errors):.4f} voxels")


if __name__ == "__main__":
    main()
