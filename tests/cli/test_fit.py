"""tallybn fit, the model of tallybn learn, and scores that take a network."""

import gzip
import json
import math
import random
import signal
import time
from collections import Counter

import pytest
from networks import SMALL, dense_tables, distribution, joint, load, node_of, random_model, rows_of

TABLE = "A,Y,K\n" + "a,y,k\n" * 3 + "a,n,k\n" + "b,n,k\n" * 2


def fit(tallybn, table, network, *flags):
    return json.loads(tallybn("fit", "-", "--network", network, *flags, input=table).stdout)


@pytest.mark.parametrize(
    ("flags", "given_a", "given_b", "unseen"),
    [
        ("--estimator mle", 1 / 4, 1, 1 / 2),
        ("--estimator bdeu --ess 6", 2 / 6, 3 / 4, 1 / 2),
        ("--estimator dirichlet --pseudo-count 0.5", 1.5 / 5, 2.5 / 3, 1 / 2),
        ("", (1 + 9 / 16) / 5, (3 + 9 / 16) / 4, 9 / 16),
    ],
)
def test_each_estimator(tallybn, write, flags, given_a, given_b, unseen):
    declared = json.dumps(random_model({"A": ["c", "b", "a"], "Y": ["n", "y"]}))
    table = TABLE if flags else TABLE + "b,n,k\n"
    node = node_of(fit(tallybn, table, write("m.json", declared), *flags.split()), "Y")
    assert [row["given"] for row in node["rows"]] == [["b"], ["a"]]
    for state, p in zip("abc", (given_a, given_b, unseen)):
        assert distribution(node, [state]) == pytest.approx([p, 1 - p], abs=1e-15)


def test_scores_gains_and_settings(tallybn):
    model = fit(tallybn, TABLE, "[A][Y|A]", "--score", "loglik")
    given_a = 3 * math.log(3 / 4) + math.log(1 / 4)
    assert node_of(model, "Y")["gains"] == pytest.approx([given_a - 6 * math.log(1 / 2)])
    assert model["score"] == pytest.approx(given_a + 4 * math.log(4 / 6) + 2 * math.log(2 / 6))
    assert model["settings"].items() >= {"score": "loglik", "rows_used": "6"}.items()


def test_only_a_list_of_arcs_takes_the_other_columns(tallybn, write):
    arcs = write("arcs.csv", "from,to\nA,Y\n")
    assert [node["name"] for node in fit(tallybn, TABLE, arcs)["nodes"]] == ["A", "Y", "K"]
    assert [node["name"] for node in fit(tallybn, TABLE, "[Y|A][A]")["nodes"]] == ["Y", "A"]
    assert '"B"' in tallybn.fails("fit", "-", "--network", "[B][Y|B]", input=TABLE)


def test_other_labels_keep_their_own_states(tallybn, write):
    result = tallybn("fit", "-", "--network", write("m.bif", SMALL), input="A,Y\n0,n\n1,n\n")
    assert [node["states"] for node in json.loads(result.stdout)["nodes"]] == [
        ["0", "1"],
        ["y", "n"],
    ]
    assert '"0" in "A"' in result.stderr


def test_a_declared_state_is_kept_and_possible(tallybn):
    node = node_of(fit(tallybn, TABLE, "[A][Y|A]", "--states", "Y=y,n,w"), "Y")
    assert node["states"] == ["y", "n", "w"]
    assert all(row["p"][2] > 0 for row in node["rows"])


def test_counts_are_repeated_rows(tallybn):
    merged = fit(tallybn, "A,Y,n\na,y,3\na,n,1\nb,n,2\n", "[A][Y|A]", "--counts", "n")
    assert merged["nodes"] == fit(tallybn, TABLE, "[A][Y|A]")["nodes"]


def test_a_table_past_2_to_the_64_configurations(tallybn, write):
    names = [f"P{i}" for i in range(16)]
    table = ",".join([*names, "Y\n"]) + "".join(f"{i}," * 16 + f"{i % 2}\n" for i in range(20)) * 2
    arcs = write("arcs.csv", "".join(f"{name},Y\n" for name in names))
    tallybn("fit", write("t.csv", table), "--network", arcs, "--score=bdeu", "-o", "m.json")
    node = node_of(load(tallybn, "m.json"), "Y")
    assert (len(node["rows"]), node["score"]) == (20, pytest.approx(-13.862944))
    report = tallybn.json("predict", "m.json", "t.csv", "--target", "Y")
    assert report["log_loss"] == pytest.approx(-math.log(2.5 / 3))
    assert "A .json file holds" in tallybn.fails("convert", "m.json", "m.bif")


def test_a_constant_column_is_kept_throughout(tallybn, write):
    data = write("t.csv", TABLE + TABLE.split("\n", 1)[1] * 9)
    assert tallybn.json("learn", data, "-o", "m.json")["arcs"] in ([["A", "Y"]], [["Y", "A"]])
    assert node_of(load(tallybn, "m.json"), "K")["rows"][0]["p"] == [1]
    assert tallybn.json("predict", "m.json", data, "--target", "K")["accuracy"] == 1
    tallybn("convert", "m.json", "m.bif")
    assert dense_tables(load(tallybn, "m.bif"))[2] == [1, 0]


def test_cut_points_are_stored_and_reused(tallybn, write):
    table = "X,Y\n" + "0,low\n" * 8 + "2,high\n7,high\n?,low\n"
    tallybn("fit", "-", "--network=[X][Y|X]", "--bin=X", "--bins=3", "-o", "m.json", input=table)
    model = load(tallybn, "m.json")
    assert len(node_of(model, "X")["cuts"]) == 1
    assert any(note["kind"] == "binned" for note in model["notes"])
    later = write("t.csv", "X,Y\n99,high\n-5,low\n?,low\n")
    lines = rows_of(tallybn("predict", "m.json", later, "--target", "Y").stdout)
    assert [line[0] for line in lines[1:]] == ["high", "low", "low"]
    answer = tallybn.json("predict", "m.json", "--target=Y", "--given=X=99")
    assert answer["posterior"] == pytest.approx([float(p) for p in lines[1][1:]])
    drawn = tallybn("sample", "m.json", "--rows", 50).stdout
    for data in (drawn, later.read_text()):
        assert node_of(fit(tallybn, data, "m.json"), "X")["cuts"] == node_of(model, "X")["cuts"]


def test_learn_writes_what_fit_would(tallybn, root, tmp_path):
    data = root / "docs/example/commute.csv"
    report = tallybn.json("learn", data, "--score=bdeu", "--ess=3", "-o", "m.json")
    model = load(tallybn, "m.json")
    fitted = fit(tallybn, data.read_text(), "m.json", "--score=bdeu", "--ess=3")
    assert (model["nodes"], model["score"]) == (fitted["nodes"], report["score"])
    assert model["settings"].items() >= {"data": "commute.csv", "search": report["search"]}.items()
    assert (
        tallybn.json("score", data, "--network=m.json", "--score=bdeu", "--ess=3")["sum"]
        == (report["score"])
    )
    tallybn("learn", data, "--score=bdeu", "--ess=3", "-o", "m.bif")
    assert dense_tables(load(tallybn, "m.bif")) == dense_tables(model)
    assert tallybn("learn", data, "--format=string").stdout.startswith("[")
    assert "which format" in tallybn.fails("learn", "absent.csv", "-o", "m.doc", status=2)


def test_an_interrupted_search_still_writes_its_model(tallybn, root):
    command = ["learn", root / "docs/example/commute.csv", "--search=anneal", "-o", "m.json"]
    tallybn(*command)
    started = time.monotonic()
    tallybn(*command)
    with tallybn.start(*command, "--effort=1e6") as process:
        time.sleep(0.5 + 3 * (time.monotonic() - started))
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130
    assert load(tallybn, "m.json")["settings"]["stopped"] == "interrupted"
    assert "No such file" in tallybn.fails("learn", "-", "-o", "absent/m.json")


def test_learn_keeps_known_directions(tallybn, write):
    data = write("t.csv", TABLE + TABLE.split("\n", 1)[1] * 9)
    tallybn("learn", data, "--forbid", "A->Y", "-o", "m.json")
    assert node_of(load(tallybn, "m.json"), "A")["reversible"] == [False]


def test_a_node_is_not_fitted_to_rows_in_which_it_was_set(tallybn, write):
    data = write("t.csv", "A,Y,set\n" + "a,y,none\nb,n,none\n" * 20 + "a,n,Y\n" * 20)
    flags = ["--interventions=set", "--require=A->Y", "--estimator=mle"]
    report = tallybn.json("learn", data, *flags, "-o", "m.json")
    model = load(tallybn, "m.json")
    assert dense_tables(model) == [pytest.approx([2 / 3, 1 / 3]), [0, 1, 1, 0]]
    assert model["score"] == report["score"]


def bde(model, rows, child, parents, ess):
    prior, counts = Counter(), Counter((tuple(row[p] for p in parents), row[child]) for row in rows)
    for cells, p in joint(model):
        prior[tuple(cells[p] for p in parents), cells[child]] += ess * p
    score = 0
    for given in {given for given, _ in counts}:
        cells = [(prior[given, s], counts[given, s]) for s in node_of(model, child)["states"]]
        score += sum(math.lgamma(a + n) - math.lgamma(a) for a, n in cells)
        score += math.lgamma(sum(a for a, _ in cells)) - math.lgamma(sum(map(sum, cells)))
    return score


def test_bde_equals_enumeration(tallybn, write):
    """The first family has too many cells for one query. A's last state never occurs."""
    states = {name: list("zyxwvuts") for name in "ABCD"} | {"E": ["1", "0"]}
    model, draw = random_model(states, most_parents=1), random.Random(1)
    rows = [{name: draw.choice(labels[:7]) for name, labels in states.items()} for _ in range(80)]
    data = write("t.csv", "\n".join(map(",".join, [states, *(row.values() for row in rows)])))
    families = ["BEADC", "AE", "C"]
    flags = ["--score=bd", "--ess=5", "--prior-network", write("p.json", json.dumps(model))]
    listed = "\n".join(map("\t".join, families))
    scores = tallybn.json("score", data, "--families=-", *flags, input=listed)["scores"]
    assert scores == pytest.approx([bde(model, rows, f[0], f[1:], 5) for f in families], rel=1e-9)


def test_a_uniform_prior_network_gives_bdeu(tallybn, write):
    uniform = SMALL.replace("0.9, 0.1", "0.5, 0.5").replace("0.3, 0.7", "0.5, 0.5")
    data, prior = write("t.csv", TABLE.replace(",k", "").replace(",K", "")), write("p.bif", uniform)
    for command, field in ((["score", "--network=[A][Y|A]"], "sum"), (["learn"], "score")):
        ours = tallybn.json(*command, data, "--score=bd", "--prior-network", prior)[field]
        assert ours == pytest.approx(tallybn.json(*command, data, "--score=bdeu")[field])
    assert "--score bd" in tallybn.fails("learn", data, "--prior-network", prior, status=2)
    other = write("u.csv", "A,Y\na,y\nc,n\n")
    message = tallybn.fails("score", other, "--all=1", "--score=bd", "--prior-network", prior)
    assert 'has no state "c"' in message


def test_the_penguins_page(tallybn, shared, tmp_path):
    report = tallybn.json("learn", shared / "data/messy/penguins_raw.csv", "-o", "m.html")
    assert {"Species", "Body Mass (g)"} in [set(arc) for arc in report["arcs"]]
    assert '"column": "Individual ID", "kind": "left_out"' in (tmp_path / "m.html").read_text()


def test_adult(tallybn, shared, write):
    folder = shared / "data/tables/uci"
    target = tallybn.json("learn", folder / "adult.train.csv.gz", "-o", "m.json")["nodes"][-1]
    message = tallybn.fails("predict", "m.json", folder / "adult.test.csv.gz", "--target", target)
    assert "trailing full stop" in message
    test = gzip.decompress((folder / "adult.test.csv.gz").read_bytes()).replace(b"K.", b"K")
    report = tallybn.json("predict", "m.json", write("t.csv", test), "--target", target)
    assert report["scored"] == 16281
    assert report["accuracy"] >= 0.84
