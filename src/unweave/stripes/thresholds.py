"""The destriper's tuned numbers.

Unless a note says otherwise, each was set for the best mean gain on the development images of
``benchmarks/destriping.py``, and the gates so that its clean images pass none.
"""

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
FLOOR = 0.03  # the least local variance, over the image's typical one

# Stripes of full length
ROUNDS = 5
CELLS = 32  # into which their length is cut for the nulls
NULLS = range(3, 11)  # half waves along that length; a volume takes every other
MARGIN = 1.5  # on the image's own power, as the nulls give it
LONG_WAVES = 6.0  # the nulls miss the power of waves longer than the length over this
WIDE = 3  # the octave, of periods about 16, from which the stripes' spectrum may not rise
LEVEL = 0.3  # the prior deviation of that spectrum from one wide octave to the next
DRIFT = 20.0  # the contrast at which rows are seen to wander
WALL = 6.0  # a step of this many of the stripes' deviations is the specimen's
PEAK = 25.0  # and so is a spectral peak of this many times the power around it
PHASES = 4  # bins to a voxel, for what oblique stripes have beyond the Nyquist frequency

# Stripes that fade
FADING_ROUNDS = 3
FADING_LAGS = 1, 2, 4, 8
FADING_CELL = 4  # samples along; twice that for stripes of over `LONG` samples
LONG = 1024
LENGTHS = 12, 17, 24, 34, 48, 68, 96, 136, 192  # the correlation lengths that are tried
FADING_GATE = 1.0  # the least contrast of a fine octave
FADING_GAIN = 1.0
FADING_RISE = 1.0
FADING_WIDEST = 5  # octaves
FADING_HALO = 4, 96, 32  # voxels: through the slices, along and across
STEPS = 8  # of conjugate gradients

# Defective lines
STUCK = 0.05  # of its neighbours' change along them
ERRATIC = 5.0
LONE = 6.0  # times the deviation of the lines around it

# Light
DARK = 0.005  # of the mean, added before the logarithm
CLIPPED = 0.002  # an extreme value that has this share of the voxels is saturation
MULTIPLIES = 0.0

# Search
TILE = 512
REACH = 1 / 12  # of a tile: how far from its middle faint rings are looked for
WHOLE_GATE = 2.5
FADING_EVIDENCE = 2.5
LONE_POWER = 6.0
WALK = 0.3
WALL_CONTRAST = 0.3
GROUND = 1.0
WEDGE = 0.4
NEAR = 0.15
DOUBT = 1.0
FINE_FLOOR = 0.1
SETTLED = 0.002
FINEST = 1.2
DETAIL = 2.0
HALF_BAND = 0.7
UPRIGHT = 0.05
USUAL_STACK = 2.0
CERTAIN = 4.0
TAME = 30
TAME = 0.05
FORETOLD = 6
OFFSET_LEAD = 2.0
GAIN_LEAD = 1.5
WALK = 1.8
SEGMENT = 96
REMAINS = 1.3
SHORTEST_RING = 120
FADING_EVIDENCE = 2.0
WHOLE_GATE = 2.3
BRIGHTNESS = 5, 12
GAIN_LEAD = -1.5, 2
OFFSET_LEAD = 2.5
FINE = 0.75
LATTICE = 0.5
LATTICE_GATE = 2.5
REMAINS = 1.5
WHOLE_GATE = 2.4
WIDEST_RING = 6
NEARBY = 1.0
RING_MARGIN = 1.5
DRIFT_RISE = 2
LEAN = 1.0
RISE = 3
EXCESS = 10
ENVELOPE = 40
EVEN = 0.3
WALK = 1.3
DRIFT = 500
EXACT = 6
PATCH = 24, 4
UNIFORM = 0.5
SPARSE = 0.5
BUSY = 0.2
SPARSE = 1.0
UNIFORM = 0.3
SHORTEST_ARC = 0.8
ARC_FALL = 1.0
FADING_NOISE = 3
WALL_REACH = 7
PEAK = 55
DRIFT = 15, 15, 700
UPRIGHT = 0.15
STEPS = 10
FADING_RISE = 1.4
GROUND = 2
NEAR = 0.12
WEDGE = 0.33
STRONGEST = 6
FADING_FALL = 0.25
FADING_NOISE = 10
FADING_GAIN = 0.7
DRIFT = 15, 15, 1000
WIDEST_RING = 7
RING_MARGIN = 1.2
FADING_RISE=0.3,1.4
SETTLED=0.0003
LONE_POWER=15
LEAN=1.25
EXCESS=15
FADING_WIDEST=7
FADING_ROUNDS=4
STEPS=16
GROUND=1
FADING_NOISE=20
FADING_GAIN=0.8
LENGTHS=17,24,34,48,68,96,136,192
LEAST_GROUND=0.5
COARSE_EVIDENCE=8
LEAST_GROUND=1.2
FADING_RISE=0.5,1.4
FADING_FALL=0.5
FADING_GAIN=0.7
SHORT_SEGMENT=32
FINE_GATE=2.0
COARSE_GATE=8
STUCK=0.002
WHOLE_GATE=2.3
