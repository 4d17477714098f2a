"""What the benchmarks share: running plumetrace and the peers, and printing a ratio."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "benches" / "cases"
PEERS = ROOT / "benches" / "peers"
BINARY = Path(os.environ.get("PLUMETRACE_BINARY", ROOT / "target" / "release" / "plumetrace"))
PEER_PYTHON = os.environ.get("PLUMETRACE_PYTHON", str(ROOT / "target" / "peers" / "bin" / "python"))
FIRST_RELEASE = "a559792"

_SCRATCH = tempfile.TemporaryDirectory(prefix="plumetrace-bench-")


def scratch() -> Path:
    """A new, empty folder, which is removed when the benchmarks end."""
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def peer(*command: str | Path, env: dict[str, str] | None = None) -> dict[str, Any]:
    """A peer script's result: the last line of its output that is a JSON object."""
    return json.loads([line for line in output_of(*command, env=env).splitlines() if line.startswith("{")][-1])


def unpack(commit: str, folder: Path) -> None:
    """Puts a commit's files in a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    output_of("git", "-C", ROOT, "archive", "--output", folder / "source.tar", commit)
    output_of("tar", "-xf", folder / "source.tar", "-C", folder)


def first_release() -> Path:
    """The binary of the first release, which is built once from this repository's history."""
    folder = ROOT / "target" / "first-release"
    binary = Path(os.environ.get("PLUMETRACE_RELEASE", folder / "target" / "release" / "plumetrace"))
    if not binary.exists():
        unpack(FIRST_RELEASE, folder)
        output_of("cargo", "build", "--release", "--manifest-path", folder / "Cargo.toml")
    return binary


def plumetrace(*args: str | Path, binary: Path = BINARY) -> dict[str, Any]:
    """A command's JSON, with the whole process's seconds under `wall`."""
    start = time.perf_counter()
    output = output_of(binary, *args, "--json", "--quiet")
    return {"wall": time.perf_counter() - start, **json.loads(output)}


def overrides(*settings: str) -> list[str]:
    return [part for setting in settings for part in ("--set", setting)]


def in_turns(*runs: Callable[[], dict[str, Any]], rounds: int = 3) -> list[float]:
    """Each run's median seconds. They take turns, so that a slow spell of the machine falls on all."""
    times = [[run()["wall"] for run in runs] for _ in range(rounds)]
    return [median(seconds) for seconds in zip(*times, strict=True)]


def report(name: str, ours: object, peer: object, ratio: object, bar: object) -> None:
    """Prints one row of the table."""
    cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in (ours, peer, ratio, bar)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
