"""Prints the volume and the centroid of a file's smoke, in metres, as OpenVDB reads it."""

import json
import sys

import bpy

bpy.utils.expose_bundled_modules()


def measure(path: str) -> dict[str, object]:
    import openvdb

    grids = {grid.name: grid for grid in openvdb.readAll(path)[0]}
    density = grids["density"]
    voxels = [(item.value, density.transform.indexToWorld(item.min)) for item in density.citerOnValues()]
    total = sum(value for value, _ in voxels)
    return {
        "grids": sorted(grids),
        "smoke_m3": total * density.transform.voxelVolume(),
        "centroid_m": [sum(value * place[axis] for value, place in voxels) / total for axis in range(3)],
    }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
