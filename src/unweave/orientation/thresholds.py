"""The tuned numbers of `orient`.

Lengths are in voxels for a sharp image, and grow with its `scale`. The numbers were set by a
coordinate search on generated fibres, sheets, rings and crossings with known directions.
"""

from typing import NamedTuple

SIGMAS = 0.7, 1.4, 2.8, 5.6  # of the gradients
SAMPLING = 0.7  # a Gaussian's least deviation, in steps of the lattice that its result is kept on
WINDOW_CUT = 2.5  # the deviations at which a window ends
BORDER = 1.5  # in deviations: nearer to the image's border, a gradient counts for less
COHESION = 0.5  # the least share of a mask's voxels whose neighbour is inside too
FLAT = 1e-10  # squared gradient of the range of the values: below it lies rounding error

# What is fitted to a sample
SAMPLE = {2: 1 << 18, 3: 1 << 20}  # voxels
TILES = 4
DISORDER_WINDOW = 2.0  # over the scale of the gradients whose disorder is measured
SHARP = {2: 3.0, 3: 0.85}  # the blur of an image for which the lengths here hold
CROWDING = 0.5  # the power of the finest scale's disorder over the third's that holds a zoom back
MOST_ZOOM = {2: 16.0, 3: 3.0}  # a block's halo grows with it
THREE_SCALES = 1.45  # the zoom from which a volume does without the coarsest scale, for its halo
EDGE, EDGE_QUANTILE = 1.3, 0.9  # an edge is so many times as steep as that quantile of gradients
EDGE_DISORDER, EDGE_REST = 0.7, 0.1  # hiding edges must so cut disorder, and leave so much energy

LEAST_WINDOW = 1.0
PAIRED = 2  # the first round of averaging in which opposite neighbours count only together


class Tuning(NamedTuple):
    """How the structure tensors of all scales become one."""

    window: float  # the integration scale over the gradient's
    sparse: float  # the tensors are kept on the lattice of so many windows, if that is coarser
    power: float  # of a scale's anisotropy, in its weight
    floor: float  # added to the eigenvalues of a tensor of trace 1, to bound that anisotropy
    contrast: float  # the power of a scale's energy that its weighted tensor keeps
    coarse: float  # the power of the scale by which the weight falls
    presence: float  # power of the share of the window's energy that lies at its centre
    blend: float  # the blur of the sum
    kept: float  # the power of its trace that the sum keeps
    steps: tuple[float, ...]  # to the neighbours, in each round of averaging
    tolerances: tuple[float, ...]  # the misfit at which a neighbour counts a quarter
    neighbours: tuple[tuple[int, ...], ...]  # across a cube's faces (1), edges (2) or corners (3)


PLANE = Tuning(
    window=2.1,
    sparse=0.0,
    power=2.9,
    floor=0.007,
    contrast=0.2,
    coarse=1.5,
    presence=4.0,
    blend=0.6,
    kept=0.15,
    steps=(1.8, 3.3, 7.0),
    tolerances=(0.43, 0.27, 0.04),
    neighbours=((1,), (2,), (1,)),
)
VOLUME = Tuning(
    window=1.1,
    sparse=1.41,
    power=1.5,
    floor=0.003,
    contrast=0.65,
    coarse=2.6,
    presence=0.0,
    blend=1.0,
    kept=0.6,
    steps=(2.7, 2.3, 4.0),
    tolerances=(0.49, 0.29, 0.17),
    neighbours=((1,), (3,), (2,)),
)
CROSSING = Tuning(
    window=4.0,
    sparse=0.0,
    power=3.0,
    floor=0.003,
    contrast=0.5,
    coarse=2.0,
    presence=4.0,
    blend=1.2,
    kept=0.3,
    steps=(1.5, 3.0, 6.0),
    tolerances=(0.25, 0.175, 0.12),
    neighbours=((1, 2),) * 3,
)

# Two families cross where all three hold
LEAST_ANGLE = 24.0  # degrees between them
ABOVE_NOISE = 2.0  # the second eigenvalue over the third
BALANCE = 0.2  # the weaker family's energy over the stronger's

# The windows of the other maps: so many times a gradient's scale, and so much more
COHERENCE_WINDOW = 1.5, 1.5
WAVE_WINDOW = 2.2, 5.0
WAVE_POWER = 2.0  # of a scale's oriented energy, in its weight

# The period, where it is not the mean wavelength. These two take effect in full at twice the value.
OTHER_PERIOD = 0.09  # octaves between them
REPEATS = 0.012  # the share of the energy that repeats
EARLIER_PEAK = 4.0  # what a peak at a shorter lag takes from one, over its own height
SHORTEST_PERIOD = 5.0  # over the scale at which it is looked for
NORMAL_WINDOW = 1.5  # the same, of the normal that it is looked for along

# Which voxels count as fibres
RIDGE, SURROUNDINGS = 1.0, 11.2  # the blur of their values, and of those that they are held against
DARK = 1.0  # the skewness from which fibres are taken to be the darker phase
FIBRE_HEIGHT = 0.2, 0.55  # of the typical fibre's: where the weight leaves 0, and reaches 1
