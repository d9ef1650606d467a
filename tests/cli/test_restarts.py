"""tallybn learn --restarts"""

import pytest


@pytest.fixture
def learn(tallybn, root):
    return lambda *flags: tallybn.json("learn", root / "docs/example/commute.csv", *flags)


def test_restarts_only_gain_and_can_reach_the_optimum(learn):
    def score(*flags):
        return learn("--max-parents", 2, "--search", *flags)["score"]

    scores = [score("hc", "--restarts", count) for count in (0, 1, 5, 200)]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1] == pytest.approx(score("exact"), abs=1e-6)


def test_restarts_keep_what_is_known(learn):
    known = ("--require", "late->day", "--forbid", "*->traffic", "--max-parents", 1)
    arcs = learn("--search", "hc", "--restarts", 50, *known)["arcs"]
    children = [child for _, child in arcs]
    assert ["late", "day"] in arcs
    assert "traffic" not in children and len(set(children)) == len(children)


def test_an_exact_search_is_not_repeated(learn):
    assert learn("--restarts", 10**6)["families"] == learn()["families"]


def test_restarts_share_the_time_limit(learn):
    result = learn("--search", "tabu", "--restarts", 10**6, "--time-limit", 0.2)
    assert result["stopped"] == "time limit"
