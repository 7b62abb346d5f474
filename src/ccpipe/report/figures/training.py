"""The figures of training: its curves, and the points of a sweep."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ccpipe.report.colours import series_colours
from ccpipe.report.figures.canvas import LABEL_PT, Drawn, is_wide, new_figure
from ccpipe.report.figures.lettering import add_legend, fitted, name_rows, wrapped
from ccpipe.report.view import View

_CURVES = {
    "reward": "reward a step",
    "validation_score": "validation score",
    "entropy": "entropy (nats)",
    "steps_per_s": "steps a second",
}
_CURVE_POINTS = 150
_LEGEND_ENTRIES = 12


def plot_training(progress: pd.DataFrame, width_in: float) -> Drawn:
    """`progress` holds every progress.csv, with the columns `settings` and `train_seed`."""
    return _plot_curves(
        progress, {k: name for k, name in _CURVES.items() if k in progress}, width_in
    )


def plot_families(progress: pd.DataFrame, width_in: float) -> Drawn:
    columns = [column for column in progress if column.startswith("reward/")]
    columns = list(progress[columns].dropna(axis="columns", how="all"))
    names = {column: column.partition("/")[2].replace("_", " ") for column in columns}
    drawn = _plot_curves(progress, names or {"reward": "all links"}, width_in)
    drawn.figure.supylabel("reward a step")
    return drawn


def plot_sweep(table: pd.DataFrame, view: View, width_in: float) -> Drawn:
    figure = new_figure(width_in, 0.7 + 0.17 * len(table))
    panels = figure.subplots(1, 2, sharey=True)
    places, colour = range(len(table)), view.colours["policy"]
    for axes, name in zip(panels, ("validation", "test"), strict=True):
        axes.hlines(places, table[f"{name}_least"], table[f"{name}_most"], colour)
        axes.plot(table[f"{name}_score"], places, "o", color=colour, markersize=4)
        axes.set_xlabel(wrapped(f"{name} score", 0.24 * width_in))
        axes.locator_params(axis="x", nbins=4 if is_wide(width_in) else 1)
    name_rows(panels[0], table.settings, 0.42 * width_in)
    return Drawn(figure, table)


def _plot_curves(progress: pd.DataFrame, titles: dict[str, str], width_in: float) -> Drawn:
    """A line is a training seed, or in a sweep, the mean over a point's seeds."""
    across = min(4 if is_wide(width_in) else 2, len(titles))
    down = math.ceil(len(titles) / across)
    figure = new_figure(width_in, 0.3 + 1.25 * down)
    swept = progress.settings.nunique() > 1
    names = progress.settings if swept else "seed " + progress.train_seed.astype(str)
    groups = progress.groupby(names.rename("line"), sort=False)
    shades = series_colours(groups.ngroups)
    lines: dict[Any, Line2D] = {}
    for index, (column, title) in enumerate(titles.items()):
        axes = figure.add_subplot(down, across, index + 1)
        for (name, runs), shade in zip(groups, shades, strict=True):
            lines[name] = _curve(axes, runs, column, shade)
        axes.set_title(fitted(title, width_in / across - 0.6, LABEL_PT))
        axes.set_xlim(0, 1.03 * max(progress.step.max(), 1) / 1e6)
        axes.locator_params(axis="x", nbins=3)
        axes.locator_params(axis="y", nbins=4)
    figure.supxlabel("steps (millions)")
    if len(lines) <= _LEGEND_ENTRIES:
        add_legend(figure, [(line, str(name)) for name, line in lines.items()])
    return Drawn(figure, progress[["settings", "train_seed", "step", *titles]])


def _curve(axes: Axes, runs: pd.DataFrame, column: str, shade: str) -> Line2D:
    points = runs[["step", column]].dropna().groupby("step", as_index=False).mean()
    points = points.groupby(points.index // max(1, len(points) // _CURVE_POINTS)).mean()
    style = ".-" if len(points) < 30 else "-"
    return axes.plot(points.step / 1e6, points[column], style, color=shade, markersize=4)[0]
