"""A scenario's two figures: throughput against delay, and one run over time.

A build has many of them, so their margins are set by hand, which halves the time to draw one.
"""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ccpipe.report.colours import series_colours
from ccpipe.report.figures.canvas import SMALL_PT, Drawn, is_wide, plain_log_ticks
from ccpipe.report.figures.lettering import add_legend
from ccpipe.report.ranking import means
from ccpipe.report.view import View

_RIVALS_SHOWN = 2
_FLOWS_NAMED = 5
_CAPACITY = "#DDDDDD"
_SERIES_LEFT_IN, _PANEL_IN = 0.75, 0.68
_TITLES = {
    "throughput_mbps": "throughput\n(Mbps)",
    "queue_ms": "queueing\n(ms)",
    "window_packets": "window\n(packets)",
    "action": "action\n(× window)",
    "flows": "each flow\n(Mbps)",
}


def plot_tradeoff(runs: pd.DataFrame, view: View, width_in: float) -> Drawn:
    """Pantheon's plot. Delay falls to the right, so that up and right is better."""
    figure = Figure((width_in, 3 if is_wide(width_in) else 2.4))
    axes = figure.subplots()
    entries: list[tuple[Artist, str]] = []
    shown = runs.assign(p95_delay_ms=runs.p95_delay_ms.astype(float).fillna(1).clip(lower=1))
    for (scheme, label), own in shown.groupby(["scheme", "label"], sort=False):
        delays, rates = own.p95_delay_ms, own.throughput_mbps
        axes.plot(delays, rates, ".", color=view.colours[scheme], markersize=2, alpha=0.5)
        entries.append((axes.plot(delays.mean(), rates.mean(), **view.dots(scheme))[0], label))
    capacity_mbps = runs.capacity_mbps[runs.kind != "imported"].mean()
    entries.append((axes.axhline(capacity_mbps, color="#C4C4C4", linestyle=":"), "capacity"))
    axes.set_xscale("log")
    axes.set_xlim(shown.p95_delay_ms.max() * 1.3, shown.p95_delay_ms.min() / 1.3)
    axes.set_ylim(0, 1.08 * max(capacity_mbps, runs.throughput_mbps.max(), 0.001))
    axes.set(xlabel="95th percentile of one-way delay (ms)", ylabel="throughput (Mbps)")
    axes.set_title("better ↗", loc="right", color="#555555")
    axes.locator_params(axis="y", nbins=5)
    _set_margins(figure, left_in=0.58, top_in=add_legend(figure, entries) + 0.16)
    plain_log_ticks(axes.xaxis)
    columns = ["scheme", "train_seed", "seed", "capacity_mbps", "throughput_mbps", "p95_delay_ms"]
    return Drawn(figure, runs[columns])


def plot_series(
    runs: pd.DataFrame,
    series: dict[str, pd.DataFrame],
    rivals: list[str] | None,
    view: View,
    width_in: float,
) -> Drawn:
    """The first run of the subject and of `rivals`, by default the best classic schemes."""
    if rivals is None:
        table = means(runs, ["scheme", "kind"]).set_index("scheme")
        rivals = list(table[table.kind == "classic"].score.nlargest(_RIVALS_SHOWN).index)
    shown = {scheme: series[scheme] for scheme in [view.subject, *rivals] if scheme in series}
    own = shown[view.subject]
    flows = [column for column in own if column.startswith("flow_")]
    absent = {"action": own.action.isna().all(), "flows": len(flows) < 2}
    names = [name for name in _TITLES if not absent.get(name)]
    figure = Figure((width_in, 0.45 + (_PANEL_IN + 0.1) * len(names)))
    panels = dict(zip(names, figure.subplots(len(names), sharex=True), strict=True))
    entries: list[tuple[Artist, str]] = []
    for scheme, run in shown.items():
        lines = [
            panels[key].plot(run.time_s, run[key], **view.line(scheme))[0]
            for key in ("throughput_mbps", "queue_ms", "window_packets")
            if key in run  # a log doesn't show the window
        ]
        entries.append((lines[0], view.labels[scheme]))
    rate = panels["throughput_mbps"]
    entries.append((rate.fill_between(own.time_s, own.capacity_mbps, fc=_CAPACITY), "capacity"))
    if "flows" in panels:
        shades = series_colours(len(flows), beside=[_CAPACITY, *(view.colours[s] for s in shown)])
        for number, (flow, shade) in enumerate(zip(flows, shades, strict=True), 1):
            line = panels["flows"].plot(own.time_s, own[flow], color=shade, linewidth=0.8)[0]
            entries += [(line, f"flow {number}")] * (len(flows) <= _FLOWS_NAMED)
    for name, axes in panels.items():
        _name(axes, _TITLES[name], width_in)
    if action := panels.get("action"):
        action.step(own.time_s, own.action, color=view.colours[view.subject], where="post", lw=0.7)
        reach = max(0.05, 1.1 * (own.action - 1).abs().fillna(0).max())
        action.set_ylim(max(0, 1 - reach), 1 + reach)
    panels[names[-1]].set(xlabel="time (s)", xlim=(0, max(own.time_s.max(), 0.01)))
    _set_margins(figure, _SERIES_LEFT_IN, top_in=add_legend(figure, entries) + 0.06)
    return Drawn(figure, pd.concat(shown, names=["scheme"]).reset_index("scheme"))


def _name(axes: Axes, text: str, width_in: float) -> None:
    axes.set_ylabel(text, fontsize=SMALL_PT)
    axes.yaxis.set_label_coords(-0.46 / (width_in - _SERIES_LEFT_IN), 0.5)
    axes.set_ylim(0, 1.05 * max(axes.dataLim.y1, 0.01))
    axes.locator_params(axis="y", nbins=3)
    axes.locator_params(axis="x", nbins=6)


def _set_margins(figure: Figure, left_in: float, top_in: float) -> None:
    width_in, height_in = figure.get_size_inches()
    sides = {"left": left_in / width_in, "right": 1 - 0.14 / width_in}
    figure.subplots_adjust(**sides, bottom=0.39 / height_in, top=1 - top_in / height_in, hspace=0.2)
