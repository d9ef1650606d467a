"""tallybn audit and tallybn rank-scores, against counts made in Python."""

import json
import math
import random
import signal
import time
from collections import Counter

import pytest
from networks import distribution, load
from test_learn import chain_rows, csv_text

# Suzuki's example: Y is Z and W, so it says nothing more about X.
SUZUKI = csv_text("XZWY", [(z ^ w, z, w, z & w) for z in (0, 1) for w in (0, 1)] * 3)


def entropy(rows, columns):
    counts = Counter(tuple(row[i] for i in columns) for row in rows)
    return -sum(n * math.log(n / len(rows)) for n in counts.values()) / len(rows)


def by_arc(result):
    return {arc["from"] + arc["to"]: arc for arc in result["arcs"]}


@pytest.mark.parametrize("score", ["bdeu", "bds", "bdj", "k2", "fnml", "loglik", "bic"])
def test_only_bdeu_rewards_a_parent_that_says_nothing(tallybn, score):
    arguments = ["audit", "[Z][W][Y|Z:W][X|Z:W:Y]", "-", "--score", score]
    arcs = by_arc(tallybn.json(*arguments, input=SUZUKI))
    assert [name for name, arc in arcs.items() if arc["flagged"]] == ["YX"] * (score == "bdeu")
    assert arcs["YX"]["cmi"] == 0
    if score == "bdeu":
        assert arcs["YX"]["gain"] == pytest.approx(3.4226644402 - 3.1206342302)
        assert "Y -> X  (flagged" in tallybn(*arguments, input=SUZUKI).stdout


@pytest.mark.parametrize("extra", [0, 1])
def test_the_flag_needs_exact_independence(tallybn, extra):
    """One row in a billion is far below what the information resolves."""
    cells = [(0, 0, 10**9 + extra), (0, 1, 1), (1, 0, 10**9), (1, 1, 1)]
    rows = [(z, z, x, n) for z in (0, 1) for _, x, n in cells[2:]]
    rows += [(2, y, x, n // 1000 + (n % 1000)) for y, x, n in cells]
    flags = ["--counts=n", "--score=bdeu", "--ess=100"]
    result = tallybn.json("audit", "[Z][Y][X|Z:Y]", "-", *flags, input=csv_text("ZYXn", rows))
    arc = by_arc(result)["YX"]
    assert arc["gain"] > 1
    assert arc["cmi"] < 1e-12
    assert arc["flagged"] == (extra == 0)


def test_gains_information_and_divergences(tallybn, write):
    rows = chain_rows(4, 300)
    data = write("t.csv", csv_text("ABCD", rows))
    other = write("other.csv", csv_text("DCBA", chain_rows(4, 40)))
    tallybn("fit", other, "--network", "[A][B|A][D][C|B:D]", "-o", "m.json")
    result = tallybn.json("audit", "m.json", data)

    def conditional(child, parents):
        return entropy(rows, [child, *parents]) - entropy(rows, parents)

    for name, parent, child, others in [("AB", 0, 1, []), ("BC", 1, 2, [3]), ("DC", 3, 2, [1])]:
        cmi = conditional(child, others) - conditional(child, [parent, *others])
        gain = 300 * cmi - 2 ** len(others) * math.log(300) / 2
        arc = by_arc(result)[name]
        assert (arc["cmi"], arc["gain"]) == pytest.approx((cmi, gain))
    families = [(0, []), (1, [0]), (3, []), (2, [1, 3])]
    whole = entropy(rows, range(4))
    assert result["divergence"] == pytest.approx(sum(conditional(*f) for f in families) - whole)

    loss = 0
    for node in load(tallybn, "m.json")["nodes"]:
        for cells in (dict(zip("ABCD", map(str, row))) for row in rows):
            chances = distribution(node, [cells[parent] for parent in node["parents"]])
            loss -= math.log(chances[node["states"].index(cells[node["name"]])]) / 300
    assert result["model_divergence"] == pytest.approx(loss - whole)
    strange = csv_text("ABCD", [*rows, (2, 0, 0, 0)])
    assert tallybn.json("audit", "m.json", "-", input=strange)["model_divergence"] is None


@pytest.mark.parametrize("flags", ["--score=bdeu --ess=7", "--penalty=1.25", "--score=k2"])
def test_the_score_is_the_models_own_unless_flags_say(tallybn, write, flags):
    data = write("t.csv", SUZUKI)
    learned = tallybn.json("learn", data, *flags.split(), "-o", "m.json")
    assert tallybn.json("audit", "m.json", data)["score"] == learned["score"]
    plain = tallybn.json("score", data, "--network", "m.json", "--score", "aic")
    assert tallybn.json("audit", "m.json", data, "--score", "aic")["score"] == plain["sum"]


def stored_gains(model):
    return {
        parent + node["name"]: gain
        for node in model["nodes"]
        for parent, gain in zip(node["parents"], node["gains"])
    }


def check_agreement(tallybn, data, score):
    """Audit, fit and score must all give what learn stored in m.json."""
    model = load(tallybn, "m.json")
    result = tallybn.json("audit", "m.json", data)
    assert result["score"] == model["score"]
    assert {name: arc["gain"] for name, arc in by_arc(result).items()} == stored_gains(model)
    assert (result["divergence"], result["model_divergence"]) == (None, None)
    flags = [data, "--network=m.json", "--score", score]
    scored = tallybn.json("score", *flags)
    assert (scored["sum"], scored["rows"]) == (model["score"], result["rows"])
    tallybn("fit", *flags, "-o", "again.json")
    again = load(tallybn, "again.json")
    for new, old in zip(again["nodes"], model["nodes"]):
        assert new | {"reversible": 0} == old | {"reversible": 0}  # --require is not recorded
    assert again["settings"]["interventions"] == model["settings"]["interventions"]
    return result


@pytest.mark.parametrize(("blank", "label"), [("", "B"), ("0", "2")])
def test_arcs_are_judged_where_the_child_was_not_set(tallybn, write, blank, label):
    seen = [(0, 0, 0)] * 30 + [(0, 1, 1)] * 6 + [(1, 1, 1)] * 20 + [(1, 0, 1)] * 4
    forced = [(0, 1, 1)] * 25 + [(1, 0, 0)] * 15
    rows = [(*row, blank) for row in seen] + [(*row, label) for row in forced]
    data = write("t.csv", csv_text([*"CBA", "set"], rows))
    flags = ["--interventions=set", "--require=C->B", "--require=B->A", "--max-parents=1"]
    tallybn("learn", data, *flags, "-o", "m.json")
    result = check_agreement(tallybn, data, "bic")
    assert result["rows"] == 100
    for name, own, parent in [("CB", seen, 0), ("BA", seen + forced, 1)]:
        ends = [parent, parent + 1]
        cmi = sum(entropy(own, [end]) for end in ends) - entropy(own, ends)
        arc = by_arc(result)[name]
        assert (arc["cmi"], arc["gain"]) == pytest.approx(
            (cmi, len(own) * cmi - math.log(len(own)) / 2)
        )
    assert "no divergence" in tallybn("audit", "m.json", data).stdout

    plain = write("plain.csv", csv_text("CBA", seen))
    for command in ("audit m.json", "fit --network=m.json", "score --network=m.json"):
        message = tallybn.fails(*command.split(), plain)
        assert '"set"' in message
        assert "interventions" in message
    tallybn("score", plain, "--all=1", "--score=bd", "--prior-network=m.json")
    observed = write("o.csv", csv_text([*"CBA", "set"], [(*row, "") for row in seen]))
    result = tallybn.json("audit", "m.json", observed)
    assert result["divergence"] == tallybn.json("audit", "[C][B|C][A|B]", plain)["divergence"]
    assert result["model_divergence"] > result["divergence"] > 0


@pytest.mark.parametrize("kind", ["bif", "xmlbif", "csv", "txt"])
@pytest.mark.parametrize("column", ["what & <why> é", "a;{b}"])
def test_every_format_keeps_the_interventions_or_says_how_to(tallybn, write, kind, column):
    seen = [("a", "x")] * 30 + [("a", "y")] * 10 + [("b", "y")] * 20
    rows = [(*row, "") for row in seen] + [("b", "x", "B")] * 40
    data = write("t.csv", csv_text(["A", "B", f'"{column}"'], rows))
    flag, name = f"--interventions={column}", f"m.{kind}"
    notice = tallybn("learn", data, flag, "--require=A->B", "-o", name).stderr
    kept = "bif" in kind and ";" not in column
    assert ("--interventions" in notice) != kept
    flags = [] if kept else [flag]
    information = entropy(seen, [0]) + entropy(seen, [1]) - entropy(seen, [0, 1])
    audit = tallybn.json("audit", name, data, *flags)
    assert by_arc(audit)["AB"]["cmi"] == pytest.approx(information)
    assert tallybn.json("score", data, "--network", name, *flags)["sum"] == audit["score"]
    tallybn("fit", data, "--network", name, *flags, "--estimator=mle", "-o", "fit.json")
    assert "y,1\n" in tallybn("predict", "fit.json", "--target=B", "--given=A=b").stdout
    plain = write("plain.csv", csv_text("AB", seen))
    audit = tallybn.json("audit", "fit.json", plain, "--interventions=")
    assert by_arc(audit)["AB"]["cmi"] == pytest.approx(information)


@pytest.mark.parametrize("names", ["BAs", "sAB", "xABs"])
def test_a_numbered_intervention_does_not_slip_to_another_node(tallybn, write, names):
    rows = [{"A": i % 2, "B": i // 2 % 2, "x": 1, "s": i % 3} for i in range(24)]

    def table(order):
        return write("t.csv", csv_text(order, [[row[name] for name in order] for row in rows]))

    tallybn("learn", table("ABs"), "--interventions=s", "-o", "m.json")
    assert "ambiguous" in tallybn.fails("audit", "m.json", table(names))


def test_flags_ignore_the_rows_in_which_the_child_was_set(tallybn, write):
    rows = [(z ^ w, z, w, z & w, "") for z in (0, 1) for w in (0, 1)] * 3
    rows += [(y, 0, 0, y, "X;Y;Z") for y in (0, 1)] * 5
    data = write("t.csv", csv_text([*"XZWY", "set"], rows))
    flags = [f"--require={parent}->X" for parent in "ZWY"]
    tallybn("learn", data, "--interventions=set", "--score=bdeu", *flags, "-o", "m.json")
    arc = by_arc(check_agreement(tallybn, data, "bdeu"))["YX"]
    assert (arc["flagged"], arc["cmi"]) == (True, 0)
    assert arc["gain"] == pytest.approx(3.4226644402 - 3.1206342302)


def test_nothing_supports_an_arc_into_a_node_that_was_always_set(tallybn, write):
    data = write("t.csv", "A,B,set\n" + "0,0,B\n1,1,B\n" * 20)
    tallybn("learn", data, "--interventions=set", "--require=A->B", "-o", "m.json")
    (arc,) = check_agreement(tallybn, data, "bic")["arcs"]
    assert (arc["gain"], arc["cmi"], arc["p_value"], arc["flagged"]) == (0, 0, 1, False)


def test_the_experiments_of_sachs_keep_their_gains(tallybn, shared):
    data = shared / "data/tables/sachs.interventional.csv.gz"
    tallybn("learn", data, "--interventions=INT", "--score=bdeu", "-o", "m.json")
    assert check_agreement(tallybn, data, "bdeu")["rows"] == 5400


def held_out_loss(train, row, penalty):
    """Of two binary columns, joined if that gains more than the penalty, with one count added."""
    gain = len(train) * (entropy(train, [0]) + entropy(train, [1]) - entropy(train, [0, 1]))
    like = [other for other in train if other[0] == row[0]]
    basis = like if gain > penalty else train
    chance = (sum(other[1] == row[1] for other in basis) + 1) / (len(basis) + 2)
    return -math.log(chance * (len(like) + 1) / (len(train) + 2))


def test_leaving_one_out_gives_the_exact_loss(tallybn):
    rows = [(0, 0)] * 9 + [(0, 1)] * 3 + [(1, 0)] * 4 + [(1, 1)] * 7
    flags = ["--scores", "bic, aic,loglik", "--folds=23", "--estimator=dirichlet", "--forbid=B->A"]
    text = csv_text("AB", [*rows, ("?", 1)])
    result = tallybn.json("rank-scores", "-", *flags, "--gaps=drop", input=text)
    losses = {
        name: [held_out_loss(rows[:i] + rows[i + 1 :], row, penalty) for i, row in enumerate(rows)]
        for name, penalty in [("bic", math.log(22) / 2), ("aic", 1), ("loglik", 0)]
    }
    ranked = sorted(losses, key=lambda name: sum(losses[name]))
    assert [line["score"] for line in result["ranking"]] == ranked != list(losses)
    assert (result["folds"], result["rows"]) == (23, 23)
    for line in result["ranking"]:
        gaps = [a - b for a, b in zip(losses[line["score"]], losses[ranked[0]])]
        mean = sum(gaps) / 23
        error = math.sqrt(sum((gap - mean) ** 2 for gap in gaps) / (22 * 23))
        assert line["log_loss"] == pytest.approx(sum(losses[line["score"]]) / 23)
        assert (line["behind"], line["standard_error"]) == pytest.approx((mean, error))


def test_a_score_that_overfits_comes_last(tallybn):
    draw = random.Random(1)
    text = csv_text("ABCDEF", [draw.choices(range(3), k=6) for _ in range(300)])
    lines = tallybn("rank-scores", "-", "--scores=loglik,bdeu:2", input=text).stdout.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["score", "bdeu:2", "loglik"]
    assert float(lines[1].split()[1]) == pytest.approx(6 * math.log(3), abs=0.05)


@pytest.mark.parametrize("flag", ["--counts", "--weights"])
def test_weights_count_in_the_folds(tallybn, flag):
    """Were a counted row held out whole, its cell would be unseen and the loss far higher."""
    cells = [(0, 0, 6000), (0, 1, 1000), (1, 0, 1000), (1, 1, 2000)]
    text = csv_text("ABn", cells * (1 if flag == "--counts" else 500))
    (line,) = tallybn.json("rank-scores", "-", flag, "n", "--scores=bic", input=text)["ranking"]
    expected = -sum(p * math.log(p) for p in (0.6, 0.1, 0.1, 0.2))
    assert (line["log_loss"], line["arcs"]) == (pytest.approx(expected, abs=0.005), 1)


def test_ctrl_c_keeps_the_finished_folds(tallybn, write):
    data = write("t.csv", csv_text("ABCD", chain_rows(4, 10000)))
    arguments = ["rank-scores", data, "--search=hc", "--json"]
    started = time.monotonic()
    tallybn(*arguments, "--folds=2")
    with tallybn.start(*arguments, "--folds=10000") as process:
        time.sleep(0.5 + 3 * (time.monotonic() - started))
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    result = json.loads(stdout)
    assert (process.returncode, len(result["ranking"])) == (130, 8)
    assert 0 < result["folds"] < 10000
    assert f"only {result['folds']} of the 10000 folds".encode() in stderr


def test_a_value_that_was_set_is_not_predicted(tallybn):
    """A copies B unless it was set, so only B costs anything."""
    rows = [(b, b, "none") for b in (0, 1)] * 400 + [(1 - b, b, "A") for b in (0, 1)] * 400
    flags = ["--interventions=set", "--scores=bic", "--estimator=mle"]
    result = tallybn("rank-scores", "-", *flags, "--json", input=csv_text(["A", "B", "set"], rows))
    (line,) = json.loads(result.stdout)["ranking"]
    assert line["log_loss"] == pytest.approx(math.log(2), abs=0.005)


@pytest.mark.parametrize(
    ("flag", "status", "words"),
    [
        ("--scores=bic,nope", 2, "nope"),
        ("--scores=bic:3", 2, "bic:3"),
        ("--scores=bdeu:x", 2, "bdeu:x"),
        ("--score=bic", 2, "--scores"),
        ("--folds=1", 2, "--folds"),
        ("--folds=13", 1, "12 rows are too few"),
    ],
)
def test_a_ranking_that_cannot_be_made(tallybn, write, flag, status, words):
    assert words in tallybn.fails("rank-scores", write("t.csv", SUZUKI), flag, status=status)


def test_rows_too_wide_to_count_lose_only_the_divergence(tallybn, write):
    names = [f"c{i}" for i in range(9000)]
    data = write("wide.csv", "\n".join(map(",".join, [names, *["a" * 9000, "b" * 9000] * 2])))
    graph = write("wide.txt", "[c0][c1|c0]" + "".join(f"[{name}]" for name in names[2:]))
    result = tallybn.json("audit", graph, data)
    assert result["divergence"] is None
    assert result["arcs"][0]["cmi"] == pytest.approx(math.log(2))
