"""What the benchmark's parts share: running programs, timing them in turn, comparing answers."""

import json
import math
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]

Argument = str | int | Path
# A line of a table, by column title. None is a figure that was not measured.
Row = dict[str, str | int | float | None]
Case = TypeVar("Case")


class Fault(Exception):
    """A program failed, or two answers differ. The benchmark goes on, and fails at the end."""


class Skip(Exception):
    """Something that the case needs is absent."""


class TooSlow(Exception):
    """A run was stopped at its time limit."""


@dataclass(frozen=True)
class Run:
    """One run of a program, or the median of several."""

    seconds: float  # whatever part of the run is being compared
    peak_mb: float
    answer: dict[str, Any]
    cpu: float = math.nan  # the whole process's, in seconds


@dataclass(frozen=True)
class Bench:
    """The settings of one run of the benchmark."""

    build: Path
    folder: Path  # for workloads, caches and results
    shared: Path
    seed: int
    runs: int
    pattern: str
    device_flags: Sequence[str]
    peers: Sequence[str]
    peer_bin: str | None
    peer_limit: float
    skip_slow: bool
    faults: list[str]
    # By program, table and search, so that parts share the slow runs. None is one that timed out.
    learned: dict[tuple[str, Path, str], Run | None] = field(default_factory=dict)

    def each(
        self, cases: Mapping[str, Case], measure: Callable[["Bench", Case], Row]
    ) -> Iterator[Row]:
        """Measures the chosen cases. One that is skipped or fails does not stop the others."""
        for name, case in cases.items():
            if not re.search(self.pattern, name):
                continue
            try:
                yield {"case": name} | measure(self, case)
            except Skip as reason:
                print(f"{name}: skipped: {reason}", flush=True)
            except Fault as fault:
                self.faults.append(f"{name}: {fault}")
                print(f"{name}: FAULT: {fault}", flush=True)

    def execute(
        self,
        command: Sequence[Argument],
        env: Mapping[str, str] | None = None,
        limit: float | None = None,
        keep_output: bool = True,
    ) -> Run:
        """Runs a program and times the whole process. Its output is `answer["output"]`."""
        words = [str(word) for word in command]
        limiter = ["timeout", "--foreground", str(limit)] if limit else []
        cache = {"TALLYBN_CACHE_DIR": str(self.folder / "cache")}
        with tempfile.NamedTemporaryFile("r") as peak:
            start, cpu = time.perf_counter(), children_cpu()
            # Our own child's peak memory would include this process's, so time(1) takes it.
            result = subprocess.run(
                ["time", "--format=%M", f"--output={peak.name}", *limiter, *words],
                env={**cache, **os.environ, **(env or {})},
                stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            seconds = time.perf_counter() - start
            if limit and result.returncode == 124:
                raise TooSlow
            if result.returncode:
                raise Fault(f"status {result.returncode} from {' '.join(words)}\n{result.stderr}")
            peak_mb = int(peak.read()) * 1024 / 1e6
            return Run(seconds, peak_mb, {"output": result.stdout}, children_cpu() - cpu)

    def execute_json(self, command: Sequence[Argument], **options: Any) -> Run:
        """As `execute`, for a program that prints its answer as JSON."""
        run = self.execute(command, **options)
        return Run(run.seconds, run.peak_mb, json.loads(run.answer["output"]))

    def tallybn(self, *arguments: Argument, **options: Any) -> Run:
        """Runs a command of ours on the chosen device, and times the whole process."""
        command = [self.build / "tallybn", *arguments, *self.device_flags, "--json"]
        return self.execute_json(command, **options)

    @cached_property
    def device(self) -> dict[str, Any]:
        """The chosen device, as `tallybn devices` describes it."""
        devices = self.tallybn("devices").answer["devices"]
        return dict(max(devices, key=lambda device: bool(device["default"])))

    def in_turn(self, *programs: Callable[[], Run]) -> list[Run]:
        """Runs the programs in turn, so that all meet the same noise, and gives each one's median.

        The first program, which is ours, runs once beforehand to build its kernels.
        """
        programs[0]()
        rounds = [[program() for program in programs] for _ in range(self.runs)]
        return [median(runs) for runs in zip(*rounds, strict=True)]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median(runs: Sequence[Run]) -> Run:
    seconds = statistics.median(run.seconds for run in runs)
    return Run(seconds, max(run.peak_mb for run in runs), runs[0].answer)


def compute_only(run: Run) -> Run:
    return Run(run.answer["seconds"]["compute"], run.peak_mb, run.answer)


def agree(what: str, ours: float, theirs: float, tolerance: float = 1e-9) -> None:
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        raise Fault(f"{what}: {ours!r} against {theirs!r}")


def verdict(target: str, met: bool | None) -> Row:
    return {"target": target, "met": None if met is None else "yes" if met else "NO"}
