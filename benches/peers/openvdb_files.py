"""Times OpenVDB's library: `openvdb_files.py FOLDER FILE...` copies each file into the folder, and reads the copy."""

import json
import sys
import time
from pathlib import Path

import bpy

bpy.utils.expose_bundled_modules()


def main(folder: Path, files: list[Path]) -> None:
    import openvdb

    seconds = {"read": 0.0, "write": 0.0}
    for file in files:
        copy = str(folder / file.name)
        grids, _ = openvdb.readAll(str(file))
        start = time.perf_counter()
        openvdb.write(copy, grids)
        written = time.perf_counter()
        copied = openvdb.readAll(copy)
        seconds["read"] += time.perf_counter() - written
        seconds["write"] += written - start
        # Freeing the grids is no part of reading them.
        del copied
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
