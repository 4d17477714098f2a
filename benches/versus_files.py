"""OpenVDB files: reading and writing against OpenVDB's library, and what the cache costs a run."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import CASES, PEER_PYTHON, PEERS, in_turns, overrides, peer, plumetrace, report, scratch

PLUME = CASES / "plume.toml"


def read_and_write() -> None:
    """Both sides take every frame of the benchmark plume's cache."""
    cache = scratch()
    # With one worker, the writing thread has a core to itself, as the peer has.
    ours = plumetrace("simulate", PLUME, "--cache", cache, "--threads", "1")["simulate"]["write_seconds"]
    frames = sorted(cache.glob("*.vdb"))
    copies = scratch()
    theirs = peer(PEER_PYTHON, PEERS / "openvdb_files.py", copies, *frames)
    report("Write the plume's cache, s", ours, theirs["write"], theirs["write"] / ours, "1 or more")
    sizes = [sum(path.stat().st_size for path in folder.glob("*.vdb")) / 1e6 for folder in (cache, copies)]
    report("Its size, MB", sizes[0], sizes[1], sizes[1] / sizes[0], "none")

    # `info` unpacks every grid. Its time is the whole process; the peer's is the one call.
    ours = sum(plumetrace("info", copies / frame.name)["wall"] for frame in frames)
    report("Read OpenVDB's copy of it, s", ours, theirs["read"], theirs["read"] / ours, "1 or more")
    read_for_rendering(CASES / "billow.vdb")
    shutil.rmtree(cache)
    shutil.rmtree(copies)


def read_for_rendering(file: Path) -> None:
    """From a file of one grid to the bricks that the renderer takes."""
    tiny = ("--set", "render.width=8", "--set", "render.height=8", "--set", "render.integrator=density")
    ours = plumetrace("bench", file, *tiny)["results"][0]["render"]["stages"]["load"]["median"]
    theirs = peer(PEER_PYTHON, PEERS / "openvdb_files.py", scratch(), *[file] * 5)["read"] / 5
    report(f"Read {file.name}, ms", 1e3 * ours, 1e3 * theirs, theirs / ours, "1 or more")


def cache_cost() -> None:
    def cached() -> dict[str, Any]:
        cache = scratch()
        result = plumetrace("simulate", PLUME, "--cache", cache)
        shutil.rmtree(cache)
        return result

    ours, bare = in_turns(cached, lambda: plumetrace("simulate", PLUME, "--no-cache"))
    report("Simulate with the cache, against --no-cache, s", ours, bare, ours / bare, "1.25 or less")


def memory_by_frames() -> None:
    """A steady wind has filled the domain before frame 1, so every frame holds as much smoke."""
    settings = ["domain.resolution=64", "animation.preroll=4", "solver.velocity=[0,0.8,0]", "render.samples=1"]
    flags = overrides(*settings)
    short, long = (
        plumetrace("run", PLUME, "--out", scratch(), *flags, "--set", f"animation.frames={frames}")["peak_mib"]
        for frames in (24, 240)
    )
    report("Peak memory of 240 frames, against 24, MiB", long, short, long / short, "about 1")


def still_volume() -> None:
    """How the cost of one imported file grows with the frames, GIF included, and with the pixels."""

    def render(frames: int, side: int) -> tuple[float, float]:
        settings = [f"animation.frames={frames}", f"render.width={side}", f"render.height={side}"]
        settings += ["render.samples=1", "render.light_samples=1"]
        result = plumetrace("render", CASES / "billow.vdb", "--out", scratch(), *overrides(*settings))
        return result["wall"], result["peak_mib"]

    few, some, many = (render(frames, 96) for frames in (20, 200, 2000))
    report("200 frames against 20, s", some[0], few[0], some[0] / few[0], "12 at most")
    report("2,000 frames against 200, s", many[0], some[0], many[0] / some[0], "12 at most")
    report("Peak memory of 2,000 frames against 20, MiB", many[1], few[1], many[1] / few[1], "1.1 at most")
    small, large = (render(1, side)[0] for side in (1000, 3162))
    report("Ten times the pixels, s", large, small, large / small, "12 at most")


BENCHMARKS: dict[str, Callable[[], None]] = {
    "vdb": read_and_write,
    "cache": cache_cost,
    "frames": memory_by_frames,
    "still": still_volume,
}
