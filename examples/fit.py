"""Fit a gamma distribution by maximum likelihood, with SciPy's optimiser and our gradient."""

import argparse

import command_line
import numpy as np
from scipy.optimize import minimize

import xpdispatch


def log_density(log_parameters, x):
    xp = xpdispatch.get_namespace(log_parameters, x)
    shape, rate = xp.exp(log_parameters)
    return shape * xp.log(rate) - xp.special.gammaln(shape) + (shape - 1) * xp.log(x) - rate * x


def loss(log_parameters, x):
    return -log_density(log_parameters, x).mean()


def fit(samples, device):
    """Return the logarithms of the likeliest shape and rate."""
    x = xpdispatch.to_device(samples, device)

    def objective(guess):
        guess = xpdispatch.to_device(guess.astype(samples.dtype), device)
        value, slope = xpdispatch.to_device(xpdispatch.value_and_grad(loss)(guess, x), "numpy")
        return float(value), slope.astype(float)

    return minimize(objective, np.zeros(2), jac=True, method="L-BFGS-B").x


def main(xp, options):
    samples = np.random.default_rng(0).gamma(3.0, 1 / 2.0, 100_000).astype(np.float32)
    best = fit(samples, options.device)
    print("shape {:.3f} and rate {:.3f}, for a true 3 and 2".format(*np.exp(best)))

    import matplotlib.pyplot as plt

    grid = np.linspace(0.01, samples.max(), 200)
    plt.hist(samples, bins=100, density=True, label="samples")
    plt.plot(grid, np.exp(log_density(best, grid)), label="fit")
    plt.legend()
    plt.savefig(options.plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="opencl", metavar="SPEC", help="such as numpy")
    parser.add_argument("--plot", default="fit.png", help="the picture to write")
    parser.set_defaults(compile=False)
    command_line.run(main, parser)
