"""A new operator gets every way of running by saying only what it does to a block."""

import dask.array as da
import numpy as np
import pytest

import unweave
from unweave import blocks
from unweave._core import devices
from unweave._core.arrays import namespace, to_host
from unweave._core.volume import Volume

VALUES = np.random.default_rng(0).normal(size=(70, 66, 130)).astype(np.float32)
SLOPES = np.stack([np.diff(VALUES, axis=a, append=VALUES.take([-1], a)) for a in range(3)])


class Gradient(blocks.Operator):
    """Forward differences: a vector at each voxel."""

    def outputs(self, volume):
        return [blocks.Output("float32", components=volume.ndim)]

    def halo(self, volume):
        return 1

    def bytes_per_voxel(self, volume):
        return 32

    def __call__(self, scan, block):
        xp, image = namespace(scan.data), scan.data[0, ...]
        lasts = (image[(*[slice(None)] * a, slice(-1, None))] for a in range(scan.ndim))
        return [xp.stack([xp.diff(image, axis=a, append=end) for a, end in enumerate(lasts)])]


@pytest.mark.parametrize("memory", [None, "4MB"])
def test_in_memory_whole_and_by_blocks(memory):
    with unweave.memory(memory):
        assert (len(blocks.plan(Gradient(), Volume.of(VALUES)).blocks) > 1) == bool(memory)
        (slopes,) = blocks.apply(Gradient(), Volume.of(VALUES))
    assert isinstance(slopes, np.ndarray) and np.array_equal(slopes, SLOPES)


def test_lazily():
    with unweave.memory("4MB"):
        (slopes,) = blocks.apply(Gradient(), Volume.of(da.from_array(VALUES, 50)))
    assert slopes.npartitions > 1 and np.array_equal(slopes.compute(), SLOPES)


@pytest.mark.parametrize("memory", [None, "4MB"])
def test_on_a_device(device, memory):
    there = devices.move(VALUES, device)
    with unweave.memory(memory), unweave.device(device):
        (slopes,) = blocks.apply(Gradient(), Volume.of(there))
        (lazy,) = blocks.apply(Gradient(), Volume.of(da.from_array(VALUES)))
    assert type(slopes) is type(there) and np.array_equal(to_host(slopes), SLOPES)
    assert np.array_equal(lazy.compute(), SLOPES)
