"""``unweave study``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from . import terminal
from .options import Force, command
from .output import Destination
from .records import write_csv

_COLUMNS = ("grouping", "distance", "energy", "K found %", "K given %", "photographs %", "seconds")


@command
def study(
    directory: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")
    ],
    cases: Annotated[int, typer.Option(min=1, metavar="N", help="Generated cases.")] = 48,
    seed: Annotated[int, typer.Option(min=0, help="The first case's seed.")] = 0,
    distance: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A distance to score; repeat it for more.", show_default="all"
        ),
    ] = None,
    points: Annotated[
        int, typer.Option(min=64, metavar="N", help="Voxels at which two bands are compared.")
    ] = 1 << 15,
    force: Force = False,
) -> None:
    """Compare the paper's distances, under both groupings, on cases whose parts are known."""
    output = Destination(directory, force=force)
    output.settings.update(output=directory, cases=cases, seed=seed, points=points, force=force)
    with output.open(
        writes=["study.*", "band-selection.png", "two-textures.png", "maxima.png"]
    ) as results:
        from .. import datasets, distances
        from ..report import charts
        from ..study import examples
        from ..study import scores as job

        names = list(dict.fromkeys(distance or distances.NAMES))
        scores = job.study(list(datasets.cases(cases, seed)), names, points=points)
        real = job.study(list(datasets.photographs()), names, points=points)
        rows = [
            (
                *(s.grouping, s.distance, "squared" if s.squared else "magnitude"),
                *(round(100 * share, 1) for share in (s.found, s.given, r.given)),
                round(s.seconds, 3),
            )
            for s, r in zip(scores, real, strict=True)
        ]
        write_csv(results.path("study.csv"), _COLUMNS, rows)
        paper, peaks = ([s for s in scores if s.grouping == name] for name in ("paper", "peaks"))
        solved = {
            f"Solved by grouping={side[0].grouping!r}, %": {
                "K found": [100 * s.found for s in side],
                "K given": [100 * s.given for s in side],
            }
            for side in (paper, peaks)
        }
        times = {side[0].grouping: [s.seconds for s in side] for side in (paper, peaks)}
        labels = [s.distance + (", squared" if s.squared else "") for s in paper]
        charts.bars(results.path("study.png"), labels, solved | {"Seconds a case": times})
        charts.panels(results.path("band-selection.png"), examples.band_selection())
        charts.panels(results.path("two-textures.png"), examples.two_textures())
        charts.panels(results.path("maxima.png"), examples.crossed_lines())
        results.summary(
            {"generated": list(map(asdict, scores)), "photographs": list(map(asdict, real))},
            distance=names,
        )
    terminal.table(_COLUMNS, rows)
