"""Whole runs of `tallybn learn --search hc` against bnlearn and pyAgrum

"above" is how many nats our graph is better by. bnlearn breaks ties by the order of the columns,
and tallybn by their names. Given names in that order, tallybn reaches bnlearn's own figure on alarm
and on barley-100k.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Row, Run, agree, median, verdict
from peers import available, learn_once, run_peer
from scorers import memory
from workloads import column_names, table_path, write_families

PLOT = "Learning, against bnlearn"
SMALL = ("alarm", "insurance", "hailfinder")
MIDDLING = ("connect4", "barley-100k")  # no target: bnlearn takes from 1 to 5 s
LARGE = ("baudio", "hepar2-100k", "kdd", "alarm-1m", "andes-50k", "pigs-20k", "bbc", "link-50k")


def rescore(bench: Bench, table: Path, parents: list[list[int]]) -> float:
    """Our BIC of a peer's graph."""
    names, path = column_names(table), bench.folder / "peer.families"
    write_families(([names[i] for i in (node, *of)] for node, of in enumerate(parents)), path)
    return float(bench.tallybn("score", table, "--families", path, "--sum").answer["sum"])


def learn_by_peer(bench: Bench, peer: str, name: str) -> Run | None:
    """A run that is stopped has the limit as its time, and no score."""
    if not available(bench, peer, slow=name not in SMALL):
        return None
    table = table_path(bench, name)
    run = learn_once(bench, peer, table, "hc")
    if not run:
        return Run(bench.peer_limit, 0, {})
    if name in SMALL:
        run = median([run, *(run_peer(bench, peer, "learn", table) for _ in range(bench.runs - 1))])
    score = rescore(bench, table, run.answer["parents"])
    if "score" in run.answer:
        agree(f"the BIC of {peer}'s graph", score, run.answer["score"])
    return Run(run.seconds, run.peak_mb, {"score": score})


def peer_time(run: Run | None, unit: float = 1) -> str | float | None:
    if run is None:
        return None
    return run.seconds / unit if run.answer else f"over {run.seconds / unit:.0f}"


def measure(bench: Bench, name: str) -> Row:
    (ours,) = bench.in_turn(
        partial(bench.tallybn, "learn", table_path(bench, name), "--search", "hc")
    )
    bnlearn = learn_by_peer(bench, "bnlearn", name)
    too_long = bnlearn is not None and bnlearn.seconds > 10  # pyAgrum takes three times as long
    peers = {
        "bnlearn": bnlearn,
        "pyAgrum": None if too_long else learn_by_peer(bench, "pyAgrum", name),
    }
    row: Row = {f"{peer}, s": peer_time(run) for peer, run in peers.items()}
    row["tallybn, s"] = ours.seconds
    spent = ours.answer["seconds"]
    row["load + setup + compute, ms"] = " + ".join(f"{1e3 * part:.0f}" for part in spent.values())

    row["speed-up"] = peer_time(bnlearn, ours.seconds)
    if name in SMALL:
        row |= verdict("100 ms", ours.seconds <= 0.1)
    elif name in LARGE and bnlearn:
        reached = bnlearn.seconds >= 50 * ours.seconds
        row |= verdict("50x", reached if reached or bnlearn.answer else None)
    else:
        row |= verdict("50x" if name in LARGE else "none", None)

    score = ours.answer["score"]
    row["BIC"] = round(score)
    for peer, run in peers.items():
        row[f"above {peer}"] = round(score - run.answer["score"]) if run and run.answer else None
    if bnlearn and bnlearn.answer and score < bnlearn.answer["score"]:
        # The two climbs break ties differently, so they may stop at different peaks.
        agree("the BIC reached", score, bnlearn.answer["score"], 0.02)
    return row | memory(bench, name, ours)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({name: name for name in (*SMALL, *MIDDLING, *LARGE)}, measure)
