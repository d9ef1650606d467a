"""tallybn predict and tallybn sample."""

import json
import math
import random

import pytest
from networks import AWKWARD, SMALL, joint, random_model, rows_of


@pytest.fixture
def small(write):
    return write("m.bif", SMALL)


def test_rows_with_gaps_and_with_the_truth(tallybn, small, write):
    data = write("t.csv", "id,Y,A\n1,y,?\n2,y,b\n3,,a\n4,n,b\n")
    result = tallybn("predict", small, data, "--target", "Y")
    assert result.stdout == "Y,P(Y=y),P(Y=n)\ny,0.6,0.4\nn,0.3,0.7\ny,0.9,0.1\nn,0.3,0.7\n"
    assert "over 3 rows with the truth: accuracy 66.67%" in result.stderr
    report = tallybn.json("predict", small, data, "--target", "Y")
    assert report["log_loss"] == pytest.approx(-math.log(0.6 * 0.3 * 0.7) / 3)
    assert (report["rows"], report["scored"], report["exact"]) == (4, 3, True)


@pytest.mark.parametrize("data", ["A,Y\n,\na,\n\n,\nb,\n\n", 'A\n""\na\n\nb\n', "A\n?\na\nNA\nb"])
def test_a_row_with_nothing_known_keeps_its_place(tallybn, small, data):
    rows = rows_of(tallybn("predict", small, "-", "--target=Y", input=data).stdout)
    assert [row[1] for row in rows[1:]] == ["0.6", "0.9", "0.6", "0.3"]


def test_counts_weigh_the_accuracy(tallybn, small, write):
    data = write("t.csv", "A,Y,n\na,y,3\nb,y,1\n")
    assert tallybn.json("predict", small, data, "--target=Y", "--counts=n")["accuracy"] == 0.75


def test_an_unseen_value_is_named(tallybn, small, write):
    message = tallybn.fails("predict", small, write("t.csv", "A\na\nc\n"), "--target", "Y")
    assert all(words in message for words in ("line 3", '"A"', '"c"'))


def test_a_single_query(tallybn, small):
    assert tallybn("predict", small, "--target=Y").stdout == "Y,probability\ny,0.6\nn,0.4\n"
    answer = tallybn.json("predict", small, "--target=A", "--given", "Y=y")
    assert answer["posterior"] == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--target Y --given A=c", 1, 'no state "c"; it takes "a", "b"'),
        ("--target Y --given a=a", 1, 'did you mean "A"'),
        ("--target Z", 1, '"Z"'),
        ("--target Y --given A", 2, "COLUMN=VALUE"),
        ("--target Y --given Y=y", 2, "the target"),
        ("--target Y --given A=a --given A=b", 2, "twice"),
        ("t.csv --target Y --given A=a", 2, "no DATA"),
        ("--target Y --samples 0", 2, "at least 1"),
        ("", 2, "--target"),
    ],
)
def test_a_bad_query(tallybn, small, arguments, status, words):
    assert words in tallybn.fails("predict", small, *arguments.split(), status=status)


def test_impossible_evidence_has_no_posterior(tallybn, write):
    model = write("m.bif", SMALL.replace("0.9, 0.1", "1, 0").replace("0.3, 0.7", "1, 0"))
    result = tallybn("predict", model, write("t.csv", "Y\nn\ny\n"), "--target", "A")
    assert rows_of(result.stdout)[1:] == [["NA"] * 3, ["a", "0.5", "0.5"]]
    assert "no posterior for 1 of 2 rows" in result.stderr
    assert "probability 0" in tallybn.fails("predict", model, "--target=A", "--given=Y=n")


def test_sampling_takes_over_and_says_so(tallybn, write):
    model = random_model({name: ["0", "1", "2"] for name in "ABCDE"})
    path = write("m.json", json.dumps(model))
    cells = [(row["B"], p) for row, p in joint(model) if row["E"] == "1"]
    exact = [sum(p for b, p in cells if b == s) / sum(p for _, p in cells) for s in "012"]
    query = ["predict", path, "--target=B", "--given=E=1", "--json"]
    assert json.loads(tallybn(*query).stdout)["posterior"] == pytest.approx(exact, abs=1e-14)
    result = tallybn(*query, "--memory=0")
    answer = json.loads(result.stdout)
    assert "standard error" in result.stderr
    assert not answer["exact"]
    assert 0 < answer["standard_error"] < 0.02
    assert answer["posterior"] == pytest.approx(exact, abs=4 * answer["standard_error"])


def test_rows_too_varied_to_merge(tallybn, write):
    """Four children of 300 states each: the rows' keys are renumbered, and then given up."""
    labels = [f"s{i}" for i in range(300)]
    model = random_model({"C": ["x", "y"]} | dict.fromkeys("DEFG", labels), most_parents=0)
    others = random_model(dict.fromkeys("DEFG", labels), 2, 0)["nodes"]
    for node, other in zip(model["nodes"][1:], others):
        node |= {"parents": ["C"], "rows": [{"given": ["x"], "p": other["default"]}]}
    model["nodes"][0] |= {"rows": [], "default": [0.5, 0.5]}
    path, draw = write("m.json", json.dumps(model)), random.Random(1)
    for count in (50, 5000):
        rows = [[draw.randrange(300) for _ in "DEFG"] for _ in range(count)]
        data = "D,E,F,G\n" + "".join(",".join(labels[i] for i in row) + "\n" for row in rows)
        lines = rows_of(tallybn("predict", path, "-", "--target=C", input=data).stdout)[1:]
        for row, line in zip(rows, lines, strict=True):
            nodes = zip(model["nodes"][1:], row)
            odds = math.prod(node["rows"][0]["p"][i] / node["default"][i] for node, i in nodes)
            assert math.isclose(float(line[1]), odds / (1 + odds), rel_tol=1e-10)


def test_a_sample_follows_its_seed(tallybn, small):
    long = tallybn("sample", small, "--rows", 20000).stdout
    assert long.startswith(tallybn("sample", small, "--rows", 50).stdout)
    assert not long.startswith(tallybn("sample", small, "--rows", 50, "--seed", 2).stdout)
    assert long.count("\n") == 20001
    assert long.count("b,y\n") == pytest.approx(3000, abs=200)
    assert tallybn("sample", small, "--rows", 0).stdout == "A,Y\n"
    assert "--rows" in tallybn.fails("sample", small, status=2)


def test_a_sample_of_many_states(tallybn, write):
    chances = [0.0] * 300
    chances[7], chances[150], chances[298] = 0.25, 0.25, 0.5
    node = {"name": "X", "states": [f"s{i}" for i in range(300)], "default": chances}
    model = write("m.json", json.dumps({"format": "tallybn", "version": 1, "nodes": [node]}))
    cells = tallybn("sample", model, "--rows", 2000).stdout.split()[1:]
    assert set(cells) == {"s7", "s150", "s298"}
    assert cells.count("s298") == pytest.approx(1000, abs=100)


def test_our_csv_stays_text_and_reads_back(tallybn, write, tmp_path):
    model = write("m.json", json.dumps(random_model(AWKWARD)))
    tallybn("sample", model, "--rows", 300, "-o", "s.csv")
    report = tallybn.json("predict", model, "s.csv", "--target", "=1+1", "-o", "p.csv")
    assert (report["rows"], report["scored"]) == (300, 300)
    drawn, predicted = (rows_of((tmp_path / name).read_text()) for name in ("s.csv", "p.csv"))
    for cell in {cell for row in drawn + predicted for cell in row}:
        assert cell[0] not in "=+-@" or cell == "-1"
    # The first row as a single query, whose names and values hold '=' too.
    cells = {name: cell.removeprefix("'") for name, cell in zip(AWKWARD, drawn[1])}
    given = [f"--given={name}={cell}" for name, cell in cells.items() if name != "=1+1"]
    answer = tallybn.json("predict", model, "--target", "=1+1", *given)
    assert answer["posterior"] == pytest.approx([float(p) for p in predicted[1][1:]])


@pytest.mark.parametrize(
    "command",
    [
        "learn t.csv -o t.csv",
        "learn - -o t.csv",
        "count t.csv A -o link.csv",
        "fit t.csv --network m.bif -o ./t.csv",
        "predict m.bif t.csv --target Y -o t.csv",
        "predict m.bif t.csv --target Y -o m.bif",
        "sample m.bif --rows 1 -o m.bif",
    ],
)
def test_a_result_never_replaces_what_it_came_from(tallybn, small, write, command):
    data = write("t.csv", "A,Y\na,y\n")
    data.with_name("link.csv").symlink_to(data)
    with data.open() as stream:
        message = tallybn.fails(*command.split(), status=2, stdin=stream, input=None)
    assert "would replace" in message
    assert (data.read_text(), small.read_text()) == ("A,Y\na,y\n", SMALL)


def test_states_named_like_gaps_read_back_without_the_model(tallybn, write):
    labels = ["NA", "N/A", "NaN", "?", "'NA", "EU"]
    model = write("m.json", json.dumps(random_model({"X": labels, "Y": ["1", "NA"]})))
    tallybn("sample", model, "--rows", 20000, "-o", "s.csv")
    tallybn("count", "s.csv", "X", "Y", "-o", "c.csv")
    counted = tallybn.json("count", "s.csv", "X", "Y")
    assert counted["rows"] == 20000
    assert {cell["states"][0] for cell in counted["cells"]} == set(labels)
    assert tallybn.json("count", "c.csv", "X", "Y", "--counts=count")["cells"] == counted["cells"]
    assert tallybn.json("predict", model, "s.csv", "--target=X")["scored"] == 20000


@pytest.mark.parametrize(
    ("given", "contradicts"), [("A=a Y=n", True), ("Y=n", True), ("A=a Y=y", False)]
)
def test_a_contradiction_away_from_the_target_is_noticed(tallybn, write, given, contradicts):
    apart = "variable Z { type discrete [2] { u, v }; } probability (Z) { table 0.25, 0.75; }"
    model = write("m.bif", SMALL.replace("0.9, 0.1", "1, 0").replace("0.3, 0.7", "1, 0") + apart)
    result = tallybn("predict", model, "--target=Z", *(f"--given={cell}" for cell in given.split()))
    assert result.stdout == "Z,probability\nu,0.25\nv,0.75\n"
    assert ("probability 0" in result.stderr) == contradicts


@pytest.mark.parametrize("flags", [[], ["--na=unknown"]])
def test_a_model_remembers_its_marks_of_a_gap(tallybn, write, flags):
    rows = "".join(f"{pay},{'ab'[pay > 20]}\n" for pay in range(1, 81))
    data = write("t.csv", "pay,Y\n-99,a\n" + rows)
    reading = ["--na=-99,-98", "--gaps=drop"]
    tallybn("fit", data, "--network=[pay][Y|pay]", *reading, "--estimator=mle", "-o", "m.json")
    result = tallybn("predict", "m.json", "-", "--target=Y", *flags, input="pay\n-99\n-98\n-97\n")
    assert [row[1] for row in rows_of(result.stdout)[1:]] == ["0.25", "0.25", "1"]
    assert tallybn.json("fit", data, "--network=m.json", "--gaps=drop", *flags)["rows"] == 80


def test_a_renamed_column_is_noticed(tallybn, small):
    notice = tallybn("predict", small, "-", "--target=Y", input="cause,Y\na,y\n").stderr
    assert '"A"' in notice
    assert '"cause"' in notice
    assert tallybn("predict", small, "-", "--target=Y", input="A\na\n").stderr == ""


def test_a_query_spells_names_and_numbers_as_a_file_may(tallybn, write):
    name = "cafe\u0301"
    data = write("t.csv", f"{name},Y\n1.0,a\n2.0,b\n")
    tallybn("fit", data, "--network=[caf\u00e9][Y|caf\u00e9]", "--estimator=mle", "-o", "m.json")
    answer = tallybn.json("predict", "m.json", "--target=Y", f"--given={name}=2.0")
    assert answer["posterior"] == [0, 1]


@pytest.mark.parametrize("mark", [" ", "|", ";", "#"])
def test_a_sample_of_one_column_reads_back(tallybn, write, mark):
    name, *labels = (f"#{word}" if mark == "#" else f"{word}{mark}{word}" for word in "Xab")
    model = write("m.json", json.dumps(random_model({name: labels})))
    sample = tallybn("sample", model, "--rows", 2000).stdout
    counted = tallybn.json("count", "-", name, input=sample)
    assert counted["rows"] == 2000
    assert [cell["states"][0] for cell in counted["cells"]] == labels
