"""Every command at a usual size, at ten times the rows and at ten times the columns

Python gets a pandas frame and a device that is open; "of that, C" is spent in the library.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness import ROOT, Bench, Row, Run
from parts.dynamic import write_panel
from parts.python import device_keywords, interpreter
from workloads import Table, kept, table_path

SIZES = ((20_000, 30), (200_000, 30), (20_000, 300))  # rows and columns
STATES, MISSING = 4, 0.02


@dataclass(frozen=True)
class Job:
    """A command and its Python function. A word in capitals is one of `inputs`."""

    command: str
    operands: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    needs: str = "10, 10"  # the growth in rows and in columns that the job itself asks for


IN_TIME = {"id": "id", "time": "time"}
JOBS = {
    "count": Job("count", ["TABLE", "v1", "v2", "v3"]),
    "score --all 2": Job("score", ["TABLE"], {"all": 2, "sum": True}, "10, 1000"),
    "score --network": Job("score", ["TABLE"], {"network": "MODEL"}),
    "parent-sets": Job("parent-sets", ["TABLE"], {"max_parents": 2}, "10, 1000"),
    "info": Job("info", ["TABLE"], needs="10, 100"),
    "learn": Job("learn", ["TABLE"], needs="10, 100"),
    "learn, hc": Job("learn", ["TABLE"], {"search": "hc"}, "10, 100"),
    "learn, bootstrap": Job("learn", ["TABLE"], {"search": "hc", "bootstrap": 20}, "10, 100"),
    "learn, numbers": Job("learn", ["NUMBERS"], {"search": "hc"}, "10, 100"),
    "learn, in time": Job("learn", ["PANEL"], IN_TIME, "10, 100"),
    "learn, gaps": Job("learn", ["GAPS"], {"search": "hc"}, "10, 100"),
    "rank-scores": Job("rank-scores", ["TABLE"], {"search": "hc", "folds": 2}, "10, 100"),
    "fit": Job("fit", ["TABLE"], {"network": "MODEL"}),
    "audit": Job("audit", ["MODEL", "TABLE"]),
    "predict": Job("predict", ["MODEL", "TABLE"], {"target": "v5"}),
    "sample": Job("sample", ["MODEL"], {"rows": "ROWS"}),
    "compare": Job("compare", ["MODEL", "MODEL"], needs="1, 10"),
    "convert": Job("convert", ["MODEL", "BIF"], needs="1, 10"),
    "fill": Job("fill", ["GAPS"], {"model": "MODEL"}),
    "evidence": Job("evidence", ["MODEL", "GAPS"]),
    "forecast": Job("forecast", ["DYNAMIC", "PANEL"], {"steps": 5}),
    "memory": Job("memory", ["PANEL"], IN_TIME | {"target": "v5"}),
}
ON_HOST = {"fill", "predict", "sample", "compare", "convert", "evidence", "forecast"}


def flags(options: dict[str, Any]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]


def write_numbers(columns: int, rows: int, seed: int, path: Path) -> None:
    """Measurements, each of which follows an earlier one."""
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(columns, rows))
    for column in range(1, columns):
        values[column] += 0.7 * values[generator.integers(column)]
    header = ",".join(f"v{column}" for column in range(columns))
    np.savetxt(path, values.T, "%.5f", ",", header=header, comments="")


def inputs(bench: Bench, rows: int, columns: int) -> dict[str, Any]:
    def learned(table: Path, options: dict[str, Any]) -> Path:
        learn = ["learn", str(table), "--search=hc", "--format=json", *flags(options), "-o"]
        return kept(bench, f"{table.stem}.json", partial(bench.tallybn, *learn))

    table = table_path(bench, Table(rows, columns, STATES))
    panel = kept(
        bench, f"panel-{columns}-{rows}.csv", partial(write_panel, columns, rows, bench.seed)
    )
    paths = {
        "TABLE": table,
        "GAPS": table_path(bench, Table(rows, columns, STATES, missing=MISSING)),
        "NUMBERS": kept(
            bench,
            f"numbers-{columns}-{rows}.csv",
            partial(write_numbers, columns, rows, bench.seed),
        ),
        "PANEL": panel,
        "MODEL": learned(table, {}),
        "DYNAMIC": learned(panel, IN_TIME),
        "BIF": bench.folder / "converted.bif",
    }
    return {word: str(path) for word, path in paths.items()} | {"ROWS": rows}


def resolve(job: Job, given: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    operands = [given.get(word, word) for word in job.operands]
    return operands, {name: given.get(value, value) for name, value in job.options.items()}


def by_command(bench: Bench, job: Job, given: dict[str, Any]) -> Run:
    """The whole process, printing its text."""
    operands, options = resolve(job, given)
    device = () if job.command in ON_HOST else bench.device_flags
    words: list[Any] = [bench.build / "tallybn", job.command, *operands, *flags(options), *device]
    return bench.execute(words, keep_output=False)


def by_python(bench: Bench, names: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """Each job's CPU seconds in `python`, and the part of them that the `library` took."""
    calls = {}
    for name in names:
        job = JOBS[name]
        operands, options = resolve(job, given)
        options |= {} if job.command in ON_HOST else device_keywords(bench)
        calls[name] = (job.command.replace("-", "_"), operands, options)
    script = ROOT / "tests/bench/peer_scripts/calls.py"
    return bench.execute_json([interpreter(), script, json.dumps(calls)]).answer


def three(figures: list[float], unit: float = 1) -> str:
    return " / ".join(f"{figure / unit:,.0f}" for figure in figures)


def rows(bench: Bench) -> Iterator[Row]:
    names = [name for name in JOBS if re.search(bench.pattern, name)]
    sizes = [inputs(bench, *size) for size in SIZES]
    for name in names:  # builds the kernels
        by_command(bench, JOBS[name], sizes[0])
    in_python = [by_python(bench, names, given) for given in sizes]

    def measure(bench: Bench, name: str) -> Row:
        runs = [by_command(bench, JOBS[name], given) for given in sizes]
        return {
            "job grows": JOBS[name].needs,
            "command, CPU ms": three([run.cpu for run in runs], 1e-3),
            "peak, MB": three([run.peak_mb for run in runs]),
            "Python, CPU ms": three([times[name]["python"] for times in in_python], 1e-3),
            "of that, C": three([times[name]["library"] for times in in_python], 1e-3),
        }

    return bench.each({name: name for name in names}, measure)
