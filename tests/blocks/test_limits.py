"""A memory limit is kept or refused, and never changes the answer. Nor does a cluster hang."""

import threading
import time
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from weaves import halves, rock

import unweave
from unweave.blocks import running
from unweave.patterns import source
from unweave.segmentation import fit


def models(job, image):
    """What `job` fits under each limit that it accepts, in memory and lazily."""
    found, refused = [], 0
    for limit in (None, "200MB", "30MB", "20MB", "3MB"):
        for values in (image, da.from_array(image, 200)):
            try:
                with unweave.memory(limit):
                    found.append(job(values).model.to_stored())
            except unweave.InputError as error:
                assert str(error).startswith(f"{limit} of memory is too little")
                refused += 1
    assert refused and len(found) >= 6
    return found


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(("job", "make"), [(unweave.decompose, halves), (unweave.segment, rock)])
def test_the_fit_follows_from_the_input_alone(job, make, sampled, monkeypatch):
    monkeypatch.setattr(source, "_SAMPLE", {2: 1 << 18})
    monkeypatch.setattr(fit, "_SAMPLE", 1 << 17)
    first, *others = models(job, make((1100, 1000) if sampled else (370, 380)))
    for other in others:
        assert other.fields == first.fields
        for name, values in first.arrays.items():
            np.testing.assert_array_equal(other.arrays[name], values)


@pytest.mark.parametrize("shape", [(16, 20000), (2, 20000), (20000, 3), (2, 3, 20000)])
def test_a_long_thin_image_takes_memory_by_its_voxels(shape):
    image = np.sin(0.7 * np.indices(shape)[np.argmax(shape)])
    image += np.random.default_rng(0).normal(0, 0.5, shape)
    unweave.decompose(halves((32,) * len(shape))).residual()  # compiling is not counted
    tracemalloc.start()
    try:
        found = unweave.decompose(image)
        found.patterns[0].energy(), found.residual()
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()
    assert found.patterns[0].wavelength == pytest.approx(9, abs=0.1)


def test_a_cluster_without_workers_is_waited_for_aloud(monkeypatch):
    from distributed import Client, LocalCluster

    said = []
    monkeypatch.setattr(running, "_PATIENCE", 0.05)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    monkeypatch.setattr(running._log, "warning", lambda text, *values: said.append(text % values))
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster):

        def join():
            for _ in range(600):
                if said:
                    break
                time.sleep(0.05)
            cluster.scale(1)

        address = cluster.scheduler_address
        threading.Thread(target=join).start()
        result = unweave.segment(da.from_array(rock((96, 96))))
    assert result.n_classes == 2
    assert said[0] == f"Waiting for a worker to join {address}"
