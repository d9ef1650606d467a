"""Fails allocations and OpenCL calls, one to a run, through tests/fault/inject.c.

$TALLYBN_FAULTS says how many: a number of them at random for each command, `paths` for enough that
every call in the program that can pass a failure on does so once, or `all` for every call in turn.
"""

import os
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import ROOT, Program

SETTING = os.environ.get("TALLYBN_FAULTS", "2")
OUT_OF_MEMORY, MAP_FAILURE, INVALID_OPERATION, LOST = -4, -12, -59, 1

COMMANDS = [
    "count data.csv.gz weather late --json",
    "score data.csv --all 2 --score bds --weights w",
    "score data.csv --families families.txt --score fnml --json",
    "score data.csv --network model.bif --score bd --prior-network model.json",
    "parent-sets data.csv --max-parents 2 -o out.jkl",
    "info data.csv --drop w",
    "learn data.csv -o out.json",
    "learn data.csv --search hc --bootstrap 3 --forbid late->* --json",
    "learn data.csv --search order --effort 0.01 --tier weather --start [weather][late|weather]",
    "learn data.csv --search tabu --effort 0.01 --device all -o out.html",
    "learn data.csv --search anneal --effort 0.01 --kernel-shape gpu",
    "fit data.csv --network model.xmlbif -o out.bif",
    "audit model.json data.csv",
    "compare model.json model.bif",
    "rank-scores data.csv --search hc --scores bic,bds --folds 2",
    "sample model.json --rows 20 -o out.csv.gz",
    "predict model.json data.csv --target late",
    "convert model.json out.xmlbif",
    "convert model.bif out.dot",
    "sample diary.json --rows 20 --steps 5",
    "forecast diary.json diary.csv --steps 3 --json",
    "forecast diary.json diary.csv --steps 2 --memory 0 --samples 25 --drop sleep",
    "convert diary.json out.dot --slices 3",
    "compare diary.json diary.json",
    "evidence model.json data.csv --drop weather --each --json",
    "evidence diary.json diary.csv --drop sleep --samples 20 --refits 1",
    "fit data.csv --network [h][late|h][mood|h] --hidden h=2 --starts 2 --json",
    "fit data.csv --network [h][late|h][mood|h] --hidden h --samples 8 --epochs 2",
    "compare model.json model.bif --alpha 0.5",
    "learn diary.csv --id person --time day --discount auto -o out.bif",
    "learn diary.csv --id person --time day --max-lags 2 --no-same-step --bootstrap 2 --json",
    "memory drinks.csv --time day --target drink --lags 16 --test drinks.csv --predictions out.csv",
    "memory drinks.csv --time day --model memory.json --json",
    "learn drinks.csv --time day --memory --memory-lags 8 --json",
    "fit drinks.csv --time day --network drinks.json -o out.json",
    "evidence drinks.json holes.csv --samples 4",
    "evidence model.json trials.csv --interventions do --drop weather --samples 4",
    "fill holes.csv --model drinks.json",
    "info gaps.csv",
    "learn gaps.csv --search hc -o out.json",
    "audit model.json gaps.csv",
    "fill gaps.csv --model model.json --draw -o out.csv",
    "fill diary.csv --model diary.json --drop sleep -o out.csv",
    "memory quiz.csv --id student --time trial --target correct --link guess-forget --item word "
    "--group category --learners group --lags 4 -o out.html",
]


@dataclass
class Site:
    key: str
    name: str
    calls: int
    live: int
    frames: list


@dataclass
class Run:
    status: int
    stderr: str
    result: tuple
    sites: list

    def leaks(self):
        return {site.key: site for site in self.sites if site.live}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tallybn = Program(folder)
    lines = (ROOT / "docs/example/commute.csv").read_text().splitlines()[:200]
    rows = (f"{line},{i % 7 + 0.5 if i else 'w'}\n" for i, line in enumerate(lines))
    (folder / "data.csv").write_text("".join(rows))
    subprocess.run(["gzip", "-k", folder / "data.csv"], check=True)
    holed = (
        re.sub(",no,|,dry,", ",,", line) if i % 5 == 1 else line for i, line in enumerate(lines)
    )
    (folder / "gaps.csv").write_text("\n".join(holed))
    trials = (f"{line},{'late' * (i % 2) if i else 'do'}\n" for i, line in enumerate(lines))
    (folder / "trials.csv").write_text("".join(trials))
    quiz = (ROOT / "docs/example/quiz.csv").read_text().splitlines(keepends=True)
    (folder / "quiz.csv").write_text("".join(quiz[:400]))
    (folder / "families.txt").write_text("late\tweather\nweather\n")
    for kind in ("json", "bif", "xmlbif"):
        tallybn("learn", "data.csv", "--drop", "w", "-o", f"model.{kind}")
    shutil.copy(ROOT / "docs/example/diary.json", folder)
    tallybn("sample", "diary.json", "--rows", 60, "--steps", 20, "-o", "diary.csv")
    lines = (ROOT / "docs/example/drinks.csv").read_text().splitlines(keepends=True)
    (folder / "drinks.csv").write_text("".join(lines[:600]))
    holed = (re.sub(",.+", ",", line) if i % 4 == 1 else line for i, line in enumerate(lines[:30]))
    (folder / "holes.csv").write_text("".join(holed))
    drinks = "drinks.csv", "--time", "day"
    tallybn("memory", *drinks, "--target", "drink", "--lags", 4, "-o", "memory.json")
    tallybn("learn", *drinks, "--memory", "--memory-lags", 8, "-o", "drinks.json")
    return folder


def run(inputs, folder, command, **faults):
    shutil.copytree(inputs, folder)
    tallybn, report = Program(folder), folder.with_suffix(".sites")
    env = faults | {
        "LD_PRELOAD": tallybn.path.parent / "libinject.so",
        "FAULT_REPORT": report,
        # Leaks show in the report. ASan could not tell the driver's from ours through the injector.
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "")
        + ":verify_asan_link_order=0:detect_leaks=0",
        "MALLOC_PERTURB_": 165,
    }
    with tallybn.start(*command.split(), env=env) as process:
        try:
            stdout, stderr = process.communicate(timeout=120)
        finally:
            process.kill()
    written = {p.name: p.read_bytes() for p in folder.iterdir() if not (inputs / p.name).exists()}
    lines = map(str.split, report.read_text().splitlines() if report.exists() else [])
    sites = [Site(key, name, int(n), int(live), rest) for key, name, n, live, *rest in lines]
    shutil.rmtree(folder)
    report.unlink(missing_ok=True)
    stdout = re.sub(rb'"(load|setup|compute|device)": ?("[^"]*"|[-+.e\d]+)', b"", stdout)
    return Run(process.returncode, stderr.decode(errors="replace"), (stdout, written), sites)


def complaint(clean, faulty):
    if faulty.status not in (0, 1):
        return f"exit status {faulty.status}: {faulty.stderr[-2000:]}"
    if faulty.status == 0 and faulty.result != clean.result:
        return "a different result"
    if faulty.status == 1 and faulty.result[1]:
        return "a file left behind"
    cause = "memory|OpenCL|cannot be used|thread"
    if faulty.status == 1 and not re.search(cause, faulty.stderr.replace(clean.stderr, "")):
        return f"an unclear message: {faulty.stderr}"
    leaked = [site for key, site in faulty.leaks().items() if key not in clean.leaks()]
    return f"a leak from {where(leaked[0])}" if leaked else None


def where(site):
    addresses = [hex(int(frame, 16) - 1) for frame in site.frames[:7]]
    command = ["addr2line", "-fs", "-e", Program(Path()).path, *addresses]
    names = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\n")
    return " < ".join([site.name, *names[:-1:2]])


PASSED_THROUGH = set()


def choose_faults(sites, seed):
    def faults(site, calls):
        codes = (OUT_OF_MEMORY, INVALID_OPERATION) if site.name.startswith("cl") else (0,)
        return [(site, call, code) for call in calls for code in codes]

    sites = sorted((s for s in sites if not s.name.startswith("clRelease")), key=lambda s: s.frames)
    if SETTING == "all":
        return [fault for site in sites for fault in faults(site, range(1, site.calls + 1))]
    if SETTING != "paths":
        ends = [fault for site in sites for fault in faults(site, {1, site.calls})]
        return random.Random(seed).sample(ends, min(int(SETTING), len(ends)))
    chosen = []
    for site in sites:
        steps = {(frame, site.name.startswith("cl")) for frame in site.frames}
        if steps - PASSED_THROUGH:
            chosen += faults(site, {1, site.calls})
            PASSED_THROUGH.update(steps)
    return chosen


@pytest.mark.parametrize("command", COMMANDS)
def test_a_fault_gives_the_right_answer_or_a_clear_error(inputs, tmp_path, command):
    clean = run(inputs, tmp_path / "clean", command)
    if any(site.name == "clCreateProgramWithSource" for site in clean.sites):
        clean = run(inputs, tmp_path / "warm", command)
    assert clean.status == 0, clean.stderr
    assert clean.sites, "the injector was not loaded"

    def attempt(fault):
        site, call, code = fault
        at = f"{site.key} {call} {code}"
        faulty = run(inputs, tmp_path / at, command, FAULT_AT=at)
        problem = complaint(clean, faulty)
        return faulty.status, problem and f"{at}: {where(site)}: {problem}"

    faults = choose_faults(clean.sites, command)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(attempt, faults))
    failed = sum(status != 0 for status, _ in outcomes)
    print(f"{len(faults)} faults, of which {failed} ended the run")
    problems = [problem for _, problem in outcomes if problem]
    assert not problems, "\n".join(problems)


def test_every_command_is_tried(tallybn):
    commands = set(re.findall(r"^  ([a-z-]+)  ", tallybn("--help").stdout, re.MULTILINE))
    assert commands - {"devices"} == {command.split()[0] for command in COMMANDS}


def test_a_fault_does_reach_the_program(inputs, tmp_path):
    clean = run(inputs, tmp_path / "clean", COMMANDS[0])
    site = next(site for site in clean.sites if site.name == "clCreateContext")
    faulty = run(inputs, tmp_path / "faulty", COMMANDS[0], FAULT_AT=f"{site.key} 1 -59")
    assert "clCreateContext failed" in faulty.stderr
    assert {"calloc", "malloc", "clEnqueueNDRangeKernel"} <= {site.name for site in clean.sites}


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
@pytest.mark.parametrize(
    "command", ["score big.csv --all 2", "learn big.csv --search hc -o o.json"]
)
def test_a_full_device_leads_to_smaller_batches(tmp_path, command, shape):
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    Program(inputs)("sample", ROOT / "docs/example/commute.bif", "--rows", 700000, "-o", "big.csv")
    command += f" --kernel-shape {shape}"
    clean = run(inputs, tmp_path / "clean", command)
    work = 400000 * os.cpu_count()
    full = run(inputs, tmp_path / "full", command, FAULT_MEMORY=work + 2000000)
    assert (full.status, full.result) == (0, clean.result), full.stderr
    assert "smaller batches" in full.stderr
    hopeless = run(inputs, tmp_path / "hopeless", command, FAULT_MEMORY=1000)
    assert (hopeless.status, complaint(clean, hopeless)) == (1, None)


@pytest.mark.parametrize(
    "command",
    [
        COMMANDS[0],
        "score data.csv --all 1",
        "learn data.csv",
        "evidence model.json data.csv --drop weather --samples 20",
        "fit data.csv --network [h][late|h][mood|h] --hidden h --samples 8",
    ],
)
def test_wrong_counts_are_refused(inputs, tmp_path, command):
    run(inputs, tmp_path / "warm", command)
    garbled = run(inputs, tmp_path / "run", command, FAULT_GARBLE=1)
    assert (garbled.status, garbled.result) == (1, (b"", {}))
    assert "do not add up" in garbled.stderr


@pytest.mark.parametrize(
    ("command", "kernels"),
    [
        ("score data.csv --drop w --all 1", 4),
        ("evidence model.json data.csv --drop weather --samples 20", 1),
    ],
)
def test_a_kernel_that_the_driver_drops_is_missed(inputs, tmp_path, command, kernels):
    command += " --kernel-shape gpu"
    run(inputs, tmp_path / "warm", command)
    clean = run(inputs, tmp_path / "clean", command)
    launches = [site for site in clean.sites if site.name == "clEnqueueNDRangeKernel"]
    assert len(launches) >= kernels
    for site in launches:
        lost = run(inputs, tmp_path / site.key, command, FAULT_AT=f"{site.key} 1 {LOST}")
        assert (lost.status, "has stopped a kernel" in lost.stderr) == (1, True), where(site)


def test_a_buffer_that_cannot_be_mapped_leads_to_smaller_batches(inputs, tmp_path):
    run(inputs, tmp_path / "warm", COMMANDS[0])
    clean = run(inputs, tmp_path / "clean", COMMANDS[0])
    site = next(site for site in clean.sites if site.name == "clEnqueueMapBuffer")
    faulty = run(inputs, tmp_path / "faulty", COMMANDS[0], FAULT_AT=f"{site.key} 1 {MAP_FAILURE}")
    assert (faulty.status, faulty.result) == (0, clean.result), faulty.stderr


def test_a_device_that_fails_its_self_test_is_not_used_later_either(inputs, tmp_path):
    cache = {"TALLYBN_CACHE_DIR": tmp_path / "cache", "FAULT_GARBLE": 1}
    for attempt in ("first", "second"):
        garbled = run(inputs, tmp_path / attempt, COMMANDS[0], **cache)
        assert (garbled.status, "failed its self-test" in garbled.stderr) == (1, True)
