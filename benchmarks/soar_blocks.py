"""The share of voxels at which SOAR's classes by blocks equal those in memory, at scales 1, 2, 4.

python benchmarks/soar_blocks.py DATA
"""

import argparse
from pathlib import Path

import dask.array as da
import numpy as np
from scipy import ndimage
from skimage import data

import unweave
from unweave import soar


def compare(name: str, values: np.ndarray) -> None:
    book = soar.learn(values, scales=(1, 2, 4), max_tokens=8192)
    with unweave.memory(30 * values.size):
        lazy = book.assign(da.from_array(values, chunks=50))
    same = (lazy.compute() == book.assign(values)).reshape(3, -1).mean(axis=1)
    print(f"{name}, {lazy.npartitions // 3} blocks:", *(f"{s:.4%}" for s in same), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    cement = unweave.read(parser.parse_args().data / "scans" / "cement_128x128x128.tif").data
    compare("cement, 8 bits", cement)
    compare("cement, blurred in float32", ndimage.gaussian_filter(cement, 1, output="f4"))
    for name in "camera", "moon":  # enlarged, they are smooth: the hardest case for ranks
        compare(f"{name}, enlarged in float64", ndimage.zoom(getattr(data, name)() / 255, 3))


if __name__ == "__main__":
    main()
