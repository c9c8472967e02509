"""The network, written once for NumPy (to forecast) and PyTorch (to train).

An encoder reads the asset's own record. Attention then weighs the sisters' forecasts, and a trunk
reads both. The median is a weighted mean of the simple forecasts and the sisters', plus a
correction; the other quantiles are built outward from it, so they cannot cross.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from wearcast.forecasters.learned.axes import HORIZONS, LABELS, PROBABILITIES
from wearcast.forecasters.learned.inputs import Inputs

Array = Any  # A NumPy array or a PyTorch tensor.

_WIDTH, _SISTER_WIDTH, _ALIGNMENTS, _SERIES = 256, 80, 4, 4
_ENCODER, _TRUNK = ("own1", "own2"), ("trunk1", "trunk2", "trunk3")
_H, _Q = len(HORIZONS), len(PROBABILITIES)
_MIDDLE = _Q // 2
_OUTWARD = np.zeros((_Q, _Q), np.float32)  # It sums the gaps outward from the median.
for _k in range(_Q):
    _OUTWARD[_k:_MIDDLE, _k], _OUTWARD[_MIDDLE + 1 : _k + 1, _k] = -1, 1


class Outputs(NamedTuple):
    """`quantiles` go by asset, series, horizon and probability. `laws` holds logits, and so do
    the `flags`: of a speed-up, and of being unlike the sisters. `noise` is the logarithm of a
    reading's standard error."""

    quantiles: Array
    rate: Array
    laws: Array
    flags: Array
    noise: Array


class Operations:
    """The few operations that NumPy and PyTorch spell differently, in NumPy."""

    array = staticmethod(np.asarray)
    exp = staticmethod(np.exp)
    join = staticmethod(np.concatenate)

    @staticmethod
    def activation(x: Array) -> Array:
        """SiLU."""
        return x / (1 + np.exp(np.minimum(-x, 60)))

    @staticmethod
    def normalised(x: Array) -> Array:
        return x / np.sqrt(np.einsum("ij,ij->i", x, x)[:, None] / x.shape[1] + 1e-5)

    @staticmethod
    def softmax(x: Array) -> Array:
        """Along the second axis."""
        weight = np.exp(x - x.max(axis=1, keepdims=True))
        return weight / weight.sum(axis=1, keepdims=True)


def layer_sizes(inputs: Inputs) -> dict[str, tuple[int, int]]:
    """Each layer's numbers of inputs and outputs, for a batch that has sisters."""
    assert inputs.sisters is not None
    simple = inputs.forecasts.shape[1]
    own = inputs.shape.shape[1] + inputs.context.shape[1] + simple * len(HORIZONS[3::4])
    blocks = {f"{name}.{part}": (_WIDTH, _WIDTH) for name in _ENCODER + _TRUNK for part in "ab"}
    return blocks | {
        "own": (own, _WIDTH),
        "query": (_WIDTH, _SISTER_WIDTH),
        "sister1": (inputs.sisters.features.shape[2], _SISTER_WIDTH),
        "sister2": (_SISTER_WIDTH, _SISTER_WIDTH),
        "attention": (_SISTER_WIDTH, _ALIGNMENTS),
        "pooled": (2 * _SISTER_WIDTH + 3 * _ALIGNMENTS * _H, _WIDTH),
        "narrow": (_WIDTH, 160),
        "out.simple": (160, simple * _H),
        "out.sisters": (160, _ALIGNMENTS * _H),
        "out.quantiles": (160, _SERIES * _H * _Q),
        "out.spread": (160, _H),
        "out.present": (_WIDTH, _Q + len(LABELS) + 3),
    }


def forward(weights: Mapping[str, Array], inputs: Inputs, ops: Any = Operations) -> Outputs:
    def layer(name: str, x: Array) -> Array:
        flat = x.reshape(-1, x.shape[-1]) @ weights[name] + weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def blocks(names: tuple[str, ...], x: Array) -> Array:
        for name in names:
            x = x + layer(f"{name}.b", ops.activation(layer(f"{name}.a", ops.normalised(x))))
        return x

    # The encoder.
    count, forecasts = len(inputs.shape), ops.array(inputs.forecasts)
    sampled = 0.6 * inputs.forecasts[:, :, 3::4].reshape(count, -1)
    state = layer("own", ops.array(np.hstack([inputs.shape, inputs.context, sampled])))
    state = blocks(_ENCODER, state)

    # Attention over the sisters, with one head for each way of aligning them.
    if (sisters := inputs.sisters) is not None:
        aligned, overreach = ops.array(sisters.forecasts), ops.array(sisters.overreach)
        absent = ops.array(np.where(sisters.present, 0, -1e4).astype(np.float32))[:, :, None]
        query = layer("query", ops.normalised(state))[:, None]
        pairs = ops.activation(layer("sister1", ops.array(sisters.features)) + query)
        pairs = pairs + ops.activation(layer("sister2", pairs))
        scores = layer("attention", pairs) + absent
        attended = ops.softmax(scores)[..., None] * pairs.reshape(*scores.shape, -1)
        # At each horizon, a sister whose record has ended counts for less.
        weight = ops.softmax(scores[..., None] - 6 * overreach)
        mean = (weight * aligned).sum(1)
        spread = ((weight * (aligned - mean[:, None]) ** 2).sum(1) + 1e-4) ** 0.25
        everyone = (ops.softmax(absent) * pairs).sum(1)
        pooled = [attended.sum(1), everyone, 0.4 * mean, spread, (weight * overreach).sum(1)]
        state = state + layer("pooled", ops.join([x.reshape(count, -1) for x in pooled], 1))
        forecasts = ops.join([forecasts, mean], 1)

    # The trunk, and the heads that read it.
    state = ops.normalised(blocks(_TRUNK, state))
    narrow = layer("narrow", state)
    gates = layer("out.simple", narrow)
    if sisters is not None:
        gates = ops.join([gates, layer("out.sisters", narrow)], 1)
    median = (ops.softmax(gates.reshape(count, -1, _H)) * forecasts).sum(1)[:, None, :, None]
    scale = ops.exp(layer("out.spread", narrow).clip(-8, 4) - 1)[:, None, :, None]
    raw = layer("out.quantiles", narrow).reshape(count, _SERIES, _H, _Q)
    present = layer("out.present", state)
    return Outputs(
        median + scale * _ordered(raw, ops),
        median[:, 0, 3] + scale[:, 0, 3] * _ordered(present[:, :_Q], ops),
        present[:, _Q:-3],
        present[:, -3:-1],
        present[:, -1] - 3,
    )


def _ordered(raw: Array, ops: Any) -> Array:
    """The middle entry is the median, and the others are logarithms of the gaps beside it."""
    gaps = ops.exp(raw.clip(-12, 5) - 0.7).reshape(-1, _Q)
    return raw[..., _MIDDLE : _MIDDLE + 1] + (gaps @ ops.array(_OUTWARD)).reshape(raw.shape)


def unfamiliarity(weights: Mapping[str, Array], inputs: Inputs) -> Array:
    """Each record's Mahalanobis distance from the training records. Above 1 it is further than
    all but one in 1,500 of them."""
    whitened = inputs.shape @ weights["familiar"] + weights["familiar.bias"]
    return np.sqrt((whitened * whitened).sum(axis=1))
