"""A batch of families, and the three programs that score it: ours twice, and the yardstick."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

from harness import Argument, Bench, Row, Run, agree, compute_only
from workloads import WEIGHT_COLUMN, Families, Table, column_names, list_path, table_path


@dataclass(frozen=True)
class Batch:
    table: str | Table
    # A list, or K for every family of at most K parents.
    families: str | Families | int

    def arguments(self, bench: Bench) -> list[Argument]:
        """The table, a flag, and its value."""
        table = table_path(bench, self.table)
        if isinstance(self.families, int):
            return [table, "--all", self.families]
        return [table, "--families", list_path(bench, table, self.families)]

    def weight_flags(self) -> list[Argument]:
        weights = self.table.weights if isinstance(self.table, Table) else "none"
        flag = {"whole": "--counts", "fractional": "--weights"}.get(weights)
        return [flag, WEIGHT_COLUMN] if flag else []


# The public cases, each with its target against the yardstick.
PUBLIC = {
    "alarm, K = 3": (Batch("alarm", 3), 10),
    "hailfinder, K = 3": (Batch("hailfinder", 3), 10),
    "baudio, K = 3": (Batch("baudio", 3), 10),
    "kdd, K = 2": (Batch("kdd", 2), 10),
    "link-step3": (Batch("link-50k", "link-step3"), 10),
    "munin-step2": (Batch("munin-20k", "munin-step2"), 10),
    "link-random3": (Batch("link-50k", "link-random3"), 2),
    "alarm-1m-random5": (Batch("alarm-1m", "alarm-1m-random5"), 2),
    "barley-random3": (Batch("barley-100k", "barley-random3"), 2),
    "letter-random6": (Batch("letter", "letter-random6"), 2),
}


class Scorer(Protocol):
    def __call__(self, bench: Bench, batch: Batch) -> Run: ...


def by_command(bench: Bench, batch: Batch, score: str = "bdeu") -> Run:
    flags = [*batch.weight_flags(), "--score", score, "--sum"]
    return compute_only(bench.tallybn("score", *batch.arguments(bench), *flags))


def by_api(bench: Bench, batch: Batch, *flags: Argument, **options: Any) -> Run:
    """BDeu through the C API. `flags` are those of api.c."""
    program = bench.build / "tests/bench/bench_api"
    arguments = [*batch.arguments(bench), *batch.weight_flags(), *flags, *bench.device_flags]
    return compute_only(bench.execute_json([program, *arguments], **options))


@cache
def build_yardstick(shared: Path, folder: Path) -> Path | None:
    source, program = shared / "bench/yardstick.c", folder / "yardstick"
    if not source.exists():
        return None
    flags = ["-O3", "-march=native", "-fopenmp", str(source), "-o", str(program), "-lm"]
    subprocess.run([os.environ.get("CC", "cc"), *flags], check=True)
    return program


def by_yardstick(bench: Bench, batch: Batch, program: Path) -> Run:
    """It has no weights, so it gets repeated rows for whole ones, and none for fractions."""
    if isinstance(batch.table, Table) and batch.weight_flags():
        whole = batch.table.weights == "whole"
        batch = replace(batch, table=replace(batch.table, weights="repeated" if whole else "none"))
    table, _, families = batch.arguments(bench)
    run = bench.execute([program, table, families])
    count, seconds, total = map(float, re.findall(r"-?[\d.]+", run.answer["output"]))
    return Run(seconds, run.peak_mb, {"families": count, "sum": total})


def beside_yardstick(bench: Bench, batch: Batch, scorer: Scorer) -> tuple[Run, Run | None]:
    """Our median run, and the yardstick's if it is there. Their answers must agree."""
    program = build_yardstick(bench.shared, bench.folder)
    if not program:
        return bench.in_turn(partial(scorer, bench, batch))[0], None
    ours, theirs = bench.in_turn(
        partial(scorer, bench, batch), partial(by_yardstick, bench, batch, program)
    )
    agree("families", ours.answer["families"], theirs.answer["families"], 0)
    if "--weights" not in batch.weight_flags():
        agree("the sum", ours.answer["sum"], theirs.answer["sum"])
    return ours, theirs


def speed_up(ours: Run, theirs: Run | None) -> float | None:
    return theirs.seconds / ours.seconds if theirs else None


def times(ours: Run, theirs: Run | None) -> Row:
    return {
        "families": ours.answer["families"],
        "yardstick, ms": 1e3 * theirs.seconds if theirs else None,
        "tallybn, ms": 1e3 * ours.seconds,
        "speed-up": speed_up(ours, theirs),
    }


def memory(bench: Bench, table: str | Table, run: Run) -> Row:
    """Peak memory of a command, beside the promise of 4 bytes a cell plus 300 MB."""
    cells = run.answer["rows"] * len(column_names(table_path(bench, table)))
    return {"peak, MB": round(run.peak_mb), "allowed, MB": round(300 + 4 * cells / 1e6)}
