import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from safetensors.numpy import save

import descant
from descant.runtime import locks
from descant.runtime.storage import locate, names_in, remove, write_bytes
from descant.runtime.tensor_files import TensorFile


@given(
    arrays.arrays("u1", arrays.array_shapes()), st.sampled_from(["?", "u1", "i2", "i8", "f2", "f4"]), st.integers(0, 9)
)
def test_a_range_of_a_tensor_file_is_that_slice(tmp_path_factory, values, dtype, start):
    array = values.astype(dtype)
    path = tmp_path_factory.getbasetemp() / "ranges.safetensors"
    write_bytes(path, save({"before": np.arange(3), "it": array}))
    np.testing.assert_array_equal(TensorFile(path).read(["it"], slice(start, start + 2))[0], array[start : start + 2])


def test_names_on_s3_are_not_patterns(bucket):
    for name in ("take [1]*/a?#.txt", "take 1/a.txt", "take [1]* too/a.txt"):
        write_bytes(locate(f"{bucket}/names/{name}"), name.encode())
    assert locate(f"{bucket}/names/take [1]*/a?#.txt").read_bytes() == b"take [1]*/a?#.txt"
    remove(locate(f"{bucket}/names/take [1]*"))
    assert names_in(locate(f"{bucket}/names")) == ["take 1", "take [1]* too"]


def test_a_folder_on_s3_that_empties_while_it_is_listed_holds_nothing(bucket, monkeypatch):
    folder = locate(f"{bucket}/emptying")
    write_bytes(folder / "last", b"x")
    real = folder.fs.isdir

    def isdir(path):
        if found := real(path):
            folder.fs.rm_file((folder / "last").path)
        return found

    monkeypatch.setattr(folder.fs, "isdir", isdir)
    assert names_in(folder) == []


def test_a_folder_on_s3_is_held_only_while_its_holder_lives(bucket, monkeypatch):
    monkeypatch.setattr(locks, "_BEAT_S", 0.3)
    folder = locate(f"{bucket}/held")
    write_bytes(folder / ".lock", b"left by a killed driver")
    with locks.exclusive(folder), pytest.raises(descant.DescantError, match="Another process"), locks.exclusive(folder):
        pass
    assert not names_in(folder)


def test_another_scheme_is_refused():
    with pytest.raises(descant.DescantError, match="neither a folder nor an s3:// URL"):
        locate("gs://bucket/models")
