"""Python

A batch is random families of 3 parents, given as index arrays. The pandas objects are shared by
equal cells, as `read_csv` leaves them.
"""

import json
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from harness import ROOT, Bench, Row, Skip, verdict
from workloads import table_path

# The job of binding.py, its table, and the most that our time may be of the other.
CASES = {
    "learn, pandas categories": ("learn pandas", "alarm-1m", 1.2),
    "learn, Polars enums": ("learn polars", "alarm-1m", 1.2),
    "learn, NumPy int64": ("learn numpy", "alarm-1m", 1.2),
    "learn, pandas text": ("learn text", "alarm-1m", 1.2),
    "learn, pandas objects": ("learn objects", "alarm-1m", 1.2),
    "learn, Polars text": ("learn polars-text", "alarm-1m", 1.2),
    "100,000 families, alarm": ("batch", "alarm", 1.2),
    "100,000 families, baudio": ("batch", "baudio", 1.2),
    "pgmpy's hill climbing": ("pgmpy", "hepar2-100k", 0.05),
}


@cache
def interpreter() -> Path:
    """One that has the package as it now is."""
    subprocess.run([ROOT / "ci/wheel"], check=True)
    return ROOT / "build/python-tools/bin/python"


def device_keywords(bench: Bench) -> dict[str, str]:
    flags = (flag.removeprefix("--").split("=", 1) for flag in bench.device_flags)
    return {name.replace("-", "_"): value for name, value in flags}


def measure(bench: Bench, case: tuple[str, str, float]) -> Row:
    job, table, most = case
    if job == "pgmpy" and bench.skip_slow:
        raise Skip("pgmpy is slow")
    keywords = json.dumps(device_keywords(bench))
    script = ROOT / "tests/bench/peer_scripts/binding.py"
    arguments = [str(bench.runs), keywords, *job.split(), str(table_path(bench, table))]
    times = bench.execute_json([interpreter(), script, *arguments]).answer
    ratio = times["python"] / times["other"]
    return {
        "beside": "pgmpy's BIC" if job == "pgmpy" else "the C calls",
        "that, ms": 1e3 * times["other"],
        "Python, ms": 1e3 * times["python"],
        "ratio": ratio,
    } | verdict(f"{most:g}", ratio <= most)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
