"""``unweave soar motion``."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..errors import InputError
from . import terminal
from .inputs import Reading
from .options import blockwise
from .output import Destination
from .records import write_csv
from .results import Folder

if TYPE_CHECKING:
    from ..image import Image
    from ..soar._measures import Measures

_WRITES = "flow-*", "confidence.*", "aligned.*", "report.html"
_STRAIN = "strain-*", "principal-*", "strain.png", "strain.csv"
_BYTES, _BYTES_A_FRAME = 120, 8  # a voxel: for the maps and the work on them, and for each frame

_flag = partial(terminal.option, None)


@blockwise
def motion(
    frames: Annotated[
        list[Path],
        typer.Argument(metavar="FRAME...", help="Two or more images or volumes, in their order."),
    ],
    output: Destination,
    reading: Reading,
    strain: Annotated[
        bool, typer.Option("--strain", help="Also write the strain and its principal values.")
    ] = False,
    window: Annotated[
        float | None, _flag("LENGTH", "Sigma of the strain's window.", "from the noise")
    ] = None,
    remove_rigid: Annotated[
        bool, typer.Option("--remove-rigid", help="Take the turn and the shift out of the flow.")
    ] = False,
    mask_first: Annotated[
        bool, typer.Option("--mask-first", help="Lay --mask on the first frame only.")
    ] = False,
    radius: Annotated[float | None, _flag("VOXELS", "The longest move to expect.", "any")] = None,
    field: Annotated[
        Literal["piecewise", "smooth"] | None,
        _flag(None, "Whether the motion may jump.", "found in 2D, smooth in 3D"),
    ] = None,
    smoothness: Annotated[float, _flag("FACTOR", "Raise it for a smoother flow.")] = 1.0,
) -> None:
    """Find where each voxel of the first frame is in the others, and how it is strained."""
    if len(frames) < 2:
        raise InputError("motion takes two frames or more: give the later ones after the first")
    if window is not None and not strain:
        raise InputError("--window is that of the strain: give --strain too")
    if mask_first and reading.mask is None:
        raise InputError("--mask-first says where --mask is laid: give its file with --mask")
    from .._core.checks import number
    from ..soar import _measures, _view
    from ..soar._motion import follow
    from ..soar._scans import volumes_of

    number(window or 0, "--window")
    later, cost = frames[1:], _BYTES + _BYTES_A_FRAME * len(frames)
    with output.open(later, writes=[*_WRITES, *_STRAIN * strain]) as results:
        first = reading.open(frames[0], cost=cost)
        results.suffix(first)
        opening = replace(reading, mask=None) if mask_first else reading
        images = [first, *(opening.open(path, cost=cost) for path in later)]
        found = follow(volumes_of(images, None, None), radius, field, smoothness, remove_rigid, 3)
        series = []
        for path, folder in zip(later, results.folders, strict=True):
            folder.summary({"first": frames[0], "input": path})
            series.append(_write(next(found), first, frames[0], folder, strain, window))
        if strain:
            rows = [(p, m.sure, *m.means.values()) for p, m in zip(later, series, strict=True)]
            columns = ["frame", "share_well_determined", *series[0].means]
            write_csv(results.path("strain.csv"), columns, rows)
    if len(later) == 1:
        table = _view.motion_table(series[0].moves, series[0].sure)
        terminal.table(table.columns, table.rows)
        terminal.say(table.title)
    if strain or len(later) > 1:
        table = _measures.series_table([path.name for path in later], series)
        terminal.table(table.columns, table.rows, table.title)


def _write(
    maps: list[Any], first: Image, path: Path, folder: Folder, strain: bool, window: float | None
) -> Measures:
    """Write one frame's flow, confidence and aligned copy, and what follows from them."""
    from .._core.volume import Volume
    from ..blocks.graph import stacked
    from ..report.picture import save_picture
    from ..soar import _measures, _view
    from ..soar._strain import strain_maps

    volume, (flow, confidence, aligned) = Volume.of(first), maps
    parts = {f"flow-{axis}": flow[i] for i, axis in enumerate(_measures.axis_names(volume.ndim))}
    written = folder.write_all(parts | {"confidence": confidence, "aligned": aligned}, first)
    flow, confidence, strains = stacked([written[s] for s in parts]), written["confidence"], {}
    if strain:
        window, found = strain_maps(flow, volume, window)
        names = _measures.strain_names(volume.ndim)
        strains = folder.write_all(dict(zip(names, found, strict=True)), first)
    measures = _measures.Measures.of(volume, [written[s] for s in parts], confidence, strains)
    moves, sure = measures.moves, measures.sure
    folder.summary({"flow_percentiles_1_50_99": moves, "share_well_determined": sure})
    if strain:
        folder.summary({"mean_strain": measures.means, "strain_window": window})
        save_picture(_view.strain_gallery(volume, strains, confidence), folder.path("strain.png"))
    folder.report(
        path, first, partial(_view.motion, first, flow, confidence, moves, sure, strain=strains)
    )
    return measures
