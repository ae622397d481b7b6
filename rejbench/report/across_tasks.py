"""Tables and a figure of methods' gains across tasks."""

import math
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from rejbench.evaluation.across_tasks import (
    FEWEST_DATA_SETS,
    LEVEL,
    compared,
    in_track,
    on_the_same_tasks,
)
from rejbench.methods.interface import TRACKS
from rejbench.report.document import Table
from rejbench.report.plots import COLOURS, MARKERS, STYLE
from rejbench.report.tables import MISSING, p_text

_LOWEST_SHOWN = -0.15  # a few very poor methods would squeeze the rest


def gain_text(row: Any) -> str:
    interval = "" if math.isnan(row.low) else f" [{row.low:+.3f}, {row.high:+.3f}]"
    return f"{row.gain:+.3f}{interval}"


def ordered_lists(gains: pd.DataFrame, track: str, baseline: str) -> list[pd.DataFrame]:
    """A track's methods in lists. Only those that ran on the same tasks are ordered together."""
    own = in_track(gains, track, baseline)
    table = compared(own, baseline)
    return [table[table.method.isin(methods)] for methods in on_the_same_tasks(own)]


def gain_tables(
    gains: pd.DataFrame, baseline: str, title: str, folded: bool = False
) -> Iterator[Table]:
    for track in (track for track in TRACKS if (gains.track == track).any()):
        # A task that is in two suites counts once.
        by_task = gains[gains.track == track].groupby(["method", "task"]).clear.mean()
        rows, counts = [], by_task.groupby("method")
        better, worse = counts.agg(lambda c: (c > 0).sum()), counts.agg(lambda c: (c < 0).sum())
        for table in ordered_lists(gains, track, baseline):
            for place, row in enumerate(table.itertuples()):
                sizes = [str(row.tasks), str(row.data_sets)] if place == 0 else ["", ""]
                verdict = [gain_text(row), p_text(row.corrected_p)]
                verdict += [f"{better.get(row.method)} / {worse.get(row.method)}"]
                rows.append(
                    [
                        *(row.method, *sizes, f"{row.mean_naurc:.3f}"),
                        *(["baseline", MISSING, MISSING] if row.method == baseline else verdict),
                        MISSING if math.isnan(row.seconds) else f"{row.seconds:.2f}",
                    ]
                )
        headings = (
            "method",
            "tasks",
            "data sets",
            "naurc",
            "gain",
            "p",
            "better / worse",
            "seconds",
        )
        yield Table(
            f"{title}: {track}",
            f"Gain is {baseline}'s naurc minus the method's, averaged within each data set first, "
            f"with a {LEVEL:.0%} interval over data sets. p is from a sign-flip test with Holm's "
            f"correction, and cannot reach {1 - LEVEL:.0%} on fewer than {FEWEST_DATA_SETS} data "
            "sets. Better and worse count the tasks with a clear difference. A new count of tasks "
            "starts a list that is not comparable with the others. Seconds are for one run.",
            [(heading, []) for heading in headings],
            rows,
            folded=folded,
        )


def gains_figure(gains: pd.DataFrame, baseline: str) -> Figure:
    """Each method's mean gain and interval, over a dot for each data set."""
    shown = [
        (track, row)
        for track in TRACKS
        for table in ordered_lists(gains, track, baseline)
        for row in table[table.method != baseline].itertuples()
    ]
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(8, 1.5 + 0.24 * len(shown)), layout="constrained")
        axes, handles = figure.subplots(), {}
        for place, (track, row) in enumerate(shown):
            own = gains[(gains.track == track) & (gains.method == row.method)]
            dots = own.groupby("data_set").gain.mean().clip(lower=_LOWEST_SHOWN)
            axes.plot(dots, [place] * len(dots), ".", color="0.72", markersize=4)
            colour, marker = COLOURS[TRACKS.index(track)], MARKERS[TRACKS.index(track)]
            low, high = (max(end, _LOWEST_SHOWN) for end in (row.low, row.high))
            axes.hlines(place, low, high, colour)
            (handles[track],) = axes.plot(max(row.gain, _LOWEST_SHOWN), place, marker, color=colour)
        axes.axvline(0, color="0.3", linewidth=1)
        axes.set_yticks(range(len(shown)), [f"{row.method} ({row.data_sets})" for _, row in shown])
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.set_ylabel("method (data sets)")
        is_cut = min([gains.gain.min(), *(row.low for _, row in shown)]) < _LOWEST_SHOWN
        axes.set_xlabel(
            f"gain in naurc over {baseline}" + f", cut at {_LOWEST_SHOWN}" * bool(is_cut)
        )
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def entry_lines(gains: pd.DataFrame, method: str, baseline: str) -> Iterator[str]:
    """For a method that enters a suite: its place, its gain, and where it wins and loses."""
    for track, own in gains[gains.method == method].groupby("track", sort=False):
        field = in_track(gains, track, baseline)
        field = field[field.task.isin(own.task)]
        table = compared(field[field.method.isin(on_the_same_tasks(field)[0])], baseline)
        row = next(table[table.method == method].itertuples())
        place = 1 + (table.gain > row.gain + 1e-12).sum()
        too_few = f" (no verdict on under {FEWEST_DATA_SETS})" * (row.data_sets < FEWEST_DATA_SETS)
        yield (
            f"{method} is number {place} of the {len(table)} methods that ran on all its "
            f"{row.tasks} tasks in the track {track}. Its gain in naurc over {baseline} is "
            f"{gain_text(row)}, with p {p_text(row.corrected_p)} over {row.data_sets} data "
            f"sets{too_few}."
        )
        for word, sign in (("wins", 1), ("loses", -1)):
            yield f"  It clearly {word} on: {', '.join(own.task[own.clear == sign]) or 'none'}"
