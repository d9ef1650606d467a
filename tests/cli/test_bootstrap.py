"""tallybn learn --bootstrap"""

import itertools
import json
import math
import random
import signal
import time
from collections import Counter

import pytest
from networks import load, node_of
from test_learn import arcs_of, chain_rows, csv_text

CELLS = [(0, 0), (0, 1), (1, 0), (1, 1)]


def strengths_of(result):
    return {(s["from"], s["to"]): (s["strength"], s["direction"]) for s in result["strengths"]}


@pytest.fixture
def gate(write):
    rows = [(x, y, x | y) for x, y in CELLS] * 100
    return write("gate.csv", csv_text("XYZ", rows))


@pytest.fixture
def faint(write):
    """Too few rows to be sure of any arc."""
    return write("faint.csv", csv_text("ABCDEFGH", chain_rows(8, 16)))


def test_a_copy_is_certain_and_has_no_direction(tallybn, write, tmp_path):
    draw = random.Random(1)
    rows = [(a, a, draw.randrange(2)) for a in draw.choices((0, 1), k=500)]
    data = write("t.csv", csv_text("ABC", rows))
    result = tallybn.json("learn", data, "--bootstrap", 100, "-o", "m.json")
    strengths = strengths_of(result)
    assert strengths.pop(("A", "B")) == strengths.pop(("B", "A")) == (1, 0.5)
    assert all(strength < 0.3 for strength, _ in strengths.values())
    assert (result["arcs"], result["replicates"], result["rows"]) == ([["A", "B"]], 100, 500)

    model = json.loads((tmp_path / "m.json").read_text())
    assert load(tallybn, "m.json") == model
    refitted = json.loads(tallybn("fit", data, "--network", "m.json").stdout)
    assert result["score"] == model["score"] == refitted["score"]
    node = node_of(model, "B")
    assert (node.pop("strengths"), node.pop("directions")) == ([1], [0.5])
    assert node == node_of(refitted, "B")
    text = tallybn("learn", data, "--bootstrap", 100).stdout
    assert text.startswith("A -> B  strength 1.000, direction 0.500  (reversible)\n")


def chance_of_an_arc(counts, weights):
    """Sums over every resample the chance that BIC joins two binary columns."""
    n = sum(counts)
    totals = [sum(c * w**power for c, w in zip(counts, weights)) for power in (1, 2)]
    size = totals[0] ** 2 / totals[1]
    chance = 0
    for drawn in itertools.combinations_with_replacement(range(4), n):
        times = Counter(drawn)
        scale = size / sum(weights[i] for i in drawn)
        cells = [scale * weights[i] * times[i] for i in range(4)]
        gain = sum(
            c * math.log(c * size / ((c + cells[i ^ 1]) * (c + cells[i ^ 2])))
            for i, c in enumerate(cells)
            if c
        )
        if gain > math.log(size) / 2:
            ways = ((counts[i] / n) ** k / math.factorial(k) for i, k in times.items())
            chance += math.factorial(n) * math.prod(ways)
    return chance


@pytest.mark.parametrize("kind", ["rows", "gaps", "counts", "weights"])
def test_a_strength_is_the_exact_chance_under_resampling(tallybn, kind):
    counts = [9, 3, 4, 6]
    weights = [1, 1, 1, 8] if kind == "weights" else [1] * 4
    if kind == "counts":
        rows = [(*cell, count) for cell, count in zip(CELLS, counts)]
    else:
        rows = [(*cell, w) for cell, count, w in zip(CELLS, counts, weights) for _ in range(count)]
    rows += [("?", 0, 1)] * (9 if kind == "gaps" else 0)
    flag = f"--{kind}" if kind in ("counts", "weights") else "--drop"
    arguments = ["-", flag, "n", "--search", "hc", "--bootstrap", 1500]
    result = tallybn.json("learn", *arguments, input=csv_text("ABn", rows))
    chance = chance_of_an_arc(counts, weights)
    error = math.sqrt(chance * (1 - chance) / 1500)
    assert 0.1 < chance < 0.9
    assert strengths_of(result)["A", "B"][0] == pytest.approx(chance, abs=3.5 * error)


def test_billions_of_counted_rows_are_resampled_at_once(tallybn):
    """With no dependence, G2 is chi-square on one degree, which passes 2 with chance erfc(1)."""
    text = csv_text("ABn", [(*cell, 10**9) for cell in CELLS])
    flags = ["--counts=n", "--score=aic", "--search=hc", "--bootstrap=600"]
    strength, _ = strengths_of(tallybn.json("learn", "-", *flags, input=text))["A", "B"]
    assert strength == pytest.approx(math.erfc(1), abs=0.05)


def test_directions_are_those_of_the_equivalence_class(tallybn, gate, write):
    result = tallybn.json("learn", gate, "--bootstrap", 30)
    assert arcs_of(result) == {("X", "Z"), ("Y", "Z")}
    assert strengths_of(result)["X", "Z"][1] > 0.9

    # The middle of the chain A - C - B is last by name, and must not become a collider.
    chain = write("chain.csv", csv_text("ACB", chain_rows(3)))
    result = tallybn.json("learn", chain, "--bootstrap", 30)
    assert len(result["arcs"]) == 2
    assert result["reversible"] == result["arcs"]
    assert strengths_of(result)["A", "C"] == (1, pytest.approx(0.5, abs=0.1))


def test_a_forbidden_arc_never_appears(tallybn, gate):
    flags = ["--forbid", "X->Z", "--start", "[Z][Y][X|Z]", "--bootstrap", 30]
    result = tallybn.json("learn", gate, *flags)
    assert strengths_of(result)["X", "Z"] == (1, 0)
    assert ("Z", "X") in arcs_of(result)
    assert "'X' -> 'Z'" in tallybn.fails("learn", gate, *flags, "--require", "X->Z")


def test_the_average_keeps_the_knowledge_at_any_threshold(tallybn, faint):
    flags = ["--require", "H->A", "--tier", "E,F", "--tier", "C,D", "--max-parents", 2]
    flags += ["--search", "hc", "--bootstrap", 60]
    result = tallybn.json("learn", faint, *flags, "--threshold", 0)
    arcs = arcs_of(result)
    assert strengths_of(result)["H", "A"] == (1, 1)
    assert ("H", "A") in arcs
    assert not arcs & set(itertools.product("CD", "EF"))
    assert max(Counter(to for _, to in arcs).values()) == 2
    result = tallybn.json("learn", faint, *flags, "--arc-penalty", 100)
    assert set(strengths_of(result)) == {("H", "A"), ("A", "H")}


def test_interventions_give_the_direction(tallybn):
    seen = [(b, b, "none") for b in (0, 1)] * 50
    text = csv_text(["A", "B", "set"], seen + [(a, b, "A") for a, b in CELLS] * 25)
    result = tallybn.json("learn", "-", "--interventions=set", "--bootstrap=20", input=text)
    assert strengths_of(result)["B", "A"] == (1, 1)
    assert (result["arcs"], result["reversible"]) == ([["B", "A"]], [])


def test_the_threshold_minimises_the_distance_from_an_ideal_split(tallybn, faint):
    result = tallybn.json("learn", faint, "--search", "hc", "--bootstrap", 51)
    found = {pair: strength for pair, (strength, _) in strengths_of(result).items()}
    values = sorted(found.get(pair, 0) for pair in itertools.combinations("ABCDEFGH", 2))
    below = [sum(value <= (step + 0.5) / 51 for value in values) for step in range(51)]
    level = min(range(len(values) + 1), key=lambda t: sum(abs(count - t) for count in below))
    assert result["threshold"] == values[level - 1] > 0
    strong = {frozenset(pair) for pair in found if found[pair] > result["threshold"]}
    assert set(map(frozenset, result["arcs"])) == strong


def test_the_seed_alone_fixes_the_strengths(tallybn):
    def learn(order, *flags):
        rows = [[row[i] for i in order] for row in chain_rows(5, 16)]
        text = csv_text(["ABCDE"[i] for i in order], rows)
        result = tallybn.json("learn", "-", "--bootstrap", 20, *flags, input=text)
        return strengths_of(result), arcs_of(result)

    assert learn(range(5)) == learn([3, 1, 4, 0, 2]) != learn(range(5), "--seed", 1)


def test_a_time_limit_keeps_the_finished_replicates(tallybn, faint):
    flags = ["--search", "hc", "--bootstrap"]
    result = tallybn.json("learn", faint, *flags, 10**9, "--time-limit", 1)
    assert result["stopped"] == "time limit"
    whole = tallybn.json("learn", faint, *flags, result["replicates"])
    assert (result["strengths"], result["arcs"]) == (whole["strengths"], whole["arcs"])

    flags = ["--search", "tabu", "--effort", 1e6, "--bootstrap", 5, "--time-limit", 0.3]
    result = tallybn.json("learn", faint, *flags, "-o", "m.json")
    assert (result["replicates"], result["strengths"], result["stopped"]) == (0, [], "time limit")


def test_ctrl_c_keeps_the_finished_replicates(tallybn, faint):
    started = time.monotonic()
    tallybn("learn", faint, "--search=hc", "--bootstrap=2")
    flags = ["--search=hc", "--bootstrap=1000000000", "--json", "-o", "m.json"]
    with tallybn.start("learn", faint, *flags) as process:
        time.sleep(0.5 + 3 * (time.monotonic() - started))
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    result = json.loads(stdout)
    assert (process.returncode, result["stopped"]) == (130, "interrupted")
    assert result["strengths"]
    assert f"after {result['replicates']} of".encode() in stderr
    assert load(tallybn, "m.json")["settings"]["replicates"] == str(result["replicates"])


@pytest.mark.parametrize(
    "flags",
    [
        "--bootstrap=0",
        "--threshold=.5",
        "--bootstrap=2 --threshold=2",
        "--bootstrap=2 --threshold=-1",
    ],
)
def test_bad_usage(tallybn, flags):
    word = flags.split("--")[-1].split("=")[0]
    assert word in tallybn.fails("learn", "absent.csv", *flags.split(), status=2)
