"""Draws one scenario's figures."""

from pathlib import Path

from ccpipe.pipeline.runs import read_scenario
from ccpipe.report.figures.canvas import save
from ccpipe.report.figures.scenario import plot_series, plot_tradeoff
from ccpipe.report.view import Sheet, View


def run(
    files: list[Path], view: View, rivals: list[str] | None, tradeoff: Sheet, series: Sheet
) -> None:
    runs, over_time = read_scenario(files)
    runs = view.of(runs)
    save(*plot_tradeoff(runs, view, tradeoff.width_in), tradeoff.stem)
    save(*plot_series(runs, over_time, rivals, view, series.width_in), series.stem)
