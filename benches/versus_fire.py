"""Fire against mantaflow's, and what the glow adds to a picture of an explosion."""

from collections.abc import Callable
from functools import partial
from typing import Any

from harness import CASES, PEER_PYTHON, PEERS, ROOT, in_turns, overrides, peer, plumetrace, report, scratch
from versus_render import render
from versus_solver import around_mantaflow, compare

EXPLOSION = ROOT / "scenes" / "explosion.toml"
FRAMES = ("12", "28")


def fire() -> None:
    run, other = around_mantaflow(CASES / "fire.toml", "--resolution", "132", "--fire")
    ours, theirs = run["wall"], other["seconds"]
    report("Fire against mantaflow", f"{ours:.1f} s", f"{theirs:.0f} s", f"{theirs / ours:.1f}× faster", "15× faster")


def explosion() -> None:
    cache = scratch()
    plumetrace("simulate", EXPLOSION, "--cache", cache, "--out", cache, "--frames", ",".join(FRAMES))

    def marched(frame: str, *changes: str) -> dict[str, Any]:
        return render(EXPLOSION, "--cache", cache, "--frames", frame, *overrides(*changes))[1]

    for frame in FRAMES:
        glowing, dark = in_turns(partial(marched, frame), partial(marched, frame, "smoke.glow.intensity=0"))
        compare(f"Frame {frame}, against the same without glow", glowing, dark, "s", "2× at most")
        # The sky would make any error look small.
        flags = ("--cache", str(cache), "--frames", frame, *overrides("output.transparent=true"))
        pictures = [render(EXPLOSION, *flags, seed=seed)[0] for seed in (1, 2)]
        pictures += [render(EXPLOSION, *flags, seed=seed, samples=8, integrator="path")[0] for seed in (3, 4)]
        errors = peer(PEER_PYTHON, PEERS / "two_pairs.py", *pictures)
        report(f"Frame {frame}, bias against the path tracer", f"{errors['bias']:.2%}", "", "", "3%")


BENCHMARKS: dict[str, Callable[[], None]] = {"fire": fire, "explosion": explosion}
