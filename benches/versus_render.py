"""The renderer against Cycles and Mitsuba, against its plain twin, and against the size of the volume."""

import csv
import json
import os
from collections.abc import Callable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from error_plot import Curve, draw
from harness import CASES, PEER_PYTHON, PEERS, ROOT, overrides, peer, plumetrace, report, scratch

TARGET = 0.02
SEEDS = (1, 2)
PICTURES = ROOT / "docs" / "pictures"
# The samples at which denoised Cycles 5.0 was found to reach the target. They do not depend on the
# machine, so the time is fitted from shorter runs. PLUMETRACE_FULL_PEERS=1 runs them in full.
CYCLES_NEEDS = {"single": 128, "multiple": 56}
CYCLES_RUNS = {"single": (4, 16), "multiple": (2, 8)}
MITSUBA_RUNS = {"single": 4, "multiple": 8}
MARCHER_RUNS = {"single": (1, 2, 4, 16), "multiple": (1, 2, 4, 8, 9, 10, 12, 16)}
PATH_RUNS = (4, 16)


@dataclass
class Run:
    """One setting, rendered with two seeds and judged."""

    case: str
    renderer: str
    samples: int
    seconds: float
    error: float
    noise: float
    bias: float

    def seconds_by_noise(self) -> float:
        """The time to the target, for a renderer whose only error is noise."""
        return self.seconds * (self.noise / TARGET) ** 2


def judge(case: str, pictures: list[Path]) -> dict[str, Any]:
    return peer(PEER_PYTHON, PEERS / "judge.py", CASES / f"{case}.reference.exr", *pictures)


def judged(case: str, renderer: str, samples: int, renders: list[tuple[Path, float]]) -> Run:
    verdict = judge(case, [picture for picture, _ in renders])
    seconds = min(seconds for _, seconds in renders)
    return Run(case, renderer, samples, seconds, verdict["error"], verdict["noise"], verdict["bias"])


def render(scene: Path, *flags: str | Path, **settings: object) -> tuple[Path, dict[str, Any]]:
    """The EXR and the report of a render with these `[render]` keys."""
    out = scratch()
    changes = overrides(*(f"render.{key}={value}" for key, value in settings.items()))
    result = plumetrace("render", scene, "--out", out, *flags, *changes)
    return next(out.glob("*.exr")), result


def render_case(case: str, integrator: str, samples: int) -> list[tuple[Path, dict[str, Any]]]:
    # Left to itself, the path tracer would scatter 64 times.
    flags = sunset_flags() if case == "sunset" else overrides("render.max_bounces=1") if case == "single" else []
    scene = CASES / f"{case}.toml"
    return [render(scene, *flags, seed=seed, integrator=integrator, samples=samples) for seed in SEEDS]


def sunset_flags() -> list[str]:
    if "PLUMETRACE_ASSETS" not in os.environ:
        raise SystemExit("set PLUMETRACE_ASSETS to a folder with sunset.hdr; docs/architecture.md says which")
    image = Path(os.environ["PLUMETRACE_ASSETS"]).resolve() / "sunset.hdr"
    return overrides(f"light.sky.image={json.dumps(str(image))}", "light.sky.rotate=70")


def ours(case: str, integrator: str, samples: int) -> Run:
    # The marcher's runs are so short that one slow moment of the machine would decide them.
    rounds = [render_case(case, integrator, samples) for _ in range(3 if integrator == "raymarch" else 1)]
    renders = min(rounds, key=lambda renders: sum(result["wall"] for _, result in renders))
    return judged(case, integrator, samples, [(picture, result["wall"]) for picture, result in renders])


def theirs(case: str, renderer: str, samples: int) -> Run:
    renders = []
    for seed in SEEDS:
        picture = scratch() / "peer.exr"
        options = ("--samples", str(samples), "--seed", str(seed))
        result = peer(PEER_PYTHON, PEERS / "render_peer.py", CASES / f"{case}.toml", renderer, picture, *options)
        renders.append((picture, result["seconds"]))
    return judged(case, renderer, samples, renders)


def against_peers() -> None:
    """Time to 2% error. It also writes the plot in docs/rendering.md, and its data."""
    runs: list[Run] = []
    panels: dict[str, list[Curve]] = {}
    for case, bar in (("single", "400×"), ("multiple", "120×")):
        marcher = [ours(case, "raymarch", samples) for samples in MARCHER_RUNS[case]]
        full = (CYCLES_NEEDS[case],) if os.environ.get("PLUMETRACE_FULL_PEERS") else ()
        cycles = [theirs(case, "cycles-denoised", samples) for samples in CYCLES_RUNS[case] + full]
        per_sample = (cycles[-1].seconds - cycles[0].seconds) / (cycles[-1].samples - cycles[0].samples)
        cycles_seconds = cycles[-1].seconds + per_sample * (CYCLES_NEEDS[case] - cycles[-1].samples)
        name = f"`{case}`, ray marcher against denoised Cycles"
        if best := next((run for run in marcher if run.error <= TARGET), None):
            time = f"{best.seconds:.2f} s ({best.error:.1%} at {best.samples} samples)"
            report(name, time, f"{cycles_seconds:.0f} s", f"{cycles_seconds / best.seconds:.0f}×", bar)
        else:
            report(name, f"stops at {marcher[-1].error:.1%}", f"{cycles_seconds:.0f} s", "missed", bar)

        path = [ours(case, "path", samples) for samples in PATH_RUNS]
        mitsuba = theirs(case, "mitsuba-llvm", MITSUBA_RUNS[case])
        ours_seconds, their_seconds = path[-1].seconds_by_noise(), mitsuba.seconds_by_noise()
        name = f"`{case}`, path tracer against Mitsuba, from noise"
        ratio = f"{their_seconds / ours_seconds:.1f}×"
        report(name, f"{ours_seconds:.0f} s", f"{their_seconds:.0f} s", ratio, "20×" if case == "multiple" else "")

        runs += [*marcher, *path, *cycles, mitsuba]
        panels[f"{case}.toml"] = [
            curve("ray marcher", marcher, None),
            curve("path tracer", path, ours_seconds),
            curve("Cycles, denoised", cycles, None if full else cycles_seconds),
            curve("Mitsuba", [mitsuba], their_seconds),
        ]
    PICTURES.mkdir(exist_ok=True)
    (PICTURES / "error-against-time.svg").write_text(draw(panels, TARGET))
    with (PICTURES / "error-against-time.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[field.name for field in fields(Run)], *map(astuple, runs)])


def curve(name: str, runs: list[Run], seconds_to_target: float | None) -> Curve:
    return Curve(name, [(run.seconds, run.error) for run in runs], seconds_to_target)


def accuracy() -> None:
    """Bias and brightness against Mitsuba's pictures."""
    bars = {"single": "1.7%", "multiple": "1.7%", "daylight": "2.5%", "sunset": "2.5%", "lamps": "2.5%"}
    for case, marcher_bar in bars.items():
        for integrator, samples, bar in (("raymarch", 32, marcher_bar), ("path", 32, "1.5%")):
            verdict = judge(case, [picture for picture, _ in render_case(case, integrator, samples)])
            worst = max(abs(channel - 1) for channel in verdict["brightness"])
            report(
                f"`{case}`, {integrator}: bias, brightness",
                f"{verdict['bias']:.2%}, {worst:.2%}",
                "",
                "",
                f"{bar}, 1.5%",
            )


def against_plain() -> None:
    """A developed frame in direct light, and the plain version at the same error."""
    scene, cache = ROOT / "scenes" / "plume.toml", scratch()
    flags = ("--frames", "36", "--cache", str(cache), *overrides("render={max_bounces=1}"))
    plumetrace("simulate", scene, "--out", scratch(), *flags)
    cached, result = min((render(scene, *flags, seed=1) for _ in range(3)), key=lambda run: run[1]["wall"])
    other = render(scene, *flags, seed=2)[0]
    samples = 4
    plain = [render(scene, *flags, light_cache="false", samples=samples, seed=seed) for seed in (3, 4)]
    errors = peer(PEER_PYTHON, PEERS / "two_pairs.py", cached, other, plain[0][0], plain[1][0])
    report(
        "Default render of `scenes/plume.toml`, RMS from the converged plain one",
        f"{errors['error']:.2%}",
        "",
        "",
        "2%",
    )
    # The plain version's only error is noise. Its strata make that fall a little faster than this.
    seconds = min(run["wall"] for _, run in plain) * (errors["reference_noise"] / errors["error"]) ** 2
    report(
        "The same, against the plain version at that error",
        f"{result['wall']:.2f} s",
        f"{seconds:.1f} s",
        f"{seconds / result['wall']:.0f}×",
        "30×",
    )


CLOUD = """
[animation]
frames = 1
[domain]
min = [-0.5, -0.5, -0.5]
max = [0.5, 0.5, 0.5]
resolution = {resolution}
[solver]
velocity = "[0, 0, 0]"
[initial]
density = "clamp((0.3 + 0.25 * noise($P * 7) - length($P)) * 25, 0, 1) * noise($P * 19)"
[cache]
grids = ["density"]
"""


def against_voxels() -> None:
    """One picture from a grid and from one with ten times the voxels: time, and memory for each voxel."""
    results = []
    for resolution in (130, 280):
        folder = scratch()
        scene, flags = folder / "cloud.toml", ("--cache", folder / "cache")
        scene.write_text(CLOUD.format(resolution=resolution))
        plumetrace("simulate", scene, "--out", folder, *flags)
        grid = plumetrace("info", next((folder / "cache").glob("*.vdb")))["grids"][0]
        runs = {
            "single": render(scene, *flags)[1],
            "multiple": render(scene, *flags, max_bounces=64)[1],
            "path": render(scene, *flags, integrator="path", samples=1)[1],
        }
        results.append((grid["active_voxels"], runs))
    (few, small), (many, large) = results
    for kind in small:
        times = (f"{large[kind]['wall']:.2f} s", f"{small[kind]['wall']:.2f} s")
        report(
            f"{many / few:.1f} times the voxels, {kind}",
            *times,
            large[kind]["wall"] / small[kind]["wall"],
            "12 at most",
        )
    # The path tracer has no light cache. Bricks hold more voxels than are active, so this overstates.
    growth = (large["path"]["peak_mib"] - small["path"]["peak_mib"]) * 2**20 / (many - few)
    report("Bytes for each active voxel, the frame's own grid included", growth, "", "", "16")
    report(
        "Peak memory with the light cache, MiB",
        large["multiple"]["peak_mib"],
        large["path"]["peak_mib"],
        "",
        "512 more",
    )


BENCHMARKS: dict[str, Callable[[], None]] = {
    "render": against_peers,
    "accuracy": accuracy,
    "plain": against_plain,
    "voxels": against_voxels,
}
