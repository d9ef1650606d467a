"""tallybn compare, against enumeration."""

import itertools
import json
import math
import random

import pytest
from networks import SMALL, joint, random_model


def random_arcs(draw, names):
    pairs = itertools.combinations(draw.sample(names, len(names)), 2)
    return {pair for pair in pairs if draw.random() < 0.5}


def model_string(names, arcs):
    parents = {name: ":".join(a for a, b in sorted(arcs) if b == name) for name in names}
    return "".join(f"[{name}|{of}]" if of else f"[{name}]" for name, of in parents.items())


def colliders(arcs):
    return {
        (a, b, c)
        for (a, b), (c, d) in itertools.permutations(arcs, 2)
        if b == d and not {(a, c), (c, a)} & arcs
    }


def marks(names, arcs):
    """For each joined pair, the ways that it points in all graphs with the same colliders."""
    found = {frozenset(arc): set() for arc in arcs}
    for order in itertools.permutations(names):
        turned = {tuple(sorted(arc, key=order.index)) for arc in arcs}
        if colliders(turned) == colliders(arcs):
            for arc in turned:
                found[frozenset(arc)].add(arc)
    return found


@pytest.mark.parametrize("seed", range(25))
def test_arcs_and_the_distance_between_classes(tallybn, seed):
    draw = random.Random(seed)
    a, b = random_arcs(draw, "ABCDE"), random_arcs(draw, "ABCDE")
    result = tallybn.json("compare", model_string("ABCDE", a), model_string("EDCBA", b))
    first, second = marks("ABCDE", a), marks("ABCDE", b)
    assert result["shd"] == sum(first.get(pair) != second.get(pair) for pair in first | second)
    assert set(map(tuple, result["added"])) == {arc for arc in b if frozenset(arc) not in first}
    assert set(map(tuple, result["missing"])) == {arc for arc in a if frozenset(arc) not in second}
    assert set(map(tuple, result["reversed"])) == {arc for arc in a if arc[::-1] in b}
    assert result["kl"] is None


def test_text(tallybn, write):
    assert tallybn(
        "compare", "[A][B|A][C|B][D|C]", write("b.csv", "from,to\nB,A\nB,C\nE,C\n")
    ).stdout == (
        "added     E -> C\nmissing   C -> D\nreversed  A -> B\n\n"
        "arcs: 1 the same, 1 added, 1 missing, 1 reversed\nshd 3\n"
        "kl unknown: the network has arcs but no probabilities; fit it to data first\n"
    )


@pytest.mark.parametrize("seed", range(8))
def test_kl_whatever_the_order_of_nodes_and_states(tallybn, write, seed):
    draw = random.Random(seed)
    states = {name: list("xyz"[: draw.randint(1, 3)]) for name in "ABCDEFG"}
    shuffled = {n: draw.sample(states[n], len(states[n])) for n in draw.sample(list(states), 7)}
    a, b = random_model(states, seed), random_model(shuffled, seed + 100, most_parents=3)
    chances = {frozenset(cells.items()): p for cells, p in joint(b)}
    expected = sum(p * math.log(p / chances[frozenset(cells.items())]) for cells, p in joint(a))
    paths = write("a.json", json.dumps(a)), write("b.json", json.dumps(b))
    assert tallybn.json("compare", *paths)["kl"] == pytest.approx(expected, rel=1e-10)
    assert tallybn.json("compare", paths[0], paths[0])["kl"] == 0


def test_the_published_diamond(tallybn, shared):
    q, p = shared / "cases/diamond-q.bif", shared / "cases/diamond-p.bif"
    assert tallybn.json("compare", q, p)["kl"] == pytest.approx(0.3599477089, abs=1e-10)
    assert tallybn.json("compare", p, q)["kl"] == pytest.approx(0.2475691117, abs=1e-10)


def test_a_ruled_out_state_is_infinite_only_one_way(tallybn, write):
    free, sure = write("a.bif", SMALL), write("b.bif", SMALL.replace("0.9, 0.1", "1, 0"))
    assert tallybn.json("compare", sure, free)["kl"] == pytest.approx(-0.5 * math.log(0.9))
    for other in (sure, write("c.bif", SMALL.replace("y, n", "y, no"))):
        result = tallybn.json("compare", free, other)
        assert (result["kl"], result["shd"]) == (None, 0)
        assert result["kl_note"].startswith('infinite: the second network rules out a state of "Y"')


def test_why_there_is_no_divergence(tallybn, write):
    small = write("a.bif", SMALL)
    renamed = write("b.bif", SMALL.replace("Y", "Z"))
    assert 'only one of the networks has "Y"' in tallybn.json("compare", small, renamed)["kl_note"]
    coded = write("c.bif", SMALL.replace("y, n", "1, 0"))
    assert tallybn.json("compare", small, coded)["kl_note"].startswith("unknown: the networks name")
    assert "--memory" in tallybn.json("compare", small, small, "--memory", 0)["kl_note"]
    model = random_model({"A": ["low", "high"]})
    for cut in (1, 2):
        model["nodes"][0]["cuts"] = [cut]
        write(f"{cut}.json", json.dumps(model))
    assert "cut points" in tallybn.json("compare", "1.json", "2.json")["kl_note"]


def test_plans_every_family_before_a_costly_one(tallybn, write):
    """C's family has 2^19 cells. D's and E's have too many, and the last is planned first."""

    def model(chance, wide):
        roots = [f"r{i}" for i in range(30)]
        parents = {root: [] for root in roots} | {"C": roots[:18]}
        parents |= {name: [before, *roots] for before, name in zip("CD", wide, strict=False)}
        nodes = [
            {"name": name, "states": ["y", "n"], "parents": of, "rows": []}
            | {"default": [chance, 1 - chance] if name == "C" else [0.5, 0.5]}
            for name, of in parents.items()
        ]
        text = json.dumps({"format": "tallybn", "version": 1, "nodes": nodes})
        return write(f"{chance}.json", text)

    found = tallybn.json("compare", model(0.5, ""), model(0.25, ""))
    assert found["kl"] == pytest.approx(math.log(4 / 3) / 2)
    assert '"E"' in tallybn.json("compare", model(0.5, "DE"), model(0.25, "DE"))["kl_note"]
