"""Checks that includes point one way: from each module only to the modules below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each module stands on. It may also include whatever those may.
BELOW = {
    "tallybn": [],  # the public headers
    "kernels": [],
    "base": ["tallybn", "kernels"],
    "table": ["base"],
    "graph": ["base"],
    "device": ["base"],
    "count": ["table", "device"],
    "score": ["count", "graph"],
    "search": ["score"],
    "model": ["score"],
    "infer": ["model"],
    "memory": ["model"],
    "sequence": ["infer", "memory"],
    "evidence": ["sequence"],
    "learn": ["search", "evidence"],
    "io": ["infer", "memory"],
    "cli": ["tallybn"],
    "mpi": ["cli"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def visible_from(module: str) -> set[str]:
    return {module}.union(*map(visible_from, BELOW[module]))


def faults(path: Path, module: str) -> Iterator[str]:
    if module not in BELOW:
        yield f"{path}: the module {module} is not listed in {Path(__file__).name}"
        return
    for number, line in enumerate((ROOT / path).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            target = match[1].split("/")[0]
            if ".." in match[1] or target in ("host", "include", "tests"):
                yield f'{path}:{number}: spell {match[1]} as "module/file.h"'
            elif target in BELOW and target not in visible_from(module):
                yield f"{path}:{number}: {module} may not include {match[1]}"


def main() -> None:
    folders = [ROOT / "include/tallybn", ROOT / "kernels", *ROOT.glob("host/*")]
    found = [
        fault
        for folder in folders
        for path in sorted(folder.rglob("*"))
        if path.suffix in (".c", ".h", ".cl")
        for fault in faults(path.relative_to(ROOT), folder.name)
    ]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
