import itertools
import json

import naive
import numpy as np
import pytest
from scipy import ndimage

from unweave import InputError, decompose, distance
from unweave.cli import run
from unweave.distances import NAMES, dependence, matrix

M = 16


def maps(count, shape, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=shape)
    return np.array(
        [
            np.abs(ndimage.gaussian_filter(common + rng.normal(size=shape), 1.5))
            for _ in range(count)
        ]
    )


def plain(x, y, name):
    x, y = x.ravel(), y.ravel()
    if name == "correlation":
        return (1 - np.sqrt((1 + np.corrcoef(x, y)[0, 1]) / 2)) ** 2
    p = np.histogram2d(x, y, M)[0] / x.size
    q = np.outer(p.sum(1), p.sum(0))[p > 0]
    joint = p[p > 0]
    if name == "mutual_information":
        h = [-(v[v > 0] * np.log(v[v > 0])).sum() for v in (p.sum(1), p.sum(0), p)]
        return (1 - np.sqrt(2 * (h[0] + h[1] - h[2]) / (h[0] + h[1]))) ** 2
    if name == "toussaint":
        return (1 - np.sqrt((joint - 2 * joint * q / (joint + q)).sum() / (1 - 2 / (M + 1)))) ** 2
    if name == "lin":
        return (
            1 - np.sqrt((joint * np.log(2 * joint / (joint + q))).sum() / np.log(2 * M / (M + 1)))
        ) ** 2
    a, b = (np.minimum((v - v.min()) / np.ptp(v) * M, M - 1).astype(int) for v in (x, y))
    eta = [
        1 - np.var(u - np.array([u[v == k].mean() for k in v])) / np.var(u)
        for u, v in ((a, b), (b, a))
    ]
    return 1 - np.sqrt(max(eta))


def summits(x, step):
    steps = np.eye(x.ndim, dtype=int) if step is None else [np.array(step)]
    top = np.ones(x.shape, bool)
    for p, s, sign in itertools.product(np.ndindex(x.shape), steps, (1, -1)):
        q = p + sign * s
        if np.all((q >= 0) & (q < x.shape)) and x[tuple(q)] > x[p]:
            top[p] = False
    return top


def maxima(x, step):
    threshold = max(level for level in x.ravel() if x[x >= level].sum() > x.sum() / 2)
    return summits(x, step) & (x >= threshold)


def balls(x, step):
    minima = np.argwhere(summits(-x, step))
    return [(p, np.linalg.norm(minima - p, axis=1).min()) for p in np.argwhere(maxima(x, step))]


def region(x, step):
    grid = np.moveaxis(np.indices(x.shape), 0, -1)
    return np.any(
        [np.linalg.norm(grid - p, axis=-1) <= r + 1e-9 for p, r in balls(x, step)], axis=0
    )


def rgff(pair, steps):
    def statistics(x, p, radius):
        sigma = min((4, 2, 1), key=lambda s: round(abs(np.log(s / max(radius / 2, 1e-9))), 9))
        mean, weighted = (
            ndimage.gaussian_filter(v, sigma, truncate=3)[tuple(p)] for v in (x, x * np.log(x))
        )
        return mean, np.exp(np.log(mean) - weighted / mean)

    values = [
        [[statistics(x, *b) for b in balls(*own)] for x in pair]
        for own in zip(pair, steps, strict=True)
    ]
    largest = np.vstack([values[0][0], values[1][1]]).max(0)
    mus = [(np.abs(np.subtract(*v)) / largest).sum(1) for v in values]
    return sum((np.sqrt((mu**2).sum()) / len(mu)) ** 2 for mu in mus)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("shape", "steps"),
    [
        ((25, 31), (None, None)),
        ((25, 31), ((0, 1), (1, -1))),
        ((9, 10, 11), ((1, 0, 1), (0, 1, 0))),
    ],
)
def test_each_distance_follows_its_equation(name, shape, steps):
    x, y = pair = maps(2, shape)
    if name == "psnr":
        a, b = ((v - v.min()) / np.ptp(v) for v in pair)
        expected = 1 / (1 + 10 * np.log10(1 / np.mean((a - b) ** 2)))
    elif name == "rgff":
        expected = rgff(pair, steps)
    elif name.endswith("_maxima"):
        expected = plain(x * maxima(x, steps[0]), y * maxima(y, steps[1]), name[:-7])
    elif name.endswith("_roi"):
        expected = sum(
            plain(x[r], y[r], name[:-4]) ** 2 for r in map(region, pair, steps, strict=True)
        )
    else:
        expected = plain(x, y, name)
    assert distance(x, y, name, directions=steps) == pytest.approx(expected, rel=1e-5)
    assert distance(y, x, name, directions=steps[::-1]) == pytest.approx(expected, rel=1e-5)


def test_the_papers_figures():
    rho, information = [0.8391, -0.0096, -0.1630, -0.816], [0.5239, 0.0146, 0.0079, 0.379]
    assert dependence.from_correlation(rho) == pytest.approx(
        [0.0017, 0.0878, 0.1247, 0.486], abs=1e-3
    )
    assert dependence.from_similarity(information) == pytest.approx(
        [0.0763, 0.7729, 0.8302, 0.148], abs=6e-4
    )


@pytest.mark.parametrize("name", [name for name in NAMES if name != "rgff"])
def test_a_matrix_holds_the_distances_of_its_pairs(name):
    stack = maps(7, (15, 17))
    expected = [
        [0 if a is b else distance(a, b, name) for b in rows]
        for rows in [list(stack)]
        for a in rows
    ]
    assert np.allclose(matrix(stack, name, [None] * 7, None), expected)


@pytest.mark.parametrize("name", NAMES)
def test_constant_maps_and_masks(name):
    x, y = maps(2, (20, 20))
    assert np.isfinite(distance(x, np.full_like(x, 0.1), name))
    mask = np.indices(x.shape)[0] < 14
    assert distance(np.where(mask, x, np.nan), y, name) == distance(
        x, y + 9 * ~mask, name, mask=mask
    )


@pytest.mark.parametrize("name", [*NAMES, lambda a, b: 1 - naive.correlation(a, b)])
@pytest.mark.parametrize("grouping", ["peaks", "paper"])
def test_every_distance_drives_both_groupings(name, grouping):
    left = np.arange(64) < 32
    image = np.where(left, naive.grating((64, 64), (1, 0.2), 5), naive.grating((64, 64), (0, 1), 8))
    found = decompose(image, 2, distance=name, grouping=grouping)
    assert len(found.patterns) == 2
    assert found.distances.shape == (len(found.bands),) * 2


def test_bad_maps_and_functions_are_refused():
    x, y = maps(2, (9, 9))
    with pytest.raises(InputError, match="shape"):
        distance(x, y[1:])
    with pytest.raises(InputError, match="finite"):
        distance(x, y, lambda a, b: np.nan)
    with pytest.raises(InputError, match="direction"):
        distance(x, y, "rgff", directions=((0, 0), None))


def test_the_study_writes_its_table_and_figures(tmp_path, capsys):
    assert run(["study", "-o", str(tmp_path), "--cases", "1", "--distance", "correlation"]) == 0
    scores = json.loads((tmp_path / "summary.json").read_text())["generated"]
    assert [(s["grouping"], s["squared"]) for s in scores] == list(
        itertools.product(("paper", "peaks"), (False, True))
    )
    assert scores[2]["found"] == 1
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert "K given" in capsys.readouterr().out
