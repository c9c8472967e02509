"""Xie et al.'s fouling soft sensor, on a simulated rig:  python examples/xie_soft_sensor.py

As in the paper there are 1,700 one-minute rows and the first 1,000 train. Unlike it, we score
only the 700 held out: counting the training rows too would flatter every kernel.
"""

import wearcast
from wearcast.simulate.fouling_rig import fouling_rig


def main() -> None:
    features = ["inlet", "outlet", "wall1", "wall2", "wall3", "speed"]
    result = wearcast.fit_sensor(fouling_rig(1700), target="Rf", features=features, train=1000)
    print(f"Simulated data: {len(result.held_out)} held-out rows, Rf in m²K/kW, 90 % intervals")
    print(result.scores.to_string(index=False, float_format="{:.3g}".format))
    for note in result.notes:
        print(note)


if __name__ == "__main__":
    main()
