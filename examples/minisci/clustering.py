"""Lloyd's k-means."""

from typing import Generic, NamedTuple

from minisci._arguments import A, as_floats
from xpdispatch import evaluate, get_namespace


class Clusters(NamedTuple, Generic[A]):
    """The centres, and for each point the index of its nearest."""

    centres: A
    labels: A


def kmeans(points: A, centres: A, *, steps: int = 100) -> Clusters[A]:
    """Move each of some first centres to the mean of its points, until no point changes sides.

    A centre with no points stays where it is.
    """
    xp = get_namespace(points, centres)
    points = as_floats("points", points, 2)
    centres = xp.astype(as_floats("centres", centres, 2), points.dtype)
    labels = _nearest(points, centres)
    for _ in range(steps):
        sums = xp.at(xp.zeros_like(centres))[labels].add(points)
        counts = xp.at(xp.zeros_like(centres[:, :1]))[labels].add(1)
        centres = xp.where(counts > 0, sums / xp.maximum(counts, 1), centres)
        labels, previous = _nearest(points, centres), labels
        evaluate(centres, labels)  # A lazy backend then starts from these.
        if xp.all(labels == previous):
            break
    return Clusters(centres, labels)


def _nearest(points: A, centres: A) -> A:
    xp = get_namespace(points)
    return xp.argmin(xp.sum((points[:, None, :] - centres) ** 2, axis=2), axis=1)
