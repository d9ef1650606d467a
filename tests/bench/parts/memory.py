"""`tallybn memory`, tuning included, against one ridge fit of scikit-learn

Our time is that of counting, tuning every kernel and drawing the map. Neither side's includes
reading the file or laying the lags out; our whole process does.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from harness import Bench, Row, Run, agree, verdict
from peers import available, run_peer

CASES = {  # steps, states, lags
    "a million steps, 3 states, 64 lags": (1_000_000, 3, 64),
    "200,000 steps, 2 states, 256 lags": (200_000, 2, 256),
    "20,000 steps, 3 states, 32 lags": (20_000, 3, 32),
}


def series_path(bench: Bench, steps: int, states: int, stream: int) -> Path:
    """Each step copies an earlier one with probability 0.96, at a lag of pole 0.75 and order 2."""
    path = bench.folder / f"copies-{steps}-{states}-{bench.seed}-{stream}.csv"
    if not path.exists():
        rng = np.random.default_rng([bench.seed, stream])
        weights = np.array([math.comb(lag + 2, 2) * 0.75**lag for lag in range(32)])
        here = np.arange(steps)
        source = here - 1 - rng.choice(len(weights), steps, p=weights / weights.sum())
        source = np.where((rng.random(steps) < 0.96) & (source >= 0), source, here)
        for _ in range(steps.bit_length()):
            source = source[source]
        series = rng.integers(states, size=steps)[source]
        path.write_text("t,x\n" + "".join(f"{t},{x}\n" for t, x in enumerate(series.tolist())))
    return path


def measure(bench: Bench, case: tuple[int, int, int]) -> Row:
    steps, states, lags = case
    train, test = series_path(bench, steps, states, 0), series_path(bench, 100_000, states, 1)
    command = partial(
        bench.tallybn, "memory", train, "--time", "t", "--target", "x", "--lags", lags
    )

    def fit() -> Run:
        run = command()
        return Run(run.answer["seconds"]["compute"], run.peak_mb, run.answer)

    programs: list[Callable[[], Run]] = [fit, command]
    if available(bench, "scikit-learn"):
        programs.append(partial(run_peer, bench, "scikit-learn", "ridge", train, test, lags))
    ours, whole, *theirs = bench.in_turn(*programs)
    log_loss = command("--test", test).answer["test_log_loss"]
    speed_up = theirs[0].seconds / ours.seconds if theirs else None
    if theirs:
        agree("the log-loss", log_loss, theirs[0].answer["log_loss"], 0.02)
    row: Row = {
        "scikit-learn, ms": 1000 * theirs[0].seconds if theirs else None,
        "tallybn, ms": 1000 * ours.seconds,
        "speed-up": speed_up,
        "whole process, ms": 1000 * whole.seconds,
        "peak, MB": whole.peak_mb,
    }
    if steps < 1_000_000:
        return row | verdict("none", None)
    return row | verdict("10x", None if speed_up is None else speed_up >= 10)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
