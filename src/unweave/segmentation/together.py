"""One model from the seeds on several scans."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.threadpool import serial_blas
from . import features, fit, options
from . import thresholds as t
from .calibration import spacing_beside
from .format import StoredClasses
from .scribbles.canvas import Canvas
from .scribbles.classifier import Scribbled
from .scribbles.exposure import grain_of
from .scribbles.lighting import Lighting, relit
from .scribbles.sheet import Sheet
from .scribbles.training import Drawn, trained
from .seeds import check_numbers
from .several import Member, named
from .tones import PrincipalChannels

type _Looks = dict[int, tuple[float, float]]
"""By a class's number, the median tone and the grain of its seeds."""


@serial_blas
def scribbled(members: Sequence[Member], scale: float | None) -> StoredClasses:
    """The classes that the seeds of all `members` name. Each has been checked `beside` another.

    The features are those of the scan that names most, and the others are brought to its gain.
    Those with no seeds join the last round of self-training, when all classes can be unmixed.
    """
    numbers = np.unique(np.concatenate([member.numbers for member in members]))
    check_numbers(numbers, 2)
    lead, *rest = sorted(members, key=lambda member: -len(member.numbers))
    seeded, others = [m for m in rest if m.seeds], [m for m in rest if not m.seeds]
    with named(lead.name):
        canvas, looks = _canvas(lead, seeded, scale, len(members))

    def read(member: Member, known: Scribbled | None) -> Drawn:
        with named(member.name):
            return _renumbered(_read(member, canvas, looks, known, len(members)), member, numbers)

    first, extractor = Drawn(canvas.sheet, canvas.sheet.scene.seeds), canvas.extractor
    alone = trained([first], extractor, len(looks), 1) if seeded and len(looks) > 1 else None
    scans = [_renumbered(first, lead, numbers), *(read(member, alone) for member in seeded)]
    known = trained(scans, extractor, len(numbers), t.TRAINING_ROUNDS - bool(others))
    if others:
        scans += [read(member, known) for member in others]
        known = trained(scans, extractor, len(numbers), 1, known)
    return StoredClasses.of(lead.volume, canvas.channels, known, numbers)


def _canvas(
    lead: Member, seeded: Sequence[Member], scale: float | None, count: int
) -> tuple[Canvas, _Looks]:
    """That of the `lead`. If it names one class alone, its tones span the other `seeded` too."""
    volume = lead.volume
    scale = options.checked_scale(scale, volume, "auto")
    scene = fit.read_scene(volume, scale, lead.seeds, count)
    values = [scene.cropped().values()]
    for other in seeded if len(lead.numbers) == 1 else ():
        some = fit.read_scene(other.volume, None, None, count).cropped().values()
        values.append(some * (other.volume.screen.scale / volume.screen.scale))
    channels = PrincipalChannels.fit(np.vstack(values))
    canvas = Canvas.of(volume, scene.in_tones(channels), channels, scale)
    return canvas, _looks(Lighting.of(scene, channels, canvas.extractor, volume.spacing), lead)


def _read(
    member: Member, lead: Canvas, looks: _Looks, known: Scribbled | None, count: int
) -> Drawn:
    """A scan with the features of the `lead`, and at the gain of the classes that are `known`."""
    home, extractor = lead.volume, lead.extractor
    steps = spacing_beside(home, home.channels, extractor.scale, member.volume)
    volume = replace(member.volume, spacing=steps)
    scene = fit.read_scene(volume, extractor.scale, member.seeds, count)
    tones = lead.channels.for_values_times(home.screen.scale / volume.screen.scale)
    if known:
        seen = Lighting.of(scene, tones, extractor, steps)
        line = known.exposure.line(*seen.sample())
        line = _borne_out(line, _looks(seen, member), looks) if member.seeds else line
        tones = relit(tones, line)
    scene = scene.in_tones(tones).on_cells(features.grid_for(volume.shape, steps, extractor.scale))
    maps = features.describe(scene.data, scene.mask, steps, extractor, scene.tiles)
    return Drawn(Sheet.of(scene, steps, extractor, maps), scene.seeds)


def _looks(seen: Lighting, member: Member) -> _Looks:
    each = zip(member.numbers.tolist(), map(seen.at_seeds, range(len(member.numbers))), strict=True)
    return {number: (float(np.median(own[1])), grain_of(*own)) for number, own in each}


def _borne_out(
    line: tuple[float, float] | None, own: _Looks, wanted: _Looks
) -> tuple[float, float] | None:
    """The `line` that a histogram suggests, if the classes that both scans name are nearer for it.

    A class that only this scan names misleads the histogram, so then the seeds give the line.
    """
    if line is None or not (shared := own.keys() & wanted.keys()):
        return None
    (levels, grains), (goals, aims) = (np.transpose([a[k] for k in shared]) for a in (own, wanted))
    if len(shared) < len(own):
        gain = np.sqrt(
            (goals.var() + aims.mean() ** 2 + 1e-12) / (levels.var() + grains.mean() ** 2 + 1e-12)
        )
        line = float(gain), float(goals.mean() - gain * levels.mean())
    before, after = (np.abs(a - goals).mean() for a in (levels, line[0] * levels + line[1]))
    return line if after + aims.mean() < before else None


def _renumbered(scan: Drawn, member: Member, numbers: np.ndarray) -> Drawn:
    """With its seeds counted among all `numbers`."""
    places = np.append(0, np.searchsorted(numbers, member.numbers) + 1).astype(np.uint8)
    return scan if scan.seeds is None else scan._replace(seeds=places[scan.seeds])
