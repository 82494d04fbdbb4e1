"""The fused attention kernels, against the plain formula in float64."""

import ml_dtypes
import numpy as np
import pytest

import xpdispatch
from tests.opencl.kernels.test_ordering_races import ON_A_CPU
from xpdispatch.backends.opencl.kernels.attention import tiles
from xpdispatch.backends.opencl.runtime import get_context

TOLERANCES = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 3e-6, "float64": 1e-14}

# Queries and keys: one query, whose keys are split; ragged tiles; less than a tile; more keys.
LENGTHS = [(1, 1300), (150, 131), (2, 5), (70, 300)]


def attend(*operands, **options):
    xp = xpdispatch.get_namespace(*operands)
    return xp.nn.scaled_dot_product_attention(*operands, enable_gqa=True, **options)


def with_gradients(query, key, value, grad, **options):
    result, pullback = xpdispatch.vjp(lambda *each: attend(*each, **options), query, key, value)
    return result, *pullback(grad)


def operands(queries, keys, dtype="float32", widths=(24, 5), share=3, batch=(2,)):
    """Return a query, key and value, and a gradient of the result."""
    rng = np.random.default_rng(0)
    sides = (share, queries, widths[0]), (1, keys, widths[0]), (1, keys, widths[1])
    shapes = [(*batch, 2 * heads, *rest) for heads, *rest in (*sides, (share, queries, widths[1]))]
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def mask_of(queries, keys, dtype="bool"):
    """Return a mask for a batch of two, under which the first query sees no key."""
    rng = np.random.default_rng(1)
    is_seen = rng.random((2, 1, queries, keys)) < 0.6
    is_seen[0, 0, 0] = False
    added = np.where(is_seen, rng.standard_normal(is_seen.shape), -np.inf)
    return is_seen if dtype == "bool" else added.astype(dtype)


def check(function, arrays, view=lambda x: x, **options):
    got = function(*map(view, xpdispatch.to_device(arrays, "opencl")), **options)
    wanted = function(*[view(x).astype(float) for x in arrays], **options)
    for ours, theirs in zip(got, wanted, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, arrays[0].dtype)
        tolerance = TOLERANCES[ours.dtype.name] * np.nanmax(abs(theirs), initial=1)
        np.testing.assert_allclose(np.asarray(ours).astype(float), theirs, 0, tolerance)


def alone(*arrays, **options):
    return (attend(*arrays[:3], **options),)


@pytest.mark.parametrize("is_causal", [False, True])
def test_any_lengths(xp, schedule, is_causal):
    for lengths in LENGTHS:
        check(with_gradients, operands(*lengths), attn_mask=mask_of(*lengths), is_causal=is_causal)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[..., 3:, :],
        lambda x: x[..., ::-2, :],
        lambda x: x[..., ::-1],
        lambda x: x.mT.copy().mT,
        lambda x: x.swapaxes(1, 2).copy().swapaxes(1, 2),
    ],
    ids=["slice", "steps back", "reversed elements", "transposed", "heads last"],
)
def test_views_are_read_where_they_lie(xp, schedule, view):
    for queries in (4, 50):
        arrays = operands(queries, 50)
        mask = mask_of(1, view(arrays[1]).shape[-2])
        check(with_gradients, arrays, view, attn_mask=mask)
        views = [view(xp.asarray(x)) for x in arrays[:3]] + [xp.asarray(mask)]
        np.asarray(attend(*views))
        with xpdispatch.profile() as counts:
            np.asarray(attend(*views))
        assert counts.launches == 1


# The dtype, widths, share and mask. Each takes four builds, so a CPU tries only the first few.
KINDS = [
    ("float16", (16, 16), 1, "float32"),
    ("float64", (7, 20), 2, "float64"),
    ("float16", (64, 64), 1, None),
    ("float16", (24, 5), 3, "bool"),
    ("float32", (128, 128), 2, None),
    ("float32", (256, 200), 1, "float32"),
    (ml_dtypes.bfloat16, (128, 128), 4, None),
    (ml_dtypes.bfloat16, (80, 48), 1, ml_dtypes.bfloat16),
]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: f"{np.dtype(kind[0])}{kind[1]}")
def test_dtypes_and_widths(xp, kind):
    (dtype, widths, share, masking), context = kind, get_context(None)
    if (context.device.kind != "gpu" and kind not in KINDS[:2]) or not context.fp64:
        pytest.skip("needs a GPU, or float64")
    for lengths in LENGTHS[:2]:
        mask = masking and mask_of(*lengths, masking)
        arrays = operands(*lengths, dtype, widths, share)
        check(with_gradients, arrays, attn_mask=mask, is_causal=lengths[0] > 1)


def test_huge_scores_and_masks_keep_their_weights(xp):
    arrays = operands(20, 40, "float16", (16, 16), 1)
    check(with_gradients, arrays, attn_mask=np.full((20, 1), np.finfo("f4").min, "f4"), scale=-0.1)
    check(alone, operands(20, 40), attn_mask=mask_of(20, 40), scale=1e12)


@pytest.mark.parametrize(
    ("sizes", "scale"),
    [
        ((1e25, 1e-25, 1e36), 0.2),
        ((1e-25, 1e25, 1e-25), 0.2),
        ((1, 1, 1), 1e-50),
        ((1e-10, 1e-10, 1), 3e38),
    ],
)
def test_large_and_small_scales(xp, schedule, sizes, scale):
    for lengths in LENGTHS[:2]:
        arrays = [x * size for x, size in zip(operands(*lengths), sizes)]
        options = {"attn_mask": mask_of(*lengths), "scale": scale}
        got = attend(*map(xp.asarray, arrays), **options)
        wanted = attend(*[x.astype(float) for x in arrays], **options)
        np.testing.assert_allclose(got, wanted, 0, TOLERANCES["float32"] * abs(wanted).max())


def test_lines_further_apart_than_an_int_can_count(xp):
    step = 2**27
    try:
        room = xp.empty((step + 1, 16), dtype=xp.float16)
        room[::step] = 1
        xpdispatch.evaluate(room)
    except MemoryError:
        pytest.skip("the device allows no buffer of over 4 GiB")
    query, key, value, _ = operands(2, 2, "float16", (16, 16), 1, batch=())
    room[::step] = xp.asarray(key[0])
    got = attend(xp.asarray(query[0]), room[::step], xp.asarray(value[0]))
    np.testing.assert_allclose(
        got, attend(query[0], key[0], value[0]), 0, 2 * TOLERANCES["float16"]
    )
    del room
    xp.empty_cache()


def test_a_nan_reaches_only_the_queries_that_see_it(xp, schedule):
    arrays = operands(40, 40)
    arrays[0][1, 2, 5, 0] = arrays[1][0, 1, 30, 3] = np.nan
    check(alone, arrays, attn_mask=mask_of(40, 40), is_causal=True)


def test_any_batch(xp):
    for batch in [(), (3, 2), (2, 3, 2)]:
        check(with_gradients, operands(9, 11, batch=batch), attn_mask=mask_of(9, 11)[0])
    mapped = xpdispatch.vmap(lambda *each: with_gradients(*each, attn_mask=mask_of(9, 11)))
    check(mapped, operands(9, 11, batch=(3, 2)))


def test_heads_too_wide_for_the_kernels_take_the_formula(xp):
    check(alone, operands(3, 4, widths=(tiles.MOST_WIDTH + 1, 2)), scale=0.01)


def test_decoding_builds_once(xp, schedule):
    query, keys, values, mask = map(xp.asarray, (*operands(1, 1300)[:3], mask_of(1, 1300)))

    def step(n):
        return np.asarray(attend(query, keys[..., :n, :], values[..., :n, :], mask[..., :n]))

    step(1)
    with xpdispatch.profile() as counts:
        for length in (2, 17, 640):
            step(length)
        assert step(1300).tobytes() == step(1300).tobytes()
    assert counts.builds == 0
    assert counts.launches <= 7


def test_the_scores_are_never_stored(xp, growth):
    length = 32768 if get_context(None).device.kind == "gpu" else 2048
    arrays = xpdispatch.to_device(operands(length, length, batch=()), "opencl")
    mask = xp.ones(length, dtype=xp.bool)
    grown = growth(lambda: with_gradients(*arrays, attn_mask=mask, is_causal=True))
    assert grown < 2 * sum(x.nbytes for x in arrays)


def test_under_compile(xp):
    compiled = xpdispatch.compile(
        lambda *arrays, scale: with_gradients(*arrays, attn_mask=mask, scale=scale)
    )
    mask = xp.asarray(mask_of(20, 30))
    for scale in (0.3, 0.3, 0.3, 0.2, 0.1):
        arrays = xpdispatch.to_device([x + scale for x in operands(20, 30)], "opencl")
        plain = with_gradients(*arrays, attn_mask=mask, scale=scale)
        for got, wanted in zip(compiled(*arrays, scale=scale), plain, strict=True):
            np.testing.assert_allclose(np.asarray(got), np.asarray(wanted), 0, 1e-5)


RACES = """
from tests.opencl.kernels.test_attention import *
from xpdispatch.backends.opencl.kernels.attention import launcher
launcher.LEAST_SPLIT = 0
small = {"widths": (6, 3), "share": 2, "batch": ()}
check(with_gradients, operands(19, 35, **small), attn_mask=mask_of(19, 35)[0], is_causal=True)
check(alone, operands(1, 70, "float16", **small))
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(RACES + ON_A_CPU + RACES, "attention/*")
