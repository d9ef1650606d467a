"""tallybn fit with hidden nodes, and by the bound."""

import itertools
import json
import math
import random

import pytest
from networks import distribution, joint, node_of

SHARES = [0.5, 0.3, 0.2]
ITEMS = {
    f"q{i}": [0.85 if code >> kind & 1 else 0.15 for kind in range(3)]
    for i, code in enumerate([1, 2, 4, 3, 5, 6, 1, 2])
}
NETWORK = "[kind]" + "".join(f"[{name}|kind]" for name in ITEMS)


def planted(count, missing=0.0):
    draw = random.Random(1)
    lines = [",".join(ITEMS)]
    for kind in draw.choices(range(3), SHARES, k=count):
        cells = ["y" if draw.random() < chances[kind] else "n" for chances in ITEMS.values()]
        lines.append(",".join("" if draw.random() < missing else cell for cell in cells))
    return "\n".join(lines) + "\n"


def distance(model):
    """The largest error of a probability, under the best naming of the classes."""

    def error(kinds):
        shares = distribution(node_of(model, "kind"), [])
        errors = [shares[kind] - share for kind, share in zip(kinds, SHARES)]
        for name, chances in ITEMS.items():
            rows = [distribution(node_of(model, name), [str(kind)]) for kind in kinds]
            errors += [row[1] - chance for row, chance in zip(rows, chances)]
        return max(map(abs, errors))

    return min(map(error, itertools.permutations(range(3))))


@pytest.fixture
def fit(tallybn, tmp_path):
    def run(data, *flags, network=NETWORK):
        report = tallybn.json("fit", data, "--network", network, "-o", "m.json", *flags)
        return report, json.loads((tmp_path / "m.json").read_text())

    return run


def test_em_finds_the_planted_classes_and_bic_their_number(tallybn, write, fit):
    data = write("t.csv", planted(4000))
    others = [fit(data, "--hidden", f"kind={k}", "--starts", 2)[0]["score"] for k in (2, 4)]
    report, model = fit(data, "--hidden", "kind=3")
    assert distance(model) < 0.04
    assert (report["rows"], report["samples"], report["exact"]) == (4000, 0, True)
    assert len(set(report["starts"])) == 10
    assert report["log_evidence"] >= max(report["starts"])
    assert report["score"] == pytest.approx(report["log_evidence"] - 26 * math.log(4000) / 2)
    assert report["score"] > max(others)

    chances = {}
    for cells, chance in joint(model):
        key = ",".join(cells[name] for name in ITEMS)
        chances[key] = chances.get(key, 0) + chance
    expected = sum(math.log(chances[line]) for line in data.read_text().split()[1:])
    assert report["log_evidence"] == pytest.approx(expected)
    assert tallybn.json("evidence", "m.json", data)["log_evidence"] == pytest.approx(expected)
    again, _ = fit(data, "--starts", 3, network=write("saved.json", json.dumps(model)))
    assert again["log_evidence"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("flags", [(), ("--samples", 30), ("--samples", 30, "--alpha", 0.5)])
def test_classes_are_found_through_gaps(write, fit, flags):
    data = write("t.csv", planted(4000, missing=0.1))
    report, model = fit(data, "--hidden", "kind=3", "--starts", 1, *flags)
    assert report["rows"] == 4000
    assert distance(model) < 0.06


def test_the_bound_fits_gaps_without_the_bias_of_dropping_rows(write, fit):
    """x is mostly missing where y is 1. The rows are the expected ones for P(x = 1) = 0.4."""
    text = "x,y,n\n0,0,480\n1,0,80\n0,1,30\n1,1,80\n,1,330\n"
    flags = "--counts", "n", "--samples", 1000, "--repeats", 20, "--estimator", "mle"
    _, model = fit(write("t.csv", text), *flags, network="[x][y|x]")
    assert distribution(node_of(model, "x"), []) == pytest.approx([0.6, 0.4], abs=0.01)
    assert distribution(node_of(model, "y"), ["1"]) == pytest.approx([0.2, 0.8], abs=0.01)


def test_many_hidden_nodes_take_the_bound_and_a_seed_fixes_its_bits(tallybn, write):
    network = "".join(f"[h{i}]" for i in range(9))
    network += "".join(f"[q{i}|h{i}:h{i + 1}:h0]" for i in range(1, 8)) + "[q0|h0]"
    hidden = [word for i in range(9) for word in ("--hidden", f"h{i}")]
    command = "fit", write("t.csv", planted(60)), "--network", network, *hidden, "--epochs", 3
    first = tallybn(*command)
    assert "512 configurations, too many for exact EM" in first.stderr
    assert first.stdout == tallybn(*command, "--kernel-shape", "gpu").stdout
    other = tallybn(*command, "--seed", 1)
    assert json.loads(first.stdout)["nodes"] != json.loads(other.stdout)["nodes"]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ((), 1, 'no column "kind"'),
        (("--hidden", "sort"), 1, "no node is named 'sort'"),
        (("--hidden", "kind=0"), 2, "at least 1 state"),
        (("--hidden", "kind=many"), 2, "many"),
        (("--hidden", "kind=5000"), 1, "at most 4096 states"),
        (("--hidden", "kind", "--alpha", 1), 2, "alpha must be from 0 to below 1"),
        (("--hidden", "kind", "--samples", 1), 2, "from 2 to 1024"),
        (("--hidden", "kind", "--batch", 0), 2, "at least 1 row"),
        (("--hidden", "kind", "--score", "k2"), 2, "--score does not go with hidden nodes"),
        (("--starts", 3), 2, "--starts needs --hidden or --samples"),
    ],
)
def test_mistakes_are_named(tallybn, write, flags, status, words):
    data = write("t.csv", planted(20))
    assert words in tallybn.fails("fit", data, "--network", NETWORK, *flags, status=status)


def test_rows_with_gaps_are_dropped_if_asked(tallybn, write, fit):
    text = planted(300, missing=0.1)
    whole = [line for line in text.split() if "" not in line.split(",")]
    flags = "--hidden", "kind", "--starts", 3
    write("whole.csv", "\n".join(whole))
    report, _ = fit(write("t.csv", text), *flags, "--gaps", "drop")
    assert report["rows"] == len(whole) - 1
    dropped, kept = (
        tallybn.json("evidence", "m.json", *data)["log_evidence"]
        for data in (("t.csv", "--gaps", "drop"), ("whole.csv",))
    )
    assert report["log_evidence"] == pytest.approx(kept) == dropped


def test_what_does_not_apply_is_named(tallybn, write):
    data = write("t.csv", "A,B\na,a\nb,b\na,b\n")
    fit = "fit", data, "--network=[h][A|h][B|h]", "--hidden=h", "--starts=1", "-o", "m.json"
    for flag in ("--batch=5", "--repeats=2"):
        assert "for the bound, give" in tallybn(*fit, flag).stderr
    assert "for the bound, give" in tallybn("evidence", "m.json", data, "--repeats=9").stderr
    for command in (("audit", "m.json", data), ("score", data, "--network=m.json")):
        assert 'node "h" is hidden' in tallybn(*command, status=1).stderr
