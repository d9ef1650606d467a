"""The cost of each score, as a multiple of BDeu's"""

from collections.abc import Iterator
from functools import partial

from harness import Bench, Row, verdict
from scorers import PUBLIC, by_command

SCORES = ("loglik", "aic", "bic", "mdl", "ebic", "k2", "bd", "bds", "bdj", "fnml", "qnml", "mit")
BATCHES = ("alarm, K = 3", "baudio, K = 3", "munin-step2", "barley-random3", "letter-random6")


def measure(bench: Bench, score: str) -> Row:
    costs = {}
    for name in BATCHES:
        run = partial(by_command, bench, PUBLIC[name][0])
        ours, bdeu = bench.in_turn(partial(run, score), run)
        costs[name] = ours.seconds / bdeu.seconds
    return {**costs, **verdict("at most 2", max(costs.values()) <= 2)}


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({score: score for score in SCORES}, measure)
