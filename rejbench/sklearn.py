"""A scikit-learn classifier that also says which of its answers to trust."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from rejbench.deploy.goal import GOAL_SETTINGS
from rejbench.errors import InputError
from rejbench.fields import UNKNOWN_CLASS
from rejbench.predictions import Predictions, with_fields
from rejbench.rejector import Rejector
from rejbench.splits import assign_parts
from rejbench.tables.roles import ColumnOptions

__all__ = ["RejectingClassifier"]


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


class RejectingClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier with a `Rejector` on its outputs. `accept` says which answers to trust.

    Parameters
    ----------
    estimator : classifier
        With `predict_proba` or `decision_function`. If it is not fitted, a copy is trained on some
        rows and calibrated on the others. If it is, it stays as it is and every row calibrates, so
        give rows that it never trained on. A grid search refits it, unless it is frozen.
    precision, coverage, cost, confidence_level
        What to ask of the threshold, as in `Rejector`.
    by : "predicted", optional
        Certify the precision for each predicted class.
    method : method, default "maxprob"
        What scores the classifier's outputs, as in `Rejector`.
    calibration_size : float, default 0.3
        The share of rows that an unfitted classifier is not trained on.
    random_state : int, RandomState or None, default 0
        For the split.

    Attributes
    ----------
    estimator_ : classifier
        The fitted classifier.
    rejector_ : Rejector
        Its `promise_` is the guarantee in words.
    classes_ : array

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.linear_model import LogisticRegression
    >>> from rejbench.sklearn import RejectingClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RejectingClassifier(LogisticRegression(), precision=0.95).fit(X[::2] / 16, y[::2])
    >>> trusted = model.accept(X[1::2] / 16)
    >>> bool(model.score(X[1::2][trusted] / 16, y[1::2][trusted]) > 0.95)
    True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        precision: float | None = None,
        coverage: float | None = None,
        cost: float | None = None,
        confidence_level: float | None = 0.95,
        by: str | None = None,
        method: Any = "maxprob",
        calibration_size: float = 0.3,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.precision = precision
        self.coverage = coverage
        self.cost = cost
        self.confidence_level = confidence_level
        self.by = by
        self.method = method
        self.calibration_size = calibration_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> "RejectingClassifier":
        """Train the classifier if it is not fitted, and set the threshold on other rows.

        Parameters
        ----------
        X : array or DataFrame
        y : array
            The classes.
        groups : array, optional
            Rows that are not independent, such as one patient's. They stay on one side.

        Returns
        -------
        RejectingClassifier
            This one, fitted.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from rejbench.sklearn import RejectingClassifier
        >>> RejectingClassifier(GaussianNB(), cost=0.2).fit(*load_iris(return_X_y=True)).classes_
        array([0, 1, 2])
        """
        seed = int(check_random_state(self.random_state).randint(2**31))
        goal = {name: getattr(self, name) for name in GOAL_SETTINGS}
        rejector = Rejector(self.method, **goal, seed=seed)
        if rejector.by == "segments":
            raise InputError("X has no segments: use by='predicted', or Rejector itself")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        X, y, groups = indexable(X, y, None if groups is None else np.asarray(groups))

        estimator = self.estimator
        if not (was_fitted := _is_fitted(estimator)):
            train, held_out = self._split(y, groups, seed)
            estimator = clone(estimator).fit(_safe_indexing(X, train), y[train])
            X, y = _safe_indexing(X, held_out), y[held_out]
            groups = None if groups is None else groups[held_out]
        rows = _labelled(_outputs(estimator, X), y, groups)
        rejector._fit(rows, ColumnOptions(), must_save=False, fewest_rows=1)

        is_vouched_for = not was_fitted or isinstance(estimator, FrozenEstimator)
        if not is_vouched_for and rejector.coverage_ and np.all(rows.correct):
            raise InputError(
                "the fitted classifier is right on every row, as on rows that it trained on: give "
                "other rows, or an unfitted classifier. If they are new, use FrozenEstimator"
            )
        if not rejector.coverage_:
            warnings.warn(rejector.promise_, stacklevel=2)
        self.estimator_, self.rejector_, self.classes_ = estimator, rejector, estimator.classes_
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(estimator, name):
                setattr(self, name, getattr(estimator, name))
        return self

    def _split(self, y: np.ndarray, groups: Any, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """At random, and not by class, since a certificate needs a plain random sample."""
        if not 0 < (size := self.calibration_size) < 1:
            raise InputError(f"calibration_size must lie strictly between 0 and 1, not {size}")
        if len(y) < 2:
            raise InputError("1 sample is too few to both train and calibrate on")
        everything, rng = np.arange(len(y)), np.random.default_rng(seed)
        groups = everything if groups is None else groups
        return tuple(assign_parts(everything, groups, [1 - size, size], rng))  # type: ignore[return-value]

    def accept(self, X: Any) -> np.ndarray:
        """Decide which of `predict`'s answers to trust.

        Parameters
        ----------
        X : array or DataFrame

        Returns
        -------
        array of bool

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from rejbench.sklearn import RejectingClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> RejectingClassifier(GaussianNB(), coverage=0.8).fit(X, y).accept(X).shape
        (150,)
        """
        check_is_fitted(self)
        return self.rejector_.accept(_outputs(self.estimator_, X))

    def predict(self, X: Any) -> np.ndarray:
        """The classifier's answer for every row, accepted or not."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's own."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The classifier's own."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        if inner.classifier_tags:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
        return tags


def _outputs(estimator: Any, X: Any) -> Predictions:
    if hasattr(estimator, "predict_proba"):
        table = {"probabilities": estimator.predict_proba(X)}
    elif hasattr(estimator, "decision_function"):
        values = estimator.decision_function(X)
        is_binary = values.ndim == 1
        table = {
            "logits": np.column_stack([np.zeros(len(values)), values]) if is_binary else values
        }
    else:
        raise InputError(f"{type(estimator).__name__} has no predict_proba or decision_function")
    if len(estimator.classes_) < 2:
        raise InputError("the classifier was trained on one class only")
    return Predictions(**table, predicted=estimator.predict(X), classes=estimator.classes_)


def _labelled(rows: Predictions, y: np.ndarray, groups: Any) -> Predictions:
    """A row whose class the classifier never met is wrong."""
    assert rows.classes is not None
    places = {name: place for place, name in enumerate(rows.classes.tolist())}
    labels = np.array([places.get(name, UNKNOWN_CLASS) for name in y.tolist()])
    if (labels == UNKNOWN_CLASS).all():
        raise InputError(f"y has none of the classifier's classes, such as {rows.classes[0]}")
    grouping = {} if groups is None else {"groups": Predictions(groups=groups).groups}
    return with_fields(rows, labels=labels, correct=labels == rows.predicted, **grouping)
