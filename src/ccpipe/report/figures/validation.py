"""The simulator against Linux's TCP."""

import pandas as pd

from ccpipe.control.schemes import SCHEMES
from ccpipe.report.figures.canvas import Drawn, is_wide, new_figure, plain_log_ticks
from ccpipe.report.figures.lettering import add_legend
from ccpipe.report.view import View

_PANELS = {"throughput_mbps": "throughput (Mbps)", "p95_delay_ms": "p95 one-way delay (ms)"}


def plot_linux(table: pd.DataFrame, view: View, width_in: float) -> Drawn:
    """`table` is what `sim.validation.against_linux` gives."""
    schemes = {label: name for name, label in SCHEMES.items()}
    down, across = (1, 2) if is_wide(width_in) else (2, 1)
    figure, entries = new_figure(width_in, 2.6 * down), {}
    for axes, (key, title) in zip(figure.subplots(down, across), _PANELS.items(), strict=True):
        for (label, steady), own in table.groupby(["scheme", "steady"]):
            style = view.dots(schemes[label]) | {"markersize": 4}
            style |= {} if steady else {"markerfacecolor": "none"}
            dots = axes.loglog(own[f"linux_{key}"], own[key], **style)[0]
            entries[label] = (dots, view.labels.get(schemes[label], label))
        both = table[[key, f"linux_{key}"]].to_numpy()
        ends = (both[both > 0].min() / 1.4, both.max() * 1.4)
        axes.plot(ends, ends, color="black", linewidth=0.6, zorder=1)
        axes.set(xlim=ends, ylim=ends, xlabel=f"Linux: {title}", ylabel=f"simulated: {title}")
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)
    add_legend(figure, list(entries.values()))
    return Drawn(figure, table)
