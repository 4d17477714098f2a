"""The solver against mantaflow, and against itself with other settings."""

import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from harness import CASES, PEERS, in_turns, overrides, peer, plumetrace, report, scratch

PLUME = CASES / "plume.toml"
DETAIL = CASES / "detail.toml"


def simulate(*settings: str, scene: Path = PLUME, flags: tuple[str, ...] = ()) -> dict[str, Any]:
    return plumetrace("simulate", scene, "--no-cache", "--out", scratch(), *overrides(*settings), *flags)


def compare(name: str, ours: float, other: float, unit: str, bar: str) -> None:
    report(name, f"{ours:.3g} {unit}", f"{other:.3g} {unit}", f"{ours / other:.2f}×", bar)


def mantaflow_plume(*flags: str) -> dict[str, Any]:
    # Blender takes the first python3 that it finds.
    command = ("blender", "-b", "--factory-startup", "-P", str(PEERS / "mantaflow_plume.py"), "--", *flags)
    return peer(*command, env={**os.environ, "PATH": "/usr/bin:/bin"})


def around_mantaflow(scene: Path, *flags: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The peer's long run averages the machine's slow spells, so ours is the mean of runs on either side."""
    runs = [simulate(scene=scene) for _ in range(3)]
    theirs = mantaflow_plume(*flags)
    runs += [simulate(scene=scene) for _ in range(3)]
    return {**runs[0], "wall": mean(run["wall"] for run in runs)}, theirs


def mantaflow() -> None:
    ours, theirs = around_mantaflow(PLUME)
    solver = ours["simulate"]
    speed = f"{theirs['seconds'] / ours['wall']:.1f}× faster"
    report("Plume against mantaflow", f"{ours['wall']:.1f} s", f"{theirs['seconds']:.0f} s", speed, "20× faster")
    ours_bytes, their_bytes = (run["peak_mib"] * 2**20 / math.prod(solver["cells"]) for run in (ours, theirs))
    compare("Memory per cell", ours_bytes, their_bytes, "B", "80 B")
    compare("Smoke", solver["smoke_m3"], theirs["smoke_m3"], "m³", "within 25%")
    compare("Centroid height", solver["centroid_m"][1], theirs["centroid_height_m"], "m", "within 10%")
    report("Largest divergence", solver["max_divergence"], "", "", "1e-4")
    report("Pressure iterations a step", solver["pressure_iterations"] / solver["steps"], "", "", "")


def cubic() -> None:
    run = partial(simulate, "solver.advection=semi-lagrangian")
    with_cubic, with_linear = in_turns(*(partial(run, f"solver.interpolation={name}") for name in ("cubic", "linear")))
    compare("Cubic against linear", with_cubic, with_linear, "s", "1.6× at most")


def reflection() -> None:
    reflected = partial(simulate, "solver.advection=reflection")
    with_reflection, without = in_turns(reflected, partial(simulate, "solver.steps_per_frame=2"))
    compare("Reflection against MacCormack, at two advections a frame", with_reflection, without, "s", "1.15× at most")


def conserve() -> None:
    for advection in ("maccormack", "reflection"):
        run = partial(simulate, f"solver.advection={advection}")
        conserved, plain = in_turns(partial(run, "solver.conserve=true"), run)
        compare(f"With conserve against without, {advection}", conserved, plain, "s", "1.15× at most")


def wavelets() -> None:
    ours, theirs = around_mantaflow(DETAIL, "--resolution", "60", "--detail", "4")
    speed = f"{theirs['seconds'] / ours['wall']:.0f}× faster"
    report("Detail against mantaflow", f"{ours['wall']:.2f} s", f"{theirs['seconds']:.0f} s", speed, "40× faster")


def detail() -> None:
    run = partial(simulate, scene=DETAIL)
    coarse, solved = run(), run("domain.resolution=240", "detail.scale=1")
    compare("Solving at resolution 240 against detail", solved["wall"], coarse["wall"], "s", "4× at least")
    compare("Their memory", solved["peak_mib"], coarse["peak_mib"], "MiB", "3× at least")
    seconds = {scale: run(f"detail.scale={scale}")["simulate"]["detail"]["seconds"] for scale in (2, 4, 8)}
    for scale in (2, 4):
        compare(f"Scale {2 * scale} against {scale}", seconds[2 * scale], seconds[scale], "s", "9× at most")
    last = run("detail.scale=3")["simulate"]
    compare("Sharpness at scale 3", last["detail"]["sharpness"], last["sharpness"], "/m²", "2.5× at least")


def threads() -> None:
    one, two = (simulate(flags=("--threads", count))["simulate"] for count in "12")
    compare("One thread against two, advection", one["stages"]["advect"], two["stages"]["advect"], "s", "1.7× at least")
    compare("One thread against two, the step", one["seconds"], two["seconds"], "s", "1.35× at least")


def scaling() -> None:
    runs = (simulate(f"domain.resolution={resolution}")["simulate"] for resolution in (384, 192))
    large, small = (1e9 * run["seconds"] / (run["steps"] * math.prod(run["cells"])) for run in runs)
    compare("A cell's step at resolution 384 against 192", large, small, "ns", "1.3× at most")


def simd() -> None:
    best = simulate("animation.frames=1")["simd"]
    if lower := {"avx512": "avx2", "avx2": "sse4.2"}.get(best):
        with_lower, with_best = in_turns(partial(simulate, flags=("--simd", lower)), simulate)
        compare(f"{lower} against {best}", with_lower, with_best, "s", "")


def torus(rings: int, sides: int) -> str:
    """An OBJ of 2 × rings × sides triangles, 0.5 m across."""
    lines = []
    for ring in range(rings):
        for side in range(sides):
            around, across = math.tau * ring / rings, math.tau * side / sides
            radius = 0.18 + 0.07 * math.cos(across)
            lines.append(f"v {radius * math.cos(around)} {0.07 * math.sin(across)} {radius * math.sin(around)}")
    for ring in range(rings):
        for side in range(sides):
            corners = [(ring, side), (ring, side + 1), (ring + 1, side + 1), (ring + 1, side)]
            lines.append("f " + " ".join(str(r % rings * sides + s % sides + 1) for r, s in corners))
    return "\n".join(lines)


def directing() -> None:
    folder = scratch()
    (folder / "torus.obj").write_text(torus(400, 125))
    vortex = "[[force.field]]\nexpression = '[-$P[2], 0, $P[0]] * 2 * sin($time)'\ntranslate = [0.5, 0, 0.5]"
    collider = """[[collider]]
        shape.mesh.file = 'torus.obj'
        translate = '[0.5 + 0.15 * sin(2 * $time), 0.75, 0.5]'
        rotate = '[40 * $time, 0, 20]'"""
    # A force also costs through the flow that it stirs up. One too faint to move the air does not.
    faint = "\nmultiplier = 1e-6"
    cases = [
        ("A vortex expression", vortex, "1.15× at most"),
        ("The same, too faint to change the flow", vortex + faint, ""),
        ("Turbulence", "[[force.turbulence]]", "1.4× at most"),
        ("The same, too faint to change the flow", "[[force.turbulence]]" + faint, ""),
        ("A moving mesh of 100,000 triangles", collider, "2× at most"),
    ]
    scenes = [folder / f"directed-{number}.toml" for number in range(len(cases))]
    for scene, (_, addition, _) in zip(scenes, cases, strict=True):
        scene.write_text(f"{PLUME.read_text()}\n{addition}\n")
    plain, *directed = in_turns(*(partial(simulate, scene=scene) for scene in [PLUME, *scenes]))
    for (name, _, bar), seconds in zip(cases, directed, strict=True):
        compare(f"{name}, against the plain plume", seconds, plain, "s", bar)


BENCHMARKS: dict[str, Callable[[], None]] = {
    run.__name__: run
    for run in (mantaflow, cubic, reflection, conserve, wavelets, detail, threads, scaling, simd, directing)
}
