"""The destriper's tuned numbers.

Each was set for the best mean gain on the development images of ``benchmarks/destriping.py``. The
gates were set so that its clean images pass none, and its striped ones as many as can.
"""

from typing import NamedTuple

# Search
TILE = 512  # pixels
DETAIL = 2.0  # the blur that leaves a tile's short waves
HALF_BAND = 0.7  # what a ray counts for if only its longer waves stand out
UPRIGHT = 0.15  # the sharpness that an axis may lack, and still be taken for the direction
REACH = 1 / 12  # of a tile: how far from its middle faint rings are looked for
USUAL_STACK = 2.0  # how much better lines must show in other slices than those along axis 0
CERTAIN = 4.0  # the score of lines from which no rings are looked for

# Evidence. A contrast is the power along the stripes over that at a small angle to them.
SEGMENT = 96  # samples, for stripes that fade
SHORT_SEGMENT = 32  # and for a specimen's layers
SHORTEST_RING = 120  # pixels around
WHOLE_GATE = 2.3  # the contrast of stripes of full length
EXACT = 6.0  # and the one that no specimen's layers keep over the whole length
FINE_GATE = 2.0  # of fading stripes, at periods up to about 6 pixels
COARSE_GATE = 8.0  # and at about 8
FINE = 0.75  # of the coarser octaves' contrast, which they must also reach
OBLIQUE = 0.2  # a beam runs along an axis. From this slope on, fading lines need
OBLIQUE_GATE = 2.5  # this many times the contrast
LATTICE = 0.2  # of the short waves' power: a lattice has that much in a two-hundredth of the terms,
SHELL = 3.0  # beyond this many times the mean power at their frequency,
LATTICE_GATE = 5.0  # and raises every gate by this factor
RECURRENCE = 0.29  # the autocorrelation from which lines may be a weave's or a grating's,
CHANCE = 4.4  # or this over the root of their number
RECURRENCE_POWER = 4  # every gate rises as this power of its ratio to that
OTHER_CHANNELS = 0.7  # of the gate, once one channel has passed it
REMAINS = 1.5  # the contrast that is left when stripes fade
TRACE = 0.15  # and its least share of the one before
SPECIMEN_SHARE = 0.4  # of the variance: fading stripes that would take more are the specimen,
SPECIMEN_SCORE = 8.0  # unless they pass a gate by this factor

# Light
CLIPPED = 0.002  # an extreme value that this share of the voxels has is saturation
DARK = 0.005  # of the mean, added before the logarithm
TAME = 0.05  # how much less a difference counts for being large
FORETOLD = 6  # segments each way, that foretell one's stripe
BRIGHTNESS = 5.0, 12.0  # the brightest values over the median,
GAIN_LEAD = -1.5, 2.0  # and the standard errors by which stripes that multiply must then fit better
SHADOW_LEAD = -7.0, 2.0  # or if they fade, as shadows do
OFFSET_LEAD = 2.5  # the same for a detector's offset
SHADOW_OFFSET_LEAD = 6.0  # and if they fade

# Defective lines, each against the lines around it
STUCK = 0.05  # how often it changes along its length
ERRATIC = 5.0  # the size of those changes, or the variation of its departure from its neighbours
CLEAR = 0.3, 0.55, 0.8  # the share of it that must stand out: if stuck, if alone, and otherwise
WITH_DEFECTS = 0.007  # stripes whose slope to such lines is less are the same detector's
LONE = 6.0  # the size of that departure

# Frames
PITCH = 0.8  # pixels from one radius to the next
TURN = 1024  # samples around a circle: twice the image's side up to this, and then once

# Differences
FIRST_LAGS = 1, 2, 4, 8, 16, 32, 64
SECOND_LAGS = 1, 2  # they serve where the image is smooth but steep, as a sinogram is
SLICE_LAGS = 1, 2, 4
FIRST_FALL = 0.5  # a difference's weight falls as this power of its lag
SECOND_FALL = 1.5
ALONG = 2  # a local variance is taken over this many samples each way along, and one across
FLOOR = 0.015  # the least local variance, over the image's typical one

# Stripes of full length
ROUNDS = 6  # at most
THINNED = 512  # samples along, at the least, in the rounds before the last
STRETCH = 16  # samples in a row, of those
ROW_ROUNDS = 10  # for a scan's rows, whose drift may be far larger than the specimen
SETTLED = 0.0003  # of the offsets' variance: a smaller change ends the rounds
ROWS_SETTLED = 3e-6
RINGS_SETTLED = 0.002  # arcs take up what is left
CELLS = 32  # into which their length is cut for the nulls
NULLS = range(2, 9)  # half waves along that length. A volume takes every other.
MARGIN = 1.5  # on the image's own power, as the nulls give it
RING_MARGIN = 1.2
BEFORE_FADING = 0.6  # on the strength, where lines also fade
LONG_WAVES = 6.0  # the nulls miss power at periods from about the length over this
WIDE = 3  # the octave, of periods about 16, from which the stripes' spectrum is nearly level
LEAN = 1.25  # that octave's prior power, over the last one's
RISE = 3.0  # and its greatest
LEVEL = 0.3  # the prior deviation from one wide octave to the next
WIDEST_RING = 7  # octaves
ENVELOPE = 40  # radii over which the rings' power is taken to be even
EVEN = 0.3  # and its least share of their mean
LONE_POWER = 15.0  # times the image's own power, from which a single narrow stripe goes
EXCESS = 15.0  # times the power that is expected, beyond which a wide one is the specimen's
FLAT_LAGS = 1, 2, 4, 8, 16  # of the differences that correct the stripes where the image is flat
FLAT_MARGIN = 250.0  # on the image's own power in those, as they are far from independent
SHADING = 24  # lines: what such a correction keeps under this blur is the image's shading
WALK = 1.3  # the rise of the spectrum over the wide octaves that shows rows to drift
DRIFT = 15.0, 15.0, 2500.0  # their contrast times its square, in the first rounds and the rest
STEEPEST = 3.0  # more of a rise counts for nothing, as a single interface gives it too
DRIFT_RISE = 2.0  # the least rise in an octave, once they do
WALL = 6.0  # a step of this many of the stripes' deviations is the specimen's,
WALL_CONTRAST = 0.3  # if it is also this share of the image's
WALL_REACH = 7  # lines each way, for its fringes
PEAK = 14.0  # times the median power around it: such a spectral peak is a lattice's
PEAK_WIDTH = 9  # terms over which it is averaged, as a strained lattice has no one pitch
PEAK_SIDE = 40  # terms for that median
PEAK_REACH = 6  # terms each way that stay with it
PHASES = 4  # bins to a voxel, for what oblique stripes have beyond the Nyquist frequency
FINEST = 1.2  # radians a voxel, from which those bins count
FINE_FLOOR = 0.1  # as `FLOOR`


# Stripes that fade
class Fading(NamedTuple):
    """How one kind of them is estimated."""

    steps: tuple[int, ...]
    """Of conjugate gradients, in each round."""
    noise: float
    """Times `FLOOR`."""
    ground: float = 1.2
    """The least power of the image, over that of independent differences."""
    gain: float = 0.8
    """On the contrast of their ridge."""
    rise: float = 1.4
    """The most that the ridge's power rises into the first wide octave."""
    octaves: int = 7
    """How many they span."""
    even: bool = False
    """Whether they have one amplitude everywhere."""
    strong: bool = False
    """Whether they are so far above the image that the weights would blur their ridge."""


CURTAINS = Fading((8, 6, 6, 8), 200.0, ground=0.5)
TRIAL = Fading((12,) * 4, 60.0)  # on one tile, for `SPECIMEN_SHARE`: it follows threads further
ARCS = Fading((5, 5, 5), 4.0, even=True)  # the noise was set by eye on real slices
# A pattern's streaks are strong and of every width. Set with ``benchmarks/destriping_patterns.py``.
STREAKS = Fading((12, 12, 12), 1000.0, ground=2.5, gain=1.1, rise=RISE, octaves=9, strong=True)
VOLUME_STREAKS = Fading((9, 9), 1000.0, rise=RISE, even=True, strong=True)
FADING_LAGS = 1, 2, 4, 8, 16
FADING_SLICE_LAGS = 1, 2
FADING_CELL = 4  # samples along, and twice that for stripes of more than `LONG`
LONG = 1024
FADING_HALO = 4, 96, 48  # voxels: through the slices, along and across
LENGTHS = 17, 24, 34, 48, 68, 96, 136, 192  # the correlation lengths that are tried, in voxels
FADING_PEAK = 10.0  # times the power around it: such a spectral peak is a lattice's
AROUND = 41  # terms across
WEDGE = 0.33  # radians about the ridge, within which the spectrum is fitted,
NEAR = 0.12  # or else this many radians a voxel
FADING_GATE = 1.0  # the least contrast of the ridge, in a fine octave
FADING_RISE = 0.85, 1.4  # the limits of its power from one wide octave to the next
PATCH = 24, 2  # voxels along and across, over which their local power is taken
UNIFORM = 0.3  # that power's least share of its mean,
STRONGEST = 6.0  # and its greatest
SHORTEST_ARC = 0.25  # pixels a sample: nearer the centre, arcs count for less. Set by eye.
