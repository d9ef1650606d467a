"""Whole runs of `tallybn learn --search hc --bootstrap B` against bnlearn's boot.strength"""

from collections.abc import Iterator
from functools import partial

from harness import Bench, Row, TooSlow, agree, verdict
from peers import available, run_peer
from workloads import table_path

CASES = (("alarm", 10), ("alarm", 100), ("insurance", 20), ("hailfinder", 10), ("connect4", 5))


def measure(bench: Bench, case: tuple[str, int]) -> Row:
    name, replicates = case
    table = table_path(bench, name)
    (ours,) = bench.in_turn(
        partial(bench.tallybn, "learn", table, "--search", "hc", "--bootstrap", str(replicates))
    )
    row: Row = {"bnlearn, s": None, "tallybn, s": ours.seconds, "speed-up": None}
    if not available(bench, "bnlearn", slow=case != CASES[0]):
        return row | verdict("30x", None)
    try:
        theirs = run_peer(bench, "bnlearn", "bootstrap", table, str(replicates))
    except TooSlow:
        return row | {"bnlearn, s": f"over {bench.peer_limit:.0f}"} | verdict("30x", None)
    arcs = sum(pair["strength"] for pair in ours.answer["strengths"]) / 2
    agree("the mean number of arcs", arcs, theirs.answer["arcs"], 0.1)
    speed_up = theirs.seconds / ours.seconds
    row |= {"bnlearn, s": theirs.seconds, "speed-up": speed_up}
    return row | verdict("30x", speed_up >= 30)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({f"{name}, B = {count}": (name, count) for name, count in CASES}, measure)
