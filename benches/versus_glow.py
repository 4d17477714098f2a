"""What motion blur and glow add to the render of a simulated frame."""

from collections.abc import Callable

from harness import CASES, overrides, plumetrace, report, scratch

FRAME = "48"
RUNS = 3


def blur_and_glow() -> None:
    scene, cache = CASES / "plume.toml", scratch()
    plumetrace("simulate", scene, "--cache", cache, "--frames", FRAME)

    def seconds(*changes: str) -> float:
        """The whole process, so that reading the extra grid counts."""
        command = ("render", str(scene), "--cache", str(cache), "--frames", FRAME, *overrides(*changes))
        return min(float(plumetrace(*command, "--out", scratch())["wall"]) for _ in range(RUNS))

    plain = seconds()
    for name, change, bar in (
        ("Blur at shutter 0.5", "camera.shutter=0.5", "at most 2"),
        ("Blur at shutter 1", "camera.shutter=1", "at most 2"),
        ("Glow", "smoke.glow={}", "none"),
    ):
        ours = seconds(change)
        report(f"{name}, against a render without (s)", ours, plain, ours / plain, bar)


BENCHMARKS: dict[str, Callable[[], None]] = {"glow": blur_and_glow}
