"""Fitting, sampling and prediction against bnlearn, and loading against pyAgrum

bnlearn's `predict` looks at the parents alone, and ours is the exact posterior. Loading is our
whole process against the call inside Python.
"""

import gzip
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Argument, Bench, Row, Run, Skip, agree, compute_only, verdict
from peers import available, run_peer
from workloads import kept, table_path

ROWS = 1_000_000


def network_path(bench: Bench, name: str) -> Path:
    source = bench.shared / f"data/networks/{name}.bif.gz"
    if not source.exists():
        raise Skip(f"{source} is absent")
    text = gzip.decompress(source.read_bytes())
    return kept(bench, f"{name}.bif", lambda path: path.write_bytes(text))


def on_host(bench: Bench, *arguments: Argument) -> Run:
    """Runs a command that takes no device."""
    return bench.execute_json([bench.build / "tallybn", *arguments, "--json"])


def compare(ours: Run, peer: str, theirs: Run | None, target: float) -> Row:
    ratio = theirs.seconds / ours.seconds if theirs else None
    row: Row = {"peer": peer, "peer, ms": 1e3 * theirs.seconds if theirs else None}
    row |= {"tallybn, ms": 1e3 * ours.seconds, "speed-up": ratio}
    return row | verdict(f"{target}x", None if ratio is None else ratio >= target)


def by_bnlearn(bench: Bench, task: str, *arguments: Argument) -> Run | None:
    if not available(bench, "bnlearn", slow=True):
        return None
    network = network_path(bench, "alarm")
    return run_peer(bench, "bnlearn", "models", task, bench.runs, network, *arguments)


def fit_alarm(bench: Bench) -> Run:
    """Leaves the model in the benchmark's folder."""
    flags: list[Argument] = ["--network", network_path(bench, "alarm"), "--estimator", "bdeu"]
    table = table_path(bench, "alarm-1m")
    return bench.tallybn("fit", table, *flags, "-o", bench.folder / "alarm.json")


def fit(bench: Bench) -> Row:
    (ours,) = bench.in_turn(lambda: compute_only(fit_alarm(bench)))
    theirs = by_bnlearn(bench, "fit", table_path(bench, "alarm-1m"))
    if theirs:
        nodes = json.loads((bench.folder / "alarm.json").read_text())["nodes"]
        squares = sum(p * p for node in nodes for row in node["rows"] for p in row["p"])
        agree("the sum of squared probabilities", squares, theirs.answer["squares"])
    return compare(ours, "bnlearn's bn.fit", theirs, 10)


def sample(bench: Bench) -> Row:
    arguments: list[Argument] = ["sample", network_path(bench, "alarm"), "--rows", ROWS]
    (ours,) = bench.in_turn(lambda: compute_only(on_host(bench, *arguments)))
    return compare(ours, "bnlearn's rbn", by_bnlearn(bench, "sample", ROWS), 10)


def predict(bench: Bench, target: str, leaf: bool) -> Row:
    """bnlearn's default looks at the parents alone, which is exact only for a leaf."""
    fit_alarm(bench)
    table = table_path(bench, "alarm-1m")
    arguments: list[Argument] = ["predict", bench.folder / "alarm.json", table, "--target", target]
    (ours,) = bench.in_turn(lambda: compute_only(on_host(bench, *arguments)))
    theirs = by_bnlearn(bench, "predict", table, target)
    if theirs:
        accuracy = ours.answer["accuracy"]
        expected = theirs.answer["accuracy"] if leaf else max(accuracy, theirs.answer["accuracy"])
        agree("the accuracy", accuracy, expected)
    return compare(ours, "bnlearn's predict", theirs, 10)


def load(bench: Bench) -> Row:
    """Our whole process, against the call inside Python."""
    path = network_path(bench, "munin")
    programs = [partial(on_host, bench, "convert", path, "-")]
    if available(bench, "pyAgrum"):
        programs.append(partial(run_peer, bench, "pyAgrum", "load", path))
    ours, *theirs = bench.in_turn(*programs)
    for run in theirs:
        agree("the number of arcs", len(ours.answer["arcs"]), run.answer["arcs"])
    return compare(ours, "pyAgrum's loadBN", theirs[0] if theirs else None, 1)


def rows(bench: Bench) -> Iterator[Row]:
    cases: dict[str, Callable[[Bench], Row]] = {
        "fit": fit,
        "sample": sample,
        "predict BP": partial(predict, target="BP", leaf=True),
        "predict VENTLUNG": partial(predict, target="VENTLUNG", leaf=False),
        "load munin": load,
    }
    return bench.each(cases, lambda bench, measure: measure(bench))
