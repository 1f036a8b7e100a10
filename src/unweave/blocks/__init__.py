"""Work on a scan of any size: a sample to fit on, and blocks to apply an operator to.

No other part imports Dask, and this one only when it has blocks to work on.
"""

from .graph import Output, Pending, Reduced, map_blocks, reduce_blocks
from .layout import Block, Layout
from .operator import Operator, Stencil, apply, fits, is_one_block, plan, reduce
from .probes import Probes
from .sampling import Sample, sample
