from . import soar as soar
from ._progress import progress as progress
from ._threads import threads as threads
from .errors import InputError as InputError
from .image import Image as Image
from .io import read as read
from .io import write as write

__version__: str
from .filters.bank import FilterBank as FilterBank
from .filters.gains import Band as Band
