"""The tuned numbers of `decompose`.

Unless a section says otherwise, they were set on generated cases of other seeds than the accuracy
benchmark's, and then checked on photographs of weaves. A group's *share* is its power over that of
a stronger one. `Evidence` defines *contrast*, *variation* and *likeness*.
"""

import numpy as np

# The first lobes
FAINTEST = 0.003  # of the strongest part's power
MOST_LOBES = 14
SADDLE = 2.5  # a peak of directions stands this far above the pass to a higher one
FAR_SADDLE = 1.1  # or this far, if they lie well apart and the image only blurs them together
DIP = 3.0  # the same for a peak of radii
UNEVEN_RING = 3.0  # how far a ring may rise above its level before the rest is a peak of its own
FAR_APART = np.radians(22)  # between peaks of directions
SHADING = 0.01  # of the variance: less than this in under three cycles is what a trend left

# A ridge of streaks, set on photographs with added streaks
THIN_RIDGE = {2: np.radians(3), 3: np.radians(6)}  # at its finer scales, the ridge is no wider
RIDGE_OCTAVES = 1.3  # and the middle 80% of its power spans more than this
SHORT_WAVES, CLEAR_RIDGE = 16, 0.65  # cycles across the image, and of its power at such waves
STREAKED = 0.05  # of a ridge's power: streaks have more
STREAKS_SHARE, STREAKS_CONTRAST = 0.03, 2  # over grains, at least
FOREIGN = 5  # the contrast of streaks that cross a felt, and are no family of it

# Where a group lies
PLACE_SHARE, PLACE_LEAD = 0.3, 1.5  # a place of its own: so much of it leads the others so far
VARIED, OPPOSED = 0.35, -0.15  # the others' variation, and its own times the likeness
OVERLAP = 0.3  # the cosine between two maps of power that lie apart
EVEN = 0.45  # an envelope that varies by less than this is all over the image
CONFINED = 0.6  # and one that varies by more than this leaves a part of the image empty

# Harmonics and other scales of one pattern
DEEP = 20.0  # the dip between two scales that makes them two patterns in one place
NARROW = 1.3  # octaves: a wider scale is not told from its neighbour
PURE = 0.5  # the purity from which a peak can have harmonics
SLACK_BINS, SLACK_SHARE = 0.7, 0.015  # by which a harmonic may miss its frequency
KIN = 0.1  # the share from which another scale of its family counts
LOW_ORDER, FADING = 2.5, 6  # above that order, a harmonic's power times its order² is less

# A bump on another group
UNEVENNESS = {  # the contrast up to which the first is only an uneven part of the second
    ("planes", "planes"): 2.5,
    ("planes", "fibres"): 4.0,
    ("planes", "grains"): 2.5,
    ("fibres", "fibres"): 2.0,
    ("fibres", "planes"): 5.0,
    ("fibres", "grains"): 1.7,
}
HOSTED = 0.3  # of what lies under it: less than this in other groups, and it stands on noise
OFF_RING, OFF_RING_EASE = 0.3, 0.7  # the likeness of a sheet on a ring, and its factor
NO_LEAK, NO_LEAK_EASE = 0.3, 0.4  # the share of a ring under a sheet, and its factor
LEAKED = 10.0  # the contrast up to which a faint group is in the layer that it stands on

# Grains that are long one way
BROAD = np.radians(13)  # a lobe this wide at the grains' own wavelength has them for its core
NEAREST, FARTHEST = 0.9, 4.5  # the grains' wavelength over the lobe's
PATCHY, PATCHY_PLACE, OWN_PLACE = 0.5, 0.6, 0.45  # a variation, and shares that keep them apart

# Which groups are patterns
STRONG = {"planes": 0.15, "fibres": 0.15, "grains": 0.22}  # of the strongest one's power
FILLER = 2.4  # grains of less contrast only fill the gaps between other lobes
SHARP = 25.0  # the contrast at which a faint pattern all over the image still counts
VAST = 0.4  # of the image: a wavelength too long to tell one lobe from the next
LATTICE = 0.3  # the share under which a harmonic of other patterns is none
SEAMS = 0.5  # the likeness to the others' edges of a group that avoids them

# A faint group that lies elsewhere. The limits are looser where the others leave it room.
SLAB, ELSEWHERE_SHARE = 4, 0.02  # the aspect of a volume too thin for this, and the least share
ROOM_CONTRAST, GRAINS_CONTRAST, LOBE_CONTRAST = 1.8, 2, 3  # at least
ROOM_VARIATION, VARIATION = 0.48, 0.6  # at least
GRAINS_LIKENESS, LOBE_LIKENESS = 0.4, 0.22  # at most, to any stronger group
GRAINS_SEAMS, LOBE_SEAMS = 0.42, 0.3  # at most, to their edges

# Joining patterns that lie in one place
ALIKE = 0.55  # the correlation from which two envelopes are one pattern's
FLAT = 0.2  # an envelope that varies by less than this says nothing of where a pattern is
SKEW = np.radians(20)  # fibres whose axes differ by more are two families, even in one place
UNLINKED = 0.35  # the share in a place of its own that keeps a pattern apart

# Felts, set on generated felts and on a carbon felt
FELT_POWER = 0.25  # of all the power: less is what sheets leak
RING = np.radians(4)  # the width of one fibre's ring, at its finer scales
FAMILY_WIDTH = np.radians(7)  # and that of a family's
CONE = np.radians(18)  # a family's fibres lie this close to its axis
FAMILY = 0.06  # the least share of the fibres in that cone: an even spread puts 0.049 there
SEVERAL = 0.18  # and in those after the first, for them to account for the grains
THIN_STACK = 0.7  # of the shortest side: at a longer wavelength, the faces bend grains into rings
ON_FIBRES = 0.33  # the correlation of envelopes from which grains lie where the fibres do
DISSOLVED = 0.8  # of the grains' power: true grains leave more than this in an even spread of axes
FEWEST_GRAINS, MOST_GRAINS = 0.2, 8  # their power over the rings'
STRAYS = 0.4  # of the grains' power: sheets leave less than this in that spread

# A pattern's description
BAND_SHARE = 0.1  # of its best band's score: a pattern's bands have more
WAVE_PURITY, WAVE_SHARE = 0.8, 0.3  # of a peak that may give the wavelength
PLANAR, LINEAR = 0.7, 0.15  # the greatest and the least eigenvalue of some bands' directions
GRATING = 0.6  # the purity from which a peak gives the direction and the wavelength
