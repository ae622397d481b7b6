"""What a user asks of a threshold."""

from dataclasses import dataclass, fields

from rejbench.errors import InputError

_BY = {"predicted": "predicted", "segments": "segments", "segment": "segments"}


@dataclass(frozen=True)
class Goal:
    precision: float | None = None
    coverage: float | None = None
    cost: float | None = None
    confidence_level: float | None = None
    by: str | None = None  # the field whose values each get a threshold

    def __post_init__(self) -> None:
        aims = ("precision", "coverage", "cost")
        given = [name for name in aims if getattr(self, name) is not None]
        if len(given) != 1:
            together = f", and not {' and '.join(given)} together" * bool(given)
            raise InputError(f"give either a precision, a coverage or a cost{together}")
        for name in (*aims, "confidence_level"):
            if (value := getattr(self, name)) is None:
                continue
            if not 0 < value < 1:
                raise InputError(f"{name} must lie strictly between 0 and 1, not {value}")
            object.__setattr__(self, name, float(value))
        if self.by is None:
            return
        if self.by not in _BY:
            raise InputError(f"by must be predicted or segments, not {self.by!r}")
        if self.precision is None:
            raise InputError(
                f"by holds a precision in each part, so it cannot go with a {given[0]}"
            )
        object.__setattr__(self, "by", _BY[self.by])

    @property
    def risk(self) -> float | None:
        return None if self.confidence_level is None else 1 - self.confidence_level


GOAL_SETTINGS = tuple(field.name for field in fields(Goal))
