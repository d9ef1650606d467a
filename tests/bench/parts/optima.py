"""The default search on tables whose optimum is proven"""

from collections.abc import Iterator

from harness import Bench, Row, Skip, agree, median, verdict
from peers import available, run_peer

SEEDS = 20
# With at most 3 parents, as proved by GOBNILP.
OPTIMA = {
    "alarm": ("bic", -218632.315680),
    "insurance": ("bic", -264708.859751),
    "hailfinder": ("bic", -990162.805040),
    "gobnilp/alarm_10000": ("bdeu", -105226.511917),
}


def measure(bench: Bench, name: str) -> Row:
    table = bench.shared / f"data/tables/{name}.csv.gz"
    if not table.exists():
        raise Skip(f"{table} is absent")
    score, optimum = OPTIMA[name]
    flags = ["--score", score, "--max-parents=3"]
    runs = [bench.tallybn("learn", table, *flags, "--seed", seed) for seed in range(SEEDS)]
    for seed, run in enumerate(runs):
        agree(f"the score at seed {seed}", run.answer["score"], optimum)
    ours, tabu = median(runs), None
    if available(bench, "bnlearn"):
        arguments = (table, "tabu", score.replace("bdeu", "bde"), 3)
        tabu = median([run_peer(bench, "bnlearn", "learn", *arguments) for _ in range(bench.runs)])
    row: Row = {
        "score": score,
        "optimum": round(optimum),
        "seeds that reach it": SEEDS,
        "tallybn, s": ours.seconds,
        "bnlearn tabu, s": tabu.seconds if tabu else None,
        "tabu falls short by": round(optimum - tabu.answer["score"]) if tabu else None,
    }
    return row | verdict("less time", ours.seconds < tabu.seconds if tabu else None)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({name: name for name in OPTIMA}, measure)
