"""Chen and Fu's pipeline on simulated seawater: the composite index, then IRVR beside its rivals.

After "Processing and modeling dual-rate sampled data in seawater corrosion monitoring of low alloy
steels". The paper's data is not public; this has its counts of steels and times.
"""

import wearcast
from wearcast.simulate.dual_rate import seawater


def main() -> None:
    data = seawater()
    result = wearcast.fuse(data.drivers, data.targets, time="date", compare=True)
    print(result)
    print(f"\nAgreement with the planted weights: {result.weights @ data.weights:.3f}")


if __name__ == "__main__":
    main()
