"""The ray marcher against the first release, and an image sky against a plain one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import BINARY, CASES, first_release, in_turns, overrides, plumetrace, report, scratch
from versus_render import judge, sunset_flags

ROUNDS = 7


def marched(case: str, *flags: str, binary: Path = BINARY) -> dict[str, Any]:
    """At the default samples."""
    changes = overrides("render.integrator=raymarch", "render.samples=4")
    return plumetrace("render", CASES / f"{case}.toml", "--out", scratch(), *changes, *flags, binary=binary)


def curls_error(binary: Path) -> float:
    """The RMS over three pairs of seeds, since one pair has too few patches of bounced light to average."""
    runs = [marched("curls", *overrides(f"render.seed={seed}"), binary=binary) for seed in range(1, 7)]
    pictures = [Path(run["files"][0]) for run in runs]
    squares = [judge("curls", pictures[first : first + 2])["error"] ** 2 for first in (0, 2, 4)]
    return float((sum(squares) / len(squares)) ** 0.5)


def curls() -> None:
    release = first_release()
    report("`curls`: error", f"{curls_error(BINARY):.2%}", f"{curls_error(release):.2%}", "", "2%")
    for width, height, bar in ((1280, 720, "3×"), (128, 128, "8×")):
        run = partial(marched, "curls", *overrides(f"render.width={width}", f"render.height={height}"))
        ours, theirs = in_turns(run, partial(run, binary=release), rounds=ROUNDS)
        report(f"`curls` at {width}×{height}, against the first release (s)", ours, theirs, theirs / ours, bar)


def sky() -> None:
    sun = overrides("light.sun=[{ direction = [0.5, -0.4, -0.3] }]")
    image, plain = in_turns(
        partial(marched, "sunset", *sunset_flags()), partial(marched, "sunset", *sun), rounds=ROUNDS
    )
    report("An image sky, against a sun and a plain sky (s)", image, plain, image / plain, "1.5 at most")


BENCHMARKS: dict[str, Callable[[], None]] = {"curls": curls, "sky": sky}
