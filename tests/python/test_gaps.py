"""Incomplete data: a frame gives what the command gives for its file."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tallybn

pytestmark = pytest.mark.filterwarnings("ignore::tallybn.Notice")

TRUTH = "docs/example/commute.bif"


@pytest.fixture
def gappy(commute):
    """It is also gaps.csv."""
    random = np.random.default_rng(2)
    frame = commute[:300].assign(
        minutes=(commute.late == "yes")[:300] * 20 + random.random(300) * 30
    )
    frame = frame.mask(random.random(frame.shape) < 0.05)
    frame.index = frame.index[::-1]
    frame.to_csv("gaps.csv", index=False)
    return frame


@pytest.mark.parametrize("gaps", ["em", "drop", "state"])
def test_learn(report, gappy, gaps):
    expected, model = report("learn", "gaps.csv", "--gaps", gaps), tallybn.learn(gappy, gaps=gaps)
    assert (model.score, model.rows) == (expected["score"], expected["rows"])


@pytest.mark.parametrize("draw", [False, True])
def test_fill_keeps_a_frames_types_and_index(run, gappy, draw):
    run("tallybn", "fill", "gaps.csv", "-o", "theirs.csv", *["--draw"] * draw)
    tallybn.fill("gaps.csv", output="ours.csv", draw=draw)
    assert Path("ours.csv").read_text() == Path("theirs.csv").read_text()
    typed = gappy.astype({"late": "category"})
    expected = pd.read_csv("theirs.csv").astype({"late": "category"}).set_index(gappy.index)
    pd.testing.assert_frame_equal(tallybn.fill(typed, draw=draw), expected, check_exact=True)
    assert tallybn.fill(pl.from_pandas(gappy), draw=draw).equals(pl.read_csv("theirs.csv"))
    assert typed.late.isna().any()


def test_fill_under_a_model_brings_values_that_the_frame_lacks():
    rows = [["a", "x", 1, True, i / 10] for i in range(20)] + [
        ["b", "y", 2, False, 9 + i] for i in range(20)
    ]
    model = tallybn.learn(
        pd.DataFrame(rows, columns=["key", "text", "number", "truth", "size"]), bins=2
    )
    frame = pd.DataFrame(
        {
            "key": ["a", "b"],
            "text": ["x", None],
            "number": [1, None],
            "truth": [True, None],
            "size": [0.5, None],
        }
    )
    for same in (
        frame,
        frame.astype({"text": "category", "number": "Int64"}),
        pl.from_pandas(frame),
    ):
        *cells, size = tallybn.fill(same, model=model).to_numpy()[1]
        assert cells == ["b", "y", 2, False] and size > model.cuts["size"][0]


@pytest.mark.parametrize("keywords", [{}, {"samples": 20, "alpha": 0.5, "repeats": 2, "seed": 3}])
def test_evidence(report, gappy, keywords):
    flags = [f"--{name}={value}" for name, value in keywords.items()]
    expected = report("evidence", TRUTH, "gaps.csv", "--each", *flags)
    found = tallybn.load(TRUTH).evidence(gappy, **keywords)
    assert (found.log_evidence, found.exact) == (expected["log_evidence"], not keywords)
    assert found.each.tolist() == expected["row_log_evidence"]


def test_hidden_nodes(report, gappy):
    graph = "[kind][late|kind][mood|kind][traffic|kind]"
    flags = ["--network", graph, "--hidden", "kind=3", "--starts", 2, "--seed", 5]
    expected, bare = report("fit", "gaps.csv", *flags), tallybn.load(graph)
    model = pickle.loads(
        pickle.dumps(tallybn.fit(gappy, bare, hidden={"kind": 3}, starts=2, seed=5))
    )
    assert (model.score, model.starts) == (expected["score"], expected["starts"])
    assert len(model.states["kind"]) == 3 and bare.setting("hidden") is None
    with pytest.raises(ValueError, match="starts needs --hidden"):
        tallybn.fit(gappy, TRUTH, starts=2)
    for name, value in dict(score="k2", discount=0.5, interventions="day").items():
        with pytest.raises(ValueError, match=f"{name} does not go with hidden"):
            tallybn.fit(gappy, bare, hidden="kind", **{name: value})


def test_info_takes_each_pairs_own_rows_and_a_scorer_no_sliver():
    frame = pd.DataFrame(
        {"a": ["x", "y", None, "x"], "b": ["u", "v", "u", None], "c": [None, *"ppq"]}
    )
    assert tallybn.info(frame).rows.tolist() == [2, 2, 2]
    assert tallybn.info(frame).information.tolist() == pytest.approx([np.log(2), np.log(2), 0])
    with pytest.raises(ValueError, match="3 of 4 rows have a missing cell"):
        tallybn.Scorer(frame)
    assert tallybn.Scorer(frame, gaps="drop").rows == 1


def test_a_model_heeds_the_experiments_of_a_frame():
    frame = pd.DataFrame({"a": [*"xxxyxy"], "b": [*"uuvvvu"], "do": [None] * 4 + ["b"] * 2})
    model = tallybn.fit(frame, "[a][b|a]", interventions="do", estimator="mle")
    expected = np.log([4 / 9, 4 / 9, 2 / 9, 1 / 3, 2 / 3, 1 / 3])
    assert tallybn.evidence(model, frame).each == pytest.approx(expected)
    assert tallybn.evidence(model, frame, interventions="").impossible_rows == 1
    chances = tallybn.predict(model, frame, target="a").probabilities[:, 0]
    assert chances == pytest.approx([1, 1, 0.4, 0.4, 2 / 3, 2 / 3])
    holed = frame.assign(a=[*"xxxyx", None], b=[*"uuvvvv"])
    assert tallybn.fill(holed, model=model).equals(holed.fillna({"a": "x"}))
