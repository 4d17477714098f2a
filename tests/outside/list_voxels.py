"""Lists every active voxel of each NAME.vdb in NAME.json, as OpenVDB reads it."""

import json
import sys
from pathlib import Path

import bpy

bpy.utils.expose_bundled_modules()


def list_voxels(path: Path) -> None:
    import openvdb

    listing = {}
    for grid in openvdb.readAll(str(path))[0]:
        voxels = []
        for item in grid.citerOnValues():
            value = [item.value] if isinstance(item.value, float) else item.value
            voxels.append((item.min, grid.transform.indexToWorld(item.min), value))
        listing[grid.name] = {"class": grid.gridClass, "voxels": voxels}
    path.with_suffix(".json").write_text(json.dumps(listing))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        list_voxels(Path(name))
