"""Times tallybn beside its peers, and checks that their answers agree.

Each file in parts/ is a part. Its docstring is its title and any notes on its table, and its
`rows(bench)` yields the lines of that table. page.py says which of them the docs show. With a
`PLOT` title, the speed-ups and targets shown are also drawn. A part with a plot of its own
defines `draw(lines)`, which gets the whole table.
"""

import argparse
import importlib
import sys
from pathlib import Path

import page
import peers
import report
from harness import ROOT, Bench

PARTS = {
    path.stem: importlib.import_module(f"parts.{path.stem}")
    for path in sorted((Path(__file__).parent / "parts").glob("[!_]*.py"))
}


def parse_arguments() -> argparse.Namespace:
    titles = (f"  {name:12}{str(part.__doc__).splitlines()[0]}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="ci/bench",
        description="Times tallybn beside its peers, and checks that their answers agree.",
        epilog="\n".join(["parts:", *titles]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="the parts to run (default: all)")
    add("-k", "--cases", default="", metavar="REGEX", help="run only the cases that match")
    add("--runs", type=int, default=5, help="runs to take a median of (default: 5)")
    add("--seed", type=int, default=1, help="for sampled tables and lists (default: 1)")
    add("--peers", default=",".join(peers.PEERS), help="which to run (default: %(default)s)")
    add("--peer-bin", metavar="DIR", help="where their Rscript and python are (default: $PATH)")
    add("--skip-slow", action="store_true", help="run the peers on small tables only")
    add(
        "--peer-limit",
        type=float,
        default=90,
        metavar="SECONDS",
        help="stop a peer's run after this long (default: 90)",
    )
    add("--device", help="as for tallybn")
    add("--kernel-shape", help="as for tallybn")
    add("--write-docs", action="store_true", help="put the results in docs/benchmark.md")
    add("--build", type=Path, default=ROOT / "build", help="where the programs are")
    add("--folder", type=Path, help="for workloads and caches (default: bench in the build)")
    add("--shared", type=Path, default=ROOT.parent / "shared", help="public data and yardstick")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)}")
    if arguments.runs < 1:
        parser.error("--runs is at least 1")
    if arguments.write_docs and arguments.cases:
        parser.error("--write-docs needs every case of a part")
    return arguments


def make_bench(arguments: argparse.Namespace) -> Bench:
    folder = (arguments.folder or arguments.build / "bench").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    flags = {"device": arguments.device, "kernel-shape": arguments.kernel_shape}
    return Bench(
        build=arguments.build.resolve(),
        folder=folder,
        shared=arguments.shared.resolve(),
        seed=arguments.seed,
        runs=arguments.runs,
        pattern=arguments.cases,
        device_flags=[f"--{name}={value}" for name, value in flags.items() if value],
        peers=[name for name in peers.PEERS if name.lower() in arguments.peers.lower().split(",")],
        peer_bin=arguments.peer_bin,
        peer_limit=arguments.peer_limit,
        skip_slow=arguments.skip_slow,
        faults=[],
    )


def describe_machine(bench: Bench) -> str:
    device = bench.device
    return (
        f"Measured on `{device['name']}`, {device['compute_units']} compute units, "
        f"{device['platform']} {device['driver']}. Medians of {bench.runs} runs at seed "
        f"{bench.seed}. Peers: {', '.join(peers.versions(bench)) or 'none'}."
    )


def run_part(bench: Bench, name: str) -> list[report.Line]:
    print(f"\n{name}: {str(PARTS[name].__doc__).strip()}\n", flush=True)
    lines: list[report.Line] = []
    for line in map(report.as_text, PARTS[name].rows(bench)):
        if not lines:
            print(report.format_head(line))
        print(report.format_row(line), flush=True)
        lines.append(line)
    return lines


def write_docs(results: dict[str, list[report.Line]]) -> None:
    for name, lines in results.items():
        if lines and name in page.EXCERPTS:
            page.show(name, lines)
        if lines and hasattr(PARTS[name], "draw"):
            PARTS[name].draw(lines)
    report.write_plot({name: part.PLOT for name, part in PARTS.items() if hasattr(part, "PLOT")})


def main() -> None:
    arguments = parse_arguments()
    bench = make_bench(arguments)
    results = {name: run_part(bench, name) for name in arguments.parts or PARTS}
    if bench.faults:
        sys.exit("\nFaults:\n" + "\n".join(bench.faults))
    if arguments.write_docs:
        report.replace_section("machine", describe_machine(bench))
        write_docs(results)


if __name__ == "__main__":
    main()
