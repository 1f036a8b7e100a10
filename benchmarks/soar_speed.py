"""Speed of SOAR beside scikit-image, in one run. Each time is the best of a few, after a warm-up.

python benchmarks/soar_speed.py DATA [--threads N] [--tiny]
"""

import argparse
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from skimage import color, data
from skimage.feature import local_binary_pattern
from skimage.registration import optical_flow_ilk

import unweave
from unweave import soar


def compare(name: str, ours: Callable[[], object], peer: Callable[[], object], runs: int) -> None:
    ours()
    times = [[timeit.timeit(each, number=1) for each in (ours, peer)] for _ in range(runs)]
    own, other = np.min(times, axis=0)
    print(f"{name}: {own:.3f} s against {other:.3f} s, {other / own:.1f}x", flush=True)


def texture(side: int) -> np.ndarray:
    return np.tile(data.grass(), (-(-side // 512),) * 2)[:side, :side].copy()


def run(folder: Path, tiny: bool) -> None:
    shrink, runs = (16, 1) if tiny else (1, 5)
    image = texture(2048 // shrink)
    book = soar.learn(image, 16)
    lbp = partial(local_binary_pattern, image, 8, 1)
    for dtype in ("uint8", "float32", "float64"):
        ours = partial(book.assign, image.astype(dtype))
        compare(f"assign on {len(image)}² {dtype}, against LBP", ours, lbp, runs)

    for dtype in ("uint8", "float32"):
        small, large = (texture(side // shrink).astype(dtype) for side in (512, 4096))
        name = f"learn on {len(large)}² {dtype}, against {len(small)}²"
        compare(name, partial(soar.learn, large), partial(soar.learn, small), runs)

    whale = (folder / "middlebury" / "RubberWhale" / f"frame{n}.png" for n in (10, 11))
    frames = [np.rint(255 * color.rgb2gray(unweave.read(p).data)).astype(np.uint8) for p in whale]
    cement = unweave.read(folder / "scans" / "cement_128x128x128.tif").data
    for pair in (frames, [cement, np.roll(cement, (1, -2, 3), (0, 1, 2))]):
        a, b = (each[(slice(24 if tiny else None),) * each.ndim] for each in pair)
        ours, ilk = partial(soar.motion, a, b), partial(optical_flow_ilk, a, b)
        compare(f"motion on {a.shape}, against ILK", ours, ilk, runs if a.ndim == 2 else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    options = parser.parse_args()
    with unweave.threads(options.threads):
        run(options.data, options.tiny)


if __name__ == "__main__":
    main()
