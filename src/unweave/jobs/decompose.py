"""Pull an image apart into its patterns."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

from .._threads import serial_blas
from ..blocks import Volume
from ..distances import Distance, check_name
from ..errors import InputError
from ..filters.bank import FilterBank
from .pattern_fit import Look
from .pattern_model import PatternModel
from .pattern_source import Source
from .patterns import Decomposition
from .screening import screened

_MOST = 100


@serial_blas
def decompose(
    image: Any,
    n_patterns: int | None = None,
    *,
    distance: Distance = "correlation",
    grouping: Literal["peaks", "paper"] = "peaks",
    bank: FilterBank | None = None,
    squared: bool = False,
    spacing: Sequence[float] | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
    keep_padding: bool = False,
) -> Decomposition:
    """Find the patterns of an image or a volume: its stripes or sheets, fibres and grains.

    This fits a model. Maps and layers are computed when a pattern is asked for them.

    Parameters
    ----------
    image
        An `Image`, or an array of any library, ordered ``(z,) y, x``. A Dask or Zarr array is
        fitted on a sample, and its maps are Dask arrays.
    n_patterns
        How many patterns to make. By default, as many as the image shows.
    distance
        How two energy maps are compared: a name from `unweave.distances.NAMES`, or a function of
        two arrays.
    grouping
        ``"peaks"`` takes candidates from the power spectrum and joins those that lie in one place.
        ``"paper"`` clusters the bank's active bands, by complete link.
    bank
        By default the paper's, extended by octaves up to half the image's longest side.
    squared
        Whether to compare the squares of the energies, as the paper's text does.
    spacing
        The size of a voxel along each axis. Lengths, given or returned, are in its unit.
    mask
        Nonzero where voxels count. NaN voxels never do.
    channel_axis
        The axis that holds channels. Without it, an array of three axes is a volume.
    keep_padding
        Do not mask a constant outside a CT reconstruction's circle, or in a frame.
    """
    _check_options(n_patterns, distance, grouping, bank)
    volume = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
    source, given = Source.of(screened(volume, keep_padding)), volume.given
    bank = bank or FilterBank.for_image(given.shape, given.spacing)
    look = Look(source, bank.bands(given.shape, given.spacing), grouping)
    templates = look.patterns(distance, n_patterns, squared)
    model = PatternModel.of(templates, given, bank, grouping, distance, squared)
    return Decomposition(model, source, look)


def _check_options(n_patterns: Any, distance: Distance, grouping: str, bank: Any) -> None:
    if n_patterns is not None and not (
        isinstance(n_patterns, Integral) and 1 <= int(n_patterns) <= _MOST
    ):
        raise InputError(
            f"the number of patterns must be a whole number from 1 to {_MOST}, not {n_patterns}"
        )
    if grouping not in ("peaks", "paper"):
        raise InputError(f"grouping must be 'peaks' or 'paper', not {grouping!r}")
    if bank is not None and not isinstance(bank, FilterBank):
        raise InputError("bank must be an unweave.FilterBank")
    check_name(distance)
