"""A small library that runs on every backend, and names none."""

from minisci.clustering import Clusters, kmeans
from minisci.stencil import relax
from minisci.transport import sinkhorn

__all__ = ["Clusters", "kmeans", "relax", "sinkhorn"]
