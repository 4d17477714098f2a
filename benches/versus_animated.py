"""Colliders that deform, against the plain plume."""

import base64
import json
import math
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import in_turns, scratch
from versus_solver import PLUME, compare, simulate, torus

FRAMES = 72


def ring(rings: int, sides: int) -> tuple[list[list[float]], list[list[int]]]:
    lines = [line.split() for line in torus(rings, sides).splitlines()]
    vertices = [[float(word) for word in words] for kind, *words in lines if kind == "v"]
    return vertices, [[int(word) - 1 for word in words] for kind, *words in lines if kind == "f"]


def waves(vertex: list[float]) -> tuple[float, float]:
    """The heights of two standing waves around the ring, which together make one that runs."""
    around = math.atan2(vertex[2], vertex[0])
    return 0.06 * math.cos(3 * around), 0.06 * math.sin(3 * around)


def weights(frame: int) -> tuple[float, float]:
    return math.cos(6 * frame / 24), math.sin(6 * frame / 24)


def write_sequence(folder: Path, name: str, frames: int, remeshed: bool) -> None:
    for frame in range(frames + 1):
        vertices, quads = ring(400 + frame % 2 * remeshed, 125)
        heights = (sum(a * b for a, b in zip(waves(it), weights(frame), strict=True)) for it in vertices)
        lines = [f"v {x:.6f} {y + up:.6f} {z:.6f}" for (x, y, z), up in zip(vertices, heights, strict=True)]
        lines += ["f " + " ".join(str(corner + 1) for corner in quad) for quad in quads]
        (folder / f"{name}.{frame:04}.obj").write_text("\n".join(lines))


def write_gltf(path: Path) -> None:
    vertices, quads = ring(400, 125)
    lists: list[tuple[list[Any], str, str]] = [
        ([part for vertex in vertices for part in vertex], "f", "VEC3"),
        *(([part for it in vertices for part in (0, waves(it)[nth], 0)], "f", "VEC3") for nth in (0, 1)),
        ([corner for a, b, c, d in quads for corner in (a, b, c, a, c, d)], "I", "SCALAR"),
        ([frame / 24 for frame in range(FRAMES + 1)], "f", "SCALAR"),
        ([weight for frame in range(FRAMES + 1) for weight in weights(frame)], "f", "SCALAR"),
    ]
    buffers, views, accessors = [], [], []
    for nth, (numbers, code, shape) in enumerate(lists):
        encoded = base64.b64encode(struct.pack(f"<{len(numbers)}{code}", *numbers)).decode()
        buffers.append({"byteLength": 4 * len(numbers), "uri": f"data:application/octet-stream;base64,{encoded}"})
        views.append({"buffer": nth, "byteLength": 4 * len(numbers)})
        kind, count = {"f": 5126, "I": 5125}[code], len(numbers) // (3 if shape == "VEC3" else 1)
        accessors.append({"bufferView": nth, "componentType": kind, "type": shape, "count": count})
    primitive = {"attributes": {"POSITION": 0}, "targets": [{"POSITION": 1}, {"POSITION": 2}], "indices": 3}
    channel = {"sampler": 0, "target": {"node": 0, "path": "weights"}}
    document = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "animations": [{"samplers": [{"input": 4, "output": 5}], "channels": [channel]}],
    }
    path.write_text(json.dumps(document | {"buffers": buffers, "bufferViews": views, "accessors": accessors}))


def deforming() -> None:
    """The moving mesh of `directing`, with a wave running round it."""
    folder = scratch()
    write_gltf(folder / "ring.gltf")
    write_sequence(folder, "same", FRAMES, remeshed=False)
    write_sequence(folder, "remeshed", FRAMES, remeshed=True)
    write_sequence(folder, "short", FRAMES // 6, remeshed=False)

    def scene(file: str) -> Path:
        path = folder / f"{file.split('.')[0]}.toml"
        path.write_text(f"""{PLUME.read_text()}
            [[collider]]
            shape.mesh = {{ file = '{file}', loop = true }}
            translate = '[0.5 + 0.15 * sin(2 * $time), 0.75, 0.5]'
            rotate = '[40 * $time, 0, 20]'""")
        return path

    cases = {"a glTF": "ring.gltf", "an OBJ sequence": "same.####.obj", "a remeshed one": "remeshed.####.obj"}
    plain, *others = in_turns(simulate, *(partial(simulate, scene=scene(file)) for file in cases.values()))
    for name, seconds in zip(cases, others, strict=True):
        compare(f"100,000 deforming triangles in {name}, against the plain plume", seconds, plain, "s", "2× at most")
    long, short = (simulate(scene=scene(f"{name}.####.obj"))["peak_mib"] for name in ("same", "short"))
    compare("Memory with 73 files, against 13 in a loop", long, short, "MiB", "no growth")


BENCHMARKS: dict[str, Callable[[], None]] = {"deforming": deforming}
