"""The tuned numbers of `segment`. Tones are in standard deviations of the image.

Those that give features their meaning are part of the stored format, and those of the pair features
part of the trained network, so they stand beside their code.
"""

# The levels of phases, set on generated rocks and on scans of rocks, composites and tissues
MOST_PHASES = 8
FEWEST, FEWEST_PEAK, FEWEST_FLAT = 12, 30, 3  # voxels of the sample: in a tail, and in a peak
FLAT_NOISE = 0.5  # of the noise: a lesser slope is flat
BLUR = 0.03  # of a histogram, over the range of its middle 90%
ZOOM, LEAST_RANGE = 3, 6  # that range is at most so many of a group's own, and at least noises
DEEP, EMPTY, SIGNIFICANT = 0.45, 0.9, 12  # a valley's depth: least, sure, and depth² × count
RAREST, GAP_OF_RAREST = 0.003, 0.55  # a peak of that share lies so far off; a larger one, less
TAIL, TAIL_NOISE = 6, 0.75  # a thin phase lies so many spreads off, each at least that much noise
RAREST_TAIL = 0.0005  # the share that must lie so far off
FRINGED_REACH = 0.7  # of that, for voids that a bright fringe bears out
FRINGE = 0.8  # of the gap to the other phases: a shorter tail is no phase
CLEAR = 0.3  # a phase is away from others' edges so often, where its neighbour is always
LINING = 0.05  # of its neighbour: the least that a fringe is
AS_FLAT, PILE = 0.5, 0.01  # or it is so flat beside its neighbour, that far from the values' ends
BULK = 0.9  # the share from which a group with no valley may yet be two phases
SKEWNESS, KURTOSIS, STEEPER = 0.25, 0.5, 0.3  # its departures from noise: the last in log slope²
QUIET = 0.22  # of that spread: noise whose removal leaves the slopes alone
BROAD_ALONE, BROAD, BROAD_TONES = 0.5, 2, 0.4  # and its spread: in noises, and beside others
FLAT_EDGES, PLATEAU = 0.1, 0.005  # the flat share of edges, and the image's share beyond that
SHARP = 0.105  # of their gap: the most RMS spread of the phases around a plateau
WIDE = 8  # times the noise: the least that gap is, as denoising smears thin phases
CLOSE = 1.2  # the factor within which evidence makes a close call
DISTINCT = 0.17  # of the gap to the next level: the median miss of phases that meet at edges
FLATTEST = 0.3  # the share of its voxels that give a phase its level
RARE, ROOM = 0.02, 2  # a share too small for quartiles; interquartile ranges kept clear of a peak
PLAY = 0.15  # of the gap between two peaks: how far their threshold may lie from the middle
RESTING, RIM_CONFIDENCE = 0.35, 0.3  # of the span of a phase's neighbours: its most local range
FRINGED, WIDEST_VOID = 0.4, 32  # the share of a void's edge with a bright fringe, and voxels
LEVELLED, MOST_NOISE = 1.25, 0.93  # grainy noise grows less from 2 voxels apart to 4, and is less
COARSEST_STEP = 0.1  # of the rounding that counts as noise
CLIPPED, CLIPPED_REACH = 0.03, 0.8  # values clipped at an end, and the tail that outnumbers them
DOUBT = 0.6  # the confidence under which a voxel at a boundary may belong to the other side
SHARED_NOISE, VOLUME_DENOISING = 0.6, 0.75  # the weights of noise two voxels apart, and in 3D
RIM_SLOPE = 0.2  # of the step between levels: the least slope to either side of a rim

# Textures, set on generated scenes while watching the mosaics of the accuracy benchmark
CLUSTERS = 20
DIRECTIONS = 14
CLUSTERED = 0.6  # the share of cells that is clustered, so that boundaries found no cluster
SMALLEST = 50  # cells, and twice that in a volume
MOST_SUPERPIXELS = 80
RIDGE = 0.03  # of each feature's variance
PULL = 8.0  # the logit that a class gains where all neighbours have it
SURE_MERGE = 3.5  # the log odds from which a region may join several others in one round
BATCH = 2.5  # other merges in a round are within this of the best one's log odds
SMALL_REGION, MOST_RISK = 0.1, 4  # the log odds that a small one costs: over its share, at most
CODE_WEIGHT = {2: 2.0, 3: 3.5}  # of the voxels' own codes, which a volume has more of to average
SMALLEST_PART = 30  # cells
SPECK = 0.05  # of an even share: a smaller region is none of the classes that are asked for
CLOSE_ODDS = 0.5  # the log odds within which a merge is a close call

# Clustered textures, set on micrographs of steels, coatings, crystals and tissues
REGION_WEIGHTS = 1.0, 0.8, 0.6, 0.35  # of energy and anisotropy by wavelength, of bands, of tones
SLOW_RIDGE = 0.3  # of the mean local variance
FURTHER_SLOW, FURTHER_SHARE = 2.6, 0.2  # the slowness of a further class, and over the first's
FINE_ENERGY, FINE_GAIN = 0.4, 4.0  # on the finest cells: the weight of energies, and of logits

# Texture or phase, set on both of those
LIKELY_TEXTURE, SURE_TEXTURE = 1.5, 4.0  # log odds of two textures; the second outweighs phases
SAME_MIX_TEXTURE = 2.0  # and so does this, if the regions have the same mix of phases
PLAIN = 0.1  # the variance of the tones in a region that may be one phase
SLOW, ANY_SLOW = {2: 4.8, 3: 10}, 2.4  # the slowness that shows regions, or any if K is given
ENERGY_CONTRAST = 0.3  # the RMS difference of their log energies
COARSE = 0.55  # the most of the tones' variance that may outlast pooling, if it is texture
SAME_MEANS = 0.02  # the variance of the regions' mean tones, under which their mix is the same
SPARSE = 1.6  # the proof of a tail from which it, too, explains where the image is rough
SAME_TONES, LATTICE = 0.1, 0.05  # in a lattice, the regions' tones differ less, and less outlasts

# Gain, set on slices of those three scans, and on generated rocks
SAME_MOMENTS = 0.02  # of the mean and the deviation: a lesser change needs no closer look
WANDER = 0.5  # of a peak's width: how far it moves between slices of one scan
SHARPEST = 0.01  # of the gap to the next: no peak is taken to stay stiller
COMMON = 0.05  # the share from which a phase counts in full
NOISE = 0.12  # by which the logarithm of the noise differs between slices
TAILS = 6  # degrees of freedom of Student's t, for a phase that the model does not have
PROOF = 10.0  # by which a gain must lower twice the negative log likelihood
SUPPORT, RASH = 0.06, 12  # with a second class so rare, a gain that renames a phase needs more
OFFSET = 2.0  # and an offset too, by this much more
REPEAT = 0.04  # of how far they moved: the misfit of peaks that are the model's own, rescaled
CLOSER = 0.05  # squared Hellinger distance, by which a gain must bring a histogram to the classes'
AGREED = 15  # times the misfit of textures: a change that is proved, however slight

# The specimen, set on generated cores and on scans of a sandstone, a concrete and a capillary
OUTERMOST = 0.03  # the share of the scan, farthest from its centre, that must be air
UNEVEN_AIR, ROUGH_AIR = 0.6, 1.5  # of the solid's contrast, and of its local deviation
BALL = 0.2  # of the specimen's width: the radius of the ball that cannot enter an open pore
LEAST_SPECIMEN, LEAST_AIR = 0.05, 0.003  # of the scan
FEWEST_PARTS = 8  # in a slice of it
THINNEST = 40  # voxels from its surface to its middle, unless it is round: less is a grain or fibre
ONE_PIECE, ROUND = 0.7, 0.85  # of the solid, and of a section that its largest disc covers
SURFACE = 0.85  # of the solid share of the whole, that must be reached just under the outline
WIDER_AIR = 3  # times the widest pores
WALL, GAP = 0.9, 0.6  # the solid share of a shell in a tube's wall, and just inside that

# Shading and flicker, set on generated scans, an alloy and a concrete
FLAT = 0.4  # the share of the nodes that are compared
DEGREE, STIFF = 4, 0.03  # of the polynomial, and the penalty on its terms beyond the second
NEAREST = 3  # voxels between the nearest pairs
AGREEING = 2.5  # times the median difference of the nearest pairs
GAINS = 1.08, 1.4  # by which more of the near pairs must agree, and more of the far ones
SLIGHT, SLIGHT_GAINS = (
    0.15,
    (1.01, 1.08),
)  # a field so small beside the image's deviation needs less
FEWEST_FOR_SLIGHT = 30000  # nodes: in fewer, such a field is chance
JUMP, SURE_JUMP = 0.02, 6  # of the contrast, and in standard errors
BLURRED_JUMPS = 0.25  # the correlation of successive moves from which they are structure
ALL_MOVE = 0.15  # of the bright phases' move, that the dark ones must make at a lone jump

# Scribbles, set on 16 of the labelled real images and on 10 Prague mosaics. A pair holds the
# values for thin classes and for regions.
COHESIVE = 0.35, 0.62  # the share of a class's surroundings, beyond chance, that is that class
TONES_MISS, TONE_WEIGHT = (0, 0.03), (2.5, 0.75)  # the seeds that tones misname, and their weight
REGIONS_TONE_WEIGHT = 0.2
BARRING, POTTS = (0.9, 1.6), (0.0, 2.0)  # of the log of a class's share nearby, and of that share
ABSENT = 0.02  # a share nearby that is as good as none
VOXEL_RIDGE = 0.01  # of a feature's variance, times one more than its blur
POOLED_RIDGE = 0.4, 0.6, 1.2  # the same for each pooling of cells
FAMILY_RIDGE = 1.0, 6.0, 1.0, 1.0, 0.25  # times this for each family of features
TRAINED_RIDGE = 0.4  # of that, once the sample is labelled too
TONE_PARTS, TONE_RIDGE = 3, 0.01  # the Gaussians of each class's tones
STRAY, STRAY_TONES = 0.15, 0.5  # a stray part: its most share, and distance to another class
STRAYS_MISS = 0.06  # strays are dropped if tones then misname less than this of the seeds
TRAINING_ROUNDS, SURE_SHARE, PSEUDO_LABELS = 2, 0.9, 700  # more rounds drift; points of a class
MERGED_COHESION, REGION_VOTE = 0.5, 2.5  # from which superpixels are merged, and their logit
AGREED_REGIONS = 0.6  # the share of the labels that those must bear out
SURE_MARGIN = 2.0  # the lead in logits at which confidence is 0.76
BY_TONE = 0.78  # the share of each class's labels that tones alone give, if it is a phase
REMIXED, MOVED = 0.15, 0.02  # the cost of other shares, and of leaving the moments' gain
GRAIN_PLAY, GRAIN = 0.7, 0.2  # of the log of the grain: what is free, and the cost of more
OTHER_EXPOSURE = 1.5, 0.003  # the misfit at the model's gain must be so many times that, and more
STROKE, STROKES_APART = 8, 6  # the blur of doubt in voxels, and so many of those between strokes
