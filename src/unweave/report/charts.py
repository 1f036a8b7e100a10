"""The study's figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

_COLOURS = ("#0072B2", "#E69F00")


def panels(path: Path, rows: Sequence[Sequence[tuple[str, np.ndarray]]]) -> None:
    """Rows of titled pictures."""
    columns = max(map(len, rows))
    figure = Figure(figsize=(2.7 * columns, 3 * len(rows)), layout="constrained")
    for i, row in enumerate(rows):
        for j, (title, picture) in enumerate(row):
            axes = figure.add_subplot(len(rows), columns, i * columns + j + 1)
            axes.imshow(picture, cmap="gray")
            axes.set_title(title, fontsize=9)
            axes.set_axis_off()
    figure.savefig(path, dpi=80)


def bars(
    path: Path, labels: Sequence[str], charts: Mapping[str, Mapping[str, Sequence[float]]]
) -> None:
    """Charts side by side, each with two series. The last is of times, on a logarithmic axis."""
    figure = Figure(figsize=(3.4 * len(charts) + 2, 0.3 * len(labels) + 1.3), layout="constrained")
    every = figure.subplots(1, len(charts), sharey=True)
    for axes, (title, series) in zip(every, charts.items(), strict=True):
        for i, (name, values) in enumerate(series.items()):
            axes.barh(
                np.arange(len(labels)) + 0.4 * i - 0.2, values, 0.4, label=name, color=_COLOURS[i]
            )
        axes.set_title(title, fontsize=10)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.05), ncols=2, frameon=False)
    for axes in every[:-1]:
        axes.set_xlim(0, 100)
    every[-1].set_xscale("log")
    every[0].set_yticks(range(len(labels)), labels)
    every[0].invert_yaxis()
    figure.savefig(path, dpi=80)
