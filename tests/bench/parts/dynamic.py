"""Whole runs of `tallybn learn --time --lags 2 --search hc` against bnlearn with a blacklist

The panels have three states, 100 steps a subject, and two or three planted parents a column.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from harness import Bench, Row, TooSlow, agree, verdict
from peers import available, run_peer
from workloads import kept

LAGS, STATES, STEPS = 2, 3, 100
CASES = ((10, 20_000), (20, 100_000), (50, 200_000))  # columns and rows; the last has the target


def write_panel(columns: int, rows: int, seed: int, path: Path) -> None:
    """Each column follows its own last value, any past value, and an earlier column of its step."""
    generator = np.random.default_rng(seed)
    subjects = rows // STEPS
    codes = generator.integers(STATES, size=(STEPS, columns, subjects))
    rules = generator.dirichlet([0.7] * STATES, (columns, *[STATES] * 3)).cumsum(axis=-1)
    lags, others = generator.integers(1, LAGS + 1, columns), generator.permutation(columns)
    mates = [generator.integers(column) if column % 2 else None for column in range(columns)]
    for step in range(LAGS, STEPS):
        for column, mate in enumerate(mates):
            last, other = codes[step - 1, column], codes[step - lags[column], others[column]]
            bounds = rules[column, last, other, 0 if mate is None else codes[step, mate]]
            codes[step, column] = (generator.random((subjects, 1)) > bounds[:, :-1]).sum(axis=1)
    cells = np.array([f",{chr(97 + state)}" for state in range(STATES)], "S")
    text = cells[np.ascontiguousarray(codes.transpose(2, 0, 1))]
    with path.open("wb") as file:
        file.write(b"id,time" + b"".join(b",v%d" % column for column in range(columns)) + b"\n")
        for subject, step in np.ndindex(subjects, STEPS):
            file.write(b"%d,%d%s\n" % (subject, step, text[subject, step].tobytes()))


def measure(bench: Bench, case: tuple[int, int]) -> Row:
    table = kept(bench, "panel-{}-{}.csv".format(*case), partial(write_panel, *case, bench.seed))
    learn = partial(bench.tallybn, "learn", table, "--id=id", "--time=time", f"--lags={LAGS}")
    ours, default = bench.in_turn(partial(learn, "--search=hc"), learn)
    score, target = ours.answer["score"], "50x" if case == CASES[-1] else "none"
    row: Row = {"bnlearn, s": None, "tallybn, s": ours.seconds, "speed-up": None}
    row |= verdict(target, None) | {"BIC": round(score), "above bnlearn": None}
    row["default search, s"] = default.seconds
    row["above hc"] = round(default.answer["score"] - score)
    if not available(bench, "bnlearn", slow=case != CASES[0]):
        return row
    try:
        theirs = run_peer(bench, "bnlearn", "dynamic", table, LAGS)
    except TooSlow:
        least = bench.peer_limit / ours.seconds
        row |= {"bnlearn, s": f"over {bench.peer_limit:.0f}", "speed-up": f"over {least:.0f}"}
        return row | verdict(target, True if case == CASES[-1] and least >= 50 else None)
    agree("the BIC reached", score, theirs.answer["score"], 0.02)
    speed_up = theirs.seconds / ours.seconds
    row |= {"bnlearn, s": theirs.seconds, "speed-up": speed_up}
    row["above bnlearn"] = round(score - theirs.answer["score"])
    return row | verdict(target, speed_up >= 50 if case == CASES[-1] else None)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({"{} columns, {:,} rows".format(*case): case for case in CASES}, measure)
