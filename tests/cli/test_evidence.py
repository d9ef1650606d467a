"""tallybn evidence, against sums over every completion."""

import itertools
import json
import math
import random

import pytest
from networks import joint, random_model

DIAMOND = """network p {}
variable A { type discrete [ 2 ] { 0, 1 }; }
variable B { type discrete [ 2 ] { 0, 1 }; }
variable C { type discrete [ 2 ] { 0, 1 }; }
variable D { type discrete [ 2 ] { 0, 1 }; }
probability ( A ) { table 0.7, 0.3; }
probability ( B | A ) { (0) 0.8, 0.2; (1) 0.1, 0.9; }
probability ( C | A ) { (0) 0.6, 0.4; (1) 0.3, 0.7; }
probability ( D | B, C ) { (0, 0) 0.9, 0.1; (0, 1) 0.4, 0.6; (1, 0) 0.5, 0.5; (1, 1) 0.05, 0.95; }
"""
EXACT = -0.968242138
STATES = {name: [f"{name}{i}" for i in range(2 + n % 3)] for n, name in enumerate("abcdef")}


@pytest.fixture
def diamond(tallybn, write):
    files = write("p.bif", DIAMOND), write("cd.csv", "C,D\n1,1\n")
    return lambda *flags: tallybn.json("evidence", *files, *flags)


def test_the_exact_worked_value_needs_no_device(diamond):
    report = diamond()
    assert report["log_evidence"] == pytest.approx(EXACT, abs=1e-9)
    assert (report["exact"], report["standard_error"], report["device"]) == (True, 0, None)


def test_the_worked_bounds_and_their_order(diamond):
    worked = {
        0: [-1.070823364, -1.024394385, -0.979743922, -0.969385737],
        0.5: [-1.070823364, -1.046987446, -1.026141155, -1.021306549],
        1: [-1.070823364] * 4,
    }
    found = {}
    for alpha, values in worked.items():
        for samples, value in zip((1, 2, 10, 100), values):
            report = diamond("--alpha", alpha, "--samples", samples, "--repeats", 10**6 // samples)
            assert not report["exact"]
            assert 3e-4 < report["standard_error"] < 6e-4
            assert report["log_evidence"] == pytest.approx(value, abs=4 * report["standard_error"])
            found[alpha, samples] = report["log_evidence"]
    assert all(found[0, k] > found[0.5, k] > found[1, k] for k in (2, 10, 100))
    assert all(found[a, 1] < found[a, 2] < found[a, 10] < found[a, 100] for a in (0, 0.5))
    assert found[0, 100] < EXACT + 2e-3


def test_a_refitted_q_tightens_the_bound(diamond):
    flags = "--alpha", 0.5, "--samples", 1, "--repeats", 20000
    assert diamond(*flags)["log_evidence"] < -1.05
    refitted = diamond("--samples", 3000, "--repeats", 20, "--refits", 10)
    assert refitted["log_evidence"] == pytest.approx(EXACT, abs=4 * refitted["standard_error"])


def table_with_gaps(seed, count):
    draw = random.Random(seed)
    names = list(STATES)[1:]
    rows = [
        {name: draw.choice(STATES[name]) for name in names if draw.random() < 0.7}
        for _ in range(count)
    ]
    lines = [
        ",".join(row.get(name, "") for name in names) + f",{1 + i % 3}"
        for i, row in enumerate(rows)
    ]
    return rows, "\n".join([",".join(names) + ",n", *lines]) + "\n"


@pytest.mark.parametrize("seed", [1, 2])
def test_each_row_with_gaps_and_a_hidden_node(tallybn, write, seed):
    model = random_model(STATES, seed)
    rows, text = table_with_gaps(seed, 40)
    cells = list(joint(model))
    expected = [
        math.log(sum(p for full, p in cells if row.items() <= full.items())) for row in rows
    ]
    total = sum(value * (1 + i % 3) for i, value in enumerate(expected))
    command = "evidence", write("m.json", json.dumps(model)), write("t.csv", text), "--counts", "n"
    report = tallybn.json(*command, "--each")
    assert report["row_log_evidence"] == pytest.approx(expected, abs=1e-12)
    assert report["log_evidence"] == pytest.approx(total)
    assert report["weight"] == 79
    printed = tallybn(*command, "--each").stdout.split()
    assert [float(line) for line in printed[1:]] == pytest.approx(expected, abs=1e-9)

    bound = tallybn.json(*command, "--samples", 20000, "--repeats", 10)
    assert 0 < bound["standard_error"] < 1
    assert bound["log_evidence"] == pytest.approx(total, abs=4 * bound["standard_error"])

    result = tallybn(*command, "--memory", 0, "--json")
    assert "so they got a lower bound from 1000 samples" in result.stderr
    fallback = json.loads(result.stdout)
    assert not fallback["exact"]
    assert total - 20 < fallback["log_evidence"] < total + 4 * fallback["standard_error"]


def test_a_seed_fixes_the_bits_in_both_shapes(diamond):
    def bound(*flags):
        report = diamond("--samples", 1500, "--alpha", 0.3, "--refits", 2, *flags)
        return report["log_evidence"], report["standard_error"]

    assert bound("--kernel-shape", "cpu") == bound("--kernel-shape", "gpu") != bound("--seed", 2)


def test_impossible_rows_are_named(tallybn, write):
    model = write("p.bif", DIAMOND.replace("0.6, 0.4", "1, 0").replace("0.3, 0.7", "1, 0"))
    data = write("t.csv", "C,D\n1,1\n0,1\n")
    for flags in (), ("--samples", 10):
        result = tallybn("evidence", model, data, "--json", "--each", *flags)
        report = json.loads(result.stdout)
        assert "probability 0 for 1 of 2 rows" in result.stderr
        assert (report["log_evidence"], report["impossible"]) == (None, 1)
        assert report["row_log_evidence"][0] is None and report["row_log_evidence"][1] < 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--alpha", 1.5), "alpha must be from 0 to 1"),
        (("--samples", 0), "at least 1"),
        (("--repeats", 0), "at least 1"),
        (("--samples", 10**6, "--repeats", 10**4), "at most 10^9"),
    ],
)
def test_bad_flags_show_before_any_file_is_read(tallybn, flags, words):
    assert words in tallybn.fails("evidence", "none.bif", "none.csv", *flags, status=2)


def test_a_bare_network_is_refused(tallybn, write):
    assert "no probabilities" in tallybn.fails("evidence", "[C][D]", write("t.csv", "C,D\n1,1\n"))


# ---- Dynamic models ----


def panel(seed, subjects, steps):
    """x follows its past and a subject's g, and y follows x now and two steps before."""
    draw = random.Random(seed)
    rows = []
    for subject in range(subjects):
        g, xs = draw.randrange(2), [draw.randrange(2), draw.randrange(2)]
        for step in range(steps):
            xs.append(xs[-1] if draw.random() < 0.6 + 0.35 * g else draw.randrange(2))
            y = xs[-1] + xs[-3] if draw.random() < 0.8 else draw.randrange(3)
            rows.append([f"s{subject}", step, g, xs[-1], y])
    return rows


def text_of(names, rows):
    return "\n".join(",".join(map(str, row)) for row in [names, *rows]) + "\n"


def test_sequences_match_their_unrolled_network(tallybn, write):
    names = ["id", "t", "g", "x", "y"]
    train = write("train.csv", text_of(names, panel(1, 300, 8)))
    tallybn("learn", train, "--id", "id", "--time", "t", "--lags", 2, "-o", "m.json")
    tallybn("convert", "m.json", "flat.json", "--slices", 8)
    draw = random.Random(2)
    rows = [row for row in panel(3, 12, 8) if row[1] in (0, 7) or draw.random() < 0.85]
    for row in rows:
        hide = [row[0] in ("s1", "s2") or row[1] < 3, draw.random() < 0.2, draw.random() < 0.2]
        row[2:] = ["" if hidden else cell for hidden, cell in zip(hide, row[2:])]
    flat = {}
    for subject, step, g, x, y in rows:
        cells = flat.setdefault(subject, {})
        cells |= {f"x[{step + 1}]": x, f"y[{step + 1}]": y} | ({"g": g} if g != "" else {})
    columns = ["g"] + [f"{v}[{t}]" for v, t in itertools.product("xy", range(1, 9))]
    wide = text_of(columns, [[cells.get(name, "") for name in columns] for cells in flat.values()])
    expected = tallybn.json("evidence", "flat.json", write("wide.csv", wide), "--each")

    draw.shuffle(rows)
    command = "evidence", "m.json", write("long.csv", text_of(names, rows))
    report = tallybn.json(*command, "--each")
    sums = dict.fromkeys(flat, 0)
    for row, value in zip(rows, report["row_log_evidence"]):
        sums[row[0]] += value
    assert report["exact"]
    assert list(sums.values()) == pytest.approx(expected["row_log_evidence"], abs=1e-10)
    bound = tallybn.json(*command, "--samples", 2000, "--repeats", 10)
    assert 0 < bound["standard_error"] < 0.2
    assert bound["log_evidence"] == pytest.approx(
        expected["log_evidence"], abs=4 * bound["standard_error"]
    )


def test_a_long_series_with_gaps_matches_the_forward_algorithm(tallybn, write):
    draw = random.Random(4)
    states = [0]
    while len(states) < 3000:
        states.append(states[-1] if draw.random() < 0.8 else draw.randrange(3))
    whole = write("whole.csv", text_of(["t", "x"], enumerate(states)))
    tallybn("learn", whole, "--time", "t", "-o", "m.json")
    tallybn("convert", "m.json", "flat.json", "--slices", 2)
    first, later = json.loads((whole.parent / "flat.json").read_text())["nodes"]
    moves = [row["p"] for row in later["rows"]]
    seen = [state if draw.random() < 0.7 else "" for state in states]
    seen[1000:1000] = [""] * 40000  # more linked cells than a greedy order takes
    chances, expected = first["rows"][0]["p"], 0
    for state in seen:
        if state != "":
            expected += math.log(chances[state])
            chances = [k == state for k in range(3)]
        chances = [sum(chances[j] * moves[j][k] for j in range(3)) for k in range(3)]
    report = tallybn.json("evidence", "m.json", write("t.csv", text_of("tx", enumerate(seen))))
    assert report["exact"]
    assert report["log_evidence"] == pytest.approx(expected, abs=1e-8)


def test_a_node_with_memory_scores_as_its_forecasts_do(tallybn, write):
    """Each step copies one of the 8th to the 12th before it."""
    draw = random.Random(5)
    states = [draw.randrange(3) for _ in range(12)]
    while len(states) < 4000:
        states.append(states[-draw.randint(8, 12)] if draw.random() < 0.9 else draw.randrange(3))
    train = write("train.csv", text_of("tx", enumerate(states)))
    tallybn("learn", train, "--time", "t", "-o", "table.json")
    tallybn("learn", train, "--time", "t", "--memory", "-o", "m.json")
    report = tallybn.json("evidence", "m.json", train, "--each")
    assert (
        report["log_evidence"] > tallybn.json("evidence", "table.json", train)["log_evidence"] + 50
    )
    for step in 3, 3000:
        past = write("past.csv", text_of("tx", enumerate(states[:step])))
        chances = tallybn.json("forecast", "m.json", past, "--steps", 1)["forecasts"][0]["p"]
        assert report["row_log_evidence"][step] == pytest.approx(math.log(chances[states[step]]))

    states[3990] = ""
    gapped = write("gapped.csv", text_of("tx", enumerate(states)))
    result = tallybn("evidence", "m.json", gapped, "--each")
    values = [float(line) for line in result.stdout.split()[1:]]
    assert values[:3990] == pytest.approx(report["row_log_evidence"][:3990])
    assert values[3990:3999] == [0] * 9 and values[3999] < 0
