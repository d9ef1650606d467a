"""A frame gives what the same data give in a CSV file."""

import json
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tallybn

pytestmark = pytest.mark.filterwarnings("ignore::tallybn.Notice")


def survey(seed, rows):
    """Columns of every kind that the reader tells apart."""
    random = np.random.default_rng(seed)
    cause = random.integers(0, 3, rows)

    def noisy(values):
        return np.where(
            random.random(rows) < 0.7, np.asarray(values)[cause], random.choice(values, rows)
        )

    def gaps(values, share, kind=None):
        return pd.Series(values, dtype=kind).mask(random.random(rows) < share)

    return pd.DataFrame(
        {
            "row": np.arange(rows),
            "user_id": random.integers(0, 10**6, rows),
            "town": noisy(["Zürich", " Basel", "aarau"]),
            "answer": gaps(noisy(["yes", "no", "?"]), 0.01),
            "rating": noisy([10, 9, -1]).astype(random.choice(["i1", "i2", "i4", "i8"])),
            "stars": gaps(noisy([0.1, 2.0, 4.5]), 0.01, "float32"),
            "children": gaps(noisy([0, 1, 300]), 0.01, "Int64"),
            "owner": noisy([False, True, True]),
            "age": (20 + 15 * cause + random.integers(0, 30, rows)).astype("u1"),
            "income": gaps(np.exp(cause + random.normal(size=rows)), 0.01),
            "price": (cause * 20 + random.random(rows) * 60).round(2).astype("f4"),
            "debt": np.where(random.random(rows) < 0.02, -99, random.integers(0, 10**5, rows)),
            "barcode": noisy([2**60, 2**60 + 1, 7]),
            "comment": [f"note {n}" for n in random.integers(0, rows, rows)],
            "fax": gaps(random.random(rows), 0.8),
            "day": pd.to_datetime(noisy(["2024-02-29", "2023-12-31", "2024-01-01"])),
            "times": random.integers(0, 4, rows),
            "weight": random.random(rows) * 1000,
        }
    )


def outcome(data, **keywords):
    """The model's file, less the data's name, and the notices."""
    with warnings.catch_warnings(record=True, action="always") as notices:
        model = json.loads(tallybn.learn(data, search="hc", gaps="drop", **keywords).text())
    model["settings"].pop("data", None)
    return model, [str(notice.message) for notice in notices]


@pytest.mark.parametrize(
    ("rows", "keywords"),
    [
        (300, {}),
        (4000, {"na": [-99, "?"], "bins": 7}),
        (4000, {"weights": "weight", "binning": "widths", "cuts": {"price": [20.5, 50]}}),
        (300, {"counts": "times", "categorical": "age", "bin": "rating"}),
    ],
)
def test_every_kind_of_frame_gives_the_model_of_the_file(rows, keywords):
    frame = survey(rows + len(keywords), rows)
    frame.to_csv("survey.csv", index=False)
    expected = outcome("survey.csv", **keywords)
    assert {note["kind"] for note in expected[0]["notes"]} >= {"left_out", "binned", "missing"}
    texts = ["town", "answer", "comment"]
    polars = pl.from_pandas(frame)
    for same in (
        frame,
        frame.astype(dict.fromkeys(texts, object)),
        frame.astype(dict.fromkeys(texts, "string[python]")),
        frame.astype({"owner": "boolean", "stars": "Float32", "income": "Float64"}),
        frame.convert_dtypes(dtype_backend="pyarrow").assign(day=frame.day),
        polars,
        pl.concat([polars[:99], polars[99:]], rechunk=False).cast(
            dict.fromkeys(texts, pl.Categorical)
        ),
        {name: cells.to_numpy() for name, cells in frame.items()},
    ):
        assert outcome(same, **keywords) == expected


def test_a_frame_is_matched_to_a_model_as_its_file_is():
    model = tallybn.learn(survey(1, 500), search="hc")
    frame = survey(2, 3000).drop(columns="town").iloc[:, ::-1]
    frame.to_csv("new.csv", index=False)
    expected = model.predict("new.csv", target="town")
    assert expected.frame.town.nunique() > 1
    for same in (
        frame,
        pl.from_pandas(frame),
        frame.astype({"rating": "category", "age": object}),
    ):
        assert (model.predict(same, target="town").probabilities == expected.probabilities).all()
    frame.loc[40, "answer"] = "Yes"
    with pytest.raises(ValueError, match='row 41: "Yes" is not a state of column "answer"'):
        model.predict(frame, target="town")


def test_a_row_with_no_cell_is_passed_over():
    frame = pd.DataFrame({"a": ["x", None, "y"], "n": [2, None, 1]})
    for same in (
        frame,
        frame.astype(object),
        frame.astype({"a": "category"}),
        pl.from_pandas(frame),
    ):
        assert list(tallybn.count(same, "a", counts="n")["count"]) == [2, 1]


def test_arrays_are_read_where_they_lie():
    cells = np.random.default_rng(1).integers(0, 3, (1100, 6))
    cells[-1, 2], cells[7, 3] = 128, -1
    cells[:, 1] = cells[:, 0]
    for array in (
        cells,
        cells.T.copy().T,
        cells[::-2, ::2],
        cells.astype(">i2"),
        cells.astype("f2"),
    ):
        np.savetxt("array.csv", array, "%d", ",")
        assert outcome(array) == outcome("array.csv", header=0)
    assert outcome(cells.astype(str)) == outcome(cells.astype("S")) == outcome(cells)
    masked = np.ma.masked_equal(cells, 2)
    assert tallybn.count(masked, "V1")["count"].tolist() == np.bincount(cells[:, 0])[:2].tolist()
    records = np.array([(1, 0.5), (2, 0.5)], [("a", "i1"), ("b", "f8")])
    assert tallybn.count(records, "b").to_numpy().tolist() == [[0.5, 2]]


@pytest.mark.parametrize("distinct", [5, 128, 129, 3000])
def test_text_of_any_length_is_counted_in_any_layout(distinct):
    random = np.random.default_rng(distinct)
    words = np.array([f"{'é' * (i % 11)}w{i}" for i in range(distinct)] + [None], object)
    cells = np.concatenate([words, random.choice(words, 5000), words])
    layouts = [
        pl.Series(cells.tolist())[3:],
        cells[3:],
        np.array([w and w[:1] + w[1:] for w in cells[3:]]),
    ]
    for kind in (pa.string(), pa.large_string()):
        chunks = pa.chunked_array(
            [pa.array(cells[:99], kind)[3:], [], pa.array(cells[99:], kind)], kind
        )
        layouts.append(pd.Series(chunks, dtype=pd.ArrowDtype(kind)))
    for layout in layouts:
        found = tallybn.count({"word": layout}, "word")
        assert dict(found.to_numpy()) == Counter(filter(None, cells[3:]))


def test_declared_categories_are_states_and_nulls_are_gaps():
    cells, states = ["low", "high", None, "NA", "low"], ["low", "NA", "unseen", "high"]
    others = [1, 2, 2, 1, 1]
    for frame in (
        pd.DataFrame({"dose": pd.Categorical(cells, states), "x": others}),
        pl.DataFrame({"dose": pl.Series(cells, dtype=pl.Enum(states)), "x": others}),
    ):
        model = tallybn.fit(frame, "[dose]", estimator="mle")
        assert model.states == {"dose": states}
        assert model.probabilities("dose") == pytest.approx([0.5, 0.25, 0, 0.25], abs=1e-8)
        (score,) = tallybn.Scorer(frame).score([("dose", [])])
        assert score == pytest.approx(2 * np.log(0.5 * 0.25) - 3 * np.log(4) / 2)
        assert list(tallybn.count(frame, "dose")["dose"]) == ["low", "NA", "high"]


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_times_are_labelled_as_pandas_writes_them(unit):
    spans = pd.to_timedelta([1, 25, None], "h").as_unit(unit)
    frame = pd.DataFrame(
        {"span": spans, "moment": pd.Timestamp("2024-01-01").as_unit(unit) + spans}
    )
    frame.to_csv("times.csv", index=False)
    assert tallybn.count(frame, *frame).equals(tallybn.count("times.csv", *frame))


def test_truth_values_match_a_model_in_any_case():
    model = tallybn.fit({"a": ["TRUE", "FALSE"], "b": ["x", "y"]}, "[a][b|a]")
    assert model.predict({"a": [False, True]}, target="b").frame.b.tolist() == ["y", "x"]


def test_a_notice_points_at_the_callers_line():
    with pytest.warns(tallybn.Notice, match="left out row") as caught:
        tallybn.learn(survey(1, 100), search="hc")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (pd.DataFrame(), ValueError, "no columns"),
        (pl.DataFrame({"a": []}), ValueError, "no rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "repeated"),
        ({"a": [1, 2], "b": [1]}, ValueError, "differ in length"),
        ({"a": ["yes", "Yes"]}, ValueError, "row 2"),
        (pl.DataFrame({"a": ["x", "x\0y"]}), ValueError, "row 2 .* NUL"),
        ({"a": np.array(["\udcff"], object)}, ValueError, "UTF-8"),
        (np.arange(5), TypeError, "two-dimensional"),
        ("absent.csv", OSError, "absent.csv"),
    ],
)
def test_bad_data_are_refused(data, error, words):
    with pytest.raises(error, match=words):
        tallybn.learn(data)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "states", [[0, 1], [False, True], [0.5, 2.0], ["0", "1"], ["false", "true"], ["01", "02"]]
)
def test_states_come_back_as_they_went_in(kind, states):
    frame = kind({"x": ["a", "b"] * 50, "y": states * 50})
    model = tallybn.learn(frame, categorical="y")
    assert (model.predict(frame, target="y").frame["y"] == frame["y"]).all()
    assert tallybn.count(frame, "y")["y"].to_list() == states
    if not isinstance(states[0], str):
        assert set(model.sample(50)["y"]) == set(states)


def test_shared_objects_of_many_labels_in_a_large_frame():
    """Enough for the library's threads and wide codes, with two objects for each text."""
    random = np.random.default_rng(1)
    objects = np.array([f"s{i % 200}" for i in range(400)] + [None, np.nan, pd.NA], object)
    cells = objects[random.integers(0, len(objects), (70000, 2))]
    found = tallybn.count(cells, "V1", "V2").set_index(["V1", "V2"])["count"]
    assert found.to_dict() == pd.DataFrame(cells).dropna().value_counts().to_dict()
    cells[-1] = "\ud800"
    with pytest.raises(ValueError, match="row 70000 of column"):
        tallybn.count(cells, "V1", "V2")


def test_what_pandas_users_pass(commute, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = tallybn.learn("~/docs/example/commute.csv")
    with pytest.raises(FileNotFoundError, match="cannot open absent"):
        tallybn.learn("absent")
    row = model.predict(target="late", given=commute.drop(columns="late").iloc[0])
    assert (row.probabilities == model.predict(commute[:1], target="late").probabilities).all()
    numbered = commute.set_axis(range(8), axis=1)
    assert ("7", "0") in tallybn.learn(numbered, require=(7, 0)).arcs
