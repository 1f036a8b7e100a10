"""The time that `destripe` takes at 2048², beside VSNR and Algotom, and its gain by blocks.

Run as ``python benchmarks/destriping_speed.py DATA CASES``, with the arguments of
``destriping.py``. It needs pyvsnr and Algotom.
"""

import argparse
import runpy
import time
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
from destriping import gain, images, sinogram, vsnr

import unweave

TILES = """real/unlabelled/shale.png real/textures/coating-a.png real/textures/coating-b.png
real/fibres/sarcomeres.tif"""
CASES = {
    "vertical": ("additive", 0),
    "oblique": ("additive", 25),
    "gain": ("gain", None),
    "curtains": ("curtains", None),
    "rings": ("rings", None),
}


def seconds(work, repeats=2):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases")
    parser.add_argument("--blocks-only", action="store_true", help="time nothing")
    options = parser.parse_args()
    corrupt = runpy.run_path(options.cases)["corrupt"]
    a, b, c, d = ((tile - tile.mean()) / tile.std() for _, tile in images(options.data, TILES))
    scene = np.block([[a, b], [c, d]])

    peers = {}
    for name, (kind, angle) in CASES.items():
        spoilt, truth, facts = corrupt(scene, kind, 0, angle)
        image = spoilt.astype(np.float32)
        whole = unweave.destripe(image)
        with unweave.memory("100MB"):
            parts = unweave.destripe(da.from_array(image)).image
            gains = [gain(spoilt, truth, facts, found) for found in (whole.image, parts.compute())]
        line = f"{name:9} {gains[0]:5.2f} dB, {gains[1]:5.2f} dB in {parts.npartitions} blocks"
        if not options.blocks_only:
            if not peers:
                peers["VSNR"] = seconds(partial(vsnr, 1, 1000, image, facts))
                peers["remove_all_stripe"] = seconds(partial(sinogram, 21, image, facts))
                print(", ".join(f"{peer} {taken:.2f} s" for peer, taken in peers.items()))
            own = seconds(partial(unweave.destripe, image))
            line += f"; {own:.2f} s, "
            line += ", ".join(f"{taken / own:.1f}x {peer}" for peer, taken in peers.items())
        print(line, flush=True)


if __name__ == "__main__":
    main()
