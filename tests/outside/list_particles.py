"""Imports a PLY file into Blender, and writes each point's place, `vy`, `age` and `id` as JSON."""

import json
import sys
from pathlib import Path

import bpy

source, target = sys.argv[1:]
bpy.ops.wm.ply_import(filepath=source)
mesh = bpy.context.active_object.data
columns = [mesh.attributes[name].data for name in ("vy", "age", "id")]
rows = [[*point.co, *(column[point.index].value for column in columns)] for point in mesh.vertices]
Path(target).write_text(json.dumps(rows))
