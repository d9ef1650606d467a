"""DREAM4's gene networks, from arcs ranked by their bootstrap strength

Each set's cell has its AUROC and its average precision.
"""

import csv
from collections.abc import Iterator
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from harness import Bench, Row, Skip, verdict

SETS = ("size10_1", "size10_2", "size100_1", "size100_2")
COMMON = "--id=id --time=time --no-same-step --score=bdeu --max-parents=2 --bootstrap=200"
SETTINGS = {
    "simple, subjects": "--bins=3",
    "simple, rows": "--bins=3 --block=1",
    "picked": "--ess=5 --block=1",
}
LEAST_AUROC, LEAST_PRECISION = 0.68, 0.32


def rate(strengths: NDArray[np.float64], true: NDArray[np.bool_]) -> tuple[float, float]:
    """The area under the ROC curve, and the average precision. Equal strengths count together."""
    hits, misses = strengths[true, None], strengths[~true]
    auroc = ((hits > misses).mean() + (hits >= misses).mean()) / 2
    precisions = (strengths[true] >= hits).sum(axis=1) / (strengths >= hits).sum(axis=1)
    return float(auroc), float(precisions.mean())


def rank(bench: Bench, name: str, flags: str) -> tuple[float, float]:
    table = bench.shared / f"data/series/dream4/{name}.csv.gz"
    if not table.exists():
        raise Skip(f"{table} is absent")
    run = bench.tallybn("learn", table, *COMMON.split(), *flags.split())
    found = {(arc["from"], arc["to"]): arc["strength"] for arc in run.answer["strengths"]}
    with table.with_name(f"{name}.gold.csv").open() as file:
        gold = {(arc["from"], arc["to"]) for arc in csv.DictReader(file)}
    pairs = list(permutations((node for node in run.answer["nodes"] if "[" not in node), 2))
    return rate(
        np.array([found.get((f"{cause}[t-1]", effect), 0.0) for cause, effect in pairs]),
        np.array([pair in gold for pair in pairs]),
    )


def measure(bench: Bench, flags: str) -> Row:
    rates = np.array([rank(bench, name, flags) for name in SETS])
    auroc, precision = map(float, rates.mean(axis=0))
    row: Row = {
        name: "{:.2f}, {:.2f}".format(*pair) for name, pair in zip(SETS, rates, strict=True)
    }
    row |= {"mean AUROC": auroc, "mean precision": precision}
    met = auroc >= LEAST_AUROC and precision >= LEAST_PRECISION
    return row | verdict(f"{LEAST_AUROC}, {LEAST_PRECISION}", met)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(SETTINGS, measure)
