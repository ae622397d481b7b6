"""Where the stages keep their files, as dvc.yaml lists them."""

from pathlib import Path

from rejbench.files.atomic import replacing

SOURCES = Path("data/sources")
STUDIES = Path("data/studies")
EXCESS_RISKS = Path("data/excess_risks.csv")
REPORT = Path("reports/benchmark")
CHECKSUMS = "checksums.txt"
# Stands in a task's folder for the files that could not be had. It holds no date, so that DVC
# sees no change until the files arrive.
NOT_RUN = "not-run.txt"


def predictions_file(task: str) -> Path:
    return Path("data/predictions", task, "predictions.npz")


def family_folder(task: str, family: str) -> Path:
    return Path("data/scores", task, family)


def custom_folder(task: str, method: str) -> Path:
    return Path("data/scores/custom", method, task)


def fine_tuned_folder(task: str) -> Path:
    return Path("data/scores/fine-tuned", task)


def why_not_run(folder: Path) -> str:
    return (folder / NOT_RUN).read_text(encoding="utf-8") if (folder / NOT_RUN).exists() else ""


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
