"""Work on a scan that is too large for memory: a sample to fit on, and blocks to apply to.

No other part imports Dask, and this one only when it has blocks to work on.
"""

from .graph import Output as Output
from .graph import Reduced as Reduced
from .graph import lazily as lazily
from .layout import Block as Block
from .layout import Box as Box
from .layout import Layout as Layout
from .layout import fits as fits
from .running import gather as gather
from .sampling import Sample as Sample
from .sampling import sample as sample
from .volume import Volume as Volume
