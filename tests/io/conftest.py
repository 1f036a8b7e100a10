import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import unweave


@pytest.fixture
def here(tmp_path):
    """A folder with a space and accents in its name."""
    folder = tmp_path / "échantillon n° 1"
    folder.mkdir()
    return folder


@pytest.fixture
def volume():
    return np.random.default_rng(0).integers(1, 4000, (5, 6, 7)).astype(np.uint16)


@pytest.fixture
def oblique(volume):
    """A volume that is anisotropic, shifted, turned and mirrored."""
    rows = Rotation.from_euler("xyz", [10, 20, 30], degrees=True).as_matrix()
    return unweave.Image(
        volume, (2.5, 0.75, 0.5), "mm", origin=(-10, 20, 5), orientation=tuple(map(tuple, rows))
    )


@pytest.fixture
def refused():
    """Assert that reading gives one line that names the file and has each of some phrases."""

    def check(path, *phrases, **options):
        with pytest.raises(unweave.InputError) as caught:
            unweave.read(path, **options)
        message = str(caught.value)
        assert "\n" not in message
        assert path.name in message
        for phrase in phrases:
            assert phrase in message

    return check
