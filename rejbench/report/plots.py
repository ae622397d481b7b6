"""The precision-coverage figure."""

import io
from itertools import cycle

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rejbench.report.tables import TaskSummary

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ as well.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^DvPX<>*"
STYLE = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("notebook", font_scale=0.9),
    "font.family": ["DejaVu Sans"],
    "text.parse_math": False,  # a dollar sign in a user's name is not mathematics
}


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()


def _points(summary: TaskSummary, method: str, along: str) -> pd.DataFrame:
    """Means and spreads at each target or cost where every run accepted something."""
    frame = summary.frame[(summary.frame.method == method) & summary.frame[along].notna()]
    precision, coverage = (
        frame[frame.metric == m].set_index(along) for m in ("precision", "coverage")
    )
    points = pd.DataFrame(
        {"x": coverage["mean"], "xerr": coverage.sd, "y": precision["mean"], "yerr": precision.sd}
    )
    return points[precision.runs == summary.facts.runs].sort_index()


def _draw(axes: Axes, points: pd.DataFrame, colour: str, marker: str) -> None:
    if points.empty:
        return
    bars = {name: values.to_numpy() for name, values in points.items()}
    axes.errorbar(**bars, fmt="none", ecolor=colour, elinewidth=1, capsize=2, alpha=0.55)
    sns.lineplot(
        points, x="x", y="y", color=colour, marker=marker, sort=False, estimator=None, ax=axes
    )


def precision_coverage_figure(summary: TaskSummary) -> bytes:
    styles = dict(zip(summary.tracks, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    by_cost = {method: _points(summary, method, "cost") for method in styles}
    titles = ["thresholds fitted on calibration"]
    if any(len(points) for points in by_cost.values()):
        titles.append("as in the paper: threshold 0 where trained for a cost")
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(2 + 4.5 * len(titles), 4.8), layout="constrained")
        panels = figure.subplots(1, len(titles), sharex=True, sharey=True, squeeze=False)[0]
        for method, style in styles.items():
            fitted = _points(summary, method, "target")
            _draw(panels[0], fitted, *style)
            if len(panels) > 1:
                _draw(panels[1], by_cost[method] if len(by_cost[method]) else fitted, *style)

        accuracy = summary.facts.accuracy
        left = max(0.0, min(panels[0].get_xlim()[0], accuracy - 0.05))
        bottom = min(panels[0].get_ylim()[0] or accuracy, accuracy) - 0.005
        coverage = np.append(0, np.linspace(max(accuracy, 1e-6), 1, 50))
        limit = np.append(1, accuracy / coverage[1:])
        for axes, title in zip(panels, titles, strict=True):
            (limit_line,) = axes.plot(coverage, limit, "--", color="0.3", linewidth=1.3)
            axes.set(title=title, xlabel="coverage", ylabel="precision")
            axes.set(xlim=(left, 1.01), ylim=(bottom, 1 + (1 - bottom) * 0.04))
        lines = [mpl.lines.Line2D([], [], color=c, marker=m) for c, m in styles.values()]
        figure.legend(
            [*lines, limit_line],
            [*styles, "theoretical limit"],
            loc="outside lower center",
            ncols=min(len(lines) + 1, 2 * len(titles) + 1),
            frameon=False,
        )
        figure.suptitle(summary.facts.name, fontweight="bold")
        return png(figure)
