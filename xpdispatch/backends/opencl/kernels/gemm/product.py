"""GEMM and conv as products that the fuser can put a tail on."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cache, partial
from math import prod
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.dtypes import FLOAT32, FLOAT64, DType, dtype_kind, is_half
from xpdispatch.backends.opencl.graph.family import RunProduct
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    MAX_INT_INDEX,
    ceil_div,
    defines,
    elements_source,
    pack_indices,
    round_up,
    sum_type,
)
from xpdispatch.backends.opencl.kernels.gemm.cut import Schedule, Shape
from xpdispatch.backends.opencl.kernels.gemm.geometry import (
    Matrices,
    Windows,
    along_k,
    fields,
    pack_offsets,
    reach,
)
from xpdispatch.backends.opencl.kernels.gemm.schedule import schedule
from xpdispatch.backends.opencl.kernels.gemm.sum import GemmSum
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import Packing
from xpdispatch.backends.opencl.kernels.gemm.tensor.packed import PACK_ITEMS, PACK_MACROS
from xpdispatch.backends.opencl.kernels.gemm.tensor.schedule import tensor_schedule
from xpdispatch.backends.opencl.runtime import BuildError, estimated
from xpdispatch.backends.opencl.runtime.traits import Traits

MAX_TAP_BITS = 31

_NO_ROOM = (
    "too little device memory is free for tensor cores, so a slower kernel ran. "
    "Drop some arrays, or set XPDISPATCH_OPENCL_DISABLE=ptx to skip the attempt."
)

_without_tensor_cores: set[Traits] = set()
"""The devices whose driver has refused a tensor-core kernel."""


class _Launch(NamedTuple):
    source: str
    geometry: bytes
    global_size: tuple[int, ...]
    local_size: tuple[int]
    # A product that is split along k runs `split_source` first, and `source` adds its parts.
    split_source: str
    partial_bytes: int
    sum_size: tuple[int]
    is_on_cores: bool
    # Some products on tensor cores run `pack_source` before all else.
    pack_source: str
    packed_bytes: int
    pack_size: tuple[int]
    can_be_term: bool
    """Whether it is one launch of the smallest tiles, which have registers for a second sum."""


class Gemm:
    """A `Product` of two inputs: a batch of matrices, or weights and images if `windows`.

    `precision` is the level of `matmul_precision`.
    """

    __slots__ = (
        "_hash",
        "_key",
        "_launches",
        "_matrices",
        "_precision",
        "_windows",
        "dtype",
        "grid",
        "label",
    )

    def __init__(
        self,
        label: str,
        dtype: DType,
        matrices: Matrices,
        windows: Windows | None = None,
        precision: str = "float32",
    ) -> None:
        self.label = label
        self.dtype = dtype
        groups = matrices.batch_shape[-1] if windows else 1
        self.grid = (prod(matrices.batch_shape) // groups, groups * matrices.m, matrices.n)
        self._matrices = matrices
        self._windows = windows
        # The tensor cores take bfloat16 just as they take float16.
        if_half = "float16" if is_half(dtype) else None
        self._precision = {FLOAT32: precision, FLOAT64: "float64"}.get(dtype, if_half)
        self._key = (label, dtype, matrices, windows, self._precision)
        self._hash = hash(self._key)
        self._launches: dict[Traits, _Launch] = {}

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gemm) and self._key == other._key

    def source(self, traits: Traits) -> str:
        """Return the source of the kernel `product`."""
        return self._launch(traits).source

    def summed_with(self, other: Any, traits: Traits, *, is_subtracted: bool) -> GemmSum | None:
        """Return the sum or difference of two products, if one launch can compute it."""
        is_alike = isinstance(other, Gemm) and (self.dtype, self.grid) == (other.dtype, other.grid)
        if not is_alike or self.dtype not in (FLOAT32, FLOAT64):
            return None
        first, second = self._launch(traits), other._launch(traits)
        if not (first.can_be_term and second.can_be_term and first.source == second.source):
            return None
        return GemmSum(
            self.label, self.dtype, self.grid, *first[:4], other._matrices, is_subtracted
        )

    def build(self, context: Any, traits: Traits, epilogue: str) -> RunProduct:
        """Return what launches the product, with the tail whose source is `epilogue`."""
        launch = self._launch(traits)
        if not launch.is_on_cores:
            return _runner(context, traits, self.label, launch, epilogue)

        @cache
        def portable() -> RunProduct:
            plain = self._prepare(traits, portable=True)
            return _runner(context, traits, self.label, plain, epilogue)

        # If a fault is the tail's or the device's, the portable kernel meets it too, and raises.
        try:
            on_cores = _runner(context, traits, self.label, launch, epilogue)
        except BuildError as error:
            instead = portable()
            _give_up_tensor_cores(traits, error)
            return instead
        is_refused = False

        def run(inputs: Sequence[tuple[Any, int]], epilogue_args: Sequence[Any]) -> None:
            nonlocal is_refused
            if is_refused:
                portable()(inputs, epilogue_args)
                return
            try:
                on_cores(inputs, epilogue_args)
                return
            except RuntimeError as error:
                portable()(inputs, epilogue_args)
                is_refused = True
                _give_up_tensor_cores(traits, error)
                return
            except MemoryError:
                pass  # Its traceback may hold the packed matrix until this block ends.
            portable()(inputs, epilogue_args)
            warnings.warn(f"{self.label}: {_NO_ROOM}", RuntimeWarning, stacklevel=2)

        return run

    def _launch(self, traits: Traits) -> _Launch:
        launch = self._launches.get(traits)
        portable = traits in _without_tensor_cores
        if launch is None or (launch.is_on_cores and portable):
            launch = self._launches[traits] = self._prepare(traits, portable=portable)
        return launch

    def _schedule(
        self, shape: Shape, traits: Traits, portable: bool
    ) -> tuple[Schedule, Packing | None]:
        found = None
        if self._precision and self._has_tap_bits() and not portable:
            found = tensor_schedule(shape, traits, self._precision)
        return found or (schedule(shape, traits), None)

    def _has_tap_bits(self) -> bool:
        return self._windows is None or sum(self._windows.kernel) <= MAX_TAP_BITS

    def _prepare(self, traits: Traits, *, portable: bool) -> _Launch:
        matrices, windows, dtype = self._matrices, self._windows, self.dtype
        m, n, k = matrices[:3]
        batches = prod(matrices.batch_shape)
        groups = matrices.batch_shape[-1] if windows else 0
        itemsize = max(dtype.itemsize, 4)
        shape = Shape(batches, m, n, k, itemsize, groups)
        plan, packing = self._schedule(shape, traits, portable)

        runs = batches * m * ceil_div(n, traits.width)
        geometry = [*fields(matrices, windows), *plan.cut]
        largest = max(*map(abs, geometry), reach(matrices, windows), runs * plan.cut.parts * 16)
        wide = largest > MAX_INT_INDEX

        macros: dict[str, object] = {**plan.macros, "IS_CPU": traits.is_cpu}
        of_weights = windows is not None and windows.of_weights
        if not packing:
            of_a, of_b = along_k(matrices, windows)
            macros["A_ALONG_K"] = of_a if plan.fixes_layout or of_weights else "g.a_along_k"
            macros["B_ALONG_K"] = of_b if plan.fixes_layout or windows else "g.b_along_k"
        if windows and (packing or plan.template == "gemm/gpu"):
            macros["HAS_TAP_BITS"] = self._has_tap_bits()
        if windows and not of_weights and dtype_kind(dtype) == "f":
            # The largest kernels have no register to spare. The rest share a build with convs.
            if not (packing or plan.fixes_layout):
                macros["SKIPS_PADDING"] = "g.skips_padding"
            elif windows.skips_padding:
                macros["SKIPS_PADDING"] = True
        is_split = plan.cut.parts > 1
        is_small = plan.template == "gemm/gpu" and not plan.fixes_layout
        # A tile takes as long when it is partly empty.
        terms = batches * round_up(m, plan.cut.tile_m) * round_up(n, plan.cut.tile_n) * k
        kind = (dtype, traits.width, wide, windows is not None)
        names = (*plan.instructions, plan.template)
        main = _source(*kind, of_weights, is_split, defines(**macros), names)
        pack = ""
        if packing:  # It is built with only the macros that it needs, so that more can share it.
            own = defines(**{name: macros[name] for name in PACK_MACROS if name in macros})
            pack = _source(*kind, of_weights, True, own, packing.templates)
        return _Launch(
            source=_source(*kind, False, False, "", ("gemm/parts",)) if is_split else main,
            geometry=pack_indices(geometry, wide),
            global_size=estimated((plan.work_groups * plan.group_size,), terms, itemsize),
            local_size=(plan.group_size,),
            split_source=main if is_split else "",
            partial_bytes=runs * plan.cut.parts * traits.width * itemsize,
            sum_size=(round_up(runs, traits.group_size),),
            is_on_cores=bool(plan.instructions),
            pack_source=pack,
            packed_bytes=packing.nbytes if packing else 0,
            pack_size=(packing.work_items if packing else 0,),
            can_be_term=is_small and not (is_split or wide or windows),
        )


def _give_up_tensor_cores(traits: Traits, refusal: Exception) -> None:
    if traits not in _without_tensor_cores:
        _without_tensor_cores.add(traits)
        warnings.warn(
            "Products will not use tensor cores, and so will be slower. "
            f"XPDISPATCH_OPENCL_DISABLE=ptx skips the attempt. {refusal}",
            RuntimeWarning,
            stacklevel=3,
        )


def _runner(context: Any, traits: Traits, label: str, launch: _Launch, epilogue: str) -> RunProduct:
    build = partial(context.kernel, label=label)
    kernel = build("product", epilogue, launch.source)
    split = build("product", launch.split_source) if launch.split_source else None
    pack = build("pack", launch.pack_source) if launch.pack_source else None
    sum_group = (traits.group_size,)

    def run(inputs: Sequence[tuple[Any, int]], epilogue_args: Sequence[Any]) -> None:
        (a, a_offset), (b, b_offset) = inputs
        geometry = pack_offsets(a_offset, b_offset) + launch.geometry
        args = [geometry, a, b]
        if pack is not None:
            packed = context.allocate(launch.packed_bytes)
            pack.launch(label, launch.pack_size, (PACK_ITEMS,), (geometry, a, packed))
            args.append(packed)
        if split is None:
            args += epilogue_args
            kernel.launch(label, launch.global_size, launch.local_size, args)
            return
        sums = context.allocate(launch.partial_bytes)
        split.launch(label, launch.global_size, launch.local_size, (*args, sums))
        kernel.launch(label, launch.sum_size, sum_group, (geometry, sums, *epilogue_args))

    return run


@cache
def _source(
    dtype: DType,
    width: int,
    wide: bool,
    is_conv: bool,
    of_weights: bool,
    is_split: bool,
    macros: str,
    names: tuple[str, ...],
) -> str:
    return "".join(
        (
            elements_source(dtype, sum_type(dtype), width=width, wide_index=wide),
            defines(IS_CONV=is_conv, OF_WEIGHTS=of_weights, IS_SPLIT=is_split),
            macros,
            template("gemm/common"),
            template("gemm/conv_windows") if is_conv else "",
            template("gemm/conv_cpu") if is_conv and "gemm/cpu" in names else "",
            *map(template, names),
        )
    )
