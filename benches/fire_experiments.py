"""Holds the solver to two laws that were measured on real fires, and draws the plots of docs/fire.md.

    target/peers/bin/python benches/fire_experiments.py

It needs the Python of benches/peers/install.sh, for OpenVDB and Matplotlib.
"""

import importlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from harness import ROOT, plumetrace, report, scratch
from matplotlib.figure import Figure
from numpy.typing import NDArray

bpy.utils.expose_bundled_modules()
openvdb = importlib.import_module("openvdb")

SCENE = """
edition = 2
animation = {{ frames = {frames}, fps = {fps}, preroll = {preroll} }}
domain = {{ min = [-{half}, 0, -{half}], max = [{half}, {height}, {half}], resolution = {resolution} }}
solver = {{ buoyancy = {buoyancy}, vorticity = 0, disturbance = 0 }}
detail.scale = 1
[[emitter]]
density = 1
{emitter}
"""
PLUME_BUOYANCY = 5.0
# Each takes about the same heat, in temperature × m³/s.
SOURCES = {
    "A ball 0.24 m wide": "shape.sphere = { center = [0.003, 0.12, 0.007], radius = 0.12 }\ntemperature_rate = 12",
    "A disc 0.6 m wide": "shape.sphere.radius = 0.3\nscale = [1, 0.2, 1]\ntemperature_rate = 8",
}
POOL_WIDTHS = (0.3, 1.2)
# The flames are at a temperature of about 2, so that they are lifted at about 25 m/s², as real ones are.
POOL_BUOYANCY = 12.0


def simulate(**values: Any) -> tuple[Iterator[tuple[NDArray[np.float32], NDArray[np.float32]]], float]:
    """Each frame's upward speed and temperature, by x, y and z; and the size of a cell."""
    folder = scratch()
    (folder / "shot.toml").write_text(SCENE.format(**values))
    cells = plumetrace("simulate", folder / "shot.toml", "--cache", folder, "--out", folder)["simulate"]["cells"]

    def read(path: Path) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        velocity, temperature = np.zeros((*cells, 3), np.float32), np.zeros(cells, np.float32)
        openvdb.read(str(path), "vel").copyToArray(velocity)
        openvdb.read(str(path), "temperature").copyToArray(temperature)
        return velocity[..., 1], temperature

    return map(read, sorted(folder.glob("*.vdb"))), values["height"] / cells[1]


def plumes(figure: Figure) -> None:
    """The flux of buoyancy is measured too. Heights are from the floor: no origin is fitted."""
    axes = figure.add_subplot(1, 2, 1, title="Steady plumes", xlabel="height (m)", ylabel="speed on the axis ÷ law")
    axes.axhspan(0.75, 1.25, color="0.9", label="McCaffrey, ± 25%")
    count, sizes = 120, {"half": 1.0, "height": 3.6, "resolution": 108}
    for color, (name, source) in zip(("C1", "C0"), SOURCES.items(), strict=True):
        emitter = f"{source}\ntemperature = 0\nnoise = 1"
        frames, cell = simulate(frames=count, fps=8, preroll=4, buoyancy=PLUME_BUOYANCY, emitter=emitter, **sizes)
        speed, carried = sum((np.array([up, up * heat]) / count for up, heat in frames), np.zeros(1))
        heights = (np.arange(speed.shape[1]) + 0.5) * cell
        flux = PLUME_BUOYANCY * carried.sum(axis=(0, 2))[(heights > 1) & (heights < 2)].mean() * cell**2
        on_axis, law = speed.max(axis=(0, 2)), 4 * (flux / heights) ** (1 / 3)
        for height in (1.0, 1.5, 2.0, 2.5, 3.0):
            ours, theirs = (float(np.interp(height, heights, curve)) for curve in (on_axis, law))
            report(f"{name}, of {flux:.2f} m⁴/s³: m/s at {height} m", ours, theirs, ours / theirs, "within 25%")
        axes.plot(heights, on_axis / law, color, label=name)
    axes.set_ylim(0, 2.2)
    axes.legend()


def pools(figure: Figure) -> None:
    """Puffs are counted in the speed above the pool, half of its width up."""
    axes = figure.add_subplot(1, 2, 2, title="Pool fires, and 1.5/√D", xlabel="frequency (Hz)", ylabel="power")
    for color, width in zip(("C1", "C0"), POOL_WIDTHS, strict=True):
        law = 1.5 / math.sqrt(width)
        emitter = f"""
            shape.sphere.radius = {width / 2}
            scale = [1, 0.15, 1]
            translate = [{0.01 * width}, 0, {0.02 * width}]
            fuel = 1
            noise = 0"""
        fps, frames = 8 * law, 288
        sizes = {"half": 1.25 * width, "height": 3.5 * width, "resolution": 70}
        shot, cell = simulate(frames=frames, fps=fps, preroll=6 / law, buoyancy=POOL_BUOYANCY, emitter=emitter, **sizes)
        speeds = np.array([up.copy() for up, _ in shot])
        middle, reach = speeds.shape[1] // 2, round(0.2 * width / cell)
        near = slice(middle - reach, middle + reach)
        signal = speeds[:, near, round(0.5 * width / cell), near].mean(axis=(1, 2))
        # Welch's method: the mean of the spectra of pieces that overlap.
        pieces = np.lib.stride_tricks.sliding_window_view(signal, 96)[::24]
        pieces = (pieces - pieces.mean(axis=1, keepdims=True)) * np.hanning(96)
        power, frequencies = (abs(np.fft.rfft(pieces)) ** 2).mean(axis=0), np.fft.rfftfreq(96, 1 / fps)
        ours = float(frequencies[power.argmax()])
        swing = f"{signal.std() / signal.mean():.0%}"
        report(f"Puffs a second at {width} m, of {swing} RMS", ours, law, ours / law, "within 30%")
        axes.plot(frequencies, power / power.max(), color, label=f"D = {width} m")
        axes.axvline(law, color=color, linestyle="--")
    axes.set_xlim(0, 7)
    axes.legend()


def main() -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    plumes(figure)
    pools(figure)
    figure.savefig(ROOT / "docs" / "pictures" / "fire-experiments.png", dpi=90)


if __name__ == "__main__":
    main()
