"""Run every benchmark and print its tables.

    python benchmarks/run_all.py [--data DATA_FOLDER] [--peer PEER_PYTHON]

DATA_FOLDER holds the measured records, with the folders `accelerated` and `sensors` beside it.
PEER_PYTHON has statsforecast. What needs one of them is left out without it.
Keep the machine otherwise idle.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs=1, default=[])
    parser.add_argument("--peer", nargs=1, default=[])
    args = parser.parse_args()
    runs = [
        *(["accuracy", folder, *cut] for folder in args.data for cut in ([], ["--early"])),
        ["accuracy"],
        ["life_coverage"],
        ["jobs"],
        ["thickness"],
        ["exchangers"],
        ["expected_failures"],
        ["lifetime", *(str(Path(folder).parent) for folder in args.data)],
        ["lifetime_coverage"],
        ["calibration"],
        ["health", *(str(Path(folder).with_name("sensors")) for folder in args.data)],
        ["drivers", *args.data],
        ["rvr_tipping"],
        ["rvr_speed"],
        ["rvr_line_search"],
        ["kalman_speed"],
        ["fusion_speed"],
        ["reading"],
        ["gathering"],
        ["screening"],
        ["reports"],
        ["interfaces"],
        ["fleet_speed", *args.peer, "--large"],
        ["startup", *args.peer],
    ]
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name, *arguments in runs:
        print(f"\n== {name} ==", flush=True)
        script = Path(__file__).with_name(f"{name}.py")
        subprocess.run([sys.executable, script, *arguments], env=one_core, check=True)


if __name__ == "__main__":
    main()
