"""Usage: binding.py RUNS KEYWORDS (learn KIND | batch | pgmpy) TABLE

Times the installed Python package, and prints `python` and `other`, in seconds, as JSON.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import tallybn

Times = tuple[float, float]
FAMILIES, PARENTS = 100_000, 3


def learn(kind: str, path: str, keywords: dict[str, Any]) -> Callable[[], Times]:
    """The call, and the part of it that the library spends."""
    data: Any = pd.read_csv(path, dtype="category", keep_default_na=False)
    if kind == "polars":
        data = pl.from_pandas(data).cast(
            {name: pl.Enum(data[name].cat.categories) for name in data}
        )
    elif kind == "numpy":
        data = np.column_stack([data[name].cat.codes for name in data]).astype(np.int64)
    elif kind == "text":
        data = data.astype(str)
    elif kind == "objects":
        data = data.astype(object)
    elif kind == "polars-text":
        data = pl.read_csv(path, infer_schema=False)

    def run() -> Times:
        start = time.perf_counter()
        model = tallybn.learn(data, search="hc", **keywords)
        return time.perf_counter() - start, sum(model.seconds.values())

    return run


def batch(path: str, keywords: dict[str, Any]) -> Callable[[], Times]:
    width = len(pd.read_csv(path, nrows=0).columns)
    drawn = np.random.default_rng(1).random((FAMILIES, width)).argsort(axis=1)
    children, parents = drawn[:, 0].copy(), drawn[:, 1 : 1 + PARENTS].copy()

    def run() -> Times:
        with tallybn.Scorer(path, **keywords) as scorer:
            before, start = sum(scorer.seconds.values()), time.perf_counter()
            scorer.score_indices(children, parents)
            return time.perf_counter() - start, sum(scorer.seconds.values()) - before

    return run


def pgmpy(path: str, keywords: dict[str, Any]) -> Times:
    """Records what pgmpy's hill climbing asks, and times each score as it is made and answers."""
    from pgmpy.causal_discovery import HillClimbSearch
    from pgmpy.structure_score import BIC

    frame = pd.read_csv(path, dtype="category", keep_default_na=False)
    asked = []

    class Recorder(tallybn.pgmpy.Score):
        def local_score(self, variable: Any, parents: Any) -> float:
            asked.append((variable, parents))
            return super().local_score(variable, parents)

    HillClimbSearch(scoring_method=Recorder(frame, **keywords), show_progress=False).fit(frame)

    def replay(make: Callable[[], Any]) -> tuple[float, list[float]]:
        start = time.process_time()
        local_score = make().local_score
        scores = [local_score(variable, parents) for variable, parents in asked]
        return time.process_time() - start, scores

    ours, our_scores = replay(lambda: tallybn.pgmpy.Score(frame, **keywords))
    theirs, their_scores = replay(lambda: BIC(frame))
    np.testing.assert_allclose(our_scores, their_scores, rtol=1e-9)
    return ours, theirs


def main(runs: str, keywords: str, job: str, *operands: str) -> None:
    options = json.loads(keywords)
    if job == "pgmpy":
        times = [pgmpy(operands[0], options)]
    else:
        run = (
            batch(operands[0], options)
            if job == "batch"
            else learn(operands[0], operands[1], options)
        )
        times = [run() for _ in range(1 + int(runs))][1:]
    python, other = map(statistics.median, zip(*times, strict=True))
    print(json.dumps({"python": python, "other": other}))


if __name__ == "__main__":
    main(*sys.argv[1:])
