"""The wake of a cylinder, by the lattice Boltzmann method. It is plain NumPy but for its import.

    python examples/flow.py --output wake.png

With `import numpy as np` it runs on the host.
"""

import argparse

from matplotlib.figure import Figure

import xpdispatch.opencl as np

INFLOW = 0.1
"""In cells per step. The method is accurate well below the speed of sound, which is 0.58."""

REYNOLDS = 120
LEAST_HEIGHT = 40
"""On a coarser grid, a flow this fast is unstable."""

# The nine velocities (x, y) of the lattice, and their weights in a fluid at rest.
VELOCITIES = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
OPPOSITES = [VELOCITIES.index((-x, -y)) for x, y in VELOCITIES]


def equilibrium(lattice, density, u, v):
    """Return the nine populations of a fluid with this density and velocity."""
    weights, cx, cy = lattice
    projections = 3 * (cx * u + cy * v)
    return weights * density * (1 + projections + projections**2 / 2 - 1.5 * (u**2 + v**2))


def moments(lattice, populations):
    """Return the density and the two components of the velocity."""
    _, cx, cy = lattice
    density = np.sum(populations, 0)
    return density, np.sum(cx * populations, 0) / density, np.sum(cy * populations, 0) / density


def simulate(height, steps):
    """Return the velocity's two components after some steps, and where the cylinder is."""
    y, x = np.mgrid[:height, : 4 * height]
    radius = height / 8
    # A little off the centre line, so that the wake starts to swing.
    solid = np.hypot(x - 0.8 * height, y - 0.52 * height) < radius
    is_inlet_or_outlet = (x == 0) | (x == 4 * height - 1)
    viscosity = INFLOW * 2 * radius / REYNOLDS
    rate = 1 / (3 * viscosity + 0.5)

    lattice = np.array([WEIGHTS, *zip(*VELOCITIES)], np.float32).reshape(3, 9, 1, 1)
    opposites = np.array(OPPOSITES)
    free_stream = equilibrium(lattice, 1.0, INFLOW, 0.0)
    populations = np.tile(free_stream, (1, *x.shape))
    for _ in range(steps):
        targets = equilibrium(lattice, *moments(lattice, populations))
        collided = populations + rate * (targets - populations)
        collided = np.where(solid, populations[opposites], collided)
        for i, velocity in enumerate(VELOCITIES):
            populations[i] = np.roll(collided[i], velocity, axis=(1, 0))
        populations = np.where(is_inlet_or_outlet, free_stream, populations)
    _, u, v = moments(lattice, populations)
    return np.where(solid, 0, u), np.where(solid, 0, v), solid


def draw(u, v, solid, path):
    """Save a picture of the vorticity."""
    vorticity = np.where(solid, np.nan, np.gradient(v, axis=1) - np.gradient(u, axis=0))
    limit = 20 * INFLOW / len(u)
    figure = Figure(figsize=(10, 2.6), layout="constrained")
    axes = figure.add_subplot(facecolor="grey", xticks=[], yticks=[])
    image = axes.imshow(vorticity, cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower")
    figure.colorbar(image, label="vorticity")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--height", type=int, default=60, help="in cells; the length is 4 times")
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--output", default="wake.png")
    options = parser.parse_args()
    if options.height < LEAST_HEIGHT:
        parser.error(f"--height is {options.height}, but must be {LEAST_HEIGHT} or more")

    u, v, solid = simulate(options.height, options.steps)
    print(f"Greatest speed: {np.hypot(u, v).max() / INFLOW:.3f} times the inflow's")
    draw(u, v, solid, options.output)


if __name__ == "__main__":
    main()
