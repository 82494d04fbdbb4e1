"""Laplace's equation on a grid."""

from minisci._arguments import A, as_floats
from xpdispatch import get_namespace

# Red cells, then black ones: no cell is a neighbour of another of its colour.
_FIRST_CELLS = ((1, 1), (2, 2), (1, 2), (2, 1))


def relax(grid: A, sweeps: int) -> A:
    """Return a grid after some sweeps of Gauss-Seidel, which leave its border as it is.

    Each update is written as if in place. A backend may reuse the memory of a grid that nothing
    else holds, and the caller's is never changed.
    """
    xp = get_namespace(grid)
    grid = as_floats("grid", grid, 2)
    for _ in range(sweeps):
        for row, column in _FIRST_CELLS:
            up, rows, down = _neighbours(row, grid.shape[0])
            left, columns, right = _neighbours(column, grid.shape[1])
            around = grid[up, columns] + grid[down, columns] + grid[rows, left] + grid[rows, right]
            grid = xp.at(grid)[rows, columns].set(around / 4)
    return grid


def _neighbours(first: int, size: int) -> tuple[slice, slice, slice]:
    """Return every second inner index from `first`, between those before and those after."""
    return slice(first - 1, size - 2, 2), slice(first, size - 1, 2), slice(first + 1, size, 2)
