"""tallybn memory with the linear link, against the direct formula and planted processes."""

import copy
import json

import numpy as np
import pytest
from remembering import Design, copies, csv, first_filter, lagged, series_csv, true_log_loss

PLANTED = first_filter(0.75, 2, 32)
SERIES = ("--time", "t", "--target", "x")
PANEL = ("--id", "id", *SERIES)


def panel(seed, subjects, steps, missing):
    """x copies itself, or the past of u, or the static s. Some steps and cells are absent."""
    rng = np.random.default_rng(seed)
    size = subjects * steps
    u = rng.integers(2, size=size)
    s = np.repeat(np.arange(subjects) % 2, steps)
    x = copies(rng, size, first_filter(0.5, 1, 8), faithful=0.9)
    x = np.choose(rng.choice(3, size, p=[0.7, 0.2, 0.1]), [x, np.roll(u, 2), 2 * s])
    for column in (x, u):
        column[rng.random(size) < missing] = -1
    kept = rng.permutation(np.flatnonzero(rng.random(size) >= missing))
    columns = {"id": np.arange(size) // steps, "t": np.arange(size) % steps, "x": x, "u": u, "s": s}
    return {name: values[kept] for name, values in columns.items()}


def read_predictions(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1)[:, 1:]


@pytest.mark.parametrize(
    ("kernel", "subjects", "steps", "missing", "lags", "counted"),
    [
        ("ridge", 2, 150, 0, 17, False),
        ("diagonal", 60, 5, 0.1, 6, False),
        ("tc", 4, 80, 0.05, 21, False),
        ("dc", 4, 80, 0.05, 16, True),
        ("dc", 2, 150, 0.02, 26, False),
        ("laguerre", 10, 30, 0.3, 20, False),
        ("meixner", 6, 60, 0.03, 37, False),
    ],
)
def test_the_fit_is_the_direct_formula_at_its_likeliest(
    tallybn, write, tmp_path, kernel, subjects, steps, missing, lags, counted
):
    columns = panel(lags, subjects, steps, missing)
    if counted:
        columns["n"] = 1 + np.arange(len(columns["x"])) % 3
    data = write("data.csv", csv(**columns))
    memory = tallybn.json(
        "memory", data, *PANEL, "--inputs", "u,x,s", "--lags", lags, "--kernel", kernel,
        "--test", data, "--predictions", "p.csv", *(["--counts", "n"] if counted else []),
    )  # fmt: skip
    design = Design(memory, columns)
    expected = design.probabilities()
    assert read_predictions(tmp_path / "p.csv") == pytest.approx(expected, abs=1e-7)
    assert memory["rows"] == memory["test_rows"] == design.known.sum()
    losses = -np.log(expected[design.known, design.truth])
    assert memory["test_log_loss"] == pytest.approx(np.average(losses, weights=design.counts))

    cost = design.cost(memory)
    places = [(None, name) for name in ("pole", "order", "decay", "correlation") if memory[name]]
    for index, name in places + [(i, "scale") for i in range(3)]:
        for factor in (0.9, 1.1):
            other = copy.deepcopy(memory)
            holder = other if index is None else other["inputs"][index]
            holder[name] *= factor
            if name in ("scale", "order") or abs(holder[name]) < 1:
                assert design.cost(other) > cost - 0.05, (name, index, factor)


def test_a_bank_of_filters_and_its_map(tallybn, write, tmp_path):
    rng = np.random.default_rng(5)
    u = rng.integers(2, size=700)
    x = np.where(rng.random(700) < 0.5, np.roll(u, 1), 1 - np.roll(u, 3))
    columns = {"id": 0 * u, "t": np.arange(700), "x": x, "u": u}
    data = write("data.csv", csv(**columns))
    memory = tallybn.json(
        "memory", data, *PANEL, "--inputs", "u", "--lags", 12, "--kernel", "meixner",
        "--test", data, "--predictions", "p.csv",
    )  # fmt: skip
    assert memory["filters"] > 1
    design = Design(memory, columns)
    expected = design.probabilities()
    assert read_predictions(tmp_path / "p.csv") == pytest.approx(expected, abs=1e-7)

    chances = read_predictions(tmp_path / "p.csv")[:, 1]
    pairs = np.sign(chances[x == 1, None] - chances[x == 0])
    assert memory["test_auc"] == pytest.approx((pairs.mean() + 1) / 2)

    grid = memory["map"]
    assert grid["best"] == [memory["pole"], memory["order"]]
    costs = [
        design.cost(memory | {"pole": grid["x"][i], "order": grid["y"][j]}) + grid["fit"][j][i]
        for i, j in [(3, 0), (20, 6), (10, 16)]
    ]
    assert costs == pytest.approx([design.cost(memory)] * 3, abs=0.05)


def fit_planted(tallybn, write, seed, weights, *flags):
    """The memory, and how far its log-loss on fresh steps lies above the truth's."""
    rng = np.random.default_rng(seed)
    train, test = copies(rng, 20_000, weights), copies(rng, 40_000, weights)
    files = write("train.csv", series_csv(x=train)), "--test", write("test.csv", series_csv(x=test))
    memory = tallybn.json("memory", *files, *SERIES, *flags)
    return memory, memory["test_log_loss"] - true_log_loss(test, weights)


@pytest.mark.parametrize("seed", [101, 102, 103])
def test_a_planted_pole_and_order_are_found(tallybn, write, seed):
    memory, excess = fit_planted(tallybn, write, seed, PLANTED)
    assert (memory["kernel"], memory["lags"], memory["guess"]) == ("meixner", 64, None)
    assert 0.69 < memory["pole"] < 0.8
    assert 1.4 < memory["order"] < 2.8
    assert excess < 0.001
    curve = memory["inputs"][0]["curve"][:32]
    assert curve == pytest.approx(0.96 * PLANTED / PLANTED.sum(), abs=0.012)


def test_a_memory_that_only_decays_is_laguerre(tallybn, write):
    memory, excess = fit_planted(tallybn, write, 104, first_filter(0.8, 0, 64))
    assert (memory["kernel"], memory["order"]) == ("laguerre", 0)
    assert memory["pole"] == pytest.approx(0.8, abs=0.02)
    assert excess < 0.001


def test_a_whole_order_can_be_fixed(tallybn, write):
    memory, _ = fit_planted(tallybn, write, 105, PLANTED, "--order", 2)
    assert memory["order"] == 2
    assert memory["pole"] == pytest.approx(0.75, abs=0.02)


def test_a_few_scattered_lags_take_a_rough_kernel(tallybn, write):
    weights = np.isin(np.arange(1, 33), [1, 7, 24]) * 1.0
    memory, excess = fit_planted(tallybn, write, 106, weights, "--lags", 32)
    assert memory["kernel"] in ("ridge", "diagonal")
    assert memory["pole"] is None
    assert memory["kernel_fits"]["meixner"] < -1000
    assert excess < 0.007


def test_many_short_subjects_and_an_input_that_says_nothing(tallybn, write):
    rng = np.random.default_rng(107)
    u, noise = rng.integers(3, size=(2, 3000, 12))
    weights = first_filter(0.5, 2, 11)
    source = np.arange(12) - 1 - rng.choice(11, u.shape, p=weights / weights.sum())
    x = np.where(source >= 0, np.take_along_axis(u, source, 1), rng.integers(3, size=u.shape))
    subject, t = np.indices(u.shape)
    columns = {"id": subject, "t": t, "x": x, "u": u, "noise": noise}
    data = write("data.csv", csv(**{name: values.ravel() for name, values in columns.items()}))
    memory = tallybn.json("memory", data, *PANEL, "--inputs", "u,noise")
    assert (memory["rows"], memory["lags"]) == (36_000, 11)
    assert memory["inputs"][0]["curve"] == pytest.approx(weights / weights.sum(), abs=0.015)
    assert max(memory["inputs"][1]["curve"]) < 0.01


@pytest.mark.parametrize("lag", [6, 12, 20])
def test_no_cell_of_the_map_beats_its_mark(tallybn, write, lag):
    rng = np.random.default_rng(1)
    u = rng.integers(2, size=6000)
    x = np.where(rng.random(6000) < 0.85, np.roll(u, lag), rng.integers(2, size=6000))
    memory = tallybn.json("memory", write("data.csv", series_csv(x=x, u=u)), *SERIES, "--inputs=u")
    assert np.max(memory["map"]["fit"]) < 0


def test_a_perfect_predictor_is_nearly_certain(tallybn, write):
    u = np.random.default_rng(108).integers(2, size=3000)
    data = write("data.csv", series_csv(x=lagged(u, 9), u=u))
    memory = tallybn.json("memory", data, *SERIES, "--inputs", "u", "--test", data)
    assert np.argmax(memory["inputs"][0]["curve"]) == 8
    assert 0 < memory["test_log_loss"] < 0.005


@pytest.fixture
def saved(tallybn, write):
    """A memory of numbers, which are binned, and of which -99 is missing."""
    rng = np.random.default_rng(109)
    for name in ("train.csv", "test.csv"):
        x = np.round(copies(rng, 1500, PLANTED) + rng.random(1500), 3)
        write(name, series_csv(x=x).replace(f"\n7,{x[7]}\n", "\n7,-99\n"))
    flags = "--na", "-99", "--test", "test.csv", "-o", "memory.json"
    return tallybn.json("memory", "train.csv", *SERIES, *flags)


def test_a_saved_memory_predicts_the_same(tallybn, saved, tmp_path):
    flags = "--time", "t", "--model", "memory.json"
    again = tallybn.json("memory", "test.csv", *flags, "-o", "again.json")
    assert (again["test_log_loss"], again["test_rows"]) == (saved["test_log_loss"], 1499)
    assert (tmp_path / "again.json").read_text() == (tmp_path / "memory.json").read_text()
    assert f"log-loss {saved['test_log_loss']:.4f}" in tallybn("memory", "test.csv", *flags).stdout


def test_a_damaged_memory_is_refused(tallybn, write, saved):
    short = copy.deepcopy(saved["inputs"])
    short[0]["weights"][3].pop()
    for change, words in [
        ({"floor": 0}, '"floor"'),
        ({"base": [1]}, '"base"'),
        ({"inputs": short}, '"weights"'),
        ({"inputs": [saved["inputs"][0] | {"name": "y"}]}, '"y"'),
        ({"variables": [{}]}, '"variables"'),
        ({"link": "probit"}, '"link"'),
        ({"format": "tallybn"}, "not a memory"),
        ({"version": 99}, "newer tallybn"),
    ]:
        bad = write("bad.json", json.dumps(saved | change))
        message = tallybn.fails("memory", "test.csv", "--time", "t", "--model", bad)
        assert "bad.json" in message
        assert words in message


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--time t", 2, "--target"),
        ("--target x", 2, "--time"),
        ("--time t --target x --pole 1", 2, "between 0 and 1"),
        ("--time t --target x --kernel tc --order 1", 2, "no pole or order"),
        ("--time t --target x --inputs x,x", 2, "named twice"),
        ("--time t --target x -o m.bif", 2, "bif cannot hold a memory"),
        ("--time t --target x --columns one", 2, "no --columns"),
        ("--time t --target x --gaps drop", 2, "no --gaps drop"),
        ("--time t --target y", 1, '"y"'),
        ("--time t --target x --inputs one", 1, "fewer than two states"),
        ("--time t --target x --lags 3000", 1, "6000 weights"),
        ("--time t --target x --test other.csv", 1, 'no state "z"'),
    ],
)
def test_mistakes_are_named(tallybn, write, flags, status, words):
    data = write("data.csv", "t,x,one\n1,a,k\n2,b,k\n3,c,k\n4,a,k\n")
    write("other.csv", "t,x\n1,a\n2,z\n")
    assert words in tallybn.fails("memory", data, *flags.split(), status=status)


def test_a_row_that_is_logged_twice_does_not_predict_itself(tallybn, write):
    """Fair coins: no honest prediction does better than ln 2."""
    coins = np.random.default_rng(3).integers(2, size=(2, 1500))
    train, test = (
        write(f"{i}.csv", csv(t=np.arange(3000) // 2, x=np.repeat(coins[i], 2))) for i in (0, 1)
    )
    command = "memory", train, "--target=x", "--events", "--lags=4", "--test", test
    report = tallybn.json(*command, "--time=t")
    assert report["test_rows"] == 3000
    assert report["test_log_loss"] == pytest.approx(np.log(2), abs=0.005)
    assert tallybn.json(*command)["test_log_loss"] < 0.6
