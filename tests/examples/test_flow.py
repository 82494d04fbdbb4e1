import flow
import numpy as np
from PIL import Image

import xpdispatch


def test_the_flow_is_that_of_the_same_code_on_numpy(monkeypatch, tmp_path):
    with xpdispatch.fallback("error"):
        with xpdispatch.profile() as counts:
            got = flow.simulate(40, 12)
        flow.draw(*got, tmp_path / "wake.png")
    assert counts.downloads == 0
    monkeypatch.setattr(flow, "np", np)
    want = flow.simulate(40, 12)
    flow.draw(*want, tmp_path / "numpy.png")
    for ours, numpys in zip(got, want):
        np.testing.assert_allclose(np.asarray(ours), numpys, atol=1e-5, strict=True)
    assert np.hypot(*want[:2]).max() > 1.1 * flow.INFLOW
    ours, numpys = (np.array(Image.open(tmp_path / n), float) for n in ("wake.png", "numpy.png"))
    assert np.abs(ours - numpys).mean() < 0.1
