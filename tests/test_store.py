import hashlib
import json
import pickle
import tracemalloc

import numpy as np
import pytest

from unweave import InputError
from unweave._core import store


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "modèle one.anything"
    store.save(path, "bank", 2, {"name": "µ", "sizes": [1, 2.5]}, {"w": np.arange(6.0)})
    return path


def forge(path, header):
    body = b"unweave model\n" + header + b"\n"
    path.write_bytes(body + hashlib.sha256(body).digest())


def test_round_trip_at_exactly_the_path(tmp_path):
    arrays = {
        "fortran": np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
        "scalar": np.float32(3),
        "empty": np.zeros((0, 4)),
        "flags": np.array([True, False]),
    }
    store.save(tmp_path / "model", "bank", 1, {"a": None}, arrays)
    stored = store.load(tmp_path / "model")
    assert [p.name for p in tmp_path.iterdir()] == ["model"]
    assert (stored.kind, stored.version, stored.fields) == ("bank", 1, {"a": None})
    for name, array in arrays.items():
        assert np.array_equal(stored.arrays[name], array)
        assert stored.arrays[name].dtype == array.dtype.newbyteorder("=")


def test_every_cut_and_every_changed_byte_is_refused(path):
    whole = path.read_bytes()
    cut = [whole[:n] for n in range(len(whole))]
    changed = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(len(whole))]
    for damaged in [*cut, *changed, whole + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(InputError):
            store.load(path)


@pytest.mark.parametrize(
    "layout", [["w", "<f8", [10**6] * 3], ["w", "|O", [0]], ["w", "<f8", [-1, 0]], "w"]
)
def test_a_false_header_is_refused_in_little_memory(path, layout):
    forge(path, json.dumps({"kind": "k", "version": 1, "fields": {}, "arrays": [layout]}).encode())
    tracemalloc.start()
    with pytest.raises(InputError, match="cut off or altered"):
        store.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


def test_endless_nesting_is_refused(path):
    forge(path, b"[" * 100_000)
    with pytest.raises(InputError):
        store.load(path)


def test_other_files_are_refused(path):
    path.write_bytes(pickle.dumps({"kind": "bank"}))
    with pytest.raises(InputError, match="not an unweave model"):
        store.load(path)
    for other in (path.parent, path.parent / "missing"):
        with pytest.raises(InputError, match="cannot read"):
            store.load(other)


def test_require(path):
    stored = store.load(path)
    assert stored.require("bank", 2) is stored.require("bank", 3) is stored
    with pytest.raises(InputError, match="a bank model, but a codebook model"):
        stored.require("codebook", 2)
    with pytest.raises(InputError, match="upgrade"):
        stored.require("bank", 1)


def test_a_failed_save_keeps_the_earlier_model(path):
    with pytest.raises(TypeError):
        store.save(path, "bank", 3, {}, {"w": np.array([object()])})
    assert store.load(path).version == 2


def test_any_bit_of_the_header_changed_is_one_error(tmp_path):
    store.save(
        path := tmp_path / "model", "kind", 1, {"a": 1}, {"x": np.ones(3), "n": np.eye(2) > 0}
    )
    whole = path.read_bytes()
    for place in range(whole.index(b"]]]}") + 5):
        for bit in range(8):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])
            with pytest.raises(InputError, match=r"altered|not an unweave model"):
                store.load(path)
