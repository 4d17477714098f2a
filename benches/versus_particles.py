"""Particles against the solver and the renderer, and attraction against its own count."""

from collections.abc import Callable
from typing import Any

from harness import CASES, plumetrace, report, scratch

MILLION = 1_000_000
FRAMES = 24
TRACERS = f"""
[[particles]]
name = "tracers"
shape.box = {{ center = [0.5, 0.6, 0.5], size = [0.6, 1.0, 0.6] }}
count = {MILLION}
radius = 0.0005
"""
VIEW = """
[camera]
position = [1.0, 0.9, 3.5]
look_at = [0.5, 0.73, 0.5]
fov = 29.0
shutter = 0.5

[render]
width = 480
height = 720
samples = 1

[output]
formats = ["exr"]
"""


def run(command: str, text: str, *flags: str) -> dict[str, Any]:
    folder = scratch()
    scene = folder / "scene.toml"
    scene.write_text(text)
    return plumetrace(command, scene, "--no-cache", "--out", folder, *flags)


def tracers() -> None:
    """What a million tracers add to a frame of the plume, moved and drawn with blur."""
    plume = (CASES / "plume.toml").read_text() + VIEW
    bare, full = (run("run", text, "--frames", str(FRAMES)) for text in (plume, plume + TRACERS))
    step = bare["simulate"]["seconds"] / FRAMES
    moved = full["simulate"]["seconds"] / FRAMES - step
    drawn = full["render"]["seconds"] - bare["render"]["seconds"]
    bar = step + plumetrace("render", CASES / "single.toml", "--out", scratch())["render"]["seconds"]
    ours = f"{moved:.2f} s moved + {drawn:.2f} s drawn"
    report("A million tracers against a step and a render", ours, f"{bar:.2f} s", (moved + drawn) / bar, "1× at most")
    report("Bytes a particle", (full["peak_mib"] - bare["peak_mib"]) * 2**20 / MILLION, "", "", "100 B")


def attraction() -> None:
    """Eight times the particles in eight times the room, with about 34 neighbours each."""

    def seconds(count: int, side: float) -> float:
        scene = f"""
            animation.frames = 4
            [[particles]]
            name = "cloud"
            shape.box.size = {side}
            count = {count}
            motion = "inertial"
            gravity = 0
            attraction = {{ matrix = [[0.01]], radius = 0.1 }}
        """
        return float(run("simulate", scene)["simulate"]["seconds"])

    few, many = seconds(27_000, 1.5), seconds(216_000, 3.0)
    report("Attraction, 8 times the particles", f"{many:.2f} s", f"{few:.2f} s", many / few, "about 8×")


BENCHMARKS: dict[str, Callable[[], None]] = {"tracers": tracers, "attraction": attraction}
