"""The ImageNet classifiers, each a function of a store, the images' side and the class count."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from layers import (
    Add,
    BatchNorm,
    Chain,
    Concat,
    Conv,
    Dense,
    Dropout,
    Layer,
    Pass,
    Store,
    flatten,
    global_average,
    nn_layer,
    relu,
)

RELU_GAIN = math.sqrt(2)
LOGIT_GAIN = 0.1
"""A last layer starts small, so that the first loss is near that of guessing."""

max_pool = functools.partial(nn_layer, "max_pool")
avg_pool = functools.partial(nn_layer, "avg_pool")
shrink = max_pool(3, stride=2, ceil_mode=True)
response_norm = nn_layer("local_response_norm", 5)


def plain(store: Store, inputs: int, outputs: int, size: int, **options: Any) -> Layer:
    return Chain(Conv(store, inputs, outputs, size, **options), relu)


def normed(store: Store, inputs: int, outputs: int, size: int, **options: Any) -> Layer:
    conv = Conv(store, inputs, outputs, size, bias=False, **options)
    return Chain(conv, BatchNorm(store, outputs), relu)


def classifier(store: Store, inputs: int, *widths: int, dropout: float = 0.5) -> Layer:
    """Return dense layers of these widths, the last of which gives the logits."""
    layers: list[Layer] = [flatten]
    for width in widths[:-1]:
        layers += Dense(store, inputs, width, gain=RELU_GAIN), relu, Dropout(store, dropout)
        inputs = width
    return Chain(*layers, Dense(store, inputs, widths[-1], gain=LOGIT_GAIN))


def count_outputs(store: Store, network: Layer, side: int) -> int:
    """Return how many numbers `network` makes of one image."""
    image = store.xp.zeros((1, 3, side, side), dtype=store.xp.float32)
    return math.prod(network(image, Pass(store.parameters, training=False)).shape)


def nin(store: Store, side: int, classes: int) -> Layer:
    """Network in Network (Lin, Chen and Yan, 2013)."""

    def block(inputs: int, width: int, size: int, **options: Any) -> Layer:
        wide = plain(store, inputs, width, size, **options)
        return Chain(wide, plain(store, width, width, 1), plain(store, width, width, 1), shrink)

    return Chain(
        block(3, 96, 11, stride=4, padding=0),
        block(96, 256, 5),
        block(256, 384, 3),
        Dropout(store, 0.5),
        plain(store, 384, 1024, 3),
        plain(store, 1024, 1024, 1),
        Conv(store, 1024, classes, 1, gain=LOGIT_GAIN),
        global_average,
    )


def alexnet(store: Store, side: int, classes: int) -> Layer:
    """AlexNet (Krizhevsky, Sutskever and Hinton, 2012), whose two halves are conv groups."""
    features = Chain(
        plain(store, 3, 96, 11, stride=4, padding=0),
        response_norm,
        shrink,
        plain(store, 96, 256, 5, groups=2),
        response_norm,
        shrink,
        plain(store, 256, 384, 3),
        plain(store, 384, 384, 3, groups=2),
        plain(store, 384, 256, 3, groups=2),
        shrink,
    )
    inputs = count_outputs(store, features, side)
    return Chain(features, classifier(store, inputs, 4096, 4096, classes))


def overfeat(store: Store, side: int, classes: int) -> Layer:
    """OverFeat's fast model (Sermanet and others, 2013)."""
    features = Chain(
        plain(store, 3, 96, 11, stride=4, padding=0),
        max_pool(2),
        plain(store, 96, 256, 5, padding=0),
        max_pool(2),
        plain(store, 256, 512, 3),
        plain(store, 512, 1024, 3),
        plain(store, 1024, 1024, 3),
        max_pool(2),
    )
    inputs = count_outputs(store, features, side)
    return Chain(features, classifier(store, inputs, 3072, 4096, classes))


def googlenet(store: Store, side: int, classes: int) -> Layer:
    """GoogLeNet (Szegedy and others, 2014)."""
    conv = functools.partial(plain, store)

    def inception(inputs: int, one: int, to3: int, three: int, to5: int, five: int, pool: int):
        return Concat(
            conv(inputs, one, 1),
            Chain(conv(inputs, to3, 1), conv(to3, three, 3)),
            Chain(conv(inputs, to5, 1), conv(to5, five, 5)),
            Chain(max_pool(3, stride=1, padding=1), conv(inputs, pool, 1)),
        )

    lower = Chain(
        conv(3, 64, 7, stride=2),
        shrink,
        response_norm,
        conv(64, 64, 1),
        conv(64, 192, 3),
        response_norm,
        shrink,
        inception(192, 64, 96, 128, 16, 32, 32),
        inception(256, 128, 128, 192, 32, 96, 64),
        shrink,
        inception(480, 192, 96, 208, 16, 48, 64),
    )
    middle = Chain(
        inception(512, 160, 112, 224, 24, 64, 64),
        inception(512, 128, 128, 256, 24, 64, 64),
        inception(512, 112, 144, 288, 32, 64, 64),
    )
    upper = Chain(
        inception(528, 256, 160, 320, 32, 128, 128),
        shrink,
        inception(832, 256, 160, 320, 32, 128, 128),
        inception(832, 384, 192, 384, 48, 128, 128),
        global_average,
        Dropout(store, 0.4),
        classifier(store, 1024, classes),
    )
    return with_side_heads(store, side, classes, conv, (lower, middle, upper), (512, 528))


def googlenet_bn(store: Store, side: int, classes: int) -> Layer:
    """GoogLeNet with batch norm (Ioffe and Szegedy, 2015)."""
    conv = functools.partial(normed, store)
    average, largest = avg_pool(3, stride=1, padding=1), max_pool(3, stride=1, padding=1)

    def wide(inputs: int, to3: int, three: int, to33: int, twice: int, stride: int) -> list[Layer]:
        last = conv(twice, twice, 3, stride=stride)
        return [
            Chain(conv(inputs, to3, 1), conv(to3, three, 3, stride=stride)),
            Chain(conv(inputs, to33, 1), conv(to33, twice, 3), last),
        ]

    def inception(inputs: int, one: int, *widths: int, pool: Layer = average) -> Layer:
        pooled = Chain(pool, conv(inputs, widths[-1], 1))
        return Concat(conv(inputs, one, 1), *wide(inputs, *widths[:-1], stride=1), pooled)

    def halve(inputs: int, *widths: int) -> Layer:
        return Concat(*wide(inputs, *widths, stride=2), max_pool(3, stride=2, padding=1))

    lower = Chain(
        conv(3, 64, 7, stride=2),
        shrink,
        conv(64, 64, 1),
        conv(64, 192, 3),
        shrink,
        inception(192, 64, 64, 64, 64, 96, 32),
        inception(256, 64, 64, 96, 64, 96, 64),
        halve(320, 128, 160, 64, 96),
        inception(576, 224, 64, 96, 96, 128, 128),
    )
    middle = Chain(
        inception(576, 192, 96, 128, 96, 128, 128),
        inception(576, 160, 128, 160, 128, 160, 96),
        inception(576, 96, 128, 192, 160, 192, 96),
    )
    upper = Chain(
        halve(576, 128, 192, 192, 256),
        inception(1024, 352, 192, 320, 160, 224, 128),
        inception(1024, 352, 192, 320, 192, 224, 128, pool=largest),
        global_average,
        classifier(store, 1024, classes),
    )
    return with_side_heads(store, side, classes, conv, (lower, middle, upper), (576, 576))


def with_side_heads(
    store: Store,
    side: int,
    classes: int,
    conv: Callable[..., Layer],
    thirds: tuple[Layer, Layer, Layer],
    channels: tuple[int, int],
) -> Layer:
    """Put a classifier after each of the first two thirds. Their logits follow the main ones."""
    lower, middle, upper = thirds
    pool = avg_pool(5, stride=3)
    area = count_outputs(store, Chain(lower, pool), side) // channels[0]
    early, late = (
        Chain(pool, conv(inputs, 128, 1), classifier(store, 128 * area, 1024, classes, dropout=0.7))
        for inputs in channels
    )
    return Chain(lower, Concat(Chain(middle, Concat(upper, late)), early))


def resnet50(store: Store, side: int, classes: int, *, groups: int = 1, base: int = 64) -> Layer:
    """ResNet-50 (He and others, 2015), or with groups ResNeXt-50 (Xie and others, 2016)."""

    def bottleneck(inputs: int, width: int, outputs: int, stride: int) -> Layer:
        branch = Chain(
            normed(store, inputs, width, 1),
            normed(store, width, width, 3, stride=stride, groups=groups),
            Conv(store, width, outputs, 1, bias=False),
            BatchNorm(store, outputs, scale=0.1),  # So that a block starts near its shortcut.
        )
        shortcut = Chain()
        if inputs != outputs:
            projection = Conv(store, inputs, outputs, 1, stride=stride, bias=False)
            shortcut = Chain(projection, BatchNorm(store, outputs))
        return Chain(Add(branch, shortcut), relu)

    layers = [normed(store, 3, 64, 7, stride=2), max_pool(3, stride=2, padding=1)]
    inputs = 64
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width, outputs = base * 2**stage, 256 * 2**stage
        for block in range(blocks):
            layers.append(bottleneck(inputs, width, outputs, 2 if stage and not block else 1))
            inputs = outputs
    return Chain(*layers, global_average, classifier(store, inputs, classes))


class Architecture(NamedTuple):
    build: Callable[[Store, int, int], Layer]
    side: int
    """Of the images that it was made for."""
    smallest_side: int
    head_weights: tuple[float, ...] = (1.0,)
    """How much each set of logits counts in the loss."""


ARCHITECTURES = {
    "nin": Architecture(nin, 227, 39),
    "alexnet": Architecture(alexnet, 227, 39),
    "overfeat": Architecture(overfeat, 231, 71),
    "googlenet": Architecture(googlenet, 224, 79, (1.0, 0.3, 0.3)),
    "googlenet-bn": Architecture(googlenet_bn, 224, 71, (1.0, 0.3, 0.3)),
    "resnet50": Architecture(resnet50, 224, 33),
    "resnext50": Architecture(functools.partial(resnet50, groups=32, base=128), 224, 33),
}
