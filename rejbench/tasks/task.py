"""What a task is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rejbench.predictions import Predictions
from rejbench.settings import Costs, GeneratorSettings, PredictorSettings, SamplingSettings
from rejbench.tasks.sources import SourceFile, fetch

Built = tuple[Predictions, list[str]]  # with notes for the report


@dataclass(frozen=True)
class Answers:
    """What the report on language models' answers needs to know of a task."""

    judge: str  # "people", or "a rule: ..."
    is_stated: bool = False  # whether its confidence is what the model says, and not its tokens'
    sampling_methods: tuple[str, ...] = ()  # those that need further samples or prompts


@dataclass(frozen=True)
class Task:
    description: str  # for the report: the setting, its caveats and the credit
    # From the source files, in the order given, and `predictor`.
    build: Callable[[list[Path], Any], Predictions | Built]
    files: tuple[SourceFile, ...] = ()
    predictor: PredictorSettings | GeneratorSettings | SamplingSettings = field(
        default_factory=PredictorSettings
    )
    costs: Costs = field(default_factory=Costs)
    class_names: tuple[str, ...] = ()  # with these, the report shows some images
    encoder: str = ""  # a frozen language model, whose embeddings of the text become features
    ranked: bool = True  # on the leaderboard
    beside_paper: bool = False  # the report adds the paper's published table
    answers: Answers | None = None

    def fetch(self, folder: Path, timeout: float = 30) -> dict[str, str]:
        """The checksum of each file, once they are all in `folder`."""
        return {file.name: fetch(file, folder, timeout) for file in self.files}
