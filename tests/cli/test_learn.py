"""tallybn learn: the searches, and what users tell them."""

import gzip
import itertools
import json
import math
import random
import signal
import time

import pytest

SEARCHES = ["hc", "tabu", "anneal", "order", "exact"]
QUICK = ["--effort", 0.05]


def csv_text(names, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])


def arcs_of(result, field="arcs"):
    return {tuple(arc) for arc in result[field]}


def chain_rows(columns, count=600):
    """Each column copies the one before, but for one row in eight."""
    draw = random.Random(1)
    flips = (
        [draw.random() < (1 / 8 if i else 1 / 2) for i in range(columns)] for _ in range(count)
    )
    return [[total % 2 for total in itertools.accumulate(map(int, row))] for row in flips]


@pytest.fixture
def chain(write):
    return write("chain.csv", csv_text("ABC", chain_rows(3)))


@pytest.fixture
def gate(write):
    """Z = X or Y."""
    rows = [(x, y, x | y) for x in (0, 1) for y in (0, 1)] * 50
    return write("gate.csv", csv_text("XYZ", rows))


@pytest.fixture
def wide(write):
    return write("wide.csv", csv_text([f"v{i}" for i in range(40)], chain_rows(40)))


def test_text_names_the_arcs_the_score_and_why_it_stopped(tallybn, gate):
    # 400 ln 2 of entropy, and 6 parameters at ln(200) / 2.
    assert tallybn("learn", gate).stdout == (
        "X -> Z\nY -> Z\n\n3 nodes, 2 arcs, 200 rows\nbic -293.153824\n"
        "search exact, stopped: optimum\n"
    )


def test_json_has_the_promised_fields(tallybn, chain):
    result = tallybn.json("learn", chain, "--search", "hc", "--arc-penalty", 2)
    assert result["nodes"] == ["A", "B", "C"]
    assert (result["rows"], result["prior"], result["stopped"]) == (600, -4, "local optimum")
    assert result["families"] >= 9
    families = "A\nB\tA\nC\tB\n"
    assert result["score"] == tallybn.json("score", chain, "--families", "-", input=families)["sum"]


@pytest.mark.parametrize("search", ["hc", "order"])
def test_a_chain_gives_one_named_graph_in_every_order_of_columns(tallybn, search):
    for order in itertools.permutations(range(3)):
        rows = [[row[i] for i in order] for row in chain_rows(3)]
        text = csv_text(["ABC"[i] for i in order], rows)
        result = tallybn.json("learn", "-", "--search", search, *QUICK, input=text)
        assert arcs_of(result) == arcs_of(result, "reversible") == {("A", "B"), ("B", "C")}


@pytest.mark.parametrize("search", ["tabu", "anneal", "order"])
def test_a_random_search_does_not_depend_on_the_layout(tallybn, search):
    draw = random.Random(2)
    names = [f"v{i}" for i in range(12)]
    rows = [[draw.randrange(2) for _ in names] for _ in range(60)]
    flags = ["--search", search, "--score", "aic", "--seed", 7, *QUICK]
    first = tallybn.json("learn", "-", *flags, input=csv_text(names, rows))
    mirrored = csv_text(names[::-1], [row[::-1] for row in rows[::-1]])
    second = tallybn.json("learn", "-", *flags, input=mirrored)
    assert arcs_of(first) == arcs_of(second)
    assert (first["score"], first["families"]) == (second["score"], second["families"])


def test_identical_columns_tie_by_name_and_a_constant_one_stays_alone(tallybn):
    text = csv_text("CBAK", [(i % 2, i % 2, i % 2, 7) for i in range(40)])
    assert tallybn("learn", "-", input=text).stdout.startswith(
        "A -> C  (reversible)\nA -> B  (reversible)\n\n4 nodes, 2 arcs"
    )


def test_independent_columns_of_many_states_get_no_arcs(tallybn):
    draw = random.Random(3)
    rows = [draw.choices(range(12), k=40) for _ in range(30_000)]
    text = csv_text([f"v{i}" for i in range(40)], rows)
    assert tallybn.json("learn", "-", input=text)["arcs"] == []


def test_gaps_make_no_arcs(tallybn):
    draw = random.Random(4)
    coins = [(draw.choice("hhtt?"), draw.choice("ht"), draw.choice("ht")) for _ in range(2000)]
    assert tallybn.json("learn", "-", input=csv_text("ABC", coins))["arcs"] == []
    text = csv_text("XY", zip("0011????", "01010101", strict=True))
    for score in ("bic", "loglik"):
        assert tallybn.json("learn", "-", "--score", score, input=text)["arcs"] == []


def test_one_column_is_a_network(tallybn):
    for search in SEARCHES:
        result = tallybn.json("learn", "-", "--search", search, *QUICK, input="A\nx\ny\nx\n")
        assert (result["nodes"], result["arcs"]) == (["A"], [])


@pytest.mark.parametrize("search", SEARCHES)
def test_a_forbidden_arc_never_appears(tallybn, gate, search):
    flags = ["--forbid", "X->Z", "--start", "[Z][X|Z][Y]", "--search", search, *QUICK]
    arcs = arcs_of(tallybn.json("learn", gate, *flags))
    assert ("Z", "X") in arcs
    assert ("X", "Z") not in arcs


def test_hill_climbing_begins_at_the_starting_graph(tallybn, chain, write):
    start = write("start.csv", "from,to\nC,B\nB,A\n")
    result = tallybn.json("learn", chain, "--search", "hc", "--start", start)
    assert arcs_of(result) == {("C", "B"), ("B", "A")}


@pytest.mark.parametrize(
    "flags",
    [
        ["--require", " C -> B "],
        ["--forbid", "*->C"],
        ["--tier", "C", "--tier", "A, B"],
        ["--require", "arcs.csv"],
    ],
)
def test_knowledge_fixes_directions(tallybn, chain, write, flags):
    write("arcs.csv", '"","from","to"\r\n"1","C","B"\r\n')
    result = tallybn.json("learn", chain, *flags)
    assert (arcs_of(result), result["reversible"]) == ({("C", "B"), ("B", "A")}, [])


@pytest.mark.parametrize(
    "text",
    ["From,To\nC,B\n", "C,B", "C -> B\n", "C\tB\r\n", "Known arcs\n\nTo;From;Why\nB;C;time\n"],
)
def test_rules_are_read_as_any_list_of_arcs(tallybn, chain, write, text):
    result = tallybn.json("learn", chain, "--require", write("arcs.txt", text))
    assert (arcs_of(result), result["reversible"]) == ({("C", "B"), ("B", "A")}, [])


def test_a_list_may_forbid_both_directions_and_every_node(tallybn, chain, write):
    arcs = write("arcs.csv", "A,B\nB,A\nA,C\nC,*\n")
    assert tallybn.json("learn", chain, "--forbid", arcs)["arcs"] == [["B", "C"]]


@pytest.mark.parametrize(
    ("flag", "text", "words"),
    [
        ("--forbid", "", "the file is empty"),
        ("--forbid", "A,B\nC\n", "line 2: expected the two ends of an arc"),
        ("--require", "A,B,0.5\n", "line 1: expected the two ends of an arc"),
        ("--require", b"A,B\n\xe9,C\n", "line 2: the text is not UTF-8"),
        ("--arc-prior", "from,to,weight\nA,B,1\n", "line 2: the arc has no probability"),
        ("--arc-prior", "A,B,0.5\nB,C,90\n", "line 2: the probability of 'B' -> 'C' is '90'"),
        ("--arc-prior", "from,to,prob\nA,B,0,9\n", "line 2: expected"),
    ],
)
def test_a_bad_list_of_rules_is_named(tallybn, chain, write, flag, text, words):
    assert words in tallybn.fails("learn", chain, flag, write("arcs.csv", text))


def test_a_tier_takes_names_with_commas(tallybn):
    text = csv_text(["A", "B", '"C, D"'], chain_rows(3))
    result = tallybn.json("learn", "-", "--tier", "C, D", "--tier", "A,B", input=text)
    assert arcs_of(result) == {("C, D", "B"), ("B", "A")}


@pytest.mark.parametrize("prior", ["C->B=0.9", "C -> B = 0,9", "prior.csv", "bare.csv", "r.csv"])
def test_a_probable_arc_is_preferred_and_reported_apart(tallybn, chain, write, prior):
    write("prior.csv", "from;to;probability\nC;B;0,9\n")
    write("bare.csv", "C,B,.9\n")
    write("r.csv", '# Exported: Monday\n"","From","To","prob"\n"1","C","B",0.9\n')
    result = tallybn.json("learn", chain, "--arc-prior", prior)
    assert arcs_of(result) == {("C", "B"), ("B", "A")}
    assert result["prior"] == pytest.approx(2.1972245773)
    assert result["score"] == pytest.approx(tallybn.json("learn", chain)["score"])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--require X->Z --forbid X->*", "'X' -> 'Z' is required, but is also forbidden"),
        ("--require X->Z --require Z->X", "cycle: 'X' -> 'Z' -> 'X'"),
        ("--require X->Z --tier Z --tier X", "'X' -> 'Z' is required, but runs from a later"),
        ("--require X->Z --require Y->Z --max-parents 1", "has arcs from 'X', 'Y'"),
        ("--tier X --tier X,Y", "'X' is in both tier 1 and tier 2"),
        ("--tier X --tier W", "tier 2: no node is named 'W'"),
        ("--forbid X->W", "no node is named 'W'"),
        ("--forbid X-Z", "an arc is written 'A->B'"),
        ("--arc-prior X->Z=0.2 --arc-prior X->Z=0.3", "'X' -> 'Z' has two probabilities"),
        ("--start [X][Z|X] --forbid X->Z", "the forbidden arc 'X' -> 'Z'"),
        ("--start [X][Z|X] --require Z->X", "with the required arcs: the arcs make a cycle"),
        ("--interventions W", "W"),
    ],
)
def test_a_contradiction_is_named(tallybn, gate, flags, words):
    assert words in tallybn.fails("learn", gate, *flags.split())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--search greedy", "hc, tabu, anneal, order, exact"),
        ("--effort 0", "effort"),
        ("--time-limit 0", "above 0"),
        ("--arc-penalty -1", "arc penalty"),
        ("--arc-prior X->Z", "needs a probability"),
        ("--arc-prior X->Z=2", "not a number from 0 to 1"),
        ("--arc-prior X->Z=-1", "not a number from 0 to 1"),
        ("--arc-prior X->Z=high", "not a number"),
        ("--require *->Z", "only a forbidden arc"),
    ],
)
def test_bad_usage_is_named(tallybn, gate, flags, words):
    assert words in tallybn.fails("learn", gate, *flags.split(), status=2)


def experiment(labels):
    """B causes A. Then A is set, and B stays as it was; or B is set, and A follows."""
    observed, set_a, set_b = labels
    follows = [(0, 0)] * 9 + [(1, 1)] * 9 + [(0, 1), (1, 0)]
    rows = [(*row, observed) for row in follows * 20] + [(*row, set_b) for row in follows * 2]
    rows += [(a, b, set_a) for a in (0, 1) for b in (0, 1)] * 20
    return csv_text(["A", "B", "set"], rows)


@pytest.mark.parametrize(
    "labels", [("", "A", "B"), ("0", "1", "2"), ("", "1.0", "2.0"), ("None", "A; B", "B")]
)
def test_interventions_show_the_direction(tallybn, labels):
    result = tallybn.json("learn", "-", "--interventions", "set", input=experiment(labels))
    assert (result["nodes"], result["arcs"], result["reversible"]) == (["A", "B"], [["B", "A"]], [])
    assert result["rows"] == 520


def test_a_node_that_is_always_set_has_no_parents(tallybn):
    result = tallybn.json("learn", "-", "--interventions", "set", input=experiment("BBB"))
    assert result["arcs"] == [["B", "A"]]


def test_interventions_past_the_limit_of_memory_are_refused(tallybn):
    names = [f"v{i}" for i in range(4100)]
    rows = ([f"{'ab'[i % 2]}," * len(names) + name] for i, name in enumerate(names))
    text = csv_text([*names, "set"], rows)
    assert "2^24" in tallybn.fails("learn", "-", "--interventions", "set", input=text)


def test_an_unknown_intervention_is_named(tallybn):
    text = experiment(("control", "A", "B"))
    assert "'control'" in tallybn.fails("learn", "-", "--interventions", "set", input=text)


def with_first_column(name, text):
    """Adds a column that numbers the rows."""
    return "".join(f"{i or name},{line}\n" for i, line in enumerate(text.splitlines()))


@pytest.mark.parametrize(
    "flags", [[], ["--drop", "id"], ["--columns", "A,B"], ["--counts", "id"], ["--weights", "id"]]
)
def test_numbered_interventions_do_not_slip_past_a_column_that_is_no_node(tallybn, flags):
    text = with_first_column("id", experiment("022"))
    assert "ambiguous" in tallybn.fails("learn", "-", "--interventions", "set", *flags, input=text)


def test_numbered_interventions_do_not_slip_past_their_own_column(tallybn):
    text = "set,A,B\n" + "0,a,a\n0,b,b\n2,a,b\n" * 20
    assert "ambiguous" in tallybn.fails("learn", "-", "--interventions", "set", input=text)


@pytest.mark.parametrize(
    ("first", "labels", "flags"), [('""', "012", []), ("id", "0AB", ["--columns", "A,B"])]
)
def test_interventions_hold_beside_a_column_that_is_no_node(tallybn, first, labels, flags):
    text = with_first_column(first, experiment(labels))
    result = tallybn.json("learn", "-", "--interventions", "set", *flags, input=text)
    assert (result["nodes"], result["arcs"], result["reversible"]) == (["A", "B"], [["B", "A"]], [])


def test_interventions_recover_the_network_of_sachs(tallybn, shared):
    known = tallybn(
        "convert", shared / "data/networks/sachs.bif.gz", "-", "--format", "arcs"
    ).stdout
    arcs = {tuple(line.split(",")) for line in known.splitlines()[1:]}
    table = shared / "data/tables/sachs.interventional.csv.gz"
    learned = tallybn.json("learn", table, "--interventions", "INT", "--score", "bdeu")
    assert len(arcs & arcs_of(learned)) == 17


def test_given_its_order_of_ties_a_climb_ends_where_bnlearn_does(tallybn, shared):
    _, body = gzip.decompress((shared / "data/tables/alarm.csv.gz").read_bytes()).split(b"\n", 1)
    header = ",".join(f"v{i:02}" for i in range(37)).encode()
    result = tallybn.json("learn", "-", "--search", "hc", input=header + b"\n" + body)
    assert result["score"] == pytest.approx(-220761.7, abs=0.05)


def test_the_exact_search_states_its_limit(tallybn, wide):
    assert "at most 28 columns" in tallybn.fails("learn", wide, "--search", "exact")


@pytest.mark.parametrize("search", ["tabu", "anneal", "order"])
def test_a_time_limit_keeps_the_best_graph(tallybn, wide, search):
    result = tallybn.json("learn", wide, "--search", search, "--effort", 1e6, "--time-limit", 0.3)
    assert result["stopped"] == "time limit"
    assert result["arcs"]


def test_ctrl_c_keeps_the_best_graph(tallybn, wide):
    started = time.monotonic()
    tallybn("learn", wide, "--search", "hc")
    with tallybn.start("learn", wide, "--effort", 1e6, "--search", "order", "--json") as process:
        time.sleep(0.5 + 3 * (time.monotonic() - started))
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    result = json.loads(stdout)
    assert (process.returncode, result["stopped"]) == (130, "interrupted")
    assert len(result["arcs"]) >= 39
    assert b"best graph so far" in stderr


# Proved by GOBNILP, and the last by Silander's solver.
@pytest.mark.parametrize(
    ("table", "flags", "optimum"),
    [
        ("alarm", "--max-parents 3", -218632.315680),
        ("insurance", "--max-parents 3", -264708.859751),
        ("hailfinder", "--max-parents 3", -990162.805040),
        ("gobnilp/alarm_10000", "--max-parents 3 --score bdeu", -105226.511917),
        ("learning.test", "--score bdeu", -24028.094778),
        ("density/nltcs.test", "", -20033.596),
    ],
)
def test_the_default_reaches_a_proven_optimum(tallybn, shared, table, flags, optimum):
    result = tallybn.json("learn", shared / f"data/tables/{table}.csv.gz", *flags.split())
    assert result["score"] == pytest.approx(optimum, abs=1e-3)


@pytest.mark.parametrize("search", [[], ["--search=hc"], ["--search=order", *QUICK]])
def test_long_weights_count_in_full_after_a_search_on_rounded_ones(tallybn, write, search):
    """Both weights round to 1, and only they link A and B."""
    rows = [(a, b, c, c, 11 if a == b else 9) for a, b, c in itertools.product((0, 1), repeat=3)]
    table = write("survey.csv", csv_text("ABCDw", rows * 750))
    result = tallybn.json("learn", table, "--weights=w", *search)
    assert {frozenset(arc) for arc in result["arcs"]} == {frozenset("AB"), frozenset("CD")}
    size = 6000 * 100 / 101
    fit = size * (0.55 * math.log(0.55) + 0.45 * math.log(0.45) - 2 * math.log(2))
    assert result["score"] == pytest.approx(fit - 6 * math.log(size) / 2, abs=1e-4)
    assert (result["stopped"] == "optimum") == (not search)
    hasty = tallybn.json("learn", table, "--weights=w", "--time-limit=1e-9", *search)
    assert hasty["stopped"] == "time limit"
