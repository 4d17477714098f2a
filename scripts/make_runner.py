"""Writes scenes/runner.glb: a skinned figure that runs on the spot, facing +Z, at 4 m/s.

    python3 scripts/make_runner.py

It has two objects. `runner` is the body, and `shoes` is a larger hull around each foot, for dust to
come from. The feet follow set paths, and the knees are solved from them, so a planted foot does not slide.
"""

import json
import math
import struct
from pathlib import Path
from typing import Any

Vector = tuple[float, float, float]
# A bone, the two ends of a limb at rest, and its radius at each.
Limb = tuple[str, Vector, Vector, float, float]

SPEED, SECONDS, KEYS = 4.0, 2 / 3, 32
PLANTED = 0.3  # The share of a stride for which a foot is on the ground.
THIGH, SHIN, ANKLE = 0.44, 0.43, 0.06
HIPS = ANKLE + SHIN + THIGH
SIDES = {"left": 1, "right": -1}

# Each bone's parent, and its joint's place at rest.
BONES: dict[str, tuple[str | None, Vector]] = {"hips": (None, (0, HIPS, 0)), "chest": ("hips", (0, HIPS + 0.05, 0))}
BODY: list[Limb] = [
    ("hips", (-0.06, HIPS + 0.02, 0), (0.06, HIPS + 0.02, 0), 0.105, 0.105),
    ("chest", (0, HIPS + 0.1, 0), (0, HIPS + 0.4, 0), 0.105, 0.135),
    ("chest", (-0.14, HIPS + 0.47, 0), (0.14, HIPS + 0.47, 0), 0.07, 0.07),
    ("chest", (0, HIPS + 0.5, 0), (0, HIPS + 0.63, 0), 0.045, 0.045),
    ("chest", (0, HIPS + 0.67, 0.015), (0, HIPS + 0.72, 0), 0.08, 0.095),
]
SHOES: list[Limb] = []
for side, sign in SIDES.items():
    leg, arm = 0.095 * sign, 0.2 * sign
    hip, knee, ankle = (leg, HIPS, 0.0), (leg, ANKLE + SHIN, 0.0), (leg, ANKLE, 0.0)
    shoulder, elbow, wrist = (arm, HIPS + 0.46, 0.0), (arm, HIPS + 0.18, 0.0), (arm, HIPS - 0.1, 0.0)
    BONES |= {
        f"{side} thigh": ("hips", hip),
        f"{side} shin": (f"{side} thigh", knee),
        f"{side} foot": (f"{side} shin", ankle),
        f"{side} arm": ("chest", shoulder),
        f"{side} forearm": (f"{side} arm", elbow),
    }
    BODY += [
        (f"{side} thigh", hip, knee, 0.085, 0.058),
        (f"{side} shin", knee, ankle, 0.058, 0.038),
        (f"{side} foot", (leg, 0.048, -0.02), (leg, 0.036, 0.15), 0.048, 0.036),
        (f"{side} arm", shoulder, elbow, 0.052, 0.04),
        (f"{side} forearm", elbow, wrist, 0.04, 0.036),
    ]
    SHOES.append((f"{side} foot", (leg, 0.03, -0.06), (leg, 0.03, 0.14), 0.13, 0.12))


def capsule(start: Vector, end: Vector, radii: tuple[float, float], around: int) -> tuple[list[Vector], list[int]]:
    """Two half balls, and the cone between them."""
    x, y, z = ((b - a) / math.dist(start, end) for a, b in zip(start, end, strict=True))
    across = (0.0, z, -y) if abs(x) < 0.5 else (0.0, 1.0, 0.0)
    third = (y * across[2] - z * across[1], z * across[0] - x * across[2], x * across[1] - y * across[0])
    rings, vertices, corners = around // 4, [], []
    for center, radius, first in ((start, radii[0], -rings), (end, radii[1], 0)):
        for ring in range(first, first + rings + 1):
            rise = math.pi / 2 * ring / rings
            for step in range(around):
                turn = math.tau * step / around
                u, v, w = (
                    radius * it
                    for it in (math.cos(rise) * math.cos(turn), math.cos(rise) * math.sin(turn), math.sin(rise))
                )
                a, b, c = (
                    o + u * i + v * j + w * k for o, i, j, k in zip(center, across, third, (x, y, z), strict=True)
                )
                vertices.append((a, b, c))
    for here in range(len(vertices) - around):
        beside = here - here % around + (here + 1) % around
        corners += [here, beside, beside + around, here, beside + around, here + around]
    return vertices, corners


def hip_height(phase: float) -> float:
    return HIPS - 0.105 - 0.03 * math.cos(2 * math.tau * (phase - PLANTED / 2))


def leg_angles(phase: float) -> tuple[float, float, float]:
    """Of the thigh, the shin and the foot, each against its parent. Positive swings it back."""
    reach = SPEED * SECONDS * PLANTED
    ahead = 0.36 * reach
    if phase < PLANTED:
        share = phase / PLANTED
        tilt = 0.8 * max(0, 2 * share - 1) ** 2
        z, y = ahead - reach * share, ANKLE + 0.17 * math.sin(tilt)
    else:
        # It leaves and lands moving back, and in between the heel is kicked up.
        share = (phase - PLANTED) / (1 - PLANTED)
        tilt = 0.8 * (1 - share) + 0.9 * math.sin(math.pi * share) * (1 - share)
        z = ahead - reach * (1 - share * share * (3 - 2 * share)) - 1.3 * share * (1 - share) * (1 - 2 * share)
        y = ANKLE + 0.17 * math.sin(0.8) * (1 - share) + 0.5 * math.sin(math.pi * share) * (1 - 0.7 * share)
    down = hip_height(phase) - y
    length = min(math.hypot(z, down), 0.999 * (THIGH + SHIN))
    thigh = -math.atan2(z, down) - math.acos((THIGH**2 + length**2 - SHIN**2) / (2 * THIGH * length))
    knee = math.pi - math.acos((THIGH**2 + SHIN**2 - length**2) / (2 * THIGH * SHIN))
    return thigh, knee, tilt - thigh - knee


def angles(phase: float) -> dict[str, float]:
    """Each bone's turn about X."""
    turns = {"chest": 0.2}
    for side, sign in SIDES.items():
        own = (phase + (0.5 if sign < 0 else 0)) % 1
        turns[f"{side} thigh"], turns[f"{side} shin"], turns[f"{side} foot"] = leg_angles(own)
        swing = math.cos(math.tau * (own + 0.12))
        turns[f"{side} arm"], turns[f"{side} forearm"] = 0.75 * swing, -1.6 + 0.3 * swing
    return turns


class Buffer:
    def __init__(self) -> None:
        self.bytes = b""
        self.views: list[dict[str, int]] = []
        self.accessors: list[dict[str, Any]] = []

    def add(self, rows: list[Any], code: str, **more: Any) -> int:
        """Stores rows of numbers in a `struct` format, and returns their accessor."""
        packed = b"".join(struct.pack(f"<{len(row)}{code}", *row) for row in rows)
        self.views.append({"buffer": 0, "byteOffset": len(self.bytes), "byteLength": len(packed)})
        self.bytes += packed + bytes(-len(packed) % 4)
        kind = {"componentType": {"f": 5126, "H": 5123, "B": 5121}[code]}
        shape = {"type": {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[len(rows[0])], "count": len(rows)}
        if code == "f" and len(rows[0]) < 4:
            columns = list(zip(*struct.iter_unpack(f"<{len(rows[0])}f", packed), strict=True))
            more |= {"min": [min(it) for it in columns], "max": [max(it) for it in columns]}
        self.accessors.append({"bufferView": len(self.views) - 1, **kind, **shape, **more})
        return len(self.accessors) - 1


def mesh(buffer: Buffer, limbs: list[Limb], around: int) -> dict[str, Any]:
    places: list[Vector] = []
    joints, corners = [], []
    for bone, start, end, *radii in limbs:
        vertices, own = capsule(start, end, (radii[0], radii[1]), around)
        corners += [(len(places) + corner,) for corner in own]
        places += vertices
        joints += [(list(BONES).index(bone), 0, 0, 0)] * len(vertices)
    attributes = {
        "POSITION": buffer.add(places, "f"),
        "JOINTS_0": buffer.add(joints, "B"),
        "WEIGHTS_0": buffer.add([(255, 0, 0, 0)] * len(places), "B", normalized=True),
    }
    return {"primitives": [{"attributes": attributes, "indices": buffer.add(corners, "H")}]}


def clip(buffer: Buffer) -> dict[str, Any]:
    phases = [key / KEYS for key in range(KEYS + 1)]
    times = buffer.add([(phase * SECONDS,) for phase in phases], "f")
    curves: list[tuple[str, str, list[Any]]] = [("hips", "translation", [(0, hip_height(it), 0) for it in phases])]
    for bone in angles(0):
        halves = [angles(phase)[bone] / 2 for phase in phases]
        curves.append((bone, "rotation", [(math.sin(half), 0, 0, math.cos(half)) for half in halves]))
    return {
        "name": "Run",
        "samplers": [{"input": times, "output": buffer.add(values, "f")} for _, _, values in curves],
        "channels": [
            {"sampler": number, "target": {"node": list(BONES).index(bone), "path": path}}
            for number, (bone, path, _) in enumerate(curves)
        ],
    }


def main() -> None:
    buffer, nodes = Buffer(), list[dict[str, Any]]()
    for name, (parent, place) in BONES.items():
        origin = BONES[parent][1] if parent else (0, 0, 0)
        nodes.append({"name": name, "translation": [a - b for a, b in zip(place, origin, strict=True)]})
        if parent:
            nodes[list(BONES).index(parent)].setdefault("children", []).append(len(nodes) - 1)
    nodes += [{"name": "runner", "mesh": 0, "skin": 0}, {"name": "shoes", "mesh": 1, "skin": 0}]
    unbind = [(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -x, -y, -z, 1) for _, (x, y, z) in BONES.values()]
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0, len(BONES), len(BONES) + 1]}],
        "nodes": nodes,
        "meshes": [mesh(buffer, BODY, 20), mesh(buffer, SHOES, 12)],
        "skins": [{"joints": list(range(len(BONES))), "inverseBindMatrices": buffer.add(unbind, "f")}],
        "animations": [clip(buffer)],
        "buffers": [{"byteLength": len(buffer.bytes)}],
        "bufferViews": buffer.views,
        "accessors": buffer.accessors,
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(buffer.bytes), b"BIN") + buffer.bytes
    )
    path = Path(__file__).parent.parent / "scenes" / "runner.glb"
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


if __name__ == "__main__":
    main()
