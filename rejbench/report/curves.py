"""Risk-coverage curves, which show a ranking with hindsight."""

from collections.abc import Mapping

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from rejbench.report.plots import COLOURS, MARKERS, STYLE, StyledFigure

_DASHES = ("-", "--", "-.", ":")


def risk_coverage_figure(
    task: str, coverages: np.ndarray, risks: Mapping[str, np.ndarray]
) -> Figure:
    """`risks` has a row for each run. Markers and dashes tell the curves apart in grey."""
    with mpl.rc_context(STYLE):
        figure = StyledFigure(figsize=(6, 4.2), layout="constrained")
        axes, lines = figure.subplots(), []
        for place, runs in enumerate(risks.values()):
            mean, sd = runs.mean(axis=0), runs.std(axis=0, ddof=1)
            colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
            axes.fill_between(
                coverages, np.maximum(0, mean - sd), mean + sd, color=colour, alpha=0.12, lw=0
            )
            lines += axes.plot(
                coverages,
                mean,
                color=colour,
                linestyle=_DASHES[place % len(_DASHES)],
                marker=marker,
                markevery=(2 * place % 14, 14),
            )
        axes.set(
            xlabel="coverage", ylabel="risk (error rate of accepted rows)", xlim=(0, 1), title=task
        )
        axes.set_ylim(bottom=0)
        axes.legend(lines, [f" {name}" for name in risks], frameon=False)
    return figure
