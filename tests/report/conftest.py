import numpy as np
import pytest
from scipy import ndimage
from weaves import halves, rock

import unweave
from unweave import cli


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """The report of each job, by its name. Their inputs and maps lie beside them."""
    root = tmp_path_factory.mktemp("reports")
    random = np.random.default_rng(0)
    speckle = ndimage.gaussian_filter(random.normal(size=(96, 128)), 1.5).astype(np.float32)
    inputs = {
        "decompose": halves((24, 48, 64)),
        "segment": (100 * rock((96, 128))).astype(np.uint16),
        "orient": halves((96, 128)),
        "destripe": speckle + random.normal(0, 0.2, 128).astype(np.float32),
        "soar learn": speckle,
        "soar motion": speckle,
    }
    unweave.write(later := root / "later.tif", unweave.Image(np.roll(speckle, 3, 1), 0.5, "um"))
    found = {}
    for job, values in inputs.items():
        unweave.write(path := root / f"{job}.tif", unweave.Image(values, 0.5, "um"))
        paths = [path, later] if job == "soar motion" else [path]
        assert cli.run([*job.split(), *map(str, paths), "-o", str(root / job)]) == 0
        found[job] = root / job / "report.html"
    return found
