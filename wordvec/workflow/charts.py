"""Line charts with axes, as numbers for the report's SVG."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 340, 130
"""Of the area within the axes."""

_STEPS = np.array([1, 2, 5, 10])
_MOST_INTERVALS = 4


class Tick(NamedTuple):
    place: float
    label: str


class Chart(NamedTuple):
    title: str
    x_label: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: dict[str, list[tuple[float, float]]]


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return f"{value / (1e3 if suffix == 'k' else size):g}{suffix}"
    return f"{value:g}"


def round_values(values: np.ndarray, least_step: float = 0) -> np.ndarray:
    """A few evenly spaced round numbers that span the values."""
    low, high = values.min(), values.max()
    rough = max((high - low) / _MOST_INTERVALS, least_step) or abs(high) / 10 or 1
    steps = _STEPS * 10.0 ** np.floor(np.log10(rough))
    step = steps[steps >= rough][0]
    first = np.floor(low / step)
    return np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step


def line_chart(
    title: str,
    x_label: str,
    lines: Mapping[str, Sequence[tuple[float, float]]],
    x_names: Sequence[str] = (),
) -> Chart:
    """With `x_names`, each x is the index of its name."""
    points = np.array([point for line in lines.values() for point in line], float)
    are_counts = bool((points[:, 1] % 1 == 0).all())
    ys = round_values(points[:, 1], least_step=are_counts)
    if x_names:
        xs = np.unique(np.linspace(0, len(x_names) - 1, _MOST_INTERVALS + 1).round())
        labels = [x_names[int(x)] for x in xs]
    else:
        xs = round_values(points[:, 0])
        labels = list(map(short_number, xs))

    def across(x: float) -> float:
        return round(float(np.interp(x, xs[[0, -1]], [0, WIDTH])), 1)

    def down(y: float) -> float:
        return round(float(np.interp(y, ys[[0, -1]], [HEIGHT, 0])), 1)

    return Chart(
        title,
        x_label,
        [Tick(across(x), label) for x, label in zip(xs, labels, strict=True)],
        [Tick(down(y), short_number(y)) for y in ys],
        {name: [(across(x), down(y)) for x, y in line] for name, line in lines.items()},
    )
