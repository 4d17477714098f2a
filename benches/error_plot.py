"""Draws error against time, on logarithmic axes, as SVG."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 430, 300
LEFT, TOP, GAP, BOTTOM = 56, 34, 24, 84
SECONDS = (0.1, 100_000.0)
ERRORS = (0.005, 1.0)
COLORS = ("#d55e00", "#e69f00", "#0072b2", "#009e73")


@dataclass
class Curve:
    name: str
    points: list[tuple[float, float]]
    """Measured seconds and errors."""
    seconds_to_target: float | None
    """Extrapolated, and drawn dashed."""


def share(value: float, limits: tuple[float, float]) -> float:
    return min(max(math.log(value / limits[0]) / math.log(limits[1] / limits[0]), 0), 1)


def place(seconds: float, error: float) -> tuple[float, float]:
    return round(WIDTH * share(seconds, SECONDS), 1), round(HEIGHT * (1 - share(error, ERRORS)), 1)


def line(points: list[tuple[float, float]], color: str, style: str = "") -> str:
    places = " ".join(f"{x},{y}" for x, y in (place(*point) for point in points))
    return f'<polyline points="{places}" fill="none" stroke="{color}" {style}/>'


def text(x: float, y: float, words: str, anchor: str = "middle", color: str = "#222") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{color}">{escape(words)}</text>'


def panel(title: str, curves: list[Curve], target: float) -> list[str]:
    parts = [text(WIDTH / 2, -14, title), text(WIDTH / 2, HEIGHT + 38, "seconds")]
    for seconds in (0.1, 1, 10, 100, 1000, 10_000):
        parts.append(line([(seconds, error) for error in ERRORS], "#ddd"))
        parts.append(text(place(seconds, 1)[0], HEIGHT + 18, f"{seconds:,g}"))
    for error in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1):
        parts.append(line([(seconds, error) for seconds in SECONDS], "#555" if error == target else "#ddd"))
        parts.append(text(-6, place(1, error)[1] + 4, f"{error * 100:g}%", "end"))
    for curve, color in zip(curves, COLORS, strict=True):
        parts.append(line(curve.points, color, 'stroke-width="2"'))
        if curve.seconds_to_target:
            onward = [curve.points[-1], (curve.seconds_to_target, target)]
            parts.append(line(onward, color, 'stroke-width="2" stroke-dasharray="5 4"'))
        for x, y in (place(*point) for point in curve.points):
            parts.append(f'<circle cx="{x}" cy="{y}" r="3.5" fill="{color}"/>')
    return parts


def draw(panels: dict[str, list[Curve]], target: float) -> str:
    """One panel beside another. Each lists the same renderers, in the same order."""
    pitch = LEFT + WIDTH + GAP
    size = f'width="{pitch * len(panels)}" height="{TOP + HEIGHT + BOTTOM}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="white"/>',
    ]
    for number, (title, curves) in enumerate(panels.items()):
        parts += [f'<g transform="translate({LEFT + number * pitch} {TOP})">', *panel(title, curves, target), "</g>"]
    keys = [(f"● {curve.name}", color) for curve, color in zip(next(iter(panels.values())), COLORS, strict=True)]
    for number, (words, color) in enumerate([*keys, ("dashed: extrapolated", "#222")]):
        parts.append(text(LEFT + 170 * number, TOP + HEIGHT + 68, words, "start", color))
    return "\n".join([*parts, "</svg>\n"])
