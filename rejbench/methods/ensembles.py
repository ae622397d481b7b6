"""Methods that combine MaxProb with other scores, on rows that those scores never trained on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from rejbench.errors import NotApplicable
from rejbench.methods.features import (
    TABULAR_FIELDS,
    TABULAR_OUTPUTS,
    confidence_log_odds,
    tabular_features,
)
from rejbench.methods.interface import both_outcomes
from rejbench.methods.tabular import (
    BoostedTrees,
    Logistic,
    linear_scores,
    linear_weights,
)
from rejbench.metrics import aurc
from rejbench.predictions import Predictions, field, only_fields
from rejbench.splits import deal, group_numbers

_FOLDS = 3
_SHRINKAGE = 10.0  # the prior's precision on each member's weight


def _prefixed(prefix: str, state: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in state.items()}


def _restored(make: Callable[[], Any], prefix: str, state: dict[str, Any]) -> Any:
    method, start = make(), f"{prefix}/"
    method.load_state_dict(
        {n.removeprefix(start): v for n, v in state.items() if n.startswith(start)}
    )
    return method


def _second_classifier() -> Any:
    from rejbench.methods.second_classifier import SecondClassifier  # loads torch

    return SecondClassifier()


class SecondOpinion:
    """A second classifier's log-odds for the predictor's answer, beside the predictor's own."""

    needs = frozenset({"inputs", "labels", "predicted", "confidence"})
    uses = frozenset({"logits", "probabilities"})

    def fit(self, train: Predictions, validation: Predictions, *, seed: int) -> None:
        self._classifier = _second_classifier()
        self._classifier.fit(train, validation, seed=seed)
        self._weights = linear_weights(self._columns(validation), both_outcomes(validation))
        accuracy, own = self._classifier.accuracy(validation), field(validation, "correct").mean()
        self.notes = [
            f"Its classifier is right on {accuracy:.1%} of validation rows, the predictor "
            f"on {own:.1%}."
        ]

    def _columns(self, rows: Predictions) -> np.ndarray:
        return np.column_stack([confidence_log_odds(rows), self._classifier.score(rows)])

    def score(self, rows: Predictions) -> np.ndarray:
        return linear_scores(self._columns(rows), self._weights)

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self._weights} | _prefixed("classifier", self._classifier.state_dict())

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._weights = state["weights"]
        self._classifier = _restored(_second_classifier, "classifier", state)


def shrunk_weights(columns: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """Logistic regression with no negative weight, which shrinks all but the first, MaxProb's."""
    design = np.column_stack([columns, np.ones(len(columns))])
    penalty = np.array([1e-3, *[_SHRINKAGE] * (columns.shape[1] - 1), 1e-3])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ weights
        value = -log_expit(np.where(correct, logits, -logits)).sum() + penalty @ weights**2 / 2
        return value, design.T @ (expit(logits) - correct) + penalty * weights

    bounds = [(0, None)] * columns.shape[1] + [(None, None)]
    return minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds).x


def _starting_scores(rows: Predictions) -> np.ndarray:
    """MaxProb or, without a confidence, the one score that accepts everything."""
    return np.zeros(len(rows)) if rows.confidence is None else confidence_log_odds(rows)


class _WithoutEmbeddings(Logistic):
    """On few rows, hundreds of embedded columns drown a text's few telling ones."""

    def _columns(self, rows: Predictions) -> np.ndarray:
        if rows.outputs is None or rows.features is None:
            raise NotApplicable("it needs outputs and features")
        return tabular_features(only_fields(rows, TABULAR_OUTPUTS | {"inputs"}))


class Ensemble:
    """A logistic combiner over out-of-fold scores, shrunk toward MaxProb.

    Each member is trained once for each fold, and scores new rows by the mean of those copies.
    Where the members do not beat MaxProb out of fold, it is MaxProb.
    """

    uses = TABULAR_OUTPUTS | {"groups"}
    _makers: dict[str, Callable[[], Any]] = {"trees": BoostedTrees, "logistic": Logistic}  # noqa: RUF012

    def fit(self, train: Predictions, validation: Predictions, *, seed: int) -> None:
        correct = both_outcomes(train)
        rng = np.random.default_rng(seed)
        folds = deal(np.arange(len(train)), group_numbers(train), [1.0] * _FOLDS, rng)
        self._members: dict[str, list[Any]] = {}
        columns = [_starting_scores(train)]
        for name, make in self._makers.items():
            copies, scores = [make() for _ in folds], np.empty(len(train))
            try:
                for index, (member, fold) in enumerate(zip(copies, folds, strict=True)):
                    member.fit(
                        train[np.delete(np.arange(len(train)), fold)],
                        validation,
                        seed=seed * _FOLDS + index,
                    )
                    scores[fold] = member.score(train[fold])
            except NotApplicable:
                continue
            self._members[name] = copies
            columns.append(scores)
        if train.confidence is None and not self._members:
            raise NotApplicable("it needs confidence, probabilities, logits or outputs")
        table = np.column_stack(columns)
        self._weights = shrunk_weights(table, correct)
        if aurc(linear_scores(table, self._weights), correct) >= aurc(table[:, 0], correct):
            self._members, self._weights = {}, np.array([1.0, 0.0])

    def score(self, rows: Predictions) -> np.ndarray:
        members = [
            np.mean([c.score(rows) for c in copies], axis=0) for copies in self._members.values()
        ]
        return linear_scores(np.column_stack([_starting_scores(rows), *members]), self._weights)

    def state_dict(self) -> dict[str, Any]:
        state = {"weights": self._weights, "members": {n: len(c) for n, c in self._members.items()}}
        for name, copies in self._members.items():
            for index, member in enumerate(copies):
                state |= _prefixed(f"{name}/{index}", member.state_dict())
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._weights = state["weights"]
        self._members = {
            name: [
                _restored(self._makers[name], f"{name}/{index}", state) for index in range(count)
            ]
            for name, count in state["members"].items()
        }


class InputsEnsemble(Ensemble):
    """Adds the features, and a second classifier that learns from right and wrong alone."""

    needs = frozenset({"inputs"})
    uses = TABULAR_FIELDS | {"groups"}
    _makers = Ensemble._makers | {"classifier": _second_classifier, "words": _WithoutEmbeddings}


class LabelsEnsemble(InputsEnsemble):
    """The same, with a second classifier that learns from class labels."""

    needs = InputsEnsemble.needs | {"labels", "predicted"}
