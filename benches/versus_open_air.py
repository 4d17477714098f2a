"""Air without a box, against boxes, and the speed-up that the solver's tasks allow."""

from collections.abc import Callable
from functools import partial
from statistics import median

from harness import CASES, ROOT, in_turns, output_of, report, scratch
from versus_solver import PLUME, compare, simulate

BOXLESS = CASES / "boxless.toml"
TRAIL = CASES / "trail.toml"


def boxless() -> None:
    boxed, free = in_turns(simulate, partial(simulate, scene=BOXLESS))
    compare("The plume in its box against without one", boxed, free, "s", "2.5× at least")
    sides = "domain.open=['-x', '+x', '+y', '-z', '+z']"
    tall = simulate("domain.max=[1, 3, 1]", "domain.resolution=384", sides)["simulate"]
    for margin in (4, 16, 32):
        run = simulate(f"domain.margin={margin}", scene=BOXLESS)["simulate"]
        bars = ("within 15%", "within 10%") if margin == 4 else ("", "")
        compare(f"Smoke at margin {margin}, against a tall open box", run["smoke_m3"], tall["smoke_m3"], "m³", bars[0])
        compare("Its centroid's height", run["centroid_m"][1], tall["centroid_m"][1], "m", bars[1])


def trail() -> None:
    rounds = [(simulate(scene=TRAIL), simulate(scene=PLUME)) for _ in range(3)]
    free, boxed = (
        median(1e9 * run["wall"] / run["simulate"]["cell_steps"] for run in runs) for runs in zip(*rounds, strict=True)
    )
    compare("The trail's time for each cell and step, against the box's", free, boxed, "ns", "2× at most")
    last = rounds[0][0]
    report("Its time, and its most cells", f"{last['wall']:.0f} s", last["simulate"]["most_cells"], "", "")
    report("Its memory", f"{last['peak_mib']} MiB", "", "", "1 GiB")


def apart() -> None:
    scene = scratch() / "two.toml"
    second = "[[emitter]]\nshape.sphere = { center = [1000.51, 0.2, 0.505], radius = 0.1 }\n"
    scene.write_text(f"{BOXLESS.read_text()}\n{second}")
    runs = [partial(simulate, scene=path) for path in (scene, BOXLESS)]
    two, one = in_turns(*runs)
    compare("Two plumes a kilometre apart, against one", two, one, "s", "2.3× at most")
    two, one = (run()["peak_mib"] for run in runs)
    compare("Their memory", two, one, "MiB", "2.3× at most")


def tasks() -> None:
    command = ("cargo", "bench", "--quiet", "--manifest-path", ROOT / "Cargo.toml", "--bench", "task_graph", "--")
    print(output_of(*command, PLUME, "domain.resolution=384", "animation.frames=24"))


BENCHMARKS: dict[str, Callable[[], None]] = {"boxless": boxless, "trail": trail, "apart": apart, "tasks": tasks}
