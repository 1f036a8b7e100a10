"""Pull an image apart into its patterns."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal

from .._core.threadpool import serial_blas
from .._core.volume import Volume
from ..blocks.sampling import Sample
from ..distances import Distance, check_name
from ..errors import InputError
from ..screening.screen import screened
from ..spectral.bank import FilterBank
from .model import Decomposition, PatternModel
from .multiscale import grouped, joined_power
from .paper import ActiveBands
from .peaks import Peaks
from .source import PatternInput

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

    Returns
    -------
    found : Decomposition
        The patterns, strongest first, and their model.

    References
    ----------
    .. [1] Distances between Frequency Features for 3D Visual Pattern Partitioning.

    Examples
    --------
    >>> [pattern.kind for pattern in unweave.decompose(data.brick()).patterns]
    ['stripes', 'stripes']
    """
    _check_options(n_patterns, distance, grouping, bank)
    volume = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
    source = PatternInput.of(screened(volume, keep_padding))
    bank = bank or FilterBank.for_image(volume.shape, volume.spacing)
    sample, bands = source.sample, bank.bands(volume.shape, volume.spacing)
    options, active = (distance, n_patterns, squared), None
    if grouping == "paper":
        active = ActiveBands.find(sample, bands)
        power, found = active.power, active.group(*options)
    else:
        overview, full = source.overview(), Peaks.find(sample, bands, source)
        if overview is None:
            power, found = full.power, full.group(*options)
        else:  # the tiles of a large scan are too small for its longest waves
            reduced, tile = Peaks.find(Sample.of(overview), bands), sample.tiles[0]
            power = joined_power(full.power, reduced.power, tile, overview)
            found = grouped(full, reduced, power, tile, *options)
    model = PatternModel.of(power.strongest_first(found), volume, bank, grouping, distance, squared)
    return Decomposition(model, source, power, active)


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
