"""Two small products and their sum or difference, in one launch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.family import RunProduct
from xpdispatch.backends.opencl.kernels.elements import defines, pack_indices
from xpdispatch.backends.opencl.kernels.gemm.geometry import Matrices, along_k, pack_offsets
from xpdispatch.backends.opencl.runtime.traits import Traits


@dataclass(frozen=True)
class GemmSum:
    """A `Product` of four inputs, on the one device for which `Gemm.summed_with` made it.

    Each term is summed apart and in its usual order, so the bits are those of two launches.
    """

    label: str
    dtype: DType
    grid: tuple[int, int, int]
    # The first term's launch, whose source and sizes are the second's too.
    term_source: str
    geometry: bytes
    global_size: tuple[int, ...]
    local_size: tuple[int]
    second: Matrices
    is_subtracted: bool

    def source(self, traits: Traits) -> str:
        """Return the source of the kernel `product`."""
        return defines(IS_SUM=True) + self.term_source

    def summed_with(self, other: Any, traits: Traits, *, is_subtracted: bool) -> None:
        """A launch takes no third term."""

    def build(self, context: Any, traits: Traits, epilogue: str) -> RunProduct:
        """Return what launches both products, with the tail whose source is `epilogue`."""
        kernel = context.kernel("product", epilogue, self.source(traits), label=self.label)
        second = self.second
        fields = [*second[2:7], *second.batch_shape, *second.a_batch, *second.b_batch]
        term = pack_indices([*fields, *along_k(second, None), self.is_subtracted, 0], wide=False)

        def run(inputs: Sequence[tuple[Any, int]], epilogue_args: Sequence[Any]) -> None:
            (a, a_offset), (b, b_offset), (c, c_offset), (d, d_offset) = inputs
            first = pack_offsets(a_offset, b_offset) + self.geometry
            args = (first, a, b, pack_offsets(c_offset, d_offset) + term, c, d, *epilogue_args)
            kernel.launch(self.label, self.global_size, self.local_size, args)

        return run
