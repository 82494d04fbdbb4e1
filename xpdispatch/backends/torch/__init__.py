"""PyTorch's arrays as a backend. A plugin that replaces it may extend its class."""

from xpdispatch.backends.torch.backend import TorchBackend

__all__ = ["TorchBackend"]
