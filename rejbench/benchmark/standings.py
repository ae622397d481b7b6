"""Each method's place within its track, task by task."""

import pandas as pd

from rejbench.methods.interface import TRACKS


def standings(summary: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    """By aurc. The baseline stands in every track, and methods that rank alike share one place."""
    rows = []
    for task, figures in summary[summary.metric == "aurc"].groupby("task", sort=False):
        compared = comparisons[comparisons.task == task]
        is_baseline = ~figures.method.isin(compared.method)
        for track in TRACKS:
            if not (figures.track == track).any():
                continue
            entrants = figures[(figures.track == track) | is_baseline]
            places = entrants["mean"].rank(method="dense")
            rows += [(task, track, *pair) for pair in zip(entrants.method, places, strict=True)]
    table = pd.DataFrame(rows, columns=["task", "track", "method", "place"])
    return table.assign(mean_place=table.groupby(["track", "method"]).place.transform("mean"))
