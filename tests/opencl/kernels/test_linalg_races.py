"""The GPU schedule of the factorisations, under Oclgrind's memory and race checks."""

PROGRAM = """
import numpy as np
import xpdispatch.opencl as xp
from tests.opencl import linalg_helpers as checks
from xpdispatch.backends.opencl.kernels.linalg import blocks as linalg_blocks
from xpdispatch.backends.opencl.kernels.linalg import householder as linalg_householder

rng = np.random.default_rng(0)
checks.check_all(xp, rng, (2, 5, 3), "complex128")
checks.check_all(xp, rng, (6, 9), "float32")

# The simulator is slow, so small matrices are sent down the paths of large ones and of many.
linalg_householder._is_tiled = lambda x: False
linalg_householder.PANEL, linalg_householder.DIRECT_ELEMENTS = 4, 0
linalg_householder.SLAB_ROWS, linalg_householder.SLAB_ASPECT = 8, 2
linalg_blocks.MANY = 3
x = checks.definite(rng, (19, 19))
checks.check_solve(xp, x, x)
checks.check_cholesky(xp, x)
xp.linalg.solve_triangular(xp.asarray(x), xp.asarray(x), check_finite=False)
linalg_blocks.SPREAD_ORDER = 1
checks.check_qr(xp, checks.normal(rng, (7, 5), "complex128"), ["reduced"])
checks.check_qr(xp, checks.normal(rng, (27, 6)), ["reduced"])
checks.check_all(xp, rng, (3, 4, 3), "float32")
"""

TILED_PROGRAM = """
import os
import numpy as np
from tests.opencl import linalg_helpers as checks
from xpdispatch.backends.opencl.kernels.linalg import householder, triangular
from xpdispatch.backends.opencl.kernels.linalg.tiled import qr, tiles
from xpdispatch.backends.opencl.kernels.linalg.tiled import triangular as tiled

# Oclgrind 21.10 cannot run what inlining leaves of a function that returns a struct.
os.environ["OCLGRIND_BUILD_OPTIONS"] = "-Dalways_inline=noinline"

# Small tiles, and few rows for a group, give small matrices every level.
triangular.DIRECT_ORDER = triangular.SMALL_TRIANGLE = householder.DIRECT_ELEMENTS = 0
tiles.ORDERS, tiles.ENTRANTS[4], tiles.DEPTHS[4] = (8,), 1, 12
tiled.CHOLESKY_BLOCK = tiled.LU_BLOCK = tiled.SUBSTITUTION_BLOCK = qr.BLOCK = 24
rng = np.random.default_rng(0)
checks.check_solve(xp, checks.conditioned(rng, (2, 35, 35)), checks.normal(rng, (35, 9)))
checks.check_cholesky(xp, checks.definite(rng, (2, 27, 27)))
checks.check_qr(xp, checks.normal(rng, (2, 70, 11)), ["reduced"])
checks.check_qr(xp, checks.normal(rng, (13, 18)), ["reduced"])

tiles.DEPTHS[16] = 12
x = checks.definite(rng, (19, 19), "complex128")
checks.check_solve(xp, x, x[:, :3])
checks.check_cholesky(xp, x[:11, :11])
checks.check_qr(xp, checks.normal(rng, (37, 9), "complex128"), ["reduced"])
"""


def test_tiles_have_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(TILED_PROGRAM, "linalg/tiled/*")


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(PROGRAM, "linalg/*")
