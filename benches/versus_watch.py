"""The live view: how soon it shows a change, and its memory over many."""

import json
import re
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from harness import BINARY, CASES, ROOT, overrides, plumetrace, report, scratch

State = dict[str, Any]


class View:
    """A scene that is watched, and whose first light can be made brighter."""

    def __init__(self, scene: Path, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        self.scene, self.text, self.pid = scene, scene.read_text(), process.pid
        self.address, self.saves = process.stdout.readline().strip(), 0

    def until(self, is_reached: Callable[[State], bool]) -> State:
        state: State = {"revision": ""}
        while "look" not in state or not is_reached(state):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            state = json.load(direct.open(f"{self.address}state?after={state['revision']}"))
        return state

    def change_light(self, *statuses: str) -> list[float]:
        """The seconds from a save until the last frame has come to each status."""
        look, self.saves = self.until(lambda _: True)["look"], self.saves + 1
        brighter = re.sub(r"(?m)^(radiance|irradiance) = .*", rf"\1 = {20 + self.saves / 10}", self.text, count=1)
        start, seconds = time.perf_counter(), []
        self.scene.write_text(brighter)
        for status in statuses:
            self.until(lambda it, status=status: it["look"] > look and it["frames"][-1]["status"] in (status, "final"))  # type: ignore[misc]
            seconds.append(time.perf_counter() - start)
        return seconds

    def mebibytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


@contextmanager
def watching(scene: Path, flags: list[str]) -> Iterator[View]:
    with subprocess.Popen([BINARY, "watch", scene, "--quiet", *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            view = View(scene, process)
            view.until(
                lambda it: bool(it["frames"]) and it["activity"] is None and it["frames"][-1]["status"] == "final"
            )
            yield view
        finally:
            process.terminate()


def watch() -> None:
    folder = scratch()
    (folder / "billow.vdb").write_bytes((CASES / "billow.vdb").read_bytes())
    for source, frames in [
        (ROOT / "scenes" / "plume.toml", 12),
        (CASES / "multiple.toml", 1),
        (CASES / "single.toml", 1),
    ]:
        scene = folder / source.name
        scene.write_text(source.read_text())
        flags = ["--out", str(folder / source.stem), "--frames", str(frames)]
        flags += overrides("render.samples=4") if source.parent == CASES else []
        with watching(scene, flags) as view:
            first = median(view.change_light("draft", "final")[0] for _ in range(7))
            if source.stem == "plume":
                memory = [
                    (view.change_light("draft", *["final"] * (nth % 50 == 0)), view.mebibytes())[1]
                    for nth in range(500)
                ]
                early, late = max(memory[:100]), max(memory[400:])
                report("memory in the last 100 of 500 saves against the first, MiB", late, early, late / early, "flat")
        renders = (plumetrace("render", scene, "--force", *flags)["render"]["stages"] for _ in range(3))
        final = median(stages["light"] + stages["trace"] for stages in renders)
        report(
            f"{source.stem}, the first picture after a change of light against the final's render, s",
            first,
            final,
            first / final,
            "0.2× at most",
        )


BENCHMARKS = {"watch": watch}
