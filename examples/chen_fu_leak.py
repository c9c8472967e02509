"""Why Chen and Fu's fast-rate index cannot score a model: it does as well on unrelated drivers.

The index is computed from the targets, so predicting the targets from it is a circle.
"""

import numpy as np

import wearcast
from wearcast.simulate.dual_rate import seawater


def score_on_the_reconstruction(result) -> float:
    """Fit a line from the reconstructed index to each steel, and score the last third."""
    index = result.table["reconstructed_index"].to_numpy()
    steels = result.table[result.targets.index].to_numpy()
    split = 2 * len(index) // 3
    slope, level = np.polyfit(index[:split], steels[:split], 1)
    misses = steels[split:] - (level + slope * index[split:, None])
    return float(np.mean(1 - (misses**2).mean(axis=0) / steels[split:].var(axis=0)))


def main() -> None:
    for related in (True, False):
        data = seawater(related=related)
        result = wearcast.fuse(data.drivers, data.targets, time="date")
        print("Simulated drivers that", "matter" if related else "are unrelated")
        print(f"  R² from the reconstructed index: {score_on_the_reconstruction(result):.2f}")
        print(f"  {result.verdict}")


if __name__ == "__main__":
    main()
