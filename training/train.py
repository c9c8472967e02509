"""Train the forecaster on simulated fleets, and write its weights into the package.

python training/train.py [--steps N] [--seed N] [--workers N] [--out FILE]
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from batches import draw_batch, draw_step
from optimiser import Soap
from torch.nn import functional

from wearcast.forecasters.learned.axes import HORIZONS, PROBABILITIES, READING
from wearcast.forecasters.learned.forecaster import WEIGHTS
from wearcast.forecasters.learned.network import forward, layer_sizes

_RATE, _WARM_UP = 2.5e-3, 60
_PROBABILITIES = torch.tensor(PROBABILITIES, dtype=torch.float32)
# The tails carry little pinball loss, though they set the low end of a life.
_EMPHASIS = (4 * _PROBABILITIES * (1 - _PROBABILITIES)) ** -0.4
_BY_HORIZON = torch.tensor(1 / (1 + HORIZONS / 4), dtype=torch.float32)
# Readings are taken only while an asset is in service, so those are the ones to forecast well. The
# true level, from which life is found, counts in full at every horizon.
_OUT_OF_SERVICE = 0.03
_BY_SERIES = torch.tensor([0.45, 0.2, 0.3, 0.05])[:, None]


class TorchOperations:
    array = staticmethod(torch.from_numpy)
    exp = staticmethod(torch.exp)
    join = staticmethod(torch.cat)
    activation = staticmethod(functional.silu)
    softmax = staticmethod(partial(torch.softmax, dim=1))

    @staticmethod
    def normalised(x):
        return x * (x.square().mean(1, keepdim=True) + 1e-5).rsqrt()


def new_weights(rng):
    weights = {}
    for name, (inputs, outputs) in layer_sizes(draw_batch(rng, 8, 4).inputs).items():
        size = 0.05 if name.startswith("out.") else 0.5 if name.endswith(".b") else 0.8
        weights[name] = rng.normal(0, size / inputs**0.5, (inputs, outputs))
        weights[f"{name}.bias"] = np.zeros(outputs)
    return weights


def pinball(quantiles, truth):
    """The pinball loss, up to a constant. It is divided by most of the forecast's width, so that a
    record that can be forecast closely counts nearly as much as one that cannot."""
    with torch.no_grad():
        miss = truth[..., None] - quantiles
        slope = ((miss < 0).float() - _PROBABILITIES) * _EMPHASIS
        width = (quantiles[..., -2] - quantiles[..., 1]).clamp_(min=0.03)
        plain = -(slope * miss).mean(-1)
    return (slope * quantiles).mean(-1) * width**-0.8, plain


def loss(weights, batch):
    """The quantity to minimise, and the mean logarithm of the pinball loss, to watch."""
    out, tensor = forward(weights, batch.inputs, TorchOperations), torch.from_numpy
    series, plain = pinball(out.quantiles, tensor(batch.series))
    series[:, READING] *= torch.where(tensor(batch.in_service), 1.3, _OUT_OF_SERVICE)
    total = (series * _BY_SERIES * _BY_HORIZON).sum() / _BY_HORIZON.sum()
    total += 0.05 * pinball(out.rate, tensor(batch.rate))[0].sum()
    total += 0.01 * (
        functional.cross_entropy(out.laws, tensor(batch.law), reduction="sum")
        + 2
        * functional.binary_cross_entropy_with_logits(
            out.flags, tensor(batch.flags), reduction="sum"
        )
        + 0.5 * functional.huber_loss(out.noise, tensor(batch.noise), reduction="sum")
    )
    return total, plain[:, 0, 2:14].mean(1).log().mean().item()


def train(weights, steps, seed, workers, rate=_RATE, hard_cases=False):
    weights = {
        k: torch.tensor(v, dtype=torch.float32, requires_grad=True) for k, v in weights.items()
    }
    optimisers, watched, began = list(map(Soap, weights.values())), [], time.monotonic()
    loader = torch.utils.data.DataLoader(
        range(steps),
        batch_size=None,
        collate_fn=partial(draw_step, seed, hard_cases),
        num_workers=workers,
    )
    for step, batches in enumerate(loader):
        totals, plain = zip(*(loss(weights, batch) for batch in batches), strict=True)
        sum(totals).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.step(rate * min((step + 1) / _WARM_UP, 1, (1 - step / steps) / 0.7 + 0.01))
            optimiser.weight.grad = None
        watched.append(plain)
        if len(watched) == max(steps // 10, 1):
            losses = np.mean(watched, axis=0).round(3)
            print(f"step {step + 1}, {time.monotonic() - began:.0f} s: {losses}", flush=True)
            watched = []
    return {name: weight.detach().numpy().astype(np.float16) for name, weight in weights.items()}


def familiar_region(seed):
    """A linear map under which nearly all simulated records' features fall in the unit ball."""
    rng = np.random.default_rng(seed)
    shapes = np.vstack([draw_batch(rng, 5000, size).inputs.shape for size in (1, 1, 1, 6) * 2])
    mean, (variances, axes) = shapes.mean(axis=0), np.linalg.eigh(np.cov(shapes.T))
    whitening = axes / np.sqrt(variances + 1e-2)
    whitening /= np.quantile(np.linalg.norm((shapes - mean) @ whitening, axis=1), 1 - 1 / 1500)
    return {"familiar": whitening.astype("f"), "familiar.bias": -(mean @ whitening).astype("f")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=7500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1, help="processes that simulate")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    weights = new_weights(np.random.default_rng(args.seed))
    weights = train(weights, args.steps, args.seed, args.workers)
    # Rare, costly cases are learnt faster once the network knows the common ones.
    weights = train(weights, args.steps // 10, args.seed + 1, args.workers, _RATE / 5, True)
    np.savez(args.out, **weights, **familiar_region(args.seed))


if __name__ == "__main__":
    main()
