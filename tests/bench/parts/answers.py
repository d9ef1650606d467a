"""The guess-and-forget link on ASSISTments 2009, tested on every row of its test file"""

from collections.abc import Iterator
from functools import partial

from harness import Bench, Row, Skip, verdict

# Logistic regression on exponentially decayed successes and failures gives these.
LOG_LOSS, AUC = 0.5461, 0.7513
SECONDS = 10


def measure(bench: Bench, learners: str) -> Row:
    train, test = (
        bench.shared / f"data/series/assistments2009.{half}.csv.gz" for half in ("train", "test")
    )
    if not train.exists():
        raise Skip(f"{train} is absent")
    flags = ["--id=id", "--time=time", "--target=correct", "--item=skill", "--link=guess-forget"]
    flags += ["--learners", learners, "--test", str(test), "--json"]
    (run,) = bench.in_turn(
        partial(bench.execute_json, [bench.build / "tallybn", "memory", train, *flags])
    )
    loss, auc = run.answer["test_log_loss"], run.answer["test_auc"]
    row: Row = {"log-loss": f"{loss:.4f}", "AUC": f"{auc:.4f}", "whole run, s": run.seconds}
    met = loss < LOG_LOSS and auc > AUC and run.seconds < SECONDS
    return row | {"peak, MB": run.peak_mb} | verdict(f"{LOG_LOSS}, {AUC}, {SECONDS} s", met)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({"default": "auto", "learners pooled": "pooled"}, measure)
