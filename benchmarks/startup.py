"""How long the command takes to start, beside importing pandas and statsforecast.

    python benchmarks/startup.py [PEER_PYTHON]

PEER_PYTHON is an interpreter that has statsforecast. Each figure is the least of several fresh
processes, taken in turns after one that leaves bytecode, as pip does. Processor time is given too,
since it holds on a busy machine.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import wearcast

COMMAND = [sys.executable, "-m", "wearcast"]
SMALL_FILE = [*COMMAND, "assess", "lasers.csv", "--above", "10"]
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def timed(words: list[str], folder: Path, **settings: str) -> tuple[float, float, str]:
    """Seconds on the clock and on the processor, and what was said on standard error."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment = os.environ | ONE_CORE | bytecode | settings
    clock, processor = time.perf_counter(), used()
    ran = subprocess.run(
        words, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - clock, used() - processor, ran.stderr


def read_only_copy(folder: Path) -> dict[str, str]:
    """Settings that run a fresh copy of the package, beside which nothing can be cached.

    A file stands where each cache folder would go, which stops even the superuser.
    """
    package = folder / "site" / "wearcast"
    source = Path(wearcast.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for room in {path.parent for path in package.rglob("*.py")}:
        (room / "__pycache__").touch()
    return {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(folder / "cache")}


def compare_starts(folder: Path, peer: str | None, repeats: int) -> None:
    cases = {
        "import pandas": [sys.executable, "-c", "import pandas"],
        "import wearcast": [sys.executable, "-c", "import wearcast"],
        "wearcast --help": [*COMMAND, "--help"],
        "a small file to a table": SMALL_FILE,
    }
    targets = dict.fromkeys(("import wearcast", "wearcast --help"), ("import pandas", 1.0))
    if peer:
        cases["import statsforecast"] = [peer, "-c", "import statsforecast"]
        cases["the same, with its models"] = [peer, "-c", "import statsforecast.models"]
        targets["a small file to a table"] = ("import statsforecast", 1.5)
    for words in cases.values():
        timed(words, folder)
    turns = [{name: timed(words, folder) for name, words in cases.items()} for _ in range(repeats)]
    clock, used = ({name: min(turn[name][i] for turn in turns) for name in cases} for i in (0, 1))
    for name in cases:
        line = f"{name:<32}{clock[name]:>9.2f}{used[name]:>13.2f}"
        if name in targets:
            other, most = targets[name]
            line += f"  {used[name] / used[other]:.2f} × {other} (target {most:g})"
        print(line)


def first_runs(folder: Path) -> None:
    settings = read_only_copy(folder)
    for name in ("first run, read-only install", "second run, read-only install"):
        clock, used, said = timed(SMALL_FILE, folder, **settings)
        print(f"{name:<32}{clock:>9.2f}{used:>13.2f}  {said.strip() or '(says nothing)'}")


def main() -> None:
    parser = argparse.ArgumentParser(description="How long the command takes to start.")
    parser.add_argument("peer", nargs="?", help="a Python interpreter that has statsforecast")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    peer = options.peer and str(Path(shutil.which(options.peer) or options.peer).absolute())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timed([*COMMAND, "example", "lasers"], folder)
        print(f"{'':<32}{'Clock (s)':>9}{'Processor (s)':>15}")
        compare_starts(folder, peer, options.repeats)
        first_runs(folder)


if __name__ == "__main__":
    main()
