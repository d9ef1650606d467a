"""Tables in time: a frame gives what the command gives for its file."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tallybn

pytestmark = pytest.mark.filterwarnings("ignore::tallybn.Notice")

ORDER = {"id": "who", "time": "day"}
FLAGS = ["--id", "who", "--time", "day"]


@pytest.fixture
def panel():
    """40 subjects for 30 days, in no order. It is also panel.csv."""
    random = np.random.default_rng(3)
    dose = random.integers(0, 2, (40, 30))
    pain = np.roll(dose, 2, axis=1) ^ (random.random((40, 30)) < 0.2)
    frame = pd.DataFrame(
        {
            "who": np.arange(40).repeat(30) * 7,
            "day": np.tile(pd.date_range("2024-02-10", periods=30), 40),
            "sex": np.array(["f", "m"])[np.arange(40) % 2].repeat(30),
            "dose": dose.ravel(),
            "pain": np.array(["no", "yes"])[pain.ravel()],
        }
    ).sample(frac=1, random_state=1)
    frame.to_csv("panel.csv", index=False)
    return frame


def without_name(text):
    model = json.loads(text)
    model["settings"].pop("data", None)
    return model


def test_learn_fit_and_audit(report, panel):
    expected = report("learn", "panel.csv", *FLAGS, "--max-lags", 3, "-o", "model.json")
    for frame in (pl.from_pandas(panel), panel):
        model = tallybn.learn(frame, **ORDER, max_lags=3)
        assert without_name(model.text()) == without_name(Path("model.json").read_text())
    assert ("dose[t-2]", "pain") in model.arcs
    assert (model.score, model.lags, model.lag_scores) == (
        expected["score"],
        2,
        expected["lag_scores"],
    )
    assert model.time_adds.to_dict("records") == expected["time_adds"]["nodes"]
    assert model.arc_weights.to_dict("records") == expected["arc_weights"]
    initial = pickle.loads(pickle.dumps(model)).initial  # it outlives its model
    assert (initial.nodes, initial.score) == (["sex", "dose", "pain"], expected["initial_score"])

    expected, found = (
        report("audit", "model.json", "panel.csv", *FLAGS),
        model.audit(panel, **ORDER),
    )
    assert (found.score, found.initial.score) == (expected["score"], expected["initial"]["score"])
    expected = report("fit", "panel.csv", "--network", "model.json", *FLAGS)
    assert tallybn.fit(panel, model, **ORDER).score == expected["score"]
    expected = report("score", "panel.csv", "--network", "model.json", *FLAGS)
    assert tallybn.score(panel, network=model, **ORDER).score.tolist() == expected["scores"]


@pytest.mark.parametrize("discount", [0.9, "auto"])
def test_discount(report, panel, discount):
    expected = report("learn", "panel.csv", *FLAGS, "--discount", discount)
    model = tallybn.learn(panel, **ORDER, discount=discount)
    assert (model.discount, model.score) == (expected["discount"], expected["score"])


def test_times_of_every_type_order_the_rows_alike(panel):
    days = (panel.day - panel.day.min()).dt.days
    hours = panel.day.min() + pd.to_timedelta(days, "h")
    kinds = [days, days / 4, panel.day.dt.date, hours, hours.dt.tz_localize("Asia/Kolkata")]
    frames = [panel.assign(day=times) for times in kinds]
    frames += [*map(pl.from_pandas, frames), panel.assign(day=panel.day.dt.to_period("D"))]
    scores = {tallybn.learn(frame, **ORDER, lags=2).score for frame in frames}
    assert scores == {tallybn.learn("panel.csv", **ORDER, lags=2).score}
    with pytest.raises(ValueError, match="rows 3 and 1201"):
        tallybn.learn(pd.concat([panel, panel[2:3]]), **ORDER)


def test_a_long_series_keeps_its_gaps_whatever_the_type_of_its_times():
    steps = np.delete(np.arange(5000), [70, 4000])
    frame = pd.DataFrame({"x": steps // 3 % 2})
    minutes = pd.Timestamp("1969-12-31") + pd.to_timedelta(steps, "min")
    for times in (steps, steps / 8, steps + 2**60, minutes):
        frame.assign(t=times)[::-1].to_csv("series.csv", index=False)
        model, expected = (
            tallybn.learn(it, time="t") for it in (frame.assign(t=times), "series.csv")
        )
        assert (model.rows, without_name(model.text())) == (4995, without_name(expected.text()))
        ahead = model.forecast(frame.assign(t=times)).astype(str)
        assert ahead.equals(expected.forecast("series.csv").astype(str))
    with pytest.raises(ValueError, match=r"row 4001: .* missing"):
        tallybn.learn(frame.assign(t=minutes.where(frame.index != 4000)), time="t")


def test_forecast_sample_unroll_and_compare(run, report, panel):
    model = tallybn.learn(panel, **ORDER, lags=2)
    model.save("model.json")
    run("tallybn", "forecast", "model.json", "panel.csv", "--steps", 3, "-o", "next.csv")
    found = pd.read_csv(io.StringIO(model.forecast(panel, steps=3).to_csv(index=False)))
    pd.testing.assert_frame_equal(found, pd.read_csv("next.csv"), check_dtype=False)

    drawn = model.sample(95, steps=10)
    assert drawn.to_csv(index=False) == run(
        "tallybn", "sample", "model.json", "--rows=95", "--steps=10"
    )
    tallybn.learn(drawn, **ORDER).save("other.json")
    expected, found = report("compare", "model.json", "other.json"), model.compare("other.json")
    assert (found.shd, found.initial_shd, found.kl) == (
        expected["shd"],
        expected["initial_shd"],
        expected["kl"],
    )

    tallybn.convert(model, "five.bif", slices=5)
    expected = run("tallybn", "convert", "model.json", "-", "--slices=5", "--format=bif")
    assert Path("five.bif").read_text() == expected
    assert "dose[1]" in model.to_pgmpy().get_parents("pain[3]")


def test_memory(report, panel):
    flags = [*FLAGS, "--target", "pain", "--inputs", "dose,pain", "--lags", 8, "-o", "theirs.json"]
    expected = report(
        "memory", "panel.csv", *flags, "--test", "panel.csv", "--predictions", "p.csv"
    )
    found = tallybn.memory(
        panel, **ORDER, target="pain", inputs=["dose", "pain"], lags=8, test=panel
    )
    found.save("ours.json")
    assert Path("ours.json").read_text() == Path("theirs.json").read_text()
    assert (found.kernel, found.test.log_loss) == (expected["kernel"], expected["test_log_loss"])
    assert found.curves["dose"].argmax() == 1
    rows = pd.read_csv("p.csv")[found.test.frame.columns].set_index(panel.index)
    pd.testing.assert_frame_equal(found.test.frame, rows, atol=1e-6)
    for copy in (pickle.loads(pickle.dumps(found)), tallybn.load_memory("ours.json")):
        assert copy.predict(panel, **ORDER).auc == expected["test_auc"]


def test_a_network_with_memory(report, panel):
    expected = report("learn", "panel.csv", *FLAGS, "--memory", "--memory-lags", 6)["memories"]
    model = tallybn.learn(panel, **ORDER, memory=True, memory_lags=6)
    assert list(model.memories) == [it["node"] for it in expected if it["chosen"]] == ["pain"]
    assert model.memory_trials.memory_log_loss.dropna().tolist() == [
        it["memory_log_loss"] for it in expected
    ]
    assert model.memories["pain"].curves["dose"].argmax() == 1


def test_guessing_and_forgetting(report, panel):
    flags = [
        "--target",
        "pain",
        "--link",
        "guess-forget",
        "--item",
        "dose",
        "--right",
        "no",
        "--lags",
        4,
    ]
    expected = report("memory", "panel.csv", *FLAGS, *flags)
    found = tallybn.memory(
        panel, **ORDER, target="pain", link="guess-forget", item="dose", right="no", lags=4
    )
    assert (found.guess, found.details()["answers"]) == (expected["guess"], expected["answers"])
    assert "<svg" in found._repr_svg_()


@pytest.mark.parametrize("unit", ["M", "D", "h", "ms"])
def test_a_forecast_joins_to_what_came_next(unit):
    times = np.arange(21) + np.datetime64("2024-03", unit)
    frame = pd.DataFrame(
        {"who": ["7"] * 21 + ["8"] * 21, "at": [*times.astype("M8[us]")] * 2, "x": [0, 1] * 21}
    )
    past = frame[frame["at"] < times[-1]]
    ahead = tallybn.learn(past, time="at", id="who").forecast(past)
    joined = ahead.merge(frame, left_on=["subject", "time"], right_on=["who", "at"])
    assert joined.x.tolist() == [0, 0, 1, 1]


def test_a_dynamic_model_fills_a_shuffled_frame():
    whole = pd.DataFrame({"at": range(60), "x": [0.0, 1.0, 2.0] * 20}).sample(60, random_state=1)
    model = tallybn.learn(whole, time="at")
    gappy = whole.assign(x=whole.x.mask(whole["at"].isin([4, 30, 31])))
    assert tallybn.fill(gappy, model=model).equals(whole)
