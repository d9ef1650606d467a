"""Each function gives what its command does, bit for bit."""

import inspect
import json
import locale
import pickle
import re
import subprocess
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import tallybn

DATA, TRUTH = "docs/example/commute.csv", "docs/example/commute.bif"

EVERYWHERE = {"json", "help", "output"}
# The flags that something other than a keyword stands for.
OF_MODEL = {"format": tallybn.Model.save, "slices": tallybn.Model.unroll}
ELSEWHERE = {
    "learn": OF_MODEL,
    "fit": OF_MODEL,
    "parent-sets": {"numbers": tallybn.ParentSets.save},
    "evidence": {"each": tallybn.Evidence},
    "memory": {"model": tallybn.load_memory, "predictions": tallybn.Memory.predict},
}


def keywords_of(function):
    parameters = inspect.signature(function).parameters
    shared = parameters["options"].annotation.__args__[0] if "options" in parameters else None
    return set(parameters) | set(getattr(shared, "__annotations__", ()))


def test_every_command_is_a_function_and_every_flag_a_keyword(run):
    commands = re.findall(r"(?m)^  ([a-z-]+)  ", run("tallybn", "--help"))
    assert {"learn", "parent-sets", "devices"} <= set(commands)
    lacking = {}
    for command in commands:
        function = getattr(tallybn, command.replace("-", "_"), None)
        known = (
            EVERYWHERE
            | set(ELSEWHERE.get(command, ()))
            | (keywords_of(function) if function else set())
        )
        known |= {f"no_{keyword}" for keyword in known}
        flags = re.findall(r"(?m)^ {2,6}(?:-\w, )?--([a-z-]+)", run("tallybn", command, "--help"))
        assert "json" in flags
        lacking[command] = {flag.replace("-", "_") for flag in flags} - known
        lacking[command] |= set() if function else {"the function"}
    assert not any(lacking.values()), f"Python lacks {[it for it in lacking.items() if it[1]]}"


def pairs(arcs):
    return [tuple(arc) for arc in arcs]


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("--score bdeu --ess 30 --estimator bdeu", dict(score="bdeu", ess=30, estimator="bdeu")),
        ("--search anneal --seed 4 --effort .1", dict(search="anneal", seed=4, effort=0.1)),
        ("--search hc --start [late][day|late]", dict(search="hc", start=[("late", "day")])),
        (
            "--require day->mood --forbid *->late --max-parents 2 --arc-penalty 3",
            dict(require=[("day", "mood")], forbid="*->late", max_parents=2, arc_penalty=3),
        ),
        (
            "--tier mood,late --tier day --arc-prior day->season=0.999",
            dict(tier=[["mood", "late"], "day"], arc_prior={("day", "season"): 0.999}),
        ),
        (
            "--drop mood --states late=yes,no,never --na bus --kernel-shape cpu --device cpu",
            dict(
                drop="mood",
                states={"late": ["yes", "no", "never"]},
                na="bus",
                kernel_shape="cpu",
                device="cpu",
            ),
        ),
        (f"--score bd --prior-network {TRUTH}", dict(score="bd", prior_network=TRUTH)),
    ],
)
@pytest.mark.filterwarnings("ignore::tallybn.Notice")
def test_learn(report, flags, keywords):
    expected = report("learn", DATA, *flags.split(), "-o", "model.json")
    model = tallybn.learn(Path(DATA), **keywords)
    assert model.text() == Path("model.json").read_text()
    assert (model.arcs, model.reversible) == (
        pairs(expected["arcs"]),
        pairs(expected["reversible"]),
    )
    for field in ("score", "nodes", "rows", "search", "stopped", "prior", "device"):
        assert getattr(model, field) == expected[field]


def test_arcs_come_alone_or_in_a_frame(commute):
    frame = pd.DataFrame({"to": ["mood"], "from": ["day"]})
    for arcs in (("day", "mood"), ("day->mood", "day->late"), frame, pl.from_pandas(frame)):
        assert ("day", "mood") in tallybn.learn(commute, require=arcs).arcs
    assert tallybn.fit(commute, frame).arcs == [("day", "mood")]


def test_bootstrap(report):
    expected = report("learn", DATA, "--bootstrap", 9, "--search", "hc", "--threshold", 0.8)
    model = tallybn.learn(DATA, bootstrap=9, search="hc", threshold=0.8)
    assert model.strengths.to_dict("records") == expected["strengths"][::2]
    assert (model.replicates, model.threshold) == (9, 0.8)


def test_a_search_that_runs_out_of_time_says_so(commute):
    with pytest.warns(tallybn.Notice, match="stopped early"):
        model = tallybn.learn(commute, search="anneal", effort=1e6, time_limit=0.05)
    assert model.stopped == "time limit"


def test_fit_takes_a_graph_in_any_form(run, commute):
    expected = run("tallybn", "fit", DATA, "--network", TRUTH, "--estimator", "mle")
    truth = tallybn.load(TRUTH)
    assert tallybn.fit(DATA, truth, estimator="mle").text() == expected
    late = pd.crosstab(commute.traffic, commute.late, normalize="index").to_numpy()
    for graph in (
        "[traffic][late|traffic]",
        [("traffic", "late")],
        nx.DiGraph({"traffic": ["late"]}),
    ):
        model = tallybn.fit(commute, graph, estimator="mle")
        assert model.parents("late") == ["traffic"]
        assert model.probabilities("late") == pytest.approx(late, abs=1e-15)
        assert len(model.nodes) == (8 if isinstance(graph, list) else 2)


def test_score(report, commute):
    expected = report("score", DATA, "--all", 2, "--score", "k2")
    scores = tallybn.score(commute, all=2, score="k2")
    assert scores.score.tolist() == expected["scores"]
    assert tallybn.score(commute, all=2, score="k2", sum=True) == expected["sum"]

    lines = [[name for name in row if isinstance(name, str)] for row in scores.to_numpy()]
    Path("list").write_text("".join("\t".join(line) + "\n" for line in lines))
    for families in ("list", [(child, parents) for child, *parents in lines]):
        assert tallybn.score(commute, families=families, score="k2").equals(scores)
    expected = report("score", DATA, "--network", TRUTH)
    assert tallybn.score(commute, network=TRUTH).score.tolist() == expected["scores"]


def test_scorer_takes_names_or_numbers(commute):
    with tallybn.Scorer(commute, score="loglik") as scorer:
        cells = commute.groupby(["traffic", "late"]).size()
        exact = (cells * np.log(cells / cells.groupby("traffic").transform("sum"))).sum()
        by_name = scorer.score([("late", ["traffic"]), ("late", [])])
        assert by_name[0] == pytest.approx(exact, rel=1e-9)
        late, traffic = map(scorer.columns.index, ("late", "traffic"))
        assert (scorer.score_indices([late] * 2, [[traffic, -1], [-1, -1]]) == by_name).all()
        assert scorer.score([]).shape == (0,)
        for parents in ([[late]], [[99]], [[2**32]], [[-1, traffic]], [[-2]], [[0], [1]]):
            with pytest.raises(ValueError):
                scorer.score_indices([late], parents)
        with pytest.raises(ValueError, match='"traffic"'):
            scorer.score([("late", ["trafic"])])
    with pytest.raises(ValueError, match="closed"):
        scorer.score([("late", [])])


def test_count(commute):
    cells = tallybn.count(commute.rename(columns={"day": "count"}), "late", "count")
    assert cells.columns.tolist() == ["late", "count", "count_"]
    assert (
        cells.to_numpy().tolist()
        == commute.groupby(["late", "day"]).size().reset_index().to_numpy().tolist()
    )


def test_info(report, run, commute):
    expected = report("info", DATA, "--given", "late")
    assert tallybn.info(commute, given="late").to_dict("records") == expected["pairs"]
    assert tallybn.info(commute, given="late", entropy=True).entropy.tolist() == expected["entropy"]
    expected = report("info", DATA, "mood", "day", "--matrix", "-o", "theirs.svg")
    matrix = tallybn.info(commute, "mood", "day", matrix=True, heat_map="ours.svg")
    assert matrix.set_index("column").to_numpy().tolist() == expected["information"]
    assert Path("ours.svg").read_text() == Path("theirs.svg").read_text()


def test_parent_sets(run, commute):
    expected = run("tallybn", "parent-sets", DATA, "--max-parents", 1, "--no-prune")
    sets = tallybn.parent_sets(commute, max_parents=1, prune=False)
    sets.save("sets.jkl")
    assert Path("sets.jkl").read_text() == expected
    everything = tallybn.score(commute, all=1).sort_values(
        ["child", "score"], ascending=[True, False]
    )
    assert sets.frame().equals(everything.reset_index(drop=True))


def test_audit_inherits_the_score(report, commute):
    model = tallybn.learn(commute, score="bdeu", ess=7)
    model.save("model.json")
    for flags, keywords in (
        ((), {}),
        (("--ess", 2), {"ess": 2}),
        (("--score=k2",), {"score": "k2"}),
    ):
        expected, found = (
            report("audit", "model.json", DATA, *flags),
            model.audit(commute, **keywords),
        )
        assert found.arcs.to_dict("records") == expected["arcs"]
        for field in ("score", "score_name", "rows", "divergence", "model_divergence"):
            assert getattr(found, field) == expected[field]
    with pytest.raises(ValueError, match="prior network"):
        tallybn.fit(commute, TRUTH, score="bd", prior_network=TRUTH).audit(commute)


def test_rank_scores(report, commute):
    expected = report("rank-scores", DATA, "--scores=aic,bdeu:9", "--folds=3", "--search=hc")
    ranking = tallybn.rank_scores(commute, scores=["aic", "bdeu:9"], folds=3, search="hc")
    assert ranking.to_dict("records") == expected["ranking"]


def test_compare(report, commute):
    tallybn.learn(commute[:200]).save("few.json")
    expected, found = report("compare", TRUTH, "few.json"), tallybn.compare(TRUTH, "few.json")
    assert (found.shd, found.kl) == (expected["shd"], expected["kl"])
    for field in ("added", "missing", "reversed"):
        assert getattr(found, field) == pairs(expected[field])
    expected = report("compare", TRUTH, "few.json", "--alpha", 0.5)
    assert tallybn.compare(TRUTH, "few.json", alpha=0.5).divergence == expected["divergence"]
    bare = tallybn.compare("[A][B|A]", "[A|B][B]")
    assert (bare.reversed, bare.shd, np.isnan(bare.kl)) == ([("A", "B")], 0, True)
    assert bare.kl_note


def test_sample(run):
    expected = run("tallybn", "sample", TRUTH, "--rows", 50)
    assert tallybn.sample(TRUTH, 50).to_csv(index=False) == expected
    assert tallybn.sample(TRUTH, 50, seed=2).to_csv(index=False) != expected


@pytest.mark.filterwarnings("ignore::tallybn.Notice")
def test_predict(report, commute):
    commute.index = commute.index[::-1]
    commute.iloc[::3, :5] = commute.iloc[7] = None
    commute.to_csv("gaps.csv", index=False)
    expected = report("predict", TRUTH, "gaps.csv", "--target", "late", "-o", "rows.csv")
    found, rows = tallybn.predict(TRUTH, commute, target="late"), pd.read_csv("rows.csv")
    assert (found.accuracy, found.log_loss) == (expected["accuracy"], expected["log_loss"])
    assert found.frame.index.equals(commute.index) and found.frame.columns.equals(rows.columns)
    assert found.frame.late.tolist() == rows.late.tolist()
    assert found.probabilities == pytest.approx(rows.iloc[:, 1:].to_numpy())
    in_polars = tallybn.predict(TRUTH, pl.read_csv("gaps.csv"), target="late").frame
    assert in_polars.to_dict(as_series=False) == found.frame.to_dict("list")

    expected = report("predict", TRUTH, "--target", "traffic", "--given", "late=yes")
    found = tallybn.predict(TRUTH, target="traffic", given={"late": "yes", "mood": pd.NA})
    assert found.probabilities.tolist() == [expected["posterior"]]
    with pytest.raises(ValueError, match="interventions has no use with a single query"):
        tallybn.predict(TRUTH, target="traffic", given={"late": "yes"}, interventions="late")


def test_convert(run):
    tallybn.convert(TRUTH, "ours.xmlbif")
    tallybn.load(TRUTH).save("ours", format="xmlbif")
    expected = run("tallybn", "convert", TRUTH, "-", "--format", "xmlbif")
    assert Path("ours.xmlbif").read_text() == Path("ours").read_text() == expected


def test_devices(run):
    names = [device.name for device in tallybn.devices()]
    (chosen,) = tallybn.devices(device="cpu")
    assert names[chosen.index] == chosen.name and not chosen.is_gpu
    assert (
        chosen.name
        == json.loads(run("tallybn", "count", DATA, "late", "--json", "--device=cpu"))["device"]
    )


def test_a_model_pickles_draws_and_converts(commute):
    model = tallybn.learn(commute)
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.text(), copy.stopped, copy.score) == (model.text(), model.stopped, model.score)
    assert "<svg" in model._repr_svg_() and "overslept" in model._repr_svg_()
    graph = model.to_networkx()
    assert set(graph.edges) == set(model.arcs)
    assert graph.edges["late", "mood"]["gain"] == model.gains["late", "mood"] > 0


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"max_parent": 2}, TypeError, "max_parent"),
        ({"max_parents": -1}, ValueError, "max_parents cannot be -1"),
        ({"max_parents": 1.5}, TypeError, "max_parents cannot be 1.5"),
        ({"ess": "ten"}, TypeError, "ess cannot be"),
        ({"penalty": -1}, ValueError, "negative"),
        ({"time_limit": 0}, ValueError, "above 0"),
        ({"threshold": 0.5}, ValueError, "needs --bootstrap"),
        ({"states": ["late"]}, TypeError, "states must be a mapping"),
        ({"binning": "equal"}, ValueError, "quantiles, widths"),
        ({"score": "bicc"}, ValueError, "bicc"),
        ({"drop": "lat"}, ValueError, '"late"'),
        ({"drop": "late\0ness"}, ValueError, "NUL"),
        ({"require": ["late->mood", "mood->late"]}, ValueError, "mood"),
        ({"start": "absent.json"}, OSError, "absent.json"),
        ({"device": "abacus"}, tallybn.DeviceError, "abacus"),
    ],
)
def test_mistakes_are_ordinary_exceptions(commute, keywords, error, words):
    with pytest.raises(error, match=words):
        tallybn.learn(commute, **keywords)


def test_a_given_graph_takes_interventions():
    rows = [("a", "x", "none"), ("b", "y", "none")] * 10 + [("b", "x", "B")] * 20
    frame = pd.DataFrame(rows, columns=["A", "B", "set"])
    model = tallybn.fit(frame, "[A][B|A]", interventions="set", estimator="mle")
    assert model.probabilities("B").tolist() == [[1, 0], [0, 1]]
    assert tallybn.audit("[A][B|A]", frame, interventions="set").score == model.score
    assert tallybn.score(frame, network="[A][B|A]", interventions="set", sum=True) == model.score
    assert model.audit(frame[["A", "B"]], interventions="").score < model.score


def test_files_have_a_decimal_point_in_any_locale(tmp_path, monkeypatch):
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("the package locales is not installed")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    frame = pd.DataFrame({"t": [i / 2 for i in range(40)], "a": list("xy" * 20)})
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE")
    try:
        tallybn.parent_sets(frame[["a"]], max_parents=0).save(tmp_path / "sets.jkl")
        model = tallybn.learn(frame, time="t").text()
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert "," not in (tmp_path / "sets.jkl").read_text()
    assert '"step": "0.5"' in model
