"""What a task is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rejbench.predictions import Predictions
from rejbench.settings import Costs, PredictorSettings
from rejbench.tasks.sources import SourceFile, fetch


@dataclass(frozen=True)
class Task:
    description: str  # for the report: the setting, its caveats and the credit
    # From the source files, in the order given, and the predictor's recipe.
    build: Callable[[list[Path], PredictorSettings], Predictions]
    files: tuple[SourceFile, ...] = ()
    predictor: PredictorSettings = field(default_factory=PredictorSettings)
    costs: Costs = field(default_factory=Costs)
    class_names: tuple[str, ...] = ()  # with these, the report shows some images

    def fetch(self, folder: Path, timeout: float = 30) -> dict[str, str]:
        """The checksum of each file, once they are all in `folder`."""
        return {file.name: fetch(file, folder, timeout) for file in self.files}
