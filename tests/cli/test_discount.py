"""Discounted counts, against running predictions that are worked out here."""

import collections
import itertools
import json
import math
import random
import re

import pytest


def drifting_chain(seed, period, steps=20000):
    """Three states, and a table that is redrawn every `period` steps. Also gives the true loss."""
    draw, states, loss = random.Random(seed), [0], 0
    for step in range(steps):
        if step % period == 0:
            table = [[draw.expovariate(1) for _ in range(3)] for _ in range(3)]
        row = table[states[-1]]
        states += draw.choices(range(3), row)
        loss -= math.log(row[states[-1]] / sum(row)) / steps
    return states, loss


def running_loss(times, discount, states=3):
    """`times` has a list of (parents, child, weight) for each step of the clock."""
    counts = collections.defaultdict(lambda: [0.0] * states)
    loss = total = 0
    for events in times:
        for row in counts.values():
            row[:] = [discount * count for count in row]
        for given, state, weight in events:
            row = counts[given]
            loss -= weight * math.log((row[state] + 1 / states) / (sum(row) + 1))
            total += weight
        for given, state, weight in events:
            counts[given][state] += weight
    return loss / total


def series(states):
    return "t,X\n" + "".join(f"{t},{'abc'[state]}\n" for t, state in enumerate(states))


def losses_in(notice):
    return [float(x) for x in re.search(r"from ([\d.]+) to ([\d.]+)", notice).groups()]


@pytest.mark.parametrize("seed", [11, 103])
def test_a_drifting_chain_gets_a_discount(tallybn, write, seed):
    states, truth = drifting_chain(seed, 1000)
    write("d.csv", series(states))
    result = tallybn("learn", "d.csv", "--time", "t", "--discount", "auto", "--json")
    discount = json.loads(result.stdout)["discount"]
    assert 0.95 <= discount <= 0.995
    assert json.loads(result.stdout)["arcs"] == [["X[t-1]", "X"]]
    times = [[(a, b, 1)] for a, b in itertools.pairwise(states)]
    plain, best = running_loss(times, 1), running_loss(times, discount)
    assert losses_in(result.stderr) == pytest.approx([plain, best], abs=1e-4)
    assert best - truth < 0.045
    assert plain - truth > 0.2


@pytest.mark.parametrize("seed", [21, 22, 23])
def test_a_steady_chain_gets_none(tallybn, write, seed):
    write("d.csv", series(drifting_chain(seed, 10**9)[0]))
    command = ["learn", "d.csv", "--time", "t", "--format", "json"]
    result = tallybn(*command, "--discount", "auto")
    assert "no discount" in result.stderr
    assert result.stdout == tallybn(*command).stdout


def test_an_arc_whose_effect_cancels_over_time_is_found(tallybn, write):
    draw, x, lines = random.Random(1), 0, ["t,X,Y"]
    for t in range(4000):
        y = x ^ (t // 500 % 2) ^ (draw.random() < 0.1)
        x = draw.randrange(2)
        lines.append(f"{t},{x},{int(y)}")
    write("d.csv", "\n".join(lines))
    assert tallybn.json("learn", "d.csv", "--time", "t")["arcs"] == []
    result = tallybn.json("learn", "d.csv", "--time", "t", "--discount", "auto")
    assert result["discount"] < 1
    assert result["arcs"] == [["X[t-1]", "Y"]]


def test_the_searches_share_their_notices_and_choose_lags(tallybn, write):
    lines = series(drifting_chain(11, 500, 3000)[0]).splitlines()
    lines[50] = "49,"
    write("d.csv", "\n".join(lines))
    result = tallybn("learn", "d.csv", "--time=t", "--discount=auto", "--max-lags=2", "--json")
    found = json.loads(result.stdout)
    assert result.stderr.count("by EM") == 1
    assert found["discount"] < 1
    assert len(found["lag_scores"]) == 2


def test_the_latest_steps_may_have_no_complete_row(tallybn, write):
    states = drifting_chain(11, 500, 3000)[0]
    write("d.csv", series(states) + "".join(f"{len(states) + t},\n" for t in range(100)))
    found = tallybn.json("learn", "d.csv", "--time=t", "--discount=auto", "--gaps=drop")
    assert found["arcs"] == [["X[t-1]", "X"]]


@pytest.mark.parametrize("command", [["learn", "--interventions=set"], ["fit", "--network=m.json"]])
def test_an_experiment_is_no_drift(tallybn, write, command):
    states = drifting_chain(21, 10**9, 3000)[0]
    lines = [f"{t},0,X" if t // 300 % 2 else f"{t},{x}," for t, x in enumerate(states)]
    data = [write("d.csv", "t,X,set\n" + "\n".join(lines)), "--time=t"]
    tallybn("learn", *data, "--interventions=set", "-o", "m.json")
    assert tallybn.json(*command, *data, "--discount=auto")["discount"] == 1
    assert tallybn.json("learn", *data, "--drop=set", "--discount=auto")["discount"] < 1


@pytest.fixture
def panel(write):
    """Subjects that start at different times, with a gap, weights, and a change of regime."""
    draw, lines, times = random.Random(3), ["id,t,n,X"], [[] for _ in range(2200)]
    for subject in range(4):
        before = None
        for t in [*range(10 * subject, 300), *range(2000, 2200 - subject)]:
            weight = 1 + subject % 2
            state = (before or 0) + t // 100 if draw.random() < 0.8 else draw.randrange(3)
            lines.append(f"s{subject},{t},{weight},{'abc'[state % 3]}")
            if before is not None and t != 2000:
                times[t].append((before, state % 3, weight))
            before = state % 3
    write("d.csv", "\n".join(lines))
    write("arcs.csv", "from,to\nX[t-1],X\n")
    return times


PANEL = ["d.csv", "--id", "id", "--time", "t", "--counts", "n"]


@pytest.mark.parametrize("command", [["learn"], ["fit", "--network", "arcs.csv"]])
def test_a_transition_is_weighted_by_its_age(tallybn, panel, command):
    flags = ["--discount", 0.97, "--estimator", "mle", "--format", "json"]
    model = json.loads(tallybn(*command, *PANEL, *flags).stdout)
    counts = collections.Counter()
    for t, events in enumerate(panel):
        for given, state, weight in events:
            counts[given, state] += weight * 0.97 ** (len(panel) - 1 - t)
    assert model["settings"]["discount"] == "0.97"
    assert model["initial"]["weight"] == 6
    assert len(model["nodes"][0]["rows"]) == 3
    for given, row in enumerate(model["nodes"][0]["rows"]):
        cells = [counts[given, state] for state in range(3)]
        assert row["weight"] == pytest.approx(sum(cells))
        assert row["p"] == pytest.approx([cell / sum(cells) for cell in cells])


def test_subjects_share_a_clock(tallybn, panel):
    result = tallybn("fit", *PANEL, "--network", "arcs.csv", "--discount", "auto", "--json")
    losses = {x: running_loss(panel, x) for x in (1, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98)}
    best = min(losses, key=losses.get)
    assert json.loads(result.stdout)["discount"] == best
    assert losses_in(result.stderr) == pytest.approx([losses[1], losses[best]], abs=1e-4)


def test_a_family_with_more_cells_than_rows(tallybn, write):
    draw = random.Random(5)
    states = [0] * 11
    for t in range(2000):
        states.append((1 + t // 500 % 2) * (draw.random() < 0.1))
    write("d.csv", series(states))
    write("arcs.csv", "from,to\n" + "".join(f"X[t-{lag}],X\n" for lag in range(1, 12)))
    result = tallybn(
        "fit", "d.csv", "--time", "t", "--network", "arcs.csv", "--discount=auto", "--json"
    )
    times = [[(tuple(states[t - 11 : t]), states[t], 1)] for t in range(11, len(states))]
    loss = running_loss(times, json.loads(result.stdout)["discount"])
    assert result.stderr.endswith(f" {loss:.4f}\n")


def test_mistakes(tallybn, write):
    write("d.csv", series([0, 1, 2, 1]))
    assert "--time" in tallybn.fails("learn", "d.csv", "--discount", "auto", status=2)
    assert "--time" in tallybn.fails("fit", "d.csv", "--network", "[X]", "--discount=0.9", status=2)
    for value in ("0", "1.5", "often"):
        assert "discount" in tallybn.fails(
            "learn", "d.csv", "--time=t", "--discount", value, status=2
        )
