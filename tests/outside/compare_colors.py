"""Prints how far an ACEScg EXR and an AgX PNG are from what OpenColorIO makes of a Rec. 709 EXR."""

import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
import OpenEXR
import PyOpenColorIO as ocio
from PIL import Image


def read(path):
    file = OpenEXR.File(path)
    return file.channels()["RGBA"].pixels[..., :3].astype(np.float32), file.header()


def through(processor, colors):
    colors = colors.copy()
    processor.getDefaultCPUProcessor().applyRGB(colors)
    return colors


def to_xyz(chromaticities):
    xy = np.reshape(chromaticities, (4, 2))
    xyz = np.column_stack([xy, 1 - xy.sum(1)]) / xy[:, 1:]
    return xyz[:3].T * np.linalg.solve(xyz[:3].T, xyz[3])


(usual, _), (aces, header) = read(sys.argv[1]), read(sys.argv[2])
studio = ocio.Config.CreateFromFile("ocio://studio-config-latest")
expected = through(studio.getProcessor("Linear Rec.709 (sRGB)", "ACEScg"), usual)
lit = expected.max(-1) > 1e-3
built_in = ocio.BuiltinTransform("ACEScg_to_ACES2065-1")
in_ap0 = through(studio.getProcessor(built_in), np.eye(3, dtype=np.float32)[None])[0].T
ap0 = to_xyz([0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767])

bpy = Path(importlib.util.find_spec("bpy").origin).parent
blender = ocio.Config.CreateFromFile(str(next(bpy.rglob("config.ocio"))))
view = ocio.DisplayViewTransform(src="Linear Rec.709", display="sRGB", view="AgX")
codes = 255 * through(blender.getProcessor(view), usual).clip(0, 1)
differences = np.abs(np.asarray(Image.open(sys.argv[3]).convert("RGB")) - codes)

errors = {
    "acescg": (np.abs(aces - expected).max(-1)[lit] / expected.max(-1)[lit]).max(),
    "chromaticities": np.abs(to_xyz(header["chromaticities"]) - ap0 @ in_ap0).max(),
    "agx_mean": differences.mean(),
    "agx_worst": differences.max(),
}
print(json.dumps({name: float(error) for name, error in errors.items()}))
