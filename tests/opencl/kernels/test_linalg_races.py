"""The GPU schedule of the factorisations, under Oclgrind's memory and race checks."""

PROGRAM = """
import numpy as np
import xpdispatch.opencl as xp
from tests.opencl import linalg_helpers as checks
from xpdispatch.backends.opencl.kernels.linalg import blocks as linalg_blocks
from xpdispatch.backends.opencl.kernels.linalg import householder as linalg_householder
from xpdispatch.backends.opencl.kernels.linalg import triangular as linalg_triangular

rng = np.random.default_rng(0)
checks.check_all(xp, rng, (2, 5, 3), "complex128")
checks.check_all(xp, rng, (6, 9), "float32")

# The simulator is slow, so small matrices are sent down the paths of large ones and of many.
linalg_triangular.DIRECT_ORDER = linalg_triangular.PANEL
linalg_householder.PANEL, linalg_householder.DIRECT_ELEMENTS = 4, 0
linalg_householder.SLAB_ROWS, linalg_householder.SLAB_ASPECT = 8, 2
linalg_blocks.MANY = 3
x = checks.definite(rng, (19, 19))
checks.check_solve(xp, x, x)
checks.check_cholesky(xp, x)
checks.check_qr(xp, checks.normal(rng, (27, 6)), ["reduced"])
checks.check_all(xp, rng, (3, 4, 3), "float32")
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(PROGRAM, "linalg/*")
