"""Learning, fitting and auditing dynamic networks."""

import json
import math
import random
import signal
import time
from collections import Counter
from itertools import combinations

import pytest

PANEL = ("--id", "id", "--time", "t")


def simulate(rules, subjects, steps, seed=1, noise=0.1):
    """Rows of bits. A rule gets `at(name, lag)`, and a name with no rule is a coin."""
    generator = random.Random(seed)
    rows = []
    for subject in range(subjects):
        history, fixed = [], generator.randrange(2)

        def at(name, lag=0, history=history):
            return history[-1 - lag][name] if lag < len(history) else generator.randrange(2)

        for step in range(steps):
            history.append({"id": f"s{subject}", "t": step, "G": fixed})
            for name, rule in rules.items():
                value = rule(at) if rule else generator.randrange(2)
                history[-1][name] = value ^ (generator.random() < noise)
        rows += history
    return rows


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)])


def lagged(rows, lags, names):
    """The transitions, as a person would build them for a static tool."""
    known = {(row["id"], row["t"]): row for row in rows}
    return [
        {name: row[name] for name in ("G", *names)}
        | {
            f"{name}[t-{lag}]": known[row["id"], row["t"] - lag][name]
            for lag in range(1, lags + 1)
            for name in names
        }
        for row in rows
        if all((row["id"], row["t"] - lag) in known for lag in range(1, lags + 1))
    ]


def entropy(rows, *names):
    counts = Counter(tuple(row[name] for name in names) for row in rows)
    return -sum(count / len(rows) * math.log(count / len(rows)) for count in counts.values())


def arcs_of(pairs):
    return {f"{parent}>{child}" for parent, child in pairs}


RULES = {
    "X": None,
    "Y": lambda at: at("X", 2) & at("G"),
    "Z": lambda at: at("Z", 1) | at("Y"),
    "W": lambda at: at("X", 3) & at("Z", 1),
}
PLANTED = {"X[t-2]>Y", "G>Y", "Z[t-1]>Z", "Y>Z", "X[t-3]>W", "Z[t-1]>W"}


@pytest.fixture(scope="module")
def rows():
    """Subjects of many lengths, with gaps, in no order."""
    generator = random.Random(2)
    kept = [row for row in simulate(RULES, 150, 40) if generator.random() < 0.95]
    kept = [row for row in kept if row["t"] < 10 + int(row["id"][1:])]
    generator.shuffle(kept)
    return kept


@pytest.fixture
def panel(rows, write):
    return (write("panel.csv", text_of(rows)), *PANEL)


@pytest.mark.parametrize("search", ["hc", "tabu", "anneal", "order", "exact"])
def test_every_search_recovers_a_planted_process(tallybn, panel, rows, search):
    found = tallybn.json("learn", *panel, "--lags=3", "--search", search, "--max-parents=3")
    assert arcs_of(found["arcs"]) == PLANTED
    assert found["reversible"] == []
    assert found["rows"] == len(lagged(rows, 3, RULES))
    assert found["static"] == ["G"]
    assert found["initial_rows"] == found["subjects"] == 150
    assert [node for node in found["nodes"] if "G" in node] == ["G"]
    assert "G" not in {child for _, child in found["initial_arcs"]}


@pytest.mark.parametrize("score", ["bic", "ebic", "bdeu", "bds", "k2", "fnml", "qnml", "mit"])
def test_scores_are_those_of_a_lagged_table(tallybn, panel, rows, write, score):
    found = tallybn.json("learn", *panel, "--lags=2", "--search=hc", "--score", score)
    families = [[name, *(a for a, b in found["arcs"] if b == name)] for name in RULES]
    write("families", "".join("\t".join(family) + "\n" for family in families))
    write("lagged.csv", text_of(lagged(rows, 2, RULES)))
    static = tallybn.json("score", "lagged.csv", "--families=families", "--score", score)
    assert (found["score"], found["rows"]) == (static["sum"], static["rows"])


def test_the_order_of_the_rows_changes_nothing(tallybn, panel, rows, write):
    write("sorted.csv", text_of(sorted(rows, key=lambda row: (row["t"], row["id"]))))
    assert tallybn("learn", "sorted.csv", *PANEL).stdout == tallybn("learn", *panel).stdout


def test_a_static_value_need_be_written_only_once(tallybn, write):
    rows = simulate(RULES, 40, 10)
    write("whole.csv", text_of(rows))
    write("once.csv", text_of([row | {"G": row["G"] if row["t"] == 3 else ""} for row in rows]))
    options = (*PANEL, "--lags=2", "--search=hc", "--keep=G")
    assert (
        tallybn("learn", "once.csv", *options).stdout
        == tallybn("learn", "whole.csv", *options).stdout
    )
    score = tallybn.json("learn", "whole.csv", *options, "-o", "model.json")["score"]
    assert tallybn.json("audit", "model.json", "once.csv")["score"] == score


def test_independent_nodes_get_their_best_parents(tallybn, write):
    """No single parent says anything about an exclusive or, so climbing cannot find it."""
    rules = dict.fromkeys("ABCD") | {"Y": lambda at: at("A", 1) ^ at("B", 2) ^ at("G")}
    rows = simulate(rules, 20, 40)
    learn = ("learn", write("xor.csv", text_of(rows)), *PANEL, "--lags=2", "--no-same-step")
    found = tallybn.json(*learn, "--max-parents=3")
    assert arcs_of(found["arcs"]) == {"A[t-1]>Y", "B[t-2]>Y", "G>Y"}
    assert (found["search"], found["stopped"]) == ("exact", "optimum")
    assert tallybn.json(*learn, "--search=hc")["score"] < found["score"]

    knowledge = ("--require=C[t-1]->Y", "--forbid=G->A", "--max-parents=3", "--score=loglik")
    table = lagged(rows, 2, rules)
    best = sum(
        max(
            entropy(table, *parents) - entropy(table, child, *parents)
            for parents in combinations(set(table[0]) - set(rules), 3)
            if (child != "Y" or "C[t-1]" in parents) and (child != "A" or "G" not in parents)
        )
        for child in rules
    )
    assert tallybn.json(*learn, *knowledge)["score"] == pytest.approx(best * len(table), abs=1e-5)


def test_a_limit_on_parents_is_never_met_by_a_guess(tallybn, write):
    table = write("wide.csv", text_of(simulate({f"v{i}": None for i in range(60)}, 2, 50)))
    learn = ("learn", table, *PANEL, "--lags=2", "--no-same-step", "--score=bdeu")
    slow = tallybn(*learn, "--max-parents=5", "--time-limit=0.1", "--json")
    assert "may take minutes" in slow.stderr
    assert json.loads(slow.stdout)["search"] == "exact"
    assert "too many to try them all" in tallybn.fails(*learn, "--max-parents=7")


def test_a_list_of_arcs_is_scored_in_time(tallybn, panel, write):
    found = tallybn.json("learn", *panel, "--search=hc")
    write("arcs.csv", "from,to\n" + "".join(f"{a},{b}\n" for a, b in found["arcs"]))
    scored = tallybn.json("score", *panel, "--network=arcs.csv")
    assert scored["sum"] == pytest.approx(found["score"])
    assert "--network" in tallybn.fails("score", *panel, "--all=1", status=2)


def test_a_block_must_leave_something_to_draw(tallybn, write):
    learn = ("learn", write("d.csv", text_of(simulate({"X": None}, 1, 21))), *PANEL)
    assert tallybn.json(*learn, "--bootstrap=2", "--block=10")["replicates"] == 2
    assert "at most half" in tallybn.fails(*learn, "--bootstrap=2", "--block=11")


def test_a_score_of_zero_has_no_sign(tallybn, write):
    table = write("one.csv", "t,X,Y\n1,,a\n2,a,b\n3,b,b\n4,b,a\n5,a,a\n6,b,b\n")
    assert "1 row\nbic 0.000000\n" in tallybn("learn", table, "--time=t").stdout


def test_lags_are_compared_on_the_same_rows(tallybn, panel, rows, write):
    found = tallybn.json("learn", *panel, "--max-lags=5", "--search=hc")
    assert (found["lags"], found["rows"]) == (3, len(lagged(rows, 3, RULES)))
    assert arcs_of(found["arcs"]) == PLANTED
    one, two, three, four, five = found["lag_scores"]
    assert one < two < three == four == five
    write("lagged.csv", text_of(lagged(rows, 5, RULES)))
    write("families", "X\nY\tG\tX[t-2]\nZ\tY\tZ[t-1]\nW\tX[t-3]\tZ[t-1]\n")
    assert three == tallybn.json("score", "lagged.csv", "--families=families")["sum"]
    needed = tallybn.json("learn", *panel, "--max-lags=5", "--search=hc", "--require=X[t-4]->X")
    assert (needed["lags"], needed["lag_scores"][:3]) == (4, [None] * 3)


def test_what_time_adds(tallybn, panel, rows):
    found = tallybn.json("learn", *panel, "--lags=3", "--search=hc")
    table, adds = lagged(rows, 3, RULES), found["time_adds"]
    first = {row["id"]: row for row in sorted(rows, key=lambda row: -row["t"])}.values()
    assert [node["node"] for node in adds["nodes"]] == list(RULES)
    for node in adds["nodes"]:
        name, size = node["node"], len(table)
        parents = [a for a, b in found["arcs"] if b == name]
        alone, added = entropy(table, name), 2 ** len(parents) - 1
        gain = size * (alone + entropy(table, *parents) - entropy(table, name, *parents))
        expected = [gain, gain - added, gain - added * math.log(size) / 2]
        expected.append(size * (entropy(first, name) - alone))
        figures = [node[key] for key in ("dl", "dq_aic", "dq_bic", "drift")]
        assert figures == pytest.approx(expected, abs=1e-6)
    for key in ("dl", "dq_aic", "dq_bic", "drift"):
        assert adds[key] == pytest.approx(sum(node[key] for node in adds["nodes"]))
    (arc,) = (arc for arc in found["arc_weights"] if arc["from"] == "G")
    cmi = entropy(table, "Y", "X[t-2]") + entropy(table, "G", "X[t-2]")
    cmi -= entropy(table, "Y", "G", "X[t-2]") + entropy(table, "X[t-2]")
    assert [arc["cmi"], arc["gain"]] == pytest.approx([cmi, size * cmi - math.log(size)])


def test_a_saved_model_is_audited_and_refitted(tallybn, panel, rows):
    options = ("--lags=3", "--search=hc", "--estimator=mle")
    found = tallybn.json("learn", *panel, *options, "-o", "model.json")
    audit = tallybn.json("audit", "model.json", "panel.csv")
    assert audit["time_adds"] == found["time_adds"]
    assert sorted(map(str, audit["arcs"])) == sorted(map(str, found["arc_weights"]))
    assert (audit["initial"]["score"], audit["initial"]["rows"]) == (found["initial_score"], 150)
    table = lagged(rows, 3, RULES)
    given = entropy(table, *table[0]) - entropy(table, *(set(table[0]) - set(RULES)))
    left = sum(entropy(table, name) for name in RULES) - found["time_adds"]["dl"] / len(table)
    assert [audit["divergence"], audit["model_divergence"]] == pytest.approx([left - given] * 2)
    lines = tallybn("score", "panel.csv", "--network=model.json").stdout.splitlines()
    assert lines[2].split("\t")[1:] == ["Y", "G", "X[t-2]"]
    assert sum(float(line.split("\t")[0]) for line in lines) == pytest.approx(found["score"])
    assert "Initial network" in tallybn("audit", "model.json", "panel.csv").stdout

    tallybn("fit", "panel.csv", "--network=model.json", "--estimator=mle", "-o", "again.json")
    assert tallybn.json("compare", "model.json", "again.json")["kl"] == pytest.approx(0, abs=1e-12)


def test_both_networks_share_one_list_of_states(tallybn, write):
    write("series.csv", "id,t,x\na,1,ok\na,2,ok\na,3,fail\nb,1,ok\nb,2,fail\nb,3,fail\n")
    write("arcs.csv", "from,to\nx[t-1],x\n")
    tallybn("fit", "series.csv", *PANEL, "--network=arcs.csv", "--estimator=mle", "-o", "m.json")
    tallybn("convert", "m.json", "m.bif", "--slices=2")
    text = "".join((tallybn.folder / "m.bif").read_text().split())
    assert "table0,1;" in text
    assert "(ok)0.6666666666666666,0.3333333333333333;" in text


def test_knowledge_reaches_the_network_that_it_is_about(tallybn, write):
    rows = [row | {"H": int(row["id"][1:]) % 3} for row in simulate(RULES, 60, 20)]
    learn = ("learn", write("panel.csv", text_of(rows)), *PANEL, "--lags=3", "--search=hc")
    rules = ("--require=G->H", "--require=X->W", "--require=W[t-2]->X", "--forbid=X[t-2]->*")
    found = tallybn.json(*learn, *rules)
    assert {"G>H", "X>W"} <= arcs_of(found["initial_arcs"])
    assert {"X>W", "W[t-2]>X"} <= arcs_of(found["arcs"])
    assert not {"G>H", "X[t-2]>Y"} & arcs_of(found["arcs"])
    assert "no parents" in tallybn.fails(*learn, "--require=X->G")
    assert "no parents" in tallybn.fails(*learn, "--require=X->Y[t-1]")
    assert "4 steps back" in tallybn.fails(*learn, "--forbid=X[t-4]->Y")
    assert "within a step" in tallybn.fails(*learn, "--require=X->Y", "--no-same-step")


def test_a_prior_network_names_past_values(tallybn, panel, rows, write):
    write("lagged.csv", text_of(lagged(rows, 1, RULES)))
    tallybn("learn", "lagged.csv", "--search=hc", "-o", "prior.json")
    prior = ("--score=bd", "--prior-network=prior.json", "--ess=20")
    found = tallybn.json("learn", *panel, "--search=hc", *prior)
    families = [[name, *(a for a, b in found["arcs"] if b == name)] for name in RULES]
    write("families", "".join("\t".join(family) + "\n" for family in families))
    static = tallybn.json("score", "lagged.csv", "--families=families", *prior)
    assert found["score"] == pytest.approx(static["sum"])


def test_a_step_that_was_set_is_not_scored(tallybn, write):
    rows = simulate({"X": lambda at: at("X", 1)}, 10, 30)
    rows = [row | {"set": "X" if row["t"] % 5 == 4 else ""} for row in rows]
    write("panel.csv", text_of(rows))
    found = tallybn.json("learn", "panel.csv", *PANEL, "--interventions=set", "--score=loglik")
    table = [row for row in lagged(rows, 1, ["X", "set"]) if not row["set"]]
    left = entropy(table, "X", "G", "X[t-1]") - entropy(table, "G", "X[t-1]")
    assert found["score"] == pytest.approx(-len(table) * left)
    assert found["nodes"] == ["G", "X", "X[t-1]"]


def strength(found, parent, child):
    pairs = {(pair["from"], pair["to"]): pair for pair in found["strengths"]}
    return pairs[parent, child]["strength"]


def test_the_bootstrap_draws_whole_subjects_or_blocks(tallybn, write):
    """Only one subject of five, or the first fifth of the series, has the arc."""
    rows = simulate({"X": None, "Y": lambda at: at("X", 1)}, 1, 300, noise=0)
    rows += simulate({"X": None, "Y": None}, 5, 300, seed=2)[300:]
    write("panel.csv", text_of(rows))
    write("series.csv", text_of([row | {"t": step} for step, row in enumerate(rows)]))
    options = ("--time=t", "--columns=X,Y", "--no-same-step", "--bootstrap=100")
    by_subject = tallybn.json("learn", "panel.csv", "--id=id", *options)
    assert strength(by_subject, "X[t-1]", "Y") == pytest.approx(1 - 0.8**5, abs=0.14)
    assert strength(tallybn.json("learn", "series.csv", *options), "X[t-1]", "Y") > 0.97
    assert (
        strength(tallybn.json("learn", "series.csv", *options, "--block=500"), "X[t-1]", "Y") < 0.85
    )


def test_a_subject_with_a_count_is_drawn_as_many(tallybn, write):
    rows = [row | {"n": 40} for row in simulate({"X": None, "Y": lambda at: at("X", 1)}, 1, 30)]
    rows += [row | {"n": 40} for row in simulate({"X": None, "Y": None}, 2, 30, seed=2)[30:]]
    options = ("--columns=X,Y", "--counts=n", "--no-same-step", "--bootstrap=30")
    found = tallybn.json("learn", write("panel.csv", text_of(rows)), *PANEL, *options)
    assert strength(found, "X[t-1]", "Y") == 1


@pytest.mark.parametrize("how", ["time limit", "interrupted"])
def test_a_search_that_is_stopped_gives_both_networks(tallybn, panel, how):
    slow = ("learn", *panel, "--max-lags=3", "--search=anneal", "--effort=1e5", "-o", "m.json")
    if how == "time limit":
        found = tallybn.json(*slow, "--time-limit=0.2")
    else:
        tallybn("learn", *panel)  # builds the kernels
        with tallybn.start(*slow, "--json") as process:
            try:
                process.stderr.readline()  # the notice of gaps
                time.sleep(1)
                process.send_signal(signal.SIGINT)
                found = json.loads(process.communicate(timeout=20)[0])
            finally:
                process.kill()
        assert process.returncode == 130
    assert (found["stopped"], arcs_of(found["arcs"])) == (how, PLANTED)
    assert tallybn.json("audit", "m.json", "panel.csv")["score"] == found["score"]


def test_what_cannot_be_learned_is_explained(tallybn, panel, write):
    assert "no subject has more than 40" in tallybn.fails("learn", *panel, "--lags=4000000000")
    assert "need --time" in tallybn.fails("learn", "panel.csv", "--lags=2", status=2)
    assert "needs --time" in tallybn.fails("learn", "panel.csv", "--id=id", status=2)
    assert "--id" in tallybn.fails("learn", "panel.csv", "--time=t")
    assert "ever changes" in tallybn.fails("learn", *panel, "--columns=G")
    write("once.csv", "id,t,x\na,1,u\nb,2,v\n")
    assert "no transitions" in tallybn.fails("learn", "once.csv", *PANEL)
    write("twice.csv", "t,x,x[t-1]\n1,u,v\n2,v,u\n")
    assert "name of a past value" in tallybn.fails("learn", "twice.csv", "--time=t")


def test_mvad(tallybn, shared):
    found = tallybn.json("learn", shared / "data/series/mvad.csv.gz", "--id=id", "--time=time")
    assert (found["rows"], arcs_of(found["arcs"])) == (50552, {"state[t-1]>state", "gcse5eq>state"})
    figures = [found["score"], found["time_adds"]["dl"], found["time_adds"]["dq_bic"]]
    assert figures == pytest.approx([-9853.060, 69037.594, 68739.748], abs=5e-4)


def test_the_weather_persists(tallybn, shared):
    learn = ("learn", shared / "data/series/weather_seattle_newyork.csv.gz", "--id=id")
    found = tallybn.json(*learn, "--time=date", "--drop=time")
    assert (found["rows"], found["step"], found["time_gaps"]) == (2920, "1 day", 0)
    assert {f"{x}[t-1]>{x}" for x in ("temp_min", "wind", "weather")} <= arcs_of(found["arcs"])
    assert found["score"] == tallybn.json(*learn, "--time=time", "--drop=date")["score"]


def test_beijing_s_air_follows_the_wind(tallybn, shared):
    path = shared / "data/series/beijing_pm25.csv.gz"
    found = tallybn.json("learn", path, "--time=time", "--columns=pm2.5,cbwd,TEMP,hour")
    assert {"pm2.5[t-1]>pm2.5", "cbwd[t-1]>pm2.5", "hour[t-1]>hour"} <= arcs_of(found["arcs"])
