"""PyTorch tensors as an xpdispatch backend. Installing it is all that it takes."""

__all__: list[str] = []
