"""rejbench compare"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rejbench.cli.options import Columns, Scores, Uncertainties, column_options
from rejbench.errors import InputError


def _is_in_a_checkout() -> bool:
    """One that is set up to run the pipeline."""
    has_files = Path("params.yaml").is_file() and Path("rejbench/pipeline").is_dir()
    return has_files and all(map(find_spec, ("pydantic", "yaml")))


def compare(
    files: Annotated[
        list[Path] | None, Argument(help="CSV, TSV, Parquet, JSON Lines or .npz files.")
    ] = None,
    task: Annotated[list[str] | None, Option(help="A built-in task; see `rejbench tasks`.")] = None,
    method: Annotated[
        list[str] | None,
        Option(
            help="NAME, path.py:object or module:object. Yours join every built-in method, unless "
            "you name some of those too."
        ),
    ] = None,
    baseline: Annotated[str, Option(help="The method to take differences from.")] = "maxprob",
    out: Annotated[Path, Option(help="The report's folder.")] = Path("rejbench-report"),
    column: Columns = None,
    score: Scores = None,
    uncertainty: Uncertainties = None,
    workers: Annotated[
        int | None, Option(help="Training processes; one a core by default.")
    ] = None,
) -> None:
    """Compare methods on your predictions or on built-in tasks, and write a report."""
    from rejbench.comparison import run_comparison
    from rejbench.methods.registry import BUILT_IN
    from rejbench.report.folder import check_folder
    from rejbench.report.terminal import terminal_report
    from rejbench.settings import Protocol
    from rejbench.tasks.registry import get_task

    check_folder(out)
    options = column_options(column, score, uncertainty)
    tasks, protocol = {name: get_task(name) for name in task or ()}, Protocol()
    if tasks and _is_in_a_checkout():
        from rejbench.pipeline.params import read_params

        # In a checkout, the pipeline's settings hold, so that its stored scores match.
        protocol = params = read_params()
        tasks |= {name: params.task(name) for name in tasks if name in params.tasks}
    methods = method or []
    if not BUILT_IN.keys() & methods:
        methods = [*BUILT_IN, *methods]

    comparison = run_comparison(files, tasks, methods, baseline, options, protocol, workers)
    results = comparison._results
    print(terminal_report(results))
    if results.summary.empty and not results.failures:
        raise InputError("no method applies to these rows")
    comparison.write(out)
    print(f"Wrote {out / 'index.html'}")
    if results.failures or results.not_run:
        raise Exit(1)
