"""DREAM4's gene networks, from arcs ranked by their bootstrap strength"""

import csv
from collections.abc import Iterator
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from harness import Bench, Row, Skip, verdict

SETS = ("size10_1", "size10_2", "size100_1", "size100_2")
SETTING = "--no-same-step --score=bdeu --ess=5 --max-parents=2 --bootstrap=200 --block=1"
LEAST_AUROC, LEAST_PRECISION = 0.68, 0.32


def rate(strengths: NDArray[np.float64], true: NDArray[np.bool_]) -> tuple[float, float]:
    """The area under the ROC curve, and the average precision. Equal strengths count together."""
    hits, misses = strengths[true, None], strengths[~true]
    auroc = ((hits > misses).mean() + (hits >= misses).mean()) / 2
    precisions = (strengths[true] >= hits).sum(axis=1) / (strengths >= hits).sum(axis=1)
    return float(auroc), float(precisions.mean())


def measure(bench: Bench, name: str) -> Row:
    table = bench.shared / f"data/series/dream4/{name}.csv.gz"
    if not table.exists():
        raise Skip(f"{table} is absent")
    run = bench.tallybn("learn", table, "--id=id", "--time=time", *SETTING.split())
    found = {(arc["from"], arc["to"]): arc["strength"] for arc in run.answer["strengths"]}
    with table.with_name(f"{name}.gold.csv").open() as file:
        gold = {(arc["from"], arc["to"]) for arc in csv.DictReader(file)}
    pairs = list(permutations((node for node in run.answer["nodes"] if "[" not in node), 2))
    auroc, precision = rate(
        np.array([found.get((f"{cause}[t-1]", effect), 0.0) for cause, effect in pairs]),
        np.array([pair in gold for pair in pairs]),
    )
    row: Row = {"AUROC": auroc, "average precision": precision}
    return row | verdict("none", None)


def rows(bench: Bench) -> Iterator[Row]:
    measured = list(bench.each({name: name for name in SETS}, measure))
    yield from measured
    if len(measured) == len(SETS):
        auroc, precision = (
            float(np.mean([float(row[title] or 0) for row in measured]))
            for title in ("AUROC", "average precision")
        )
        mean: Row = {"case": "mean", "AUROC": auroc, "average precision": precision}
        met = auroc >= LEAST_AUROC and precision >= LEAST_PRECISION
        yield mean | verdict(f"{LEAST_AUROC}, {LEAST_PRECISION}", met)
