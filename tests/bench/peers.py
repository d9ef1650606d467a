"""Other libraries, each run in its own process."""

import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness import ROOT, Argument, Bench, Run, Skip, TooSlow


@dataclass(frozen=True)
class Peer:
    interpreter: str
    extension: str  # of its scripts in peer_scripts/
    print_version: tuple[str, str]


PEERS = {
    "bnlearn": Peer("Rscript", "R", ("-e", "cat(format(packageVersion('bnlearn')))")),
    "pyAgrum": Peer("python", "py", ("-c", "import pyagrum; print(pyagrum.__version__)")),
    "scikit-learn": Peer("python", "py", ("-c", "import sklearn; print(sklearn.__version__)")),
}


@cache
def find(name: str, folder: str | None) -> tuple[str, str] | None:
    """The peer's interpreter and version, from `folder` or else $PATH; None if it is not there."""
    peer = PEERS[name]
    program = shutil.which(peer.interpreter, path=folder)
    if not program:
        return None
    result = subprocess.run([program, *peer.print_version], capture_output=True, text=True)
    return None if result.returncode else (program, result.stdout.strip())


def versions(bench: Bench) -> list[str]:
    return [f"{name} {found[1]}" for name in bench.peers if (found := find(name, bench.peer_bin))]


def available(bench: Bench, name: str, slow: bool = False) -> bool:
    wanted = name in bench.peers and not (slow and bench.skip_slow)
    return wanted and find(name, bench.peer_bin) is not None


def run_peer(bench: Bench, name: str, script: str, *arguments: Argument) -> Run:
    """Runs one of a peer's scripts. It prints JSON, with its own `seconds` for the work itself."""
    found = find(name, bench.peer_bin)
    if not found:
        raise Skip(f"{name} is not installed")
    path = ROOT / f"tests/bench/peer_scripts/{script}.{PEERS[name].extension}"
    run = bench.execute_json([found[0], path, *arguments], limit=bench.peer_limit)
    return Run(run.answer["seconds"], run.peak_mb, run.answer)


def learn_once(bench: Bench, name: str, table: Path, search: str) -> Run | None:
    """A peer's search under BIC, made once for all parts. None if it ran out of time."""
    key = (name, table, search)
    if key not in bench.learned:
        try:
            bench.learned[key] = run_peer(bench, name, "learn", table, search)
        except TooSlow:
            bench.learned[key] = None
    return bench.learned[key]
