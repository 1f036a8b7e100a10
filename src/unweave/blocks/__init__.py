"""Work on a scan that is too large for memory: a sample to fit on, and blocks to apply to.

No other part imports Dask, and this one only when it has blocks to work on.
"""

from .graph import Output as Output
from .graph import Pending as Pending
from .graph import Reduced as Reduced
from .graph import lazily as lazily
from .graph import merged as merged
from .layout import Block as Block
from .layout import Box as Box
from .layout import Layout as Layout
from .layout import fits as fits
from .parts import Parts as Parts
from .probes import Probes as Probes
from .running import computed as computed
from .running import gather as gather
from .sampling import Sample as Sample
from .sampling import sample as sample
from .volume import Volume as Volume
