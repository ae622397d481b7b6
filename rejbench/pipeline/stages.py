"""The stages. Each imports what it needs when it runs, since DVC starts a process for each."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from rejbench import _C
from rejbench.errors import InputError, Unavailable
from rejbench.files.archives import read_predictions
from rejbench.files.atomic import replacing
from rejbench.methods.loading import load_entrants
from rejbench.methods.variants import all_variants, studies
from rejbench.pipeline.params import Params
from rejbench.progress import say
from rejbench.splits import make_splits
from rejbench.tasks.registry import store_predictions

DATA = Path("data")
_EXCESS_RISKS = DATA / "excess_risks.csv"
REPORT = Path("reports/benchmark")
# Stands in a task's folder for the files that could not be had. It holds no date, so that DVC
# sees no change until the files arrive.
_NOT_RUN = "not-run.txt"


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _predictions_path(task: str) -> Path:
    return DATA / "predictions" / task / "predictions.npz"


def _not_run(folder: Path) -> str:
    return (folder / _NOT_RUN).read_text(encoding="utf-8") if (folder / _NOT_RUN).exists() else ""


def require_current_extension() -> None:
    """DVC sees csrc change, but does not rebuild it. The digest is made as CMakeLists.txt does."""
    sources = sorted(
        path for path in Path("csrc").glob("*") if path.suffix in (".h", ".cpp", ".cu")
    )
    digests = "".join(hashlib.sha256(path.read_bytes()).hexdigest() for path in sources)
    if sources and hashlib.sha256(digests.encode()).hexdigest() != _C.source_digest:
        raise InputError("csrc has changed since the extension was built: run `make repro`")


def download(params: Params) -> None:
    require_current_extension()
    for name in params.tasks:
        folder = DATA / "sources" / name
        try:
            checksums = params.task(name).fetch(folder, params.download_timeout)
        except Unavailable as error:
            if params.strict:
                raise InputError(f"{name} cannot run, and strict is set. {error}") from None
            say(f"{name} will not be run. {error}")
            _write_text(folder / _NOT_RUN, str(error))
        else:
            (folder / _NOT_RUN).unlink(missing_ok=True)
            lines = [f"{checksum}  {file}\n" for file, checksum in checksums.items()]
            _write_text(folder / "checksums.txt", "".join(lines))


def predict(params: Params, task: str) -> None:
    path, sources = _predictions_path(task), DATA / "sources" / task
    if reason := _not_run(sources):
        _write_text(path.parent / _NOT_RUN, reason)
    else:
        (path.parent / _NOT_RUN).unlink(missing_ok=True)
        store_predictions(task, params.task(task), sources, path)


def _store_scores(params: Params, task: str, entrants: Any, folder: Path) -> dict[str, Any]:
    from rejbench.benchmark.runs import run_methods
    from rejbench.benchmark.store import score_fingerprint, write_outcome

    require_current_extension()
    if reason := _not_run(_predictions_path(task).parent):
        _write_text(folder / _NOT_RUN, reason)
        return {}
    rows, _ = read_predictions(_predictions_path(task))
    splits, costs = make_splits(rows, params.splits), params.task(task).costs
    outcomes = run_methods(task, entrants, rows, splits, params.network, costs, params.workers)
    fingerprint = score_fingerprint(rows, params.splits, params.network, costs)
    folder.mkdir(parents=True, exist_ok=True)
    for name, outcome in outcomes.items():
        write_outcome(folder / f"{name}.npz", outcome, fingerprint)
    return outcomes


def score(params: Params, task: str, family: str) -> None:
    entrants = load_entrants(params.families[family])
    _require_success(task, _store_scores(params, task, entrants, DATA / "scores" / task / family))


def study(params: Params) -> None:
    task, folder = params.studies.task, DATA / "studies"
    if task not in params.tasks:
        _write_text(folder / _NOT_RUN, f"{task} is not among the tasks")
        return
    variants = all_variants(params.studies, params.network.alpha)
    _require_success(task, _store_scores(params, task, variants, folder))


def synthetic(params: Params) -> None:
    from rejbench.benchmark.excess_risks import excess_risks

    say("synthetic: training bounded and unconstrained rejectors")
    risks = excess_risks(params.synthetic, params.network.alpha, params.splits.runs)
    _write_text(_EXCESS_RISKS, risks.to_csv(index=False))


def _require_success(task: str, outcomes: dict[str, Any]) -> None:
    from rejbench.benchmark.runs import FAILED

    for name, outcome in outcomes.items():
        if outcome.problem == FAILED:  # a stage that fails is tried again; a stored failure is not
            raise InputError(f"{name} failed on {task}:\n{outcome.reason}")


def custom(params: Params, name: str) -> None:
    """A user's method. Its failure is stored, for the report stage to show and to fail on."""
    method = params.custom_methods[name]
    for task in params.tasks:
        folder = DATA / "scores" / "custom" / name / task
        _store_scores(params, task, load_entrants({name: f"{method.file}:{method.object}"}), folder)


def _inquiry(params: Params, scored: list[Any]) -> Any:
    import pandas as pd

    from rejbench.benchmark.claims import claims_table
    from rejbench.benchmark.results import evaluate
    from rejbench.benchmark.store import read_outcome
    from rejbench.report.inquiry import Inquiry

    tasks, answers = {task.name: task for task in scored}, {}
    if task := tasks.get(params.studies.task):
        for question, variants in studies(params.studies, params.network.alpha).items():
            outcomes = {
                v.name: read_outcome(DATA / "studies" / f"{v.name}.npz")[0] for v in variants
            }
            answers[question] = evaluate(
                [replace(task, outcomes=outcomes)], {}, variants[0].name, params
            )
            known = tasks[task.name].outcomes | {f"study/{n}": item for n, item in outcomes.items()}
            tasks[task.name] = replace(task, outcomes=known)
    risks = pd.read_csv(_EXCESS_RISKS)
    say("testing the paper's claims")
    return Inquiry(claims_table(params.claims, tasks, risks, params.evaluation), answers, risks)


def report(params: Params) -> None:
    from rejbench.benchmark.results import ScoredTask, evaluate
    from rejbench.benchmark.store import read_outcome
    from rejbench.report.folder import write_report

    scored, not_run = [], {}
    for task in params.tasks:
        if reason := _not_run(_predictions_path(task).parent):
            not_run[task] = reason
            continue
        folders = {
            name: Path(task, family) for family, names in params.families.items() for name in names
        }
        folders |= {name: Path("custom", name, task) for name in params.custom_methods}
        outcomes = {
            name: read_outcome(DATA / "scores" / folder / f"{name}.npz")[0]
            for name, folder in folders.items()
        }
        rows, about = read_predictions(_predictions_path(task))
        splits, description = make_splits(rows, params.splits), params.task(task).description
        scored.append(
            ScoredTask(
                task,
                rows,
                splits,
                outcomes,
                description,
                about["checksums"],
                params.task(task).class_names,
            )
        )

    results = evaluate(scored, not_run, params.baseline, params)
    write_report(REPORT, results, inquiry=_inquiry(params, scored))
    for task, reason in not_run.items():
        say(f"{task} was not run. {reason}")
    say(f"Wrote {REPORT / 'index.html'}")
    for task, method, traceback in results.failures:
        say(f"{method} failed on {task}:\n{traceback}")
    if results.failures:
        method = results.failures[0][1]
        raise InputError(f"{method} failed. Edit its file, or run: dvc repro -sf custom@{method}")
