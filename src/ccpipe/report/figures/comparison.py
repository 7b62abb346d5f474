"""The figures that compare scores: the ranking, and the lead in each scenario."""

import numpy as np
import pandas as pd

from ccpipe.report.figures.canvas import Drawn, is_wide, new_figure
from ccpipe.report.figures.lettering import ROW_IN, fitted, name_rows, wrapped
from ccpipe.report.ranking import Ranking, against_best_classic
from ccpipe.report.view import View

_LEADS_AT_EACH_END = 20


def plot_ranking(runs: pd.DataFrame, view: View, width_in: float) -> Drawn:
    table = Ranking(runs).table
    figure = new_figure(width_in, 0.75 + 0.15 * len(table))
    panels = figure.subplots(1, 2, sharey=True)
    names_in = 0.38 * width_in if not is_wide(width_in) else 2
    titles = {"score": "mean score", "lead": f"lead of {view.name}"}
    for axes, (key, title) in zip(panels, titles.items(), strict=True):
        for place, row in enumerate(table.to_dict("records")):
            ends = [row[f"{key}_low"], row[f"{key}_high"]]
            axes.plot(ends, [place, place], color=view.colours[row["scheme"]])
            axes.plot(row[key], place, **view.dots(row["scheme"]))
        axes.set_xlabel(wrapped(title, (width_in - names_in) / 2 - 0.15))
        axes.locator_params(axis="x", nbins=6 if is_wide(width_in) else 2)
        axes.margins(x=0.08)
    name_rows(panels[0], table.label, names_in)
    panels[1].axvline(0, color="#555555", linewidth=0.6)
    return Drawn(figure, table)


def plot_leads(runs: pd.DataFrame, view: View, width_in: float) -> Drawn:
    """A bar for each scenario, or for those at the two ends if there are many."""
    table = against_best_classic(runs, ["scenario"]).sort_values("lead", kind="stable")
    places = np.arange(len(table))
    shown = table[np.minimum(places, places[::-1]) < _LEADS_AT_EACH_END].dropna(subset="lead")
    figure = new_figure(width_in, 0.65 + ROW_IN * max(len(shown), 3))
    axes = figure.subplots()
    schemes = dict(zip(runs.label, runs.scheme, strict=True))
    winners = shown.best_classic.map(schemes).where(shown.lead < 0, view.subject)
    axes.barh(range(len(shown)), shown.lead, 0.7, color=[view.colours[each] for each in winners])
    axes.axvline(0, color="#555555", linewidth=0.6)
    axes.use_sticky_edges = False
    axes.grid(False, axis="y")
    axes.locator_params(axis="x", nbins=6 if is_wide(width_in) else 2)
    name_rows(axes, shown.scenario, 0.38 * width_in)
    rivals = axes.secondary_yaxis("right")
    names = [fitted(name, 0.26 * width_in) for name in shown.best_classic]
    rivals.set_yticks(range(len(shown)), names)
    title = f"score of {view.name} − that of the best classic scheme, which is named on the right"
    figure.supxlabel(wrapped(title, width_in - 0.2))
    return Drawn(figure, table)
