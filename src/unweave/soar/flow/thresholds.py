"""The tuned numbers of `soar.motion` and `soar.strain`. Lengths are in voxels, unless it is said.

Those of piecewise motion were set one at a time on Middlebury's RubberWhale, Urban2 and Venus. The
others were set on generated speckle with known motion, on three micro-CT scans and an MRI scan
under known warps, and on a tensile test. A dictionary goes by the number of axes.
"""

from typing import NamedTuple

# Sizes, which bound the memory and the time
TILE = 1 << 21
OVERVIEW = {2: 1 << 22, 3: 1 << 21}
SMALL_OVERVIEW = 1 << 18  # below it, a smooth flow is started at full size
CELL, MOST_CELLS = 4, 1 << 20
SHORTEST_BINNED = 32  # a shorter axis is binned last
PIECEWISE_HALO = {2: 48, 3: 24}

# The search for a start
SEARCH_VOXELS = {2: 30_000, 3: 100_000}
PATCH, PATCHES = {2: 15, 3: 7}, {2: 96, 3: 64}  # their side, and their number
TURN = {2: 15, 3: 20}  # degrees between trials: half of it moves a patch's edge by under a voxel
SLACK, MOST_STRETCH = 1.5, 0.3  # how far off a match may be, and how much more with distance
QUORUM, LANDSLIDE = 5, 0.4  # the votes that count at all, and the share that ends the search
RADIUS, TOP_SIDE = (2, 32), 10  # the pyramid's reach: on a smaller top, light passes for motion
SETTLED, LOST = 0.85, 0.5  # the share that matches, below which a move and a turn are looked for
BETTER = 1.05  # how many more voxels a later start must match


class MotionPrior(NamedTuple):
    """What the pyramid assumes of the motion. Lengths are in voxels of the level at work."""

    steps: bool  # whether it may jump; if not, only its departure from its own blur is penalised
    stiffness: float  # the weight of smoothness at full size
    easing: float  # the factor on that weight at half size, and again at a quarter
    denoise: float  # the blur of the ranks at full size
    lighting: float  # the blur that is taken off each coarse level
    softness: float  # see `linearise`
    mismatch: float  # the mean squared difference of signs at which a voxel's weight halves
    warps: tuple[int, int]  # the steps at full size, and at each coarser level
    sweeps: int


PRIORS = {
    "piecewise": MotionPrior(
        steps=True,
        stiffness=2.0,
        easing=0.75,
        denoise=0.4,
        lighting=1.0,
        softness=4.0,
        mismatch=0.045,
        warps=(3, 6),
        sweeps=20,
    ),
    "smooth": MotionPrior(
        steps=False,
        stiffness=0.35,
        easing=0.25,
        denoise=0.6,
        lighting=2.0,
        softness=1.0,
        mismatch=0.1,
        warps=(3, 8),
        sweeps=20,
    ),
}
EDGE = 0.1  # the step of rank across which a link halves
LINEAR_FROM = 0.0125  # the step of flow beyond which its penalty is linear
TREND = 5.0  # the blur from which a smooth flow's departure is penalised

# The weighted median near jumps
MEDIAN_EVERY = 3  # warps
MEDIAN_REACH, MEDIAN_STRIDE = {2: 2, 3: 1}, 4  # the neighbours to each side, and their distance
BENT = 0.1  # the flow's departure from its blur at which it is taken
LIKENESS = 0.06  # the difference of rank at which a neighbour's weight halves
HIDDEN, SQUEEZE = 0.1, 0.3  # the mismatch, and the flow's convergence, that mark a covered voxel

# The correlation of two aligned frames
CLIP_PERCENT, CLIP_SPANS = 0.1, 3.0  # grey values are clipped so many ranges beyond that percentile
BORDER = 1.5  # nearer to the edge of what is known, a spline is not trusted
DENOISE, LIGHTING = (0.6, 1.2), 3.0  # the detail lies between these blurs: the second if noisy
NOISY = 0.3  # the power of the frames' difference over that of their sum, in their gradients
TONE_KNOTS, TONE_GAIN = 48, 0.7  # a tone curve is used if it leaves that share of the mismatch
GAIN_WINDOW = 24.0
NOISE_WINDOW = 5.0
LEAST_MISMATCH = 0.002  # added to 1 less the correlation, so that no cell's weight is unbounded
OWN_SIGNAL = 0.2, 0.5  # the share of its gradients from which a cell counts, and counts in full
LEAST_SIGNAL = 0.4  # a step is lengthened for noise by at most its inverse
EVENING = 0.3  # of the mean power: a cell with more counts no more in a correlation

# Confidence. Each pair is where it leaves 0 and where it reaches 1, or the other way round.
MATCH_WINDOW, CLOSE = {2: 5.0, 3: 3.0}, 0.4  # in grains of the texture; the share that is close by
CHANCE = {2: (0.35, 0.6), 3: (0.22, 0.45)}  # of the correlation: unrelated frames stay below
OVERFIT, FREE = 0.35, 0.6  # the correlation that a flow can make up, if it bends by so many voxels
FILLED = 0.6  # the share of a window below which more is asked of it
STEADY, STIFF = 2.5, 1.5  # the blur of a flow that is judged; in cells, that which it bends from
SLOPE_CHANCE = {2: 0.25, 3: 0.15}  # the correlation of gradients that counts for nothing
APERTURE = 0.0, 0.05  # the texture in the worst direction, over that in the best
ROUGH = 0.06, 0.15  # the flow's departure from its blur, in cells: beyond, it jumps

# The refinement. Windows are in cells.
TOLERANCE, GROWTH, PASSES = 0.004, 1.002, 10  # it ends when the flow and what matches stand still
NARROWEST, WINDOW_RATIO = 0.8, 1.5
NARROW = 3.0  # if a narrower window adds nothing, the rest are not tried
NODE_SPACING, SCORE_WINDOW = 0.75, 1.5  # in windows, and in nodes
DAMPING, RIDGE = 0.02, 1e-4  # the precision of "no further move": absolute, and of a window's own
LOCALLY, OVERALL = 4.5, 1.5  # the score, over that of noise, from which a window's fit is kept
STALLED = 0.7  # it also ends when a pass changes the flow by this share of what the last one did
LEAST_BODY = 0.05  # the share of a mask from which a piece of it is followed on its own
BURIED = 0.85  # if less than this share of what matched in the overviews does, the start counts
START_ERROR = 0.5  # in bins, of a start that matched there or was carried from frame to frame

# Whether the flow jumps
JUMP, JUMP_OVER_MEDIAN = 0.6, 8.0  # the second difference that is one
LEAST_JUMP = 8  # cells that hang together
SCENE, SCENE_REACH = 0.45, 7  # the share of cells, within so many of a jump, that makes a scene
LEAST_SCENE = 4096  # cells: in fewer, one patch that went astray could pass for a scene
APART, CLEARLY = 0.25, 0.5  # a piecewise flow is kept if so far off, with that share of mismatch
POOR = 0.2  # 1 less the correlation, from which a smooth flow fails in a cell

# Strain
STRAIN_SAMPLE = 1 << 19
STRAIN_WINDOWS = {2: (1.0, 40.0), 3: (1.0, 12.0)}  # the narrowest and the widest
STRAIN_NOISE = 3.0  # detail of a flow that has gone by this window is noise
STRAIN_FALL = 0.9  # from one window to the next, the change that noise makes falls below this
STRAIN_ROUNDING = 1e-5  # a smaller change is none
