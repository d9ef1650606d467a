"""A model applied to rows in which experiments set some cells, against the truncated product."""

import itertools
import json
import math
import random

import pytest
from networks import distribution, random_model, rows_of

STATES = {name: [f"{name}{i}" for i in range(2 + n % 2)] for n, name in enumerate("abcde")}
MODEL = random_model(STATES, 3) | {"settings": {"interventions": "do"}}


def completions(model, known, given):
    """Each full row that agrees with `known`, with the product of the tables that were not cut.

    A cell that was set to an unknown state has even chances.
    """
    nodes = model["nodes"]
    choices = ([known[n["name"]]] if n["name"] in known else n["states"] for n in nodes)
    for states in itertools.product(*choices):
        cells = {node["name"]: state for node, state in zip(nodes, states)}
        yield (
            cells,
            math.prod(
                1 / len(node["states"])
                if node["name"] in given
                else distribution(node, [cells[p] for p in node["parents"]])[
                    node["states"].index(state)
                ]
                for node, state in zip(nodes, states)
                if node["name"] not in given & known.keys()
            ),
        )


def evidence_of(model, known, given):
    return math.log(sum(p for _, p in completions(model, known, given)))


def posterior_of(model, known, given, target):
    known = {name: state for name, state in known.items() if name != target}
    sums = {}
    for cells, p in completions(model, known, given):
        sums[cells[target]] = sums.get(cells[target], 0) + p
    return {state: p / sum(sums.values()) for state, p in sums.items()}


@pytest.fixture
def rows(write):
    """Writes m.json and t.csv, and gives each row's known cells and the nodes that were set."""
    draw = random.Random(1)
    rows = [
        (
            {name: draw.choice(states) for name, states in STATES.items() if draw.random() < 0.75},
            set(draw.sample(list(STATES), draw.randrange(3))),
        )
        for _ in range(70)
    ]
    lines = [
        [";".join(sorted(given)), *(known.get(n, "") for n in STATES)] for known, given in rows
    ]
    write("t.csv", "".join(",".join(line) + "\n" for line in [["do", *STATES], *lines]))
    write("m.json", json.dumps(MODEL))
    return rows


def test_a_set_cell_adds_nothing_to_the_evidence(tallybn, rows):
    command = "evidence", "m.json", "t.csv", "--each"
    expected = [evidence_of(MODEL, *row) for row in rows]
    assert "do (" not in tallybn(*command).stderr  # an empty cell there is not missing
    assert tallybn.json(*command)["row_log_evidence"] == pytest.approx(expected, abs=1e-12)
    for flags in (), ("--refits", 3):
        bound = tallybn.json(*command, "--samples", 4000, *flags)
        assert bound["row_log_evidence"] == pytest.approx(expected, abs=0.25)
        assert bound["log_evidence"] == pytest.approx(
            sum(expected), abs=4 * bound["standard_error"]
        )


def test_the_column_is_the_models_unless_another_or_none_is_named(tallybn, write, rows):
    def total(*arguments):
        return pytest.approx(tallybn.json("evidence", *arguments)["log_evidence"])

    text = (tallybn.folder / "t.csv").read_text()
    observed = sum(evidence_of(MODEL, known, set()) for known, _ in rows)
    renamed = write("renamed.csv", text.replace("do,", "trial,", 1))
    blank = write(
        "blank.csv", "do" + "".join(line[line.index(",") :] for line in text.splitlines(True))
    )
    assert observed == total("m.json", "t.csv", "--interventions=")
    assert observed == total("m.json", "t.csv", "--drop=do")
    assert observed == total("m.json", renamed)
    assert observed == total("m.json", blank)
    assert sum(evidence_of(MODEL, *row) for row in rows) == total(
        "m.json", renamed, "--interventions=trial"
    )
    assert '"trail"' in tallybn.fails("evidence", "m.json", renamed, "--interventions=trail")


def test_a_set_cell_says_nothing_of_its_parents_in_a_prediction(tallybn, rows):
    report = tallybn.json("predict", "m.json", "t.csv", "--target=b", "-o", "p.csv")
    losses = []
    for (known, given), line in zip(rows, rows_of((tallybn.folder / "p.csv").read_text())[1:]):
        expected = posterior_of(MODEL, known, given, "b")
        assert list(map(float, line[1:])) == pytest.approx(list(expected.values()), abs=1e-5)
        if "b" in known and "b" not in given:
            losses.append(-math.log(expected[known["b"]]))
    sampled = tallybn.json("predict", "m.json", "t.csv", "--target=b", "--memory=0")
    assert sampled["log_loss"] == pytest.approx(report["log_loss"], abs=0.02)
    assert report["scored"] == len(losses)
    assert report["log_loss"] == pytest.approx(sum(losses) / len(losses))


def test_a_node_with_no_column_is_cut_where_it_was_set(tallybn, write):
    for hidden, target in itertools.permutations("abc", 2):
        write("m.json", json.dumps(MODEL))
        write("t.csv", f"do,d,e\n{hidden},d1,e0\n,d1,e0\n")
        lines = rows_of(tallybn("predict", "m.json", "t.csv", "--target", target).stdout)[1:]
        for line, given in zip(lines, ({hidden}, set()), strict=True):
            expected = posterior_of(MODEL, {"d": "d1", "e": "e0"}, given, target)
            assert list(map(float, line[1:])) == pytest.approx(list(expected.values()), abs=1e-5)


def test_em_learns_nothing_of_a_parent_through_a_set_gap(tallybn, write):
    """In a -> b -> c, the rows that set b and show only c say nothing of a, or of b given a."""
    seen = {"0,0,0": 24, "0,0,1": 3, "0,1,1": 3, "1,1,1": 7, "1,1,0": 1, "1,0,0": 2}
    lines = [f"{cells}," for cells, count in seen.items() for _ in range(count)]
    write("t.csv", "\n".join(["a,b,c,do", *lines, *[",,1,b"] * 60]))
    write("net.txt", "[a][b|a][c|b]")
    flags = "t.csv", "--network=net.txt", "--interventions=do"
    tallybn("fit", *flags, "--estimator=mle", "-o", "m.json")
    model = json.loads((tallybn.folder / "m.json").read_text())
    a, b, c = model["nodes"]
    assert distribution(a, []) == pytest.approx([0.75, 0.25], abs=1e-3)
    assert distribution(b, ["0"]) == pytest.approx([0.9, 0.1], abs=1e-3)
    assert distribution(b, ["1"]) == pytest.approx([0.2, 0.8], abs=1e-3)
    # Where the slopes of 26 ln(1-p) + 3 ln p + ln(1-q) + 10 ln q + 60 ln(p+q) are 0.
    p, q = (distribution(c, [state])[1] for state in "01")
    assert [26 / (1 - p) - 3 / p, 1 / (1 - q) - 10 / q] == pytest.approx([60 / (p + q)] * 2, 1e-2)
    expected = 60 * evidence_of(model, {"c": "1"}, {"b"}) + sum(
        count * evidence_of(model, dict(zip("abc", cells.split(","))), set())
        for cells, count in seen.items()
    )
    report = tallybn.json("score", *flags, "--score=loglik")
    assert report["sum"] == pytest.approx(expected, abs=0.05)


def test_gaps_are_filled_as_under_the_experiment_and_its_column_is_kept(tallybn, rows):
    for (known, given), line in zip(
        rows, rows_of(tallybn("fill", "t.csv", "--model=m.json").stdout)[1:]
    ):
        chances = {tuple(full.values()): p for full, p in completions(MODEL, known, given)}
        assert line[0] == ";".join(sorted(given))
        assert chances[tuple(line[1:])] == pytest.approx(max(chances.values()))
    learned = rows_of(tallybn("fill", "t.csv", "--interventions=do").stdout)[1:]
    assert [line[0] for line in learned] == [";".join(sorted(given)) for _, given in rows]
    assert all(all(line[1:]) for line in learned)


def test_sequences_match_their_unrolled_network(tallybn, write):
    """x follows its past, and y follows x, but where one of them was set."""
    draw = random.Random(2)
    lines = ["id,t,x,y,do"]
    for subject, step in itertools.product(range(200), range(4)):
        given = draw.choice(["", "", "x", "y"])
        if step == 0 or given == "x" or draw.random() < 0.2:
            x = draw.randrange(2)
        y = x if given != "y" and draw.random() < 0.8 else draw.randrange(2)
        lines.append(f"s{subject},{step},{x},{y},{given}")
    train = write("train.csv", "\n".join(lines))
    tallybn("learn", train, "--id=id", "--time=t", "--interventions=do", "-o", "m.json")
    flat = json.loads(tallybn("convert", "m.json", "-", "--slices", 5).stdout)

    cells = [line.split(",") for line in lines[1:41]]
    subjects = {row[0]: ({}, set()) for row in cells}
    for row in cells:
        row[2] = "" if draw.random() < 0.6 else row[2]
        known, given = subjects[row[0]]
        known |= {f"{n}[{int(row[1]) + 1}]": state for n, state in zip("xy", row[2:]) if state}
        given.add(f"{row[4]}[{int(row[1]) + 1}]")
    data = write("t.csv", "\n".join([lines[0], *map(",".join, cells)]))
    expected = sum(evidence_of(flat, *subject) for subject in subjects.values())
    assert tallybn.json("evidence", "m.json", data)["log_evidence"] == pytest.approx(expected)
    bound = tallybn.json("evidence", "m.json", data, "--samples", 2000, "--repeats", 10)
    assert bound["log_evidence"] == pytest.approx(expected, abs=4 * bound["standard_error"])

    ahead = [posterior_of(flat, *subject, "x[5]")["0"] for subject in subjects.values()]
    for flags, error in ((), 1e-9), (("--memory", 0), 0.03):
        report = tallybn.json("forecast", "m.json", data, "--steps=1", "--target=x", *flags)
        assert [found["p"][0] for found in report["forecasts"]] == pytest.approx(ahead, abs=error)

    filled = iter(rows_of(tallybn("fill", data, "--model=m.json").stdout)[1:])
    four = {"nodes": [node for node in flat["nodes"] if "[5]" not in node["name"]]}
    for subject in subjects.values():
        chances = {
            tuple(full[f"x[{step}]"] for step in range(1, 5)): p
            for full, p in completions(four, *subject)
        }
        chosen = tuple(next(filled)[2] for _ in range(4))
        assert chances[chosen] == pytest.approx(max(chances.values()))


@pytest.mark.parametrize("flag", ["--interventions=b", "--na=b1"])
def test_a_single_query_refuses_the_flags_of_a_file(tallybn, rows, flag):
    message = tallybn.fails("predict", "m.json", "--target=a", "--given=b=b1", flag, status=2)
    assert "no use with a single query" in message
