"""learn --memory, and what can be done with a network that has memories."""

import copy
import csv as csv_module
import io
import itertools
import json

import numpy as np
import pytest
from conftest import Program
from remembering import copies, csv, first_filter, series_csv

PLANTED = first_filter(0.75, 2, 32)
LEARN = ("--time", "t", "--memory")


def trials(result):
    return {trial["node"]: trial for trial in result["memories"]}


def planted(seed, steps):
    """x has a long memory, m is a chain, z is noise, and y follows z ten steps later."""
    rng = np.random.default_rng(seed)
    z = rng.integers(2, size=steps)
    return {
        "x": copies(rng, steps, PLANTED),
        "m": copies(rng, steps, np.ones(1), faithful=0.7),
        "z": z,
        "y": np.where(rng.random(steps) < 0.6, np.roll(z, 10), rng.integers(2, size=steps)),
    }


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """The result of learning, and the folder with data.csv and model.json."""
    folder = tmp_path_factory.mktemp("network")
    (folder / "data.csv").write_text(series_csv(**planted(201, 20_000)))
    return Program(folder).json("learn", "data.csv", *LEARN, "-o", "model.json"), folder


def test_only_the_nodes_that_have_a_memory_get_one(network):
    found = trials(network[0])
    assert [found[node]["chosen"] for node in "xmzy"] == [True, False, False, True]
    assert (found["x"]["kernel"], found["y"]["inputs"]) == ("meixner", ["z"])
    assert 0.69 < found["x"]["pole"] < 0.8
    entropy = -(0.8 * np.log(0.8) + 0.2 * np.log(0.2))
    assert found["y"]["memory_log_loss"] == pytest.approx(entropy, abs=0.03)
    assert found["y"]["table_log_loss"] == pytest.approx(np.log(2), abs=0.002)


def test_evidence_sums_over_the_unknown_cells_that_a_memory_reads(tallybn, write, network):
    """The oracle adds up the evidence of every completion, each as a subject of its own."""
    model, steps = network[1] / "model.json", 16
    columns = planted(7, steps)
    holes = [("x", 2), ("z", 1), ("y", 11), *((name, 4) for name in columns)]
    completions = list(itertools.product(*(range(3 if name in "xm" else 2) for name, _ in holes)))
    every = {name: np.tile(cells, (len(completions), 1)) for name, cells in columns.items()}
    for (name, step), states in zip(holes, np.transpose(completions), strict=True):
        every[name][:, step], columns[name][step] = states, -1
    subjects, times = np.indices((len(completions), steps))
    every = {name: cells.ravel() for name, cells in (every | {"s": subjects, "t": times}).items()}
    each = tallybn.json("evidence", model, write("all.csv", csv(**every)), "--id=s", "--each")
    logs = np.reshape(each["row_log_evidence"], (-1, steps)).sum(axis=1)
    expected = np.logaddexp.reduce(logs)

    shown = {name: np.delete(cells, 4) for name, cells in (columns | {"t": times[0]}).items()}
    command = "evidence", model, write("holes.csv", csv(**shown))
    report = tallybn.json(*command, "--samples=1000")
    assert report["exact"]
    assert report["log_evidence"] == pytest.approx(expected, abs=1e-10)
    bound = tallybn.json(*command, "--samples=60", "--repeats=200")
    assert not bound["exact"] and 0 < bound["standard_error"] < 0.02
    assert expected - 0.05 < bound["log_evidence"] < expected + 4 * bound["standard_error"]
    for flags in ("--samples=1", "--repeats=900000000"), ("--samples=100", "--repeats=10000000"):
        assert "over 1 GiB" in tallybn.fails(*command, *flags)


def test_a_filled_cell_heeds_the_later_steps_that_remember_it(tallybn, write, network):
    """z is a fair coin, of which only y tells, ten steps later: it agrees four times in five."""
    columns = planted(8, 3000)
    holes = np.arange(20, 2980, 3)
    told = columns["y"][holes + 10]
    columns["z"][holes] = -1
    command = (
        "fill",
        write("holes.csv", series_csv(**columns)),
        "--model",
        network[1] / "model.json",
    )
    for flags, share, error in ((), 1, 0), (("--draw",), 0.8, 0.04):
        rows = csv_module.DictReader(io.StringIO(tallybn(*command, *flags).stdout))
        filled = np.array([int(row["z"]) for row in rows])[holes]
        assert np.mean(filled == told) == pytest.approx(share, abs=error)


def test_a_table_that_reaches_the_few_lags_that_matter_wins(tallybn, write):
    weights = np.isin(np.arange(1, 33), [1, 7, 24]) * 1.0
    data = write("data.csv", series_csv(x=copies(np.random.default_rng(202), 20_000, weights)))
    result = tallybn.json("learn", data, *LEARN, "--lags", 24, "-o", "model.json")
    assert {arc[0] for arc in result["arcs"]} == {"x[t-1]", "x[t-7]", "x[t-24]"}
    (trial,) = result["memories"]
    assert not trial["chosen"]
    assert trial["table_log_loss"] < trial["memory_log_loss"] < trial["table_log_loss"] + 0.01
    assert "keeps its table" in tallybn("learn", data, *LEARN, "--lags", 24).stdout


def test_a_memory_heeds_what_is_forbidden(tallybn, write):
    columns = planted(203, 3000)
    data = write("data.csv", series_csv(z=columns["z"], y=columns["y"]))
    assert "y remembers z" in tallybn("learn", data, *LEARN).stdout
    assert "remembers" not in tallybn("learn", data, *LEARN, "--forbid", "z[t-1]->y").stdout
    assert "remembers" not in tallybn("learn", data, *LEARN, "--memory-lags", 9).stdout


def test_short_subjects_with_missing_cells_and_a_static_parent(tallybn, write):
    rng = np.random.default_rng(204)
    subject, t = np.indices((600, 12)).reshape(2, -1)
    z = rng.integers(2, size=len(t))
    kind = subject % 2
    y = np.where((rng.random(len(t)) < 0.6) & (t >= 4), np.roll(z, 4), kind)
    for column in (y, z):
        column[rng.random(len(t)) < 0.05] = -1
    columns = {"id": subject, "t": t, "kind": kind, "z": z, "y": y}
    flags = "--id", "id", *LEARN, "--no-same-step"
    result = tallybn.json("learn", write("data.csv", csv(**columns)), *flags, "-o", "model.json")
    model = json.loads((tallybn.folder / "model.json").read_text())
    memory = next(node for node in model["nodes"] if node["name"] == "y")["memory"]
    assert memory["rows"] == ((t > 0) & (y >= 0)).sum()
    curves = {(each["name"], each["first_lag"]): each["curve"] for each in memory["inputs"]}
    assert curves["z", 1][3] == pytest.approx(0.6, abs=0.04)
    assert curves["kind", 0][0] > 0.3

    order = rng.permutation(len(t))
    shuffled = write("shuffled.csv", csv(**{name: cells[order] for name, cells in columns.items()}))
    again = trials(tallybn.json("learn", shuffled, *flags))["y"]
    assert again["table_log_loss"] == pytest.approx(trials(result)["y"]["table_log_loss"])


def chances(memory, history):
    """From the saved weights. `history` has each input's earlier states, the latest last."""
    sums = np.array(memory["base"])
    for each in memory["inputs"]:
        for weights, state in zip(each["weights"], reversed(history[each["name"]])):
            sums = sums + weights[state]
    sums = np.maximum(sums, memory["floor"] * np.array(memory["base"]))
    return sums / sums.sum()


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """A model of x alone: its path, its JSON, its memory, and some more steps."""
    folder = tmp_path_factory.mktemp("lone")
    x = copies(np.random.default_rng(205), 6050, PLANTED)
    (folder / "data.csv").write_text(series_csv(x=x[:6000]))
    Program(folder)("learn", "data.csv", *LEARN, "-o", "model.json")
    model = json.loads((folder / "model.json").read_text())
    return folder / "model.json", model, model["nodes"][0]["memory"], x[6000:]


def test_a_forecast_follows_the_memory(tallybn, write, lone):
    path, _, memory, x = lone
    text = tallybn("forecast", path, write("data.csv", series_csv(x=x)), "--steps", 3).stdout
    found = np.array(
        [float(row["probability"]) for row in csv_module.DictReader(io.StringIO(text))]
    )
    expected = np.zeros((3, 3))
    for path_ahead in itertools.product(range(3), repeat=3):
        steps = [chances(memory, {"x": [*x, *path_ahead[:i]]})[path_ahead[i]] for i in range(3)]
        expected[range(3), path_ahead] += np.prod(steps)
    assert found[:3] == pytest.approx(expected[0], abs=1e-6)
    assert found == pytest.approx(expected.ravel(), abs=0.002)


def test_the_evidence_follows_the_memory(tallybn, write, lone):
    path, model, memory, x = lone
    first = model["initial"]["nodes"][0]["rows"][0]["p"][x[0]]
    later = [chances(memory, {"x": x[:t]})[x[t]] for t in range(1, len(x))]
    result = tallybn.json("evidence", path, write("data.csv", series_csv(x=x)))
    assert result["log_evidence"] == pytest.approx(np.log([first, *later]).sum())
    assert result["exact"]


def test_a_gap_that_was_set_owes_nothing_to_the_memory(tallybn, write, lone):
    path, model, memory, x = lone
    hole, joint, ahead = len(x) - 3, [], []
    for state in range(3):
        full = [*x[:hole], state, *x[hole + 1 :]]
        later = [chances(memory, {"x": full[:t]})[full[t]] for t in range(1, len(x)) if t != hole]
        joint.append(model["initial"]["nodes"][0]["rows"][0]["p"][x[0]] * np.prod(later) / 3)
        ahead.append(chances(memory, {"x": full}))
    lines = [f"{t},,x" if t == hole else f"{t},{state}," for t, state in enumerate(x)]
    given = path, write("data.csv", "\n".join(["t,x,do", *lines])), "--interventions=do"
    assert tallybn.json("evidence", *given)["log_evidence"] == pytest.approx(np.log(sum(joint)))
    (forecast,) = tallybn.json("forecast", *given, "--steps=1")["forecasts"]
    assert forecast["p"] == pytest.approx(np.average(ahead, axis=0, weights=joint), abs=0.005)


def test_a_file_of_version_1_keeps_its_meaning(tallybn, write, root):
    data = write("data.csv", "day,sky\n1,dry\n2,dry\n3,wet\n4,dry\n")
    result = tallybn.json("evidence", root / "tests/cli/models/version-1-memory.json", data)
    floored = 0.25 * 0.4 / (0.975 + 0.25 * 0.4)
    assert result["log_evidence"] == pytest.approx(np.log(0.7 * 0.725 * floored * 0.6))


def test_a_sample_has_the_memory(tallybn, lone):
    path, _, memory, _ = lone
    tallybn("sample", path, "--rows", 100_000, "-o", "sample.csv")
    again = tallybn.json("memory", "sample.csv", "--time", "t", "--target", "x", "--lags", 32)
    assert again["inputs"][0]["curve"] == pytest.approx(memory["inputs"][0]["curve"], abs=0.015)


def test_json_keeps_a_memory_and_other_formats_refuse_it(tallybn, network, tmp_path):
    model = network[1] / "model.json"
    tallybn("convert", model, "again.json")
    assert (tmp_path / "again.json").read_text() == model.read_text()
    for name, words in [("m.bif", "bif"), ("m.xmlbif", "xmlbif"), ("m.csv", "arcs")]:
        message = tallybn.fails("convert", model, name)
        assert f'"x" has a memory in place of a table, which {words} cannot hold' in message
        assert not (tmp_path / name).exists()
    assert "has a memory" in tallybn.fails("convert", model, "m.json", "--slices", 3)
    comparison = tallybn.json("compare", model, model)
    assert (comparison["shd"], comparison["kl"]) == (0, None)


def test_fit_fits_the_memories_again(tallybn, write, lone, tmp_path):
    x = copies(np.random.default_rng(206), 8000, first_filter(0.5, 0, 32))
    data = write("other.csv", series_csv(x=x))
    tallybn("fit", data, "--time", "t", "--network", lone[0], "-o", "refitted.json")
    memory = json.loads((tmp_path / "refitted.json").read_text())["nodes"][0]["memory"]
    assert (memory["rows"], memory["lags"]) == (7999, 32)
    assert memory["inputs"][0]["curve"][:3] == pytest.approx([0.48, 0.24, 0.12], abs=0.1)


def test_a_memory_that_does_not_suit_its_network_is_refused(tallybn, write, network):
    model = json.loads((network[1] / "model.json").read_text())
    nodes = {node["name"]: i for i, node in enumerate(model["nodes"])}

    def refusal(name, change):
        bad = copy.deepcopy(model)
        bad["nodes"][nodes[name]]["memory"] = copy.deepcopy(model["nodes"][nodes["y"]]["memory"])
        change(bad["nodes"][nodes[name]]["memory"])
        return tallybn.fails("sample", write("bad.json", json.dumps(bad)), "--rows", 1)

    def within_the_step(memory):
        memory["inputs"][0] |= {"first_lag": 0, "weights": memory["inputs"][0]["weights"][:1]}

    assert 'node "z": the memory is that of "y"' in refusal("z", lambda memory: None)
    assert "same states" in refusal("y", lambda memory: memory["variables"][1]["states"].reverse())
    assert "must be a parent" in refusal("y", within_the_step)


def test_the_flags_need_each_other(tallybn, write):
    data = write("data.csv", "t,x\n1,a\n2,b\n3,a\n")
    assert "--time" in tallybn.fails("learn", data, "--memory", status=2)
    assert "needs --memory" in tallybn.fails(
        "learn", data, *LEARN[:2], "--memory-lags", 5, status=2
    )
    assert tallybn.json("learn", data, *LEARN)["memories"] == []


def test_missing_cells_do_not_give_a_chain_a_memory(tallybn, write):
    rng = np.random.default_rng(210)
    chain = copies(rng, 4000, np.ones(1), faithful=0.9)
    echo = np.where(rng.random(4000) < 0.8, chain, rng.integers(3, size=4000))
    for column in (chain, echo):
        column[rng.random(4000) < 0.2] = -1
    result = tallybn.json("learn", write("data.csv", series_csv(chain=chain, echo=echo)), *LEARN)
    assert [trial["chosen"] for trial in result["memories"]] == [False, False]
