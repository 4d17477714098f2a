"""Prints what OpenEXR's own library makes of a deep file, against the flat one, and of their cameras."""

import json
import sys

import numpy as np
import OpenEXR

deep, flat = (OpenEXR.File(path, separate_channels=True) for path in sys.argv[1:3])
expected = np.stack([flat.channels()[name].pixels for name in "RGBA"], -1).astype(np.float64)
found, most, is_sorted = np.zeros_like(expected), 0, True
channels = {name: channel.pixels for name, channel in deep.channels().items()}
for place in np.ndindex(*expected.shape[:2]):
    if channels["A"][place] is None:
        continue
    for color in np.stack([channels[name][place] for name in "RGBA"], -1):
        found[place] += color * (1 - found[place][3])
    depths = np.stack([channels["Z"][place], channels["ZBack"][place]], -1).ravel()
    most, is_sorted = max(most, len(depths) // 2), is_sorted and bool((np.diff(depths) >= 0).all())

point = np.array([*map(float, sys.argv[3:6]), 1])
matrices = [[np.array(file.header()[name]) for name in ("worldToCamera", "worldToNDC")] for file in (deep, flat)]
in_camera, in_picture = (point @ matrix for matrix in matrices[0])
result = {
    "error": np.linalg.norm(found - expected) / np.linalg.norm(expected),
    "most_samples": most,
    "is_sorted": is_sorted,
    "same_camera": np.array_equal(*matrices),
    "in_camera": list(in_camera[:3]),
    "in_picture": list(in_picture[:2] / in_picture[3]),
}
print(json.dumps(result))
