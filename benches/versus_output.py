"""Layers, deep pictures and atlases."""

from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from harness import (
    CASES,
    FIRST_RELEASE,
    ROOT,
    first_release,
    in_turns,
    output_of,
    overrides,
    plumetrace,
    report,
    scratch,
)

SCENES = ROOT / "scenes"


def layers() -> None:
    """What each layer adds to the render of some frames."""
    for scene, frames, more in [
        (SCENES / "game-smoke.toml", "20-31", ["playback={}"]),
        (CASES / "multiple.toml", "1", ["render.samples=4"]),
        (CASES / "single.toml", "1", ["render.samples=4"]),
    ]:
        out = scratch()

        def render(
            setting: str, scene: Path = scene, frames: str = frames, more: list[str] = more, out: Path = out
        ) -> dict[str, Any]:
            settings = overrides(*more, "output={formats='exr'}", setting)
            verb = "render" if any(out.iterdir()) else "run"
            return plumetrace(verb, scene, "--frames", frames, "--out", out, "--force", *settings)

        render("output.layers=[]")
        settings = [f"output.layers={it}" for it in ("[]", "six_way", "lights", "motion")] + ["output.formats=exr,deep"]
        plain, *others = in_turns(*(partial(render, setting) for setting in settings))
        for setting, seconds in zip(settings[1:], others, strict=True):
            report(f"{scene.stem}, {setting}, s", seconds, plain, seconds / plain, "3× at most" * ("six" in setting))
        deep, flat = (
            median(it.stat().st_size for it in out.glob(f"{scene.stem}.{kind}????.exr")) for kind in ("deep.", "")
        )
        report(f"{scene.stem}, a deep file against the flat one, bytes", deep, flat, deep / flat, "20× at most")


def commands() -> None:
    """The README's first command and each game template's, against the first release's first command."""
    plume = scratch() / "plume.toml"
    plume.write_text(output_of("git", "-C", ROOT, "show", f"{FIRST_RELEASE}:scenes/plume.toml"))
    names = {"plume": "1.25× at most", "game-smoke": "1× at most", "game-fire": "1× at most"}
    runs = [lambda name=name: plumetrace("run", SCENES / f"{name}.toml", "--out", scratch()) for name in names]
    release, *ours = in_turns(
        lambda: plumetrace("run", plume, "--out", scratch(), binary=first_release()), *runs, rounds=1
    )
    for name, seconds in zip(names, ours, strict=True):
        report(
            f"{name}, against the first release's first command, s", seconds, release, seconds / release, names[name]
        )


BENCHMARKS = {"layers": layers, "commands": commands}
