import pytest

from xpdispatch.backends.opencl.ops import linear_algebra


@pytest.fixture(autouse=True)
def own_launches(monkeypatch):
    """Send small products to the kernels under test, and not to the shared launch."""
    monkeypatch.setattr(linear_algebra, "_small_product", lambda *_: None)
