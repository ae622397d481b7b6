import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from rejbench.sklearn import RejectingClassifier


@pytest.fixture(scope="module")
def data():
    X, y = make_classification(6000, 6, n_informative=4, n_classes=3, class_sep=1.5, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(np.array(["oak", "ash", "elm"])[y])


@pytest.mark.filterwarnings("ignore:Accepts nothing")
@parametrize_with_checks([RejectingClassifier(LogisticRegression(), precision=0.8)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classifier", [LogisticRegression(), LinearSVC()])
def test_frames_and_class_names(data, classifier):
    X, y = data
    pipeline = make_pipeline(StandardScaler(), classifier)
    model = RejectingClassifier(pipeline, precision=0.9, by="predicted").fit(X[:4000], y[:4000])
    accepted, is_right = model.accept(X[4000:]), model.predict(X[4000:]) == y[4000:]
    assert set(model.rejector_.threshold_) == {"ash", "elm", "oak"}
    assert accepted.mean() > 0.2 and is_right[accepted].mean() > 0.9 > is_right.mean()
    assert list(model.feature_names_in_) == list(X) and not hasattr(classifier, "coef_")


def test_a_grid_search_over_a_pipeline(data):
    pipeline = make_pipeline(StandardScaler(), RejectingClassifier(KNeighborsClassifier()))
    grid = {"rejectingclassifier__precision": [0.99, 0.8]}

    def coverage(fitted, X, y):
        return fitted[-1].accept(fitted[:-1].transform(X)).mean()

    with pytest.warns(match="Accepts nothing"):
        search = GridSearchCV(pipeline, grid, scoring=coverage, cv=2, error_score="raise").fit(
            *data
        )
    assert search.best_params_ == {"rejectingclassifier__precision": 0.8}


@pytest.mark.parametrize("copies", [1, 5])
def test_a_memorising_classifier_gets_no_certificate_for_noise(copies):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(600), copies)
    X, y = rng.random((600, 3))[groups], rng.integers(2, size=600)[groups]
    model = RejectingClassifier(DecisionTreeClassifier(), precision=0.7)
    with pytest.warns(match="Accepts nothing"):
        assert not model.fit(X, y, groups=groups).accept(X).any()
    with pytest.raises(ValueError, match="as on rows that it trained on"):
        RejectingClassifier(DecisionTreeClassifier().fit(X, y), precision=0.7).fit(X, y)


@pytest.mark.parametrize("wrap", [lambda fitted: fitted, FrozenEstimator])
def test_a_fitted_classifier_stays_as_it_is(data, wrap):
    X, y = data
    known = y[:1000] != "elm"
    fitted = LogisticRegression().fit(X[:1000][known], y[:1000][known])
    before = fitted.coef_.copy()
    model = RejectingClassifier(wrap(fitted), cost=0.99).fit(X[1000:], y[1000:])
    wrong = np.sum((fitted.predict(X[1000:]) != y[1000:])[model.accept(X[1000:])])
    assert np.array_equal(model.estimator_.coef_, before)
    assert f"of 5,000 calibration rows, with {wrong:,} wrong" in model.rejector_.promise_
