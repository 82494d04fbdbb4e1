"""What release 0.1 wrote still opens. Its array pickle is in `test_pickle.py`."""

import pickle
from types import SimpleNamespace

import pytest

import xpdispatch
from xpdispatch.backends.opencl.runtime import tuning

# `default_rng(5)` after `random(3)`, on each backend.
GENERATOR = b"\x80\x03cxpdispatch.ops.decompositions.random.generator\n_restored\nK\x05%b\x86R."
DRAWS_SO_FAR = {
    "opencl": (
        b"cxpdispatch.backends.opencl.pickled\nload\n(K\x02X\x03\x00\x00\x00<i8)K\x00"
        b"X\x03\x00\x00\x00cpuC\x08\x01\x00\x00\x00\x00\x00\x00\x00tR"
    ),
    "numpy": (
        b"cnumpy._core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85C\x01b\x87R(K\x01)"
        b"cnumpy\ndtype\nX\x02\x00\x00\x00i8\x89\x88\x87R(K\x03X\x01\x00\x00\x00<NNN"
        b"J\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89C\x08\x01\x00\x00\x00\x00\x00\x00\x00tb"
    ),
}

TUNING_FILE = b"""\
{
  "devices": {
    "A vendor: A card": {
      "cpu matmul 32": {
        "depth_bytes": 1024,
        "rows": 4,
        "scratch_kib": 400,
        "vectors": 1
      },
      "gpu matmul 32": {
        "columns": 4,
        "depth": 8,
        "rows": 4,
        "tile_m": 32,
        "tile_n": 64
      }
    }
  },
  "format": 1
}
"""


@pytest.mark.parametrize("backend", DRAWS_SO_FAR)
def test_a_generator_goes_on_with_the_same_numbers(backend):
    draw = pickle.loads(GENERATOR % DRAWS_SO_FAR[backend]).integers(1000, size=4)
    assert xpdispatch.get_namespace(draw) is xpdispatch.get_namespace(backend=backend)
    assert draw.tolist() == [327, 710, 938, 583]


def test_the_tuning_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_CACHE_DIR", str(tmp_path))
    tuning.write_private(tmp_path / "opencl" / "tuning.json", TUNING_FILE)
    assert tuning.saved_choices(SimpleNamespace(platform="A vendor", name="A card")) == {
        "cpu matmul 32": {"rows": 4, "vectors": 1, "depth_bytes": 1024, "scratch_kib": 400},
        "gpu matmul 32": {"tile_m": 32, "tile_n": 64, "depth": 8, "rows": 4, "columns": 4},
    }
