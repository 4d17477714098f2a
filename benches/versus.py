"""Runs plumetrace and its peers back to back, and prints the ratios.

    benches/peers/install.sh target/peers     # once
    python3 benches/versus.py                 # everything; or name some benchmarks

Run it with nothing else running.
"""

import argparse
import importlib
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness import ROOT


def main() -> None:
    benchmarks: dict[str, Callable[[], None]] = {}
    for module in sorted(Path(__file__).parent.glob("versus_*.py")):
        benchmarks |= importlib.import_module(module.stem).BENCHMARKS
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benchmarks))
    names = parser.parse_args().names or list(benchmarks)
    if unknown := [name for name in names if name not in benchmarks]:
        parser.error(f"no benchmark is named {unknown[0]}; there are {', '.join(benchmarks)}")
    if "PLUMETRACE_BINARY" not in os.environ:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    print("| Measure | Ours | Against | Ratio | Bar |\n| --- | --- | --- | --- | --- |")
    for name in names:
        benchmarks[name]()


if __name__ == "__main__":
    main()
