"""Learning and fitting with missing cells. The oracle sums over each row's completions."""

import collections
import gzip
import json
import math
import random

import pytest
from networks import distribution, joint, load, node_of, rows_of


def text_of(names, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])


def hide(rows, draw, chance):
    """chance(row, column) is that of a gap."""
    return [
        ["?" if draw.random() < chance(row, column) else cell for column, cell in enumerate(row)]
        for row in rows
    ]


def flip(draw, bit, chance):
    return bit ^ (draw.random() < chance)


def chain(draw, count, noise=0.15):
    """A -> B -> C."""
    rows = []
    for _ in range(count):
        a = draw.randrange(2)
        b = flip(draw, a, noise)
        rows.append([a, b, flip(draw, b, noise)])
    return rows


def skeleton(result):
    return {"".join(sorted(arc)) for arc in result["arcs"]}


def likelihood(model, names, rows):
    cells = list(joint(model))
    total = 0
    for row, count in collections.Counter(map(tuple, rows)).items():
        seen = {name: str(cell) for name, cell in zip(names, row) if cell != "?"}
        total += count * math.log(sum(p for full, p in cells if seen.items() <= full.items()))
    return total


def pair_gain(rows, x, y):
    """What an arc between two binary columns earns under BIC on the rows that have both."""
    pairs = [(row[x], row[y]) for row in rows if "?" not in (row[x], row[y])]
    xs, ys = (collections.Counter(side) for side in zip(*pairs))
    gain = sum(
        n * math.log(n * len(pairs) / (xs[a] * ys[b]))
        for (a, b), n in collections.Counter(pairs).items()
    )
    return gain - math.log(len(rows)) / 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "chance",
    [
        lambda row, column: 0.2 * (column == 0),
        lambda row, column: 0.9 * (column == 0),
        lambda row, column: 0.45,
        lambda row, column: (0.95 if row[1] else 0.05) * (column == 0),
    ],
    ids=["a fifth", "nearly all", "everywhere", "at random"],
)
def test_gaps_give_independent_coins_no_arcs(tallybn, seed, chance):
    draw = random.Random(seed)
    rows = hide([[draw.randrange(2) for _ in "ABC"] for _ in range(1000)], draw, chance)
    assert max(pair_gain(rows, x, y) for x, y in [(0, 1), (0, 2), (1, 2)]) < 0
    # Nor can the completions keep arcs that the search starts with.
    start = ["--start=[A][B|A][C|A:B]"] if seed % 2 else []
    result = tallybn.json("learn", "-", "--keep=A", *start, input=text_of("ABC", rows))
    assert (result["arcs"], result["rows"]) == ([], 1000)


def test_half_a_column_is_missing(tallybn):
    text = text_of("XY", zip("0011????", "01010101"))
    model = json.loads(tallybn("learn", "-", "--format=json", input=text).stdout)
    assert [node["parents"] for node in model["nodes"]] == [[], []]
    assert node_of(model, "X")["states"] == ["0", "1"]


@pytest.mark.parametrize("score", ["bic", "bdeu", "fnml", "mit"])
def test_a_gappy_link_is_not_bridged(tallybn, score):
    draw = random.Random(1)
    rows = hide(chain(draw, 2000), draw, lambda row, column: 0.45 if column == 1 else 0.1)
    result = tallybn.json("learn", "-", "--score", score, input=text_of("ABC", rows))
    assert skeleton(result) == {"AB", "BC"}


def test_a_weak_arc_is_found_through_the_gaps(tallybn):
    seen = [[0, 0]] * 140 + [[0, 1]] * 110 + [[1, 0]] * 110 + [[1, 1]] * 140
    rows = seen + [["?", 0], ["?", 1]] * 150
    assert 0 < pair_gain(rows, 0, 1) < 0.5
    assert skeleton(tallybn.json("learn", "-", input=text_of("AB", rows))) == {"AB"}


def test_a_column_missing_at_random_is_fitted_without_bias(tallybn, write):
    """With A always seen, the likeliest tables have a closed form."""
    rows = [[0, 0]] * 320 + [[0, 1]] * 80 + [[1, 0]] * 10 + [[1, 1]] * 40 + [[1, "?"]] * 550
    command = ["fit", write("t.csv", text_of("AB", rows)), "--network=[B][A|B]", "--estimator=mle"]

    def share_of_b(*flags):
        return distribution(node_of(json.loads(tallybn(*command, *flags).stdout), "B"), [])[1]

    assert share_of_b() == pytest.approx(0.4 * 0.2 + 0.6 * 0.8, abs=1e-3)
    assert share_of_b("--gaps=drop") == pytest.approx(120 / 450)


def test_scores_and_gains_are_those_of_the_observed_cells(tallybn, write):
    draw = random.Random(2)
    rows = hide(chain(draw, 600), draw, lambda row, column: 0.3)
    data = write("t.csv", text_of("ABC", rows))
    learned = tallybn.json("learn", data, "--estimator=mle", "-o", "m.json")
    observed = likelihood(load(tallybn, "m.json"), "ABC", rows)
    assert learned["score"] == pytest.approx(observed - 5 * math.log(600) / 2, abs=0.05)
    scored = tallybn.json("score", data, "--network=m.json")
    assert scored["sum"] == pytest.approx(learned["score"], abs=0.01)

    whole, lesser = (
        tallybn.json("score", data, "--network", graph)["sum"]
        for graph in ["[A][B|A][C|B]", "[A][B|A][C]"]
    )
    arc = tallybn.json("audit", "[A][B|A][C|B]", data)["arcs"][1]
    assert arc["gain"] == pytest.approx(whole - lesser, rel=0.02)
    assert 600 * arc["cmi"] == pytest.approx(arc["gain"] + math.log(600) / 2)

    free = tallybn.json("score", data, "--network=[A][B][C]", "--score=loglik")["sum"]
    statistic = tallybn.json("score", data, "--network=m.json", "--score=mit")["sum"]
    assert statistic == pytest.approx(2 * (observed - free) - 2 * 10.827566, abs=0.1)


def test_counts_are_repeated_rows(tallybn, write):
    draw = random.Random(3)
    rows = hide(chain(draw, 3000), draw, lambda row, column: 0.3)
    counted = collections.Counter(map(tuple, rows)).items()
    plain = tallybn.json("learn", write("t.csv", text_of("ABC", rows)))
    merged = write("n.csv", text_of("ABCn", [(*row, n) for row, n in counted]))
    result = tallybn.json("learn", merged, "--counts=n")
    assert skeleton(result) == skeleton(plain) == {"AB", "BC"}
    assert result["score"] == pytest.approx(plain["score"], abs=0.01)


def test_the_order_of_the_columns_changes_nothing(tallybn):
    draw = random.Random(4)
    rows = hide(chain(draw, 500), draw, lambda row, column: 0.3)
    first = tallybn.json("learn", "-", input=text_of("ABC", rows))
    turned = text_of("CBA", [row[::-1] for row in rows])
    second = tallybn.json("learn", "-", input=turned)
    assert (sorted(first["arcs"]), first["score"]) == (sorted(second["arcs"]), second["score"])


def test_knowledge_and_interventions_hold(tallybn, write):
    draw = random.Random(5)
    rows = [[*row, "none"] for row in chain(draw, 800)]
    for _ in range(800):
        b = draw.randrange(2)
        rows.append([draw.randrange(2), b, flip(draw, b, 0.15), "B"])
    rows = hide(rows, draw, lambda row, column: 0.3 * (column in (0, 2)))
    data = write("t.csv", text_of(["A", "B", "C", "set"], rows))
    result = tallybn.json("learn", data, "--interventions=set", "-o", "m.json")
    assert sorted(result["arcs"]) == [["A", "B"], ["B", "C"]]
    table = node_of(load(tallybn, "m.json"), "B")
    assert distribution(table, ["0"])[0] == pytest.approx(0.85, abs=0.05)
    known = tallybn.json("learn", data, "--interventions=set", "--require=A->C")
    assert ["A", "C"] in known["arcs"]


def test_the_bootstrap_needs_no_complete_row(tallybn):
    draw = random.Random(6)
    rows = [[a, b, draw.randrange(2)] for a, b, _ in chain(draw, 600)]
    for number, row in enumerate(rows):
        row[number % 3] = "?"
    result = tallybn.json("learn", "-", "--bootstrap=20", input=text_of("ABC", rows))
    assert skeleton(result) == {"AB"}
    assert {pair["strength"] for pair in result["strengths"] if pair["strength"] > 0.4} == {1}


def test_scores_are_ranked_on_the_observed_cells(tallybn, write):
    draw = random.Random(7)
    rows = hide(chain(draw, 900), draw, lambda row, column: 0.3)
    data = write("t.csv", text_of("ABC", rows))
    result = tallybn.json("rank-scores", data, "--scores=bic", "--folds=3")
    tallybn("learn", data, "-o", "m.json")
    trained = -likelihood(load(tallybn, "m.json"), "ABC", rows) / 900
    assert result["rows"] == 900
    assert trained < result["ranking"][0]["log_loss"] < trained + 0.02


def test_a_gap_in_the_past_gives_its_neighbour_no_arc(tallybn, write):
    """Y copies X, so Y[t-1] tells of a missing X[t-1]; but it is no cause of X."""
    draw = random.Random(8)
    rows, x = [], 0
    for t in range(3000):
        x = flip(draw, x, 0.1)
        rows.append([t, x, flip(draw, x, 0.1)])
    rows = hide(rows, draw, lambda row, column: [0, 0.4, 0.1][column])
    data = write("t.csv", text_of("tXY", rows))
    result = tallybn.json("learn", data, "--time=t", "-o", "m.json")
    assert (sorted(result["arcs"]), result["rows"]) == ([["X", "Y"], ["X[t-1]", "X"]], 2999)
    table = node_of(load(tallybn, "m.json"), "X")
    assert distribution(table, ["0"])[0] == pytest.approx(0.9, abs=0.02)
    again = tallybn.json("fit", data, "--network=m.json")
    assert again["score"] == pytest.approx(result["score"], abs=1)


def test_a_gap_can_be_a_state(tallybn, write):
    rows = [[x + 0.5, "yes"] for x in range(40)] + [["", "no"]] * 60
    data = write("t.csv", text_of(["pay", "works"], rows))
    assert len(tallybn.json("learn", data, "--gaps=state", "--bins=2", "-o", "m.json")["arcs"]) == 1
    assert node_of(load(tallybn, "m.json"), "pay")["states"][2] == "(missing)"
    result = tallybn("predict", "m.json", "-", "--target=works", input="pay\nNA\n1e300\n")
    assert [row[0] for row in rows_of(result.stdout)[1:]] == ["no", "yes"]
    assert (
        "em" not in json.loads(tallybn("fit", data, "--network=m.json").stdout)["settings"].values()
    )
    counted = tallybn("count", "-", "A", "--gaps=state", input="A\nx\nNA\nNA\n")
    assert counted.stdout == "A\tcount\nx\t1\n(missing)\t2\n"


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("learn", 4),
        ("learn --gaps=drop", 2),
        ("score --network=[A][B][C]", 4),
        ("score --all=1", 2),
        ("parent-sets --max-parents=1", 2),
        ("info A B --gaps=drop", 3),
        ("count A", 3),
    ],
)
def test_each_command_says_which_rows_it_used(tallybn, command, rows):
    name, *rest = command.split()
    result = tallybn(name, "-", *rest, "--json", input="A,B,C\nx,u,p\ny,v,q\n?,u,p\nx,v,?\n")
    assert json.loads(result.stdout)["rows"] == rows
    assert ("all 4 rows" if rows == 4 else f"the {rows} complete rows of 4") in result.stderr


@pytest.mark.parametrize("command", ["score --all=1", "parent-sets --max-parents=1"])
def test_families_are_not_scored_on_a_sliver_of_the_rows_unasked(tallybn, command):
    name, flag = command.split()
    text = "A,B,C\nx,u,p\ny,v,q\n?,u,p\nx,v,?\ny,u,?\n"
    message = tallybn.fails(name, "-", flag, input=text)
    assert '3 of 5 rows have a missing cell, most often in "C" (2)' in message
    assert tallybn.json(name, "-", flag, "--gaps=drop", input=text)["rows"] == 2
    assert tallybn.json(name, "-", flag, "--drop=C", input=text)["rows"] == 4


def test_an_empty_column_that_is_kept_is_named(tallybn):
    assert '"B"' in tallybn.fails("learn", "-", "--keep=B", input="A,B\nx,\ny,\nx,\n")


def test_a_time_limit_leaves_a_graph(tallybn):
    draw = random.Random(9)
    rows = hide(chain(draw, 500), draw, lambda row, column: 0.3)
    result = tallybn.json("learn", "-", "--time-limit=1e-6", input=text_of("ABC", rows))
    assert (result["stopped"], result["rows"]) == ("time limit", 500)


def test_the_child_network_is_recovered(tallybn, shared, write):
    tallybn("learn", shared / "data/tables/child_missing.csv.gz", "-o", "m.json")
    truth = gzip.decompress((shared / "data/networks/child.bif.gz").read_bytes())
    path = write("child.bif", truth.replace(b"LVHreport", b"LVHReport"))
    assert tallybn.json("compare", path, "m.json")["shd"] == 0


@pytest.mark.parametrize(
    ("name", "count", "share"), [("insurance", 3000, 0.3), ("alarm", 5000, 0.4)]
)
def test_many_gaps_do_not_trap_the_search(tallybn, shared, write, name, count, share):
    """On the cells that are left, the result should match the graph of the whole table."""
    text = gzip.decompress((shared / f"data/tables/{name}.csv.gz").read_bytes()).decode()
    names, *rows = rows_of(text)[: count + 1]
    tallybn("learn", write("whole.csv", text_of(names, rows)), "-o", "whole.json")
    data = write("t.csv", text_of(names, hide(rows, random.Random(1), lambda row, column: share)))
    rival = tallybn.json("score", data, "--network=whole.json")["sum"]
    assert tallybn.json("learn", data)["score"] > rival
