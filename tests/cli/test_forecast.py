"""Dynamic models: forecasts, samples and files, against an oracle that enumerates every path."""

import collections
import csv
import io
import itertools
import json
import math
import random
import re

import pytest

FIXTURE = "tests/cli/models/version-1-dynamic.json"


def random_node(draw, states, name, parents):
    def row():
        weights = [draw.random() ** 2 + 0.02 for _ in states[name]]
        return [weight / sum(weights) for weight in weights]

    given = itertools.product(*(states[parent.split("[")[0]] for parent in parents))
    rows = [
        {"given": list(labels), "weight": draw.randint(1, 9), "p": row()}
        for labels in given
        if draw.random() < 0.85
    ]
    return {"name": name, "parents": parents, "rows": rows, "default": row()}


def random_model(seed, parents, sizes=None, first=None):
    """`parents` lists each variable after those of its own step; None makes it static."""
    draw = random.Random(seed)
    states = {name: list("abcd"[: (sizes or {}).get(name, 2)]) for name in parents}
    nodes = [
        {"states": states[name]}
        | ({"name": name, "static": True} if own is None else random_node(draw, states, name, own))
        for name, own in parents.items()
    ]
    initial = [random_node(draw, states, name, (first or {}).get(name, [])) for name in parents]
    return {
        "format": "tallybn",
        "version": 1,
        "dynamic": {"time": "t", "id": "id", "step": "1"},
        "nodes": nodes,
        "initial": {"nodes": initial},
    }


def rich_model(seed):
    parents = {"G": None, "X": ["X[t-1]", "Y[t-3]"], "Y": ["X", "G", "Y[t-1]", "X[t-2]"]}
    return random_model(seed, parents, first={"X": ["G"], "Y": ["X"]})


def split(parent):
    match = re.fullmatch(r"(.*)\[t-(\d+)\]", parent)
    return (match[1], int(match[2])) if match else (parent, 0)


def distribution(node, steps):
    """A node's at the last of `steps`, which are dicts. Too early parents are averaged out."""
    wanted = [
        steps[-1 - lag][name] if lag < len(steps) else None
        for name, lag in map(split, node["parents"])
    ]
    rows = [
        row
        for row in node["rows"]
        if all(w in (None, g) for w, g in zip(wanted, row["given"], strict=True))
    ]
    if not rows:
        return node["default"]
    total = sum(row.get("weight", 1) for row in rows)
    return [
        sum(row.get("weight", 1) * row["p"][k] for row in rows) / total
        for k in range(len(rows[0]["p"]))
    ]


def paths(model, known):
    """Every sequence that agrees with the dicts of `known`, with its probability."""
    found = [([], 1.0)]
    for step, cells in enumerate(known):
        found = [([*steps, {}], p) for steps, p in found]
        for node, first in zip(model["nodes"], model["initial"]["nodes"], strict=True):
            name, longer = node["name"], []
            for steps, p in found:
                if step > 0 and node.get("static"):
                    chances = [label == steps[0][name] for label in node["states"]]
                else:
                    chances = distribution(node if step > 0 else first, steps)
                longer += [
                    ([*steps[:-1], steps[-1] | {name: label}], p * chance)
                    for label, chance in zip(node["states"], chances, strict=True)
                    if chance and cells.get(name, label) == label
                ]
            found = longer
    return found


def brute_force(model, known, ahead):
    found = paths(model, known + [{}] * ahead)
    total = sum(p for _, p in found)
    sums = collections.Counter()
    for steps, p in found:
        for h in range(1, ahead + 1):
            for name, label in steps[len(known) + h - 1].items():
                sums[h, name, label] += p / total
    return sums


def as_csv(subjects, names):
    """A step with no cells is a gap, unless it is at either end."""
    lines = [
        ",".join([subject, str(time), *(cells.get(name, "") for name in names)])
        for subject, steps in subjects.items()
        for time, cells in enumerate(steps, 1)
        if cells or time in (1, len(steps))
    ]
    random.Random(0).shuffle(lines)
    return "\n".join([",".join(["id", "t", *names]), *lines]) + "\n"


def random_subjects(seed):
    draw = random.Random(seed)
    subjects = {}
    for number, length in enumerate([1, 2, 3, 5, 1, 2, 4, 5, 6]):
        fixed = draw.choice("ab")
        steps = [
            {"G": fixed, "X": draw.choice("ab"), "Y": draw.choice("ab")} for _ in range(length)
        ]
        if number > 3:
            steps = [{k: v for k, v in cells.items() if draw.random() < 0.7} for cells in steps]
        subjects[f"s{number}"] = steps
    subjects["s7"][3] = {}
    subjects["s6"] = [{k: v for k, v in cells.items() if k != "G"} for cells in subjects["s6"]]
    return subjects


def entries(result):
    for entry in result["forecasts"]:
        errors = entry.get("standard_errors", itertools.repeat(0))
        for label, p, error in zip(
            result["states"][entry["column"]], entry["p"], errors, strict=False
        ):
            yield entry["subject"], (entry["ahead"], entry["column"], label), p, error


def test_a_chain_follows_the_powers_of_its_matrix(tallybn, write):
    matrix = [[0.9, 0.08, 0.02], [0.01, 0.97, 0.02], [0.3, 0, 0.7]]
    model = random_model(1, {"X": ["X[t-1]"]}, {"X": 3})
    model["nodes"][0]["rows"] = [{"given": [a], "p": p} for a, p in zip("abc", matrix, strict=True)]
    write("m.json", json.dumps(model))
    write("d.csv", "id,t,X\np,7,c\np,8,a\nq,3,b\nr,1,c\n")
    rows = list(
        csv.DictReader(io.StringIO(tallybn("forecast", "m.json", "d.csv", "--steps", 500).stdout))
    )
    assert len(rows) == 3 * 500 * 3
    for start, (subject, last) in enumerate({"p": 8, "q": 3, "r": 1}.items()):
        vector = [float(i == start) for i in range(3)]
        for h in range(1, 501):
            vector = [sum(vector[i] * matrix[i][k] for i in range(3)) for k in range(3)]
            for label, p in zip("abc", vector, strict=True):
                row = rows.pop(0)
                assert float(row.pop("probability")) == pytest.approx(p, abs=1e-11)
                assert list(row.values()) == [subject, str(last + h), str(h), "X", label, "0"]


@pytest.mark.parametrize("seed", range(3))
def test_exact_and_sampled_forecasts_agree_with_brute_force(tallybn, write, seed):
    model, subjects = rich_model(seed), random_subjects(seed)
    write("m.json", json.dumps(model))
    write("d.csv", as_csv(subjects, "YGX"))
    truth = {name: brute_force(model, steps, 3) for name, steps in subjects.items()}
    command = ["forecast", "m.json", "d.csv", "--steps", 3, *(f"--target={name}" for name in "XGY")]
    exact = tallybn.json(*command)
    assert exact["exact"]
    assert len(exact["forecasts"]) == len(subjects) * 3 * 3
    for subject, key, p, _ in entries(exact):
        assert p == pytest.approx(truth[subject][key], abs=1e-12)

    sampled = tallybn.json(*command, "--memory", 0, "--seed", seed)
    assert not any(entry["exact"] for entry in sampled["forecasts"])
    assert 0 < sampled["standard_error"] < 0.012
    scores = []
    for subject, key, p, error in entries(sampled):
        assert abs(p - truth[subject][key]) < 6 * error + 1e-12
        if error > 1e-9:
            scores.append((p - truth[subject][key]) / error)
    assert 0.5 < math.sqrt(sum(z * z for z in scores) / len(scores)) < 1.6


def test_an_absent_column_is_inferred_from_a_long_past(tallybn, write):
    model = random_model(4, {"H": ["H[t-1]"], "O": ["H"]}, first={"O": ["H"]})
    hidden, shown = model["nodes"]
    hidden["rows"] = [{"given": ["a"], "p": [0.99, 0.01]}, {"given": ["b"], "p": [0.02, 0.98]}]
    shown["rows"] = [{"given": ["a"], "p": [0.6, 0.4]}, {"given": ["b"], "p": [0.3, 0.7]}]
    seen = random.Random(1).choices("ab", k=1500)
    belief = 0.5
    for label in seen:  # the forward algorithm
        a, b = (row["p"]["ab".index(label)] for row in shown["rows"])
        belief = belief * a / (belief * a + (1 - belief) * b)
        belief = 0.99 * belief + 0.02 * (1 - belief)
    write("m.json", json.dumps(model))
    write("d.csv", as_csv({"s": [{"O": label} for label in seen]}, "O"))
    command = ["forecast", "m.json", "d.csv", "--target", "H"]
    assert tallybn.json(*command)["forecasts"][0]["p"][0] == pytest.approx(belief, abs=1e-12)
    (sampled,) = tallybn.json(*command, "--memory", 0, "--samples", 3000)["forecasts"]
    assert abs(sampled["p"][0] - belief) < 5 * sampled["standard_errors"][0] < 0.1


def test_a_wide_network_is_exact_at_first_and_then_sampled(tallybn, write):
    parents = {f"V{i}": [f"V{(3 * i + k) % 40}[t-1]" for k in range(3)] for i in range(40)}
    model = random_model(2, parents)
    write("m.json", json.dumps(model))
    tallybn("sample", "m.json", "--rows", 2, "-o", "d.csv")
    command = ["forecast", "m.json", "d.csv", "--steps", 7, "--target", "V5"]
    result = tallybn(*command, "--json", "--memory", 1)
    exact = [entry["exact"] for entry in json.loads(result.stdout)["forecasts"]]
    assert exact[:3] == [True] * 3
    assert exact == sorted(exact, reverse=True)
    assert not exact[-1]
    assert "standard error" in result.stderr
    sampled = entries(tallybn.json(*command, "--memory", 0))
    for (_, _, p, _), (_, _, q, error) in zip(
        entries(json.loads(result.stdout)), sampled, strict=True
    ):
        assert abs(p - q) < 5 * error + 1e-12


def test_one_target_is_sampled_from_its_ancestors(tallybn, write):
    parents = {"A": ["A[t-1]"], "B": ["A", "B[t-2]"], "C": ["B[t-1]"], "D": ["C", "D[t-1]"]}
    write("m.json", json.dumps(random_model(4, parents)))
    tallybn("sample", "m.json", "--rows=3", "-o", "d.csv")
    command = ("forecast", "m.json", "d.csv", "--steps=6", "--target=C")
    exact = tallybn.json(*command)["forecasts"]
    sampled = tallybn.json(*command, "--memory=0", "--samples=100000")["forecasts"]
    assert [(a["exact"], b["exact"]) for a, b in zip(exact, sampled, strict=True)] == [(1, 0)] * 6
    for a, b in zip(exact, sampled, strict=True):
        assert b["p"] == pytest.approx(a["p"], abs=0.005)


def test_a_past_that_cannot_be_has_no_forecast(tallybn, write):
    model = random_model(1, {"H": ["H[t-1]"], "O": ["H"]})
    model["nodes"][1]["rows"] = [{"given": [label], "p": [1, 0]} for label in "ab"]
    write("m.json", json.dumps(model))
    write("d.csv", "id,t,O\np,1,a\np,2,b\nq,1,a\n")
    for memory in (0, 8):
        result = tallybn("forecast", "m.json", "d.csv", "--target", "H", "--memory", memory)
        assert [line.endswith(",NA,NA") for line in result.stdout.split()[1:]] == [1, 1, 0, 0]
        assert "no forecast for 1 of 2 subjects" in result.stderr


def test_sampled_sequences_have_the_model_s_probabilities(tallybn, write):
    model = rich_model(5)
    write("m.json", json.dumps(model))
    text = tallybn("sample", "m.json", "--rows", 200000, "--steps", 4).stdout
    assert text.startswith(tallybn("sample", "m.json", "--rows", 10, "--steps", 4).stdout)
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["id", "t", "G", "X", "Y"]
    assert [row[:2] for row in rows[3:5]] == [["1", "4"], ["2", "1"]]
    seen = collections.Counter(
        tuple("".join(row[2:]) for row in rows[i : i + 4]) for i in range(0, len(rows), 4)
    )
    expected = {
        tuple("".join(cells.values()) for cells in steps): 50000 * p
        for steps, p in paths(model, [{}] * 4)
    }
    assert set(seen) <= set(expected)
    common = [key for key, count in expected.items() if count > 5]
    chi_square = sum((seen[key] - expected[key]) ** 2 / expected[key] for key in common)
    assert abs(chi_square - len(common)) < 5 * math.sqrt(2 * len(common))


def test_a_long_sequence_keeps_its_past(tallybn, write):
    model = random_model(1, {"X": ["X[t-3]"]}, {"X": 3})
    turn = [{"given": ["abc"[k]], "p": [int(i == (k + 1) % 3) for i in range(3)]} for k in range(3)]
    model["nodes"][0]["rows"] = turn
    del model["dynamic"]["id"]
    write("m.json", json.dumps(model))
    header, *lines = tallybn("sample", "m.json", "--rows", 2000).stdout.split()
    assert (header, lines[-1][:5]) == ("t,X", "2000,")
    assert all(a[-1] + b[-1] in "abca" for a, b in zip(lines, lines[3:], strict=False))


@pytest.mark.parametrize(
    ("step", "times"),
    [
        ("50", ["50", "100", "150", "200"]),
        ("0.1", ["0.1", "0.2", "0.3", "0.4"]),
        ("1 week", ["2000-01-01", "2000-01-08", "2000-01-15", "2000-01-22"]),
        ("6 months", ["2000-01-01", "2000-07-01", "2001-01-01", "2001-07-01"]),
    ],
)
def test_times_follow_the_model_s_step(tallybn, write, step, times):
    model = random_model(1, {"X": ["X[t-1]"]})
    model["dynamic"] = {"time": "t", "step": step}
    write("m.json", json.dumps(model))
    text = tallybn("sample", "m.json", "--rows", 3).stdout
    assert [line.split(",")[0] for line in text.split()[1:]] == times[:3]
    assert tallybn.json("forecast", "m.json", "-", input=text)["forecasts"][0]["time"] == times[3]


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "json"])
def test_an_unrolled_model_has_the_same_distribution(tallybn, write, tmp_path, extension):
    model = rich_model(6)
    write("m.json", json.dumps(model))
    tallybn("convert", "m.json", f"u.{extension}", "--slices", 5)
    unrolled = json.loads(tallybn("convert", f"u.{extension}", "-").stdout)
    assert "dynamic" not in unrolled
    assert len(unrolled["nodes"]) == 11
    for steps, p in paths(model, [{}] * 5)[::7]:
        cells = {
            f"{name}{i}": label for i, step in enumerate(steps, 1) for name, label in step.items()
        }
        named = {
            node["name"]: cells.get(re.sub(r"[\W_]", "", node["name"]), cells["G1"])
            for node in unrolled["nodes"]
        }
        chances = (
            distribution(node, [named])["ab".index(named[node["name"]])]
            for node in unrolled["nodes"]
        )
        assert math.prod(chances) == pytest.approx(p, rel=1e-9)
    assert "unrolled over 4 steps" in tallybn("convert", "m.json", "d.bif").stderr
    assert (tmp_path / "d.bif").read_text().count("variable") == 9


def test_the_fixture_loads_whole(tallybn, root):
    assert tallybn("convert", root / FIXTURE, "-").stdout == (root / FIXTURE).read_text()


def test_pictures_run_from_left_to_right(tallybn, root):
    def places(*flags):
        picture = tallybn("convert", root / FIXTURE, "-", "--format", "svg", *flags).stdout
        found = re.findall(r'<text[^>]* x="([-\d.]+)" y="([-\d.]+)"[^>]*>([^<]*)<', picture)
        return {name.replace("&#45;", "-"): (float(x), float(y)) for x, y, name in found}

    for found, ends in (
        (places(), ["[t-2]", "[t-1]", ""]),
        (places("--slices", 3), ["[1]", "[2]", "[3]"]),
    ):
        xs, ys = zip(*(found[f"rain (mm){end}"] for end in ends), strict=True)
        assert xs[0] < xs[1] < xs[2]
        assert len(set(ys)) == 1
        assert found["soil"][1] < ys[0]


def test_compare_heeds_time(tallybn, write):
    a = random_model(1, {"X": ["X[t-1]"], "Y": ["X"]})
    b = random_model(2, {"X": ["X[t-1]", "Y[t-2]"], "Y": ["X"]}, first={"Y": ["X"]})
    write("a.json", json.dumps(a))
    write("b.json", json.dumps(b))
    result = tallybn.json("compare", "a.json", "b.json", "--slices", 4)
    assert (result["shd"], result["initial_shd"], result["added"]) == (1, 1, [["Y[t-2]", "X"]])
    pairs = zip(paths(a, [{}] * 4), paths(b, [{}] * 4), strict=True)
    assert result["kl"] == pytest.approx(sum(p * math.log(p / q) for (_, p), (_, q) in pairs))
    write("arcs.csv", "from,to\nX[t-1],X\nY,X\n")
    assert tallybn.json("compare", "a.json", "arcs.csv")["shd"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.pop("initial"), 'needs an "initial" network'),
        (lambda m: m["initial"]["nodes"].reverse(), "in the same order"),
        (lambda m: m["initial"]["nodes"][1].update(default=[1, 1]), "initial network: a row"),
        (lambda m: m["nodes"][1].update(parents=["X[t-999999999]"], rows=[]), "the limit is"),
        (lambda m: m["dynamic"].update(lags=1.5), "positive whole number"),
        (lambda m: m["nodes"][1].update(parents=["Z[t-1]"], rows=[]), 'is named "Z[t-1]"'),
        (lambda m: m["nodes"][1].update(parents=["G[t-1]"], rows=[]), "not the past of a variable"),
        (lambda m: m["nodes"][0].update(parents=["X"]), "leads into a static node"),
    ],
)
def test_faults_in_a_dynamic_model(tallybn, write, change, message):
    model = rich_model(1)
    change(model)
    assert message in tallybn.fails("convert", write("m.json", json.dumps(model)), "-")


def test_the_wrong_kind_of_model_is_refused(tallybn, write, root):
    static = root / "docs/example/commute.bif"
    write("m.json", json.dumps(rich_model(1)))
    write("d.csv", "id,t,X\np,1,a\n")
    assert "static model cannot forecast" in tallybn.fails("forecast", static, "d.csv")
    assert "static model" in tallybn.fails("sample", static, "--rows", 4, "--steps", 2)
    assert "static model" in tallybn.fails("convert", static, "-", "--slices", 2)
    assert "forecast" in tallybn.fails("predict", "m.json", "d.csv", "--target", "X")
    assert "limit" in tallybn.fails("convert", "m.json", "x.bif", "--slices", 10**9)
    assert "limit" in tallybn.fails("forecast", "m.json", "d.csv", "--steps", 10**9)
    assert "at least 1" in tallybn.fails("forecast", "m.json", "d.csv", "--steps", 0, status=2)
    assert '"Z"' in tallybn.fails("forecast", "m.json", "d.csv", "--target", "Z")


def test_a_file_may_be_laid_out_differently_from_the_model_s(tallybn, write):
    write("m.json", json.dumps(rich_model(1)))
    write("d.csv", "id,t,X,Y\np,1,a,b\np,2,b,b\n")
    write("e.csv", "when,Y,X\n10,b,a\n20,b,b\n")

    def chances(*arguments):
        return [entry["p"] for entry in tallybn.json("forecast", "m.json", *arguments)["forecasts"]]

    assert "--id ''" in tallybn.fails("forecast", "m.json", "e.csv", "--time", "when")
    assert "--events" in tallybn.fails("forecast", "m.json", "e.csv", "--id", "")
    assert chances("e.csv", "--id", "", "--events") == chances("d.csv")
    assert chances("e.csv", "--id", "", "--time", "when", "--step", 10) == chances("d.csv")
    assert chances("e.csv", "--id", "", "--time", "when") != chances("d.csv")


def test_a_learned_model_is_sampled_fitted_and_learned_again(tallybn, root):
    truth = root / "docs/example/diary.json"
    tallybn("sample", truth, "--rows", 20000, "--steps", 20, "-o", "d.csv")
    tallybn("learn", "d.csv", "--id", "person", "--time", "day", "--lags", 2, "-o", "m.json")
    tallybn("fit", "d.csv", "--network", truth, "-o", "f.json")
    for name in ("m.json", "f.json"):
        result = tallybn.json("compare", truth, name)
        assert (result["shd"], result["initial_shd"]) == (0, 0)
        assert result["kl"] < 0.03
    lines = tallybn("sample", "m.json", "--rows", 21).stdout.split()
    assert [line[:12] for line in lines[-2:]] == ["1,2000-01-20", "2,2000-01-01"]
