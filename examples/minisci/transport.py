"""Optimal transport with an entropy penalty."""

from minisci._arguments import A, as_floats
from xpdispatch import evaluate, get_namespace

_STEPS_PER_TEST = 10  # A test reads from the device, and so waits for it.


def sinkhorn(
    source: A, target: A, cost: A, *, epsilon: float, tolerance: float = 1e-4, steps: int = 1000
) -> A:
    """Return the plan with row sums `source` and column sums `target` that is cheapest to move.

    `epsilon` weighs the plan's entropy against its cost. The work is done on logarithms, so a small
    one does not underflow. It ends when the row sums are off by `tolerance` in all.

    Raises:
        ArithmeticError: That takes more than `steps`, as it does if the masses differ.
    """
    xp = get_namespace(source, target, cost)
    source, target = as_floats("source", source, 1), as_floats("target", target, 1)
    kernel = as_floats("cost", cost, 2) / -epsilon
    log_source, log_target = xp.log(source)[:, None], xp.log(target)[None, :]
    columns = xp.zeros_like(log_target)
    for step in range(1, steps + 1):
        rows = log_source - xp.nn.logsumexp(kernel + columns, axis=1, keepdims=True)
        columns = log_target - xp.nn.logsumexp(kernel + rows, axis=0, keepdims=True)
        if step % _STEPS_PER_TEST == 0 or step == steps:
            evaluate(rows, columns)  # A lazy backend then starts from these.
            plan = xp.exp(kernel + rows + columns)
            if float(xp.sum(xp.abs(xp.sum(plan, axis=1) - source))) <= tolerance:
                return plan
    raise ArithmeticError(f"sinkhorn: no plan after {steps} steps. Raise epsilon or steps.")
