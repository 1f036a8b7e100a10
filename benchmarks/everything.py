"""Time and peak memory of every public function and command, on inputs that nothing was tuned to.

python benchmarks/everything.py [--name 'soar.*' ...] [--input '*prime' ...] [--all] [--list]

Each case has a process of its own. A function is first run on a small input of the same kind, so
its time holds no imports or compiling; a command's time holds its start. Rows are printed as they
come, and again at the end with the ratio to the best time a voxel of their kind: the same function,
or the same use of any format, in as many dimensions. Slow functions stop at smaller inputs, unless
--all is given. Peak memory is read from /proc, so this needs Linux.
"""

import argparse
import math
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

import unweave
from unweave import Image, soar

Call = Callable[[], object]


@dataclass(frozen=True)
class Input:
    """Two oblique textures on either side of a slanted plane, under noise."""

    shape: tuple[int, ...]
    dtype: str = "uint8"
    colour: bool = False
    masked: bool = False

    @property
    def voxels(self) -> int:
        return math.prod(self.shape)

    @property
    def small(self) -> Input:
        return replace(self, shape=tuple(min(n, 96 if self.ndim == 2 else 32) for n in self.shape))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def path(self, folder: Path) -> Path:
        """Its values as a NumPy file, made on first use."""
        path = folder / f"{'x'.join(map(str, self.shape))}-{self.dtype}-{self.colour}.npy"
        if not path.exists():
            channels = [self._values(seed) for seed in range(3 if self.colour else 1)]
            np.save(path, np.stack(channels, -1) if self.colour else channels[0])
        return path

    def image(self, folder: Path) -> Image:
        places = np.ix_(*(np.linspace(-1, 1, n, dtype="f4") for n in self.shape))
        mask = sum(place**2 for place in places) < 1 if self.masked else None
        return Image(
            np.load(self.path(folder)), channel_axis=-1 if self.colour else None, mask=mask
        )

    def _values(self, seed: int) -> np.ndarray:
        noise = np.random.default_rng(seed).standard_normal(self.shape, np.float32)
        spectrum = fft.rfftn(noise, workers=-1)
        axes = [*map(fft.fftfreq, self.shape[:-1]), fft.rfftfreq(self.shape[-1])]
        textures = []
        for centre in ((0.03, 0.07, 0.11), (0.06, -0.17, 0.09)):
            pairs = zip(axes, centre[-self.ndim :], strict=True)
            gains = np.ix_(*(np.exp(-(((f - c) / 0.035) ** 2)).astype("f4") for f, c in pairs))
            texture = fft.irfftn(spectrum * math.prod(gains), self.shape, workers=-1)
            textures.append(texture / texture.std())
        slant = sum(np.ix_(*(np.linspace(-1, 1, n, dtype="f4") for n in self.shape)))
        values = 128 + 25 * np.where(slant > 0.1, *textures) + 8 * noise
        return (values.clip(0, 255) * (200 if self.dtype == "uint16" else 1)).astype(self.dtype)


INPUTS = {
    "64^2": Input((64, 64)),
    "512^2": Input((512, 512), "uint16"),
    "2048^2": Input((2048, 2048)),
    "8192^2": Input((8192, 8192)),
    "2D-prime": Input((1021, 1531), "float32"),
    "2D-colour": Input((1000, 1200), colour=True),
    "2D-mask": Input((1000, 1200), masked=True),
    "32^3": Input((32, 32, 32)),
    "128^3": Input((128, 128, 128), "uint16"),
    "256^3": Input((256, 256, 256)),
    "512^3": Input((512, 512, 512)),
    "3D-prime": Input((97, 131, 149), "float32"),
    "3D-colour": Input((90, 100, 110), colour=True),
    "3D-mask": Input((120, 130, 140), masked=True),
    "5x2000x2000": Input((5, 2000, 2000)),
}
EVERY = tuple(INPUTS)
SOME = ("2048^2", "2D-prime", "128^3", "3D-mask")
TWO = ("2048^2", "128^3")


class Job(NamedTuple):
    """`prepare` is not timed. It gives the call that is, or the arguments of a command."""

    name: str
    prepare: Callable[[Image], Call | list[str]]
    inputs: tuple[str, ...]
    most: float = math.inf
    """The voxels of the largest input that it gets by default."""
    kind: str | None = None
    cold: bool = False
    """Whether a command finds no compiled kernel."""


def maps(found: unweave.Decomposition) -> None:
    for pattern in found.patterns:
        pattern.energy()


def layers(found: unweave.Decomposition) -> None:
    for pattern in found.patterns:
        pattern.layer()


def labels(result: unweave.Segmentation) -> object:
    return result.labels, result.confidence


def decomposed(use: Callable[[Any], object], **options: Any) -> Callable[[Image], Call]:
    """Results keep some of what they compute, so the time of a method includes the fit's."""
    return lambda image: lambda: use(unweave.decompose(image, **options))


def segmented(use: Callable[[Any], object] = labels, **options: Any) -> Callable[[Image], Call]:
    return lambda image: lambda: use(unweave.segment(image, **options))


def applied(fit: Callable[[Image], Any], use: Callable[[Any], object]) -> Callable[[Image], Call]:
    def prepare(image: Image) -> Call:
        fit(image).model.save("model.unweave")
        return lambda: use(unweave.load("model.unweave").apply(image))

    return prepare


def seeded(image: Image, kept: bool = False) -> Call:
    seeds = np.zeros(image.spatial_shape, np.uint8)
    for label, part in enumerate((0.3, 0.62), 1):
        seeds[tuple(slice(int(part * n), int((part + 0.1) * n) + 1) for n in seeds.shape)] = label
    if not kept:
        return lambda: labels(unweave.segment(image, seeds=seeds))
    sketch = unweave.Sketch(image)
    sketch.segment(seeds)
    return lambda: labels(sketch.segment(seeds))


def oriented(use: Callable[[unweave.OrientationField], object]) -> Callable[[Image], Call]:
    return lambda image: lambda: use(unweave.orient(image))


def striped(image: Image) -> Image:
    """With an offset for each column."""
    shape = image.shape[image.ndim - 1 - (image.channel_axis is not None) :]
    offsets = np.random.default_rng(0).integers(0, 1 + int(image.data.max()) // 8, shape)
    return replace(image, data=(0.8 * image.data + offsets).astype(image.dtype))


def by_blocks(job: Callable[[Image], Any]) -> Callable[[Image], Call]:
    """From a file that is read lazily, in a quarter of a gigabyte."""

    def prepare(image: Image) -> Call:
        unweave.write("input.npy", image)

        def call() -> object:
            with unweave.memory("250MB"):
                return job(unweave.read("input.npy", lazy=True)).compute()

        return call

    return prepare


def with_book(method: str, **options: Any) -> Callable[[Image], Call]:
    return lambda image: partial(
        getattr(soar.learn(image, max_tokens=4096, **options), method), image
    )


def later(image: Image) -> Image:
    return replace(image, data=np.roll(image.data, (1, -2), (0, 1)))


def quarters(image: Image) -> list[Image]:
    rows = np.array_split(np.arange(image.shape[0]), 4)
    masks = [None if image.mask is None else image.mask[run] for run in rows]
    return [replace(image, data=image.data[r], mask=m) for r, m in zip(rows, masks, strict=True)]


def classifier(image: Image) -> soar.Classifier:
    return soar.Classifier().fit(quarters(image), [0, 0, 1, 1])


def between_maps(name: str) -> Callable[[Image], Call]:
    def prepare(image: Image) -> Call:
        a, b = (np.abs(each.data.astype("f4") - 128) for each in (image, later(image)))
        return partial(unweave.distance, a, b, name, mask=image.mask)

    return prepare


def on_patches(image: Image) -> Call:
    patches = image.data.reshape(-1, 8, 8)
    return lambda: (soar.association(*patches), soar.similarity(*patches[:2]))


def saved(image: Image, suffix: str) -> str:
    """The name of a file or a folder with `image` in it."""
    name = f"input{suffix}"
    if suffix == ".jpg":
        from PIL.Image import fromarray

        fromarray(image.data).save(name)
    elif suffix == "-slices":
        Path(name).mkdir()
        for z, values in enumerate(image.data):
            unweave.write(f"{name}/{z}.tif", values)
    elif suffix == ".dcm":
        import SimpleITK

        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(image.data), name)
    elif suffix == ".sgy":
        import segyio

        segyio.tools.from_array(name, image.data.astype("f4"), format=5)
    elif suffix == ".raw":
        image.data.tofile(name)
    else:
        unweave.write(name, image)
    return name


def reading(suffix: str, image: Image) -> Call:
    raw = {"shape": image.shape, "dtype": image.dtype} if suffix == ".raw" else {}
    return partial(unweave.read, saved(image, suffix), **raw)


def writing(suffix: str, image: Image) -> Call:
    like = unweave.read(saved(image, suffix)) if suffix == ".sgy" else image
    return partial(unweave.write, f"output{suffix}", like.data, like=like)


def command(line: str) -> Callable[[Image], list[str]]:
    def prepare(image: Image) -> list[str]:
        saved(image, ".tif")
        if "later.tif" in line:
            unweave.write("later.tif", later(image))
        if "packed.soar" in line:
            Path("packed.soar").write_bytes(soar.compress(image))
        for i, part in enumerate(quarters(image) if "--train" in line else ()):
            Path(f"train/{i // 2}").mkdir(parents=True, exist_ok=True)
            unweave.write(f"train/{i // 2}/{i}.tif", part)
        return line.split()

    return prepare


def functions() -> Iterator[Job]:
    yield Job("decompose", decomposed(repr), EVERY)
    yield Job("decompose+energy", decomposed(maps), EVERY)
    yield Job("decompose+layer", decomposed(layers), SOME)
    yield Job("decompose+without", decomposed(lambda f: f.without(*f.patterns[:1])), EVERY, 3e7)
    yield Job("decompose+residual", decomposed(lambda f: f.residual()), TWO)
    yield Job("decompose+distances", decomposed(lambda f: (f.bands, f.distances)), TWO)
    yield Job("decompose+notebook", decomposed(lambda f: f._repr_html_()), TWO)
    yield Job("decompose(paper)", decomposed(maps, grouping="paper"), SOME)
    yield Job("PatternModel.apply", applied(unweave.decompose, maps), TWO)
    energies = unweave.FilterBank().energies
    yield Job("FilterBank.energies", lambda image: lambda: deque(energies(image), 0), SOME)
    for name in "correlation", "correlation_maxima", "correlation_roi", "rgff", "psnr":
        yield Job(f"distance({name})", between_maps(name), ("512^2", "2D-prime", "128^3"))

    yield Job("segment", segmented(), EVERY)
    yield Job("segment(phase)", segmented(by="phase"), EVERY, 3e7)
    yield Job("segment(seeds)", seeded, EVERY, 3e7)
    yield Job("Sketch.segment", partial(seeded, kept=True), TWO)
    yield Job("segment+classes", segmented(lambda result: result.classes), TWO)
    yield Job("SegmentationModel.apply", applied(unweave.segment, labels), TWO)

    yield Job("orient", oriented(lambda field: field.axis), EVERY, 3e7)
    yield Job("orient+tensor", oriented(lambda field: field.tensor()), TWO)
    yield Job("orient+wavelength", oriented(lambda field: field.wavelength), TWO)
    yield Job("destripe", lambda image: partial(unweave.destripe, striped(image)), EVERY, 3e7)
    yield Job("destripe(clean)", lambda image: partial(unweave.destripe, image), SOME)

    yield Job("soar.learn", lambda image: partial(soar.learn, image), EVERY)
    yield Job("soar.assign", with_book("assign"), EVERY, 7e7)
    yield Job("soar.assign(scales)", with_book("assign", scales=(1, 2, 4)), EVERY, 5e6)
    yield Job("soar.histogram", with_book("histogram"), TWO)
    yield Job("soar.synthesize", with_book("synthesize"), TWO)
    yield Job("soar.association", on_patches, ("512^2",))
    yield Job("soar.Classifier.fit", lambda image: partial(classifier, image), TWO)
    yield Job("soar.Classifier.predict", lambda i: partial(classifier(i).predict, [i]), TWO)
    yield Job("soar.motion", lambda image: partial(soar.motion, image, later(image)), EVERY, 3e6)
    flow = partial(np.full, fill_value=0.4, dtype="f4")
    yield Job("soar.warp", lambda i: partial(soar.warp, i, flow((i.ndim, *i.shape))), SOME)
    yield Job("soar.strain", lambda i: partial(soar.strain, flow((i.ndim, *i.shape))), SOME)
    yield Job("soar.compress", lambda image: partial(soar.compress, image), ("256^3", *SOME))
    yield Job("soar.decompress", lambda image: partial(soar.decompress, soar.compress(image)), TWO)

    lazy = {
        "decompose+energy": lambda image: unweave.decompose(image, 1).patterns[0].energy(),
        "segment": lambda image: unweave.segment(image).labels,
        "orient": lambda image: unweave.orient(image).axis,
        "destripe": lambda image: unweave.destripe(image, direction=(0, 1)).image,
        "soar.assign": lambda image: soar.learn(image, max_tokens=4096).assign(image),
    }
    for name, job in lazy.items():
        yield Job(f"{name}(lazy)", by_blocks(job), ("256^3",), kind=name)


def files() -> Iterator[Job]:
    volumes = [".tif", ".ome.tif", ".nii", ".nii.gz", ".nrrd", ".mrc", ".npy", ".h5", ".ome.zarr"]
    sizes = dict.fromkeys([*volumes, ".sgy", ".dcm", ".raw", "-slices"], ("256^3",))
    sizes |= {".tif": ("2048^2", "256^3"), ".png": ("2048^2",), ".jpg": ("2048^2",)}
    for suffix, inputs in sizes.items():
        yield Job(f"read({suffix})", partial(reading, suffix), inputs, kind="read")
        if suffix not in (".dcm", ".raw", "-slices", ".jpg"):
            yield Job(f"write({suffix})", partial(writing, suffix), inputs, kind="write")


def commands() -> Iterator[Job]:
    for line, inputs in {
        "--help": ("64^2",),
        "demo": ("64^2",),
        "study -o out --cases 1 --distance correlation": ("64^2",),
        "info input.tif": ("64^2", "256^3"),
        "decompose input.tif -o out": ("64^2", "2048^2", "256^3"),
        "segment input.tif -o out": ("64^2", "2048^2", "256^3"),
        "orient input.tif -o out": ("64^2", "2048^2", "256^3"),
        "destripe input.tif -o out": ("64^2", "2048^2", "256^3"),
        "soar learn input.tif -o out": ("64^2", "256^3"),
        "soar classify input.tif --train train -o out": ("512^2",),
        "soar motion input.tif later.tif -o out": ("512^2",),
        "soar compress input.tif -o out.soar": ("2048^2",),
        "soar decompress packed.soar -o out.tif": ("2048^2",),
    }.items():
        name = " ".join(["unweave", *line.split()[: 1 + line.startswith("soar")]])
        yield Job(name, command(line), inputs)
        if line.startswith(("decompose", "segment")):
            yield Job(f"{name} (cold)", command(line), ("64^2",), cold=True)


JOBS = {job.name: job for job in (*functions(), *files(), *commands())}


class Cost(NamedTuple):
    seconds: float
    peak: int
    """The process's greatest resident size, in bytes."""
    added: int
    """How much of that came with the call."""


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def time_call(call: Call) -> Cost:
    """The best time of as many calls as fit in a third of a second, and the first one's memory."""
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, times, peak = resident("VmRSS"), [], 0
    while sum(times) < 0.3 and len(times) < 5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        peak = peak or resident("VmHWM")
    return Cost(min(times), peak, peak - before)


# The command reports its own peak: the one that its parent is told includes the parent's size.
_RUN = """
import sys
from unweave import cli
status = cli.run(sys.argv[1:])
print(open("/proc/self/status").read())
sys.exit(status)
"""


def time_command(arguments: list[str], cold: bool) -> Cost:
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(Path("kernels").resolve())} if cold else {})
    start = time.perf_counter()
    line = [sys.executable, "-c", _RUN, *arguments]
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
    peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", done.stdout)[0])
    return Cost(time.perf_counter() - start, peak, peak)


def measure(name: str, source: Input, folder: Path) -> Cost:
    job = JOBS[name]
    with tempfile.TemporaryDirectory(dir=folder) as own:
        if not name.startswith("unweave "):
            os.chdir(tempfile.mkdtemp(dir=own))
            job.prepare(source.small.image(folder))()
        os.chdir(own)
        work = job.prepare(source.image(folder))
        return time_command(work, job.cold) if isinstance(work, list) else time_call(work)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """It is forked from one that has done nothing but import."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def row(name: str, label: str, cost: Cost) -> str:
    voxels = INPUTS[label].voxels
    return (
        f"{name:30}{label:13}{cost.seconds:9.3f}{1e9 * cost.seconds / voxels:12.1f}"
        f"{cost.peak / 1e6:9.0f}{cost.added / voxels:12.1f}"
    )


def survey(cases: list[tuple[str, str]]) -> int:
    """Print the cost of each job and input, and return how many failed."""
    heading = f"{'':30}{'input':13}{'seconds':>9}{'ns a voxel':>12}{'peak MB':>9}{'B a voxel':>12}"
    costs, start = {}, time.perf_counter()
    print(heading, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, label in cases:
            try:
                in_new_process(INPUTS[label].path, Path(folder))
                costs[name, label] = in_new_process(measure, name, INPUTS[label], Path(folder))
                print(row(name, label, costs[name, label]), flush=True)
            except Exception as error:
                print(f"{name:30}{label:13}FAILED: {error!r}", flush=True)

    rates = {case: cost.seconds / INPUTS[case[1]].voxels for case, cost in costs.items()}
    kinds = {(name, label): (JOBS[name].kind or name, INPUTS[label].ndim) for name, label in costs}
    print(f"\n{heading}{'to best':>9}")
    for case, cost in costs.items():
        ratio = rates[case] / min(rates[other] for other in costs if kinds[other] == kinds[case])
        print(f"{row(*case, cost)}{ratio:9.1f}{' *' * (ratio > 3)}")
    minutes = (time.perf_counter() - start) / 60
    print(f"\n{len(costs)} of {len(cases)} cases ran, in {minutes:.1f} minutes. * is over 3 times.")
    return len(cases) - len(costs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--name", nargs="+", default=["*"], help="patterns for the jobs")
    parser.add_argument("--input", nargs="+", help=f"patterns for any of {', '.join(INPUTS)}")
    parser.add_argument("--all", action="store_true", help="do not stop at smaller inputs")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    options = parser.parse_args()

    def inputs(job: Job) -> list[str]:
        if options.input:
            return [label for label in INPUTS if any(fnmatch(label, p) for p in options.input)]
        return [label for label in job.inputs if options.all or INPUTS[label].voxels <= job.most]

    jobs = [job for job in JOBS.values() if any(fnmatch(job.name, p) for p in options.name)]
    cases = [(job.name, label) for job in jobs for label in inputs(job)]
    if not cases:
        parser.error("no case has that name and input: see --list")
    if options.list:
        print(*(f"{name:30}{label}" for name, label in cases), sep="\n")
        return
    loaded = [
        "__main__",
        "unweave.patterns.api",
        "unweave.segmentation.api",
        "unweave.orientation.api",
        "unweave.stripes.api",
        "unweave.soar._learning",
    ]
    multiprocessing.set_forkserver_preload(loaded)
    sys.exit(survey(cases) > 0)


if __name__ == "__main__":
    main()
