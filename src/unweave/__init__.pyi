from . import soar as soar
from ._device import device as device
from ._memory import memory as memory
from ._progress import progress as progress
from ._threads import threads as threads
from .errors import InputError as InputError
from .image import Image as Image
from .io import read as read
from .io import write as write

__version__: str
from . import datasets as datasets
from . import distances as distances
from .distances import distance as distance
from .filters.bank import FilterBank as FilterBank
from .filters.gains import Band as Band
from .jobs.decompose import decompose as decompose
from .jobs.load import load as load
from .jobs.pattern_model import PatternModel as PatternModel
from .jobs.patterns import Decomposition as Decomposition
from .jobs.patterns import Pattern as Pattern
from .jobs.segment import segment as segment
from .jobs.segment_model import SegmentationModel as SegmentationModel
from .jobs.segment_result import Segmentation as Segmentation
