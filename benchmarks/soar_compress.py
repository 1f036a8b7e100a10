"""Size and PSNR of soar.compress, beside k-means vector quantisation and JPEG.

python benchmarks/soar_compress.py DATA
"""

import argparse
import io
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from sklearn.cluster import KMeans

import unweave
from unweave import soar
from unweave.soar.ordinal.quantise import block_shape, cut, join


def k_means(image: np.ndarray) -> tuple[int, np.ndarray]:
    """256 codewords on the same blocks, with the codebook and the labels deflated."""
    block = block_shape(image.shape)
    blocks = cut(image, block).astype(np.float32)
    model = KMeans(256, n_init=1, random_state=0).fit(blocks[:: 1 + len(blocks) // 2**15])
    book = np.rint(model.cluster_centers_).astype(np.uint8)
    labels = model.predict(blocks).astype(np.uint8)
    size = sum(len(zlib.compress(part.tobytes(), 9)) for part in (book, labels))
    return size, join(book[labels], image.shape, block)


def jpeg(image: np.ndarray, budget: int) -> tuple[int, np.ndarray]:
    """The best quality within `budget` bytes. A volume's slices are stacked into one picture."""
    picture = PIL.Image.fromarray(image.reshape(-1, image.shape[-1]))
    for quality in range(100, 0, -1):
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=quality, optimize=True)
        if (size := file.tell()) <= budget:
            break
    return size, np.asarray(PIL.Image.open(file)).reshape(image.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    scans = parser.parse_args().data / "scans"
    images = {"grass": data.grass(), "brick": data.brick(), "camera": data.camera()}
    images["cement CT"] = unweave.read(scans / "cement_128x128x128.tif").data
    for name, image in images.items():
        results = {}
        for method, options in (("SOAR", {}), ("one stage", {"stages": 1})):
            packed = soar.compress(image, **options)
            results[method] = len(packed), soar.decompress(packed)
        results["k-means"] = k_means(image)
        results["JPEG"] = jpeg(image, results["SOAR"][0])
        cells = (
            f"{method} {size / image.size:.1%}, {peak_signal_noise_ratio(image, kept):.1f} dB"
            for method, (size, kept) in results.items()
        )
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
