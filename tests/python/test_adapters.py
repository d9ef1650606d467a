"""The real pgmpy and scikit-learn."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pgmpy import causal_discovery, structure_score
from pgmpy.inference import VariableElimination
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import tallybn
from tallybn.pgmpy import Score
from tallybn.sklearn import Classifier

pytestmark = pytest.mark.filterwarnings("ignore::tallybn.Notice", "ignore::FutureWarning")


@pytest.mark.parametrize(
    ("theirs", "keywords"),
    [
        (structure_score.BIC, {}),
        (structure_score.AIC, {"score": "aic"}),
        (structure_score.BDeu, {"score": "bdeu", "ess": 10}),
    ],
)
def test_scores_are_pgmpys(commute, theirs, keywords):
    """With what our reader would bin, merge, refuse or take for a gap or a state."""
    frame = commute[["late", "traffic"]].assign(
        dose=np.arange(2000) % 13 / 10,
        odd=commute.weather.map({"dry": "NA", "rain": "na", "snow": " na"}),
        day=pd.Categorical(commute.day, ["never", "weekend", "weekday"]),
    )
    for names in (None, {"late": ["yes", "no", "absent"]}):
        if names and theirs is structure_score.BDeu:
            continue  # it drops the terms of a state that never occurs
        ours, oracle = Score(frame, names, **keywords), theirs(frame, state_names=names)
        for child in frame:
            for parents in [(), *combinations(frame.columns.drop(child)[1:], 2)]:
                expected = oracle.local_score(child, parents)
                assert ours.local_score(child, parents) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("search", [causal_discovery.HillClimbSearch, causal_discovery.GES])
def test_pgmpys_searches_take_our_score_in_few_batches(commute, search, monkeypatch):
    frame = commute[["traffic", "transport", "overslept", "late", "mood"]]
    ours, batches = Score(frame, score="bic"), []
    inner = ours._scorer.score_indices
    monkeypatch.setattr(ours._scorer, "score_indices", lambda *a: batches.append(a) or inner(*a))
    quiet = {"show_progress": False} if search is causal_discovery.HillClimbSearch else {}
    found = clone(search(scoring_method=ours, return_type="dag", **quiet)).fit(frame).causal_graph_
    assert structure_score.BIC(frame).score(found) == pytest.approx(ours.score(found), rel=1e-9)
    assert {("overslept", "late"), ("late", "overslept")} & set(found.edges)
    assert 0 < 2 * len(batches) < ours._cached_local_score.cache_info().misses
    assert pickle.loads(pickle.dumps(ours)).score(found) == ours.score(found)


def test_the_older_searches_take_it_too(commute):
    from pgmpy.estimators import ExhaustiveSearch

    frame = commute[["traffic", "overslept", "late"]]
    best = ExhaustiveSearch(frame, scoring_method=Score(frame)).estimate()
    assert set(best.edges) == {("traffic", "late"), ("overslept", "late")}


def test_pgmpy_infers_from_our_model_what_we_do(commute):
    model, given = tallybn.learn(commute), {"late": "yes", "season": "winter"}
    theirs = VariableElimination(model.to_pgmpy()).query(["transport"], given, show_progress=False)
    ours = model.predict(target="transport", given=given)
    assert theirs.state_names["transport"] == ours.states
    assert theirs.values == pytest.approx(ours.probabilities[0])


@parametrize_with_checks([Classifier(search="hc")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_classifier_is_as_good_as_the_true_network(commute):
    X, y = commute.drop(columns="late"), commute.late
    best = tallybn.predict("docs/example/commute.bif", commute, target="late").accuracy
    X.loc[5, "weather"], X.loc[6, "traffic"] = "hail", None  # one fold alone has each
    assert (
        cross_val_score(Classifier(augmented=False), X, y, error_score="raise").mean() > best - 0.01
    )
    fitted = Classifier(options={"require": "mood->season"})
    fitted.fit(pl.from_pandas(X), y == "yes")
    assert "mood" in fitted.model_.parents("season")
    assert fitted.classes_.tolist() == [False, True]
    assert all("late" in fitted.model_.parents(name) for name in X)


def test_the_classifier_tells_many_classes_apart_and_leaves_out_row_numbers():
    X, y = load_digits(return_X_y=True, as_frame=True)
    theirs = BernoulliNB().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    X = X.assign(row=[f"r{i}" for i in X.index])
    ours = Classifier().fit(X[::2], y[::2])
    assert ours.score(X[1::2], y[1::2]) > theirs
    assert "row" not in ours.model_.nodes


def test_the_classifier_bins_measurements_in_a_pipeline():
    random = np.random.default_rng(1)
    y = random.choice([10, 2], 600)
    X = random.normal(size=(600, 3)) + 3 * (y == 2)[:, None]
    pipeline = make_pipeline(StandardScaler(), Classifier())
    search = GridSearchCV(pipeline, {"classifier__bins": [2, 6]}, cv=3).fit(X, y)
    assert search.best_score_ > 0.95
    assert search.predict([[3, 3, 3], [0, 0, np.nan]]).tolist() == [2, 10]
