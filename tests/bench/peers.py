"""Other libraries, each run in its own process. They are found on $PATH."""

import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

from harness import ROOT, Argument, Bench, Run


@dataclass(frozen=True)
class Peer:
    interpreter: str
    extension: str  # of its scripts in peer_scripts/
    print_version: tuple[str, str]


PEERS = {
    "bnlearn": Peer("Rscript", "R", ("-e", "cat(format(packageVersion('bnlearn')))")),
    "pyAgrum": Peer("python", "py", ("-c", "import pyagrum; print(pyagrum.__version__)")),
}


@cache
def version(name: str) -> str | None:
    """None if the peer is not installed."""
    peer = PEERS[name]
    if not shutil.which(peer.interpreter):
        return None
    result = subprocess.run([peer.interpreter, *peer.print_version], capture_output=True, text=True)
    return None if result.returncode else result.stdout.strip()


def available(bench: Bench, name: str, slow: bool = False) -> bool:
    return name in bench.peers and not (slow and bench.skip_slow) and version(name) is not None


def run_peer(bench: Bench, name: str, script: str, *arguments: Argument) -> Run:
    """Runs one of a peer's scripts. It prints JSON, with its own `seconds` for the work itself."""
    peer = PEERS[name]
    path = ROOT / f"tests/bench/peer_scripts/{script}.{peer.extension}"
    run = bench.execute_json([peer.interpreter, path, *arguments], limit=bench.peer_limit)
    return Run(run.answer["seconds"], run.peak_mb, run.answer)
