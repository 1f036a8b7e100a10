from . import soar as soar
from ._core.devices import device as device
from ._core.memory import memory as memory
from ._core.progress import progress as progress
from ._core.threadpool import threads as threads
from .errors import InputError as InputError
from .image import Image as Image
from .io import read as read
from .io import write as write

__version__: str
from . import datasets as datasets
from . import distances as distances
from ._load import load as load
from .distances import distance as distance
from .orientation.api import orient as orient
from .orientation.result import OrientationField as OrientationField
from .patterns.api import decompose as decompose
from .patterns.model import Decomposition as Decomposition
from .patterns.model import PatternModel as PatternModel
from .patterns.result import Pattern as Pattern
from .segmentation.api import segment as segment
from .segmentation.model import Segmentation as Segmentation
from .segmentation.model import SegmentationModel as SegmentationModel
from .spectral.bank import FilterBank as FilterBank
from .spectral.loggabor import Band as Band
from .stripes.api import destripe as destripe
from .stripes.result import Destriped as Destriped
