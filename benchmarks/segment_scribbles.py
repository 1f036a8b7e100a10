"""`unweave.segment` with a few strokes, beside a random forest that is given the same.

    python benchmarks/segment_scribbles.py DATA STROKES [CHECK ...] [--draws N ...] [--each]

DATA holds the folders real, prague and scans. STROKES is a module whose ``strokes(truth, seed)``
draws on a reference. The forest is scikit-learn's, of 50 trees, on scikit-image's
``multiscale_basic_features`` with blurs from 1 to 16.
"""

import argparse
import runpy
import time
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from generated import solids
from scipy import ndimage
from segment_accuracy import prague_cases
from segment_real import labelled
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import unweave


class Forest:
    def __init__(self, image, channel_axis=None):
        self.features = multiscale_basic_features(
            image, sigma_min=1, sigma_max=16, channel_axis=channel_axis
        )

    def fit(self, seeds):
        trees = RandomForestClassifier(50, n_jobs=-1, random_state=0)
        return trees.fit(self.features[seeds > 0], seeds[seeds > 0])

    def labels(self, trees):
        rows = self.features.reshape(-1, self.features.shape[-1])
        return trees.predict(rows).reshape(self.features.shape[:-1])


def iou(found, truth):
    """The mean over the reference's classes, in percent. Its 0 is not scored."""
    found, truth = found[truth > 0], truth[truth > 0]
    pairs = [(found == k, truth == k) for k in np.unique(truth)]
    return 100 * np.mean([np.sum(a & b) / np.sum(a | b) for a, b in pairs])


def real_sets(options):
    sets = defaultdict(list)
    for folder in ("phases", "textures"):
        for name, image, truth in labelled(options.data / "real" / folder):
            if not options.only or name in options.only:
                sets[name.split("-")[0]].append((name, image, truth))
    return sets


def show(title, rows):
    """For each method, the mean over the images of a set, and then over the sets."""
    for method, sets in rows.items():
        means = {name: np.mean(scores) for name, scores in sets.items()}
        cells = ", ".join(f"{name} {score:.1f}" for name, score in means.items())
        print(f"{title}, {method}: {np.mean(list(means.values())):.1f} ({cells})", flush=True)


def table():
    return defaultdict(lambda: defaultdict(list))


def real(options):
    rows = table()
    for kind, cases in real_sets(options).items():
        for name, image, truth in cases:
            sketch, forest = unweave.Sketch(image), options.forest and Forest(image)
            for draw in options.draws:
                seeds = options.strokes(truth, draw)
                result = sketch.segment(seeds)
                rows["unweave"][kind].append(iou(result.labels, truth))
                judged = (truth > 0) & (seeds == 0)
                right, sure = (a[judged][::7] for a in (result.labels == truth, result.confidence))
                rows["AUROC of its confidence"][kind].append(100 * roc_auc_score(right, sure))
                if forest:
                    rows["forest"][kind].append(iou(forest.labels(forest.fit(seeds)), truth))
            if options.each:
                last = (f"{np.mean(own[kind][-len(options.draws) :]):.1f}" for own in rows.values())
                print(f"  {name}:", *last, "by", result.by, flush=True)
    show("real", rows)


def transfer(options):
    """Strokes on each image of a set in turn, and the score on the others with as many classes."""
    rows = table()
    for kind, cases in real_sets(options).items():
        forests = [options.forest and len(cases) > 1 and Forest(image) for _, image, _ in cases]
        for i, (_, image, truth) in enumerate(cases):
            others = [
                j
                for j in np.roll(range(len(cases)), -i)[1:4]
                if set(cases[j][2].ravel()) | {0} == set(truth.ravel()) | {0}
            ]
            for draw in options.draws[: 1 if len(cases) > 2 else None] if others else ():
                seeds = options.strokes(truth, draw)
                images = [image, *(cases[j][1] for j in others)]
                models = {
                    "unweave": unweave.segment(image, seeds=seeds).model,
                    "with the others in the fit": unweave.SegmentationModel.fit(
                        images, [seeds, *[None] * len(others)]
                    ),
                }
                trees = options.forest and forests[i].fit(seeds)
                for j in others:
                    for method, model in models.items():
                        rows[method][kind].append(iou(model.apply(cases[j][1]).labels, cases[j][2]))
                    if options.forest:
                        rows["forest"][kind].append(iou(forests[j].labels(trees), cases[j][2]))
    show("transfer", rows)


def advice(options):
    """The gain from three more strokes, each 15 pixels long and within one class."""

    def stroke(seeds, truth, place):
        if number := truth[*place]:
            near = np.zeros(truth.shape, bool)
            near[
                *(slice(max(at - n, 0), at + n + 1) for at, n in zip(place, (1, 7), strict=True))
            ] = 1
            seeds[near & (truth == number)] = number

    rows = table()
    for kind, cases in real_sets(options).items():
        for _, image, truth in cases:
            sketch, rng = unweave.Sketch(image), np.random.default_rng(0)
            advised, chance = (options.strokes(truth, options.draws[0]) for _ in range(2))
            result = sketch.segment(advised)
            rows["before"][kind].append(iou(result.labels, truth))
            for _ in range(3):
                places = [place for place in result.next_strokes(20) if truth[*place]]
                stroke(advised, truth, places[0]) if places else None
                stroke(chance, truth, rng.choice(np.argwhere(truth > 0)))
                result = sketch.segment(advised)
            rows["where advised"][kind].append(iou(result.labels, truth))
            rows["at random"][kind].append(iou(sketch.segment(chance).labels, truth))
    show("three more strokes", rows)


def covering(truth, rng, share=0.01):
    """Straight strokes, 3 pixels wide and clear of the boundaries, on `share` of each class."""
    seeds = np.zeros(truth.shape, np.uint8)
    for number in np.unique(truth):
        depth = ndimage.distance_transform_edt(truth == number)
        room = depth > min(4, depth.max() / 2)
        starts = np.argwhere(room)
        while np.count_nonzero(seeds == number) < share * np.count_nonzero(depth):
            turn, line = rng.uniform(0, np.pi), np.zeros(truth.shape, bool)
            points = rng.choice(starts) + np.outer(np.arange(-20, 21), [np.sin(turn), np.cos(turn)])
            line[*np.clip(points.round().astype(int), 0, np.array(truth.shape) - 1).T] = True
            seeds[ndimage.maximum_filter(line, 3) & room] = number
    return seeds


def prague(options):
    rows = []
    for seed, (image, truth) in enumerate(islice(prague_cases(options.data), *options.mosaics)):
        truth = np.unique(truth, return_inverse=True)[1].reshape(truth.shape) + 1
        seeds = covering(truth, np.random.default_rng(seed))
        found = [unweave.segment(image, seeds=seeds).labels]
        if forest := options.forest and Forest(image.data, -1):
            found.append(forest.labels(forest.fit(seeds)))
        rows.append([100 * np.mean(labels != truth) for labels in found])
        if options.each:
            print(f"  mosaic {seed}:", *np.round(rows[-1], 1), flush=True)
    print(f"Prague, {len(rows)} mosaics, percent wrong (ours, forest):", *np.mean(rows, 0).round(2))


def on_slices(truth, strokes, draw):
    """Strokes on the slice that shows most classes, and on others for those that it lacks."""
    seeds = np.zeros(truth.shape, np.uint8)
    areas = np.array([[np.sum(plane == k) for k in np.unique(truth[truth > 0])] for plane in truth])
    left = np.ones(areas.shape[1], bool)
    while left.any():
        z = np.minimum(areas[:, left], 300).sum(axis=1) + 1e-6 * areas[:, left].min(axis=1)
        shown = areas[z.argmax()] >= np.minimum(100, areas.max(axis=0))
        seeds[z.argmax()] = strokes(truth[z.argmax()], draw)
        left &= ~shown
    return seeds


def generated_volumes(draw):
    for i in range(4):
        yield "solid textures", *solids.solid_mosaic(n_classes=2 + i, seed=100 * draw + i)
    for fractions in ((0.2, 0.8), (0.2, 0.3, 0.5)):
        yield "porous", *solids.porous((96,) * 3, fractions=fractions, seed=draw)


def volumes(options):
    rows = table()
    for draw in options.draws:
        for kind, image, truth in generated_volumes(draw):
            truth = np.unique(truth, return_inverse=True)[1].reshape(truth.shape) + 1
            seeds = on_slices(truth, options.strokes, draw)
            rows["unweave"][kind].append(iou(unweave.segment(image, seeds=seeds).labels, truth))
            by = "phase" if kind == "porous" else "texture"
            told = unweave.segment(image, by=by, seeds=seeds)
            rows["with by given"][kind].append(iou(told.labels, truth))
            if forest := options.forest and Forest(image):
                rows["forest"][kind].append(iou(forest.labels(forest.fit(seeds)), truth))
            if options.each:
                print(f"  {kind}:", *(f"{own[kind][-1]:.1f}" for own in rows.values()), flush=True)
    show("volumes", rows)


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def tiled(array, shape):
    grown = np.pad(
        array, [(0, max(n - m, 0)) for n, m in zip(shape, array.shape, strict=True)], "symmetric"
    )
    return grown[*map(slice, shape)]


def timed_cases(options):
    real = {name: case for cases in real_sets(options).values() for name, *case in cases}
    for size in (512, 2048):
        for name in ("neurons-00", "steel-0007", "crystal-grains3"):
            image, truth = (tiled(array, (size, size)) for array in real[name])
            yield f"{name}, {size}²", image, options.strokes(truth, 0), 3 if size < 1000 else 1
    image, truth = solids.solid_mosaic((256,) * 3, 3, seed=0)
    yield "solid textures, 256³", image, on_slices(truth + 1, options.strokes, 0), 1


def speed(options):
    def forest(image, seeds):
        peer = Forest(image)
        return peer.labels(peer.fit(seeds))

    small = solids.solid_mosaic((48,) * 3, 2, seed=0)
    unweave.segment(small[0], seeds=on_slices(small[1] + 1, options.strokes, 0))  # compiles
    for name, image, seeds, repeats in timed_cases(options):
        ours = seconds(lambda: unweave.segment(image, seeds=seeds), repeats + 1)  # noqa: B023
        peer = seconds(lambda: forest(image, seeds), repeats) if options.forest else np.nan  # noqa: B023
        print(f"{name}: {ours:.2f} s, the forest {peer:.2f} s, ratio {peer / ours:.1f}", flush=True)


def loop(options):
    """From a stroke in napari at 1024² to its labels on the screen. It needs a display."""
    import napari
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer()
    widget = viewer.window.add_plugin_dock_widget("unweave", "Segment")[1]

    def after(action, *arguments):
        action(*arguments)
        QApplication.processEvents()
        while widget.running:
            time.sleep(0.005)
            QApplication.processEvents()

    for (name, *case), *_ in real_sets(options).values():
        image, truth = (tiled(array, (1024, 1024)) for array in case)
        viewer.layers.clear()
        viewer.add_image(image)
        widget.form.seeds.value = seeds = viewer.add_labels(options.strokes(truth, 0))
        seeds.brush_size, places = 3, np.argwhere(ndimage.minimum_filter(truth, 41) > 0)
        after(widget.button.click)
        times = [
            seconds(partial(after, seeds.paint, place, truth[*place]), 1)
            for place in np.random.default_rng(0).choice(places, 5)
        ]
        print(f"{name}: {np.median(times):.2f} s, and at most {max(times):.2f}", flush=True)


CHECKS = {f.__name__: f for f in (real, transfer, advice, prague, volumes, speed, loop)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("strokes", type=lambda path: runpy.run_path(path)["strokes"])
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", metavar="NAME", help="of the real images")
    parser.add_argument("--mosaics", type=int, nargs="+", default=[20], help="as in a range")
    parser.add_argument("--forest", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--each", action="store_true", help="print every image's figure")
    options = parser.parse_args()
    for name in options.checks or CHECKS:
        CHECKS[name](options)


if __name__ == "__main__":
    main()
